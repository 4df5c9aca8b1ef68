"""The state of one objective.

A state follows from the runs alone, so the evaluator, the command and a restarted monitor agree.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from typing import NamedTuple

from navmetrics_ros.analysis.summary.figures import spl_of
from navmetrics_ros.core.cost.bill import CostSummary
from navmetrics_ros.core.cost.models import MODELS
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.sla.rules import BOUNDS, Objective
from navmetrics_ros.sla.windows import Series, Stretch, slower_than

AT_RISK_BUDGET = 0.9
CLEAR_BUDGET = 0.5
MIN_RECENT_RUNS = 5
_ROUNDING = 1e-9
_RATES = {"sla_compliance": "on_time", "success_rate": "arrived", "collision_rate": "collided"}


class SlaState(str, Enum):
    """From the best to the worst."""

    OK = "ok"
    NO_DATA = "not_enough_data"
    AT_RISK = "at_risk"
    BREACHED = "breached"

    @property
    def rank(self) -> int:
        return list(SlaState).index(self)

    @property
    def words(self) -> str:
        return self.value.replace("_", " ")


@dataclass(frozen=True)
class ObjectiveStatus:
    """`budget_used` and `burn_rate` are None where unknown, or where there is no budget."""

    metric: str
    bound: str
    target: float
    window: str
    min_runs: int
    runs: int
    value: float | None
    budget_used: float | None
    burn_rate: float | None
    state: SlaState
    # The state is an earlier one that has not yet cleared.
    held: bool
    # A line of the cost is unknown, so the true value may be higher.
    incomplete: bool


def _costs(tally: Tally) -> CostSummary | None:
    """By the model that most runs name. Different currencies add up to nothing."""
    if len(tally.counts("currency")) != 1:
        return None
    return MODELS[next(iter(tally.counts("model")))](tally)


def _measure(tally: Tally, objective: Objective) -> tuple[int, float | None]:
    """How many runs tell, and the figure; for a percentile, the share of runs over its target."""
    if objective.metric == "spl":
        failures = tally.count("arrived") - round(tally.total("arrived"))
        runs, value = failures + tally.count("ratio"), spl_of(tally)[0]
    elif objective.metric == "cost_per_run":
        costs = _costs(tally)
        runs, value = tally.count("billed"), costs.cost_per_run if costs else None
    else:
        term = _RATES.get(objective.metric) or slower_than(objective.target)
        runs, value = tally.count(term), tally.mean(term)
    return (0, None) if value is None else (runs, value)


def _burn(objective: Objective, value: float | None) -> float:
    """What was spent, over what the target allows."""
    if value is None:
        return 0.0
    spent, budget = value, 0.05 if objective.metric == "duration_p95_s" else objective.target
    if BOUNDS[objective.metric] == "min":
        spent, budget = 1 - value, 1 - objective.target
    if budget <= 0:
        return math.inf if spent > _ROUNDING else 0.0
    return round(max(0.0, spent / budget), 9)


class _Reading(NamedTuple):
    runs: int
    value: float | None
    used: float
    burn: float
    state: SlaState


def _readings(series: Series, objective: Objective, now_s: float) -> Iterator[_Reading]:
    """The objective as it stands now, and then as it stood before each of the latest changes."""
    before: tuple[Stretch, Stretch] | None = None
    for low, high in series.stretches(objective.window, now_s):
        newest = max(low, high - max(MIN_RECENT_RUNS, math.ceil((high - low) / 4))), high
        if before is None:
            whole, recent = series.tally(low, high), series.tally(*newest)
        else:
            series.slide(whole, before[0], (low, high))
            series.slide(recent, before[1], newest)
        before = (low, high), newest
        runs, value = _measure(whole, objective)
        used, burn = _burn(objective, value), _burn(objective, _measure(recent, objective)[1])
        state = SlaState.OK
        if runs < objective.min_runs:
            state = SlaState.NO_DATA
        elif used > 1:
            state = SlaState.BREACHED
        elif used >= AT_RISK_BUDGET or burn >= objective.at_risk_burn:
            state = SlaState.AT_RISK
        yield _Reading(runs, value, used, burn, state)


def _held_state(readings: Iterator[_Reading], min_runs: int) -> SlaState:
    """The worst state of late that has not cleared since."""
    worst, cleared = SlaState.NO_DATA, False
    for runs, _, used, burn, state in readings:
        if 2 * runs < min_runs:
            break
        if state is SlaState.NO_DATA:
            continue
        cleared |= used <= CLEAR_BUDGET
        if state is SlaState.BREACHED and not cleared:
            return state
        worst = (
            SlaState.OK
            if state is SlaState.OK and worst is not SlaState.AT_RISK
            else SlaState.AT_RISK
        )
        if cleared and (worst is SlaState.AT_RISK or (used <= CLEAR_BUDGET and burn < 1)):
            break
    return worst


def judge(series: Series, objective: Objective, now_s: float) -> ObjectiveStatus:
    readings = _readings(series, objective, now_s)
    runs, value, used, burn, plain = present = next(readings)
    state = _held_state(chain([present], readings), objective.min_runs)
    stretch = next(series.stretches(objective.window, now_s))
    if objective.metric == "duration_p95_s":
        value = series.duration_p95_s(*stretch)
    costs = _costs(series.tally(*stretch)) if objective.metric == "cost_per_run" else None
    return ObjectiveStatus(
        metric=objective.metric,
        bound=BOUNDS[objective.metric],
        target=objective.target,
        window=str(objective.window),
        min_runs=objective.min_runs,
        runs=runs,
        value=None if value is None else round(value, 12),
        budget_used=None if value is None or math.isinf(used) else used,
        burn_rate=None if value is None or math.isinf(burn) else burn,
        state=state,
        held=state is not plain,
        incomplete=bool(costs and costs.missing and value is not None),
    )
