"""Opens and ends runs as the goal sources say, and finds each its context, goal pose and plans."""

import math
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from navmetrics_ros.core import geometry
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import Context
from navmetrics_ros.core.goals.source import (
    LATE_BY_S,
    Abandoned,
    Began,
    Ended,
    GoalEvent,
    GoalSource,
    Sighted,
    Target,
    Underway,
)
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.run import Kind, Outcome, Point
from navmetrics_ros.core.tracking.inference import Inference
from navmetrics_ros.core.tracking.nesting import Nesting
from navmetrics_ros.core.tracking.open_run import NO_CONTEXT, OpenRun
from navmetrics_ros.core.tracking.plans import ELSEWHERE_M, SAME_END_M
from navmetrics_ros.core.tracking.silence import SilenceWatch
from navmetrics_ros.core.tracking.tracker import RunTracker

_OVERTAKE_S = 0.1  # a message may overtake one on another topic that was sent just before it
_GOAL_POSE_S = 2.0
_REMEMBERED_STARTS = 1000  # more than can come while a latched context is fetched
_PATH_AHEAD_S = 60.0  # a path is planned first, and then sent to follow_path
_FROM_GOAL_POSE = (Kind.TO_POSE, Kind.MOVE_BASE)


class GoalFollower:
    """Matches goals with the messages that come just before or after them."""

    def __init__(
        self,
        motion: Motion,
        locator: Locator,
        runs: RunTracker,
        silence: SilenceWatch,
        inference: Inference,
        salt: str,
        is_stored: Callable[[str], bool],
    ) -> None:
        self.seen = 0
        self._numbered = 0
        self._inference = inference
        self._silence, self._nesting = silence, Nesting(motion, runs)
        self._motion, self._locator, self._runs = motion, locator, runs
        self._salt, self._is_stored = salt, is_stored
        self._context = NO_CONTEXT
        self._starts: deque[tuple[float, str]] = deque(maxlen=_REMEMBERED_STARTS)  # date, run's id
        self._goal_pose: tuple[Target, float] | None = None
        self._early_plan: tuple[obs.Plan, float] | None = None
        self._plan_end: Point | None = None
        self._plan_repeated = False  # the last plan ended where the one before did
        self._given_up_s = float("-inf")

    def feed(
        self, source: GoalSource, read: Callable[[Any], Iterable[GoalEvent]], observation: object
    ) -> None:
        for event in read(observation):
            if isinstance(event, Began):
                self._on_began(source, event)
            elif isinstance(event, Sighted):
                self._on_sighted(source, event)
            else:
                self._on_news(source, event)

    def _on_news(self, source: GoalSource, event: Underway | Ended | Abandoned) -> None:
        # An end that comes with a warning is our own conclusion, and no word from the navigator.
        if isinstance(event, Underway) or (isinstance(event, Ended) and not event.warning):
            for run in [run for run in self._silence.abandoned if run.goal_id == event.id]:
                self._silence.abandoned.remove(run)
                if run not in self._runs.open:
                    self._runs.reopen(run)
        for run in [r for r in self._runs.open if r.source is source and r.goal_id == event.id]:
            if isinstance(event, Underway):
                self._on_underway(run, event)
            elif isinstance(event, Abandoned):
                self._silence.end_abandoned(run)
            elif self._nesting.trails(run):
                self._runs.discard(run)
            else:
                self._on_ended(run, event)
        if not isinstance(event, Underway):
            self._nesting.forget(event.id)

    def _on_sighted(self, source: GoalSource, seen: Sighted) -> None:
        under_way = self._planning()
        if not self._inference.takes(seen):
            if under_way and under_way[0].ending is Outcome.PREEMPTED:
                self._given_up_s = self._motion.node_s
            late = not (seen.sent or self.seen) and self._motion.moving
            self._on_began(source, Began("", Kind.INFERRED, None, None, late))
            self._inference.watch(self._runs.open[-1])
        self._inference.note(seen)

    def begin_stretch(self) -> OpenRun:
        """Open a run that has no goal."""
        return self._runs.begin(self._new_id(Kind.STRETCH), GoalSource(), Began("", Kind.STRETCH))

    def _new_id(self, kind: Kind) -> str:
        return uuid.uuid5(uuid.NAMESPACE_OID, f"{self._salt}/{kind}/{self._numbered}").hex

    def _on_began(self, source: GoalSource, goal: Began) -> None:
        if not self._nesting.admit(source, goal):
            return
        self.seen += 1
        # A bag scored again must give the ids that it gave before, when these were not counted.
        self._numbered += goal.kind not in (Kind.FOLLOW_PATH, Kind.DOCK)
        if source.has_unique_ids and self._is_stored(goal.id):
            return
        node_s = self._motion.node_s
        taking_over = self._planning() or node_s - self._given_up_s < _OVERTAKE_S
        stale_end = self._plan_end if taking_over and source.publishes_plans else None
        run_id = goal.id if source.has_unique_ids else self._new_id(goal.kind)
        run = self._runs.begin(run_id, source, goal, stale_end)
        self._starts.append((run.opened_wall_s, run.id))
        if goal.target:
            run.update_goal()
        elif self._goal_pose and goal.kind in _FROM_GOAL_POSE:
            (target, sent_s), self._goal_pose = self._goal_pose, None
            run.sent_goal = target if node_s - sent_s < _GOAL_POSE_S else None
        run.context, self._context = self._context, NO_CONTEXT
        early, self._early_plan = self._early_plan, None
        if early and self._is_for(run, early[0], node_s - early[1]):
            run.plans.feed(early[0], 0.0)
        run.update_goal()

    def _is_for(self, run: OpenRun, plan: obs.Plan, age_s: float) -> bool:
        """Whether a plan that came while no goal was open was made for this one."""
        if run.kind is not Kind.FOLLOW_PATH:
            return age_s < _OVERTAKE_S and not self._plan_repeated and run.kind is not Kind.DOCK
        here = run.course.position if run.course.frame == plan.frame else None
        from_here = here is not None and math.dist(here, plan.points[0]) < ELSEWHERE_M / 2
        trailing = self._plan_repeated and geometry.length(plan.points) < ELSEWHERE_M / 2
        return age_s < (_PATH_AHEAD_S if from_here else _GOAL_POSE_S) and not trailing

    def _on_ended(self, run: OpenRun, goal: Ended) -> None:
        run.nav_status, run.has_result = goal.status, goal.has_result
        self._runs.end(run, goal.ending, goal.warning)
        if goal.ending is not Outcome.ARRIVED and run.source.publishes_plans:
            self._given_up_s = self._motion.node_s

    def _on_underway(self, run: OpenRun, report: Underway) -> None:
        run.reports, run.heard_s = run.reports + 1, self._motion.now_s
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
        if runs and self._motion.overdue_s:
            return runs[-1] if runs[-1].edge_missed_s else None
        recent = runs and self._motion.node_s - runs[-1].opened_node_s < _OVERTAKE_S
        return runs[-1] if recent else None

    def on_context(self, context: Context) -> None:
        run = self._just_opened()
        if since := [run_id for wall_s, run_id in self._starts if wall_s > context.due_wall_s]:
            self._on_late_context(context, since[0])
        elif run and run.context is NO_CONTEXT:
            run.context = context
            run.update_goal()
        else:
            self._context = context

    def _on_late_context(self, context: Context, run_id: str) -> None:
        """Its goal overtook it. If that run is over, it must not label the next one."""
        for run in self._runs.open:
            newest = run.context is NO_CONTEXT or run.context.due_wall_s <= context.due_wall_s
            if run.id == run_id and newest:
                run.context = context
                run.update_goal()

    def on_goal_pose(self, goal: obs.GoalPose) -> None:
        target, run = Target((goal.point,), goal.frame), self._just_opened()
        if run and run.kind in _FROM_GOAL_POSE and not run.sent_goal and not run.plans.first:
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
        self._plan_end, self._plan_repeated = plan.points[-1], bool(repeated)
        self._early_plan = None if self._runs.with_goals() else (plan, node_s)
        # A goal for the other navigator is refused within milliseconds: the plan is not for it.
        owners = [
            run
            for run in planning
            if run.kind is planning[0].kind or node_s - run.opened_node_s > _OVERTAKE_S
        ] or self._runs.with_goals()
        for run in owners[-1:]:
            run.heard_s = self._motion.now_s
            if run.kind is not Kind.DOCK:  # its plans end where the approach begins
                position = run.course.position if run.course.frame == plan.frame else None
                self._plan_end = run.plans.feed(plan, node_s - run.opened_node_s, position).points[
                    -1
                ]
                run.update_goal()
