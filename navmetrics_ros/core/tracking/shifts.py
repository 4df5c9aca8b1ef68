"""How a run's place on the map moved other than by driving."""

import math

from navmetrics_ros.core.geometry import Placement, moved
from navmetrics_ros.core.run import Point

JUMP_M = 0.4  # AMCL's ordinary corrections are a few centimetres, and seldom 0.3 m
_STEP_M = 0.15


class Shifts:
    """The localiser's corrections, measured at the robot: a rotation inflates map → odom's own."""

    def __init__(self) -> None:
        self.localised = False  # there has been a correction
        self._last: tuple[Placement, Point] | None = None  # the correction, and the pose then
        self.clear()

    def clear(self) -> None:
        self._all = self._jumps = self._step = self._shift = 0j
        self._along_m = self._largest_m = 0.0

    def forget_pose(self) -> None:
        """The next pose is in other coordinates."""
        self._last = None

    def feed(self, by: Placement, pose: Point, *, jumped: bool = False) -> float:
        """Returns the shift since the last call. `jumped`: the pose did not drive here."""
        last, self._last = self._last, (by, pose)
        if last is None or (by == last[0] and not jumped):
            return 0.0
        before, expected = complex(*moved(*last)), complex(*moved(last[0], pose))
        shift = complex(*moved(by, pose)) - (before if jumped else expected)
        self._all += shift
        self._jumps += shift if abs(shift) > JUMP_M else 0
        self.localised |= abs(shift) > 1e-3 and not jumped
        if not jumped:
            self._add_step(expected - before, shift)
        return abs(shift)

    def _add_step(self, step: complex, shift: complex) -> None:
        """Over a shorter step, a correction for the pose's own noise would pass for slip."""
        self._step, self._shift = self._step + step, self._shift + shift
        if abs(self._step) >= _STEP_M:
            along_m = (self._shift / self._step).real * abs(self._step)
            self._along_m += along_m
            self._largest_m = max(self._largest_m, along_m, key=abs)
            self._step = self._shift = 0j

    @property
    def jumped_m(self) -> float:
        """How far the jumps moved the robot, less what was taken back."""
        return min(abs(self._jumps), abs(self._all))

    @property
    def slipped_m(self) -> float:
        """What the corrections added to the way driven. A single one is a jump, and no slip."""
        rest_m = self._along_m - self._largest_m
        return math.copysign(min(abs(self._along_m), abs(rest_m)), self._along_m)
