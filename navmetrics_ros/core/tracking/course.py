"""A run's places: its start, goal and track, in one frame."""

import math
from weakref import WeakSet

from navmetrics_ros.core.frames import Locator
from navmetrics_ros.core.geometry import Pin, moved
from navmetrics_ros.core.goals.source import Target
from navmetrics_ros.core.observations import Plan
from navmetrics_ros.core.run import Point

MAX_TRACK = 300
_VIA_PASSED_M = 0.7  # Nav2's default tree drops a via pose at this distance
Route = tuple[Point, ...]


class Course:
    """A run's places: in odometry's frame until something links the robot to the map."""

    def __init__(self, locator: Locator) -> None:
        self.on_map = False
        self.frame: str | None = None
        self.start: Point | None = None
        self.position: Point | None = None
        self.goals: tuple[Point, ...] = ()
        self.via: tuple[Point, ...] = ()
        self.track: list[Point] = []
        self.pins: WeakSet[Pin] = WeakSet()
        self._locator = locator
        self._targets: dict[str, Target] = {}
        self._placed: dict[str, Target] = {}
        self._passed = 0
        self.spacing_m = 0.08
        self.follow()

    def follow(self) -> None:
        """Note where the robot is now."""
        locator = self._locator
        if not self.on_map and (by := locator.correction()):
            self.on_map, self._placed = True, {}
            self.start = self.start and moved(by, self.start)
            self.track = [moved(by, point) for point in self.track]
            for pin in self.pins:
                pin.point = pin.point and moved(by, pin.point)
        position = locator.position(on_map=self.on_map)
        if position is None or locator.pose is None:
            return
        self.frame = locator.map_frame if self.on_map else locator.pose.frame
        self.position, self.start = position, self.start or position
        if not self.track or math.dist(self.track[-1], position) >= self.spacing_m:
            self.track.append(position)
            if len(self.track) >= MAX_TRACK:
                self.track, self.spacing_m = self.track[::2], self.spacing_m * 2
        if self.via[self._passed :] and math.dist(self.via[self._passed], position) < _VIA_PASSED_M:
            self._passed += 1
        if self._placed != self._targets:
            self.set_goals(self._targets)

    def restart(self) -> None:
        """The robot turned out to be elsewhere before it set off."""
        self.start, self.track = None, []
        self.follow()

    def set_goals(self, targets: dict[str, Target]) -> None:
        """Set the goals: `via`, and the first of the others whose frame can be reached."""
        self._targets = targets
        if targets == self._placed:
            return
        placed = {name: self._convert(target) for name, target in targets.items()}
        self.via = placed.pop("via", ())
        self.goals = next(filter(None, placed.values()), ())
        if all(placed.values()) and (self.via or "via" not in targets):
            self._placed = targets  # fixed from now on, though the localiser's corrections move

    def _convert(self, target: Target) -> tuple[Point, ...]:
        points = [self._locator.convert(p, target.frame, on_map=self.on_map) for p in target.goals]
        return tuple(p for p in points if p) if all(points) else ()

    def adopt(self, plan: Plan) -> None:
        """With nothing to place the robot on the map, the plan alone tells the start."""
        self.on_map, self.frame, self.start = True, plan.frame, plan.points[0]
        self.position, self.track, self._placed = None, [], {}
        for pin in self.pins:
            pin.point = None
        self.set_goals(self._targets)

    @property
    def goal(self) -> Point | None:
        """Of several goals, the one nearest the robot."""
        here = self.position or self.start or (0.0, 0.0)
        return min(self.goals, key=lambda goal: math.dist(goal, here), default=None)

    @property
    def goal_distance_m(self) -> float | None:
        goal = self.goal
        return math.dist(goal, self.position) if goal and self.position else None

    def routes(self) -> tuple[Route, ...]:
        """The whole route to each goal."""
        return tuple((self.start, *self.via, goal) for goal in self.goals) if self.start else ()

    def routes_left(self, *, arrived: bool = False) -> tuple[Route, ...]:
        via = () if arrived else self.via[self._passed :]
        return tuple((self.position, *via, goal) for goal in self.goals) if self.position else ()
