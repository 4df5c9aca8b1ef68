"""The clock and the odometer, which every meter leans on."""

from typing import NamedTuple

from navmetrics_ros.core.meters.clock import SILENCE_S, RunClock
from navmetrics_ros.core.meters.odometer import Odometer
from navmetrics_ros.core.meters.series import Claims
from navmetrics_ros.core.meters.twist import TwistMeter, TwistTotals

_MOVING_S = 0.5
_PARKED_S = 10.0


class Moment(NamedTuple):
    """An instant on the run's clock, with the distance driven until then."""

    time_s: float
    path_m: float
    odometry_fresh: bool
    twist: TwistTotals = TwistTotals()
    ahead_m: float = 0.0  # driven, by the twist, since the pose last changed
    frozen: bool = False  # and that is more than a slow fix explains
    deadband_m: float = 0.0
    stalled_s: float = 0.0
    stale_m: float = 0.0  # how far the robot may be beyond a slow fix
    yaw: float = 0.0


class Motion:
    """What time it is, how far the robot has driven, and whether it is moving.

    `stalled_s` is how long the feed has been unable to listen in all. `overdue_s` is the length
    of the stall that held up the observation in hand, if one did.
    """

    def __init__(self, max_speed_m_s: float) -> None:
        self.node_s = 0.0
        self.first_pose_s: float | None = None
        self.handed_over_s: float | None = None  # the topic's first pose, if tf's came before it
        self.clock = RunClock()
        self.odometer = Odometer(max_speed_m_s)
        self.twist = TwistMeter(self.odometer)
        self.claims = Claims()
        self.stalled_s = self.overdue_s = 0.0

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
        odometer, twist = self.odometer, self.twist
        return Moment(
            self.now_s,
            odometer.length_m(),
            fresh,
            twist.totals,
            twist.ahead_m,
            twist.frozen,
            odometer.noise.deadband_m,
            self.stalled_s,
            odometer.stale_m(self.now_s),
            odometer.yaw,
        )

    def mark(self) -> Moment:
        """Make the present the edge of a run, which later poses cannot move."""
        self.clock.mark(self.node_s)
        self.odometer.mark()
        self.twist.mark()
        return self.now()
