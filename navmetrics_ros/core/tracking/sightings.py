"""Tells whether a goal pose or a plan belongs to the inferred run under way, or begins another."""

import math

from navmetrics_ros.core.goals.source import Sighted
from navmetrics_ros.core.run import Point
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.tracking.plans import ELSEWHERE_M, HANDOVER_S, SAME_END_M

_SAME_PLAN_END_M = 0.5  # a planner's usual tolerance
_OVERTAKEN_S = 0.5


def is_of(run: OpenRun, seen: Sighted, age_s: float) -> bool:
    """`age_s` is the run's."""
    point, plan = seen.target.goals[0], run.plans.latest
    if seen.sent and run.sent_goal:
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
