"""What each pose means for the clock, the path and the runs under way."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.meters.clock import SILENCE_S, StampSteps
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.meters.steps import Steps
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
_ROUNDING_S = 1e-3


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
            self._follow(driven_m, path.summed_m)
        if self._meters:
            for measure in self._meters:
                measure(pose)
        if self._rules.stop_at_rest:
            self._stop_if_resting()

    def feed_many(self, steps: Steps, begin: int, end: int) -> int:
        """`feed` poses for as long as they are usual. Returns the index of the first not taken."""
        motion, runs, stamps_s = self._motion, self._runs, steps.stamp_s
        clock, path = motion.clock, motion.odometer
        # The pose that ends the log's batch goes alone, so that its readers see that very instant.
        due_s = stamps_s[begin - 1] + path.log.due_s - clock.sample_s - _ROUNDING_S
        end = bisect_left(stamps_s, due_s, begin, min(end, steps.usual_until(begin)))
        if end <= begin or not self._goes_on_from(steps, begin - 1):
            return begin
        readings = path.feed_many(steps, begin, end)
        sums_m, at = readings.summed_m, 0
        if (end := begin + len(sums_m) - 1) == begin:
            return begin
        last = steps.block.pose(end - 1)
        motion.node_s = self._heard_s = steps.node_s.item(end - 1)
        self._steps.skip_to(stamps_s[end - 2], stamps_s[end - 1], motion.node_s)
        clock.advance_many(steps.seconds[begin:end], motion.node_s)
        motion.twist.feed_many(steps, begin, readings, last)
        while (at := bisect_left(sums_m, runs.follow_at_m, at + 1)) < len(sums_m):
            self._locator.place(steps.block.pose(begin + at - 1))
            self._follow(sums_m[at - 1], sums_m[at])
        self._locator.place(last)
        return end

    def _goes_on_from(self, steps: Steps, index: int) -> bool:
        """Whether this pose was the last, and left nothing that needs the next ones singly."""
        motion = self._motion
        return (
            self._heard_s == steps.node_s.item(index)
            and self._steps.is_at(steps.stamp_s[index])
            and motion.clock.runs_freely
            and motion.twist.is_trusted
            and motion.odometer.is_at(steps, index)
            and not (self._meters or self._locator.awaits_pose or self._may_stop())
        )

    def _follow(self, before_m: float, summed_m: float) -> None:
        """Note the place in each run's course. The odometer read these before and at this pose."""
        # No sparser than a via pose can be noticed from, or than the track is kept.
        spacing_m, set_off = _FOLLOW_M, True
        for run in self._runs.open:
            run.follow(before_m)
            spacing_m = min(spacing_m, run.course.spacing_m)
            set_off = set_off and summed_m - run.begin.path_m >= SET_OFF_M
        if set_off:  # until then, the localiser may yet correct a run's start
            self._runs.follow_at_m = summed_m + spacing_m / 2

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

    def _may_stop(self) -> bool:
        return self._rules.stop_at_rest and any(run.kind is Kind.START for run in self._runs.open)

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
