"""Runs cut down to what objectives need, and sums over any stretch of them in constant time."""

import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from navmetrics_ros.analysis.sla_rules import Window
from navmetrics_ros.core.run import Bill, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.tally import Tally

# The sums of a Tally that a window's summary is made from.
_TERMS = (
    *("arrived", "collided", "on_time", "ratio", "energy", "revenue", "wear_hit", "wear_clean"),
    *("recipe_energy", "recipe_revenue", "model:costnav", "model:measured", "source:plan"),
    *("simulated", "modelled", "default_hardware"),
)
# A breach is remembered for half a window, and for no more changes to the window than this.
HOLD_SHARE = 0.5
MAX_HOLD_STEPS = 1000


class Sample(NamedTuple):
    """A run, small enough that a fleet's day fits in memory. Samples sort by their end."""

    ended_s: float
    id: str
    robot: str
    duration_s: float | None
    currency: str
    # Aligned with _TERMS; empty for an unscored run.
    terms: tuple[float | None, ...]
    # Whether it did its job, on the last run of a job. A run with no job is a job.
    job_done: bool | None
    # The bill of a job's unscored leg, which no summary holds.
    leg_bill: Bill | None

    @classmethod
    def of(cls, run: Run, ended_s: float) -> "Sample":
        sums = Tally.of([run]).sums
        return cls(
            ended_s,
            run.id,
            sys.intern(run.robot),
            run.duration_s,
            settings_with(run.settings).cost.currency,
            tuple(sums[name][1] if name in sums else None for name in _TERMS) if run.scored else (),
            None if run.on_time is None else run.arrived,
            run.cost if run.job and not run.scored and not run.excluded else None,
        )


def reach(windows: Sequence[Window]) -> tuple[int, float]:
    """How many scored runs, and how many seconds, judging over these windows looks back."""
    runs = max(window.runs for window in windows)
    return runs + _hold(runs), max(window.seconds for window in windows) * (1 + HOLD_SHARE)


def _hold(runs: int) -> int:
    return min(MAX_HOLD_STEPS, int(runs * HOLD_SHARE))


class Series:
    """Scored samples in order. A stretch is a pair of indices, as in a slice."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = [sample for sample in samples if sample.terms]
        self._times = [sample.ended_s for sample in self.samples]
        self._sums: dict[str | float, tuple[list[int], list[float]]] = {}

    def sums(self, term: str | float, low: int, high: int) -> tuple[int, float]:
        """A term's count and total. A number is the term "took longer than this many seconds"."""
        if term not in self._sums:
            values = self._column(term)
            self._sums[term] = (
                list(accumulate((value is not None for value in values), initial=0)),
                list(accumulate((value or 0.0 for value in values), initial=0.0)),
            )
        counts, totals = self._sums[term]
        return counts[high] - counts[low], totals[high] - totals[low]

    def _column(self, term: str | float) -> list[float | None]:
        if isinstance(term, str):
            index = _TERMS.index(term)
            return [sample.terms[index] for sample in self.samples]
        return [None if s.duration_s is None else s.duration_s > term for s in self.samples]

    def mean(self, term: str | float, low: int, high: int) -> float | None:
        count, total = self.sums(term, low, high)
        return total / count if count else None

    def tally(self, low: int, high: int) -> Tally:
        samples = self.samples[low:high]
        tally = Tally()
        for name, column in zip(
            _TERMS, zip(*(s.terms for s in samples), strict=True), strict=False
        ):
            if known := [value for value in column if value is not None]:
                tally.sums[name] = [len(known), sum(known)]
        for sample in samples:
            tally.sums[f"currency:{sample.currency}"][0] += 1
        return tally

    def duration_p95_s(self, low: int, high: int) -> float | None:
        """By nearest rank: the shortest duration that 95 % of the runs keep to."""
        known = sorted(s.duration_s for s in self.samples[low:high] if s.duration_s is not None)
        return known[len(known) - len(known) // 20 - 1] if known else None

    def stretches(self, window: Window, now_s: float) -> Iterator[tuple[int, int]]:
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
