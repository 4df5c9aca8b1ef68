"""What each pose means for the clock, the path and the runs under way."""

from collections.abc import Callable, Sequence

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.meters.clock import SILENCE_S, StampSteps
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.settings.sections import RunSettings
from navmetrics_ros.core.tracking.open_run import SET_OFF_M
from navmetrics_ros.core.tracking.tracker import RunTracker
from navmetrics_ros.core.warnings import Warn

_FAR_M = obs.MAX_COORDINATE_M
_FOLLOW_M = 0.8
_QUIET_S = 0.5
_SUDDEN_S = 5.0
_MAX_SPEED_M_S = 200.0


class PoseFollower:
    """Takes every pose, and passes on to `meters` those that can be believed."""

    def __init__(
        self,
        rules: RunSettings,
        motion: Motion,
        locator: Locator,
        runs: RunTracker,
        meters: Sequence[Callable[[obs.Pose], None]],
    ) -> None:
        self._meters = meters
        self._rules, self._motion, self._locator, self._runs = rules, motion, locator, runs
        self._steps = StampSteps()
        self._heard_s = float("-inf")

    def change_source(self, since: tuple[obs.Pose, float] | None = None) -> None:
        """Other poses have their own stamps and origin. `since` is an earlier one, and its time."""
        motion = self._motion
        self._steps = StampSteps(self._heard_s if self._heard_s >= 0 else None)
        motion.twist.forget()
        motion.odometer.forget_source()
        self._locator.forget_poses()
        self._runs.follow_at_m = 0.0
        for run in self._runs.open:
            run.course.shifts.forget_pose()
        if since:
            motion.odometer.restart(*since)
            self._on_new_anchor(since[0])

    def feed(self, pose: obs.Pose) -> None:
        motion, steps = self._motion, self._steps
        clock, path, node_s = motion.clock, motion.odometer, motion.node_s
        stamp_s, x, y, yaw, speed_m_s, _, _, _, _ = pose
        if not (-_FAR_M < x < _FAR_M and -_FAR_M < y < _FAR_M and -7 < yaw < 7):
            path.samples += 1
            path.dropped += 1
            return
        if not speed_m_s < _MAX_SPEED_M_S:
            pose = pose._replace(speed_m_s=0.0)
        resets = steps.resets
        step_s = steps.step(stamp_s, node_s)
        if step_s is None:
            return
        if steps.resets != resets or step_s > _SUDDEN_S or node_s - self._heard_s > _QUIET_S:
            step_s = self._after_a_break(pose, step_s, reset=steps.resets != resets)
        self._heard_s = node_s
        period_s, anchored, driven_m = clock.period_s, path.anchored, path.summed_m
        clock.advance(step_s, node_s)
        twist = motion.twist
        twist.feed(pose, step_s, period_s)
        if not path.feed(pose, clock.sample_s, period_s, twist.leeway_m):
            return
        if path.anchored is not anchored and path.anchored:
            self._on_new_anchor(path.anchored)
        self._locator.place(pose)
        if path.summed_m >= self._runs.follow_at_m:
            for run in self._runs.open:
                run.follow(driven_m)
            # No sparser than a via pose can be noticed from, or than the track is kept.
            spacings = [_FOLLOW_M, *(run.course.spacing_m for run in self._runs.open)]
            # Until a run sets off, the localiser may yet correct its start.
            if all(path.summed_m - run.begin.path_m >= SET_OFF_M for run in self._runs.open):
                self._runs.follow_at_m = path.summed_m + min(spacings) / 2
        if self._meters:
            for measure in self._meters:
                measure(pose)
        if self._rules.stop_at_rest:
            self._stop_if_resting()

    def _after_a_break(self, pose: obs.Pose, step_s: float, *, reset: bool) -> float:
        """Deal with a silence or a leap in the stamps, and return the time that really passed."""
        path, silent_s = self._motion.odometer, self._motion.node_s - self._heard_s
        if step_s > silent_s + _SUDDEN_S and path.belies(pose, step_s):  # its clock was set
            step_s = silent_s
        if reset:
            self._runs.end_all(Outcome.INTERRUPTED, Warn.TIME_RESET())
            self._locator.clear()
        if reset or (silent_s > _QUIET_S and self._resumes_with_a_run(silent_s)):
            path.forget_place()
        return step_s

    def _resumes_with_a_run(self, silent_s: float) -> bool:
        """Odometry resumes with a new run, so whatever moved the robot meanwhile came before it."""
        ages_s = [self._motion.node_s - run.opened_node_s for run in self._runs.with_goals()]
        usual_s = 3 * self._motion.clock.period_s
        return bool(ages_s) and max(ages_s) < min(SILENCE_S, silent_s / 3) and silent_s > usual_s

    def _on_new_anchor(self, anchor: obs.Pose) -> None:
        """The first pose, or the first after a reset or a teleport."""
        if self._motion.first_pose_s is None:
            self._motion.first_pose_s = self._motion.clock.sample_s
        self._motion.twist.skip()
        self._locator.place(anchor)
        odometer = self._motion.odometer
        for run in self._runs.open:
            standing = odometer.anchored_at_m - run.begin.path_m < SET_OFF_M
            if standing and (odometer.hopped_m or not run.lands_on_goal()):
                run.restart()
            elif odometer.hopped_m:  # what looked like jumps was the way
                run.jumped = False
                run.course.shifts.clear()
            else:
                run.jumped |= not run.course.on_map
                run.course.follow(jumped=True)

    def _stop_if_resting(self) -> None:
        rules, motion = self._rules, self._motion
        for run in [run for run in self._runs.open if run.kind is Kind.START]:
            if (
                motion.clock.sample_s - max(motion.odometer.moved_at_s, run.begin.time_s)
                >= rules.rest_s
            ):
                run.follow()
                distance_m = run.course.goal_distance_m
                if distance_m is not None and distance_m <= rules.success_radius_m:
                    self._runs.end(run, Outcome.ARRIVED)
