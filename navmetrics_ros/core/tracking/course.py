"""A run's places: its start, goal and track, in one frame."""

import copy
import math
from weakref import WeakSet

from navmetrics_ros.core.geometry import Pin, moved
from navmetrics_ros.core.goals.source import Target
from navmetrics_ros.core.observations import Plan
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.ratios import VIA_PASSED_M
from navmetrics_ros.core.run import Point
from navmetrics_ros.core.tracking.shifts import Shifts

MAX_TRACK = 300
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
        self.shifts = Shifts()
        self._locator = locator
        self._targets: dict[str, Target] = {}
        self._placed: dict[str, Target] = {}
        self._passed = 0
        self._stopped = False
        self.spacing_m = 0.08
        self.follow()

    def follow(self, *, jumped: bool = False) -> float:
        """Note where the robot is now, and return how far it moved there without driving."""
        if self._stopped:
            return 0.0
        locator = self._locator
        by = locator.correction()
        if by and not self.on_map:
            self.on_map, self._placed = True, {}
            self.start = self.start and moved(by, self.start)
            self.track = [moved(by, point) for point in self.track]
            for pin in self.pins:
                pin.point = pin.point and moved(by, pin.point)
        if locator.pose is None or (self.on_map and by is None):
            return 0.0
        position, shift_m = locator.pose[1:3], 0.0
        if by:
            position, shift_m = moved(by, position), self.shifts.feed(by, position, jumped=jumped)
        self.frame = locator.map_frame if self.on_map else locator.pose.frame
        self.position, self.start = position, self.start or position
        if not self.track or math.dist(self.track[-1], position) >= self.spacing_m:
            self.track.append(position)
            if len(self.track) >= MAX_TRACK:
                self.track, self.spacing_m = self.track[::2], self.spacing_m * 2
        if self.via_left and math.dist(self.via_left[0], position) < VIA_PASSED_M:
            self._passed += 1
        if self._placed != self._targets:
            self.set_goals(self._targets)
        return shift_m

    def stopped(self) -> "Course":
        """A copy that ends here."""
        course = copy.copy(self)
        course.track, course.shifts, course.pins = self.track[:], copy.copy(self.shifts), WeakSet()
        course.follow()
        course.pins, course._stopped = self.pins, True
        return course

    def restart(self) -> None:
        """The robot turned out to be elsewhere before it set off."""
        self.start, self.track = None, []
        self.follow()
        self.shifts.clear()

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
    def via_left(self) -> tuple[Point, ...]:
        return self.via[self._passed :]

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
        via = () if arrived else self.via_left
        return tuple((self.position, *via, goal) for goal in self.goals) if self.position else ()
