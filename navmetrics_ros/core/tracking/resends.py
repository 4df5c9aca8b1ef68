"""Tells a goal that was sent again from a new one."""

import math

from navmetrics_ros.core.meters.motion import Moment
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.settings.sections import RunSettings
from navmetrics_ros.core.tracking.open_run import SET_OFF_M, OpenRun
from navmetrics_ros.core.tracking.plans import HANDOVER_S, SAME_END_M

_RESEND_S = 30.0
_UNPLANNED_S = 10.0
_REPUBLISHED_S = 2.5  # `ros2 topic pub` repeats each second
_AT_ONCE_S, _TURNED_RAD = 1.5, 0.2


def earlier_runs(run: OpenRun) -> list[OpenRun]:
    """Those that it may continue, oldest first. All but the first never got a plan of their own."""
    runs = []
    while run.follows:
        run = run.follows
        runs.append(run)
    return runs[::-1]


def continues(run: OpenRun, rules: RunSettings, *, decide: bool) -> bool | None:
    """Whether it is the earlier runs' goal again. None: too soon to tell, unless asked to `decide`.

    A goal that is replaced before its first plan is left for the next one to tell.
    """
    first, before = earlier_runs(run)[0], run.follows
    if before is None or before.end is None:
        return None
    if not _may_continue(before, run, rules):
        return False
    lenient = rules.resend_continues or run.kind is Kind.FOLLOW_PATH
    if run.course.goal:
        return _same_goal(first, run, rules.success_radius_m if lenient else SAME_END_M)
    if not decide:
        return None
    if lenient:
        return before.ending is Outcome.PREEMPTED
    if run.ending is not Outcome.PREEMPTED or first.course.goal is None:
        return False
    since_s, planned_s = run.opened_node_s - first.ended_node_s, run.plans.stale_age_s
    if planned_s is not None and since_s + planned_s > HANDOVER_S:
        return True
    return None if since_s < _UNPLANNED_S else False


def repeats(run: OpenRun, end: Moment, before: OpenRun, rules: RunSettings) -> bool:
    """Whether it is the goal that had just been reached, and succeeded without any driving."""
    if run.kind is Kind.START and not rules.stop_at_rest:  # its sender declared this arrival too
        return False
    idle = end.path_m - run.begin.path_m < SET_OFF_M and end.time_s - run.begin.time_s < _AT_ONCE_S
    idle = idle and abs(math.remainder(end.yaw - run.begin.yaw, math.tau)) < _TURNED_RAD
    reached = before.ending in (Outcome.ARRIVED, Outcome.NO_GOAL) and before.kind is run.kind
    direct = run.knows_route and not run.course.via and run.kind is not Kind.FOLLOW_PATH
    if not (idle and reached and direct and _is_next(before, run)):
        return False
    return _same_goal(before, run, SAME_END_M)


def _may_continue(before: OpenRun, run: OpenRun, rules: RunSettings) -> bool:
    republished = run.kind is Kind.START and run.opened_node_s - before.sent_node_s < _REPUBLISHED_S
    endings = {
        Outcome.PREEMPTED: True,
        Outcome.ABORTED: rules.resend_continues or republished,
        Outcome.CANCELED: rules.resend_continues,
    }
    return endings.get(before.ending, False) and _is_next(before, run)


def _is_next(before: OpenRun, run: OpenRun) -> bool:
    own_run = run.context.scenario or run.context.job not in (None, before.context.job)
    own_run = own_run or not (run.context.score and before.context.score)
    return run.opened_node_s - before.ended_node_s <= _RESEND_S and not own_run


def _same_goal(before: OpenRun, run: OpenRun, within_m: float) -> bool:
    goal, earlier = run.course.goal, before.course.goal
    same_way = not run.course.via or run.course.via == before.course.via
    return bool(goal and earlier and same_way and math.dist(goal, earlier) <= within_m)
