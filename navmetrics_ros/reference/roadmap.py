"""Shortest paths on maps with too many corners to join every pair.

A roadmap of short tangents, with relay points to carry a path across open floor and along flat
walls, finds the corners that can matter. The exact search then runs on those alone.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from navmetrics_ros.reference import relays
from navmetrics_ros.reference.arcs import Arcs
from navmetrics_ros.reference.exact import GoalTree, Path, TangentGraph, every, first_free
from navmetrics_ros.reference.space import Floats, FreeSpace, Ints, Point
from navmetrics_ros.reference.tangents import (
    Spokes,
    Tangents,
    free_tangents,
    opposite,
    pair_distances,
    position,
    spokes,
)

EXACT_PAIRS = 3_000_000

_ROADMAP_PAIRS = 3_000_000
_REFINING_PAIRS = 500_000
_RELAYS_IN_REACH = 4.2  # gives headings at most 14 degrees apart
_MOST_RELAYS = 150_000
_DETOUR = 0.03
_CORRIDOR_ARCS = 1500
_SAMPLES = 48


def prepare(space: FreeSpace, arcs: Arcs) -> TangentGraph | Roadmap:
    """The exact graph where it is affordable, else a roadmap."""
    if math.isinf(affordable_reach(arcs, EXACT_PAIRS)):
        return TangentGraph(space, arcs)
    reach = min(affordable_reach(arcs, _ROADMAP_PAIRS), max(space.blocked.shape) / 8)
    return Roadmap(space, arcs, max(reach, 8 + 5 * space.radius))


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
        self.space = space
        spacing = max(reach / _RELAYS_IN_REACH, math.sqrt(space.blocked.size / _MOST_RELAYS), 4)
        self.far = spacing * _RELAYS_IN_REACH
        walls = corners + relays.on_flat_walls(space, int(reach / 3))
        floor, strides = relays.on_open_floor(space, spacing)
        crossings, hosts = relays.on_arcs(space, corners, self.far / 2)
        self.arcs = walls + floor + crossings
        self._reaches = np.concatenate(
            [np.full(len(walls), reach), strides * self.far, np.full(len(crossings), self.far)]
        )
        # Where corners are too dense for all to reach that far, the outermost do.
        self._reaches[relays.outermost(space, walls, 1.5 * spacing)] = self.far
        self._index = cKDTree(np.column_stack([self.arcs.x, self.arcs.y]))
        self._matrix = self._connect(hosts)

    def towards(self, goal: Point) -> Corridors:
        """Prepare for one goal and every start."""
        return Corridors(self, goal)

    def spokes(self, point: Point) -> tuple[Spokes, Floats]:
        """The lines from a point onto the roadmap, and their lengths to the tracks' middles."""
        gap, nearest = self._index.query(point)
        reach = gap + 2 * max(self._reaches[nearest], self.far)
        near = np.array(self._index.query_ball_point(point, reach), dtype=np.intp)
        lines = spokes(self.arcs, point, near)
        return lines, np.maximum(lines.length - self.space.radius * lines.angle, 0)

    def beside(self, points: Sequence[Point]) -> Ints:
        """The arcs near a line through some points, which the roadmap may have passed over."""
        width = self.far / 4
        found = self._index.query_ball_point(every(width, points), width + self.space.radius)
        near = np.unique(np.concatenate(found)).astype(np.intp)
        return near[self.arcs.radius[near] > 0]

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

    def _connect(self, hosts: Ints) -> csr_matrix:
        """Join the tracks. The last relays lie on the arcs `hosts`, and meet no other arc."""
        on_arc = np.arange(len(self.arcs)) >= len(self.arcs) - len(hosts)
        relay = np.tile(2 * np.flatnonzero(on_arc), 2).astype(np.int32)
        host = np.concatenate([2 * hosts, 2 * hosts + 1]).astype(np.int32)
        zeros = np.zeros(len(host))
        tails, heads, weights = [], [], []
        for lines in itertools.chain(
            [Tangents(relay, zeros, host, zeros, zeros)],
            free_tangents(self.space, self.arcs, self._reaches, only_to_points=on_arc),
        ):
            weight = lines.length + self.space.radius * (lines.leave - lines.arrive)
            # Going back along an arc counts as negative. Between long lines that stands for the
            # corner they cut, but between short ones it would be a free ride.
            short = np.flatnonzero(lines.length < self.space.radius)
            middles = np.zeros(len(short))
            x0, y0 = position(self.arcs, lines.source[short], middles)
            x1, y1 = position(self.arcs, lines.target[short], middles)
            weight[short] = np.maximum(weight[short], np.hypot(x1 - x0, y1 - y0))
            tails += [lines.source, opposite(self.arcs, lines.target)]
            heads += [lines.target, opposite(self.arcs, lines.source)]
            weights += [np.maximum(weight, 1e-9).astype(np.float32)] * 2
        entries = _drain(weights), (_drain(tails), _drain(heads))
        return csr_matrix(entries, shape=(2 * len(self.arcs),) * 2)


class Corridors:
    """Paths to one goal: the roadmap's, made exact within the corridor around it."""

    def __init__(self, roadmap: Roadmap, goal: Point) -> None:
        self._roadmap, self._goal = roadmap, goal
        self._distance, self._previous = roadmap.spread(goal)
        self._corridor: GoalTree | None = None
        self._middle: Floats = np.array([goal])
        self._shortfall = 0.0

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
        # A robot under way stays in its corridor, which serves for as long as it is no worse.
        if self._corridor and np.hypot(*(self._middle - start).T).min() < roadmap.far / 2:
            path = self._corridor.path_from(start)
            if path and path.length <= estimate * (1 + 1e-4) + self._shortfall:
                return path
        self._corridor = self._refine(start, int(tracks[best]), estimate)
        path = self._corridor.path_from(start)
        if path:
            self._middle = every(roadmap.far / 4, path.points)
            self._shortfall = max(path.length - estimate, 0)
        return path

    def _refine(self, start: Point, last: int, estimate: float) -> GoalTree:
        roadmap, arcs = self._roadmap, self._roadmap.arcs
        tracks = [last]
        while self._previous[tracks[-1]] >= 0:
            tracks.append(int(self._previous[tracks[-1]]))
        route = np.array(tracks[::-1])

        limit = estimate * (1 + _DETOUR) + 4 * roadmap.space.radius
        from_start, _ = roadmap.spread(start, limit)
        through = (self._distance.reshape(-1, 2) + from_start.reshape(-1, 2)[:, ::-1]).min(axis=1)
        near = np.flatnonzero((through <= limit) & (arcs.radius > 0))
        near = near[np.argsort(through[near])[: _CORRIDOR_ARCS + 3 * len(route)]]
        stops = np.column_stack([arcs.x[route >> 1], arcs.y[route >> 1]])
        beside = roadmap.beside([self._goal, *stops, start])
        chosen = arcs[np.unique(np.concatenate([near, beside, route >> 1]))]
        chosen += _slack_turns(arcs, route, self._goal, start)

        hops = np.linalg.norm(np.diff(stops, axis=0), axis=1)
        needed = float(hops.max(initial=0)) + 2 * roadmap.space.radius + 1
        reach = max(affordable_reach(chosen, _REFINING_PAIRS), needed)
        return TangentGraph(roadmap.space, chosen, reach).towards(self._goal)


def _drain(parts: list[Any]) -> Any:
    """Join arrays and let go of the parts, which are the peak of memory on a large map."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole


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
