"""The clock and the odometer, which every meter leans on."""

from typing import NamedTuple

from navmetrics_ros.core.meters.clock import SILENCE_S, RunClock
from navmetrics_ros.core.meters.odometer import Odometer

_MOVING_S = 0.5
_PARKED_S = 10.0


class Moment(NamedTuple):
    """An instant on the run's clock, with the distance driven until then."""

    time_s: float
    path_m: float
    odometry_fresh: bool


class Motion:
    """What time it is, how far the robot has driven, and whether it is moving."""

    def __init__(self, max_speed_m_s: float) -> None:
        self.node_s = 0.0
        self.first_pose_s: float | None = None
        self.clock = RunClock()
        self.odometer = Odometer(max_speed_m_s)

    @property
    def now_s(self) -> float:
        return self.clock.now(self.node_s)

    @property
    def moving(self) -> bool:
        return self.odometer.is_moving(self.now_s, _MOVING_S + self.clock.period_s)

    @property
    def parked(self) -> bool:
        """Whether the robot stood still when odometry was last heard, and that not long ago."""
        moving = self.odometer.is_moving(self.clock.sample_s, _MOVING_S + self.clock.period_s)
        return not moving and self.clock.silent_s(self.node_s) < _PARKED_S

    def now(self) -> Moment:
        fresh = self.clock.silent_s(self.node_s) <= SILENCE_S
        return Moment(self.now_s, self.odometer.length_m(), fresh)

    def mark(self) -> Moment:
        """Make the present the edge of a run, which later poses cannot move."""
        self.clock.mark(self.node_s)
        self.odometer.mark()
        return self.now()
