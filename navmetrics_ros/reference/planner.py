"""The shortest path for a disc-shaped robot on an occupancy map, in metres."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from navmetrics_ros.reference.grid import MapError, OccupancyMap, blocked_cells, check_size
from navmetrics_ros.reference.search import Search
from navmetrics_ros.reference.snap import nearest_fit, off_the_wall
from navmetrics_ros.reference.space import POINT_RADIUS, Point


@dataclass(frozen=True)
class Route:
    """A shortest route, or with `length_m` None the `reason` that there is none.

    `snapped_m` is the part of the length spent moving ends away from walls.
    """

    length_m: float | None
    points: tuple[Point, ...] = ()
    reason: str | None = None
    snapped_m: float = 0.0


class _NoRouteError(Exception):
    """Carries the reason out to `Planner.route`."""


class Planner:
    """Answers shortest-path queries on one map, which may change. Not thread-safe.

    Work is done when a query first needs it, and kept: for the map, and for the latest goals.
    """

    def __init__(
        self,
        grid: OccupancyMap,
        *,
        radius_m: float,
        allow_unknown: bool = False,
        keepout: OccupancyMap | None = None,
        snap_m: float = 0.5,
    ) -> None:
        for name, value in (("the robot's radius", radius_m), ("the snap distance", snap_m)):
            if not (math.isfinite(value) and value >= 0):
                raise MapError(f"{name} must be 0 or more metres, not {value}")
        self._radius_m, self._snap_m = radius_m, snap_m
        self._allow_unknown, self._keepout = allow_unknown, keepout
        self._grid = grid
        self._search: Search | None = None
        self.update(grid)

    def update(self, grid: OccupancyMap) -> None:
        """Use this map from the next query on. The call itself does no work."""
        check_size(grid.cells.shape[1], grid.cells.shape[0])
        self._latest = grid

    def route(self, points: Sequence[Point]) -> Route:
        """The shortest route from the first point to the last, through the others in order."""
        if len(points) < 2:
            raise ValueError("a route needs a start and a goal")
        search = self._current_search()
        names = ["the start", *(f"via point {i}" for i in range(1, len(points) - 1)), "the goal"]
        try:
            stops = [self._stop(search, *named) for named in zip(names, points, strict=True)]
            legs = [self._leg(search, *pair) for pair in itertools.pairwise(stops)]
        except (_NoRouteError, MapError) as error:
            return Route(None, reason=str(error))
        drawn = [point for leg in legs for point in leg.points]
        return Route(
            length_m=sum(leg.length_m or 0.0 for leg in legs),
            points=tuple(point for point, _ in itertools.groupby(drawn)),
            snapped_m=sum(leg.snapped_m for leg in legs),
        )

    def _current_search(self) -> Search:
        old, new = self._grid, self._latest
        if self._search is None or new is not old:
            cells = blocked_cells(new, allow_unknown=self._allow_unknown, keepout=self._keepout)
            blocked = np.pad(cells, 1, constant_values=True)  # nothing is known beyond the edge
            same_frame = (new.origin, new.resolution_m) == (old.origin, old.resolution_m)
            if self._search and same_frame and blocked.shape == self._search.space.blocked.shape:
                self._search.update(blocked)
            else:
                self._search = None  # frees the old map's memory before the new one needs it
                # A message's resolution is a float32; rounding keeps an exact fit a fit.
                self._search = Search(blocked, round(self._radius_m / new.resolution_m, 5))
            self._grid = new
        return self._search

    def _stop(self, search: Search, name: str, point_m: Point) -> _LegEnd:
        grid, space = self._grid, search.space
        point_m = (float(point_m[0]), float(point_m[1]))
        label = f"{name} ({point_m[0]:.2f}, {point_m[1]:.2f})"
        x, y = ((point_m[i] - grid.origin[i]) / grid.resolution_m + 1 for i in (0, 1))
        height, width = grid.cells.shape
        if not (1 <= x <= width + 1 and 1 <= y <= height + 1):
            raise _NoRouteError(f"{label} is outside the map")
        if space.sees((x, y), (x, y)):
            return _LegEnd(label, point_m, (x, y), (x, y))
        asked = off_the_wall(space, (x, y))
        if asked is None:
            value = grid.cells[min(int(y), height) - 1, min(int(x), width) - 1]
            raise _NoRouteError(f"{label} is in {self._name_of_blockage(int(value))}")
        if space.sees(asked, asked):
            return _LegEnd(label, point_m, asked, asked)
        moved = nearest_fit(space, asked, self._snap_m / grid.resolution_m)
        if moved is None:
            raise _NoRouteError(
                f"{label} has no room for a robot of radius {self._radius_m:g} m "
                f"within {self._snap_m:g} m"
            )
        return _LegEnd(label, point_m, asked, moved)

    def _name_of_blockage(self, occupancy: int) -> str:
        if occupancy < 0 and not self._allow_unknown:
            return "unknown space (see reference.allow_unknown)"
        return "an obstacle" if occupancy >= 100 or self._keepout is None else "a keep-out zone"

    def _leg(self, search: Search, start: _LegEnd, goal: _LegEnd) -> Route:
        scale_m = self._grid.resolution_m
        snapped = math.dist(start.asked, start.free) + math.dist(goal.asked, goal.free)
        # A docked robot that is at its goal need not back out and in again.
        if math.dist(start.asked, goal.asked) <= snapped and search.space.sees(
            start.asked, goal.asked, radius=POINT_RADIUS
        ):
            return Route(math.dist(start.point_m, goal.point_m), (start.point_m, goal.point_m))
        path = search.path(start.free, goal.free)
        if path is None:
            raise _NoRouteError(
                f"no path from {start.label} to {goal.label} "
                f"for a robot of radius {self._radius_m:g} m"
            )
        inner = path.points[
            start.asked == start.free : len(path.points) - (goal.asked == goal.free)
        ]
        left_m, bottom_m = self._grid.origin
        between = [(left_m + (x - 1) * scale_m, bottom_m + (y - 1) * scale_m) for x, y in inner]
        return Route(
            length_m=(path.length + snapped) * scale_m,
            points=(start.point_m, *between, goal.point_m),
            snapped_m=snapped * scale_m,
        )


@dataclass(frozen=True)
class _LegEnd:
    """An end of a leg: as given, the same in cells, and the nearest place where the disc fits."""

    label: str
    point_m: Point
    asked: Point
    free: Point
