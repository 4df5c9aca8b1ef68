"""Runs on their map, as the shapes of an SVG. The size is bounded whatever the number of runs."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import convolve

from navmetrics_ros.analysis.run_table import Floats
from navmetrics_ros.core.run import Point, Run
from navmetrics_ros.present.report.places import MOST_PATHS, Trouble, landmarks
from navmetrics_ros.reference.grid import FREE, OCCUPIED, OccupancyMap

_MOST_VERTICES = 200
_MOST_MARKS = 800
_MOST_SPOTS = 5
_SPOT_CELLS = 50
_SMALLEST_M = 4.0  # a run that never moved still needs its surroundings
_PALETTE = (255, 255, 255, 233, 236, 240, 74, 85, 99)  # free, unknown, wall


@dataclass(frozen=True)
class Spot:
    """Where trouble clusters: `at` in metres, `pixel` in the picture."""

    at: Point
    pixel: Point
    collisions: int
    failures: int


@dataclass(frozen=True)
class Picture:
    """Paths and marks are SVG path data. `image` is the map, with its x, y, width and height."""

    width: int
    height: int
    image: tuple[str, float, float, float, float] | None
    optimal: Sequence[str]
    arrived: Sequence[str]
    failed: Sequence[str]
    unscored: Sequence[str]
    starts: str
    goals: str
    hits: str
    stops: str
    spots: Sequence[Spot]
    spot_radius: float
    scale: tuple[float, float]  # a round length, in metres and in pixels
    drawn: int


class _View:
    """A window on the world, with y up, that holds `points`."""

    def __init__(self, points: Floats, width: int, shapes: tuple[float, float]) -> None:
        low, high = points.min(axis=0), points.max(axis=0)
        size = np.maximum(high - low + max(0.12 * float(np.max(high - low)), 1.0), _SMALLEST_M)
        self.width = width
        self.height = round(width * float(np.clip(size[1] / size[0], *shapes)))
        self.px_per_m = float(min(width / size[0], self.height / size[1]))
        half = np.array([width, self.height]) / self.px_per_m / 2
        self.low, self.high = (low + high) / 2 - half, (low + high) / 2 + half

    def pixels(self, points: Sequence[Point] | Floats) -> Floats:
        offsets = np.reshape(points, (-1, 2)) - (self.low[0], self.high[1])
        result: Floats = np.round(offsets * (self.px_per_m, -self.px_per_m), 1)
        return result

    def line(self, points: Sequence[Point]) -> str:
        return "M" + " ".join(f"{x:g},{y:g}" for x, y in self.pixels(_some(points, _MOST_VERTICES)))

    def dots(self, points: Iterable[Point | None]) -> str:
        chosen = [point for point in points if point is not None]
        return "".join(f"M{x:g},{y:g}h0" for x, y in self.pixels(chosen))


def _some(items: Sequence[Any] | Floats, most: int) -> list[Any]:
    """At most `most`, evenly spaced, with the first and the last."""
    picks = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(pick)] for pick in picks.tolist()]


def picture(
    runs: Sequence[Run], trouble: Trouble, grid: OccupancyMap | None, *, close_up: bool = False
) -> Picture | None:
    """Runs of one place. An overview shows the whole map, unless they use only a corner of it."""
    drawn = _some(runs, MOST_PATHS)
    hits, stops = (np.reshape(marks, (-1, 2)) for marks in (trouble.hits, trouble.stops))
    shown = [
        point
        for run in drawn
        for point in (*landmarks(run), *run.track, *run.optimal_path, *filter(None, [run.goal]))
    ]
    points = np.vstack([hits, stops, np.reshape(shown, (-1, 2))])
    if not len(points):
        return None
    if grid and not close_up:
        corners = _explored(grid)
        if np.max(np.ptp(points, axis=0)) > np.max(np.ptp(corners, axis=0)) / 4:
            points = np.vstack([points, corners])
    view = _View(points, 400, (0.7, 0.7)) if close_up else _View(points, 800, (0.45, 0.9))
    step_m = 10 ** math.floor(math.log10(view.width / 4 / view.px_per_m))
    step_m *= max(
        times for times in (1, 2, 5) if times * step_m * view.px_per_m <= view.width / 3.9
    )
    return Picture(
        width=view.width,
        height=view.height,
        image=_image(grid, view) if grid else None,
        optimal=[view.line(run.optimal_path) for run in drawn if run.optimal_path],
        arrived=[view.line(r.track) for r in drawn if r.track and r.scored and r.arrived],
        unscored=[view.line(r.track) for r in drawn if r.track and not r.scored],
        failed=[view.line(r.track) for r in drawn if r.track and r.scored and not r.arrived],
        starts=view.dots(run.start for run in drawn),
        goals=view.dots(run.goal for run in drawn),
        hits=view.dots(_some(hits, _MOST_MARKS)),
        stops=view.dots(_some(stops, _MOST_MARKS)),
        spots=[] if close_up else _spots(hits, stops, view),
        spot_radius=1.5 * view.width / _SPOT_CELLS,
        scale=(step_m, round(step_m * view.px_per_m, 1)),
        drawn=len(drawn),
    )


def _explored(grid: OccupancyMap) -> Floats:
    """Two corners of the part of the map that is known."""
    known = grid.cells >= FREE
    known |= not known.any()
    ends = [np.flatnonzero(known.any(axis=axis))[[0, -1]] for axis in (0, 1)]
    corners: Floats = np.transpose(ends) * grid.resolution_m + grid.origin
    return corners


def _image(grid: OccupancyMap, view: _View) -> tuple[str, float, float, float, float] | None:
    size = grid.cells.shape[::-1]
    low = np.clip(np.floor((view.low - grid.origin) / grid.resolution_m), 0, size).astype(int)
    high = np.clip(np.ceil((view.high - grid.origin) / grid.resolution_m), 0, size).astype(int)
    cells = grid.cells[low[1] : high[1], low[0] : high[0]]
    if not cells.size:
        return None
    kinds = (cells < FREE).astype(np.uint8) + (cells >= OCCUPIED) * np.uint8(2)
    step = math.ceil(max(cells.shape) / (1.25 * view.width))
    for axis in (0, 1):  # the greatest of each block, so that no thin wall is lost
        kinds = np.maximum.reduceat(kinds, np.arange(0, kinds.shape[axis], step), axis=axis)
    image = Image.fromarray(kinds[::-1].copy())
    image.putpalette(_PALETTE)
    png = io.BytesIO()
    image.save(png, "png", bits=2)
    corners = np.array([low, low + np.array(image.size) * step]) * grid.resolution_m + grid.origin
    (left, bottom), (right, top) = view.pixels(corners).tolist()
    url = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    return url, left, top, round(right - left, 1), round(bottom - top, 1)


def _spots(hits: Floats, stops: Floats, view: _View) -> list[Spot]:
    """The patches with the most trouble, each with at least two events."""
    points = np.vstack([hits, stops])
    cells = (view.pixels(points) * _SPOT_CELLS / view.width).astype(int)
    is_hit = np.arange(len(points)) < len(hits)
    left = np.ones(len(points), dtype=bool)
    spots: list[Spot] = []
    while len(spots) < _MOST_SPOTS:
        counts = np.zeros((_SPOT_CELLS + 1, _SPOT_CELLS + 1))
        np.add.at(counts, tuple(cells[left].T), 1)
        around = convolve(counts, np.ones((3, 3)), mode="constant")
        peak = np.unravel_index(np.argmax(around + counts / (len(points) + 1)), counts.shape)
        distance = np.abs(cells - peak).max(axis=1)
        near = left & (distance <= 1)
        if near.sum() < 2:
            break
        x, y = points[near].mean(axis=0).tolist()
        ((column, row),) = view.pixels([(x, y)]).tolist()
        spots.append(
            Spot((x, y), (column, row), int(is_hit[near].sum()), int((~is_hit[near]).sum()))
        )
        left &= distance > 2  # or the rim of one cluster would count as the next
    return spots
