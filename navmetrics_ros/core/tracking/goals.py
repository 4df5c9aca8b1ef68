"""Opens and ends runs as the goal sources say, and finds each its context, goal pose and plans."""

import math
import uuid
from collections.abc import Callable, Iterable
from typing import Any

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import Context
from navmetrics_ros.core.frames import Locator
from navmetrics_ros.core.goals.source import (
    LATE_BY_S,
    Began,
    Ended,
    GoalEvent,
    GoalSource,
    Target,
    Underway,
)
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.run import Kind, Outcome, Point
from navmetrics_ros.core.tracking.open_run import NO_CONTEXT, OpenRun
from navmetrics_ros.core.tracking.plans import SAME_END_M
from navmetrics_ros.core.tracking.tracker import RunTracker

_OVERTAKE_S = 0.1  # a message may overtake one on another topic that was sent just before it
_GOAL_POSE_S = 2.0


class GoalFollower:
    """Matches goals with the messages that come just before or after them."""

    def __init__(
        self,
        motion: Motion,
        locator: Locator,
        runs: RunTracker,
        salt: str,
        is_stored: Callable[[str], bool],
    ) -> None:
        self.seen = 0
        self._motion, self._locator, self._runs = motion, locator, runs
        self._salt, self._is_stored = salt, is_stored
        self._context = NO_CONTEXT
        self._goal_pose: tuple[Target, float] | None = None
        self._early_plan: tuple[obs.Plan, float] | None = None
        self._plan_end: Point | None = None
        self._given_up_s = float("-inf")

    def feed(
        self, source: GoalSource, read: Callable[[Any], Iterable[GoalEvent]], observation: object
    ) -> None:
        for event in read(observation):
            if isinstance(event, Began):
                self._on_began(source, event)
                continue
            for run in [r for r in self._runs.open if r.source is source and r.goal_id == event.id]:
                if isinstance(event, Ended):
                    self._on_ended(run, event)
                else:
                    self._on_underway(run, event)

    def begin_stretch(self) -> OpenRun:
        """Open a run that has no goal."""
        return self._runs.begin(self._new_id(Kind.STRETCH), GoalSource(), Began("", Kind.STRETCH))

    def _new_id(self, kind: Kind) -> str:
        return uuid.uuid5(uuid.NAMESPACE_OID, f"{self._salt}/{kind}/{self.seen}").hex

    def _on_began(self, source: GoalSource, goal: Began) -> None:
        self.seen += 1
        if source.has_unique_ids and self._is_stored(goal.id):
            return
        node_s = self._motion.node_s
        taking_over = self._planning() or node_s - self._given_up_s < _OVERTAKE_S
        stale_end = self._plan_end if taking_over and source.publishes_plans else None
        run_id = goal.id if source.has_unique_ids else self._new_id(goal.kind)
        run = self._runs.begin(run_id, source, goal, stale_end)
        if goal.target:
            run.update_goal()
        elif self._goal_pose and goal.kind is Kind.TO_POSE:
            (target, sent_s), self._goal_pose = self._goal_pose, None
            run.sent_goal = target if node_s - sent_s < _GOAL_POSE_S else None
        run.context, self._context = self._context, NO_CONTEXT
        early, self._early_plan = self._early_plan, None
        if early and node_s - early[1] < _OVERTAKE_S:
            run.plans.feed(early[0], 0.0)
        run.update_goal()

    def _on_ended(self, run: OpenRun, goal: Ended) -> None:
        run.nav_status, run.has_result = goal.status, goal.has_result
        self._runs.end(run, goal.ending, goal.warning)
        if goal.ending is not Outcome.ARRIVED and run.source.publishes_plans:
            self._given_up_s = self._motion.node_s

    def _on_underway(self, run: OpenRun, report: Underway) -> None:
        run.recoveries[report.id] = max(0, report.recoveries)
        self._locator.report(report.pose)
        if not run.course.on_map:
            run.follow()
        # Clocks of two machines can disagree on whether a status was old. This cannot.
        if run.maybe_late and report.running_s > 0:
            unseen_s = report.running_s - (self._motion.now_s - run.begin.time_s)
            run.late = unseen_s > (_OVERTAKE_S if run.late else LATE_BY_S)
            run.maybe_late = False
            run.update_goal()

    def _planning(self) -> list[OpenRun]:
        return [run for run in self._runs.open if run.source.publishes_plans]

    def _just_opened(self) -> OpenRun | None:
        runs = self._runs.with_goals()
        recent = runs and self._motion.node_s - runs[-1].opened_node_s < _OVERTAKE_S
        return runs[-1] if recent else None

    def on_context(self, context: Context) -> None:
        run = self._just_opened()
        if run and run.context is NO_CONTEXT:
            run.context = context
            run.update_goal()
        else:
            self._context = context

    def on_goal_pose(self, goal: obs.GoalPose) -> None:
        target, run = Target((goal.point,), goal.frame), self._just_opened()
        if run and run.kind is Kind.TO_POSE and not run.sent_goal and not run.plans.first:
            run.sent_goal = target
            run.update_goal()
        else:
            self._goal_pose = (target, self._motion.node_s)

    def on_plan(self, plan: obs.Plan) -> None:
        if not plan.points or not all(obs.is_position(*point) for point in plan.points):
            return
        node_s, planning = self._motion.node_s, self._planning()
        self._locator.name_map(plan.frame)
        repeated = self._plan_end and math.dist(self._plan_end, plan.points[-1]) <= SAME_END_M
        self._plan_end = plan.points[-1]
        self._early_plan = None if self._runs.with_goals() or repeated else (plan, node_s)
        # A goal for the other navigator is refused within milliseconds: the plan is not for it.
        owners = [
            run
            for run in planning
            if run.kind is planning[0].kind or node_s - run.opened_node_s > _OVERTAKE_S
        ] or self._runs.with_goals()
        for run in owners[-1:]:
            run.plans.feed(plan, node_s - run.opened_node_s)
            run.update_goal()
