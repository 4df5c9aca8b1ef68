"""A run's path length."""

from navmetrics_ros.core.meters.clock import SILENCE_S
from navmetrics_ros.core.meters.meter import Measured, MeasuredRun, Meter, Span, Values
from navmetrics_ros.core.meters.motion import Moment, Motion
from navmetrics_ros.core.warnings import Warn


class PathMeter(Meter):
    """Gives each run its part of the odometer's length."""

    def open(self, run: MeasuredRun) -> Span:
        return _PathSpan(self.motion, run)


class _PathSpan(Span):
    """The length driven in one run. One that is surely too short is None."""

    def __init__(self, motion: Motion, run: MeasuredRun) -> None:
        self._motion, self._run = motion, run
        self._before = motion.odometer.counts()
        self._after: tuple[int, int, float] | None = None

    def close(self, end: Moment) -> None:
        self._after = self._motion.odometer.counts()

    def resume(self, later: Span) -> None:
        self._after = None

    def read(self, end: Moment, known: Values) -> Measured:
        begin, first_pose_s = self._run.begin, self._motion.first_pose_s
        after = self._after or self._motion.odometer.counts()
        samples, dropped, bridged_s = (b - a for a, b in zip(self._before, after, strict=True))
        path_m = None
        if first_pose_s is None or not (samples or end.odometry_fresh):
            warnings = [Warn.NO_ODOMETRY()]
        elif first_pose_s - begin.time_s > SILENCE_S:
            warnings = [Warn.ODOMETRY_LATE()]
        elif not end.odometry_fresh and not self._run.seen_to_the_end:
            warnings = [Warn.ODOMETRY_STOPPED()]
        elif dropped > 5 and dropped > 0.2 * samples:
            warnings = [Warn.ODOMETRY_ERRATIC(dropped, samples)]
        else:
            path_m = max(0.0, end.path_m - begin.path_m)
            jumps = [Warn.ODOMETRY_JUMPS(dropped)] if dropped else []
            warnings = [Warn.ODOMETRY_GAP(bridged_s)] if bridged_s else jumps
        return {"path_length_m": path_m, "odom_samples": samples, "odom_dropped": dropped}, warnings
