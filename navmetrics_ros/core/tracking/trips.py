"""The runs under way, and the finished ones that may still be revised."""

import itertools
import math
from collections.abc import Collection

from navmetrics_ros.core.frames import Locator
from navmetrics_ros.core.meters.panel import Panel
from navmetrics_ros.core.run import Kind, Outcome, Point, Run, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.course import Course
from navmetrics_ros.core.tracking.lengths import Lengths
from navmetrics_ros.core.tracking.measure import Origin, measure
from navmetrics_ros.core.tracking.plans import HANDOVER_S, PlanLog
from navmetrics_ros.core.tracking.queries import Answer, Query, ResultQuery
from navmetrics_ros.core.tracking.trip import Trip

MAX_OPEN = 32
_LEFT_EVERY_S = 1.0
_RESEND_S = 30.0
_GIVEN_UP = (Outcome.PREEMPTED, Outcome.ABORTED, Outcome.CANCELED)


class Trips:
    """`sources` are those that the feed can be asked; with NAV2 it can fetch results too."""

    def __init__(
        self,
        settings: Settings,
        origin: Origin,
        panel: Panel,
        locator: Locator,
        sources: Collection[Source],
    ) -> None:
        self.open: list[Trip] = []
        self.ended: list[Trip] = []
        self._settings, self._origin, self._panel, self._locator = settings, origin, panel, locator
        self._asks_results = Source.NAV2 in sources
        self._sources = tuple(Source(s) for s in settings.reference.sources if s in sources)
        self._tokens = itertools.count()
        self._outbox: list[Query] = []
        self._previous: Trip | None = None

    def begin(self, run_id: str, kind: Kind, wall_s: float, stale_end: Point | None = None) -> Trip:
        if len(self.open) >= MAX_OPEN:
            self.end(self.open[0], Outcome.INTERRUPTED, f"more than {MAX_OPEN} goals at once")
        trip = Trip(
            id=run_id,
            kind=kind,
            opened_node_s=self._panel.node_s,
            opened_wall_s=wall_s,
            begin=self._panel.read(mark=True),
            course=Course(self._locator),
            plans=PlanLog(stale_end),
            lengths=Lengths(self._sources, self._tokens),
        )
        if self._settings.run.resend_continues:
            earlier = [t for t in (self._previous, *self.open) if t and t.kind is kind]
            trip.follows = earlier[-1] if earlier else None
        self.open.append(trip)
        return trip

    def end(self, trip: Trip, ending: Outcome, note: str | None = None) -> None:
        course, radius_m = trip.course, self._settings.run.success_radius_m
        reading = self._panel.read(mark=True)
        course.follow()
        if ending is Outcome.ARRIVED:
            trip.plans.conclude(course.position if course.on_map else None, radius_m)
        if not course.on_map and trip.plans.first and trip.plans.first.frame != course.frame:
            course.adopt(trip.plans.first)
            trip.notes.append("no tf or feedback: the start is where the first plan began")
        trip.steer(again=True)
        if self._continues(trip, decide=True) and trip.follows:
            trip.follows.nav_status = trip.nav_status
            self.end(trip.follows, ending, note)
            return
        distance_m = course.goal_distance_m
        at_goal = distance_m is not None and distance_m <= radius_m
        trip.seen_to_the_end = at_goal or self._panel.parked
        lost = not (reading.odometry_fresh or trip.seen_to_the_end) or (trip.jumped and not at_goal)
        # Nav2 checks its own goals. Anyone else's word that they arrived needs a witness.
        if ending is Outcome.ARRIVED and lost and not trip.goal_id and distance_m is not None:
            ending, note = Outcome.INTERRUPTED, "odometry was lost, so nothing confirms the arrival"
        trip.end, trip.ending, trip.ended_node_s = reading, ending, self._panel.node_s
        trip.notes += [note] if note else []
        trip.unpublished, trip.follows = True, None
        if trip.knows_route:
            routes = course.routes_left(arrived=ending is Outcome.ARRIVED)
            trip.lengths.ask_left(routes, reading.path_m, final=True)
        if self._asks_results and trip.goal_id and trip.nav_status not in (None, "executing"):
            trip.result_token = next(self._tokens)
            self._outbox.append(ResultQuery(trip.result_token, trip.kind, trip.goal_id))
        self.open.remove(trip)
        self.ended.append(trip)
        self._previous = trip

    def with_goals(self) -> list[Trip]:
        return [trip for trip in self.open if trip.kind is not Kind.STRETCH]

    def end_all(self, ending: Outcome, note: str) -> int:
        """End every run that has a goal, and return how many there were."""
        count = 0
        while trips := self.with_goals():
            self.end(trips[0], ending, note)
            count += 1
        return count

    def _continues(self, trip: Trip, *, decide: bool) -> bool:
        """Fold `trip` into the run before it, if it is that goal sent again. `decide`: now."""
        before = trip.follows
        if before is None or before.end is None:
            return False
        goal, earlier_goal = trip.course.goal, before.course.goal
        if goal is None and not decide:
            return False
        if goal and earlier_goal:
            same = math.dist(goal, earlier_goal) <= self._settings.run.success_radius_m
        else:  # goals re-sent faster than the navigator plans never get a plan of their own
            same = goal is None and before.ending is Outcome.PREEMPTED
        soon = trip.opened_node_s - before.ended_node_s <= _RESEND_S
        own_run = trip.context.scenario or trip.context.job not in (None, before.context.job)
        if not (same and soon and before.ending in _GIVEN_UP) or own_run:
            trip.follows = None
            return False
        before.carry_on_as(trip)
        self.open[self.open.index(trip)] = before
        self.ended = [other for other in self.ended if other is not before]
        for other in self.open:
            other.follows = before if other.follows is trip else other.follows
        return True

    def answer(self, answer: Answer) -> None:
        for trip in (*self.open, *self.ended):
            if trip.result_token == answer.token:
                trip.result_token, trip.error_code = None, answer.error_code
                if answer.error_code and trip.ending is Outcome.PREEMPTED:
                    trip.ending = Outcome.ABORTED  # it failed just as the next goal came
                trip.unpublished |= answer.error_code is not None
            elif trip.lengths.take(answer):
                trip.unpublished |= trip.end is not None

    def queries(self) -> list[Query]:
        queries, self._outbox = self._outbox, []
        for trip in (*self.open, *self.ended):
            queries += trip.lengths.queries()
        return queries

    def ask_left(self) -> None:
        """Ask how far each open run still has to go, now and then."""
        node_s = self._panel.node_s
        for trip in self.open:
            if trip.knows_route and node_s - trip.asked_left_node_s >= _LEFT_EVERY_S:
                trip.asked_left_node_s = node_s
                trip.lengths.ask_left(trip.course.routes_left(), self._panel.path.length_m())

    @property
    def holding_back(self) -> bool:
        """Whether a finished run is waiting a poll or two for a quick answer."""
        return any(trip.unpublished and trip.patience for trip in self.ended)

    def unsaved(self) -> list[Trip]:
        """The runs under way, with those held back because a re-sent goal may continue them."""
        return [trip.follows if trip.follows and trip.follows.end else trip for trip in self.open]

    def snapshot(self, trip: Trip, *, plots: bool = True) -> Run:
        return measure(trip, self._panel, self._settings, self._origin, plots=plots)

    def poll(self, *, flush: bool = False) -> list[Run]:
        """The records that are new or revised since the last poll."""
        panel, now_s = self._panel, self._panel.now_s
        for trip in list(self.open):
            self._continues(trip, decide=panel.node_s - trip.opened_node_s > 2 * HANDOVER_S)
        due, kept = [], []
        for trip in self.ended:
            undecided = any(other.follows is trip for other in self.open)
            gathering = bool(trip.hits) and panel.impact.is_gathering(trip.hits[-1][0], now_s)
            trip.unpublished |= trip.gathering and not gathering
            trip.gathering = gathering
            if trip.unpublished and not flush and (undecided or (trip.waiting and trip.patience)):
                trip.patience = max(0, trip.patience - 1)
            elif trip.unpublished:
                trip.unpublished = False
                due.append(trip)
            if trip.unpublished or trip.waiting or gathering:
                kept.append(trip)
        self.ended = kept
        for trip in self.unsaved():
            timeout_s = trip.context.settings.get("run.timeout_s", self._settings.run.timeout_s)
            elapsed_s = (trip.end.time_s if trip.end else now_s) - trip.begin.time_s
            overdue = elapsed_s > timeout_s and trip.kind is not Kind.STRETCH
            if overdue and not trip.overdue:
                trip.overdue = True
                due.append(trip)
        return [self.snapshot(trip) for trip in due]
