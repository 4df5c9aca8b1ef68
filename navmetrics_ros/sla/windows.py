"""Runs cut down to what objectives need, and tallies that slide over them."""

import sys
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from navmetrics_ros.core.metrics import HIGHER, Aggregate, Metric, Unit
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import Shape, packed_terms
from navmetrics_ros.sla.rules import Objective, Window

Stretch = tuple[int, int]
# A breach is remembered for half a window, and for no more changes to the window than this.
HOLD_SHARE = 0.5
MAX_HOLD_STEPS = 1000


class WindowRun(NamedTuple):
    """A run, small enough that a fleet's day fits in memory. They sort by their end."""

    ended_s: float
    id: str
    robot: str
    scored: bool
    duration_s: float | None
    shape: Shape
    values: Sequence[float]
    # Whether it did its job, on the last run of a job. A run with no job is a job.
    job_done: bool | None
    # The bill of a job's unscored leg, which no summary holds.
    leg_cost: float | None

    @classmethod
    def of(cls, run: Run, ended_s: float) -> "WindowRun":
        shape, values = packed_terms(run)
        return cls(
            ended_s,
            run.id,
            sys.intern(run.robot),
            run.scored,
            run.duration_s,
            shape,
            array("d", values),
            None if run.on_time is None else run.arrived,
            run.cost.total if run.job and not run.scored and not run.excluded else None,
        )

    def term(self, name: str) -> float | None:
        names, slots = self.shape
        return (0.0, 1.0, *self.values)[slots[names.index(name)]] if name in names else None


def beyond(objective: Objective) -> str:
    """For an objective on a percentile, the term that counts the runs beyond its target."""
    return f"beyond:{objective.metric.name} {objective.target}"


def figure_of(metric: Metric, tally: Tally) -> float | None:
    """Different currencies add up to nothing."""
    mixed = metric.unit is Unit.MONEY and len(tally.counts("currency")) > 1
    return None if mixed else metric.of(tally)


def reach(windows: Sequence[Window]) -> tuple[int, float]:
    """How many scored runs, and how many seconds, judging over these windows looks back."""
    runs = max(window.runs for window in windows)
    return runs + _hold(runs), max(window.seconds for window in windows) * (1 + HOLD_SHARE)


def _hold(runs: int) -> int:
    return min(MAX_HOLD_STEPS, int(runs * HOLD_SHARE))


class Series:
    """Scored samples in order. A stretch is a pair of indices, as in a slice."""

    def __init__(
        self, samples: Sequence[WindowRun], objectives: Collection[Objective] = ()
    ) -> None:
        self.samples = [sample for sample in samples if sample.scored]
        self._times = [sample.ended_s for sample in self.samples]
        self._tails = {beyond(o): o for o in objectives if o.metric.aggregate is Aggregate.P95}
        self._tallies: dict[Stretch, Tally] = {}

    def tally(self, low: int, high: int) -> Tally:
        if (low, high) not in self._tallies:
            self._tallies[low, high] = self._add(Tally(), low, high, 1)
        return Tally(self._tallies[low, high].sums)

    def slide(self, tally: Tally, old: Stretch, new: Stretch) -> None:
        """Turn the tally of one stretch into that of another close by."""
        for start, end in ((new[0], old[0]), (old[1], new[1])):
            self._add(tally, min(start, end), max(start, end), 1 if start < end else -1)

    def _add(self, tally: Tally, low: int, high: int, sign: int) -> Tally:
        alike = defaultdict(list)
        for sample in self.samples[low:high]:
            alike[sample.shape].append(sample.values)
        for shape, rows in alike.items():
            sums = map(sum, zip(*rows, strict=True))
            tally.add(shape.totals(len(rows), sums), len(rows), sign=sign)
        for term, objective in self._tails.items():
            metric, target = objective.metric, objective.target
            if values := self._values(metric.name, low, high):
                count = sum(metric.better * (value - target) < 0 for value in values)
                tally.add([(term, count)], len(values), sign=sign)
        return tally

    def _values(self, name: str, low: int, high: int) -> list[float]:
        return [v for sample in self.samples[low:high] if (v := sample.term(name)) is not None]

    def figure(self, metric: Metric, low: int, high: int) -> float | None:
        """A percentile is by nearest rank: the best value that 95 % of the runs keep to."""
        if metric.aggregate is not Aggregate.P95:
            return figure_of(metric, self.tally(low, high))
        known = sorted(self._values(metric.name, low, high), reverse=metric.better == HIGHER)
        return known[len(known) - len(known) // 20 - 1] if known else None

    def stretches(self, window: Window, now_s: float) -> Iterator[Stretch]:
        """What the window holds now, and then what it held before each of its latest changes."""
        high = len(self.samples)
        if window.runs:
            for end in range(high, max(0, high - _hold(window.runs)) - 1, -1):
                yield max(0, end - window.runs), end
            return
        low = bisect_right(self._times, now_s - window.seconds)
        horizon_s = now_s - window.seconds * HOLD_SHARE
        for _ in range(MAX_HOLD_STEPS + 1):
            yield low, high
            came_s = self._times[high - 1] if high else horizon_s
            left_s = self._times[low - 1] + window.seconds if low else horizon_s
            if max(came_s, left_s) <= horizon_s:
                return
            low, high = (low, high - 1) if came_s > left_s else (low - 1, high)
