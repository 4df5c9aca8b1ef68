"""How the robot moved from instant to instant: its speed, its stops and its turns."""

import math
from collections import deque

import numpy as np

from navmetrics_ros.core.causes.account import Account, Trace
from navmetrics_ros.core.filters import smoothed, unwrapped
from navmetrics_ros.core.meters import pose_log, ticks
from navmetrics_ros.core.meters.meter import LoggedSpan, MeasuredRun, Meter, Span
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.meters.odometer import COARSE_M
from navmetrics_ros.core.meters.series import Floats, TimeSeries
from navmetrics_ros.core.pose.geodesy import LOCAL_FRAME
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import Warn

_SETTLED_S = 6.0  # later poses no longer change a row this old
_CONTEXT_S = 10.0
_MOST_PENDING_S = 20.0
_MOST_UNSEEN_S = 0.3
_SUSTAINED_ROWS = 10
_REMEMBERED_RUNS = 50  # so that a robot whose top speed was lowered is not slow for ever


class MovementMeter(Meter):
    """Turns the odometer's poses into rows, a block at a time."""

    def __init__(self, settings: Settings, motion: Motion, locator: Locator) -> None:
        super().__init__(settings, motion, locator)
        self._log = motion.odometer.log
        self._log.on_batch = self._settle
        self._rows = TimeSeries(ticks.WIDTH, motion.claims, ticks.merged)
        self._settled_s = -math.inf
        self._sustained: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_RUNS)

    def open(self, run: MeasuredRun) -> Span:
        return LoggedSpan(self.motion, run, self._describe)

    def _settle(self) -> Floats:
        """Keep the rows that are final, and return the others."""
        # Rows count from the first pose, so that a recording is cut into the same ones as live.
        # That is the topic's first, since tf stands in for it at once only on a live graph.
        poses = self._log.rows()
        origin_s = self.motion.handed_over_s or self.motion.first_pose_s or 0.0
        poses[:, pose_log.TIME] -= origin_s
        rows = ticks.rows_of(poses, self._settled_s - origin_s)
        rows[:, ticks.TIME] += origin_s
        if not len(rows) or rows[-1, ticks.TIME] - rows[0, ticks.TIME] < _MOST_PENDING_S:
            return rows
        final = rows[rows[:, ticks.TIME] <= rows[-1, ticks.TIME] - _SETTLED_S]
        self._rows.extend(final)
        self._settled_s = float(final[-1, ticks.TIME])
        self._log.forget_before(self._settled_s - _CONTEXT_S)
        return rows[len(final) :]

    def _between(self, begin_s: float, end_s: float) -> Floats:
        """The rows that cover this time, after the one that ends where they begin."""
        pending = self._settle() if end_s >= self._settled_s else np.empty((0, ticks.WIDTH))
        rows = np.concatenate((self._rows.between(begin_s, end_s, spare=1), pending))
        first, last = np.searchsorted(rows[:, ticks.TIME], (begin_s + 1e-6, end_s - 1e-6))
        inside = rows[min(first, len(rows) - 1) : max(first, last) + 1]
        return np.concatenate((rows[max(0, first - 1) :][:1], inside))

    def _describe(self, account: Account) -> None:
        rows, record = self._between(account.begin_s, account.end_s), account.record
        if not len(rows) or Warn.NO_ODOMETRY.is_on(record):
            return
        times_s, places = rows[:, ticks.TIME] - account.begin_s, rows[:, 1] + 1j * rows[:, 2]
        edges_s = np.concatenate(([0.0], times_s[1:-1], [account.duration_s]))
        speed, stopped, turning, turn, jerk, unseen = rows[1:, ticks.SPEED :].T
        trace = account.trace = Trace(
            edges_s,
            np.interp(edges_s, times_s, places),
            np.interp(edges_s, times_s, unwrapped(rows[:, ticks.YAW])),
            rows[:, ticks.COURSE],
            speed,
            turn,
            jerk,
            stopped,
            turning,
        )
        pose = self.locator.pose
        account.has_heading = not (pose and pose.frame == LOCAL_FRAME)
        unheard_s = max(times_s[0], (account.duration_s - times_s[-1]) * (1 - stopped[-1]))
        blind = unheard_s > ticks.BLIND_S or unseen @ trace.steps_s > _MOST_UNSEEN_S
        if blind or not self._agrees(float(trace.driven_m[-1]), account):
            trace.stopped = trace.turning = None
        else:
            self._note_sustained(trace, account.begin_s)
        so_far = [m_s for begin_s, m_s in self._sustained if begin_s <= account.begin_s]
        set_m_s = account.settings.robot.cruise_speed_m_s or account.setup.top_speed_m_s
        account.cruise_m_s = set_m_s or max(so_far, default=None)

    def _agrees(self, driven_m: float, account: Account) -> bool:
        """Whether the speeds add up to the path's length, and the poses are fine enough."""
        path_m, odometer = account.record.path_length_m, self.motion.odometer
        if path_m is None or (odometer.noise.deadband_m > COARSE_M and not odometer.has_twist):
            return False
        return abs(driven_m - path_m) <= 0.15 * path_m + 0.1 + odometer.noise.deadband_m

    def _note_sustained(self, trace: Trace, begin_s: float) -> None:
        """The most that it kept up for a second, or in a shorter drive its peak."""
        speed = smoothed(trace.speed_m_s, 4)
        held = speed[: max(1, len(speed) - _SUSTAINED_ROWS + 1)]
        for shift in range(1, min(_SUSTAINED_ROWS, len(speed))):
            held = np.minimum(held, speed[shift : shift + len(held)])
        most_m_s = float(held.max())
        if most_m_s < 0.5 * speed.max() and trace.driven_m[-1] < 1.0:
            most_m_s = float(speed.max())
        others = [item for item in self._sustained if item[0] != begin_s]
        if most_m_s > ticks.STILL_M_S:
            self._sustained = deque([*others, (begin_s, round(most_m_s, 3))], _REMEMBERED_RUNS)
