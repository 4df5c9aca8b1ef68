"""The runs that made a robot or the fleet miss a period's targets."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from navmetrics_ros.core.jobs import start_s
from navmetrics_ros.core.run import Run
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState, judge
from navmetrics_ros.sla.period.standings import judged
from navmetrics_ros.sla.rules import Scope, Window
from navmetrics_ros.sla.service_figures import ON_RESCUES, SERVICE_FIGURES
from navmetrics_ros.sla.verdicts import on_rescues
from navmetrics_ros.sla.window_runs import Numbering, WindowRun, WindowRuns
from navmetrics_ros.sla.windows import Series


def with_causes(
    verdicts: Sequence[ObjectiveStatus], scope: Scope, runs: Iterable[Run]
) -> list[ObjectiveStatus]:
    """A period's verdicts on these runs, oldest first, with the causes of each breach.

    They are found as for a rolling window that holds all the runs.
    """
    if not (rows := [WindowRun.of(run, start_s(run)) for run in runs if run.scored]):
        return list(verdicts)
    numbering, found = Numbering(), []
    series, now_s = Series([WindowRuns.of(rows, numbering)], numbering), rows[-1].ended_s
    for objective, verdict in zip(judged(scope), verdicts, strict=True):
        whole, own = replace(objective, window=Window(runs=len(rows)), min_runs=1), verdict
        if verdict.state is SlaState.BREACHED and objective.metric in ON_RESCUES:
            (own,) = on_rescues(series, whole, now_s)
        elif verdict.state is SlaState.BREACHED and verdict.metric not in SERVICE_FIGURES:
            ((own,),) = judge(series, [whole], now_s)
        found.append(replace(verdict, caused_by=own.caused_by, caused_by_count=own.caused_by_count))
    return found
