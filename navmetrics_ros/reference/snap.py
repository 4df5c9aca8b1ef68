"""Move a point that is too close to a wall to the nearest place where the disc fits."""

from __future__ import annotations

import math

import numpy as np

from navmetrics_ros.reference.arcs import convex_corners
from navmetrics_ros.reference.space import POINT_RADIUS, TOUCH, Bools, Floats, FreeSpace, Point

_NEAREST_CORNERS = 400
_LATTICE_POINTS = 81
_BATCH = 512


def off_the_wall(space: FreeSpace, point: Point) -> Point | None:
    """The point, nudged if it lies on a blocked cell's very edge; None if it is inside one."""
    for dx, dy in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)):
        nudged = (point[0] + 2 * dx * POINT_RADIUS, point[1] + 2 * dy * POINT_RADIUS)
        if space.sees(nudged, nudged, radius=POINT_RADIUS):
            return nudged
    return None


def nearest_fit(space: FreeSpace, point: Point, limit: float) -> Point | None:
    """The nearest place within `limit` where the disc fits, with no blocked cell on the way."""
    x, y = _candidates(space, point, limit)
    distance = np.hypot(x - point[0], y - point[1])
    plausible = (distance <= limit + TOUCH) & (space.clearance(x, y) >= space.radius - TOUCH)
    order = np.flatnonzero(plausible)[np.argsort(distance[plausible])]
    for first in range(0, len(order), _BATCH):
        batch = order[first : first + _BATCH]
        batch = batch[space.fits(x[batch], y[batch])]
        x0, y0 = np.full(len(batch), point[0]), np.full(len(batch), point[1])
        batch = batch[space.passes(x0, y0, x[batch], y[batch], radius=POINT_RADIUS)]
        if len(batch):
            return float(x[batch[0]]), float(y[batch[0]])
    return None


def _candidates(space: FreeSpace, point: Point, limit: float) -> tuple[Floats, Floats]:
    """The nearest point of each circle and line that bounds free space, and their crossings."""
    radius, (px, py) = space.radius, point
    margin = math.ceil(limit + radius) + 2
    left, bottom = max(int(px) - margin, 0), max(int(py) - margin, 0)
    window = space.blocked[bottom : int(py) + margin, left : int(px) + margin]

    cx, cy, _ = convex_corners(window)
    cx, cy = cx + left, cy + bottom
    away = np.hypot(px - cx, py - cy)
    nearest = np.argsort(away)[:_NEAREST_CORNERS]
    cx, cy, away = cx[nearest], cy[nearest], away[nearest]
    upright = left + _faces(window.T, radius)
    level = bottom + _faces(window, radius)

    # Where a wall hides all of those, a fine lattice finds the nearest place in sight.
    lattice = np.linspace(-1, 1, _LATTICE_POINTS) * min(limit, max(window.shape))
    found = [
        np.meshgrid(px + lattice, py + lattice),
        (cx + (px - cx) * radius / away, cy + (py - cy) * radius / away),
        np.meshgrid(np.append(upright, px), np.append(level, py)),
    ]
    a, b = np.triu_indices(len(cx), 1)
    dx, dy = cx[b] - cx[a], cy[b] - cy[a]
    with np.errstate(invalid="ignore"):  # shapes that do not cross give NaN, dropped below
        aside = np.sqrt(radius**2 / (dx * dx + dy * dy) - 0.25)
        rise = np.sqrt(radius**2 - (upright[:, None] - cx) ** 2)
        run = np.sqrt(radius**2 - (level[:, None] - cy) ** 2)
    for sign in (-1, 1):
        found.append((cx[a] + dx / 2 - sign * aside * dy, cy[a] + dy / 2 + sign * aside * dx))
        found.append(np.broadcast_arrays(upright[:, None], cy + sign * rise))
        found.append(np.broadcast_arrays(cx + sign * run, level[:, None]))
    x, y = (np.concatenate([np.ravel(pair[axis]) for pair in found]) for axis in (0, 1))
    real = np.isfinite(x + y)
    return x[real], y[real]


def _faces(blocked: Bools, radius: float) -> Floats:
    """Where the disc's centre is when it touches a wall between one row and the next."""
    ahead = np.flatnonzero((blocked[1:] > blocked[:-1]).any(axis=1)) + 1 - radius
    behind = np.flatnonzero((blocked[1:] < blocked[:-1]).any(axis=1)) + 1 + radius
    return np.concatenate([ahead, behind])
