"""Draw routes on their map."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from navmetrics_ros.reference.grid import FREE, OCCUPIED, MapError, OccupancyMap, keepout_cells
from navmetrics_ros.reference.planner import Route
from navmetrics_ros.reference.space import Floats, Point

_SMALLEST_SIDE_PX = 1200
_LARGEST_SIDE_PX = 2400
_CAPTION_PX = 24
_MARGIN_CELLS = 10

_PALETTE = ((255, 255, 255), (205, 205, 205), (250, 190, 190), (30, 30, 30))
_UNKNOWN, _KEEPOUT, _WALL = 1, 2, 3
_PATH, _START, _GOAL = "#0072b2", "#009e73", "#d55e00"


def plot_routes(
    path: str | os.PathLike[str],
    grid: OccupancyMap,
    routes: Sequence[tuple[Point, Point, Route]],
    *,
    keepout: OccupancyMap | None = None,
) -> None:
    """Save a picture of each (start, goal, route). The ends of a missing route are hollow."""
    kinds = np.zeros(grid.cells.shape, dtype=np.uint8)
    kinds[grid.cells < FREE] = _UNKNOWN
    if keepout is not None:
        kinds[keepout_cells(grid, keepout)] = _KEEPOUT
    kinds[grid.cells >= OCCUPIED] = _WALL

    def in_cells(points: Sequence[Point]) -> Floats:
        from_origin_m: Floats = np.array(points, dtype=float).reshape(-1, 2) - grid.origin
        return from_origin_m / grid.resolution_m

    # Saved maps are often mostly unexplored margin, which is left out.
    shown = kinds != _UNKNOWN
    size = np.array(kinds.shape[::-1])
    used = in_cells([p for start, goal, route in routes for p in (start, goal, *route.points)])
    columns, rows = np.clip(used, 0, size - 1).astype(int).T
    shown[rows, columns] = True
    xs, ys = np.flatnonzero(shown.any(axis=0)), np.flatnonzero(shown.any(axis=1))
    low, high = np.zeros(2, dtype=int), size
    if len(xs):
        low = np.maximum(np.array([xs[0], ys[0]]) - _MARGIN_CELLS, 0)
        high = np.minimum(np.array([xs[-1], ys[-1]]) + 1 + _MARGIN_CELLS, size)

    colours = np.array(_PALETTE, dtype=np.uint8)[kinds[low[1] : high[1], low[0] : high[0]][::-1]]
    side = int(max(high - low))
    scale = min(-(-_SMALLEST_SIDE_PX // side), _LARGEST_SIDE_PX / side)
    width, height = (max(round(cells * scale), 1) for cells in (high - low).tolist())
    picture = Image.new("RGB", (max(width, 420), height + _CAPTION_PX), "white")
    box_filter = 4  # its name moved in Pillow 9.1
    picture.paste(Image.fromarray(colours).resize((width, height), box_filter))

    def pixels(points: Sequence[Point]) -> list[Point]:
        return [(x, height - y) for x, y in ((in_cells(points) - low) * scale).tolist()]

    draw = ImageDraw.Draw(picture)
    for _, _, route in routes:
        if route.length_m is not None:
            draw.line(pixels(route.points), fill=_PATH, width=3)
    for start, goal, route in routes:
        for (x, y), colour in zip(pixels([start, goal]), (_START, _GOAL), strict=True):
            if 0 <= x <= width and 0 <= y <= height:
                fill = "white" if route.length_m is None else colour
                draw.ellipse((x - 7, y - 7, x + 7, y + 7), fill=fill, outline=colour, width=2)
    draw.text((8, height + 6), _caption([route for _, _, route in routes]), fill="black")
    try:
        picture.save(path)
    except (OSError, ValueError) as error:
        raise MapError(f"cannot write the plot {path}: {error}") from error


def _caption(routes: Sequence[Route]) -> str:
    lengths_m = [route.length_m for route in routes if route.length_m is not None]
    if len(routes) == 1:
        result = f"shortest path {lengths_m[0]:.3f} m" if lengths_m else "no path"
    else:
        result = f"{len(lengths_m)} of {len(routes)} pairs have a path"
    return f"{result}, from green to orange"
