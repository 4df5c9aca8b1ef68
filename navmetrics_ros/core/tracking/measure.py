"""A trip's measurements, written up as a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timezone

from navmetrics_ros.core import geometry
from navmetrics_ros.core.meters.clock import SILENCE_S
from navmetrics_ros.core.meters.panel import Panel, Reading
from navmetrics_ros.core.run import Impact, Kind, Outcome, Point, Run, Source
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.course import MAX_TRACK
from navmetrics_ros.core.tracking.trip import Trip

_FORCE_OVER_MOMENTUM = (0.05, 3.0)  # beyond a graze and a full rebound
_STEP_NOTE = "the impulse takes the physics step to be 1 ms; see contact.physics_step_s"


@dataclass
class Origin:
    """What the feed knows about the robot, and may learn as it goes."""

    robot: str
    pose_source: str | None = None
    simulated: bool = False


def measure(trip: Trip, panel: Panel, settings: Settings, origin: Origin, *, plots: bool) -> Run:
    """The run as it stands. One that is still under way reads as interrupted."""
    begin, end, course, context = trip.begin, trip.end or panel.read(), trip.course, trip.context
    duration_s = max(0.0, end.time_s - begin.time_s)
    path_m, path_note = panel.path_between(begin, end, seen_to_the_end=trip.seen_to_the_end)
    power = panel.energy.power(begin.energy, end.energy, duration_s, path_m)
    impacts = tuple(_impacts(trip, panel))
    pushes = [impact.push_n_s for impact in impacts if impact.push_n_s is not None]
    collisions, contact_note = _collisions(trip, begin, end)
    placed = end.odometry_fresh or trip.seen_to_the_end
    notes = [
        *context.problems,
        *trip.notes,
        *_goal_notes(trip),
        path_note,
        contact_note,
        *_force_notes(impacts, settings.robot.mass_kg),
        _STEP_NOTE if pushes and panel.impact.guesses_step() else None,
        power.warning,
        *trip.lengths.notes(),
    ]
    simulated = settings.robot.simulated
    run = score(
        Run(
            id=trip.id,
            robot=origin.robot,
            label=context.label or settings.label,
            scenario=context.scenario,
            job=context.job,
            kind=trip.kind,
            outcome=trip.ending,
            ending=Outcome.INTERRUPTED if trip.late else trip.ending,
            nav_status=trip.nav_status,
            error_code=trip.error_code,
            recoveries=sum(trip.recoveries.values()) if trip.recoveries else None,
            started_at=datetime.fromtimestamp(trip.opened_wall_s, timezone.utc),
            duration_s=duration_s,
            frame=course.frame,
            start=course.start,
            via=course.via,
            goal=course.goal,
            end=course.position if placed else None,
            goal_distance_m=course.goal_distance_m if placed else None,
            remaining_m=_remaining_m(trip, end, settings) if placed else None,
            path_length_m=path_m,
            lengths_m=_lengths_m(trip),
            collisions=collisions,
            push_n_s=sum(pushes) if pushes else None,
            energy_wh=None if power.mean_w is None else power.mean_w * duration_s / 3600,
            energy_source=power.source,
            mean_power_w=power.mean_w,
            warnings=tuple(dict.fromkeys(note[:500] for note in notes if note)),
            odom_samples=end.samples - begin.samples,
            odom_dropped=end.dropped - begin.dropped,
            pose_source=origin.pose_source,
            simulated=origin.simulated if simulated == "auto" else simulated == "true",
            excluded=None if context.score else "its sender asked for it not to be scored",
            extra=context.extra,
            settings={**settings.scoring(), **context.settings},
            impacts=impacts,
        )
    )
    if not plots:
        return run
    return replace(
        run,
        track=geometry.thinned([*course.track, *filter(None, [course.position])], MAX_TRACK),
        optimal_path=geometry.thinned(_optimal_path(trip, run.optimal_source), MAX_TRACK // 2),
    )


def _impacts(trip: Trip, panel: Panel) -> Iterator[Impact]:
    for (hit, speed_m_s), position in zip(trip.hits, trip.course.hits, strict=True):
        impulse, push = panel.impact.impulses(hit)
        time_s = max(0.0, hit.time_s - trip.begin.time_s)
        source = None if impulse is None else "force"
        yield Impact(time_s, position, speed_m_s, impulse, source, push, hit.other)


def _collisions(trip: Trip, begin: Reading, end: Reading) -> tuple[int | None, str | None]:
    if (begin.watching or end.watching) and end.blind_s - begin.blind_s <= SILENCE_S:
        return trip.collisions, None
    if trip.collisions:
        return trip.collisions, None if end.watching else "a contact sensor stopped during the run"
    if begin.watching or end.watching:
        return None, "collisions unknown: no contact sensor for part of the run"
    return None, "collisions unknown: no contact topic; see topics.contact"


def _force_notes(impacts: tuple[Impact, ...], mass_kg: float | None) -> Iterator[str]:
    low, high = _FORCE_OVER_MOMENTUM
    for impact in impacts:
        if mass_kg and impact.impulse_n_s and (impact.speed_m_s or 0.0) > 0.05:
            ratio = impact.impulse_n_s / (mass_kg * (impact.speed_m_s or 0.0))
            if not low < ratio < high:
                yield f"a hit's forces give {ratio:.2g} times mass × speed; check the sensor"
                return


def _goal_notes(trip: Trip) -> Iterator[str]:
    if trip.late:
        yield "the goal's start was not seen"
    elif trip.kind is Kind.STRETCH or (trip.course.goals and trip.knows_route):
        return
    elif trip.course.goals:
        yield "the via poses are unknown; send them on navmetrics/context for a true optimal length"
    elif trip.sent_goal or trip.context.goals or trip.plans.first:
        yield (
            f"no transform links the goal to the robot's frame ({trip.course.frame}); "
            "publish tf, or set frames.map if the two frames are the same"
        )
    else:
        yield "the goal is unknown: no plan was published for it"


def _lengths_m(trip: Trip) -> dict[str, float]:
    if trip.late:
        return {}
    lengths = trip.lengths.known()
    if trip.context.optimal_length_m is not None:
        lengths[Source.CONTEXT] = trip.context.optimal_length_m
    if trip.plans.first:
        lengths[Source.PLAN] = geometry.length(trip.plans.first.points)
    if routes := trip.course.routes():
        lengths[Source.STRAIGHT] = min(map(geometry.length, routes))
    return {source.value: lengths[source] for source in Source if source in lengths}


def _remaining_m(trip: Trip, end: Reading, settings: Settings) -> float | None:
    course, arrived = trip.course, trip.ending is Outcome.ARRIVED
    routes = course.routes_left(arrived=arrived)
    if not routes or course.position is None:
        return None
    straight_m = min(map(geometry.length, routes))
    if trip.lengths.left:
        left_m, driven_m = trip.lengths.left
        return max(straight_m, left_m - (end.path_m - driven_m))
    if straight_m <= settings.run.success_radius_m and (arrived or trip.knows_route):
        return straight_m
    plan = trip.plans.latest
    if plan and plan.frame == course.frame and not trip.lengths.known():
        return geometry.length_left(plan.points, course.position)
    # Under way the straight line bounds what is in reach. At the end it stands only if chosen.
    usable = trip.end is None or Source.STRAIGHT in settings.reference.sources
    return straight_m if usable and trip.knows_route else None


def _optimal_path(trip: Trip, source: str | None) -> tuple[Point, ...]:
    if source == Source.STRAIGHT:
        return min(trip.course.routes(), key=geometry.length)
    if source == Source.PLAN and trip.plans.first:
        return trip.plans.first.points if trip.plans.first.frame == trip.course.frame else ()
    paths = [a.path for s, a in trip.lengths.answers.items() if source in (s, Source.CONTEXT)]
    return next(filter(None, paths), ())
