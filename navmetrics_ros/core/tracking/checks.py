"""Checks of a run's figures against the other evidence. Each withdraws what it refutes."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from navmetrics_ros.core.meters.meter import Values
from navmetrics_ros.core.meters.motion import Moment
from navmetrics_ros.core.ratios import is_too_short
from navmetrics_ros.core.run import Kind, Outcome, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.open_run import SET_OFF_M, OpenRun
from navmetrics_ros.core.warnings import RunWarning, Warn

_MISPLACED_M = 0.5
_WANDER_M = 2.0
_MOVED_GOAL_M = 0.1  # a planner puts it in the first cell where the robot fits
_PLAN_OVER_SHORTEST = 1.9  # NavFn's worst measured is 1.82


class Evidence(NamedTuple):
    """A run, the fields of its record so far, and the codes of its meters' warnings."""

    run: OpenRun
    end: Moment
    values: Values
    codes: Collection[str]
    settings: Settings

    @property
    def covered_m(self) -> float | None:
        """The way driven and the way left, which no optimal length can exceed."""
        path_m, left_m = self.values["path_length_m"], self.values["remaining_m"]
        return None if path_m is None or left_m is None else float(path_m + left_m)

    def lengths(self, *keep: Source) -> dict[str, float]:
        return {name: m for name, m in self.values["lengths_m"].items() if name in keep}


Finding = tuple[RunWarning, Values]  # and the fields that it changes


def _stall(seen: Evidence) -> Finding | None:
    stalled_s = seen.end.stalled_s - seen.run.begin.stalled_s
    if seen.run.edge_missed_s or (stalled_s and Warn.NO_STOP.code in seen.codes):
        unknown = ("path_length_m", "energy_wh", "mean_power_w", "energy_source", "end")
        changes = dict.fromkeys((*unknown, "goal_distance_m", "remaining_m"))
        changes |= {"ending": Outcome.INTERRUPTED, "lengths_m": {}}
        changes |= {"collisions": seen.values["collisions"] or None}
        return Warn.NODE_STALLED(stalled_s or seen.run.edge_missed_s), changes
    return (Warn.NODE_STALLED(stalled_s), {}) if stalled_s else None


def _localiser_jump(seen: Evidence) -> Finding | None:
    """Nothing tells a correction of a wrong start from a jump to a wrong end."""
    jumped_m = seen.run.course.shifts.jumped_m
    if jumped_m <= _MISPLACED_M:
        return None
    changes: dict[str, Any] = {"lengths_m": {}, "remaining_m": None}
    if (seen.values["goal_distance_m"] or 0.0) <= seen.settings.run.success_radius_m:
        changes["goal_distance_m"] = None
    return Warn.LOCALISER_JUMPED(jumped_m), changes


def _path_against_map(seen: Evidence) -> Finding | None:
    """Wheels that slip, or stand while the robot moves, fool the pose and the twist alike."""
    path_m, start, end = (seen.values[name] for name in ("path_length_m", "start", "end"))
    shifts = seen.run.course.shifts
    if path_m is None or Warn.POSE_WANDERS.code in seen.codes:
        return None
    if path_m < SET_OFF_M and seen.values["odom_dropped"] and shifts.jumped_m > _MISPLACED_M:
        return Warn.ODOMETRY_DISPUTED(path_m, "their jumps", shifts.jumped_m), {
            "path_length_m": None
        }
    on_map_m = path_m + shifts.slipped_m
    if abs(shifts.slipped_m) <= max(_MISPLACED_M, 0.1 * path_m):
        if not (start and end) or seen.run.jumped or shifts.jumped_m > _MISPLACED_M:
            return None
        on_map_m = math.dist(start, end)
        if not is_too_short(path_m + _MISPLACED_M, on_map_m):
            return None
    return Warn.ODOMETRY_DISPUTED(path_m, "the map", max(0.0, on_map_m)), {"path_length_m": None}


def _blurred_end(seen: Evidence) -> Finding | None:
    distance_m, end = seen.values["goal_distance_m"], seen.end
    wander_m = _WANDER_M if Warn.POSE_WANDERS.code in seen.codes else 0.0
    twist = end.twist.since(seen.run.begin.twist)
    lost_m = twist.driven_m - twist.poses_m if Warn.POSE_FROZEN.code in seen.codes else 0.0
    frozen_m = 0.0 if seen.run.localised else max(twist.frozen_m, lost_m)
    blur_m = max(wander_m, end.ahead_m + frozen_m, end.stale_m, end.deadband_m / 4)
    beyond_m = (distance_m or 0.0) - seen.settings.run.success_radius_m
    if end.frozen:
        unknown = dict.fromkeys(("end", "goal_distance_m", "remaining_m"))
        return Warn.END_UNSURE(blur_m), unknown
    if seen.values["ending"] is Outcome.ARRIVED and 0 < beyond_m <= blur_m:
        if lost_m and not seen.run.source.checks_arrival:
            return Warn.ARRIVAL_UNCONFIRMED(), {"ending": Outcome.INTERRUPTED}
        return Warn.END_UNSURE(blur_m), {"goal_distance_m": None, "remaining_m": None}
    return None


