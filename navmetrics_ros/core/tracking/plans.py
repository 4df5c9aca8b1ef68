"""A run's goal as its plans tell it. `/plan` has no goal id, so a plan may be another goal's."""

import math
from dataclasses import dataclass

from navmetrics_ros.core.observations import Plan
from navmetrics_ros.core.run import Point

SAME_END_M = 0.15
# After a preemption the navigator may plan once more for the old goal before it turns to the new.
HANDOVER_S = 1.5
_MAX_ENDS = 16


@dataclass
class _End:
    """The plans that end at one place."""

    first: Plan
    latest: Plan
    doubted: bool


class PlanLog:
    """A run's plans. `stale_end` is where those of a goal that it took over from ended."""

    def __init__(self, stale_end: Point | None) -> None:
        self._stale_end = stale_end
        self._ends: list[_End] = []
        self._chosen: _End | None = None

    def feed(self, plan: Plan, age_s: float) -> None:
        point = plan.points[-1]
        end = next((e for e in self._ends if _near(e.first.points[-1], point)), None)
        if end is None:
            end = _End(plan, plan, self._stale_end is not None and _near(self._stale_end, point))
            self._ends[_MAX_ENDS - 1 :] = [end]
        end.latest = plan
        if age_s > HANDOVER_S:
            end.doubted = False
        if self._chosen is None and not end.doubted:
            self._chosen = end

    def conclude(self, position: Point | None, radius_m: float) -> None:
        """The navigator declared success at `position`, which settles whose plans were whose."""
        if not self._ends:
            return
        self._chosen = self._chosen or self._ends[0]
        if position and math.dist(self._chosen.first.points[-1], position) > radius_m:
            self._chosen = min(self._ends, key=lambda e: math.dist(e.first.points[-1], position))

    @property
    def first(self) -> Plan | None:
        return self._chosen.first if self._chosen else None

    @property
    def latest(self) -> Plan | None:
        return self._chosen.latest if self._chosen else None


def _near(a: Point, b: Point) -> bool:
    return math.dist(a, b) <= SAME_END_M
