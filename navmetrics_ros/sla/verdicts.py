"""An objective judged on one tally, with no memory of what came before."""

import math
from collections.abc import Iterator
from dataclasses import replace

from navmetrics_ros.core.cost.models import headline
from navmetrics_ros.core.metrics import Aggregate, Unit
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import RESCUES
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState, burn
from navmetrics_ros.sla.readings import KEPT_CAUSES
from navmetrics_ros.sla.rules import Objective, bound_of
from navmetrics_ros.sla.service_figures import (
    AVAILABILITY,
    OBSERVED,
    UNOBSERVED,
    UP,
    ServiceFigure,
)
from navmetrics_ros.sla.windows import Series, beyond, figure_of


def verdict_on(
    tally: Tally, objective: Objective, window: str, percentile: float | None = None
) -> ObjectiveStatus:
    """Ok, breached or not enough data. For a `percentile`, the tally counts the runs beyond."""
    metric = objective.metric
    if metric.aggregate is Aggregate.P95:
        value, runs = percentile, tally.count(beyond(objective))
        used = burn(objective, tally.mean(beyond(objective)))
    else:
        value = figure_of(metric, tally)
        runs, used = metric.runs(tally), burn(objective, value)
    if isinstance(metric, ServiceFigure):
        enough = _is_enough(tally, objective, metric)
    else:
        runs = 0 if value is None else runs
        enough = runs >= objective.min_runs
    state = SlaState.BREACHED if used > 1 else SlaState.OK
    priced = metric.unit is Unit.MONEY and value is not None
    return ObjectiveStatus(
        metric=metric.name,
        bound=bound_of(metric),
        target=objective.target,
        window=window,
        min_runs=0 if _is_of_time(metric) else objective.min_runs,
        runs=runs,
        value=None if value is None else round(value, 12),
        budget_used=None if value is None or math.isinf(used) else used,
        burn_rate=None,
        state=state if enough else SlaState.NO_DATA,
        held=False,
        incomplete=priced and bool(headline(tally).incomplete),
    )


def on_rescues(series: Series, objective: Objective, now_s: float) -> Iterator[ObjectiveStatus]:
    """For each part of the series. The causes of a breach are the rescues, newest first."""
    window, rescued = objective.window, series.term(RESCUES)
    parts = zip(series.tallies(window, now_s), series.stretches(window, now_s), strict=True)
    for tally, (low, high) in parts:
        verdict = verdict_on(tally, objective, str(window))
        if verdict.state is SlaState.BREACHED and rescued is not None:
            rows = low + (rescued[low:high] == 1).nonzero()[0][::-1]
            ids = series.ids(rows[:KEPT_CAUSES])
            verdict = replace(verdict, caused_by=ids, caused_by_count=len(rows))
        yield verdict


def _is_of_time(metric: object) -> bool:
    return isinstance(metric, ServiceFigure) and metric.per != RESCUES


def _is_enough(tally: Tally, objective: Objective, figure: ServiceFigure) -> bool:
    if (total := figure.total(tally)) is None:
        return False
    if figure.per == RESCUES:  # with no rescue, the robots must have lasted as long as the target
        lasted = tally.total(RESCUES) > 0 or total >= objective.target
        return lasted and figure.runs(tally) >= objective.min_runs
    if figure.per is None:
        return True
    observed_s, unobserved_s = tally.total(OBSERVED), tally.total(UNOBSERVED)
    if figure.of(tally) is None:
        return False
    at_best = (tally.total(UP) + unobserved_s) / (observed_s + unobserved_s)
    return observed_s >= unobserved_s or (figure is AVAILABILITY and burn(objective, at_best) > 1)
