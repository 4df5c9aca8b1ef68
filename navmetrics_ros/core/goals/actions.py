"""Goals from the status lists of Nav2's actions and of ROS 1's move_base."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from navmetrics_ros.core.goals.source import (
    LATE_BY_S,
    Abandoned,
    Began,
    Ended,
    GoalEvent,
    GoalSource,
    Underway,
)
from navmetrics_ros.core.observations import Feedback, GoalState, GoalStatus, ServerGone, Statuses
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.warnings import Warn

# Those whose feedback and result are read too, with their types.
ACTIONS = {Kind.TO_POSE: "NavigateToPose", Kind.THROUGH_POSES: "NavigateThroughPoses"}
_REMEMBERED = 50
_ACTIVE = (GoalState.ACCEPTED, GoalState.EXECUTING, GoalState.CANCELING)
_ENDINGS = {
    GoalState.SUCCEEDED: Outcome.ARRIVED,
    GoalState.CANCELED: Outcome.CANCELED,
    GoalState.ABORTED: Outcome.ABORTED,
    GoalState.PREEMPTED: Outcome.PREEMPTED,
}


class _ActionGoals(GoalSource):
    """The goals of some actions, whoever sends them."""

    checks_arrival = publishes_plans = True
    kinds: tuple[Kind, ...]

    def __init__(self) -> None:
        self._actions = {kind: _Action() for kind in self.kinds}

    def takes(self) -> dict[type, Any]:
        return {Statuses: self._read, ServerGone: self._read}

    def _read(self, told: Statuses | ServerGone) -> Iterable[GoalEvent]:
        if (action := self._actions.get(told.kind)) is None:
            return ()
        return action.on_statuses(told) if isinstance(told, Statuses) else action.on_gone()


class Nav2Goals(_ActionGoals):
    """Nav2's actions that drive the robot to a place."""

    has_unique_ids = True
    kinds = (*ACTIONS, Kind.FOLLOW_PATH, Kind.DOCK)

    def takes(self) -> dict[type, Any]:
        return {**super().takes(), Feedback: lambda it: self._actions[it.kind].on_feedback(it)}


class MoveBaseGoals(_ActionGoals):
    """ROS 1's move_base. Its goals are named by whoever sends them."""

    kinds = (Kind.MOVE_BASE,)


class _Action:
    """What is known of one action's goals."""

    def __init__(self) -> None:
        self._listed = False
        self._known: set[str] = set()
        self._ended: deque[str] = deque(maxlen=_REMEMBERED)
        self._active: list[str] = []  # oldest first

    def on_gone(self) -> list[GoalEvent]:
        return [Abandoned(goal_id) for goal_id in self._active]

    def on_feedback(self, feedback: Feedback) -> Iterator[GoalEvent]:
        goal_id = feedback.goal_id
        # Only its feedback tells of a goal in a bag that was cut in the middle of it.
        if feedback.navigation_s > LATE_BY_S and not (self._listed or self._active):
            self._known, self._active = {goal_id}, [goal_id]
            yield Began(goal_id, feedback.kind, status="executing", late=True)
        yield Underway(goal_id, feedback.recoveries, feedback.navigation_s, feedback.pose)

    def on_statuses(self, statuses: Statuses) -> Iterator[GoalEvent]:
        first, self._listed = not self._listed, True
        goals = {goal.id: goal for goal in statuses.goals if goal.state is not GoalState.UNKNOWN}
        new = [g for g in goals.values() if g.id not in self._known and g.id not in self._ended]
        new.sort(key=lambda goal: goal.stamp_s)
        self._known = set(goals)
        if first:
            # Finished goals are history, unless the list was sent because the last of them ended.
            just_ended = [] if statuses.latched or self._active else new[-1:]
            new = [goal for goal in new if goal.state in _ACTIVE] or just_ended

        order = self._active + [goal.id for goal in new]
        self._active = [i for i in order if i in goals and goals[i].state in _ACTIVE]
        fresh = {goal.id: goal for goal in new}
        for index, goal_id in enumerate(order):
            if goal := fresh.get(goal_id):
                starting = goal is new[-1] and goal.state <= GoalState.EXECUTING
                late = (statuses.latched or not starting) if first else _slipped_by(goal, len(new))
                yield Began(goal_id, statuses.kind, None, "executing", late, first and starting)
            if goal_id not in goals:
                self._ended.append(goal_id)
                yield Ended(goal_id, Outcome.ABORTED, warning=Warn.NAVIGATOR_RESTARTED())
            elif (state := goals[goal_id].state) in _ENDINGS:
                # Nav2's only sign of preemption: a newer goal is executing when this one aborts.
                replaced = any(newer in self._active for newer in order[index + 1 :])
                preempted = replaced and state is GoalState.ABORTED
                ending = Outcome.PREEMPTED if preempted else _ENDINGS[state]
                self._ended.append(goal_id)
                yield Ended(goal_id, ending, state.name.lower(), None, statuses.kind in ACTIONS)


def _slipped_by(goal: GoalStatus, new_goals: int) -> bool:
    """The list has depth 1, so a goal refused at once may show only its end. Others were missed."""
    return goal.state not in _ACTIVE and (goal.state is GoalState.SUCCEEDED or new_goals > 2)
