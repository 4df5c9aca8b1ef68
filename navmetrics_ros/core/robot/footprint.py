"""The robot's outline in the frame of its base. A place is x + iy."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from navmetrics_ros.core.filters import Signal
from navmetrics_ros.core.run import Point

_SAME_SIZE_M = 0.03


@dataclass(frozen=True)
class Footprint:
    """A polygon, or with no `corners` a disc. `radius_m` is that of the inscribed circle."""

    radius_m: float
    corners: tuple[Point, ...] = ()

    @classmethod
    def polygon(cls, corners: tuple[Point, ...]) -> "Footprint":
        """As in Nav2, the inscribed circle is centred on the base."""
        radius_m = cls(0.0, corners)._to_the_outline_m(np.zeros(1)).item()
        return cls(round(radius_m, 4), corners)

    @cached_property
    def outer_radius_m(self) -> float:
        return max((math.hypot(*corner) for corner in self.corners), default=self.radius_m)

    @cached_property
    def width_m(self) -> float:
        """The least, measured square to a side."""
        corners = np.array([complex(*corner) for corner in self.corners])
        widths_m = (np.ptp((corners / direction).imag) for _, direction, _ in self._sides)
        return round(float(min(widths_m, default=2 * self.radius_m)), 3)

    @cached_property
    def _sides(self) -> list[tuple[complex, complex, float]]:
        """Each side's start, direction and length."""
        starts = [complex(*corner) for corner in self.corners]
        ways = [(a, b - a) for a, b in zip(starts, starts[1:] + starts[:1], strict=True) if a != b]
        return [(start, way / abs(way), abs(way)) for start, way in ways]

    def resembles(self, other: "Footprint") -> bool:
        """Whether their sizes agree. An error in the robot's pose changes no side's length."""
        ours, theirs = ([s[2] for s in f._sides] or [2 * f.radius_m] for f in (self, other))
        return (
            len(ours) == len(theirs) and math.dist(ours, theirs) < _SAME_SIZE_M * len(ours) ** 0.5
        )

    def _to_the_outline_m(self, places: Signal) -> Signal:
        least_m = np.full(places.shape, math.inf)
        for start, direction, length_m in self._sides:
            beside = (places - start) * direction.conjugate()
            along_m = np.minimum(np.maximum(beside.real, 0.0), length_m)
            np.minimum(least_m, np.abs(beside - along_m), out=least_m)
        return least_m

    def away_m(self, places: Signal) -> Signal:
        """From the robot's edge to places outside it."""
        if self.corners:
            return self._to_the_outline_m(places)
        away_m: Signal = np.abs(places) - self.radius_m
        return away_m

    def exits_m(self, origin: complex, directions: Signal) -> Signal:
        """How many of its direction each ray takes to leave the robot for good. 0 if it misses."""
        if not self.corners:
            a = np.maximum(np.abs(directions) ** 2, 1e-9)
            b = (directions * origin.conjugate()).real
            square = b * b - a * (abs(origin) ** 2 - self.radius_m**2)
            return np.asarray(np.where(square > 0, (np.sqrt(np.abs(square)) - b) / a, 0.0))
        exits_m = np.zeros(directions.shape)
        for start, direction, length_m in self._sides:
            at, ways = (origin - start) * direction.conjugate(), directions * direction.conjugate()
            ranges_m = -at.imag / np.where(np.abs(ways.imag) < 1e-9, 1e-9, ways.imag)
            along_m = at.real + ranges_m * ways.real
            crosses = (along_m > -1e-9) & (along_m < length_m + 1e-9)
            exits_m = np.maximum(exits_m, ranges_m * crosses)
        return exits_m

    def holds(self, places: Signal) -> Signal:
        """Whether the robot covers each place, as seen from its base."""
        return np.asarray(self.exits_m(0j, np.where(places == 0, 1e-6, places)) >= 1.0)
