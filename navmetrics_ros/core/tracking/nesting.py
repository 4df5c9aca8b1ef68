"""Tells the goals that another goal sent to do its work, which are no runs of their own."""

import math

from navmetrics_ros.core.goals.source import NESTS_IN, Began, GoalSource
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.run import Kind
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.tracking.tracker import RunTracker

# Each action has a topic of its own, so an inner goal may show just outside its outer one.
_RACE_S = 0.5


class Nesting:
    """Knows which goals are active, including those that have no open run."""

    def __init__(self, motion: Motion, runs: RunTracker) -> None:
        self._motion, self._runs = motion, runs
        self._active: dict[str, Kind] = {}
        self._ended_node_s: dict[Kind, float] = {}

    def admit(self, source: GoalSource, goal: Began) -> bool:
        """False for an inner goal. An outer one displaces the inner runs that overtook it."""
        active = {*self._active.values(), *(run.kind for run in self._runs.open)}
        if not active.isdisjoint(NESTS_IN.get(goal.kind, ())):
            return False
        if source.has_unique_ids:
            self._active[goal.id] = goal.kind
        for run in self._runs.with_goals():
            young = self._motion.node_s - run.opened_node_s < _RACE_S
            if goal.kind in NESTS_IN.get(run.kind, ()) and (young or run.late or goal.late):
                self._runs.discard(run)
        return True

    def forget(self, goal_id: str) -> None:
        """The goal has ended."""
        if kind := self._active.pop(goal_id, None):
            self._ended_node_s[kind] = self._motion.node_s

    def trails(self, run: OpenRun) -> bool:
        """Whether it is the last inner goal of one that had just ended, and is over at once."""
        if run.kind is not Kind.FOLLOW_PATH:
            return False
        ended_s = max(self._ended_node_s.get(kind, -math.inf) for kind in NESTS_IN[run.kind])
        return run.opened_node_s - ended_s < _RACE_S > self._motion.node_s - run.opened_node_s
