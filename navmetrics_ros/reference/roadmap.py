"""Shortest paths on maps with too many corners to join every pair.

A roadmap of short tangents, with relay points to carry a path across open floor and along flat
walls, finds the corners that can matter. The exact search then runs on those alone.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from navmetrics_ros.reference.arcs import Arcs
from navmetrics_ros.reference.exact import GoalTree, Path, TangentGraph, first_free
from navmetrics_ros.reference.space import Floats, FreeSpace, Ints, Point
from navmetrics_ros.reference.tangents import (
    Spokes,
    free_tangents,
    opposite,
    pair_distances,
    position,
    spokes,
)

EXACT_PAIRS = 3_000_000

_ROADMAP_PAIRS = 3_000_000
_REFINING_PAIRS = 500_000
_RELAYS_IN_REACH = 5  # gives headings at most 14 degrees apart, or 0.8 % of extra length
_DETOUR = 0.005
_CORRIDOR_ARCS = 1500
_SAMPLES = 48


def prepare(space: FreeSpace, arcs: Arcs) -> TangentGraph | Roadmap:
    """The exact graph where it is affordable, else a roadmap."""
    if math.isinf(affordable_reach(arcs, EXACT_PAIRS)):
        return TangentGraph(space, arcs)
    reach = min(affordable_reach(arcs, _ROADMAP_PAIRS), max(space.blocked.shape) / 8)
    return Roadmap(space, arcs, max(reach, 16 + 5 * space.radius))


def affordable_reach(arcs: Arcs, pairs: int) -> float:
    """The distance within which about this many pairs of arcs may have a common tangent."""
    if len(arcs) ** 2 <= 2 * pairs:
        return math.inf
    distances = pair_distances(arcs, _SAMPLES)
    allowed = 2 * pairs * _SAMPLES // len(arcs)
    return float(distances[allowed]) if allowed < len(distances) else math.inf


class Roadmap:
    """A graph with one vertex a track, whose lengths run between the middles of arcs.

    Unlike the exact graph it lets a path turn away from an arc, as a chain of short lines must
    in order to stand in for a long one.
    """

    def __init__(self, space: FreeSpace, corners: Arcs, reach: float) -> None:
        self.space, self.reach = space, reach
        near_walls = corners + _wall_relays(space, max(int(reach / 3), 1))
        relays, spacing = _floor_relays(space, reach / _RELAYS_IN_REACH)
        self.arcs = near_walls + relays
        self._reaches = np.concatenate(
            [np.full(len(near_walls), reach), spacing * (_RELAYS_IN_REACH + 0.01)]
        )
        self._index = cKDTree(np.column_stack([self.arcs.x, self.arcs.y]))
        self._matrix = self._connect()

    def towards(self, goal: Point) -> Corridors:
        """Prepare for one goal and every start."""
        return Corridors(self, goal)

    def spokes(self, point: Point) -> tuple[Spokes, Floats]:
        """The lines from a point onto the roadmap, and their lengths to the tracks' middles."""
        gap, nearest = self._index.query(point)
        reach = gap + 2 * self._reaches[nearest]
        near = np.array(self._index.query_ball_point(point, reach), dtype=np.intp)
        lines = spokes(self.arcs, point, near)
        return lines, np.maximum(lines.length - self.space.radius * lines.angle, 0)

    def spread(self, point: Point, limit: float = math.inf) -> tuple[Floats, Ints]:
        """The distance from a point to each track, and the track before it on the way."""
        lines, lengths = self.spokes(point)
        free = lines.free(self.space, self.arcs)
        roads = self._matrix
        root = roads.shape[0]
        starts = np.append(roads.indptr, roads.nnz + np.count_nonzero(free)).astype(np.int32)
        heads = np.concatenate([roads.indices, lines.track[free].astype(np.int32)])
        weights = np.concatenate([roads.data, lengths[free] + 1e-9])
        matrix = csr_matrix((weights, heads, starts), shape=(root + 1, root + 1))
        distance, previous = dijkstra(matrix, indices=root, return_predecessors=True, limit=limit)
        return distance[:root], np.where(previous[:root] == root, -1, previous[:root])

    def _connect(self) -> csr_matrix:
        tails, heads, weights = [], [], []
        for lines in free_tangents(self.space, self.arcs, self._reaches):
            weight = lines.length + self.space.radius * (lines.leave - lines.arrive)
            tails += [lines.source, opposite(self.arcs, lines.target)]
            heads += [lines.target, opposite(self.arcs, lines.source)]
            # Only the S-bend through a very tight gap comes out below zero.
            weights += [np.maximum(weight, 1e-9).astype(np.float32)] * 2
        ends = np.concatenate(tails), np.concatenate(heads)
        del tails, heads
        return csr_matrix((np.concatenate(weights), ends), shape=(2 * len(self.arcs),) * 2)


