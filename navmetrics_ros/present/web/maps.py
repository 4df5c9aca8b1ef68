"""A map as a page shows it, and whether a run belongs on it."""

import base64
import io
import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from navmetrics_ros.analysis.run_table import Floats
from navmetrics_ros.core.run import Point, Run
from navmetrics_ros.reference.grid import FREE, OCCUPIED, OccupancyMap

OTHER_FRAME = "the positions are not in a map's frame"
_PALETTE = (255, 255, 255, 233, 236, 240, 74, 85, 99)  # free, unknown, wall
_WHOLE_MAP_PIXELS = 2500


def landmarks(run: Run) -> list[Point]:
    """Where the robot is known to have been: at its ends, its hits and its events."""
    points = (run.start, run.end, *run.track[:1], *run.track[-1:])
    marks = (*(hit.position for hit in run.impacts), *(e.position for e in run.events or ()))
    return [point for point in (*points, *marks) if point]


def in_odom(run: Run) -> bool:
    """Such a frame starts wherever its robot was switched on."""
    return "odom" in (run.frame or "").lower()


class MapOutline(NamedTuple):
    """A map without its cells, so that thousands can be remembered."""

    id: str
    low: Point
    high: Point

    @classmethod
    def of(cls, grid: OccupancyMap) -> "MapOutline":
        (x, y), (rows, columns), size_m = grid.origin, grid.cells.shape, grid.resolution_m
        return cls(grid.id, (x, y), (x + columns * size_m, y + rows * size_m))

    def stands_in_for(self, run: Run) -> bool:
        """Whether the run names another map, which was not kept."""
        return bool(run.map_id) and run.map_id != self.id

    def why_not(self, run: Run) -> str:
        """Why the run cannot be drawn on this map. Empty if it can."""
        if self.id != run.map_id and in_odom(run):
            return OTHER_FRAME
        (left, bottom), (right, top), known = self.low, self.high, landmarks(run)
        inside = any(left <= x <= right and bottom <= y <= top for x, y in known)
        return "the positions lie outside the map" * bool(known and not inside)


class MapImage(NamedTuple):
    """A PNG in a data URL, and its lower left and upper right corners in metres."""

    url: str
    low: Point
    high: Point


def map_image(
    grid: OccupancyMap, window: Floats | None = None, most_pixels: float = _WHOLE_MAP_PIXELS
) -> MapImage | None:
    """The part between the two corners of `window`. None if the map has no part there."""
    size = np.array(grid.cells.shape[::-1])
    low, high = (0 * size, size) if window is None else (window - grid.origin) / grid.resolution_m
    low, high = (np.clip(end, 0, size).astype(int) for end in (np.floor(low), np.ceil(high)))
    cells = grid.cells[low[1] : high[1], low[0] : high[0]]
    if not cells.size:
        return None
    kinds = (cells < FREE).astype(np.uint8) + (cells >= OCCUPIED) * np.uint8(2)
    step = math.ceil(max(cells.shape) / most_pixels)
    for axis in (0, 1) if step > 1 else ():  # each block's greatest, so that no thin wall is lost
        kinds = np.maximum.reduceat(kinds, np.arange(0, kinds.shape[axis], step), axis=axis)
    image = Image.fromarray(kinds[::-1].copy())
    image.putpalette(_PALETTE)
    png = io.BytesIO()
    image.save(png, "png", bits=2)
    corners = np.array([low, low + np.array(image.size) * step]) * grid.resolution_m + grid.origin
    (left, bottom), (right, top) = corners.tolist()
    url = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    return MapImage(url, (left, bottom), (right, top))
