"""Nav2's status lists, read as goals that begin and end."""

from dataclasses import dataclass

from navmetrics_ros.core.observations import GoalState, GoalStatus, Statuses
from navmetrics_ros.core.run import Outcome

_ACTIVE = (GoalState.ACCEPTED, GoalState.EXECUTING, GoalState.CANCELING)
_ENDINGS = {
    GoalState.SUCCEEDED: Outcome.ARRIVED,
    GoalState.CANCELED: Outcome.CANCELED,
    GoalState.ABORTED: Outcome.ABORTED,
}


@dataclass(frozen=True)
class Began:
    """`late`: its start was not seen. `first`: it is from the first list, so it may be late."""

    id: str
    late: bool
    first: bool


@dataclass(frozen=True)
class Ended:
    """`state` is UNKNOWN for a goal that its navigator no longer knows of."""

    id: str
    ending: Outcome
    state: GoalState


class GoalFollower:
    """Follows one action's goals."""

    def __init__(self) -> None:
        self._known: set[str] | None = None
        self._active: list[str] = []  # oldest first

    def feed(self, statuses: Statuses) -> list[Began | Ended]:
        first = self._known is None
        goals = {goal.id: goal for goal in statuses.goals if goal.state is not GoalState.UNKNOWN}
        new = [goal for goal in goals.values() if goal.id not in (self._known or ())]
        new.sort(key=lambda goal: goal.stamp_s)
        self._known = set(goals)
        if statuses.latched or (first and len(new) > 1):  # finished goals are history
            new = [goal for goal in new if goal.state in _ACTIVE]

        events: list[Began | Ended] = []
        order = self._active + [goal.id for goal in new]
        self._active = [i for i in order if i in goals and goals[i].state in _ACTIVE]
        fresh = {goal.id: goal for goal in new}
        for index, goal_id in enumerate(order):
            if goal_id in fresh:
                late = statuses.latched or _slipped_by(fresh[goal_id], len(new))
                events.append(Began(goal_id, late, first))
            if goal_id not in goals:
                events.append(Ended(goal_id, Outcome.ABORTED, GoalState.UNKNOWN))
            elif (state := goals[goal_id].state) in _ENDINGS:
                # The only sign of preemption: a newer goal is executing when this one aborts.
                replaced = any(newer in self._active for newer in order[index + 1 :])
                preempted = replaced and state is GoalState.ABORTED
                ending = Outcome.PREEMPTED if preempted else _ENDINGS[state]
                events.append(Ended(goal_id, ending, state))
        return events


def _slipped_by(goal: GoalStatus, new_goals: int) -> bool:
    """The list has depth 1, so a goal refused at once may show only its end. Others were missed."""
    return goal.state not in _ACTIVE and (goal.state is GoalState.SUCCEEDED or new_goals > 2)
