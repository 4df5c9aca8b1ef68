"""Keeps the SLA state of a source fresh, reading only the runs that changed."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import StoreError
from navmetrics_ros.sla.rules import Rules, Scope
from navmetrics_ros.sla.status import FleetStatus, Standing, robot_status, standing_of
from navmetrics_ros.sla.windows import HOLD_SHARE, WindowRun, reach
from navmetrics_ros.store.recent import Entry, RecentRuns, RobotInfo

_NEVER_READ = object()
_log = logging.getLogger(__name__)


@dataclass
class _Held:
    """The newest runs of one robot, or of the fleet. None stands for one that cannot be read."""

    version: object = _NEVER_READ
    entries: dict[Entry, WindowRun | None] = field(default_factory=dict)
    samples: list[WindowRun] = field(default_factory=list)
    judged: tuple[list[int], int, Standing] | None = None

    def standing(self, scope: Scope, now_s: float, first_s: float | None) -> Standing:
        """Judged again only when the runs changed, or time moved one across a window's edge."""
        key = [
            bisect_right(self.samples, now_s - window.seconds * share, key=lambda s: s.ended_s)
            for window in set(scope.windows)
            if window.seconds
            for share in (HOLD_SHARE, 1, 1 + HOLD_SHARE)
        ]
        minute = int(now_s // 60) if scope.window.seconds else 0  # jobs per hour falls when idle
        if self.judged is None or self.judged[:2] != (key, minute):
            first_s = now_s if first_s is None else first_s
            verdicts = self.judged[2].objectives if self.judged and self.judged[0] == key else None
            self.judged = key, minute, standing_of(self.samples, scope, now_s, first_s, verdicts)
        return self.judged[2]


def _held(version: object, entries: dict[Entry, WindowRun | None]) -> _Held:
    return _Held(version, entries, sorted(sample for sample in entries.values() if sample))


class Monitor:
    """Judges a source by the rules. With `only`, it watches that one robot and no fleet."""

    def __init__(self, rules: Rules, *, only: str | None = None) -> None:
        self.rules = rules
        self._only = only
        self._robots: dict[str, _Held] = {}
        self._fleet = _Held()

    def refresh(self, recent: RecentRuns) -> FleetStatus:
        rules = self.rules
        # Robots before runs: a run that lands in between is then read again next time.
        infos = {name: RobotInfo(name) for name in rules.expected}
        infos |= {info.robot: info for info in recent.robots()}
        if self._only is not None:
            infos = {self._only: infos.get(self._only, RobotInfo(self._only))}
        timed = any(o.window.seconds for o in rules.robot.objectives + rules.fleet.objectives)
        if timed and (undated := sum(info.undated for info in infos.values())):
            raise StoreError(f"the rules have a time window, but {undated} runs have no started_at")
        now_s = recent.now_s()
        self._read_robots(recent, infos.values(), now_s)
        if self._only is None:
            self._read_fleet(recent, now_s)
        robots = []
        for name in sorted(infos.keys() - (rules.retired - {self._only})):
            held, info = self._robots[name], infos[name]
            standing = held.standing(rules.robot, now_s, info.first_s)
            unreadable = len(held.entries) - len(held.samples)
            robots.append(robot_status(info, standing, rules, now_s, unreadable))
        robots.sort(key=lambda robot: robot.badness, reverse=True)
        first_s = min((p.first_s for p in infos.values() if p.first_s is not None), default=None)
        fleet = self._fleet.standing(
            Scope() if self._only is not None else rules.fleet, now_s, first_s
        )
        return FleetStatus(now_s, fleet, tuple(robots))

    def _read_robots(self, recent: RecentRuns, infos: Iterable[RobotInfo], now_s: float) -> None:
        count, back_s = reach(self.rules.robot.windows)
        if self._only is None:  # the fleet's time windows are filled from the robots'
            back_s = max(back_s, reach(self.rules.fleet.windows)[1])
        versions = {info.robot: info.version for info in infos}
        robots = {name: self._robots.get(name) or _Held() for name in versions}
        changed = [name for name, held in robots.items() if held.version != versions[name]]
        entries = recent.newest(changed, count, now_s - back_s) if changed else []
        found: dict[str, dict[Entry, WindowRun | None]] = defaultdict(dict)
        for entry, sample in self._samples(recent, entries).items():
            found[entry.robot][entry] = sample
        self._robots = robots | {name: _held(versions[name], found[name]) for name in changed}

    def _read_fleet(self, recent: RecentRuns, now_s: float) -> None:
        version = {name: held.version for name, held in self._robots.items()}
        if version == self._fleet.version:
            return
        count, back_s = reach(self.rules.fleet.windows)
        entries = self._samples(recent, recent.newest(None, count, now_s)) if count else {}
        for held in self._robots.values() if back_s else ():
            entries.update(
                item for item in held.entries.items() if item[0].ended_s >= now_s - back_s
            )
        # A run that was revised between the two reads is here twice.
        self._fleet = _held(version, dict({e.id: (e, s) for e, s in entries.items()}.values()))

    def _samples(
        self, recent: RecentRuns, entries: Sequence[Entry]
    ) -> dict[Entry, WindowRun | None]:
        samples, unread = {}, []
        for entry in entries:
            held = self._robots.get(entry.robot, self._fleet)
            known = held.entries if entry in held.entries else self._fleet.entries
            if entry in known:
                samples[entry] = known[entry]
            else:
                unread.append(entry)
        for entry, run in recent.read(unread):
            samples[entry] = WindowRun.of(run, entry.ended_s) if isinstance(run, Run) else None
            if not isinstance(run, Run):
                _log.warning("left out the unreadable run %r: %s", entry.id[:100], run)
        return samples
