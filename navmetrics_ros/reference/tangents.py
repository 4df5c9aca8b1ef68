"""The straight lines that a taut path can take from one arc to another.

A *track* is an arc with a direction of travel: `2 * arc` runs anticlockwise and `2 * arc + 1`
clockwise. A plain point has only the first. A place on a track is an angle from the arc's middle,
which grows in the direction of travel.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import cKDTree

from navmetrics_ros.reference.arcs import Arcs, wrap
from navmetrics_ros.reference.space import TOUCH, Bools, Floats, FreeSpace, Ints, Point

ANGLE_TOLERANCE = 1e-7

_GROUP = 64
_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Tangents:
    """Directed lines as parallel arrays."""

    source: Ints
    leave: Floats
    target: Ints
    arrive: Floats
    length: Floats

    @classmethod
    def joined(cls, parts: Iterable[Tangents]) -> Tangents:
        """All the lines of several sets."""
        tracks, numbers = np.empty(0, dtype=np.int32), np.empty(0)
        sets = [cls(tracks, numbers, tracks, numbers, numbers), *parts]
        return cls(*(np.concatenate([getattr(s, f.name) for s in sets]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.length)

    def __getitem__(self, chosen: Ints | Bools) -> Tangents:
        return Tangents(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def backwards(self, arcs: Arcs) -> Tangents:
        """The same lines, driven the other way."""
        source, target = opposite(arcs, self.target), opposite(arcs, self.source)
        return Tangents(source, -self.arrive, target, -self.leave, self.length)


@dataclass(frozen=True)
class Spokes:
    """Lines from one point onto tracks, not yet tested against the map."""

    point: Point
    track: Ints
    angle: Floats
    length: Floats

    def __getitem__(self, chosen: Ints | Bools) -> Spokes:
        return Spokes(self.point, self.track[chosen], self.angle[chosen], self.length[chosen])

    def free(self, space: FreeSpace, arcs: Arcs) -> Bools:
        """Which of them the disc can follow."""
        x, y = position(arcs, self.track, self.angle)
        return space.passes(np.full(len(x), self.point[0]), np.full(len(x), self.point[1]), x, y)


def opposite(arcs: Arcs, track: Ints) -> Ints:
    """The same arcs in the other direction."""
    flipped: Ints = track ^ (arcs.radius[track >> 1] > 0)
    return flipped


def position(arcs: Arcs, track: Ints, angle: Floats) -> tuple[Floats, Floats]:
    """The x and y of places on tracks."""
    arc = track >> 1
    bearing, radius = arcs.facing[arc] + (1 - 2 * (track & 1)) * angle, arcs.radius[arc]
    return arcs.x[arc] + radius * np.cos(bearing), arcs.y[arc] + radius * np.sin(bearing)


def spokes(arcs: Arcs, point: Point, among: Ints | None = None) -> Spokes:
    """The tangents from a point to every arc, or to those listed."""
    arc = np.arange(len(arcs)) if among is None else among
    track = np.concatenate([2 * arc, 2 * arc[arcs.radius[arc] > 0] + 1])
    arc = track >> 1
    dx, dy = arcs.x[arc] - point[0], arcs.y[arc] - point[1]
    offset = (1 - 2 * (track & 1)) * arcs.radius[arc]
    length = np.sqrt(np.maximum(dx * dx + dy * dy - offset * offset, 0))
    angle, on_arc = _touch(arcs, track, np.arctan2(dy, dx) - np.arctan2(offset, length))
    return Spokes(point, track, angle, length)[on_arc]


def free_tangents(
    space: FreeSpace, arcs: Arcs, reach: Floats, *, only_to_points: Bools | None = None
) -> Iterator[Tangents]:
    """Yield, in batches and one way only, the tangents that the disc can follow.

    Two arcs are joined only if each has the other within its `reach`. The points marked in
    `only_to_points` get no tangents to true arcs.
    """
    corners = np.sort(_corner_keys(arcs.x, arcs.y, arcs.facing)[arcs.radius > 0])
    pairs = _facing_pairs(arcs, reach)
    if only_to_points is not None:
        pairs = _without(pairs, only_to_points, arcs.radius > 0)
    for first, second in _batched(pairs):
        lines = _common_tangents(arcs, first, second)
        lines = lines[~_passes_a_twin(arcs, lines, corners)]
        start = position(arcs, lines.source, lines.leave)
        yield lines[space.passes(*start, *position(arcs, lines.target, lines.arrive))]


def pair_distances(arcs: Arcs, samples: int) -> Floats:
    """From evenly chosen arcs, the sorted distances to all that may share a tangent with them."""
    everyone = np.arange(len(arcs))
    pairing = _Pairing(arcs, np.full(len(arcs), np.inf))
    found = []
    for arc in np.linspace(0, len(arcs) - 1, samples).astype(np.intp):
        other = pairing.plausible(np.array([arc]), everyone)[0]
        found.append(np.hypot(arcs.x[other] - arcs.x[arc], arcs.y[other] - arcs.y[arc]))
    return np.sort(np.concatenate(found).astype(np.float32))


class _Pairing:
    """A cheap test, in single precision, that rules out most pairs with no common tangent."""

    def __init__(self, arcs: Arcs, reach: Floats) -> None:
        cos, sin = np.cos(arcs.facing), np.sin(arcs.facing)
        columns = (arcs.x, arcs.y, cos, sin, np.sin(arcs.spread) + 1e-5, arcs.radius, reach)
        self._table = np.array(columns, dtype=np.float32)

    def plausible(self, rows: Ints, columns: Ints) -> Bools:
        ax, ay, a_cos, a_sin, a_spread, a_radius, a_reach = self._table[:, rows, None]
        bx, by, b_cos, b_sin, b_spread, b_radius, b_reach = self._table.take(columns, axis=1)
        dx, dy = bx - ax, by - ay
        distance = np.sqrt(dx * dx + dy * dy)
        slack = a_radius + b_radius + np.float32(0.01)
        keep: Bools = distance <= np.minimum(a_reach, b_reach)
        keep &= np.abs(dx * a_cos + dy * a_sin) <= distance * a_spread + slack
        keep &= np.abs(dx * b_cos + dy * b_sin) <= distance * b_spread + slack
        return keep


def _facing_pairs(arcs: Arcs, reach: Floats) -> Iterator[tuple[Ints, Ints]]:
    if len(arcs) == 0:
        return
    pairing = _Pairing(arcs, reach)
    tree = cKDTree(np.column_stack([arcs.x, arcs.y]))
    rank = np.argsort(tree.indices)
    # Runs of the tree's own order are compact, so they share most of their neighbours.
    for first in range(0, len(arcs), _GROUP):
        group = tree.indices[first : first + _GROUP]
        low, high = tree.data[group].min(axis=0), tree.data[group].max(axis=0)
        span = float(np.hypot(*(high - low)) / 2 + reach[group].max())
        near = np.array(tree.query_ball_point((low + high) / 2, span), dtype=np.intp)
        near = near[rank[near] >= first]
        keep = pairing.plausible(group, near) & (rank[group][:, None] < rank[near])
        rows, columns = np.divmod(np.flatnonzero(keep), len(near))
        yield group[rows], near[columns]


def _without(
    pairs: Iterable[tuple[Ints, Ints]], these: Bools, those: Bools
) -> Iterator[tuple[Ints, Ints]]:
    """Drop the pairs that have one of `these` and one of `those`."""
    for first, second in pairs:
        kept = ~(these[first] & those[second] | those[first] & these[second])
        yield first[kept], second[kept]


def _batched(pairs: Iterable[tuple[Ints, Ints]]) -> Iterator[tuple[Ints, Ints]]:
    """Regroup pairs into batches that keep numpy busy and memory small."""
    first = second = np.empty(0, dtype=np.intp)
    for more_first, more_second in pairs:
        first, second = np.concatenate([first, more_first]), np.concatenate([second, more_second])
        while len(first) >= _PAIRS_AT_ONCE:
            yield first[:_PAIRS_AT_ONCE], second[:_PAIRS_AT_ONCE]
            first, second = first[_PAIRS_AT_ONCE:], second[_PAIRS_AT_ONCE:]
    yield first, second


def _common_tangents(arcs: Arcs, first: Ints, second: Ints) -> Tangents:
    """Of the four tangents of each pair of circles, those that touch both arcs."""
    dx, dy = arcs.x[second] - arcs.x[first], arcs.y[second] - arcs.y[first]
    squared, bearing = dx * dx + dy * dy, np.arctan2(dy, dx)
    radius_a, radius_b = arcs.radius[first], arcs.radius[second]
    parts = []
    for side_a, side_b in ((0, 0), (0, 1), (1, 0), (1, 1)):
        offset = (1 - 2 * side_b) * radius_b - (1 - 2 * side_a) * radius_a
        exists = (squared > 0) & (squared >= (np.abs(offset) - TOUCH) ** 2)
        exists &= ((radius_a > 0) | (side_a == 0)) & ((radius_b > 0) | (side_b == 0))
        length = np.sqrt(np.maximum(squared - offset * offset, 0))
        heading = bearing - np.arctan2(offset, length)
        source = (2 * first + side_a).astype(np.int32)
        leave, on_source = _touch(arcs, source, heading)
        kept = np.flatnonzero(exists & on_source)
        target = (2 * second[kept] + side_b).astype(np.int32)
        arrive, on_target = _touch(arcs, target, heading[kept])
        parts.append(Tangents(source[kept], leave[kept], target, arrive, length[kept])[on_target])
    return Tangents.joined(parts)


def _touch(arcs: Arcs, track: Ints, heading: Floats) -> tuple[Floats, Bools]:
    """Where on its circle each track runs along `heading`, and whether that is on the arc."""
    arc = track >> 1
    angle = wrap((1 - 2 * (track & 1)) * (heading - arcs.facing[arc]) - math.pi / 2)
    angle *= arcs.radius[arc] > 0
    return angle, np.abs(angle) <= arcs.spread[arc] + ANGLE_TOLERANCE


def _corner_keys(x: Floats, y: Floats, facing: Floats) -> Ints:
    quadrant = np.floor(facing / (math.pi / 2))
    keys: Ints = ((x * 65536 + y) * 4 + quadrant).astype(np.int64)
    return keys


def _passes_a_twin(arcs: Arcs, lines: Tangents, corners: Ints) -> Bools:
    """Lines that graze a like corner on the way, and so are the sum of two shorter lines.

    Without this a diagonal wall of n steps would have n squared tangents, all along the wall.
    """
    a, b = lines.source >> 1, lines.target >> 1
    alike = ((lines.source ^ lines.target) & 1 == 0) & (arcs.radius[a] * arcs.radius[b] > 0)
    chosen = np.flatnonzero(alike)
    a, b = a[chosen], b[chosen]
    dx, dy = arcs.x[b] - arcs.x[a], arcs.y[b] - arcs.y[a]
    steps = np.gcd(dx.astype(np.int32), dy.astype(np.int32))
    keys = _corner_keys(arcs.x[a] + dx / steps, arcs.y[a] + dy / steps, arcs.facing[a])
    found = corners[np.minimum(np.searchsorted(corners, keys), len(corners) - 1)] == keys
    redundant = np.zeros(len(lines), dtype=bool)
    redundant[chosen] = found & (steps > 1)
    return redundant
