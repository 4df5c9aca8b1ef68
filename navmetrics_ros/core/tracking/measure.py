"""An open run's measurements, written up as a record."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from navmetrics_ros.core import geometry
from navmetrics_ros.core.causes.account import Account
from navmetrics_ros.core.causes.findings import explained
from navmetrics_ros.core.meters.motion import Moment
from navmetrics_ros.core.pose.geodesy import WGS84
from navmetrics_ros.core.pose.sources import TF, Origin
from navmetrics_ros.core.run import Kind, Outcome, Point, Run, Source
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.checks import cross_check
from navmetrics_ros.core.tracking.course import MAX_TRACK
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.tracking.plans import ELSEWHERE_M
from navmetrics_ros.core.warnings import RunWarning, Warn, as_fields, paired


def measure(run: OpenRun, end: Moment, origin: Origin, *, plots: bool) -> Run:
    """The scored record up to `end`. Without `plots` it has no map, track or events."""
    course, context, settings = run.course, run.context, run.setup.settings
    simulated = settings.robot.simulated
    placed = end.odometry_fresh or run.seen_to_the_end
    values: dict[str, Any] = {
        "id": run.id,
        "robot": origin.robot,
        "label": context.label or settings.label,
        "scenario": context.scenario,
        "job": context.job,
        "tags": {name: tag for name, tag in {**settings.tags, **context.tags}.items() if tag},
        "kind": run.kind,
        "outcome": run.ending,
        "ending": Outcome.INTERRUPTED if run.late else run.ending,
        "nav_status": run.nav_status,
        "error_code": run.error_code,
        "recoveries": sum(run.recoveries.values()) if run.recoveries else None,
        "started_at": datetime.fromtimestamp(run.opened_wall_s, timezone.utc),
        "duration_s": max(0.0, end.time_s - run.begin.time_s),
        "frame": course.frame,
        "start": course.start,
        "via": course.via,
        "goal": course.goal,
        "end": course.position if placed else None,
        "goal_distance_m": course.goal_distance_m if placed else None,
        "remaining_m": _remaining_m(run, end, settings) if placed else None,
        "lengths_m": _lengths_m(run),
        "robot_setup": run.setup.as_field(),
        "pose_source": origin.pose_source,
        "simulated": origin.simulated if simulated == "auto" else simulated == "true",
        "excluded": None if context.score else "its sender asked for it not to be scored",
        "extra": context.extra,
        "settings": {**settings.scoring(), **context.settings},
    }
    warnings = [*context.problems, *run.warnings, *_goal_warnings(run)]
    if origin.pose_frozen and origin.pose_source == TF:
        warnings.append(Warn.POSE_FROM_TF())
    for span in run.spans.values():
        measured, doubts = span.read(end, values)
        values |= measured
        warnings += filter(None, doubts)
    warnings += run.lengths.warnings()
    warnings += cross_check(run, end, values, {warning.code for warning in warnings}, settings)
    distinct = dict.fromkeys(RunWarning(code, text[:500]) for code, text in warnings)
    record = score(Run(**values, **as_fields(distinct)))
    if not plots:
        return record
    grid = run.map.grid() if run.map else None
    record = replace(
        record,
        map_id=grid.id if grid else None,
        track=geometry.thinned([*course.track, *filter(None, [course.position])], MAX_TRACK),
        optimal_path=geometry.thinned(_optimal_path(run, record.optimal_source), MAX_TRACK // 2),
    )
    stalled = Warn.NODE_STALLED.is_on(record)
    account = Account(record, run.setup, run.begin.time_s, end.time_s, grid, course.on_map, stalled)
    for span in run.spans.values():
        span.describe(account)
    return score(_with_doubts(explained(account), run))


def _with_doubts(record: Run, run: OpenRun) -> Run:
    """Those of the robot's size, if a figure rests on that."""
    if record.optimal_source not in (Source.MAP, Source.NAV2) and record.min_clearance_m is None:
        return record
    warnings = [*paired(record.warnings, record.warning_codes), *run.setup.doubts()]
    return replace(record, **as_fields(warnings))


def _goal_warnings(run: OpenRun) -> Iterator[RunWarning]:
    if run.kind is Kind.INFERRED:
        yield Warn.GOAL_INFERRED()
    if run.late:
        yield Warn.START_NOT_SEEN()
    elif run.kind is Kind.STRETCH or (run.course.goals and run.knows_route):
        return
    elif run.course.goals:
        yield Warn.VIA_UNKNOWN()
    elif WGS84 in (run.context.frame.lower(), run.sent_goal and run.sent_goal.frame.lower()):
        yield Warn.GOAL_IN_DEGREES()
    elif run.sent_goal or run.context.goals or run.plans.first:
        yield Warn.GOAL_NOT_LINKED(run.course.frame)
    else:
        yield Warn.GOAL_UNKNOWN()


def _lengths_m(run: OpenRun) -> dict[str, float]:
    if run.late:
        return {}
    lengths = run.lengths.known()
    if run.context.optimal_length_m is not None:
        lengths[Source.CONTEXT] = run.context.optimal_length_m
    if plan := run.plans.first:
        start = run.course.start if plan.frame == run.course.frame else None
        if start is None or math.dist(start, plan.points[0]) < ELSEWHERE_M:  # else it is a piece
            lengths[Source.PLAN] = geometry.length(plan.points)
    if routes := run.course.routes():
        lengths[Source.STRAIGHT] = min(map(geometry.length, routes))
    return {source.value: lengths[source] for source in Source if source in lengths}


def _remaining_m(run: OpenRun, end: Moment, settings: Settings) -> float | None:
    course, arrived = run.course, run.ending is Outcome.ARRIVED
    routes = course.routes_left(arrived=arrived)
    if not routes or course.position is None:
        return None
    straight_m = min(map(geometry.length, routes))
    if run.lengths.left:
        left_m, driven_m = run.lengths.left
        return max(straight_m, left_m - (end.path_m - driven_m))
    if straight_m <= settings.run.success_radius_m and (arrived or run.knows_route):
        return straight_m
    plan = run.plans.latest
    if plan and plan.frame == course.frame and not run.lengths.known():
        return geometry.length_left(plan.points, course.position)
    # Under way the straight line bounds what is in reach. At the end it stands only if chosen.
    usable = run.end is None or Source.STRAIGHT in settings.reference.sources
    return straight_m if usable and run.knows_route else None


def _optimal_path(run: OpenRun, source: str | None) -> tuple[Point, ...]:
    if source == Source.STRAIGHT:
        return min(run.course.routes(), key=geometry.length)
    if source == Source.PLAN and run.plans.first:
        return run.plans.first.points if run.plans.first.frame == run.course.frame else ()
    paths = [a.path for s, a in run.lengths.answers.items() if source in (s, Source.CONTEXT)]
    return next(filter(None, paths), ())
