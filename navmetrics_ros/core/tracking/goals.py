"""Nav2's status lists, read as goals that begin and end."""

from collections import deque
from dataclasses import dataclass

from navmetrics_ros.core.observations import GoalState, GoalStatus, Statuses
from navmetrics_ros.core.run import Outcome

_REMEMBERED = 50
_ACTIVE = (GoalState.ACCEPTED, GoalState.EXECUTING, GoalState.CANCELING)
_ENDINGS = {
    GoalState.SUCCEEDED: Outcome.ARRIVED,
    GoalState.CANCELED: Outcome.CANCELED,
    GoalState.ABORTED: Outcome.ABORTED,
}


@dataclass(frozen=True)
class Began:
    """`late`: its start was not seen. `first`: that is a guess from the first list heard."""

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
        self._listed = False
        self._known: set[str] = set()
        self._ended: deque[str] = deque(maxlen=_REMEMBERED)
        self._active: list[str] = []  # oldest first

    def adopt(self, goal_id: str) -> list[Began]:
        """A goal that only its feedback tells of, as in a bag that was cut in the middle of it."""
        if self._listed or self._active:
            return []
        self._known, self._active = {goal_id}, [goal_id]
        return [Began(goal_id, late=True, first=False)]

    def feed(self, statuses: Statuses) -> list[Began | Ended]:
        first, self._listed = not self._listed, True
        goals = {goal.id: goal for goal in statuses.goals if goal.state is not GoalState.UNKNOWN}
        new = [g for g in goals.values() if g.id not in self._known and g.id not in self._ended]
        new.sort(key=lambda goal: goal.stamp_s)
        self._known = set(goals)
        if first:
            # Finished goals are history, unless the list was sent because the last of them ended.
            just_ended = [] if statuses.latched or self._active else new[-1:]
            new = [goal for goal in new if goal.state in _ACTIVE] or just_ended

        events: list[Began | Ended] = []
        order = self._active + [goal.id for goal in new]
        self._active = [i for i in order if i in goals and goals[i].state in _ACTIVE]
        fresh = {goal.id: goal for goal in new}
        for index, goal_id in enumerate(order):
            if goal := fresh.get(goal_id):
                starting = goal is new[-1] and goal.state <= GoalState.EXECUTING
                late = (statuses.latched or not starting) if first else _slipped_by(goal, len(new))
                events.append(Began(goal_id, late, first and starting))
            if goal_id not in goals:
                events.append(Ended(goal_id, Outcome.ABORTED, GoalState.UNKNOWN))
            elif (state := goals[goal_id].state) in _ENDINGS:
                # The only sign of preemption: a newer goal is executing when this one aborts.
                replaced = any(newer in self._active for newer in order[index + 1 :])
                preempted = replaced and state is GoalState.ABORTED
                ending = Outcome.PREEMPTED if preempted else _ENDINGS[state]
                events.append(Ended(goal_id, ending, state))
        self._ended.extend(event.id for event in events if isinstance(event, Ended))
        return events


def _slipped_by(goal: GoalStatus, new_goals: int) -> bool:
    """The list has depth 1, so a goal refused at once may show only its end. Others were missed."""
    return goal.state not in _ACTIVE and (goal.state is GoalState.SUCCEEDED or new_goals > 2)
