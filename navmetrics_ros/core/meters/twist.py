"""The distance that odometry's twist gives, kept beside the one that its poses give."""

from math import dist
from typing import NamedTuple

from navmetrics_ros.core.meters.odometer import Odometer, Readings
from navmetrics_ros.core.meters.steps import Steps
from navmetrics_ros.core.observations import Pose
from navmetrics_ros.core.run import Point

_WINDOW_S = 0.5
_CHORD_S = 30.0
_AFTER_JUMP_S = 1.0
_LONGEST_STEP_S = 1.1
_CREEP_M_S = 0.02  # a filter's twist is never quite zero
_WANDER_M = 2.0
_CAUGHT_UP = 0.3
_FROZEN_M, _HOLD_M = 0.5, 0.02


class TwistTotals(NamedTuple):
    """Metres since the start. Where there is no twist, the poses' length stands in for it."""

    driven_m: float = 0.0
    poses_m: float = 0.0  # over the same time
    mismatch_m: float = 0.0  # how far the two differ, summed over half seconds
    at_rest_m: float = 0.0  # of the poses, while the twist stood still
    chords_m: float = 0.0  # of the poses, in chords of half a minute, which wander hardly lengthens
    hops_m: float = 0.0  # the same in half seconds, which jitter hardly lengthens
    squares_m: float = 0.0  # Σ poses² / twist over half seconds, for the spread of their ratio
    held_m: float = 0.0  # of the twist, while the pose was repeated and then caught up
    frozen_m: float = 0.0  # the same where it never caught up

    def since(self, before: "TwistTotals") -> "TwistTotals":
        return TwistTotals(*(b - a for a, b in zip(before, self, strict=True)))


