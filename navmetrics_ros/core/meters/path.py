"""A run's path length, from its poses as far as the twist bears them out."""

from navmetrics_ros.core.meters.clock import SILENCE_S
from navmetrics_ros.core.meters.meter import Measured, MeasuredRun, Meter, Span, Values
from navmetrics_ros.core.meters.motion import Moment, Motion
from navmetrics_ros.core.meters.odometer import COARSE_M, PoseCounts
from navmetrics_ros.core.meters.twist import TwistTotals
from navmetrics_ros.core.warnings import RunWarning, Warn

_SLACK_M = 0.3
_MIN_STRAYS = 3
_Length = tuple[float | None, RunWarning | None]


class PathMeter(Meter):
    """Gives each run its part of the odometer's length."""

    def open(self, run: MeasuredRun) -> Span:
        return _PathSpan(self.motion, run)


class _PathSpan(Span):
    """The length driven in one run. One that is surely wrong is None."""

    def __init__(self, motion: Motion, run: MeasuredRun) -> None:
        self._motion, self._run = motion, run
        self._before = motion.odometer.counts()
        self._after: PoseCounts | None = None

    def close(self, end: Moment) -> None:
        self._after = self._motion.odometer.counts()

    def resume(self, later: Span) -> None:
        self._after = None

    def read(self, end: Moment, known: Values) -> Measured:
        counts = (self._after or self._motion.odometer.counts()).since(self._before)
        values = {"odom_samples": counts.samples, "odom_dropped": counts.dropped}
        if missing := self._missing(end, counts):
            return {"path_length_m": None, **values}, [missing]
        path_m, doubt = self._length(end, counts)
        jumps = Warn.ODOMETRY_JUMPS(counts.dropped) if counts.dropped else None
        gap = Warn.ODOMETRY_GAP(counts.bridged_s) if counts.bridged_s else None
        return {"path_length_m": path_m, **values}, [doubt, gap or jumps]

    def _missing(self, end: Moment, counts: PoseCounts) -> RunWarning | None:
        begin, first_pose_s = self._run.begin, self._motion.first_pose_s
        if first_pose_s is None or not (counts.samples or end.odometry_fresh):
            return Warn.NO_ODOMETRY()
        if first_pose_s - begin.time_s > SILENCE_S:
            return Warn.ODOMETRY_LATE()
        if not end.odometry_fresh and not self._run.seen_to_the_end:
            return Warn.ODOMETRY_STOPPED()
        if counts.dropped > 5 and counts.dropped > 0.2 * counts.samples:
            return Warn.ODOMETRY_ERRATIC(counts.dropped, counts.samples)
        if end.stalled_s > begin.stalled_s and (counts.unseen_s or counts.dropped):
            return Warn.NODE_STALLED(end.stalled_s - begin.stalled_s)
        return None

    def _length(self, end: Moment, counts: PoseCounts) -> _Length:
        path_m = max(0.0, end.path_m - self._run.begin.path_m)
        twist = end.twist.since(self._run.begin.twist)
        excess_m = twist.driven_m - twist.poses_m
        if counts.strays >= _MIN_STRAYS:  # the twists are mixed too
            return path_m, Warn.ODOMETRY_STRAYS(counts.strays)
        if abs(excess_m) > 0.02 * path_m + 0.1:
            settle = self._twist_is_longer if excess_m > 0 else self._poses_are_longer
            if found := settle(path_m, path_m + excess_m, twist, end):
                return found
        if end.deadband_m > COARSE_M:
            sound = path_m > 2 * end.deadband_m and counts.cut_m < 0.05 * path_m
            return path_m if sound else None, Warn.POSE_COARSE(end.deadband_m)
        return path_m, None

    def _twist_is_longer(
        self, path_m: float, twist_m: float, twist: TwistTotals, end: Moment
    ) -> _Length | None:
        # A pose that stood for a while is right if the wheels spun, which only a localiser knows.
        stood = twist.frozen_m > _SLACK_M or twist_m > 3 * path_m + 2 * _SLACK_M + twist.held_m
        if end.frozen or (stood and not self._run.localised):
            return None, Warn.POSE_FROZEN(twist_m - path_m)
        if twist.held_m + end.ahead_m >= 0.9 * (twist_m - path_m):
            return twist_m, Warn.POSE_HELD(path_m)
        if twist_m > 1.1 * path_m + _SLACK_M:
            return path_m, Warn.TWIST_DISAGREES(twist_m)
        return None

    def _poses_are_longer(
        self, path_m: float, twist_m: float, twist: TwistTotals, end: Moment
    ) -> _Length | None:
        # A wrong wheel radius errs in proportion. Wander comes and goes, and goes on at rest.
        excess_m = path_m - twist_m
        erratic = twist.mismatch_m - excess_m + twist.at_rest_m > 0.3 * excess_m
        if twist_m > _SLACK_M:
            variance = twist.squares_m / twist_m - ((path_m - twist.at_rest_m) / twist_m) ** 2
            erratic |= variance > (0.5 * excess_m / twist_m) ** 2
        jitter = path_m - twist.hops_m > 0.7 * excess_m
        if (erratic or jitter) and twist_m >= 0.97 * twist.chords_m - _SLACK_M:
            return twist_m, Warn.POSE_WANDERS(path_m)
        if path_m <= 1.1 * twist_m + _SLACK_M:
            return None
        if erratic and not self._run.localised and path_m > 1.1 * twist.chords_m + _SLACK_M:
            return None, Warn.ODOMETRY_DISPUTED(path_m, "the twist", twist_m)
        return path_m, Warn.TWIST_DISAGREES(twist_m)
