"""The arcs that a shortest path can bend around.

Growing the blocked cells by the robot's radius rounds each convex corner into a quarter circle.
A shortest path is straight except where it follows the exposed part of one of those.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import cKDTree

from navmetrics_ros.reference.grid import MapError
from navmetrics_ros.reference.space import TOUCH, Bools, Floats, FreeSpace, Ints

MAX_CORNERS = 4_000_000
MAX_ARCS = 550_000

_QUARTER = math.pi / 2
_NEIGHBOURS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Arcs:
    """Arcs as parallel arrays. One of radius 0 is a plain point, where any turn is allowed."""

    x: Floats
    y: Floats
    radius: Floats
    facing: Floats  # the direction from the centre to the middle of the arc
    spread: Floats  # half the angle that the arc spans

    @classmethod
    def points(cls, x: Floats, y: Floats) -> Arcs:
        """Plain points."""
        zeros = np.zeros(len(x))
        return cls(x, y, zeros, zeros, np.full(len(x), _QUARTER))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: Ints | Bools) -> Arcs:
        return Arcs(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def __add__(self, other: Arcs) -> Arcs:
        names = [column.name for column in fields(self)]
        return Arcs(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


def convex_corners(blocked: Bools) -> tuple[Floats, Floats, Floats]:
    """The x, y and outward diagonal of each grid vertex that has one blocked cell of four."""
    # Anticlockwise from the cell whose corner faces up and to the right.
    around = (blocked[:-1, :-1], blocked[:-1, 1:], blocked[1:, 1:], blocked[1:, :-1])
    alone = np.sum(around, axis=0, dtype=np.uint8) == 1
    _check_count(int(np.count_nonzero(alone)), MAX_CORNERS, "corners")
    rows, columns = np.nonzero(alone)
    quadrant = np.argmax([cells[rows, columns] for cells in around], axis=0)
    return columns + 1.0, rows + 1.0, (quadrant + 0.5) * _QUARTER


def exposed_arcs(space: FreeSpace) -> Arcs:
    """The corners' quarter circles, less the parts that other corners' circles cover.

    A flat wall may still cover an end of an arc, but never only its middle. So the disc can
    follow an arc between any two of its points at which it fits.
    """
    x, y, facing = convex_corners(space.blocked)
    radius = space.radius
    candidates = np.flatnonzero(_may_be_exposed(space, x, y, facing))
    _check_count(len(candidates), MAX_ARCS, "corners that the robot can touch")
    corners = cKDTree(np.column_stack([x, y]), balanced_tree=False)
    arcs = Arcs.points(np.empty(0), np.empty(0))
    most_neighbours = min(len(x), math.pi * (2 * radius) ** 2)
    step = int(min(max(_NEIGHBOURS_AT_ONCE / (most_neighbours + 1), 64), 50_000))
    for first in range(0, len(candidates), step):
        batch = candidates[first : first + step]
        near = cKDTree(corners.data[batch]).sparse_distance_matrix(
            corners, 2 * radius - TOUCH, output_type="ndarray"
        )
        near = near[near["v"] > 0]
        own, other = batch[near["i"]], near["j"]
        bearing = wrap(np.arctan2(y[other] - y[own], x[other] - x[own]) - facing[own])
        shadow = np.arccos(near["v"] / (2 * radius))
        owner, low, high = _gaps(len(batch), near["i"], bearing - shadow, bearing + shadow)
        kept = batch[owner]
        radii = np.full(len(kept), radius)
        arcs += Arcs(x[kept], y[kept], radii, facing[kept] + (low + high) / 2, (high - low) / 2)
    return arcs


def wrap(angle: Floats) -> Floats:
    """The same angles, from -pi to pi."""
    wrapped: Floats = angle - math.tau * np.rint(angle / math.tau)
    return wrapped


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise MapError(
            f"the map has {count:,} {what}, over the limit of {limit:,}; "
            "remove its speckle or use a coarser resolution"
        )


def _may_be_exposed(space: FreeSpace, x: Floats, y: Floats, facing: Floats) -> Bools:
    """False for corners whose whole arc is certainly inside grown obstacles."""
    samples = min(math.ceil(space.radius * _QUARTER), 16)
    step = _QUARTER / samples
    needed = space.radius * (1 - step / 2) - TOUCH
    exposed = np.zeros(len(x), dtype=bool)
    for sample in range(samples):
        angle = facing + (sample + 0.5) * step - _QUARTER / 2
        on_arc = x + space.radius * np.cos(angle), y + space.radius * np.sin(angle)
        exposed |= space.clearance(*on_arc) >= needed
    return exposed


def _gaps(count: int, owner: Ints, low: Floats, high: Floats) -> tuple[Ints, Floats, Floats]:
    """What is left of `count` quarter circles, each centred on 0, once intervals are removed."""
    edge = _QUARTER / 2
    inside = (high > -edge) & (low < edge)
    everyone, ones = np.arange(count), np.ones(count)
    owner = np.concatenate([everyone, owner[inside], everyone])
    low = np.concatenate([-ones, np.maximum(low[inside], -1), edge * ones])
    high = np.concatenate([-edge * ones, np.minimum(high[inside], 1), ones])
    # Laying the owners end to end lets one sort and one running maximum serve them all.
    shift = 4.0 * owner
    order = np.argsort(low + shift, kind="stable")
    owner, low, shift = owner[order], low[order], shift[order]
    covered = np.maximum.accumulate(high[order] + shift) - shift
    gap = np.flatnonzero((owner[1:] == owner[:-1]) & (low[1:] > covered[:-1]))
    return owner[gap], covered[gap], low[gap + 1]
