"""Gives each metric its verdict, and says where no gate may pass on it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from navmetrics_ros.analysis.compare.changes import Change, Pair, Verdict
from navmetrics_ros.analysis.compare.columns import columns_of
from navmetrics_ros.analysis.compare.difference import Difference, difference
from navmetrics_ros.analysis.compare.margins import Margins, is_share
from navmetrics_ros.analysis.compare.matching import Matching
from navmetrics_ros.analysis.run_table import Mask
from navmetrics_ros.core.metrics import METRICS, TIME_PARTS, Aggregate, Metric, Unit

# "No change" takes an interval within so many points, or this share of A; or so many runs.
_NARROW = 0.05
_MANY_RUNS, _MANY_SCENARIOS = 1000, 10
# In points, or as a share of A: a loss that looks worse however noisy, and one that no gate passes.
_MARKED, _GROSS = 0.1, 0.25
_STEADY = 2.0  # standard errors
# Equal robots show so many beside a flawless A at most about 4 % and 2 % of the time.
_NEW_FAULTS = {"collision_rate": 3, "success_rate": 4}
_FEW_GIVEN_UP = 0.05
# A run that fails scores 0 in these, so giving up cannot raise them.
_COUNT_FAILURES = ("spl", "success_rate", "sla_compliance", "barn_score", "time_efficiency")


@dataclass(frozen=True)
class Judge:
    """Gives verdicts on matched runs."""

    matching: Matching
    confidence: float
    margins: Margins

    def changes(self, metrics: Iterable[Metric]) -> dict[str, Change]:
        success = self.change(METRICS["success_rate"])
        own = {m: success if m.name == "success_rate" else self.change(m) for m in metrics}
        return {m.name: self._allowing_for(success, m, change) for m, change in own.items()}

    def change(self, metric: Metric, among: Sequence[Mask] | None = None) -> Change:
        """On its own, whatever the other metrics did."""
        columns, left_out, _ = columns_of(metric, self.matching.sides)
        result = columns and difference(
            *self.matching.values(columns, among),
            paired=self.matching.paired,
            limits=metric.limits,
            confidence=self.confidence,
            watched=0 if metric.diagnostic else -metric.better,
        )
        if not result:
            return Change()
        # A part of the time is small or not by the whole time.
        scale = self._duration_s() if metric in TIME_PARTS.values() else abs(result.a)
        margin = self.margins.of(metric).of(scale)
        verdict = _verdict(metric, result, margin, 1.0 if is_share(metric) else scale)
        pairs = (
            Pair(self.matching.scenarios[group], a, b, 0.0 if math.isclose(a, b) else b - a)
            for group, (a, b) in result.pairs.items()
        )
        return Change(
            *(verdict, result.a, result.b, result.value, result.low, result.high),
            runs_a=result.runs_a,
            runs_b=result.runs_b,
            runs_needed=_grown(min(result.runs_a, result.runs_b), result),
            scenarios_needed=_grown(len(result.pairs), result) if len(result.pairs) > 1 else None,
            b_left_out=sum(left_out.values(), 0.0),
            margin=margin,
            undecided=None if verdict is Verdict.WORSE else _doubt(metric, result, margin),
            pairs=tuple(sorted(pairs, key=lambda pair: -abs(pair.difference))),
            unit=metric.unit,
        )

    def _duration_s(self) -> float:
        parts = np.array([self.matching.sides[0].values[m.name] for m in TIME_PARTS.values()])
        return float(np.nansum(parts) / max(1, np.isfinite(parts).any(axis=0).sum()))

    def _allowing_for(self, success: Change, metric: Metric, change: Change) -> Change:
        """A run that ends early is short, cheap and hits nothing. So the side that arrives less
        often gets no credit, unless the runs that went all the way earn it too."""
        gain = success.difference or 0.0
        if metric.name in _COUNT_FAILURES or not gain:
            return change
        if gain < 0 and change.verdict is Verdict.BETTER:
            few = -gain <= _FEW_GIVEN_UP and success.verdict is not Verdict.WORSE
            if not few or self._when_finished(metric).verdict is not Verdict.BETTER:
                return replace(change, verdict=Verdict.INCOMPARABLE, reason="B arrives less often")
        blamed = change.verdict is Verdict.WORSE or change.undecided
        if gain > 0 and blamed and metric.name != "collision_rate":
            finished = self._when_finished(metric)
            if finished.verdict is not Verdict.WORSE:
                verdict, reason = Verdict.INCOMPARABLE, "A arrives less often"
                return replace(change, verdict=verdict, reason=reason, undecided=finished.undecided)
        return change

    def _when_finished(self, metric: Metric) -> Change:
        """A collision is no giving up: what it costs stays in."""
        hits = metric.unit is Unit.MONEY or metric.name == "collision_rate"
        sides = self.matching.sides
        return self.change(
            metric, [side.arrived | (hits & (side.values["collision_rate"] == 1)) for side in sides]
        )


def _beyond(size: float, margin: float) -> bool:
    return size > margin * (1 + 1e-9)


def _verdict(metric: Metric, result: Difference, margin: float, scale: float) -> Verdict:
    if result.sign and _beyond(abs(result.value), margin):
        return Verdict.BETTER if result.sign == metric.better else Verdict.WORSE
    if result.sign:
        return Verdict.SAME
    if result.low is None or result.high is None or not result.decidable or result.in_these:
        return Verdict.UNCLEAR
    # A count that is 0 in a few runs on both sides has an interval of no width, and proves little.
    narrow = scale > 0 and max(-result.low, result.high) <= max(margin, _NARROW * scale)
    many = min(result.runs_a, result.runs_b) >= _MANY_RUNS
    many &= not 1 < len(result.pairs) < _MANY_SCENARIOS
    return Verdict.SAME if narrow or many else Verdict.UNCLEAR


def _doubt(metric: Metric, result: Difference, margin: float) -> str | None:
    """Why a gate may not pass, though B is not shown to be worse."""
    loss = -metric.better * result.value
    if not _beyond(loss, margin):
        return None
    rate, timed = metric.aggregate is Aggregate.RATE, metric.name == "duration_s"
    size = loss if is_share(metric) else loss / (abs(result.a) or math.inf)
    steady = loss / result.error if result.error else math.inf
    # Counts and costs leap with one event, so only their steadiness tells.
    marked = size >= _MARKED and (is_share(metric) or timed or metric.name == "energy_wh")
    if not result.decidable and (rate or marked or steady >= _STEADY):
        return "B looks worse, and so few runs can never show it"
    if result.in_these:
        return "B is worse in some scenarios, and they are too few to speak for others"
    if size >= _GROSS - 1e-9 and (is_share(metric) or (timed and result.pairs and steady >= 1.5)):
        return "B looks far worse, and the runs are too few to show even that"
    flawless = rate and math.isclose(result.a, metric.better > 0, abs_tol=1e-9)
    if flawless and (bad := round(loss * result.runs_b)) >= _NEW_FAULTS.get(metric.name, math.inf):
        return f"none of A's runs went wrong, and {bad} of B's did"
    return None


def _grown(count: int, result: Difference) -> int | None:
    return None if result.growth is None else rounded_up(count * result.growth)


def rounded_up(estimate: float) -> int:
    """To two digits, which is all that an estimate of runs has."""
    needed = math.ceil(estimate - 1e-9)
    step = int(10 ** max(0, len(str(needed)) - 2))
    return -(-needed // step) * step