def _skipped_route(seen: Evidence) -> Finding | None:
    """Nav2 checks only the last pose, so a loop succeeds where it begins."""
    run, covered_m, lengths = seen.run, seen.covered_m, seen.values["lengths_m"]
    if seen.values["ending"] is not Outcome.ARRIVED or covered_m is None:
        return None
    if run.course.via:
        route_m = lengths.get(Source.STRAIGHT, 0.0)
        skipped = run.course.via_left and is_too_short(covered_m, route_m, len(run.course.via))
    else:
        route_m = lengths.get(Source.PLAN, 0.0)
        is_route = run.kind in (Kind.THROUGH_POSES, Kind.FOLLOW_PATH)
        skipped = is_route and covered_m < min(route_m / 2, route_m - 1.0)
    if not skipped:
        return None
    warning = Warn.ROUTE_SKIPPED(seen.values["path_length_m"], route_m)
    return warning, {"ending": Outcome.MISSED, "remaining_m": None}


def _other_map(seen: Evidence) -> Finding | None:
    if not seen.run.map_replaced:
        return None
    return Warn.MAP_REPLACED(), {"lengths_m": seen.lengths(Source.CONTEXT), "remaining_m": None}


def _several_legs(seen: Evidence) -> Finding | None:
    run = seen.run
    if not run.plans.has_legs(seen.values["duration_s"]):
        return None
    keep = (
        (Source.CONTEXT,)
        if run.goal_is_from_plan or run.map_changed
        else set(Source) - {Source.PLAN}
    )
    return Warn.SEVERAL_LEGS(), {"lengths_m": seen.lengths(*keep)}


def _hidden_via(seen: Evidence) -> Finding | None:
    """For these kinds, only the plan shows that the way was meant to lead through other poses."""
    run, plan_m = seen.run, seen.values["lengths_m"].get(Source.PLAN, 0.0)
    closed = seen.values["lengths_m"].get(Source.STRAIGHT, math.inf) < _MISPLACED_M
    shortest_m = min(
        seen.lengths(Source.MAP, Source.NAV2).values(), default=0 if closed else math.inf
    )
    inferred = run.kind is Kind.INFERRED and run.goal_is_from_plan
    driven = (seen.values["path_length_m"] or 0.0) > plan_m / 2  # else it was on an old costmap
    if not (run.kind is Kind.FOLLOW_PATH or (inferred and driven)):
        return None
    if plan_m <= _PLAN_OVER_SHORTEST * shortest_m + _MISPLACED_M:
        return None
    return Warn.VIA_UNKNOWN(), {"lengths_m": seen.lengths(Source.CONTEXT, Source.PLAN)}


def _rival_lengths(seen: Evidence) -> Finding | None:
    """A planner may know of a keep-out zone that the map lacks, but may also hold an old map."""
    lengths, asked = seen.values["lengths_m"], seen.run.lengths
    if not (asked.disagree and Source.MAP in lengths):
        return None
    nav2_m, map_m, covered_m = lengths[Source.NAV2], lengths[Source.MAP], seen.covered_m
    refuted = covered_m is not None and covered_m < 0.97 * max(nav2_m, map_m) - 0.1
    order = seen.settings.reference.sources
    outranks = order.index(Source.NAV2) < order.index(Source.MAP)
    if outranks and asked.planner_insists and (nav2_m > map_m) != refuted:
        return Warn.LENGTHS_DISAGREE(nav2_m, map_m, "the planner's"), {}
    keep = set(Source) - {Source.NAV2} if outranks else set(Source)
    return Warn.LENGTHS_DISAGREE(nav2_m, map_m, "the map's"), {"lengths_m": seen.lengths(*keep)}


def _moved_goal(seen: Evidence) -> Finding | None:
    answer = seen.run.lengths.answers.get(Source.MAP)
    clearance_m = answer.goal_clearance_m if answer and seen.run.goal_is_from_plan else None
    if clearance_m is None or clearance_m > seen.settings.robot.radius_m + _MOVED_GOAL_M:
        return None
    return Warn.GOAL_MAYBE_MOVED(clearance_m), {}


# Each sees what those before it have changed.
CHECKS: tuple[Callable[[Evidence], Finding | None], ...] = (
    _stall,
    _localiser_jump,
    _path_against_map,
    _blurred_end,
    _other_map,
    _several_legs,
    _hidden_via,
    _skipped_route,
    _rival_lengths,
    _moved_goal,
)


def cross_check(
    run: OpenRun, end: Moment, values: dict[str, Any], codes: Collection[str], settings: Settings
) -> Iterator[RunWarning]:
    """Correct `values` in place, with a warning for each finding."""
    evidence = Evidence(run, end, values, codes, settings)
    for check in CHECKS:
        if finding := check(evidence):
            values |= finding[1]
            yield finding[0]
