"""Plain points that let a chain of short lines stand in for a long one."""

from __future__ import annotations

import math

import numpy as np

from navmetrics_ros.reference.arcs import Arcs
from navmetrics_ros.reference.space import Bools, Floats, FreeSpace, Ints

_ENOUGH_ROOM = 2.0


def on_open_floor(space: FreeSpace, spacing: float) -> tuple[Arcs, Floats]:
    """A lattice that thins out away from walls, and by what factor at each point."""
    height, width = space.blocked.shape
    rows, columns = np.mgrid[: int(height / spacing) + 1, : int(width / spacing) + 1].reshape(2, -1)
    x, y = columns * spacing, rows * spacing
    room = (space.clearance(x, y) - space.radius) / spacing
    stride = 2 ** np.log2(np.maximum(room / 2, 1)).astype(np.intp)
    kept = np.flatnonzero((room > 0.7) & (rows % stride == 0) & (columns % stride == 0))
    kept = kept[space.fits(x[kept], y[kept])]
    return Arcs.points(x[kept], y[kept]), stride[kept].astype(float)


def on_flat_walls(space: FreeSpace, step: int) -> Arcs:
    """Points that touch flat walls, so that the narrowest corridor has some."""
    relays = Arcs.points(np.empty(0), np.empty(0))
    for transposed in (False, True):
        blocked = space.blocked.T if transposed else space.blocked
        change = _steps(blocked[:, :-2:step])
        # A face under three cells long has arcs close enough to serve.
        for shift in (1, 2):
            beside = blocked[:, shift : blocked.shape[1] - 2 + shift : step]
            change[change != _steps(beside)] = 0
        rows, columns = np.nonzero(change)
        along, across = columns * step + 1.5, rows + 1 - change[rows, columns] * space.radius
        x, y = (across, along) if transposed else (along, across)
        relays += Arcs.points(x, y)[space.fits(x, y)]
    return relays


def on_arcs(space: FreeSpace, arcs: Arcs, block: float) -> tuple[Arcs, Ints]:
    """The middles of a few arcs in each square block, and which arcs those are.

    Every tangent of a slanted or ragged wall runs nearly along it, so without these a path
    could not cross a corridor in one short line.
    """
    x, y = _ahead(arcs, 0)
    usable = np.flatnonzero(space.fits(x, y))
    room = space.clearance(*_ahead(arcs[usable], _ENOUGH_ROOM)) - space.radius
    # Ties fall by lot, so that a narrow corridor gets its share beside a wide one.
    lot = np.random.default_rng(0).random(len(usable))
    chosen = usable[_best_per_block(arcs[usable], block, np.minimum(room, _ENOUGH_ROOM) + lot)]
    return Arcs.points(x[chosen], y[chosen]), chosen


def outermost(space: FreeSpace, arcs: Arcs, block: float) -> Ints:
    """The few arcs in each square block that have the most room in front of them."""
    return _best_per_block(arcs, block, space.clearance(*_ahead(arcs, block / 4)))


def _steps(blocked: Bools) -> Ints:
    """1 where the next row is blocked and this one is not, -1 for the reverse."""
    steps: Ints = np.subtract(blocked[1:], blocked[:-1], dtype=np.int8)
    return steps


def _ahead(arcs: Arcs, distance: float) -> tuple[Floats, Floats]:
    reach = arcs.radius + distance
    return arcs.x + reach * np.cos(arcs.facing), arcs.y + reach * np.sin(arcs.facing)


def _best_per_block(arcs: Arcs, block: float, score: Floats) -> Ints:
    """In each block, the arc with the highest score for each quadrant that arcs face."""
    group = (arcs.x // block * 65536 + arcs.y // block) * 4 + arcs.facing // (math.pi / 2)
    order = np.argsort(-score, kind="stable")
    return order[np.unique(group[order], return_index=True)[1]]
