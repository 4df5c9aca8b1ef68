"""Where the time of many runs went, in one pass over them."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, NamedTuple

from navmetrics_ros.analysis.explain.losses import (
    Total,
    losses_of,
    plus,
    price_of_a_second,
    was_hit,
)
from navmetrics_ros.analysis.explain.places import PlaceFinder, TroublePlace, Venue
from navmetrics_ros.core.groups import Grouping, GroupKey, in_order
from navmetrics_ros.core.metrics import TIME_PARTS, seconds_in
from navmetrics_ros.core.run import EventKind, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.time_split import UNEXPLAINED

MOST_PLACES = 500  # of those that lost time, and as many again of those that lost none
_MOST_KINDS = 100
_WORST_RUNS = 5


class WorstRun(NamedTuple):
    """A run, with what its events lost and the kind of event that lost most."""

    id: str
    outcome: str
    lost_s: float
    kind: str


@dataclass(frozen=True)
class Overview:
    """Totals over the runs that are not excluded. `time_split_s` adds up to `duration_s`."""

    runs: int
    time_split_runs: int
    time_split_s: Mapping[str, float | None]
    currency: str
    kinds: Mapping[str, Total]
    places: Sequence[TroublePlace]
    places_left_out: int
    worst_runs: Sequence[WorstRun]
    runs_with_events_known: int
    warnings: Sequence[str]

    @property
    def duration_s(self) -> float | None:
        return sum(filter(None, self.time_split_s.values())) if self.time_split_runs else None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "duration_s": self.duration_s,
            "kinds": {kind: total.to_dict() for kind, total in self.kinds.items()},
            "places": [place.to_dict() for place in self.places],
            "worst_runs": [run._asdict() for run in self.worst_runs],
        }


def overviews_of(runs: Iterable[Run], by: Grouping) -> tuple[Overview, dict[GroupKey, Overview]]:
    """Of all the runs, and of each group."""
    with ExitStack() as stack:

        def new() -> RunningTotals:
            return RunningTotals(stack.enter_context(closing(PlaceFinder())))

        whole, groups = new(), defaultdict[GroupKey, RunningTotals](new)
        for run in runs:
            whole.add(run)
            if by:
                groups[by.key(run)].add(run)
                by.check_count(len(groups))
        return whole.overview(), {key: groups[key].overview() for key in in_order(groups)}


class RunningTotals:
    """What is kept of the runs as they pass."""

    def __init__(self, finder: PlaceFinder) -> None:
        self._finder = finder
        self._runs = self._excluded = self._looked_at = self._unplaced = 0
        self._split: dict[str, float | None] = dict.fromkeys(TIME_PARTS)
        self._known: Counter[str] = Counter()
        self._kinds: dict[str, Total] = defaultdict(Total)
        self._worst: list[tuple[float, int, WorstRun]] = []
        self._currencies: set[str] = set()
        self._priced_s = self._paid = 0.0

    def add(self, run: Run, venue: Venue | None = None) -> None:
        """`venue` is for a caller that knows more of the run's map than the run does."""
        if run.excluded:
            self._excluded += 1
            return
        self._runs += 1
        self._looked_at += run.events is not None
        for part in TIME_PARTS if run.time_split_s else ():
            if (seconds := seconds_in(part, run)) is not None:
                self._split[part] = plus(self._split[part], seconds)
                self._known[part] += 1
        if (price := price_of_a_second(run)) is not None and run.duration_s:
            self._priced_s += run.duration_s
            self._paid += price * run.duration_s
        if run.events or was_hit(run) or run.cost.rescue:
            self._add_losses(run, venue or Venue.of(run))

    def _add_losses(self, run: Run, venue: Venue) -> None:
        lost_s = defaultdict[str, float](float)
        if run.cost.total is not None and len(self._currencies) < _MOST_KINDS:
            self._currencies.add(settings_with(run.settings).cost.currency)
        for loss in losses_of(run):
            kind = str(loss.event.kind)
            listed = kind in self._kinds or len(self._kinds) < _MOST_KINDS
            self._kinds[kind if listed else "other"].add(loss, self._runs)
            lost_s[kind] += loss.event.lost_s or 0.0
            if point := loss.place:
                self._finder.add(venue, loss, point, self._runs + self._excluded, run.id)
            else:
                self._unplaced += 1
        if whole_s := round(sum(lost_s.values()), 6):
            worst = WorstRun(
                run.id, run.outcome.value, whole_s, max(lost_s, key=lost_s.__getitem__)
            )
            push = heapq.heappush if len(self._worst) < _WORST_RUNS else heapq.heappushpop
            push(self._worst, (whole_s, -self._runs, worst))

    def _badness(self, kind: str, total: Total) -> tuple[float, ...]:
        """Seconds lost, with lump sums as the seconds that cost as much. So a place does not rank
        lower because the energy of its runs is unknown. With no price for a second, they lead."""
        lost_s, hit = total.lost_s or 0.0, kind == EventKind.COLLISION
        if self._paid:
            return lost_s + total.lump_sum * self._priced_s / self._paid, hit, total.runs
        return total.lump_sum, lost_s, hit, total.runs

    def overview(self) -> Overview:
        places = sorted(self._finder.places(), key=lambda place: (place.kind, place.position))
        places.sort(key=lambda place: self._badness(place.kind, place.total), reverse=True)
        kinds = sorted(self._kinds.items(), key=lambda item: self._badness(*item), reverse=True)
        if len(self._currencies) > 1:
            for total in (*self._kinds.values(), *(place.total for place in places)):
                total.cost, total.incomplete = None, True
        listed = list(first_of_each(places, MOST_PLACES, MOST_PLACES))
        return Overview(
            runs=self._runs,
            time_split_runs=self._known[UNEXPLAINED],
            time_split_s={part: s and round(s, 6) for part, s in self._split.items()},
            currency=min(self._currencies, default=CostSettings.currency),
            kinds=dict(kinds),
            places=listed,
            places_left_out=len(places) - len(listed),
            worst_runs=[run for *_, run in sorted(self._worst, reverse=True)],
            runs_with_events_known=self._looked_at,
            warnings=list(self._warnings()),
        )

    def _warnings(self) -> Iterator[str]:
        runs, split_runs = self._runs, self._known[UNEXPLAINED]
        if self._excluded:
            yield f"{self._excluded:,} of the runs are excluded, and left out here"
        if split_runs < runs:
            yield (
                f"{runs - split_runs:,} of {runs:,} runs have no time split: they had no odometry, "
                "or come from an earlier release or another tool"
            )
        gaps = {part: split_runs - self._known[part] for part in TIME_PARTS}
        for count in dict.fromkeys(filter(None, gaps.values())):
            parts = ", ".join(part for part in gaps if gaps[part] == count)
            yield f"unknown in {count:,} of {split_runs:,} runs: {parts}"
        if self._looked_at < runs:
            yield (
                f"events are unknown in {runs - self._looked_at:,} of {runs:,} runs, so only their "
                "collisions are counted; explaining one of them says why"
            )
        if self._unplaced:
            yield f"{self._unplaced:,} of the events have no position, and are in no place"
        if scattered := self._finder.scattered.events:
            yield f"{scattered:,} of the events lie too scattered to keep, and are in no place"
        if len(self._currencies) > 1:
            names = ", ".join(sorted(self._currencies))[:200]
            yield f"costs are left out: the runs are priced in different currencies ({names})"


def first_of_each(
    places: Iterable[TroublePlace], losing: int, others: int
) -> Iterator[TroublePlace]:
    """The first places that lost time, and the first that lost none, which would never get in."""
    room = {True: losing, False: others}
    for place in places:
        if room[lost := bool(place.total.lost_s)]:
            room[lost] -= 1
            yield place
