"""Runs cut down to what objectives need, and tallies that slide over them."""

import sys
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally, terms_of
from navmetrics_ros.sla.rules import Window

Stretch = tuple[int, int]
# A breach is remembered for half a window, and for no more changes to the window than this.
HOLD_SHARE = 0.5
MAX_HOLD_STEPS = 1000


@lru_cache(maxsize=4096)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """Most runs have the same terms, so one copy of their names serves."""
    return names


class WindowRun(NamedTuple):
    """A run, small enough that a fleet's day fits in memory. Samples sort by their end."""

    ended_s: float
    id: str
    robot: str
    scored: bool
    duration_s: float | None
    # Its terms in a Tally.
    names: tuple[str, ...]
    values: Sequence[float]
    # Whether it did its job, on the last run of a job. A run with no job is a job.
    job_done: bool | None
    # The bill of a job's unscored leg, which no summary holds.
    leg_cost: float | None

    @classmethod
    def of(cls, run: Run, ended_s: float) -> "WindowRun":
        terms = terms_of(run)
        if run.cost.total is not None:
            terms.append(("billed", 1.0))
        names, values = zip(*terms, strict=True)
        return cls(
            ended_s,
            run.id,
            sys.intern(run.robot),
            run.scored,
            run.duration_s,
            _shared(names),
            array("d", values),
            None if run.on_time is None else run.arrived,
            run.cost.total if run.job and not run.scored and not run.excluded else None,
        )


def slower_than(limit_s: float) -> str:
    """The term for the runs that took longer."""
    return f"slower:{limit_s}"


def reach(windows: Sequence[Window]) -> tuple[int, float]:
    """How many scored runs, and how many seconds, judging over these windows looks back."""
    runs = max(window.runs for window in windows)
    return runs + _hold(runs), max(window.seconds for window in windows) * (1 + HOLD_SHARE)


def _hold(runs: int) -> int:
    return min(MAX_HOLD_STEPS, int(runs * HOLD_SHARE))


class Series:
    """Scored samples in order. A stretch is a pair of indices, as in a slice."""

    def __init__(self, samples: Sequence[WindowRun], limits_s: Collection[float] = ()) -> None:
        self.samples = [sample for sample in samples if sample.scored]
        self._times = [sample.ended_s for sample in self.samples]
        self._limits = {slower_than(limit_s): limit_s for limit_s in limits_s}
        self._tallies: dict[Stretch, Tally] = {}

    def tally(self, low: int, high: int) -> Tally:
        if (low, high) not in self._tallies:
            self._tallies[low, high] = self._add(Tally(), low, high, 1)
        return Tally(self._tallies[low, high].sums)

    def slide(self, tally: Tally, old: Stretch, new: Stretch) -> None:
        """Turn the tally of one stretch into that of another close by."""
        for start, end in ((new[0], old[0]), (old[1], new[1])):
            self._add(tally, min(start, end), max(start, end), 1 if start < end else -1)

    def _add(self, tally: Tally, low: int, high: int, weight: int) -> Tally:
        samples = self.samples[low:high]
        alike = defaultdict(list)
        for sample in samples:
            alike[sample.names].append(sample.values)
        # Runs with the same terms add up as one run of their mean, weighed by their number.
        for names, rows in alike.items():
            means = (
                rows[0] if len(rows) == 1 else [sum(c) / len(rows) for c in zip(*rows, strict=True)]
            )
            tally.add_terms(list(zip(names, means, strict=True)), weight * len(rows))
        for name, limit_s in self._limits.items():
            if slow := [s.duration_s > limit_s for s in samples if s.duration_s is not None]:
                tally.add_terms([(name, sum(slow) / len(slow))], weight * len(slow))
        return tally

    def duration_p95_s(self, low: int, high: int) -> float | None:
        """By nearest rank: the shortest duration that 95 % of the runs keep to."""
        known = sorted(s.duration_s for s in self.samples[low:high] if s.duration_s is not None)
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
