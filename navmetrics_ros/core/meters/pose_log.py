"""The latest poses that the odometer believed, as plain numbers."""

from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.core.observations import Pose

Floats = NDArray[np.float64]
# A row's columns. JUMPED is 1 where the robot did not drive there from the row before.
TIME, X, Y, YAW, SPEED, JUMPED = range(6)
_WIDTH = 6
_BATCH_S = 120.0  # each batch costs a fixed time, and reads the end of the last again


class PoseLog:
    """Collects poses, and now and then calls `on_batch`, which takes what it needs of them."""

    def __init__(self) -> None:
        self.on_batch: Callable[[], object] = lambda: self.forget_before(self._due_s)
        self.on_jump: Callable[[float, Floats, Pose], None] = lambda *_: None
        self._numbers = array("d")
        self._due_s = _BATCH_S

    @property
    def due_s(self) -> float:
        """The first pose from this time on ends the batch."""
        return self._due_s

    def add(self, time_s: float, pose: Pose) -> None:
        self._numbers.extend((time_s, pose[1], pose[2], pose[3], pose[4], 0.0))
        if time_s >= self._due_s:
            self._hand_over(time_s)

    def extend(self, time_s: Floats, x: Floats, y: Floats, yaw: Floats, speed_m_s: Floats) -> None:
        """Add a block of poses, each driven to from the one before."""
        rows = np.array((time_s, x, y, yaw, speed_m_s, np.zeros(len(x)))).T
        self._numbers.frombytes(rows.tobytes())
        if time_s[-1] >= self._due_s:
            self._hand_over(float(time_s[-1]))

    def restart(self, time_s: float, pose: Pose) -> None:
        """Add a pose that the robot did not drive to."""
        if self._numbers:
            time_s = max(time_s, self._numbers[-_WIDTH])  # a new source may begin in the past
            self.on_jump(time_s, self.latest(1)[0], pose)
        self._numbers.extend((time_s, pose[1], pose[2], pose[3], pose[4], 1.0))
        if time_s >= self._due_s:
            self._hand_over(time_s)

    def _hand_over(self, time_s: float) -> None:
        self.on_batch()
        self._due_s = time_s + _BATCH_S

    def rows(self) -> Floats:
        return np.array(self._numbers).reshape(-1, _WIDTH)

    def latest(self, count: int) -> Floats:
        return np.array(self._numbers[-count * _WIDTH :]).reshape(-1, _WIDTH)

    def forget_before(self, time_s: float) -> None:
        """The last pose before that time stays."""
        count = int(np.searchsorted(self.rows()[:, TIME], time_s))
        del self._numbers[: max(0, count - 1) * _WIDTH]
