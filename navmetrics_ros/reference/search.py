"""Shortest paths on a grid of blocked cells, keeping whatever later queries can use."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import cKDTree

from navmetrics_ros.reference.arcs import Arcs, exposed_arcs
from navmetrics_ros.reference.exact import GoalTree, Path, TangentGraph, every
from navmetrics_ros.reference.grid import MapError
from navmetrics_ros.reference.roadmap import Corridors, Roadmap, prepare
from navmetrics_ros.reference.space import Bools, Floats, FreeSpace, Point

_GOALS_KEPT = 4
_LOCAL_ARCS = 1500
_LOCAL_TRIES = 3
_MOST_CHANGES = 200_000


class Search:
    """Finds paths between points where the disc fits. All lengths are in cells."""

    def __init__(self, blocked: Bools, radius: float) -> None:
        self._current = _Version(FreeSpace(blocked, radius))
        self._earlier: _Version | None = None
        self._changes: _Changes | None = None

    @property
    def space(self) -> FreeSpace:
        """Free space on the latest cells."""
        return self._current.space

    def update(self, blocked: Bools) -> None:
        """Follow a change to the cells, which keep their shape."""
        if np.array_equal(blocked, self.space.blocked):
            return
        if self._current.has_graph:
            self._earlier = self._current
        if self._earlier is not None:
            before = self._earlier.space.blocked
            if np.count_nonzero(before != blocked) > _MOST_CHANGES:
                self._earlier = None
            else:
                self._changes = _Changes(before, blocked, self.space.radius)
        self._current = _Version(FreeSpace(blocked, self.space.radius))

    def path(self, start: Point, goal: Point) -> Path | None:
        """The shortest path, or None if there is none."""
        if self.space.sees(start, goal):
            return Path(math.dist(start, goal), (start, goal))
        if self._earlier and self._changes and self._earlier.is_ready_for(start, goal):
            path = self._earlier.path(start, goal)
            if self._changes.leave_shortest(path):
                return path
        self._earlier = None  # so that two graphs are never in memory at once
        return self._current.path(start, goal)


class _Version:
    """One state of the cells, and the graphs built on it so far."""

    def __init__(self, space: FreeSpace) -> None:
        self.space = space
        self._arcs: Arcs | None = None
        self._refusal: str | None = None
        self._graph: TangentGraph | Roadmap | None = None
        self._trees: dict[Point, GoalTree | Corridors] = {}
        self._local: dict[Point, _Neighbourhood] = {}

    @property
    def has_graph(self) -> bool:
        return self._graph is not None or bool(self._local)

    def is_ready_for(self, start: Point, goal: Point) -> bool:
        """Whether `path` applies to these ends, and has a graph to start from."""
        ends_fit = self.space.sees(start, start) and self.space.sees(goal, goal)
        has_graph = self._graph is not None or goal in self._local
        return has_graph and ends_fit and not self.space.sees(start, goal)

    def path(self, start: Point, goal: Point) -> Path | None:
        """The shortest path between ends that do not see each other."""
        if self._graph is None:
            # A map that is about to change again may never repay the cost of the whole graph.
            arcs = self._exposed_arcs()
            if goal not in self._local and len(self._local) < _LOCAL_TRIES and len(arcs) > 0:
                self._local[goal] = _Neighbourhood(self.space, arcs, start, goal)
            if goal in self._local and (path := self._local[goal].path_from(start)):
                return path
            self._local.clear()
            self._graph = prepare(self.space, arcs)
        tree = self._trees.pop(goal, None) or self._graph.towards(goal)
        self._trees[goal] = tree
        if len(self._trees) > _GOALS_KEPT:
            del self._trees[next(iter(self._trees))]
        return tree.path_from(start)

    def _exposed_arcs(self) -> Arcs:
        if self._arcs is None and self._refusal is None:
            try:
                self._arcs = exposed_arcs(self.space)
            except MapError as error:
                self._refusal = str(error)
        if self._arcs is None:
            raise MapError(self._refusal)
        return self._arcs


class _Neighbourhood:
    """The exact graph within an ellipse around two points, which no short path can leave."""

    def __init__(self, space: FreeSpace, arcs: Arcs, start: Point, goal: Point) -> None:
        detour = _by_way_of(arcs.x, arcs.y, start, goal)
        count = min(len(arcs) // 3, _LOCAL_ARCS)
        order = np.argpartition(detour, count)
        self._start = start
        self._longest = float(detour[order[count]]) - 2 * space.radius
        self._tree = TangentGraph(space, arcs[order[:count]]).towards(goal)

    def path_from(self, start: Point) -> Path | None:
        """The shortest path, or None if one outside the ellipse might be shorter."""
        path = self._tree.path_from(start)
        if path is None or path.length + math.dist(start, self._start) > self._longest:
            return None
        return path


class _Changes:
    """The cells that differ between two versions of a map."""

    def __init__(self, before: Bools, after: Bools, radius: float) -> None:
        self._closed = cKDTree(np.argwhere(after & ~before)[:, ::-1] + 0.5)
        self._opened = np.argwhere(before & ~after)[:, ::-1] + 0.5
        self._margin = 1.01 * radius + 1.5  # allows for cell size, chords and the sampling below

    def leave_shortest(self, path: Path | None) -> bool:
        """Whether the earlier answer stands: nothing closed on it, and no short cut opened."""
        if path is None:
            return len(self._opened) == 0
        x, y = self._opened.T
        detour = _by_way_of(x, y, path.points[0], path.points[-1])
        if (detour < path.length + 2 * self._margin).any():
            return False
        gaps, _ = self._closed.query(every(1, path.points), distance_upper_bound=self._margin)
        return bool(np.isinf(gaps).all())


def _by_way_of(x: Floats, y: Floats, start: Point, goal: Point) -> Floats:
    """The straight-line distance from start to goal through each point."""
    distance: Floats = np.hypot(x - start[0], y - start[1]) + np.hypot(x - goal[0], y - goal[1])
    return distance
