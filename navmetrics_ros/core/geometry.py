"""Points and polylines in the plane."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from navmetrics_ros.core.run import Point

Placement = tuple[float, float, float]  # x, y, yaw
IDENTITY: Placement = (0.0, 0.0, 0.0)


@dataclass(eq=False)
class Pin:
    """A place in a run. It is moved when the run's frame changes from odometry's to the map's."""

    point: Point | None


def moved(by: Placement, point: Point) -> Point:
    cos, sin = math.cos(by[2]), math.sin(by[2])
    return by[0] + cos * point[0] - sin * point[1], by[1] + sin * point[0] + cos * point[1]


def compose(outer: Placement, inner: Placement) -> Placement:
    return *moved(outer, inner[:2]), outer[2] + inner[2]


def inverse(of: Placement) -> Placement:
    return *moved((0.0, 0.0, -of[2]), (-of[0], -of[1])), -of[2]


def length(points: Sequence[Point]) -> float:
    return sum((math.dist(a, b) for a, b in pairwise(points)), 0.0)


def length_left(points: Sequence[Point], position: Point) -> float:
    """From `position` to the polyline's end, joining it after its nearest point."""
    nearest = min(range(len(points)), key=lambda i: math.dist(points[i], position))
    return length([position, *(points[nearest + 1 :] or points[-1:])])


def thinned(points: Sequence[Point], most: int) -> tuple[Point, ...]:
    """About `most` of the points at most, with both ends, to the millimetre."""
    if len(points) > most:
        points = [*points[: -1 : math.ceil(len(points) / most)], points[-1]]
    return tuple((round(x, 3), round(y, 3)) for x, y in points)
