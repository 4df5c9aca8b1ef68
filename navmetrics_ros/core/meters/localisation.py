"""Where the localiser put the robot on the map, and how suddenly it changed its mind."""

import cmath
import math
from collections import deque
from functools import partial
from typing import Any

import numpy as np

from navmetrics_ros.core.causes.account import Account, Jump
from navmetrics_ros.core.filters import Signal
from navmetrics_ros.core.geometry import Placement, moved
from navmetrics_ros.core.meters import pose_log
from navmetrics_ros.core.meters.meter import LoggedSpan, MeasuredRun, Meter, Span
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.meters.series import Floats, TimeSeries, least_of_each
from navmetrics_ros.core.observations import Feedback, Pose, Transforms
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import Warn

_EVERY_S = 0.09
_PLACED_EVERY_S = 0.45
_NOTED = 1e-3  # metres or radians
# A localiser makes up for a reset of the odometry within about this time of it.
_BEFORE_RESET_S, _AFTER_RESET_S = 0.5, 1.0


class LocalisationMeter(Meter):
    """Looks at the link from the poses to the map ten times a second."""

    def __init__(self, settings: Settings, motion: Motion, locator: Locator) -> None:
        super().__init__(settings, motion, locator)
        motion.odometer.log.on_jump = self._on_reset
        self._corrections = TimeSeries(4, motion.claims)
        self._jumps = TimeSeries(3, motion.claims, partial(least_of_each, sign=-1))
        self._resets: deque[tuple[float, complex, complex]] = deque(maxlen=1000)
        self._due_s = self._placed_s = -math.inf
        self._link: tuple[str, Placement] | None = None
        self._correction: Placement | None = None

    def takes(self) -> dict[type, Any]:
        return {Transforms: self._look, Feedback: self._look}

    def open(self, run: MeasuredRun) -> Span:
        self._placed_s = self._due_s = -math.inf
        self._look(None)
        return LoggedSpan(self.motion, run, self._describe)

    def _on_reset(self, time_s: float, before: Floats, pose: Pose) -> None:
        old = complex(before[pose_log.X], before[pose_log.Y])
        self._resets.append((time_s, old, complex(pose.x, pose.y)))
        self._placed_s = -math.inf

    def _look(self, _: object) -> None:
        node_s, locator = self.motion.node_s, self.locator
        if node_s < self._due_s or (pose := locator.pose) is None:
            return
        self._due_s = node_s + _EVERY_S
        # map → odom is the localiser's own word. The whole correction also has the jitter of
        # pairing each pose with a transform.
        direct = locator.tree.lookup(locator.map_frame, pose.frame)
        by = direct.from_above() if direct else locator.correction()
        last, self._link = self._link, by and (pose.frame if direct else "", by)
        changed = self._link != last
        if changed and last and self._link and last[0] == self._link[0]:
            self._note_jump(last[1], self._link[1], pose)
        if changed or node_s - self._placed_s > _PLACED_EVERY_S:
            self._placed_s, by = node_s, locator.correction()
            if by and by != self._correction:
                self._correction = by
                self._corrections.add((self.motion.now_s, *by))

    def _note_jump(self, before: Placement, after: Placement, pose: Pose) -> None:
        base = self.locator.tree.lookup(pose.frame, pose.child_frame)
        robot = base.position[:2] if base else pose[1:3]
        size_m = math.dist(moved(before, robot), moved(after, robot))
        turn_rad = abs(math.remainder(after[2] - before[2], math.tau))
        if max(size_m, turn_rad) > _NOTED:
            self._jumps.add((self.motion.now_s, size_m, turn_rad))

    def _describe(self, account: Account) -> None:
        trace, begin_s = account.trace, account.begin_s
        if not (trace and account.on_map):
            return
        rows = self._corrections.between(begin_s - _BEFORE_RESET_S, account.end_s + 1.0, spare=1)
        if not len(rows) and (by := self.locator.correction()):
            rows = np.array([[begin_s, *by]])
        if not len(rows) or Warn.START_FROM_PLAN.is_on(account.record):
            trace.placed = False
            return
        shift, yaw = _at(rows, np.minimum(trace.edges_s, account.duration_s - 1e-6) + begin_s)
        trace.place, trace.map_yaw = shift + np.exp(1j * yaw) * trace.place, yaw
        jumps = list(map(Jump._make, self._jumps.between(begin_s, account.end_s).tolist()))
        for time_s, old, new in self._resets:
            if begin_s < time_s <= account.end_s:
                times_s = np.array((time_s - _BEFORE_RESET_S, time_s + _AFTER_RESET_S))
                jumps = [jump for jump in jumps if not times_s[0] < jump.time_s <= times_s[1]]
                (was, now), (was_yaw, now_yaw) = _at(rows, times_s)
                net = now + cmath.rect(1, now_yaw) * new - was - cmath.rect(1, was_yaw) * old
                # Otherwise it was another source's first pose, or a slow fix.
                jumps += [Jump(time_s, abs(net), 0.0)] if account.record.odom_dropped else []
        account.jumps = sorted(jump._replace(time_s=jump.time_s - begin_s) for jump in jumps)


def _at(corrections: Floats, times_s: Signal) -> tuple[Signal, Signal]:
    """The translation and the yaw that were in force. The first stands for any time before it."""
    rows = corrections[np.maximum(0, np.searchsorted(corrections[:, 0], times_s, "right") - 1)]
    return rows[:, 1] + 1j * rows[:, 2], rows[:, 3]
