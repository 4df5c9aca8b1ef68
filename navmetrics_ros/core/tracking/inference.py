"""Where runs begin and end in a bag that holds goal poses and plans, but no action status."""

import math
from collections import deque
from dataclasses import dataclass, field

from navmetrics_ros.core.goals.source import Sighted
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.run import Outcome, Point
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.tracking.plans import ELSEWHERE_M, HANDOVER_S, SAME_END_M
from navmetrics_ros.core.tracking.tracker import RunTracker
from navmetrics_ros.core.warnings import Warn

_SAME_PLAN_END_M = 0.5  # a planner's usual tolerance
_OVERTAKEN_S = 0.5
_REPLAN_S = 3.5  # Nav2's default trees plan each second, or each third for a route through poses
_STOPPED_S = 5.0  # and their recoveries wait this long
_GIVEN_UP_S = 20.0
_NEARER_M = 0.005
_CORNERS_CUT = 0.3  # of a plan, at most


@dataclass
class _Signs:
    """What shows that a run is still going."""

    run: OpenRun
    sent_s: float
    plans_s: deque[float] = field(default_factory=lambda: deque(maxlen=3))
    plan_ends_at_m: float | None = None  # the odometer's reading, had it followed the last plan
    plan_m: float = 0.0
    stood: bool = False  # since the last plan, for longer than a recovery waits
    nearest_m: float | None = None  # to the goal, once within the radius

    @property
    def replans(self) -> bool:
        return len(self.plans_s) == 3 and self.plans_s[2] - self.plans_s[0] < 2 * _REPLAN_S


class Inference:
    """Keeps the open run as it was at its last sign of life, since its end shows only later."""

    def __init__(self, motion: Motion, runs: RunTracker) -> None:
        self._motion, self._runs = motion, runs
        self._signs: _Signs | None = None

    @property
    def _radius_m(self) -> float:
        return self._runs.setup.settings.run.success_radius_m

    @property
    def _open(self) -> _Signs | None:
        return self._signs if self._signs and self._signs.run.end is None else None

    def watch(self, run: OpenRun) -> None:
        self._signs = _Signs(run, self._motion.now_s)

    def takes(self, seen: Sighted) -> bool:
        """Whether it is of the last run. If it is not, that run has ended."""
        self.tick()
        if (signs := self._signs) is None:
            return False
        run, now_s = signs.run, self._motion.now_s
        same = _is_same_place(run, seen, self._motion.node_s - run.opened_node_s)
        if run.end or signs.nearest_m is not None:
            stays = (seen.length_m or 0.0) < self._radius_m + 1.0 and self._is_still_there(run)
            same = same and stays and (run.end is None or run.ending is Outcome.ARRIVED)
            if seen.sent:
                self.conclude(Outcome.PREEMPTED)
        elif seen.sent:
            same = same and min(self._quiet_s(run), now_s - signs.sent_s) < _STOPPED_S
        else:
            same = same and self._quiet_s(run) < _GIVEN_UP_S
        if not same:
            self.conclude(Outcome.PREEMPTED)
        return same

    def note(self, seen: Sighted) -> None:
        """A sign of life of the open run."""
        if (signs := self._open) is None:
            return
        run, now = signs.run, self._motion.now()
        if seen.length_m is None:
            signs.sent_s, run.sent_goal = now.time_s, run.sent_goal or seen.target
            run.update_goal()
        else:
            signs.plans_s.append(now.time_s)
            signs.plan_ends_at_m = now.path_m + seen.length_m
            signs.plan_m, signs.stood = seen.length_m, False
        run.keep_as_end(now, now.time_s, with_course=True)

    def tick(self) -> None:
        if (signs := self._open) is None or signs.run.rest is None:
            return
        run, now, kept = signs.run, self._motion.now(), signs.run.rest.moment
        run.follow()
        moved_s = min(self._motion.odometer.moved_at_s, now.time_s)
        since_s = max(moved_s, kept.time_s)
        signs.stood |= now.time_s - since_s > _STOPPED_S
        # A navigator that replans does so before it drives on, so this is someone else.
        left_m = math.inf if signs.stood and signs.replans else self._left_m(signs, now.path_m)
        if left_m <= self._radius_m and left_m < (signs.nearest_m or math.inf) - _NEARER_M:
            signs.nearest_m = left_m or _NEARER_M
            run.keep_as_end(now, since_s, with_course=True)
        elif signs.nearest_m is not None:
            if self._quiet_s(run) > _REPLAN_S:
                self.conclude(Outcome.ARRIVED)
        elif moved_s > kept.time_s and self._quiet_s(run) < _GIVEN_UP_S:
            # Once the plans have stopped, someone else is driving.
            taken_over = signs.replans and moved_s - signs.plans_s[-1] > _REPLAN_S
            if not taken_over:
                run.keep_as_end(now, since_s, with_course=True)

    def conclude(self, under_way: Outcome) -> None:
        """End the open run. `under_way` is its ending if it may still be going."""
        if (signs := self._open) is None:
            return
        run, bag_ended = signs.run, under_way is Outcome.INTERRUPTED
        stopped = self._quiet_s(run) >= (_GIVEN_UP_S if bag_ended else _STOPPED_S)
        if signs.nearest_m is not None:
            self._runs.end(run, Outcome.ARRIVED, at_rest=True)
        elif stopped:
            placed = run.course.goal_distance_m is not None or signs.replans
            self._runs.end(run, Outcome.ABORTED if placed else Outcome.INTERRUPTED, at_rest=True)
        else:
            self._runs.end(run, under_way, Warn.BAG_ENDED() if bag_ended else None)

    def _quiet_s(self, run: OpenRun) -> float:
        return self._motion.now_s - run.rest.moment.time_s if run.rest else 0.0

    def _is_still_there(self, run: OpenRun) -> bool:
        kept = run.end or (run.rest and run.rest.moment)
        return bool(kept and self._motion.odometer.length_m() - kept.path_m < self._radius_m)

    def _left_m(self, signs: _Signs, path_m: float) -> float:
        """To the goal or to where the planner moved it. A loop passes its goal as it sets out."""
        course, plan = signs.run.course, signs.run.plans.latest
        planned_m = math.inf if signs.plan_ends_at_m is None else signs.plan_ends_at_m - path_m
        if course.goal_distance_m is None or course.position is None:
            return max(0.0, planned_m) if signs.replans else math.inf
        if plan is None:
            return course.goal_distance_m
        if planned_m - _CORNERS_CUT * signs.plan_m > self._radius_m + 1.0:
            return math.inf
        ends = plan.points[-1:] if plan.frame == course.frame else ()
        return min([course.goal_distance_m, *(math.dist(end, course.position) for end in ends)])


def _is_same_place(run: OpenRun, seen: Sighted, age_s: float) -> bool:
    point, plan = seen.target.goals[0], run.plans.latest
    if seen.sent and run.sent_goal:
        # The same numbers in a frame that moves with the robot are another place.
        same_frame = run.sent_goal.frame == seen.target.frame == run.course.frame
        return same_frame and _within(run.sent_goal.goals[0], point, SAME_END_M)
    if seen.sent:
        return _within(run.course.goal, point, ELSEWHERE_M if age_s < _OVERTAKEN_S else SAME_END_M)
    if age_s < HANDOVER_S:
        return True
    if plan is None:
        return run.course.goal is None or _within(run.course.goal, point, ELSEWHERE_M)
    return any(_within(end, point, _SAME_PLAN_END_M) for end in (plan.points[-1], run.course.goal))


def _within(a: Point | None, b: Point, distance_m: float) -> bool:
    return a is not None and math.dist(a, b) <= distance_m
