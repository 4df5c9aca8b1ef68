"""Goals from goal poses and plans alone, for a bag that was recorded without action status."""

from collections.abc import Iterator
from typing import Any

from navmetrics_ros.core import geometry
from navmetrics_ros.core.goals.source import GoalEvent, GoalSource, Sighted, Target
from navmetrics_ros.core.observations import GoalPose, Plan, is_position


class InferredGoals(GoalSource):
    """A goal shows whenever it is sent or planned for. Nothing announces its end."""

    publishes_plans = True

    def takes(self) -> dict[type, Any]:
        return {GoalPose: self._on_goal_pose, Plan: self._on_plan}

    def _on_goal_pose(self, goal: GoalPose) -> Iterator[GoalEvent]:
        if is_position(*goal.point):
            yield Sighted(Target((goal.point,), goal.frame))

    def _on_plan(self, plan: Plan) -> Iterator[GoalEvent]:
        if plan.points and all(is_position(*point) for point in plan.points):
            yield Sighted(Target(plan.points[-1:], plan.frame), geometry.length(plan.points))
