"""A run's goal as its plans tell it. `/plan` has no goal id, so a plan may be another goal's."""

import math
from dataclasses import dataclass

from navmetrics_ros.core.observations import Plan
from navmetrics_ros.core.run import Point

SAME_END_M = 0.15
# After a preemption the navigator may plan once more for the old goal before it turns to the new.
HANDOVER_S = 1.5
ELSEWHERE_M = 1.5  # farther than a planner moves a goal, or a robot drives before its first plan
_JOIN_M = 0.3
_MAX_ENDS = 16


@dataclass(eq=False)
class _End:
    """The plans that end at one place. `age_s` is the run's when the first came."""

    first: Plan
    latest: Plan
    doubted: bool
    age_s: float

    @property
    def point(self) -> Point:
        return self.first.points[-1]


class PlanLog:
    """A run's plans. `stale_end` is where those of a goal that it took over from ended."""

    def __init__(self, stale_end: Point | None) -> None:
        self.stale_age_s: float | None = None  # the run's, when a plan last ended there
        self._stale_end = stale_end
        self._ends: list[_End] = []
        self._chosen: _End | None = None
        self._last: tuple[Plan, float] | None = None

    def feed(self, plan: Plan, age_s: float, position: Point | None = None) -> Plan:
        """Returns the plan, with any pieces that it continues."""
        plan = self._with_pieces(plan, age_s, position)
        self._last, point = (plan, age_s), plan.points[-1]
        stale = self._stale_end is not None and _near(self._stale_end, point)
        self.stale_age_s = age_s if stale else None
        end = next((e for e in self._ends if _near(e.point, point)), None)
        if end is None:
            end = _End(plan, plan, stale, age_s)
            self._ends[_MAX_ENDS - 1 :] = [end]
        end.latest = plan
        if age_s > HANDOVER_S:
            end.doubted = False
        if self._chosen is None and not end.doubted:
            self._chosen = end
        return plan

    def _with_pieces(self, plan: Plan, age_s: float, position: Point | None) -> Plan:
        """Nav2's route trees publish the route, the first mile and the last mile apart."""
        if self._last is None or age_s - self._last[1] > HANDOVER_S:
            return plan
        piece = self._last[0]
        for head, tail in ((piece, plan), (plan, piece)):
            joint, here = head.points[-1], position or head.points[0]
            # A new plan always begins at the robot, even when that is where the last one ended.
            if math.dist(joint, tail.points[0]) <= _JOIN_M < math.dist(joint, here) - _JOIN_M:
                self._ends = [end for end in self._ends if end.first is not piece]
                self._chosen = self._chosen if self._chosen in self._ends else None
                return Plan(head.points + tail.points, plan.frame)
        return plan

    def conclude(self, position: Point | None, radius_m: float) -> None:
        """The navigator declared success at `position`, which settles whose plans were whose."""
        if not self._ends:
            return
        self._chosen = self._chosen or self._ends[0]
        if position and math.dist(self._chosen.point, position) > radius_m:
            self._chosen = min(self._ends, key=lambda end: math.dist(end.point, position))

    def has_legs(self, duration_s: float) -> bool:
        """Whether a plan set out from an earlier one's end, and was not the next goal's."""
        ends = [end for end in self._ends if not end.doubted and end.age_s < duration_s - 1.0]
        return any(
            math.dist(earlier.point, later.first.points[0]) < ELSEWHERE_M / 2
            and math.dist(earlier.point, later.point) > ELSEWHERE_M
            for index, earlier in enumerate(ends)
            for later in ends[index + 1 :]
        )

    @property
    def first(self) -> Plan | None:
        return self._chosen.first if self._chosen else None

    @property
    def latest(self) -> Plan | None:
        return self._chosen.latest if self._chosen else None


def _near(a: Point, b: Point) -> bool:
    return math.dist(a, b) <= SAME_END_M
