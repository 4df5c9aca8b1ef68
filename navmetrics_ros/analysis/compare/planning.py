"""How many runs it takes to show a difference of a given size, asked before they are driven."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from navmetrics_ros.analysis.compare.columns import values_of
from navmetrics_ros.analysis.compare.difference import POWER, fewest_pairs
from navmetrics_ros.analysis.compare.gates import shared_confidence
from navmetrics_ros.analysis.compare.judge import rounded_up
from navmetrics_ros.analysis.compare.margins import (
    Amount,
    CompareError,
    Margins,
    is_share,
    parse_amount,
)
from navmetrics_ros.analysis.run_table import Floats, Ints, RunTable, numbered
from navmetrics_ros.core.metrics import Aggregate, Metric, averaged

_FEWEST_PILOT_RUNS = 5
_FEW_PILOT_RUNS = 30


@dataclass(frozen=True)
class RunsNeeded:
    """Runs a side that show B to be worse by `difference`, four times in five.

    `runs_paired` holds if both sides drive the same scenarios. Those `for_gate` fail `worse`.
    """

    metric: str
    a: float | None
    difference: float
    runs: int
    runs_paired: int | None
    runs_for_gate: int | None
    runs_paired_for_gate: int | None
    notes: tuple[str, ...]


def parse_question(text: str) -> tuple[Metric, Amount]:
    metric, amount = parse_amount(text, "--runs-for")
    if metric is None or not amount.size:
        raise CompareError("--runs-for takes a metric and a difference above 0, such as time=5%")
    return metric, amount


def plan(
    metric: Metric, amount: Amount, pilot: RunTable | None, confidence: float, margins: Margins
) -> RunsNeeded:
    """With no `pilot` runs to tell the spread, a score or rate is given the widest there is."""
    if pilot is None:
        if not is_share(metric):
            raise CompareError(f"how much {metric.word} varies is unknown: give some runs as A")
        widest = (metric.limits[1] - metric.limits[0]) ** 2 / 4
        spread = _Spread(None, widest, None, 1.0)
        notes = ["with no runs as A, this assumes the widest spread that there can be"]
    else:
        values, scenario = _pilot_values(metric, pilot)
        spread = _spread(metric, values, scenario, amount.of(float(values.mean())), len(pilot))
        rough = f"the spread is that of only {len(values)} runs, so this is rough"
        notes = [rough] * (len(values) < _FEW_PILOT_RUNS and metric.aggregate is not Aggregate.RATE)
    size, margin = (x.of(spread.mean or 0.0) for x in (amount, margins.of(metric)))
    if not size:
        raise CompareError(f"{metric.word} is 0 in A, so give the difference without %")
    if size <= margin:
        notes.append(f"a verdict on so small a difference also needs --margin {metric.word}=0")
        margin = 0.0

    def runs(variance: float | None, level: float) -> int | None:
        if variance is None:
            return None
        return rounded_up(_runs(metric, variance, size, margin, level) / spread.share_with_value)

    strict = shared_confidence(confidence, sum(m.gated for m in averaged()))
    both = spread.variance, spread.within_scenarios
    alone, paired = (runs(variance, confidence) for variance in both)
    for_gate = [runs(variance, strict) if metric.gated else None for variance in both]
    return RunsNeeded(
        metric.name, spread.mean, size, alone or 0, paired, for_gate[0], for_gate[1], tuple(notes)
    )


@dataclass(frozen=True)
class _Spread:
    """The variance of one run's value: in all, and about its scenario's mean."""

    mean: float | None
    variance: float
    within_scenarios: float | None
    share_with_value: float


def _pilot_values(metric: Metric, pilot: RunTable) -> tuple[Floats, Ints]:
    values = values_of(metric, pilot)
    has = ~np.isnan(values)
    if has.sum() < _FEWEST_PILOT_RUNS:
        raise CompareError(
            f"how much {metric.word} varies takes {_FEWEST_PILOT_RUNS} runs that have it; "
            f"A has {has.sum()}"
        )
    names, scenario = numbered(np.array(pilot.column("scenario"), dtype=object)[has])
    return values[has], scenario * bool(names[0])


def _spread(metric: Metric, values: Floats, scenario: Ints, size: float, runs: int) -> _Spread:
    mean, counts = float(values.mean()), np.bincount(scenario)
    variance, within = float(values.var(ddof=1)), None
    if len(counts) > 1 and len(values) - len(counts) >= _FEWEST_PILOT_RUNS:
        errors = values - (np.bincount(scenario, values) / counts)[scenario]
        within = float(errors @ errors) / (len(values) - len(counts))
    if metric.aggregate is Aggregate.RATE:
        # A rate's spread follows from its value, and so changes with it.
        worse = mean - metric.better * size
        if not -1e-9 <= worse <= 1 + 1e-9:
            raise CompareError(f"{metric.word} is {mean:.1%} in A: it cannot be {size:.1%} worse")
        middle = (mean + worse) / 2
        variance, within = middle * (1 - middle), None
    return _Spread(mean, variance, within, len(values) / runs)


def _runs(metric: Metric, variance: float, size: float, margin: float, confidence: float) -> float:
    tail = (1 - confidence) / 2
    level, power = float(ndtri(1 - tail)), float(ndtri(POWER))
    # The normal formula, with Guenther's term for Student's t, or the correction for continuity.
    shown = 2 * variance * ((level + power) / size) ** 2
    shown += 2 / size if metric.aggregate is Aggregate.RATE else level**2 / 2
    beyond_margin = 2 * variance * (power / (size - margin)) ** 2
    return max(shown, beyond_margin, fewest_pairs(tail))