class TwistMeter:
    """Integrates the speed. Feed it each pose before the odometer."""

    def __init__(self, odometer: Odometer) -> None:
        self.totals = TwistTotals()
        self.ahead_m = 0.0  # driven since the pose last changed
        self.hold_m = 0.0  # the same, when the pose last caught up
        self.leeway_m = 0.0  # how long a step that explains
        self._odometer = odometer
        self._last: Pose | None = None
        self._heard = self._whole = False
        self._window_s = self._window_m = self._path_m = 0.0
        self._distrust_s = 0.0
        self._place: Point | None = None  # where the half second began
        self._chord: tuple[Point, float, float] | None = None  # from where, seconds, twist's metres

    def feed(self, pose: Pose, step_s: float, period_s: float) -> None:
        last = self._last
        if self._window_s >= _WINDOW_S:
            self.mark(edge=False)
        self._last = pose
        if last is None:
            return
        self._window_s += step_s
        speed_m_s = (pose[4] + last[4]) / 2
        if step_s > _WINDOW_S and step_s > min(_LONGEST_STEP_S, 3 * period_s):
            self._whole, speed_m_s = False, 0.0
        if self._distrust_s > 0:
            self._distrust_s -= step_s
            self._whole, speed_m_s = False, 0.0
        step_m = speed_m_s * step_s
        self._window_m += step_m
        if pose[1] == last[1] and pose[2] == last[2]:
            self.ahead_m += step_m if speed_m_s > _CREEP_M_S else 0.0
        elif self.ahead_m or self.leeway_m:
            self._end_hold(dist(pose[1:3], last[1:3]), step_m)

    @property
    def is_trusted(self) -> bool:
        """False just after a jump, or before the first pose."""
        return self._distrust_s <= 0 and self._last is not None

    def feed_many(self, steps: Steps, begin: int, readings: Readings, last: Pose) -> None:
        """`feed` the usual steps that the odometer has just taken, while the twist is trusted."""
        seconds, speeds_m_s, lengths_m = steps.seconds, steps.mean_speed_m_s, steps.length_m
        window_s, window_m = self._window_s, self._window_m
        for at in range(begin, begin + len(readings.summed_m) - 1):
            if window_s >= _WINDOW_S:
                self._window_s, self._window_m = window_s, window_m
                here = steps.places[at - 1]
                self._close(readings.length_m(at - begin, here), (here.real, here.imag), edge=False)
                window_s = window_m = 0.0
            step_s = seconds[at]
            step_m = speeds_m_s[at] * step_s
            window_s += step_s
            window_m += step_m
            if not lengths_m[at]:
                self.ahead_m += step_m if speeds_m_s[at] > _CREEP_M_S else 0.0
            elif self.ahead_m or self.leeway_m:
                self._end_hold(lengths_m[at], step_m)
        self._last, self._window_s, self._window_m = last, window_s, window_m

    def _end_hold(self, pose_m: float, step_m: float) -> None:
        totals, ahead_m, self.ahead_m = self.totals, self.ahead_m, 0.0
        self.leeway_m = 1.5 * (ahead_m + step_m) if ahead_m > _HOLD_M else 0.0
        if pose_m > _CAUGHT_UP * ahead_m:
            self.totals = totals._replace(held_m=totals.held_m + ahead_m)
            self.hold_m = ahead_m or self.hold_m
        else:
            self.totals = totals._replace(frozen_m=totals.frozen_m + ahead_m)

    @property
    def frozen(self) -> bool:
        """Whether the pose has stood for longer than a slow fix explains."""
        return self.ahead_m > max(_FROZEN_M, 2.5 * self.hold_m)

    def forget(self) -> None:
        """Poses now come from elsewhere, perhaps with no twist."""
        self.mark()
        self._last, self._heard, self._whole, self._chord = None, False, False, None
        self.ahead_m = self.leeway_m = self.hold_m = 0.0

    def skip(self) -> None:
        """The pose jumped, so the present chord is no distance driven."""
        self._chord = None
        if self._window_s and not self.leeway_m:  # Gazebo's twist has a teleport in it for a while
            self.ahead_m, self._whole, self._distrust_s = 0.0, False, _AFTER_JUMP_S

    def mark(self, *, edge: bool = True) -> None:
        """Close the half second, and at a run's `edge` the chord too."""
        self._close(self._odometer.length_m(), self._odometer.position, edge=edge)

    def _close(self, path_m: float, here: Point | None, *, edge: bool) -> None:
        totals = self.totals
        pose_m, twist_m = path_m - self._path_m, self._window_m
        self._heard = self._heard or twist_m > _CREEP_M_S * self._window_s
        if not (self._heard and self._whole):
            twist_m = pose_m
        at_rest = self._heard and twist_m <= _CREEP_M_S * self._window_s
        before, self._place = self._place, here
        hop_m = min(pose_m, dist(before, here)) if before and here else pose_m
        ratio = min(3.0, pose_m / twist_m) if twist_m > 0 else 1.0
        self.totals = TwistTotals(
            hops_m=totals.hops_m + (0.0 if at_rest else hop_m),
            squares_m=totals.squares_m + (0.0 if at_rest else ratio * ratio * twist_m),
            driven_m=totals.driven_m + (min(twist_m, max(0.0, pose_m)) if at_rest else twist_m),
            poses_m=path_m,
            mismatch_m=totals.mismatch_m + abs(pose_m - twist_m),
            at_rest_m=totals.at_rest_m + (max(0.0, pose_m - twist_m) if at_rest else 0.0),
            chords_m=totals.chords_m + self._chord_m(here, 0.0 if at_rest else twist_m, edge),
            held_m=totals.held_m,
            frozen_m=totals.frozen_m,
        )
        self._path_m, self._window_s, self._window_m, self._whole = path_m, 0.0, 0.0, True

    def _chord_m(self, here: Point | None, twist_m: float, edge: bool) -> float:
        if here is None:
            return 0.0
        begin, seconds, driven_m = self._chord or (here, 0.0, 0.0)
        self._chord = (begin, seconds + self._window_s, driven_m + twist_m)
        if self._chord[1] < _CHORD_S and not edge:
            return 0.0
        chord_m, self._chord = dist(begin, here), (here, 0.0, 0.0)
        return chord_m if driven_m + twist_m or chord_m > _WANDER_M else 0.0
