"""The one query interface: the runs of a source that pass a filter, and their sums."""

import copy
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from navmetrics_ros.core.jobs import JobKey, start_s
from navmetrics_ros.core.record import with_plots
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import Shape, packed_terms
from navmetrics_ros.errors import RecordError, StoreError

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap

T = TypeVar("T")
# Each run belongs to one of this many blocks, as if by lot. Resampling whole blocks gives the
# intervals that resampling runs would, and the work does not grow with the runs.
BLOCKS = 1000
PAGE = 500
UNKNOWN_DAY = "unknown"
GROUPS: Mapping[str, Callable[[Run], str]] = {
    "robot": lambda run: run.robot,
    "label": lambda run: run.label,
    "day": lambda run: run.started_at.date().isoformat() if run.started_at else UNKNOWN_DAY,
}


def block_of(run_id: str) -> int:
    return int.from_bytes(hashlib.blake2s(run_id.encode()).digest()[:4], "big") % BLOCKS


def pages(items: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    left = iter(items)
    return iter(lambda: list(itertools.islice(left, size)), [])


@dataclass(frozen=True)
class RunFilter:
    """Runs that started from `since` and before `until`, with one of `labels`. None is any."""

    since: datetime | None = None
    until: datetime | None = None
    labels: Collection[str] | None = None

    @property
    def by_time(self) -> bool:
        return bool(self.since or self.until)


ALL_RUNS = RunFilter()


class ListedRun(NamedTuple):
    """A run that was read without its track, optimal path and timeline, and whether it has any."""

    run: Run
    has_plots: bool


class Sums(NamedTuple):
    """The summed values of some runs that share a group, a shape and a block."""

    group: str
    shape: Shape
    block: int
    runs: int
    values: Sequence[float]


class History:
    """Runs in memory. Subclasses keep theirs on disk, and let the database filter and add up.

    Nothing here holds more than a page of stored runs at a time.
    """

    def __init__(self, runs: Iterable[Run] = (), where: RunFilter = ALL_RUNS) -> None:
        self.where = where
        # The reason for each stored run that was met and could not be read, by its id.
        self.unreadable: dict[str, str] = {}
        self._runs = list(runs)

    def only(self, labels: Collection[str]) -> "History":
        """Those of these runs that have one of the labels; with no labels, all of them."""
        part, now = copy.copy(self), self.where.labels
        if labels:
            part.where = replace(self.where, labels=[x for x in labels if now is None or x in now])
        return part

    def listed(self, *, by_start: bool = False) -> Iterator[ListedRun]:
        """In the source's order, or by their start."""
        return self._passing(self._candidates(by_start))

    def runs(self, *, plots: bool = False) -> Iterator[Run]:
        for page in pages(self.listed()):
            yield from self.drawn(page) if plots else (run for run, _ in page)

    def drawn(self, runs: Sequence[ListedRun]) -> Iterator[Run]:
        """These runs with their tracks, optimal paths and timelines."""
        found = self._plots([run.id for run, has_plots in runs if has_plots])
        for run, _ in runs:
            try:
                yield with_plots(run, found[run.id]) if run.id in found else run
            except RecordError as error:
                self.unreadable[f"{run.id} (its track only)"] = str(error)
                yield run

    def sums(self, by: str | None = None, *, blocks: bool = False) -> Iterator[Sums]:
        """Grouped `by` one of GROUPS. Without `blocks`, the block of a sum means nothing."""
        return sums_of(self.listed(), by)

    def tallies(self, by: str | None) -> dict[str, Tally]:
        """A tally for each group, in the order of their names."""
        tallies: dict[str, Tally] = defaultdict(Tally)
        for group, shape, _, runs, values in self.sums(by):
            tallies[group].add(shape.totals(runs, values), runs)
        return dict(sorted(tallies.items()))

    def tally(self) -> Tally:
        return self.tallies(None).get("", Tally())

    def legs(self, job: JobKey) -> Iterator[ListedRun]:
        """The runs of a job that the filter on time may have left out."""
        return iter(())

    def find(self, ids: Sequence[str]) -> Iterable[ListedRun]:
        """At most a page of runs, whatever the filter."""
        wanted = set(ids)
        return (listed for listed in self._candidates(False) if listed.run.id in wanted)

    def named(self, prefix: str) -> Iterator[Run]:
        """The runs whose id starts so, the one with just that id first."""
        prefix = prefix.encode(errors="backslashreplace").decode()  # as for labels
        yield from (run for run, _ in self._passing(self.find([prefix])))
        yield from (run for run, _ in self._passing(self._named(prefix)) if run.id != prefix)

    def ends_s(self, ids: Sequence[str]) -> dict[str, float]:
        """By id, when these runs ended by a database's clock, which may differ from the robot's."""
        return {}

    def map_key(self, run: Run) -> Hashable:
        """Stands for the map that a run ran on, and costs little. None if there is none."""
        return None

    def map_for(self, key: Any) -> "OccupancyMap | None":
        """The map of a key, if the source kept it."""
        return None

    def notes(self) -> list[str]:
        """Names the rows that were left out so far."""
        notes = [
            f"left out the unreadable run {run_id[:100]!r}: {reason}"
            for run_id, reason in itertools.islice(self.unreadable.items(), 10)
        ]
        more = len(self.unreadable) - len(notes)
        return notes + [f"left out {more} more unreadable runs"] * bool(more)

    def _candidates(self, by_start: bool) -> Iterable[ListedRun]:
        """At least the runs that pass the filter, and those that have no date."""
        runs = sorted(self._runs, key=start_s) if by_start else self._runs
        return (ListedRun(run, bool(run.track or run.optimal_path or run.timeline)) for run in runs)

    def _named(self, prefix: str) -> Iterable[ListedRun]:
        """The runs whose id starts so, whatever the filter."""
        return (listed for listed in self._candidates(False) if listed.run.id.startswith(prefix))

    def _plots(self, ids: Sequence[str]) -> Mapping[str, Any]:
        """By id, what `with_plots` takes."""
        return {}

    def _passing(self, candidates: Iterable[ListedRun]) -> Iterator[ListedRun]:
        since, until, labels = self.where.since, self.where.until, self.where.labels
        undated = 0
        for listed in candidates:
            start = listed.run.started_at
            if labels is not None and listed.run.label not in labels:
                continue
            if start is None and self.where.by_time:
                undated += 1
            elif not start or not ((since and start < since) or (until and start >= until)):
                yield listed
        if undated:
            raise StoreError(f"cannot filter by time: {undated} runs have no started_at")


def sums_of(runs: Iterable[ListedRun], by: str | None) -> Iterator[Sums]:
    for run, _ in runs:
        shape, values = packed_terms(run)
        yield Sums(GROUPS[by](run) if by else "", shape, block_of(run.id), 1, values)
