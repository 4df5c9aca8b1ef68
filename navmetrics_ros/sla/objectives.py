"""The state of one objective.

A state follows from the runs alone, so the evaluator, the command and a restarted monitor agree.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from typing import NamedTuple

from navmetrics_ros.core.cost.models import headline
from navmetrics_ros.core.metrics import HIGHER, Aggregate, Unit
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.sla.rules import Objective, bound_of
from navmetrics_ros.sla.windows import Series, Stretch, beyond, figure_of

AT_RISK_BUDGET = 0.9
CLEAR_BUDGET = 0.5
MIN_RECENT_RUNS = 5
_ROUNDING = 1e-9
_TAIL = 0.05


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
    """How one objective stands. `budget_used` and `burn_rate` are None where there is no budget."""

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


def _measure(tally: Tally, objective: Objective) -> tuple[int, float | None]:
    """How many runs tell, and the figure; for a percentile, the share of runs over its target."""
    metric = objective.metric
    if metric.aggregate is Aggregate.P95:
        return tally.count(beyond(objective)), tally.mean(beyond(objective))
    value = figure_of(metric, tally)
    return (0, None) if value is None else (metric.runs(tally), value)


def _burn(objective: Objective, value: float | None) -> float:
    """What was spent, over what the target allows.

    The budget reaches from the metric's best value to the target. Where no value is best, as with
    speed or profit, it is as wide as the target itself.
    """
    if value is None:
        return 0.0
    metric, target = objective.metric, objective.target
    best = metric.limits[metric.better == HIGHER]
    over, budget = metric.better * (target - value), abs(target - (0 if math.isinf(best) else best))
    if metric.aggregate is Aggregate.P95:
        over, budget = value - _TAIL, _TAIL
    if not budget:
        return math.inf if over > _ROUNDING else 0.0
    return round(max(0.0, 1 + over / budget), 9)


class _Usage(NamedTuple):
    """An objective's use of its budget at one moment."""

    runs: int
    value: float | None
    used: float
    burn: float
    state: SlaState


def _readings(series: Series, objective: Objective, now_s: float) -> Iterator[_Usage]:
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
        yield _Usage(runs, value, used, burn, state)


def _held_state(readings: Iterator[_Usage], min_runs: int) -> SlaState:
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
    metric = objective.metric
    if metric.aggregate is Aggregate.P95:
        value = series.figure(metric, *stretch)
    priced = metric.unit is Unit.MONEY and value is not None
    return ObjectiveStatus(
        metric=metric.name,
        bound=bound_of(metric),
        target=objective.target,
        window=str(objective.window),
        min_runs=objective.min_runs,
        runs=runs,
        value=None if value is None else round(value, 12),
        budget_used=None if value is None or math.isinf(used) else used,
        burn_rate=None if value is None or math.isinf(burn) else burn,
        state=state,
        held=state is not plain,
        incomplete=priced and bool(headline(series.tally(*stretch)).missing),
    )
