"""A map's walls against places and lidar beams. A place is x + iy."""

import math
from typing import Protocol

import numpy as np

from navmetrics_ros.core.filters import Mask, Signal

OCCUPIED = 65  # where Nav2's map saver starts to draw a wall
ON_THE_WALL_M = 0.2  # a localiser's usual error, and a map's
_REACHES_M = (1.5, 4.0, 10.0)
_AT_ONCE = 24


class Grid(Protocol):
    """An occupancy map. `origin` is the lower left corner of `cells[0, 0]`."""

    @property
    def cells(self) -> Signal: ...
    @property
    def resolution_m(self) -> float: ...
    @property
    def origin(self) -> tuple[float, float]: ...


def _in_cells(grid: Grid, places: Signal) -> Signal:
    cells: Signal = (places - complex(*grid.origin)) / grid.resolution_m
    return cells


def _occupancy(grid: Grid, columns: Signal, rows: Signal) -> Signal:
    """Beyond the map it is unknown: −1."""
    height, width = grid.cells.shape
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    return np.where(inside, grid.cells.take(rows * width + columns, mode="clip"), -1)


def occupancy(grid: Grid, places: Signal) -> Signal:
    cells = _in_cells(grid, places)
    return _occupancy(grid, np.floor(cells.real).astype(int), np.floor(cells.imag).astype(int))


def on_walls(grid: Grid, places: Signal) -> Mask:
    """Whether a wall crosses the map's axes near each place."""
    cells, reach = _in_cells(grid, places)[..., None], math.ceil(ON_THE_WALL_M / grid.resolution_m)
    arm, none = np.arange(-reach, reach + 1), np.zeros(2 * reach + 1, int)
    columns = np.floor(cells.real).astype(int) + np.concatenate((arm, none))
    rows = np.floor(cells.imag).astype(int) + np.concatenate((none, arm))
    return np.asarray((_occupancy(grid, columns, rows) >= OCCUPIED).any(axis=-1))


def through_walls(grid: Grid, origin: complex, ends: Signal) -> Mask:
    """Whether each beam passes a wall well before its end."""
    lengths_m = np.abs(ends - origin)[:, None]
    along_m = np.arange(0.0, lengths_m.max(), max(grid.resolution_m, 0.02))
    places = origin + (ends[:, None] - origin) / np.maximum(lengths_m, 1e-6) * along_m
    early = along_m < lengths_m - 2 * ON_THE_WALL_M
    return np.asarray(((occupancy(grid, places) >= OCCUPIED) & early).any(axis=1))


def distances_m(grid: Grid, places: Signal) -> Signal:
    """From each place along a track to the nearest occupied cell. NaN with none within 10 m."""
    cells = _in_cells(grid, places)
    parts = [_distances(grid, cells[at : at + _AT_ONCE]) for at in range(0, len(cells), _AT_ONCE)]
    away_m = np.concatenate([np.empty(0), *parts]) * grid.resolution_m
    return np.where(occupancy(grid, places) >= OCCUPIED, 0.0, away_m)


def _distances(grid: Grid, cells: Signal) -> Signal:
    if len(cells) > 1 and np.abs(cells - cells[0]).max() * grid.resolution_m > _REACHES_M[1]:
        return np.concatenate([_distances(grid, half) for half in np.array_split(cells, 2)])
    nearest = np.full(len(cells), math.nan)
    for reach_m in _REACHES_M:
        reach = reach_m / grid.resolution_m
        left, bottom = (max(0, int(axis.min() - reach)) for axis in (cells.real, cells.imag))
        right, top = (max(0, int(axis.max() + reach) + 1) for axis in (cells.real, cells.imag))
        walls = grid.cells[bottom:top, left:right] >= OCCUPIED
        walls[1:-1, 1:-1] &= ~(
            walls[:-2, 1:-1] & walls[2:, 1:-1] & walls[1:-1, :-2] & walls[1:-1, 2:]
        )
        rows, columns = np.nonzero(walls)
        if len(rows):
            across = np.maximum(0, np.abs(cells.real[:, None] - (columns + left + 0.5)) - 0.5)
            up = np.maximum(0, np.abs(cells.imag[:, None] - (rows + bottom + 0.5)) - 0.5)
            nearest = np.sqrt((across * across + up * up).min(axis=1))
            if nearest.max() <= reach:
                break
    return nearest