class Corridors:
    """Paths to one goal: the roadmap's, made exact within the corridor around it."""

    def __init__(self, roadmap: Roadmap, goal: Point) -> None:
        self._roadmap, self._goal = roadmap, goal
        self._distance, self._previous = roadmap.spread(goal)
        self._corridor: GoalTree | None = None

    def path_from(self, start: Point) -> Path | None:
        """The shortest path found that touches at least one arc or relay, or None."""
        roadmap = self._roadmap
        lines, lengths = roadmap.spokes(start)
        tracks = opposite(roadmap.arcs, lines.track)
        total = self._distance[tracks] + lengths
        best = first_free(roadmap.space, roadmap.arcs, lines, total)
        if best is None:
            return None
        estimate = float(total[best])
        # A robot under way stays in its corridor, which then still beats the roadmap.
        path = self._corridor.path_from(start) if self._corridor else None
        if path is None or path.length > estimate * (1 + 1e-4):
            self._corridor = self._refine(start, int(tracks[best]), estimate)
            path = self._corridor.path_from(start)
        return path

    def _refine(self, start: Point, last: int, estimate: float) -> GoalTree:
        roadmap, arcs = self._roadmap, self._roadmap.arcs
        tracks = [last]
        while self._previous[tracks[-1]] >= 0:
            tracks.append(int(self._previous[tracks[-1]]))
        route = np.array(tracks[::-1])

        limit = estimate * (1 + _DETOUR)
        from_start, _ = roadmap.spread(start, limit)
        through = (self._distance.reshape(-1, 2) + from_start.reshape(-1, 2)[:, ::-1]).min(axis=1)
        near = np.flatnonzero((through <= limit) & (arcs.radius > 0))
        near = near[np.argsort(through[near])[: _CORRIDOR_ARCS + 3 * len(route)]]
        chosen = arcs[np.union1d(near, route >> 1)]
        chosen += _slack_turns(arcs, route, self._goal, start)

        hops = np.hypot(np.diff(arcs.x[route >> 1]), np.diff(arcs.y[route >> 1]))
        needed = float(hops.max(initial=0)) + 2 * roadmap.space.radius + 1
        reach = max(affordable_reach(chosen, _REFINING_PAIRS), needed)
        return TangentGraph(roadmap.space, chosen, reach).towards(self._goal)


def _slack_turns(arcs: Arcs, route: Ints, start: Point, end: Point) -> Arcs:
    """Points where a route turns away from an arc. With them the exact graph holds the route."""
    arc, side = route >> 1, 1 - 2 * (route & 1)
    dx = np.diff(np.concatenate([[start[0]], arcs.x[arc], [end[0]]]))
    dy = np.diff(np.concatenate([[start[1]], arcs.y[arc], [end[1]]]))
    offset = np.diff(np.concatenate([[0], side * arcs.radius[arc], [0]]))
    length = np.sqrt(np.maximum(dx * dx + dy * dy - offset * offset, 0))
    heading = np.arctan2(dy, dx) - np.arctan2(offset, length)
    slack = np.flatnonzero((side * np.sin(np.diff(heading)) < 0) & (arcs.radius[arc] > 0))
    headings = np.concatenate([heading[slack], heading[slack + 1]])
    slack = np.tile(slack, 2)
    angle = side[slack] * (headings - arcs.facing[arc[slack]]) - math.pi / 2
    return Arcs.points(*position(arcs, route[slack], angle))


def _wall_relays(space: FreeSpace, step: int) -> Arcs:
    """Points that touch flat walls, so that the narrowest corridor has some."""
    relays = Arcs.points(np.empty(0), np.empty(0))
    for transposed in (False, True):
        blocked = space.blocked.T if transposed else space.blocked
        change = np.diff(blocked[:, :-2:step].astype(np.int8), axis=0)
        # A face under three cells long has arcs close enough to serve.
        for shift in (1, 2):
            beside = blocked[:, shift : blocked.shape[1] - 2 + shift : step]
            change[change != np.diff(beside.astype(np.int8), axis=0)] = 0
        rows, columns = np.nonzero(change)
        along, across = columns * step + 1.5, rows + 1 - change[rows, columns] * space.radius
        x, y = (across, along) if transposed else (along, across)
        relays += Arcs.points(x, y)[space.fits(x, y)]
    return relays


def _floor_relays(space: FreeSpace, spacing: float) -> tuple[Arcs, Floats]:
    """A lattice over open floor that thins out away from walls, and each point's spacing."""
    height, width = space.blocked.shape
    rows, columns = np.mgrid[: int(height / spacing) + 1, : int(width / spacing) + 1].reshape(2, -1)
    x, y = columns * spacing, rows * spacing
    room = (space.clearance(x, y) - space.radius) / spacing
    stride = 2 ** np.log2(np.maximum(room / 2, 1)).astype(np.intp)
    kept = np.flatnonzero((room > 0.7) & (rows % stride == 0) & (columns % stride == 0))
    kept = kept[space.fits(x[kept], y[kept])]
    return Arcs.points(x[kept], y[kept]), stride[kept] * spacing
