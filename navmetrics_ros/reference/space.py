"""Exact tests of where a disc can move among square cells. All lengths are in cells."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# Quoted because numpy 1.21 cannot subscript these at run time.
Floats: TypeAlias = "NDArray[np.floating[Any]]"
Ints: TypeAlias = "NDArray[np.signedinteger[Any]]"
Bools = NDArray[np.bool_]
Point = tuple[float, float]

# A point robot is a very small disc, which cannot slip between cells that share a corner.
POINT_RADIUS = 1e-4
# Shortest paths touch obstacles, so an overlap below this is rounding, not a collision.
TOUCH = 1e-6

_DIAGONAL = 1.4143
_STEPS_PER_CELL = 4
_BATCH = 8192


class FreeSpace:
    """The places a disc can be. Cell (row, column) spans x from column to column + 1.

    The outermost cells of `blocked` must be blocked.
    """

    def __init__(self, blocked: Bools, radius: float) -> None:
        self.blocked = blocked
        self.radius = max(radius, POINT_RADIUS)
        self._distance = _distance_field(blocked)
        height, width = blocked.shape
        # Running counts of blocked cells up each column and along each row.
        self._below = np.zeros((height + 1, width), dtype=np.int16)
        np.cumsum(blocked, axis=0, dtype=np.int16, out=self._below[1:])
        self._left = np.zeros((height, width + 1), dtype=np.int16)
        np.cumsum(blocked, axis=1, dtype=np.int16, out=self._left[:, 1:])

    def clearance(self, x: Floats, y: Floats) -> Floats:
        """An upper bound on the distance to the nearest blocked cell, at most 1.7 too high."""
        height, width = self.blocked.shape
        rows = np.clip(y, 0, height - 1).astype(np.intp)
        columns = np.clip(x, 0, width - 1).astype(np.intp)
        bound: Floats = self._distance[rows, columns] / _STEPS_PER_CELL
        return bound

    def fits(self, x: Floats, y: Floats) -> Bools:
        """Whether the disc fits at each point."""
        return self.passes(x, y, x, y)

    def sees(self, start: Point, end: Point, *, radius: float | None = None) -> bool:
        """Whether the disc can move straight from one point to another."""
        x0, y0, x1, y1 = np.array([*start, *end]).reshape(4, 1)
        return bool(self.passes(x0, y0, x1, y1, radius=radius)[0])

    def passes(
        self, x0: Floats, y0: Floats, x1: Floats, y1: Floats, *, radius: float | None = None
    ) -> Bools:
        """Whether the disc can move along each segment without overlapping a blocked cell."""
        radius = (self.radius if radius is None else radius) - TOUCH
        height, width = self.blocked.shape
        inside = (np.minimum(np.minimum(x0, x1), np.minimum(y0, y1)) > radius) & (
            (np.maximum(x0, x1) < width - radius) & (np.maximum(y0, y1) < height - radius)
        )
        steep = np.abs(y1 - y0) > np.abs(x1 - x0)
        free = np.zeros(len(x0), dtype=bool)
        for transposed in (False, True):
            chosen = np.flatnonzero(inside & (steep == transposed))
            ends = (y0, x0, y1, x1) if transposed else (x0, y0, x1, y1)
            for first in range(0, len(chosen), _BATCH):
                batch = chosen[first : first + _BATCH]
                free[batch] = self._sweep([end[batch] for end in ends], radius, transposed)
        return free

    def _sweep(self, ends: list[Floats], radius: float, transposed: bool) -> Bools:
        """Test segments that are no steeper than 45 degrees, by bisecting their columns.

        The middle column of a range is tested exactly. Its clearance vouches for the columns
        around it, and what is left on either side is tested next.
        """
        width = self.blocked.shape[1]
        counts = (self._left if transposed else self._below).ravel()
        count_x, count_y = (width + 1, 1) if transposed else (1, width)
        cell_x, cell_y = (width, 1) if transposed else (1, width)
        distance = self._distance.ravel()

        x0, y0, x1, y1 = ends
        left, right = np.minimum(x0, x1), np.maximum(x0, x1)
        slope = (y1 - y0) / np.where(x1 == x0, 1.0, x1 - x0)
        intercept = y0 - slope * x0
        cosine = 1 / np.sqrt(1 + slope * slope)
        # How far from a column's middle the disc is when it reaches highest in that column.
        lead = radius * slope * cosine + np.copysign(0.5, slope)

        free = np.ones(len(x0), dtype=bool)
        segment = np.arange(len(x0))
        low, high = (left - radius).astype(np.intp), (right + radius).astype(np.intp)
        while len(segment):
            column = (low + high) >> 1
            middle = column + 0.5
            m, b, x_min, x_max = slope[segment], intercept[segment], left[segment], right[segment]
            reached = []
            for sign in (-1, 1):
                x = np.minimum(np.maximum(middle + sign * lead[segment], x_min), x_max)
                aside = np.maximum(np.abs(x - middle) - 0.5, 0)
                y = m * x + b + sign * np.sqrt(np.maximum(radius * radius - aside * aside, 0))
                row = y.astype(np.intp) + (sign > 0)
                reached.append(counts[column * count_x + row * count_y])
            free[segment[reached[0] != reached[1]]] = False

            x = np.minimum(np.maximum(middle, x_min), x_max)
            cell = x.astype(np.intp) * cell_x + (m * x + b).astype(np.intp) * cell_y
            room = (distance[cell] - 1.0) / _STEPS_PER_CELL - _DIAGONAL
            spare = room * cosine[segment] - radius - 0.5 - np.abs(x - middle)
            skip = np.maximum(spare, 0).astype(np.intp) + 1
            alive = free[segment]
            before = np.flatnonzero(alive & (column - skip >= low))
            after = np.flatnonzero(alive & (column + skip <= high))
            segment = np.concatenate([segment[before], segment[after]])
            low = np.concatenate([low[before], (column + skip)[after]])
            high = np.concatenate([(column - skip)[before], high[after]])
        return free


def _distance_field(blocked: Bools) -> NDArray[np.uint16]:
    """From each cell's centre to the nearest blocked one's, in quarter cells, rounded up."""
    # scipy's own distances would hold several float64 copies of the map at once.
    nearest = ndimage.distance_transform_edt(~blocked, return_distances=False, return_indices=True)
    height, width = blocked.shape
    field = np.empty(blocked.shape, dtype=np.uint16)
    columns = np.arange(width, dtype=np.int32)
    for first in range(0, height, 64):
        band = slice(first, min(first + 64, height))
        rows = np.arange(band.start, band.stop, dtype=np.int32)[:, None]
        squared = (nearest[0, band] - rows) ** 2 + (nearest[1, band] - columns) ** 2
        field[band] = np.ceil(np.sqrt(squared) * _STEPS_PER_CELL)
    return field
