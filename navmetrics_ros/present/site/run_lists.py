"""The runs that a page lists: a robot's latest, and those behind a breach."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple

from navmetrics_ros.core.run import Run
from navmetrics_ros.present.site.background import Background, LastResult
from navmetrics_ros.sla.objectives import ObjectiveStatus
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.period.causes import with_causes
from navmetrics_ros.sla.rules import Scope
from navmetrics_ros.sla.service import Service
from navmetrics_ros.sla.service_figures import JUDGED
from navmetrics_ros.sla.status import RobotStatus, Standing
from navmetrics_ros.store.clock import ended_s
from navmetrics_ros.store.history import History, pages
from navmetrics_ros.store.recent import Entry, RecentRuns
from navmetrics_ros.store.watched import WatchedSource

RECENT_RUNS = 30
_KEPT_REFRESHES = 12


class RunRow(NamedTuple):
    """A run, when it ended, and the titles of the objectives that it counts against."""

    run: Run
    ended_s: float | None
    against: Sequence[str] = ()


class RunLists(NamedTuple):
    """`causes` are those of `verdicts`, as far as the source still has them."""

    verdicts: Sequence[ObjectiveStatus]
    causes: Sequence[RunRow]
    latest: Sequence[RunRow]


def latest_runs(recent: RecentRuns, robot: str) -> list[RunRow]:
    found = recent.read(recent.latest(robot, RECENT_RUNS))
    rows = [RunRow(run, entry.ended_s) for entry, run in found if isinstance(run, Run)]
    return _newest_first(rows)


class RunReader:
    """Keeps what it read last, so that a page outlasts a source that is locked or gone."""

    def __init__(self, service: Service) -> None:
        self._watched, self._rules = service.watched, service.rules
        self._keep_s = _KEPT_REFRESHES * service.period_s
        self._live = Background[RunLists](rested=False)
        self._past = Background[RunLists](rested=False)

    def live(self, standing: Standing, robot: RobotStatus | None) -> LastResult[RunLists]:
        """Of a robot, or with None of the fleet."""
        name = robot.name if robot else None
        causes = [(v.state, v.held, v.caused_by, v.caused_by_count) for v in standing.objectives]
        work = partial(self._read_live, standing.objectives, name)
        version = robot and robot.info.version, causes
        return self._live.ask(name, work, keep_s=self._keep_s, version=version).answer()

    def _read_live(self, verdicts: Sequence[ObjectiveStatus], robot: str | None) -> RunLists:
        ids = list(_against(verdicts))
        with self._watched.open() as recent:
            found = recent.read([Entry(0.0, run_id, robot or "", None) for run_id in ids])
            runs = {run.id: run for _, run in found if isinstance(run, Run)}
            latest = [] if robot is None else latest_runs(recent, robot)
            if not runs:
                return RunLists(verdicts, [], latest)
            with recent.history() as history:
                return RunLists(verdicts, _causes(verdicts, runs, history), latest)

    def of_period(self, robot: RobotStatus, period: JudgedPeriod) -> LastResult[RunLists]:
        key = robot.name, period.since_s, period.until
        work = partial(self._read_period, robot, period)
        version = robot.standing.objectives, robot.standing.figures.runs
        return self._past.ask(key, work, keep_s=self._keep_s, version=version).answer()

    def _read_period(self, robot: RobotStatus, period: JudgedPeriod) -> RunLists:
        where = replace(self._watched.of_robot(robot.name), since=period.since, until=period.until)
        with self._watched.history(where) as history:
            runs = [run for run, _ in history.listed(by_start=True)]
            verdicts = with_causes(robot.standing.objectives, self._rules.robot, runs)
            causes = _causes(verdicts, {run.id: run for run in runs}, history)
            return RunLists(verdicts, causes, _newest_first(_rows(runs[-RECENT_RUNS:], history)))


def fleet_causes(
    watched: WatchedSource, scope: Scope, fleet: Standing, period: JudgedPeriod
) -> RunLists:
    """Behind a period's breach of the fleet's own objectives. Only those runs are kept whole."""
    with watched.history(replace(watched.where, since=period.since, until=period.until)) as history:
        every = (run for run, _ in history.listed(by_start=True))
        verdicts = with_causes(fleet.objectives, scope, every)
        runs = {r.id: r for ids in pages(_against(verdicts)) for r, _ in history.with_ids(ids)}
        return RunLists(verdicts, _causes(verdicts, runs, history), [])


def _against(verdicts: Iterable[ObjectiveStatus]) -> dict[str, list[str]]:
    """By a run's id, the objectives that it counts against. Each one's worst runs come first."""
    titles = defaultdict(list)
    for verdict in verdicts:
        for run_id in verdict.caused_by:
            titles[run_id].append(JUDGED[verdict.metric].title)
    return {run_id: list(dict.fromkeys(own)) for run_id, own in titles.items()}


def _causes(
    verdicts: Sequence[ObjectiveStatus], runs: Mapping[str, Run], history: History
) -> list[RunRow]:
    against = _against(verdicts)
    rows = _rows([runs[run_id] for run_id in against if run_id in runs], history)
    return [row._replace(against=against[row.run.id]) for row in rows]


def _rows(runs: Sequence[Run], history: History) -> list[RunRow]:
    """A database knows when a run ended better than its robot's clock does."""
    ends_s = history.ends_s([run.id for run in runs])
    own_s = {r.id: ended_s(r, inf) for r in runs if r.started_at}
    return [RunRow(run, ends_s.get(run.id, own_s.get(run.id))) for run in runs]


def _newest_first(rows: Iterable[RunRow]) -> list[RunRow]:
    return sorted(rows, key=lambda row: -(row.ended_s or 0.0))
