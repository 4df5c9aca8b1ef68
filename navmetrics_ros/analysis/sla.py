"""The state of one objective.

A state follows from the runs alone, so the evaluator, the command and a restarted monitor agree.
"""

import math
from dataclasses import dataclass
from enum import Enum

from navmetrics_ros.analysis.sla_rules import BOUNDS, Objective
from navmetrics_ros.analysis.sla_series import Series
from navmetrics_ros.core.cost import bill

AT_RISK_BUDGET = 0.9
CLEAR_BUDGET = 0.5
MIN_RECENT_RUNS = 5
_ROUNDING = 1e-9
_RATES = {"sla_compliance": "on_time", "success_rate": "arrived", "collision_rate": "collided"}


class State(str, Enum):
    """From the best to the worst."""

    OK = "ok"
    NO_DATA = "not_enough_data"
    AT_RISK = "at_risk"
    BREACHED = "breached"

    @property
    def rank(self) -> int:
        return list(State).index(self)

    @property
    def words(self) -> str:
        return self.value.replace("_", " ")


@dataclass(frozen=True)
class Verdict:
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
    state: State
    # The state is an earlier one that has not yet cleared.
    held: bool


def _measure(series: Series, objective: Objective, low: int, high: int) -> tuple[int, float | None]:
    """How many runs tell, and the figure; for a percentile, the share of runs over its target."""
    if objective.metric == "spl":
        runs, arrivals = series.sums("arrived", low, high)
        known, ratios = series.sums("ratio", low, high)
        if not known:
            return (0, None) if arrivals or not runs else (runs, 0.0)
        return round(runs - arrivals) + known, arrivals / runs * ratios / known
    if objective.metric == "cost_per_run":
        return _cost(series, low, high)
    count, total = series.sums(_RATES.get(objective.metric, objective.target), low, high)
    return count, total / count if count else None


def _cost(series: Series, low: int, high: int) -> tuple[int, float | None]:
    """A summary's headline cost, without the rest of a summary."""
    recipe = 2 * series.sums("model:costnav", low, high)[0] > high - low
    metered, energy = series.sums("recipe_energy" if recipe else "energy", low, high)
    watched, hits = series.sums("collided", low, high)
    hit, clean = series.mean("wear_hit", low, high), series.mean("wear_clean", low, high)
    wear = None
    if watched and (hit is not None or not hits):
        rate = hits / watched
        wear = (rate * (hit or 0.0) + (1 - rate) * (clean or 0.0)) * (rate if recipe else 1.0)
    total = bill(energy / metered if metered else None, wear, None).total
    return max(metered, 0 if wear is None else watched), total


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


def _recent_burn(series: Series, objective: Objective, low: int, high: int) -> float:
    recent = max(MIN_RECENT_RUNS, math.ceil((high - low) / 4))
    return _burn(objective, _measure(series, objective, max(low, high - recent), high)[1])


def _state(objective: Objective, used: float, burn: float) -> State:
    if used > 1:
        return State.BREACHED
    return State.AT_RISK if used >= AT_RISK_BUDGET or burn >= objective.at_risk_burn else State.OK


def _held_state(series: Series, objective: Objective, now_s: float) -> State:
    """The worst state of late that has not cleared since."""
    worst, breach_cleared = State.NO_DATA, False
    for low, high in series.stretches(objective.window, now_s):
        runs, value = _measure(series, objective, low, high)
        if 2 * runs < objective.min_runs:
            break
        if runs < objective.min_runs:
            continue
        used, burn = _burn(objective, value), _recent_burn(series, objective, low, high)
        state = _state(objective, used, burn)
        breach_cleared |= used <= CLEAR_BUDGET
        if state is State.BREACHED and not breach_cleared:
            return state
        worst = State.OK if state is State.OK and worst is not State.AT_RISK else State.AT_RISK
        if breach_cleared and (worst is State.AT_RISK or (used <= CLEAR_BUDGET and burn < 1)):
            break
    return worst


def judge(series: Series, objective: Objective, now_s: float) -> Verdict:
    low, high = next(series.stretches(objective.window, now_s))
    runs, value = _measure(series, objective, low, high)
    used, burn = _burn(objective, value), _recent_burn(series, objective, low, high)
    plain = _state(objective, used, burn) if runs >= objective.min_runs else State.NO_DATA
    state = _held_state(series, objective, now_s)
    if objective.metric == "duration_p95_s":
        value = series.duration_p95_s(low, high)
    return Verdict(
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
    )
