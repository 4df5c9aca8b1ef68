"""The one query interface: the runs of a source that pass a filter, and their sums."""

import copy
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone, tzinfo
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from navmetrics_ros.core.conditions import Condition, Conditions
from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.groups import UNGROUPED, Grouping, GroupKey, in_order
from navmetrics_ros.core.jobs import JobKey, job_key, start_s
from navmetrics_ros.core.mistyped import check_conditions, check_names, hidden_names
from navmetrics_ros.core.record import with_plots
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import RESCUES, Shape, packed_terms
from navmetrics_ros.core.uptime import Uptime
from navmetrics_ros.errors import RecordError, StoreError

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap
    from navmetrics_ros.store.term_table import TermTable

T = TypeVar("T")
# Each run belongs to one of this many blocks, as if by lot. Resampling whole blocks gives the
# intervals that resampling runs would, and the work does not grow with the runs.
BLOCKS = 1000
PAGE = 500


def block_of(run_id: str) -> int:
    return int.from_bytes(hashlib.blake2s(run_id.encode()).digest()[:4], "big") % BLOCKS


def pages(items: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    left = iter(items)
    return iter(lambda: list(itertools.islice(left, size)), [])


@dataclass(frozen=True)
class RunFilter:
    """Runs that started from `since` and before `until`, with one of `labels`. None is any.

    They also meet all the `conditions`, whose days begin in `zone`.
    """

    since: datetime | None = None
    until: datetime | None = None
    labels: Collection[str] | None = None
    conditions: Conditions = ()
    zone: tzinfo = field(default=timezone.utc, compare=False)

    @property
    def by_time(self) -> bool:
        return bool(self.since or self.until)

    @property
    def words(self) -> str:
        """The labels and conditions, for a page that must not pass for that of all the runs."""
        labels = [Condition("label", tuple(self.labels))] if self.labels else []
        return ", ".join(map(str, (*labels, *self.conditions)))

    def is_met_by(self, run: Run) -> bool:
        """Whether the run meets the conditions, whatever its start and its label."""
        return all(condition.holds(run, self.zone) for condition in self.conditions)

    def is_met_by_robot(self, robot: str) -> bool:
        """Whether the conditions on `robot` let this one through."""
        return all(c.admits(robot) for c in self.conditions if c.name == "robot")


ALL_RUNS = RunFilter()


class ListedRun(NamedTuple):
    """A run that was read without its track, optimal path and timeline, and whether it has any."""

    run: Run
    has_plots: bool


class Sums(NamedTuple):
    """The summed values of some runs that share a group, a shape and a block."""

    group: GroupKey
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
        self._mistyped: list[str] = []

    def only(self, labels: Collection[str]) -> "History":
        """Those of these runs that have one of the labels; with no labels, all of them."""
        part, now = copy.copy(self), self.where.labels
        if labels:
            part.where = replace(self.where, labels=[x for x in labels if now is None or x in now])
        return part

    def matching(self, conditions: Iterable[Condition]) -> "History":
        """Those of these runs that also meet the conditions, which are checked."""
        part, added = copy.copy(self), tuple(conditions)
        self.check(added)
        part.where = replace(self.where, conditions=self.where.conditions + added)
        return part

    def check(self, conditions: Conditions) -> None:
        """Raises NoSuchRunsError for a name, or all of its values, that the whole source lacks."""
        self._mistyped += check_conditions(self.outlines, conditions, self.where.zone)

    def check_grouping(self, by: Grouping) -> None:
        """Raises NoSuchRunsError for a name that the whole source lacks.

        The notes then tell where a built-in name hides one of the runs' own.
        """
        check_names(self.outlines, by)
        self._mistyped += hidden_names(self.outlines, by)

    def outlines(self, names: Collection[str] | None) -> Iterator[Run]:
        """Every run, whatever the filter. Only its values for `names` need be right."""
        return (run for run, _ in self._candidates(False))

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

    def sums(self, by: Grouping = UNGROUPED, *, blocks: bool = False) -> Iterator[Sums]:
        """Without `blocks`, the block of a sum means nothing.

        Raises for a name that no run has, and as soon as there are too many groups.
        """
        check_names(self.outlines, by)
        groups: set[GroupKey] = set()
        for sums in self._sums(by, blocks):
            if sums.group not in groups:
                groups.add(sums.group)
                by.check_count(len(groups))
            yield sums

    def tallies(self, by: Grouping) -> dict[GroupKey, Tally]:
        """A tally for each group, in their natural order."""
        tallies: dict[GroupKey, Tally] = defaultdict(Tally)
        for group, shape, _, runs, values in self.sums(by):
            tallies[group].add(shape.totals(runs, values), runs)
        return {key: tallies[key] for key in in_order(tallies)}

    def tallies_by(self, name: str) -> dict[str, Tally]:
        """A tally for each value of one name."""
        tallies = self.tallies(Grouping((name,), self.where.zone))
        return {value: tally for (value,), tally in tallies.items()}

    def tally(self) -> Tally:
        return self.tallies(UNGROUPED).get((), Tally())

    def fill(self, table: "TermTable", by: Grouping) -> None:
        """Add these runs to a table. The filter must be on time, so that each has a start."""
        table.add_runs(self.runs(), by.key)

    def last_runs(self, robots: Collection[str], before_s: float) -> dict[str, Run]:
        """The run of each of these robots that was its last by then, whatever the filter."""
        runs = (run for run, _ in self._candidates(True))
        return {run.robot: run for run in runs if run.robot in robots and start_s(run) < before_s}

    def working_robots(self, since: datetime, until: datetime) -> set[str]:
        """Those with a run in these times that is not excluded, whatever the filter."""
        part = copy.copy(self)
        part.where, part.unreadable = RunFilter(since, until), {}
        return {robot for robot, tally in part.tallies_by("robot").items() if tally.count(RESCUES)}

    def legs(self, job: JobKey) -> Iterator[ListedRun]:
        """The runs of a job, whatever the filter."""
        return (listed for listed in self._candidates(False) if job_key(listed.run) == job)

    def find(self, ids: Sequence[str]) -> Iterable[ListedRun]:
        """At most a page of runs, whatever the filter."""
        wanted = set(ids)
        return (listed for listed in self._candidates(False) if listed.run.id in wanted)

    def with_ids(self, ids: Sequence[str]) -> Iterator[ListedRun]:
        """At most a page of runs, as far as they pass the filter."""
        return self._passing(self.find(ids))

    def named(self, prefix: str) -> Iterator[Run]:
        """The runs whose id starts so, the one with just that id first."""
        prefix = prefix.encode(errors="backslashreplace").decode()  # as for labels
        yield from (run for run, _ in self.with_ids([prefix]))
        yield from (run for run, _ in self._passing(self._named(prefix)) if run.id != prefix)

    def ends_s(self, ids: Sequence[str]) -> dict[str, float]:
        """By id, when these runs ended by a database's clock, which may differ from the robot's."""
        return {}

    def uptime(self, since_s: float, until_s: float) -> dict[str, Uptime]:
        """Between these times, of every robot that has a heartbeat history, whatever the filter."""
        return {}

    def misdated(self, since_s: float, until_s: float) -> dict[str, int]:
        """By robot, how many runs a wrong clock dated into these times, or out of them."""
        return {}

    def kept_from_s(self) -> float | None:
        """If runs were pruned, when the oldest that is left ended."""
        return None

    def exclusions(self) -> list[Exclusion]:
        """The source's excluded spans, oldest first. Its runs come with them applied."""
        return []

    def map_key(self, run: Run) -> Hashable:
        """Stands for the map that a run ran on, and costs little. None if there is none."""
        return None

    def map_for(self, key: Any) -> "OccupancyMap | None":
        """The map of a key, if the source kept it."""
        return None

    def notes(self) -> list[str]:
        """Names the rows that were left out so far, and the values that matched nothing."""
        notes = [
            f"left out the unreadable run {run_id[:100]!r}: {reason}"
            for run_id, reason in itertools.islice(self.unreadable.items(), 10)
        ]
        more = len(self.unreadable) - len(notes)
        notes += [f"left out {more} more unreadable runs"] * bool(more)
        return [*dict.fromkeys(self._mistyped), *notes]

    def _sums(self, by: Grouping, blocks: bool) -> Iterator[Sums]:
        return sums_of(self.listed(), by)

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
            if not self.where.is_met_by(listed.run):
                continue
            if start is None and self.where.by_time:
                undated += 1
            elif not start or not ((since and start < since) or (until and start >= until)):
                yield listed
        if undated:
            raise StoreError(f"cannot filter by time: {undated} runs have no started_at")


def sums_of(runs: Iterable[ListedRun], by: Grouping) -> Iterator[Sums]:
    for run, _ in runs:
        shape, values = packed_terms(run)
        yield Sums(by.key(run), shape, block_of(run.id), 1, values)
