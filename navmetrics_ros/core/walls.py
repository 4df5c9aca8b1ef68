"""A map's walls against places and lidar beams. A place is x + iy."""

import math
from typing import Protocol

import numpy as np

from navmetrics_ros.core.filters import Mask, Signal
from navmetrics_ros.core.robot.footprint import Footprint

OCCUPIED = 65  # where Nav2's map saver starts to draw a wall
_ON_THE_WALL_M = 0.2  # a localiser's usual error, and a map's
_IN_THE_OPEN_M = 0.3
_CELL_M = 0.05  # a finer map is pooled
_ROAM_M = 2.0
_REACHES_M = (1.5, 4.0, 10.0)
_AT_ONCE = 24
# What a cell of the surroundings is, in rising order.
_OPEN, _UNSURE, _NEAR, _WALL = range(4)


class Grid(Protocol):
    """An occupancy map. `origin` is the lower left corner of `cells[0, 0]`."""

    @property
    def cells(self) -> Signal: ...
    @property
    def resolution_m(self) -> float: ...
    @property
    def origin(self) -> tuple[float, float]: ...


class Surroundings:
    """The map within `reach_m` of a place and of those near it, made ready for many look-ups."""

    def __init__(self, grid: Grid, centre: complex, reach_m: float) -> None:
        self._grid, self._centre = grid, centre
        pool = max(1, int(_CELL_M / grid.resolution_m + 1e-3))
        self._cell_m = pool * grid.resolution_m
        half = math.ceil((reach_m + _ROAM_M) / self._cell_m)
        middle = (centre - complex(*grid.origin)) / self._cell_m
        left, bottom = math.floor(middle.real) - half, math.floor(middle.imag) - half
        self._corner = complex(*grid.origin) + complex(left, bottom) * self._cell_m
        cells = _window(grid.cells, left * pool, bottom * pool, 2 * half * pool)
        if pool > 1:
            cells = np.maximum.reduce([cells[at::pool] for at in range(pool)])
            cells = np.maximum.reduce([cells[:, at::pool] for at in range(pool)])
        walls = cells >= OCCUPIED
        unsure = (cells != 0) | _grown(walls, _IN_THE_OPEN_M / self._cell_m)
        self._kinds = unsure.astype(np.int8) + _grown(walls, _ON_THE_WALL_M / self._cell_m) + walls
        self._kinds[[0, -1]] = self._kinds[:, [0, -1]] = _UNSURE  # stands for all beyond

    def serves(self, grid: Grid, place: complex) -> bool:
        return grid is self._grid and abs(place - self._centre) < _ROAM_M

    def _kind(self, places: Signal) -> Signal:
        cells, last = (places - self._corner) / self._cell_m, len(self._kinds) - 1
        rows, columns = (np.minimum(np.maximum(axis, 0), last) for axis in (cells.imag, cells.real))
        kinds: Signal = self._kinds[rows.astype(int), columns.astype(int)]
        return kinds

    def on_walls(self, places: Signal) -> Mask:
        return self._kind(places) >= _NEAR

    def in_the_open(self, places: Signal) -> Mask:
        """Free on the map, and too far from a wall for an ordinary error to have put it there."""
        return np.asarray(self._kind(places) == _OPEN)

    def through_walls(self, origin: complex, ends: Signal) -> Mask:
        """Whether each beam passes a wall, to end away from all walls."""
        lengths_m = np.abs(ends - origin)[:, None]
        along_m = np.minimum(np.arange(0.0, lengths_m.max(), self._cell_m), lengths_m)
        places = origin + (ends[:, None] - origin) / np.maximum(lengths_m, 1e-6) * along_m
        return np.asarray((self._kind(places) == _WALL).any(axis=1) & ~self.on_walls(ends))


def _window(cells: Signal, left: int, bottom: int, side: int) -> Signal:
    """Beyond the map it is unknown: −1."""
    window = np.full((side, side), -1, np.int8)
    part = cells[max(0, bottom) : max(0, bottom + side), max(0, left) : max(0, left + side)]
    row, column = max(0, -bottom), max(0, -left)
    window[row : row + part.shape[0], column : column + part.shape[1]] = part
    return window


