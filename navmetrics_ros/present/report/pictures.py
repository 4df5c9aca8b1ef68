"""Runs on their map, as the shapes of an SVG. The size is bounded whatever the number of runs."""

import cmath
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import convolve

from navmetrics_ros.analysis.explain.places import TroublePlace
from navmetrics_ros.analysis.run_table import Floats
from navmetrics_ros.core.run import Point, Run
from navmetrics_ros.present.report.lost_time import LostTimeMap
from navmetrics_ros.present.report.places import MOST_PATHS, Trouble
from navmetrics_ros.present.web.maps import landmarks, map_image
from navmetrics_ros.present.web.run_view import evenly
from navmetrics_ros.reference.grid import FREE, OccupancyMap

_MOST_VERTICES = 200
_MOST_MARKS = 800
_MOST_SPOTS = 5
_SPOT_CELLS = 50
_SMALLEST_M = 4.0  # a run that never moved still needs its surroundings
_MOST_FAINT_PATHS = 25
_CIRCLE_PX = 7.0, 42.0  # the least and the greatest radius
_LABEL_PX = 36


@dataclass(frozen=True)
class Spot:
    """Where trouble clusters: `at` in metres, `pixel` in the picture."""

    at: Point
    pixel: Point
    collisions: int
    failures: int


@dataclass(frozen=True)
class Circle:
    """A place that lost time, in pixels. `label` is where its number stands, if it has one."""

    trouble: TroublePlace
    pixel: Point
    radius: float
    label: Point | None


@dataclass(frozen=True)
class Picture:
    """Paths and marks are SVG path data. `image` is the map, with its x, y, width and height."""

    width: int
    height: int
    image: tuple[str, float, float, float, float] | None
    arrived: Sequence[str]
    failed: Sequence[str]
    unscored: Sequence[str]
    spot_radius: float
    scale: tuple[float, float]  # a round length, in metres and in pixels
    drawn: int
    optimal: Sequence[str] = ()
    starts: str = ""
    goals: str = ""
    hits: str = ""
    stops: str = ""
    spots: Sequence[Spot] = ()
    circles: Sequence[Circle] = ()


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
        return "M" + " ".join(
            f"{x:g},{y:g}" for x, y in self.pixels(evenly(points, _MOST_VERTICES))
        )

    def dots(self, points: Iterable[Point | None]) -> str:
        chosen = [point for point in points if point is not None]
        # A PDF leaves out a line of no length.
        return "".join(f"M{x:g},{y:g}h.1" for x, y in self.pixels(chosen))


def picture(
    runs: Sequence[Run], trouble: Trouble, grid: OccupancyMap | None, *, close_up: bool = False
) -> Picture | None:
    """Runs of one place, with their collisions and failures."""
    drawn = evenly(runs, MOST_PATHS)
    hits, stops = (np.reshape(marks, (-1, 2)) for marks in (trouble.hits, trouble.stops))
    if not len(points := np.vstack([hits, stops, _points(drawn)])):
        return None
    view = _View(points, 400, (0.7, 0.7)) if close_up else _overview(points, grid, (0.45, 0.9))
    return replace(
        _paths(drawn, view, grid),
        optimal=[view.line(run.optimal_path) for run in drawn if run.optimal_path],
        starts=view.dots(run.start for run in drawn),
        goals=view.dots(run.goal for run in drawn),
        hits=view.dots(_some_marks(hits)),
        stops=view.dots(_some_marks(stops)),
        spots=[] if close_up else _spots(hits, stops, view),
    )


def lost_time_picture(
    runs: Sequence[Run], lost: LostTimeMap, grid: OccupancyMap | None, most_lost_s: float
) -> Picture:
    """The places that lost time, over a few paths that show the ways between them."""
    drawn = evenly(runs, _MOST_FAINT_PATHS)
    centres = [trouble.position for trouble in (*lost.worst, *lost.others)]
    view = _overview(np.vstack([centres, _points(drawn)]), grid, (0.45, 0.65))
    return replace(_paths(drawn, view, grid), circles=_circles(lost, view, most_lost_s))


def _some_marks(marks: Floats) -> list[Point]:
    return [tuple(marks[pick]) for pick in evenly(range(len(marks)), _MOST_MARKS)]


def _points(runs: Sequence[Run]) -> Floats:
    shown = [
        point
        for run in runs
        for point in (*landmarks(run), *run.track, *run.optimal_path, *filter(None, [run.goal]))
    ]
    return np.reshape(shown, (-1, 2))


def _overview(points: Floats, grid: OccupancyMap | None, shapes: tuple[float, float]) -> _View:
    """The whole map, unless the points use only a corner of it."""
    if grid:
        corners = _explored(grid)
        if np.max(np.ptp(points, axis=0)) > np.max(np.ptp(corners, axis=0)) / 4:
            points = np.vstack([points, corners])
    return _View(points, 800, shapes)


def _paths(drawn: Sequence[Run], view: _View, grid: OccupancyMap | None) -> Picture:
    step_m = 10 ** math.floor(math.log10(view.width / 4 / view.px_per_m))
    step_m *= max(
        times for times in (1, 2, 5) if times * step_m * view.px_per_m <= view.width / 3.9
    )
    return Picture(
        width=view.width,
        height=view.height,
        image=_image(grid, view) if grid else None,
        arrived=[view.line(r.track) for r in drawn if r.track and r.scored and r.arrived],
        unscored=[view.line(r.track) for r in drawn if r.track and not r.scored],
        failed=[view.line(r.track) for r in drawn if r.track and r.scored and not r.arrived],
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
    if (image := map_image(grid, np.array([view.low, view.high]), 1.25 * view.width)) is None:
        return None
    (left, bottom), (right, top) = view.pixels([image.low, image.high]).tolist()
    return image.url, left, top, round(right - left, 1), round(bottom - top, 1)


def _circles(lost: LostTimeMap, view: _View, most_lost_s: float) -> list[Circle]:
    """A circle's area goes with its seconds. The worst come last, and so lie on top."""
    circles, labels = [], list[Point]()
    for trouble in (*lost.worst, *lost.others):
        ((x, y),) = view.pixels([trouble.position]).tolist()
        share = (trouble.total.lost_s or 0.0) / (most_lost_s or 1.0)
        radius, label = round(max(_CIRCLE_PX[0], _CIRCLE_PX[1] * math.sqrt(share)), 1), None
        if trouble in lost.worst:
            labels.append(label := _free_spot((x, y), labels, view))
        circles.append(Circle(trouble, (x, y), radius, label))
    return circles[::-1]


def _free_spot(near: Point, taken: Sequence[Point], view: _View) -> Point:
    """Where a number hides no other. Several kinds of trouble often share one spot."""
    around = (
        complex(*near) + cmath.rect(_LABEL_PX * (1.2 + n // 7), 0.9 * (n - 1)) for n in range(70)
    )
    spots = [(round(spot.real, 1), round(spot.imag, 1)) for spot in around]
    inside = [
        (x, y) for x, y in spots if min(x, y, view.width - x, view.height - y) > _LABEL_PX / 2
    ]
    free = (spot for spot in inside if all(math.dist(spot, other) > _LABEL_PX for other in taken))
    return next(free, near)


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
