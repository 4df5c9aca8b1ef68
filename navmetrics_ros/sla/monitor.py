"""Keeps the SLA state of a source fresh, reading only the robots whose runs changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from navmetrics_ros.errors import StoreError
from navmetrics_ros.sla.heartbeat_watch import HeartbeatWatch
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState, dated, judge
from navmetrics_ros.sla.reader import Owner, Reader
from navmetrics_ros.sla.rules import Rules, Scope
from navmetrics_ros.sla.status import FleetStatus, Standing, figures_of, robot_status
from navmetrics_ros.sla.verdicts import on_rescues
from navmetrics_ros.sla.window_runs import NO_RUNS, WindowRuns
from navmetrics_ros.sla.windows import HOLD_SHARE, Series, reach
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.recent import RecentRuns, RobotInfo

# How many runs are read to find when a breach began, unless the windows hold far more.
ROBOT_TRACE_RUNS, FLEET_TRACE_RUNS = 500, 10_000
_TRACE_REACHES = 3
ROBOTS_AT_ONCE = 500
_NEVER_READ = object()
_Verdicts = dict[Owner, list[ObjectiveStatus]]


@dataclass
class _Held:
    """The newest runs of one robot or of the fleet, and how they were last judged."""

    version: object = _NEVER_READ
    runs: WindowRuns = NO_RUNS
    unreadable: int = 0
    # How many runs lay before each edge of the time windows, and in which minute.
    edges: list[int] | None = None
    minute: int = 0
    standing: Standing | None = None


def check_dates(rules: Rules, infos: Sequence[RobotInfo]) -> None:
    on_runs = (s.objectives + s.on_rescues for s in (rules.robot, rules.fleet))
    timed = any(objective.window.seconds for each in on_runs for objective in each)
    if timed and (undated := sum(info.undated for info in infos)):
        raise StoreError(f"the rules have a time window, but {undated} runs have no started_at")


class Monitor:
    """Judges a source by the rules. With `only`, it watches that one robot and no fleet."""

    def __init__(self, rules: Rules, *, only: str | None = None) -> None:
        self.rules = rules
        self._only = only
        self._reader = Reader()
        self._heartbeats = HeartbeatWatch(rules if only is None else replace(rules, fleet=Scope()))
        self._held: dict[Owner, _Held] = {None: _Held()}

    def refresh(self, recent: RecentRuns) -> FleetStatus:
        rules = self.rules
        # Robots before runs: a run that lands in between is then read again next time.
        infos = {name: RobotInfo(name) for name in rules.expected}
        infos |= {info.robot: info for info in recent.robots()}
        infos = {name: info for name, info in infos.items() if not info.outside}
        if self._only is not None:
            infos = {self._only: infos.get(self._only, RobotInfo(self._only))}
        check_dates(rules, list(infos.values()))
        now_s = recent.now_s()
        versions = {name: info.version for name, info in infos.items()}
        self._read_robots(recent, versions, now_s)
        if self._only is None and versions != self._held[None].version:
            self._held[None] = _Held(versions, self._fleet_runs(recent, now_s))
        names = sorted(infos.keys() - (rules.retired - {self._only}))
        standings = self._standings(
            recent, {n: infos[n].first_s for n in names}, rules.robot, now_s
        )
        first_s = min((p.first_s for p in infos.values() if p.first_s is not None), default=None)
        scope = rules.fleet if self._only is None else Scope()
        standings |= self._standings(recent, {None: first_s}, scope, now_s)
        listed = [infos[name] for name in names]
        for owner, verdicts in self._heartbeats.verdicts(recent, listed, now_s).items():
            standing = standings[owner]
            standings[owner] = replace(standing, objectives=standing.objectives + verdicts)
        robots = [
            robot_status(infos[name], standings[name], rules, now_s, self._held[name].unreadable)
            for name in names
        ]
        robots.sort(key=lambda robot: robot.badness, reverse=True)
        return FleetStatus(now_s, standings[None], tuple(robots))

    def _read_robots(
        self, recent: RecentRuns, versions: Mapping[str, object], now_s: float
    ) -> None:
        count, back_s = reach(self.rules.robot.windows)
        if self._only is None:  # the fleet's time windows are filled from the robots'
            back_s = max(back_s, reach(self.rules.fleet.windows)[1])
        held = {name: self._held.get(name) or _Held() for name in (None, *versions)}
        changed = [name for name, version in versions.items() if held[name].version != version]
        for page in pages(changed, ROBOTS_AT_ONCE):
            found = self._reader.newest(recent, page, count, now_s - back_s)
            held |= {name: _Held(versions[name], *found[name]) for name in page}
        self._held = held

    def _fleet_runs(self, recent: RecentRuns, now_s: float) -> WindowRuns:
        count, back_s = reach(self.rules.fleet.windows)
        if back_s:
            robots = (held.runs for name, held in self._held.items() if name is not None)
            runs = WindowRuns.joined(list(robots))
            order = runs.order()
            runs = runs[order[runs.ended_s[order] >= now_s - back_s]]
            if np.count_nonzero(runs.scored) >= count:
                return runs
        return self._reader.newest(recent, [None], count, now_s - back_s)[None].runs

    def _standings(
        self, recent: RecentRuns, firsts_s: Mapping[Owner, float | None], scope: Scope, now_s: float
    ) -> dict[Owner, Standing]:
        """Judged again only when the runs changed, or time moved one across a window's edge."""
        lengths_s = sorted({window.seconds for window in scope.windows if window.seconds})
        edges_s = now_s - np.outer(lengths_s, (HOLD_SHARE, 1, 1 + HOLD_SHARE)).ravel()
        minute = int(now_s // 60) if scope.window.seconds else 0  # jobs per hour falls when idle
        edges = {
            owner: self._held[owner].runs.ended_s.searchsorted(edges_s, "right").tolist()
            for owner in firsts_s
        }
        stale = [
            o for o in edges if (self._held[o].edges, self._held[o].minute) != (edges[o], minute)
        ]
        count, back_s = reach(scope.windows)
        for page in pages(stale, ROBOTS_AT_ONCE):
            runs = {owner: self._held[owner].runs.newest(count, now_s - back_s) for owner in page}
            series = Series(list(runs.values()), self._reader.numbering)
            judged = dict(zip(page, judge(series, scope.objectives, now_s), strict=True))
            verdicts: _Verdicts = {}
            for owner in page:
                held = self._held[owner]
                kept = held.standing if held.edges == edges[owner] else None
                verdicts[owner] = list(
                    kept.objectives[: len(judged[owner])] if kept else judged[owner]
                )
            moved = {o: runs[o] for o in page if self._held[o].edges != edges[o]}
            self._trace(recent, verdicts, moved, scope, now_s)
            for objective in scope.on_rescues:
                for owner, verdict in zip(page, on_rescues(series, objective, now_s), strict=True):
                    verdicts[owner].append(verdict)
            firsts = [now_s if (first_s := firsts_s[owner]) is None else first_s for owner in page]
            figures = figures_of(series, scope.window, now_s, firsts)
            for owner, own in zip(page, figures, strict=True):
                held = self._held[owner]
                held.edges, held.minute = edges[owner], minute
                held.standing = Standing(own, tuple(verdicts[owner]))
        return {owner: standing for owner in firsts_s if (standing := self._held[owner].standing)}

    def _trace(
        self,
        recent: RecentRuns,
        verdicts: _Verdicts,
        runs: Mapping[Owner, WindowRuns],
        scope: Scope,
        now_s: float,
    ) -> None:
        """Find when these owners' breaches began, reading further back where `runs` do not tell."""
        count, back_s = reach(scope.windows)
        self._date(verdicts, runs, count, scope, now_s)
        depth = max(FLEET_TRACE_RUNS if None in runs else ROBOT_TRACE_RUNS, _TRACE_REACHES * count)
        untold = [
            owner
            for owner, own in runs.items()
            if any(map(_is_undated, verdicts[owner])) and np.count_nonzero(own.scored) < depth
        ]
        found = self._reader.newest(recent, untold, depth, now_s - back_s, deep=True)
        self._date(verdicts, {owner: own.runs for owner, own in found.items()}, depth, scope, now_s)

    def _date(
        self,
        verdicts: _Verdicts,
        runs: Mapping[Owner, WindowRuns],
        asked: int,
        scope: Scope,
        now_s: float,
    ) -> None:
        for number, objective in enumerate(scope.objectives):
            if owners := [o for o in runs if len(runs[o]) and _is_undated(verdicts[o][number])]:
                series = Series([runs[owner] for owner in owners], self._reader.numbering)
                whole = [bool(np.count_nonzero(part.scored) < asked) for part in series.parts]
                found = dated(
                    series, objective, [verdicts[o][number] for o in owners], whole, now_s
                )
                for owner, verdict in zip(owners, found, strict=True):
                    verdicts[owner][number] = verdict


def _is_undated(verdict: ObjectiveStatus) -> bool:
    return verdict.state is SlaState.BREACHED and verdict.since_s is None
