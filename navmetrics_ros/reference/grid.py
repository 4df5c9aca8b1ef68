"""An occupancy map, and the rules that decide which of its cells block a robot."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.errors import NavmetricsError

UNKNOWN = -1
FREE = 0
OCCUPIED = 100

MAX_CELLS = 25_000_000
MAX_SIDE_CELLS = 30_000

_LIKELY_OCCUPIED = 65  # where Nav2's map saver starts to draw a wall
_WALL_SAMPLES, _WALL_SHIFT_M = 200, 0.15


class MapError(NavmetricsError):
    """A map cannot be read or used."""


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """Cells as in `nav_msgs/OccupancyGrid`: -1 is unknown, 0 to 100 is occupancy.

    `cells[row, column]` has row 0 at the lowest y. `origin` is that cell's lower left corner.
    """

    cells: NDArray[np.int8]
    resolution_m: float
    origin: tuple[float, float]
    warnings: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        """Names the map's content. It is the same from a file and from a topic, which rounds."""
        place = (
            self.cells.shape,
            f"{self.resolution_m:.6f}",
            *(round(x * 1e3) for x in self.origin),
        )
        return hashlib.blake2b(
            repr(place).encode() + self.cells.tobytes(), digest_size=8
        ).hexdigest()

    def _around(self, point: tuple[float, float], reach_m: float) -> NDArray[np.float64]:
        """The centres of the occupied cells within a square about `point`."""
        centre = (np.array(point) - self.origin) / self.resolution_m
        column, row = np.maximum(0, centre - reach_m / self.resolution_m).astype(int)
        right, top = np.maximum(0, centre + reach_m / self.resolution_m + 1).astype(int)
        found = np.argwhere(self.cells[row:top, column:right].T >= _LIKELY_OCCUPIED)
        return np.asarray((found + np.array((column, row)) + 0.5) * self.resolution_m + self.origin)

    def clearance_m(self, point: tuple[float, float], reach_m: float) -> float | None:
        """The distance to the nearest obstacle, if there is one about that near."""
        obstacles = self._around(point, reach_m)
        return float(np.hypot(*(obstacles - point).T).min()) if len(obstacles) else None

    def shows_the_place_of(self, old: OccupancyMap) -> bool:
        """Whether it is `old` with a small edit, or with more explored, as SLAM sends."""
        standing = old._share_of_walls_in(self)
        if self.cells.shape != old.cells.shape or (self.cells[old.cells == UNKNOWN] >= 0).any():
            return standing >= 0.7
        return min(standing, self._share_of_walls_in(old)) >= 0.85

    def _share_of_walls_in(self, other: OccupancyMap) -> float:
        walls = np.argwhere(self.cells.T >= _LIKELY_OCCUPIED)
        points = (walls[:: 1 + len(walls) // _WALL_SAMPLES] + 0.5) * self.resolution_m + self.origin
        found = [other.clearance_m((x, y), _WALL_SHIFT_M) is not None for x, y in points]
        return sum(found) / len(found) if found else 1.0


def check_size(width: int, height: int) -> None:
    """Refuse a map that is empty, or too large to plan on."""
    if width <= 0 or height <= 0:
        raise MapError(f"the map is empty ({width} x {height} cells)")
    if width * height > MAX_CELLS or max(width, height) > MAX_SIDE_CELLS:
        raise MapError(
            f"the map has {width} x {height} cells, over the limit of {MAX_CELLS:,} cells "
            f"and {MAX_SIDE_CELLS:,} a side; crop it or use a coarser resolution"
        )


def map_from_grid(
    data: Any,
    *,
    width: int,
    height: int,
    resolution_m: float,
    origin_x: float,
    origin_y: float,
    origin_yaw: float,
) -> OccupancyMap:
    """Make a map from the fields of an `OccupancyGrid`. `data` is any buffer, array or list.

    The origin's yaw is ignored, as Nav2's costmap ignores it, with a warning if it is not zero.
    """
    check_size(width, height)
    if not (math.isfinite(resolution_m) and resolution_m > 0):
        raise MapError(f"the map's resolution must be a positive number, not {resolution_m}")
    if not (math.isfinite(origin_x) and math.isfinite(origin_y)):
        raise MapError(f"the map's origin ({origin_x}, {origin_y}) is not a position")
    values = np.asarray(memoryview(data) if isinstance(data, bytes) else data)
    if values.size != width * height:
        raise MapError(f"the map has {values.size} cells, not {width} x {height}")
    # A copy, since the planner may first look at it long after the message is gone.
    cells = values.astype(np.int8, order="C").reshape(height, width)
    cells[(cells < FREE) | (cells > OCCUPIED)] = UNKNOWN
    cells.flags.writeable = False

    warnings = []
    if not abs(origin_yaw) < 1e-6:
        warnings.append(
            f"the map's origin has a yaw of {origin_yaw:g}; it is taken as 0, "
            "as Nav2's costmap takes it"
        )
    if likely := np.count_nonzero((cells >= _LIKELY_OCCUPIED) & (cells < OCCUPIED)):
        warnings.append(
            f"{likely} map cells have an occupancy from {_LIKELY_OCCUPIED} to 99; "
            "only 100 blocks, as in Nav2's costmap by default"
        )
    origin = (float(origin_x), float(origin_y))
    return OccupancyMap(cells, float(resolution_m), origin, tuple(warnings))


def blocked_cells(
    grid: OccupancyMap, *, allow_unknown: bool, keepout: OccupancyMap | None
) -> NDArray[np.bool_]:
    """The cells that the robot's disc may not overlap."""
    blocked: NDArray[np.bool_] = grid.cells >= OCCUPIED
    if not allow_unknown:
        blocked |= grid.cells < FREE
    if keepout is not None:
        blocked |= keepout_cells(grid, keepout)
    return blocked


def keepout_cells(grid: OccupancyMap, keepout: OccupancyMap) -> NDArray[np.bool_]:
    """The cells of `grid` that a mask with any origin and resolution forbids."""
    mask = keepout.cells >= OCCUPIED
    for axis in (0, 1):
        # The finer grid's centres are looked up in the coarser one, so no thin line is lost.
        shape = list(mask.shape)
        shape[axis] = grid.cells.shape[axis]
        resampled = np.zeros(shape, dtype=bool)
        source, target = np.moveaxis(mask, axis, 0), np.moveaxis(resampled, axis, 0)
        if keepout.resolution_m >= grid.resolution_m:
            for ours, theirs in _centres_in(grid, keepout, axis):
                target[ours] = source[theirs]
        else:
            for theirs, ours in _centres_in(keepout, grid, axis):
                target[ours] |= source[theirs]
        mask = resampled
    return mask


def _centres_in(fine: OccupancyMap, coarse: OccupancyMap, axis: int) -> list[tuple[int, int]]:
    """Pair each row (or column) of `fine` with the one of `coarse` that holds its centre."""
    centres_m = (np.arange(fine.cells.shape[axis]) + 0.5) * fine.resolution_m
    offset_m = fine.origin[1 - axis] - coarse.origin[1 - axis]
    holders = np.floor((centres_m + offset_m) / coarse.resolution_m)
    return [(i, int(j)) for i, j in enumerate(holders) if 0 <= j < coarse.cells.shape[axis]]