def _grown(mask: Mask, radius: float) -> Mask:
    """By a disc of this many cells. scipy's dilation takes over ten times as long."""
    reach = math.ceil(radius - 1e-3)
    wide, grown, width = mask.copy(), mask.copy(), 0
    for up in range(reach, -1, -1):
        while width < math.isqrt(reach * (reach + 1) - up * up):
            width += 1
            wide[:, width:] |= mask[:, :-width]
            wide[:, :-width] |= mask[:, width:]
        grown[up:] |= wide[: len(mask) - up]
        grown[: len(mask) - up] |= wide[up:]
    return grown


def clearances(
    grid: Grid, places: Signal, yaws: Signal, footprint: Footprint
) -> tuple[Signal, Signal]:
    """At each pose, from the robot's edge to the map's walls, and the way to the nearest one.

    That way is in the frame of the base. With no wall in reach they are infinite and NaN.
    """
    turns, ways = np.exp(-1j * yaws), to_nearest(grid, places)
    edges_m = np.abs(ways) - footprint.radius_m
    ways = ways * turns
    for at in np.flatnonzero(edges_m > 0) if footprint.corners else ():
        # A wall that is farther from the base may be nearer a corner.
        reach_m = edges_m[at] + footprint.outer_radius_m + grid.resolution_m
        centre = (places[at] - complex(*grid.origin)) / grid.resolution_m
        cells = _walls_near(grid, np.array([centre]), reach_m / grid.resolution_m) - centre
        cells = cells * grid.resolution_m * turns[at]
        away_m = np.where(footprint.holds(cells), 0.0, footprint.away_m(cells))
        if len(cells):
            edges_m[at], ways[at] = away_m.min() - grid.resolution_m / 2, cells[away_m.argmin()]
    return np.where(np.isnan(edges_m), math.inf, np.maximum(0.0, edges_m)), ways


def _walls_near(grid: Grid, cells: Signal, reach: float) -> Signal:
    """The centres of the walls' outer cells about these places, in cells."""
    left, bottom = (max(0, int(axis.min() - reach)) for axis in (cells.real, cells.imag))
    right, top = (max(0, int(axis.max() + reach) + 1) for axis in (cells.real, cells.imag))
    walls = grid.cells[bottom:top, left:right] >= OCCUPIED
    walls[1:-1, 1:-1] &= ~(walls[:-2, 1:-1] & walls[2:, 1:-1] & walls[1:-1, :-2] & walls[1:-1, 2:])
    rows, columns = np.nonzero(walls)
    return np.asarray(columns + left + 0.5 + 1j * (rows + bottom + 0.5))


def to_nearest(grid: Grid, places: Signal) -> Signal:
    """From each place along a track to the nearest occupied cell. NaN with none within 10 m."""
    cells = (places - complex(*grid.origin)) / grid.resolution_m
    parts = [_to_nearest(grid, cells[at : at + _AT_ONCE]) for at in range(0, len(cells), _AT_ONCE)]
    ways = np.concatenate([np.empty(0, complex), *parts]) * grid.resolution_m
    height, width = grid.cells.shape
    columns, rows = np.floor(cells.real).astype(int), np.floor(cells.imag).astype(int)
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    in_a_wall = inside & (grid.cells.take(rows * width + columns, mode="clip") >= OCCUPIED)
    return np.where(in_a_wall, 0.0, ways)


def _to_nearest(grid: Grid, cells: Signal) -> Signal:
    if len(cells) > 1 and np.abs(cells - cells[0]).max() * grid.resolution_m > _REACHES_M[1]:
        return np.concatenate([_to_nearest(grid, half) for half in np.array_split(cells, 2)])
    ways = np.full(len(cells), math.nan, complex)
    for reach_m in _REACHES_M:
        reach = reach_m / grid.resolution_m
        if len(walls := _walls_near(grid, cells, reach)):
            across, up = walls.real - cells.real[:, None], walls.imag - cells.imag[:, None]
            across -= np.clip(across, -0.5, 0.5)
            up -= np.clip(up, -0.5, 0.5)
            nearest = np.arange(len(cells)), (across * across + up * up).argmin(axis=1)
            ways = across[nearest] + 1j * up[nearest]
            if np.abs(ways).max() <= reach:
                break
    return ways
