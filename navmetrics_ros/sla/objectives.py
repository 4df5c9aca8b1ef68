"""The state of one objective."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from enum import Enum
from typing import Any

import numpy as np

from navmetrics_ros.core.cost.models import headline
from navmetrics_ros.core.metrics import Aggregate, Unit
from navmetrics_ros.sla.readings import KEPT_CAUSES, MAX_CAUSES, BudgetReadings, Causes, burns
from navmetrics_ros.sla.rules import Objective, bound_of
from navmetrics_ros.sla.windows import Series, WindowSteps


class SlaState(str, Enum):
    """From the best to the worst."""

    OK = "ok"
    NO_DATA = "not_enough_data"
    AT_RISK = "at_risk"
    BREACHED = "breached"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def words(self) -> str:
        return self.value.replace("_", " ")


_RANKS = {state: rank for rank, state in enumerate(SlaState)}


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
    # A line of the cost is unknown or only partly priced, so the true value may be higher.
    incomplete: bool
    # Of a breach: when it began or, where that lies too far back to tell, a time at which it had.
    since_s: float | None = None
    since_before_s: float | None = None
    # The worst of the runs that count against it, and how many there are.
    caused_by: tuple[str, ...] = ()
    caused_by_count: int = 0

    def to_dict(self) -> dict[str, Any]:
        fields = dict(vars(self))
        times = {name: exact_iso(fields.pop(f"{name}_s")) for name in ("since", "since_before")}
        return fields | times | {"caused_by": self.caused_by[:MAX_CAUSES]}


def exact_iso(moment_s: float | None) -> str | None:
    """When a state changed, rounded up to the millisecond: `--until` then shows the change."""
    if moment_s is None or moment_s < 0:
        return None
    moment = datetime.fromtimestamp(math.ceil(moment_s * 1000) / 1000, timezone.utc)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")


def burn(objective: Objective, value: float | None) -> float:
    """As `burns`, for one value."""
    return float(burns(objective, np.array([value], float))[0])


def judge(
    series: Series, objectives: Sequence[Objective], now_s: float
) -> list[tuple[ObjectiveStatus, ...]]:
    """For each part of the series. `dated` tells since when a breach has lasted."""
    steps = {w: series.recent_steps(w, now_s) for w in {each.window for each in objectives}}
    judged = [_judge(series, each, steps[each.window], now_s) for each in objectives]
    return list(zip(*judged, strict=True)) if judged else [()] * len(series.parts)


def _states(breached: Any, risky: Any, judged: Any) -> list[SlaState]:
    states = SlaState.NO_DATA, SlaState.OK, SlaState.AT_RISK, SlaState.BREACHED
    return [states[n] for n in np.select([breached, risky, judged], [3, 2, 1]).tolist()]


def _judge(
    series: Series, objective: Objective, steps: WindowSteps, now_s: float
) -> list[ObjectiveStatus]:
    metric, readings, now = (
        objective.metric,
        BudgetReadings(series, objective, steps, now_s),
        steps.last,
    )
    plain = _states(readings.missed[now], readings.risky[now], readings.enough[now])
    columns = readings.runs, readings.values, readings.used, readings.burn_rates
    runs, values, used, rates = (column[now].tolist() for column in columns)
    if metric.aggregate is Aggregate.P95:
        values = [series.percentile(metric, *s) for s in series.stretches(objective.window, now_s)]
    tallies = series.tallies(objective.window, now_s) if metric.unit is Unit.MONEY else []
    bound, window, verdicts = bound_of(metric), str(objective.window), []
    for part, state in enumerate(_states(*readings.held())):
        known, causes = not (values[part] is None or math.isnan(values[part])), Causes((), 0)
        if state is SlaState.BREACHED:
            last_miss = readings.misses(steps.first[part], now[part])[-1:]
            causes = readings.causes(last_miss, KEPT_CAUSES)
        verdicts.append(
            ObjectiveStatus(
                metric=metric.name,
                bound=bound,
                target=objective.target,
                window=window,
                min_runs=objective.min_runs,
                runs=int(runs[part]),
                value=round(values[part], 12) if known else None,
                budget_used=used[part] if known and used[part] < math.inf else None,
                burn_rate=rates[part] if known and rates[part] < math.inf else None,
                state=state,
                held=state is not plain[part],
                incomplete=bool(known and tallies and headline(tallies[part]).incomplete),
                caused_by=causes.ids,
                caused_by_count=causes.runs,
            )
        )
    return verdicts


def dated(
    series: Series,
    objective: Objective,
    verdicts: Sequence[ObjectiveStatus],
    whole: Sequence[bool],
    now_s: float,
) -> list[ObjectiveStatus]:
    """The verdicts of parts in breach, with when each began. A `whole` part has all of its runs.

    A start is known only if it is the same whatever happened before the runs at hand.
    """
    steps = series.known_steps(objective.window, now_s, whole)
    readings = BudgetReadings(series, objective, steps, now_s)
    latest, earliest = (
        {s.part: s.began_s for s in readings.spells(missed_before=before) if s.ended_s == math.inf}
        for before in (False, True)
    )
    found = []
    for part, verdict in enumerate(verdicts):
        if part in latest and latest[part] == earliest.get(part):
            found.append(replace(verdict, since_s=latest[part], since_before_s=None))
        else:
            before_s = latest.get(part, float(series.parts[part].ended_s[-1]))
            found.append(replace(verdict, since_s=None, since_before_s=before_s))
    return found
