"""The figures and verdicts of a robot or a group, over a period."""

from collections.abc import Collection
from functools import cache

import numpy as np

from navmetrics_ros.analysis.summary.figures import summary_of
from navmetrics_ros.core.metrics import METRICS, Aggregate, Metric, Unit
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import DRIVEN_M, DRIVEN_S, LEG_COST, MOVING_S, RESCUES
from navmetrics_ros.sla.jobs import job_figures
from navmetrics_ros.sla.period.parts import GroupPart, RobotPart
from navmetrics_ros.sla.rules import Objective, Rules, Scope
from navmetrics_ros.sla.service_figures import EXCLUDED, MOVING, OBSERVED, SERVICE_FIGURES, UP
from navmetrics_ros.sla.status import Figures, Standing
from navmetrics_ros.sla.verdicts import verdict_on
from navmetrics_ros.sla.windows import beyond, figure_of, percentile_of
from navmetrics_ros.store.term_table import Floats, Indices, TermTable

HEADLINE = tuple(METRICS[name] for name in ("sla_compliance", "success_rate", "spl"))
_ALWAYS = (DRIVEN_S, DRIVEN_M, MOVING_S, RESCUES, "collision_rate", "simulated", "later", "untimed")


class Scoring:
    """Works out every figure or, which takes far fewer terms, those that are judged or shown."""

    def __init__(self, rules: Rules, window: str, *, every_figure: bool) -> None:
        judged = [objective.metric for objective in rules.all_objectives]
        self._every = every_figure or any(metric.unit is Unit.MONEY for metric in judged)
        self._window = window
        self._summarised = every_figure
        names = {metric.name for metric in (*HEADLINE, *judged)}
        self._metrics = [m for m in METRICS.values() if every_figure or m.name in names]
        self._terms = {*_ALWAYS, *(part.name for m in self._metrics for part in m.parts)}
        self.table = TermTable(self._is_wanted)
        self.column = cache(self.table.column)

    def _is_wanted(self, term: str) -> bool:
        known = term.partition("/")[0] in self._terms and term != "spl/squared"
        return self._every or known or term.startswith(("outcome:", "source:"))

    def add_time(self, part: GroupPart) -> None:
        """Add the service hours to the tallies of a group and of its robots."""
        for robot in part.robots.values():
            moving_s = self.moving_while_up_s(robot).sum()
            terms = [*robot.time.terms(), (MOVING, float(moving_s))]
            robot.tally.add(terms)
            part.tally.add(terms)
        for tally in (part.tally, *(robot.tally for robot in part.robots.values())):
            # A simulator's seconds are not those of its heartbeats.
            if tally.total("simulated") or 2 * tally.count(MOVING_S) < tally.count(RESCUES):
                tally.sums.pop(MOVING, None)

    def moving_while_up_s(self, robot: RobotPart) -> Floats:
        """For each of its runs. One that lies partly outside that time counts in proportion."""
        if not robot.time.up:
            return np.zeros(len(robot.rows))
        edges_s = np.array(robot.time.up).ravel()
        steps_s = np.diff(edges_s, prepend=0.0)
        steps_s[::2] = 0.0  # the gaps
        starts_s, up_s = self.table.rows.starts_s[robot.rows], steps_s.cumsum()
        durations_s = np.fmax(self.column(DRIVEN_S)[robot.rows], 1e-9)
        before_s, after_s = np.interp([starts_s, starts_s + durations_s], edges_s, up_s)
        shares = np.minimum((after_s - before_s) / durations_s, 1.0)
        moving_s: Floats = np.fmax(self.column(MOVING_S)[robot.rows], 0.0) * shares
        return moving_s

    def last_ends_s(self, rows: Indices) -> tuple[float | None, float | None]:
        """When the last of these runs ended, and the last that arrived."""
        ends_s = self.table.rows.starts_s[rows] + np.fmax(self.column(DRIVEN_S)[rows], 0.0)
        arrivals_s = ends_s[self.column("success_rate")[rows] == 1]
        return float(ends_s.max(initial=0.0)) or None, float(arrivals_s.max(initial=0.0)) or None

    def figure(self, metric: Metric, tally: Tally, rows: Indices) -> float | None:
        if metric.aggregate is not Aggregate.P95:
            return figure_of(metric, tally)
        return percentile_of(metric, self.column(metric.name)[rows])

    def _known(self, metric: Metric, rows: Indices) -> Floats:
        values: Floats = self.column(metric.name)[rows]
        return values[~np.isnan(values)]

    def standing(self, scope: Scope, tally: Tally, rows: Indices, span_s: float) -> Standing:
        """The tally must hold the service hours."""
        metrics = (*self._metrics, *SERVICE_FIGURES.values())
        values = {metric.name: _rounded(self.figure(metric, tally, rows)) for metric in metrics}
        values |= {
            "rescues": round(tally.total(RESCUES)),
            "up_s": tally.total(UP),
            "down_s": round(tally.total(OBSERVED) - tally.total(UP), 6),
            "excluded_s": tally.total(EXCLUDED),
        }
        verdicts = []
        for objective in judged(scope):
            metric = objective.metric
            if metric.aggregate is Aggregate.P95 and len(known := self._known(metric, rows)):
                count = np.count_nonzero(metric.better * (known - objective.target) < 0)
                tally.add([(beyond(objective), int(count))], len(known))
            verdicts.append(verdict_on(tally, objective, self._window, values[metric.name]))
        return Standing(self._figures(tally, rows, values, span_s), tuple(verdicts))

    def _figures(
        self, tally: Tally, rows: Indices, values: dict[str, float | None], span_s: float
    ) -> Figures:
        scored = tally.count("success_rate")
        if not self._summarised:
            currencies = tally.counts("currency") if self._every else ()
            currency = next(iter(currencies), CostSettings.currency)
            return Figures(self._window, scored, values, (), currency, ())
        cost = values["cost_per_run"]
        last_of_job = ~np.isnan(self.column("sla_compliance")[rows])
        jobs, done = (
            int(last_of_job.sum()),
            int(self.column("success_rate")[rows][last_of_job].sum()),
        )
        values |= job_figures(jobs, done, cost, scored, tally.total(LEG_COST), span_s)
        return Figures.of(summary_of(tally), self._window, values)


def judged(scope: Scope) -> Collection[Objective]:
    """Those that differ only in their window are one over a period: the one with credits."""
    found: dict[tuple[str, float], Objective] = {}
    for objective in (*scope.objectives, *scope.service):
        key = objective.metric.name, objective.target
        if key not in found or objective.credits:
            found[key] = objective
    return found.values()


def _rounded(value: float | None) -> float | None:
    """Sources add up in different orders, which must not show."""
    return None if value is None else float(f"{value:.12g}")
