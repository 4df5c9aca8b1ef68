"""Shortest paths on one grid of blocked cells, keeping whatever later queries can use."""

from __future__ import annotations

import math

import numpy as np

from navmetrics_ros.reference.arcs import exposed_arcs
from navmetrics_ros.reference.exact import GoalTree, Path, TangentGraph
from navmetrics_ros.reference.roadmap import Corridors, Roadmap, prepare
from navmetrics_ros.reference.space import Bools, FreeSpace, Point

_GOALS_KEPT = 4


class Search:
    """Finds paths between points where the disc fits. All lengths are in cells."""

    def __init__(self, blocked: Bools, radius: float) -> None:
        self.space = FreeSpace(blocked, radius)
        self._graph: TangentGraph | Roadmap | None = None
        self._trees: dict[Point, GoalTree | Corridors] = {}

    def update(self, blocked: Bools) -> None:
        """Follow a change to the cells."""
        if not np.array_equal(blocked, self.space.blocked):
            self._graph, self._trees = None, {}
            self.space = FreeSpace(blocked, self.space.radius)

    def path(self, start: Point, goal: Point) -> Path | None:
        """The shortest path, or None if there is none."""
        if self.space.sees(start, goal):
            return Path(math.dist(start, goal), (start, goal))
        if self._graph is None:
            self._graph = prepare(self.space, exposed_arcs(self.space))
        tree = self._trees.pop(goal, None) or self._graph.towards(goal)
        self._trees[goal] = tree
        if len(self._trees) > _GOALS_KEPT:
            del self._trees[next(iter(self._trees))]
        return tree.path_from(start)
