"""Tells a navigator that has died from a node that could not listen."""

from collections import deque

from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.observations import Stall
from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.tracking.tracker import RunTracker
from navmetrics_ros.core.warnings import Warn

_QUIET_S = 0.5
_DEAD_S = 10.0  # feedback comes at 100 Hz, and a blocked tree is back within a few seconds
_STREAM = 10  # reports, after which they count as a stream
_LOST_TRACK_S = 10.0  # after such a stall the others may have dropped the node from the graph


class SilenceWatch:
    """A dead navigator's run ends when the robot last moved or it last spoke, if that is later."""

    def __init__(self, motion: Motion, runs: RunTracker) -> None:
        self._motion, self._runs = motion, runs
        self.abandoned: deque[OpenRun] = deque(maxlen=4)  # their navigator may yet speak again

    def on_stall(self, stall: Stall) -> None:
        self._motion.stalled_s += stall.seconds
        for run in self._runs.open:
            run.heard_s, run.rest = self._motion.now_s + stall.seconds, None
        if stall.seconds > _LOST_TRACK_S:
            self._runs.end_all(Outcome.INTERRUPTED, Warn.NODE_STALLED(stall.seconds))

    def tick(self) -> None:
        for run in [run for run in self._runs.open if run.source.checks_arrival]:
            if self._note_rest(run) >= _DEAD_S and run.reports >= _STREAM:
                self.end_abandoned(run)

    def _note_rest(self, run: OpenRun) -> float:
        """Keep the run as it stood when all fell quiet, and return how long ago that was."""
        motion = self._motion
        now = motion.now()
        since_s = max(run.heard_s, motion.odometer.moved_at_s, run.begin.time_s)
        quiet_s = now.time_s - since_s
        if quiet_s < _QUIET_S or motion.moving:
            run.rest = None
            return 0.0
        if run.rest is None or run.rest.moment.time_s < since_s:
            run.keep_as_end(now, since_s)
        # With the odometry gone as well, it may be the network or the recorder that went.
        return quiet_s if now.odometry_fresh else 0.0

    def end_abandoned(self, run: OpenRun) -> None:
        self._note_rest(run)
        gone = self._runs.end(run, Outcome.ABORTED, Warn.NAVIGATOR_GONE(), at_rest=True)
        self.abandoned.append(gone)
