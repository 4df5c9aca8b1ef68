"""Goals from navmetrics/start and navmetrics/stop."""

from collections.abc import Iterator
from typing import Any

from navmetrics_ros.core.goals.source import Began, Ended, GoalEvent, GoalSource, Target
from navmetrics_ros.core.observations import Start, Stop
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.warnings import Warn


class StartStopGoals(GoalSource):
    """The goals of any navigation stack. There is one at a time, so they need no ids."""

    def takes(self) -> dict[type, Any]:
        return {Start: self._on_start, Stop: lambda _: [Ended("", Outcome.ARRIVED)]}

    def _on_start(self, start: Start) -> Iterator[GoalEvent]:
        yield Ended("", Outcome.ABORTED, warning=Warn.NO_STOP())
        yield Began("", Kind.START, Target((start.point,), start.frame))
