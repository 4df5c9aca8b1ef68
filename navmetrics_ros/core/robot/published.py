"""A costmap's published_footprint, taken back to the robot's own outline.

Nav2 publishes it at the robot's pose, with each coordinate moved outwards by the padding.
"""

import cmath
import math

import numpy as np

from navmetrics_ros.core.filters import Signal
from navmetrics_ros.core.geometry import Placement
from navmetrics_ros.core.robot.footprint import Footprint

_VIEWS = 9
_SAME_SIDE_M = 0.003  # corners are float32, which blurs them by this much 20 km from the origin
_NEWS_M = 0.01
_ON_THE_AXIS_M = 0.003
# Nav2 makes 16 corners of a radius. Rounding leaves three of them just off their axis.
_ROUND = np.exp(1j * np.arange(16) * 2 * math.pi / 16)
_ROUND_PADS = np.sign(_ROUND.real) + 1j * np.sign(_ROUND.imag)


class PublishedOutline:
    """One costmap's footprint. It is the median of a few views, since poses lag and jump."""

    def __init__(self) -> None:
        self._sides_m: Signal = np.empty(0)
        self._views: list[Signal] = []
        self._disc: Footprint | None = None
        self._padded: Signal | None = None

    @property
    def state(self) -> object:
        """The same object for as long as `footprint` gives the same."""
        return self._disc or self._padded

    def wants_pose(self, corners: Signal) -> bool:
        """Take the corners' shape, which no pose changes. False if a view would add nothing."""
        sides_m = np.abs(corners - np.append(corners[1:], corners[0]))
        known_m = self._sides_m
        if len(sides_m) != len(known_m) or np.abs(sides_m - known_m).max() > _SAME_SIDE_M:
            self._sides_m, self._views = sides_m, []
            self._disc, self._padded = _as_disc(corners), None
        return self._disc is None and len(self._views) < _VIEWS

    def view(self, corners: Signal, base: Placement) -> None:
        """`base` is where the robot was then, in the corners' frame."""
        own = (corners - complex(*base[:2])) * cmath.rect(1.0, -base[2])
        # A base outside its own outline was placed wrongly.
        if abs(np.angle(np.roll(own, 1) * own.conjugate()).sum()) < math.pi:
            return
        self._views.append(own)
        views = np.array(self._views)
        usual = np.median(views.real, axis=0) + 1j * np.median(views.imag, axis=0)
        last = len(views) == _VIEWS
        if self._padded is None or last or np.abs(usual - self._padded).max() > _NEWS_M:
            self._padded = usual

    def footprint(self, padding_m: float) -> Footprint | None:
        """A disc shows its own padding. A polygon does not."""
        if self._padded is None:
            return self._disc

        def bare(value: float) -> float:
            size_m = 0.0 if abs(value) < _ON_THE_AXIS_M else max(0.0, abs(value) - padding_m)
            return round(math.copysign(size_m, value), 3) + 0.0

        corners = tuple((bare(c.real), bare(c.imag)) for c in self._padded.tolist())
        return Footprint.polygon(corners) if len(set(corners)) >= 3 else None


def _as_disc(corners: Signal) -> Footprint | None:
    if len(corners) != len(_ROUND):
        return None
    own = corners - corners[2::4].mean()
    ahead_m, diagonal_m = abs(own[0]), float(np.abs(own[2::4]).mean())
    padding_m = (diagonal_m - ahead_m) / (math.sqrt(2) - 1)
    radius_m = float(ahead_m - padding_m)
    fits = np.abs(np.abs(radius_m * _ROUND + padding_m * _ROUND_PADS) - np.abs(own)).max()
    return Footprint(round(radius_m, 3)) if fits < _SAME_SIDE_M and radius_m > 0 else None
