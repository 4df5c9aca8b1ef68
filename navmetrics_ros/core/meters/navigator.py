"""What the navigator was doing: recoveries, failures, commands and limits."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.causes.account import Account, Spell
from navmetrics_ros.core.meters.meter import LoggedSpan, MeasuredRun, Meter, Span
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.meters.series import TimeSeries
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.settings import Settings

# By their actions. A tree's node has the same name in CamelCase, and in one of Nav2's own
# trees "Recovery" after it.
BEHAVIOURS = ("spin", "backup", "wait", "drive_on_heading", "assisted_teleop")
_BY_NODE = {name.replace("_", ""): name for name in BEHAVIOURS}
_USUAL = ("spin", "backup", "wait")
_FAILING = {"ComputePath": "planner", "ComputeRoute": "planner", "FollowPath": "controller"}
_ACTIVE = (obs.GoalState.ACCEPTED, obs.GoalState.EXECUTING, obs.GoalState.CANCELING)
_SLOWING = {2: "slowdown", 3: "approach check", 4: "limit"}  # nav2_msgs/CollisionMonitorState
_STOP = 1
_KEPT = 5000
_SAME_S = 0.15  # the status and the tree's log tell of one behaviour this far apart
_COUNTED_WITHIN_S = 0.6
_COMMAND_EVERY_S = 0.09


class _Spells:
    """When something held, under one name at a time."""

    def __init__(self) -> None:
        self._spells: deque[Spell] = deque(maxlen=_KEPT)

    def set(self, name: str | None, now_s: float) -> None:
        last = self._spells[-1] if self._spells else None
        if last and last.name == name and last.end_s > now_s - _SAME_S:
            self._spells[-1] = last._replace(end_s=math.inf)
            return
        if last and last.end_s == math.inf:
            self._spells[-1] = last._replace(end_s=max(now_s, last.start_s))
        if name is not None:
            self._spells.append(Spell(now_s, math.inf, name))

    def within(self, account: Account) -> list[Spell]:
        return _within(self._spells, account)


def _within(spells: Iterable[Spell], account: Account) -> list[Spell]:
    begin_s, end_s = account.begin_s, account.end_s
    return [
        Spell(max(start_s, begin_s) - begin_s, min(stop_s, end_s) - begin_s, name)
        for start_s, stop_s, name in spells
        if stop_s > begin_s and start_s <= end_s
    ]


def _start_of_goal(changes: tuple[tuple[str, str, str], ...]) -> int:
    """A goal's first message begins with what was left of those before, up to the root's reset."""
    starts = [n for n, change in enumerate(changes) if change[1:] == ("IDLE", "RUNNING")]
    again = [n for n in starts if n and changes[n - 1][::2] == (changes[n][0], "IDLE")]
    return again[-1] if again else starts[0] if starts else 0


class NavigatorMeter(Meter):
    """Notes what Nav2's servers say of themselves. Each topic is optional."""

    def __init__(self, settings: Settings, motion: Motion, locator: Locator) -> None:
        super().__init__(settings, motion, locator)
        self._behaviours = {name: _Spells() for name in BEHAVIOURS}
        self._active: dict[str, set[str]] = {}  # by behaviour, its goals under way
        self._failures: deque[Spell] = deque(maxlen=_KEPT)
        self._safety, self._slowed, self._limit = _Spells(), _Spells(), _Spells()
        self._commands = TimeSeries(3, motion.claims)
        self._counted = TimeSeries(1, motion.claims)
        self._watched_s: dict[str, float] = {}  # since when each status, and the tree, is heard
        self._clears = TimeSeries(1, motion.claims)
        self._command_due_s, self._commanded = -math.inf, False
        self._count = 0
        self._new_goal = False

    def takes(self) -> dict[type, Any]:
        return {
            obs.Behaviour: self._on_behaviour,
            obs.TreeLog: self._on_tree,
            obs.Command: self._on_command,
            obs.SafetyState: self._on_safety,
            obs.SpeedLimit: self._on_limit,
            obs.Feedback: self._on_feedback,
        }

    def open(self, run: MeasuredRun) -> Span:
        # The end of a goal's last behaviour may never be told.
        for spells in self._behaviours.values():
            spells.set(None, run.begin.time_s)
        self._new_goal = True
        return LoggedSpan(self.motion, run, self._describe)

    def _on_behaviour(self, told: obs.Behaviour) -> None:
        now_s = self.motion.now_s
        self._watched_s.setdefault(told.name, now_s)
        if told.goals is None:
            return
        active = {goal.id for goal in told.goals if goal.state in _ACTIVE}
        if not active or active - self._active.get(told.name, set()):
            self._behaviours[told.name].set(told.name if active else None, now_s)
        self._active[told.name] = active

    def _on_tree(self, log: obs.TreeLog) -> None:
        changes, now_s = log.changes, self.motion.now_s
        self._watched_s.setdefault("tree", now_s)
        if self._new_goal and changes:
            changes, self._new_goal = changes[_start_of_goal(changes) :], False
        for node, before, status in changes:
            if name := _BY_NODE.get(node.lower().removesuffix("recovery")):
                self._behaviours[name].set(name if status == "RUNNING" else None, now_s)
            elif status == "FAILURE" and node.startswith(tuple(_FAILING)):
                server = next(v for start, v in _FAILING.items() if node.startswith(start))
                self._failures.append(Spell(now_s, now_s, server))
            elif before == "IDLE" and "clear" in node.lower():
                self._clears.add((now_s,))

    def _on_command(self, command: obs.Command) -> None:
        node_s, moving = self.motion.node_s, bool(command[0] or command[1])
        if node_s >= self._command_due_s or moving != self._commanded:
            self._command_due_s, self._commanded = node_s + _COMMAND_EVERY_S, moving
            self._commands.add((self.motion.now_s, *command))

    def _on_safety(self, state: obs.SafetyState) -> None:
        now_s, zone = self.motion.now_s, f" ({state.zone[:60]})" if state.zone else ""
        self._safety.set(zone if state.action == _STOP else None, now_s)
        how = _SLOWING.get(state.action)
        self._slowed.set(how and f"the collision monitor's {how}{zone}", now_s)

    def _on_limit(self, limit: obs.SpeedLimit) -> None:
        unit = "%" if limit.percentage else "m/s"
        limited = 0 < limit.value < (100 if limit.percentage else math.inf)
        name = f"a speed limit of {limit.value:.3g} {unit}" if limited else None
        self._limit.set(name, self.motion.now_s)

    def _on_feedback(self, feedback: obs.Feedback) -> None:
        if feedback[1] != self._count:
            for _ in range(min(feedback.recoveries - self._count, 100)):
                self._counted.add((self.motion.now_s,))
            self._count = max(0, feedback.recoveries)

    def _describe(self, account: Account) -> None:
        begin_s, end_s = account.begin_s, account.end_s
        if account.record.recoveries == 0:
            account.recoveries = []
        if account.stalled:
            return
        spells = sorted(s for each in self._behaviours.values() for s in each.within(account))
        account.failures = _within(self._failures, account)
        account.counted = self._counted.since(begin_s, end_s)
        if self._are_all(spells, account):
            account.recoveries = spells
        account.safety_stops = self._safety.within(account)
        account.limits = [*self._slowed.within(account), *self._limit.within(account)]
        if len(self._commands):
            account.commands = self._commands.since(begin_s, end_s, spare=1)

    def _are_all(self, spells: list[Spell], account: Account) -> bool:
        """Nav2 counts each behaviour and each clear. Any other count is one that went unseen."""
        since_s = min(account.end_s, account.begin_s + 2.0)
        watched = {name for name, time_s in self._watched_s.items() if time_s <= since_s}
        if watched.issuperset(_USUAL):
            return True
        clears_s = self._clears.since(account.begin_s, account.end_s)[:, 0]
        # What the tree does last is logged only with the next goal.
        known_s = np.append(clears_s, [account.duration_s, *(spell.start_s for spell in spells)])
        gaps_s = (np.abs(known_s - time_s).min() for time_s in account.counted[:, 0])
        return bool(spells or watched) and all(gap_s < _COUNTED_WITHIN_S for gap_s in gaps_s)
