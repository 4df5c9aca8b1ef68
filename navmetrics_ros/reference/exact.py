"""Exact shortest paths over a graph of tangents and the arcs between them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from navmetrics_ros.reference.arcs import Arcs
from navmetrics_ros.reference.space import Floats, FreeSpace, Ints, Point
from navmetrics_ros.reference.tangents import (
    ANGLE_TOLERANCE,
    Spokes,
    Tangents,
    free_tangents,
    opposite,
    position,
    spokes,
)

_NEARLY_ZERO = 1e-12  # a sparse matrix may drop a weight of exactly zero

_DRAWING_STEP_RAD = 0.2


@dataclass(frozen=True)
class Path:
    """A path in cells. Its points cut its arcs into short chords; its length does not."""

    length: float
    points: tuple[Point, ...]


class TangentGraph:
    """Every free tangent between some arcs, up to a length of `reach`."""

    def __init__(self, space: FreeSpace, arcs: Arcs, reach: float = math.inf) -> None:
        self.space = space
        self.arcs = arcs
        one_way = Tangents.joined(free_tangents(space, arcs, np.full(len(arcs), reach)))
        lines = Tangents.joined([one_way, one_way.backwards(arcs)])
        self.lines = lines[np.argsort(_key(lines.target, lines.arrive))]
        self.by_departure = np.argsort(_key(self.lines.source, self.lines.leave))

    def towards(self, goal: Point) -> GoalTree:
        """Solve for one goal and every start."""
        return GoalTree(self, goal)


class GoalTree:
    """The distance from a goal to each place where a tangent lands on a track.

    The landings are the graph's vertices. Each leads on to the next landing of its track, and
    along every tangent that leaves the track before that one.
    """

    def __init__(self, graph: TangentGraph, goal: Point) -> None:
        self._space, self._arcs, self._goal = graph.space, graph.arcs, goal
        lines = graph.lines
        first = spokes(graph.arcs, goal)
        first = first[first.free(graph.space, graph.arcs)]

        track = np.concatenate([lines.target, first.track])
        angle = np.concatenate([lines.arrive, first.angle])
        order = np.argsort(_key(track, angle), kind="stable")
        self._track, self._angle = track[order], angle[order]
        self._keys = _key(self._track, self._angle)
        self._root = len(order)
        vertex = np.empty(len(order), dtype=np.intp)
        vertex[order] = np.arange(len(order))
        # Where the tangent that ends at each vertex began, for drawing.
        self._leave = np.concatenate([lines.leave, first.angle])[order]

        line = graph.by_departure
        before, around = self._landing_before(lines.source[line], lines.leave[line])
        usable = np.isfinite(around)
        line, before, around = line[usable], before[usable], around[usable]
        chained = np.flatnonzero(self._track[1:] == self._track[:-1])
        onward = np.diff(self._angle)[chained] * graph.space.radius
        tails = np.concatenate([before, chained, np.full(len(first.track), self._root)])
        heads = np.concatenate([vertex[line], chained + 1, vertex[len(lines) :]])
        weights = np.concatenate([around + lines.length[line], onward, first.length])
        shape = (self._root + 1, self._root + 1)
        matrix = csr_matrix((np.maximum(weights, _NEARLY_ZERO), (tails, heads)), shape=shape)
        self._distance, self._previous = dijkstra(
            matrix, indices=self._root, return_predecessors=True
        )

    def path_from(self, start: Point) -> Path | None:
        """The shortest path that touches at least one arc, or None."""
        last = spokes(self._arcs, start)
        before, around = self._landing_before(opposite(self._arcs, last.track), -last.angle)
        total = self._distance[before] + around + last.length
        best = first_free(self._space, self._arcs, last, total)
        if best is None:
            return None
        points = self._trace(int(before[best]), -float(last.angle[best]))
        return Path(float(total[best]), (start, *points, self._goal))

    def _landing_before(self, track: Ints, angle: Floats) -> tuple[Ints, Floats]:
        """The last landing at or before each place, and the way from it; infinite if none."""
        if self._root == 0:
            return np.zeros(len(track), dtype=np.intp), np.full(len(track), np.inf)
        before = np.searchsorted(self._keys, _key(track, angle + ANGLE_TOLERANCE)) - 1
        around = np.maximum(angle - self._angle[before], 0) * self._space.radius
        return before, np.where((before >= 0) & (self._track[before] == track), around, np.inf)

    def _trace(self, vertex: int, leave: float) -> list[Point]:
        """The places passed on the way from a departure back to the goal."""
        tracks: list[int] = []
        angles: list[float] = []
        while vertex != self._root:
            track, previous = int(self._track[vertex]), int(self._previous[vertex])
            if previous == self._root or self._track[previous] != track:
                turn = float(self._angle[vertex]) - leave
                chords = math.ceil((abs(turn) - ANGLE_TOLERANCE) / _DRAWING_STEP_RAD)
                angles += [leave + turn * i / max(chords, 1) for i in range(chords + 1)]
                tracks += [track] * (chords + 1)
                leave = float(self._leave[vertex])
            vertex = previous
        x, y = position(self._arcs, np.array(tracks), np.array(angles))
        return list(zip(x.tolist(), y.tolist(), strict=True))


def every(step: float, points: Sequence[Point]) -> Floats:
    """Points along a polyline, `step` apart, with both its ends."""
    corners = np.array(points)
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1)))
    steps = np.arange(0, along[-1] + step, step)
    return np.column_stack([np.interp(steps, along, axis) for axis in corners.T])


def first_free(space: FreeSpace, arcs: Arcs, lines: Spokes, total: Floats) -> int | None:
    """The free line with the least finite `total`. The cheapest are tested first."""
    order = np.argsort(total)[: np.count_nonzero(np.isfinite(total))]
    done, size = 0, 256
    while done < len(order):
        batch = order[done : done + size]
        free = lines[batch].free(space, arcs)
        if free.any():
            return int(batch[np.argmax(free)])
        done, size = done + size, size * 8
    return None


def _key(track: Ints, angle: Floats) -> Floats:
    """Sorts places by track, then along it. No angle reaches 1."""
    key: Floats = 2.0 * track + angle
    return key
