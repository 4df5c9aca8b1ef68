"""Judges periods and makes their statements, in the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from navmetrics_ros.core.conditions import Conditions
from navmetrics_ros.core.metrics import Metric
from navmetrics_ros.errors import NoSuchRunsError
from navmetrics_ros.present import period_tables as tables
from navmetrics_ros.present.period_text import notes_of
from navmetrics_ros.present.site.background import Background, LastResult
from navmetrics_ros.present.site.run_lists import RunLists, fleet_causes
from navmetrics_ros.present.tables import Table
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.period.incidents import Incident
from navmetrics_ros.sla.period.judge import judge_source
from navmetrics_ros.sla.service import Service
from navmetrics_ros.sla.service_figures import JUDGED, ON_HEARTBEATS
from navmetrics_ros.sla.status import FleetStatus

# For how many of the site's refreshes a result is kept. Late runs and exclusions change even
# a period that is over, though seldom.
_KEPT, _KEPT_IN_HISTORY = 12, 60
# Causes take each run's whole record, where a verdict takes only its terms.
_MOST_TRACED_RUNS = 100_000


@dataclass(frozen=True)
class PeriodShown:
    """What the pages show of a period. The whole result holds all its runs, and is let go."""

    period: JudgedPeriod
    status: FleetStatus
    notes: Sequence[str]
    metrics: Sequence[Metric]
    targets: Table
    facts: Sequence[tuple[str, str]]
    outages: Sequence[Incident]


class Periods:
    """The verdicts and statements of a site's source, as `sla --period` gives them."""

    def __init__(self, service: Service) -> None:
        self._watched, self._rules = service.watched, service.rules
        self._refresh_s = service.period_s
        self._verdicts = Background[PeriodShown](rested=True)
        self._statements = Background[str](rested=True)
        self._causes = Background[RunLists](rested=True)

    def verdicts(
        self, chosen: JudgedPeriod, history: Sequence[JudgedPeriod]
    ) -> list[LastResult[PeriodShown]]:
        """For each period of the history. The chosen one is judged first."""
        jobs = {}
        for period in sorted(history, key=lambda period: period is not chosen):
            kept = _KEPT_IN_HISTORY if period.is_over and period is not chosen else _KEPT
            jobs[period] = self._verdicts.ask(
                (period.since_s, period.until),
                partial(self._judge, period),
                keep_s=kept * self._refresh_s,
                version=period.is_over,
                rank=period is not chosen,
            )
        return [jobs[period].answer() for period in history]

    def _judge(self, period: JudgedPeriod) -> PeriodShown:
        result = judge_source(self._watched, self._watched.where, self._rules, period)
        group = result.groups[()]
        return PeriodShown(
            period=period,
            status=group.status,
            notes=notes_of(result),
            metrics=tables.robot_metrics(group),
            targets=tables.targets_table(group),
            facts=list(tables.service_facts(group)),
            outages=[incident for incident in group.incidents if incident.down_s],
        )

    def causes(self, verdict: PeriodShown) -> LastResult[RunLists] | None:
        """Behind a breach of the fleet's own objectives. None with no such runs, or too many."""
        period, fleet = verdict.period, verdict.status.fleet
        missed = (JUDGED[v.metric] for v in fleet.objectives if v.state is SlaState.BREACHED)
        if all(m in ON_HEARTBEATS for m in missed) or fleet.figures.runs > _MOST_TRACED_RUNS:
            return None
        return self._causes.ask(
            (period.since_s, period.until),
            partial(fleet_causes, self._watched, self._rules.fleet, fleet, period),
            keep_s=_KEPT_IN_HISTORY * self._refresh_s,
            version=fleet.objectives,
        ).answer()

    def statement(self, period: JudgedPeriod, only: Conditions, *, costs: bool) -> LastResult[str]:
        """Empty if no run has what `only` asks for.

        A statement says nothing of its own age, so an old one never stands in for a new one.
        """
        key = period.since_s, period.until, only, costs
        work = partial(self._write, period, only, costs)
        job = self._statements.ask(key, work, keep_s=0.0)
        answer = job.answer()
        return answer if job.idle.is_set() and not answer.problem else replace(answer, value=None)

    def _write(self, period: JudgedPeriod, only: Conditions, costs: bool) -> str:
        from navmetrics_ros.present.statement.page import statement_html  # slow to load

        watched, rules = self._watched, self._rules if costs else self._rules.without_money()
        where = replace(watched.where, conditions=(*watched.where.conditions, *only))
        try:
            result = judge_source(watched, where, rules, period)
        except NoSuchRunsError:
            return ""
        return statement_html(result, watched.settings, only=where.words, costs=costs)
