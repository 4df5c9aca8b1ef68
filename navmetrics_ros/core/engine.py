"""The engine: observations in, runs out. Both feeds drive it in the same way."""

import math
import uuid
from collections.abc import Callable, Collection
from typing import Any

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import Context
from navmetrics_ros.core.frames import Locator
from navmetrics_ros.core.meters.panel import Panel
from navmetrics_ros.core.run import Kind, Outcome, Point, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.course import Aim
from navmetrics_ros.core.tracking.goals import Began, Ended, GoalFollower
from navmetrics_ros.core.tracking.measure import Origin
from navmetrics_ros.core.tracking.plans import SAME_END_M
from navmetrics_ros.core.tracking.poses import PoseFollower
from navmetrics_ros.core.tracking.trip import NO_CONTEXT, Trip
from navmetrics_ros.core.tracking.trips import Trips

_OVERTAKE_S = 0.1  # a message may overtake one on another topic that was sent just before it
_GOAL_POSE_S = 2.0
_LATE_BY_S = 1.0


class Engine:
    """Feed it in order of arrival; then `trips` gives its queries and its records.

    `salt` makes the ids of runs that have no goal id. `is_stored` tells goals already counted.
    """

    def __init__(
        self,
        settings: Settings,
        origin: Origin,
        *,
        sources: Collection[Source] = (),
        salt: str = "",
        is_stored: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.origin = origin
        self.panel = Panel(settings)
        self.locator = Locator(settings.frames.map)
        self.trips = Trips(settings, origin, self.panel, self.locator, sources)
        self.poses = PoseFollower(settings.run, self.panel, self.locator, self.trips)
        self.goals_seen = 0
        self._salt, self._is_stored = salt, is_stored
        self._wall_s = 0.0
        self._followers = {Kind.TO_POSE: GoalFollower(), Kind.THROUGH_POSES: GoalFollower()}
        self._context = NO_CONTEXT
        self._goal_pose: tuple[Aim, float] | None = None
        self._early_plan: tuple[obs.Plan, float] | None = None
        self._plan_end: Point | None = None
        self._given_up_s = float("-inf")
        self._handlers: dict[type, Callable[[Any], None]] = {
            obs.Pose: self.poses.feed,
            obs.Transforms: self.locator.feed,
            obs.Battery: self._on_battery,
            obs.Voltage: lambda v: self.panel.energy.feed_voltage(v.voltage_v, self.panel.now_s),
            obs.Contact: self._on_contact,
            obs.ContactWatch: self._on_contact_watch,
            obs.Statuses: self._on_statuses,
            obs.Feedback: self._on_feedback,
            obs.Plan: self._on_plan,
            obs.MapFrame: lambda named: self.locator.name_map(named.frame),
            obs.GoalPose: self._on_goal_pose,
            obs.Start: self._on_start,
            obs.Stop: lambda _: self.end_started(Outcome.ARRIVED),
            Context: self._on_context,
        }

    def advance(self, node_s: float, wall_s: float) -> None:
        """Set the node's clock, which may be simulated and never runs back, and the date."""
        if node_s > self.panel.node_s:
            self.panel.node_s = node_s
        self._wall_s = wall_s

    def feed(self, observation: obs.Observation) -> None:
        self._handlers[type(observation)](observation)

    def use_pose_topic(self, topic: str) -> None:
        self.origin.pose_source = topic
        self.poses.change_topic()

    def begin(self, kind: Kind, goal: Aim | None = None) -> Trip:
        """Open a run that has no Nav2 goal."""
        name = f"{self._salt}/{kind}/{self.goals_seen}"
        trip = self.trips.begin(uuid.uuid5(uuid.NAMESPACE_OID, name).hex, kind, self._wall_s)
        trip.sent_goal = goal
        trip.steer()
        return trip

    def end_started(self, ending: Outcome, note: str | None = None) -> None:
        for trip in [trip for trip in self.trips.open if trip.kind is Kind.START]:
            self.trips.end(trip, ending, note)

    def _on_battery(self, battery: obs.Battery) -> None:
        self.panel.energy.feed(battery, self.panel.now_s, moving=self.panel.moving)

    def _on_contact_watch(self, watch: obs.ContactWatch) -> None:
        self.panel.impact.watch(watch.channel, watch.alive, self.panel.now_s)

    def _on_contact(self, contact: obs.Contact) -> None:
        now_s = self.panel.now_s
        if hit := self.panel.impact.feed(contact, now_s, self.panel.path.summed_m):
            speed_m_s = self.panel.path.peak_speed_m_s(now_s)
            for trip in self.trips.open:
                trip.follow()
                trip.note_hit(hit, speed_m_s)

    def _just_opened(self) -> Trip | None:
        trips = self.trips.with_goals()
        recent = trips and self.panel.node_s - trips[-1].opened_node_s < _OVERTAKE_S
        return trips[-1] if recent else None

    def _take_what_came_ahead(self, trip: Trip) -> None:
        trip.context, self._context = self._context, NO_CONTEXT
        early, self._early_plan = self._early_plan, None
        if early and self.panel.node_s - early[1] < _OVERTAKE_S:
            trip.plans.feed(early[0], 0.0)
        trip.steer()

    def _on_context(self, context: Context) -> None:
        trip = self._just_opened()
        if trip and trip.context is NO_CONTEXT:
            trip.context = context
            trip.steer()
        else:
            self._context = context

    def _on_goal_pose(self, goal: obs.GoalPose) -> None:
        aim, trip = Aim((goal.point,), goal.frame), self._just_opened()
        if trip and trip.kind is Kind.TO_POSE and not trip.sent_goal and not trip.plans.first:
            trip.sent_goal = aim
            trip.steer()
        else:
            self._goal_pose = (aim, self.panel.node_s)

    def _on_start(self, start: obs.Start) -> None:
        self.end_started(Outcome.ABORTED, "the next start came before any stop")
        self.goals_seen += 1
        self._take_what_came_ahead(self.begin(Kind.START, Aim((start.point,), start.frame)))

    def _on_statuses(self, statuses: obs.Statuses) -> None:
        for event in self._followers[statuses.kind].feed(statuses):
            if isinstance(event, Began):
                self._on_began(event, statuses.kind)
            else:
                self._on_ended(event)

    def _navigating(self) -> list[Trip]:
        return [trip for trip in self.trips.open if trip.goal_id]

    def _on_began(self, goal: Began, kind: Kind) -> None:
        self.goals_seen += 1
        if self._is_stored(goal.id):
            return
        node_s = self.panel.node_s
        taking_over = self._navigating() or node_s - self._given_up_s < _OVERTAKE_S
        trip = self.trips.begin(
            goal.id, kind, self._wall_s, self._plan_end if taking_over else None
        )
        trip.goal_id, trip.nav_status = goal.id, "executing"
        trip.late, trip.maybe_late = goal.late, goal.first
        if self._goal_pose and kind is Kind.TO_POSE:
            (aim, sent_s), self._goal_pose = self._goal_pose, None
            trip.sent_goal = aim if node_s - sent_s < _GOAL_POSE_S else None
        self._take_what_came_ahead(trip)

    def _on_ended(self, goal: Ended) -> None:
        for trip in [trip for trip in self.trips.open if trip.goal_id == goal.id]:
            lost = goal.state is obs.GoalState.UNKNOWN
            trip.nav_status = None if lost else goal.state.name.lower()
            self.trips.end(trip, goal.ending, "the navigator restarted" if lost else None)
            if goal.ending is not Outcome.ARRIVED:
                self._given_up_s = self.panel.node_s

    def _on_feedback(self, feedback: obs.Feedback) -> None:
        if feedback.navigation_s > _LATE_BY_S:
            for goal in self._followers[feedback.kind].adopt(feedback.goal_id):
                self._on_began(goal, feedback.kind)
        for trip in self.trips.open:
            if trip.goal_id == feedback.goal_id:
                trip.recoveries[feedback.goal_id] = max(0, feedback.recoveries)
                self.locator.report(feedback.pose)
                if not trip.course.on_map:
                    trip.follow()
                # Clocks of two machines can disagree on whether a status was old. This cannot.
                if trip.maybe_late and feedback.navigation_s > 0:
                    unseen_s = feedback.navigation_s - (self.panel.now_s - trip.begin.time_s)
                    trip.late = unseen_s > (_OVERTAKE_S if trip.late else _LATE_BY_S)
                    trip.maybe_late = False
                    trip.steer()

    def _on_plan(self, plan: obs.Plan) -> None:
        if not plan.points or not all(obs.is_position(*point) for point in plan.points):
            return
        node_s, navigating = self.panel.node_s, self._navigating()
        self.locator.name_map(plan.frame)
        repeated = self._plan_end and math.dist(self._plan_end, plan.points[-1]) <= SAME_END_M
        self._plan_end = plan.points[-1]
        self._early_plan = None if self.trips.with_goals() or repeated else (plan, node_s)
        # A goal for the other navigator is refused within milliseconds: the plan is not for it.
        owners = [
            trip
            for trip in navigating
            if trip.kind is navigating[0].kind or node_s - trip.opened_node_s > _OVERTAKE_S
        ] or [trip for trip in self.trips.open if trip.kind is Kind.START]
        for trip in owners[-1:]:
            trip.plans.feed(plan, node_s - trip.opened_node_s)
            trip.steer()
