"""Ends the runs whose end nobody announces: a dead navigator's, and those that were inferred."""

import copy
import math
from collections import deque

from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.observations import Stall
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.settings.sections import RunSettings
from navmetrics_ros.core.tracking.open_run import OpenRun, Rest
from navmetrics_ros.core.tracking.tracker import RunTracker
from navmetrics_ros.core.warnings import Warn

_QUIET_S = 0.5
_DEAD_S = 10.0  # feedback comes at 100 Hz, and a blocked tree is back within a few seconds
_STREAM = 10  # reports, after which they count as a stream
_ARRIVED_S = 3.0
_STOPPED_S = 5.0  # Nav2's own recoveries wait this long
_GIVEN_UP_S = 30.0
_LOST_TRACK_S = 10.0  # after such a stall the others have dropped the node from the graph


class SilenceWatch:
    """Such a run ends when the robot last moved or the navigator last spoke, whichever is later."""

    def __init__(self, rules: RunSettings, motion: Motion, runs: RunTracker) -> None:
        self._rules, self._motion, self._runs = rules, motion, runs
        self.abandoned: deque[OpenRun] = deque(maxlen=4)  # their navigator may yet speak again

    def on_stall(self, stall: Stall) -> None:
        """The node's own silence is nobody else's."""
        self._motion.stalled_s += stall.seconds
        for run in self._runs.open:
            run.heard_s, run.rest = self._motion.now_s + stall.seconds, None
        if stall.seconds > _LOST_TRACK_S:
            self._runs.end_all(Outcome.INTERRUPTED, Warn.NODE_STALLED(stall.seconds))

    def tick(self) -> None:
        for run in self._runs.with_goals():
            if not run.source.publishes_plans:
                continue
            quiet_s = self._note_rest(run)
            if run.kind is Kind.INFERRED:
                if quiet_s >= (_ARRIVED_S if self.is_at_goal(run) else _GIVEN_UP_S):
                    self.end_inferred(run, Outcome.ABORTED)
            elif quiet_s >= _DEAD_S and run.reports >= _STREAM:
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
        if run.rest is None or run.rest.moment.time_s != since_s:
            spans = {meter: copy.copy(span) for meter, span in run.spans.items()}
            for span in spans.values():
                span.close(now)
            run.rest = Rest(now._replace(time_s=since_s), spans)
        # With the odometry gone as well, it may be the network or the recorder that went.
        return quiet_s if now.odometry_fresh else 0.0

    def is_at_goal(self, run: OpenRun) -> bool:
        run.follow()
        distance_m = run.course.goal_distance_m
        return (math.inf if distance_m is None else distance_m) <= self._rules.success_radius_m

    def end_abandoned(self, run: OpenRun) -> None:
        self._note_rest(run)
        gone = self._runs.end(run, Outcome.ABORTED, Warn.NAVIGATOR_GONE(), at_rest=True)
        self.abandoned.append(gone)

    def end_inferred(self, run: OpenRun, under_way: Outcome) -> None:
        """Judge it by where the robot is. `under_way` is its ending if it may still be going."""
        quiet_s = self._note_rest(run)
        stopped_s = _GIVEN_UP_S if under_way is Outcome.INTERRUPTED else _STOPPED_S
        if self.is_at_goal(run):
            ending = Outcome.ARRIVED
        elif run.course.goal_distance_m is None:
            ending = Outcome.INTERRUPTED
        else:
            ending = Outcome.ABORTED if quiet_s >= stopped_s else under_way
        cut = Warn.BAG_ENDED() if ending is under_way is Outcome.INTERRUPTED else None
        self._runs.end(run, ending, cut, at_rest=ending is not Outcome.PREEMPTED)
