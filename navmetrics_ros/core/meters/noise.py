"""How far poses scatter, estimated from the poses themselves."""

from collections import deque
from collections.abc import Sequence
from math import hypot

import numpy as np

from navmetrics_ros.core.pose.block import Floats
from navmetrics_ros.core.run import Point

# For white noise of σ an axis, the median length of a third difference is √(20 · 2 ln 2) σ.
# Smooth motion leaves almost none, so clean odometry gets almost no deadband.
_DEADBAND_PER_THIRD_DIFFERENCE = 9 / 5.266
_BOTH_AXES_PER_ONE = 1.177 / 0.6745  # the medians of a Rayleigh and a half-normal variable
_WINDOW = 96
_EVERY = 24
_FIRST = 5
_BURST_PER_STEP, _MAX_BURST_M, _BURST_FADES = 5.0, 0.1, 0.9
# A receiver's error drifts, so it is far larger than the scatter from one fix to the next.
_DEADBAND_PER_SIGMA, _DRIFT_PER_SCATTER, _MAX_DRIFT_M = 8.0, 10.0, 8.0
_EXACT_M = 1e-6  # only a simulator's fixes scatter less, whatever accuracy they state


def _third_difference(a: Point, b: Point, c: Point) -> float:
    """Of three steps in a row, as far as it lengthens the path."""
    (ax, ay), (bx, by), (cx, cy) = a, b, c
    x, y = ax - 2 * bx + cx, ay - 2 * by + cy
    if ax * bx + ay * by <= 0 or bx * cx + by * cy <= 0:
        return hypot(x, y)
    # Uneven steps straight ahead come from uneven timing and add nothing: only sideways counts.
    ahead_x, ahead_y = ax + bx + cx, ay + by + cy
    return _BOTH_AXES_PER_ONE * abs(x * ahead_y - y * ahead_x) / hypot(ahead_x, ahead_y)


def looks_at(*steps: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """What `Noise.look` would take from each of many times three steps in a row."""
    (ax, ay), (bx, by), (cx, cy) = steps
    x, y, ahead_x, ahead_y = ax - 2 * bx + cx, ay - 2 * by + cy, ax + bx + cx, ay + by + cy
    onward = np.array((ax * bx + ay * by, bx * cx + by * cy))
    sideways = _BOTH_AXES_PER_ONE * abs(x * ahead_y - y * ahead_x) / np.hypot(ahead_x, ahead_y)
    burst_m = np.minimum(_MAX_BURST_M, _BURST_PER_STEP * np.hypot(bx, by))
    return (
        np.where((onward <= 0).any(axis=0), np.hypot(x, y), sideways),
        np.where((onward < 0).all(axis=0), burst_m, 0.0),
    )


class Noise:
    """Gives the deadband: 9 σ, or more after a burst of jitter or for a satellite receiver."""

    def __init__(self) -> None:
        self.deadband_m = 0.0
        self.settled = False
        self.receiver_sigma_m: float | None = None  # 0: a receiver that states none
        self._thirds: deque[float] = deque(maxlen=_WINDOW)
        self._looks = 0
        self._scatter_m = self._burst_m = 0.0

    def use_receiver(self, sigma_m: float) -> None:
        self.receiver_sigma_m = sigma_m if 0 < sigma_m < 1e3 else 0.0
        self._update()

    def look(self, a: Point, b: Point, c: Point) -> None:
        """Take three steps in a row."""
        # No robot reverses twice in three steps. A median would not see so short a burst.
        bursts = a[0] * b[0] + a[1] * b[1] < 0 and b[0] * c[0] + b[1] * c[1] < 0
        burst_m = min(_MAX_BURST_M, _BURST_PER_STEP * hypot(*b)) if bursts else 0.0
        self.take((_third_difference(a, b, c),), burst_m)

    def quiet_until(self) -> tuple[int, float]:
        """The deadband stands until the last of so many looks, or one with a greater burst."""
        return (_EVERY - self._looks % _EVERY if self._looks >= _EVERY else 1), self._burst_m

    def take(self, thirds_m: Sequence[float], burst_m: float) -> None:
        """Take what some looks showed. All but the last must be quiet ones."""
        self._thirds.extend(thirds_m)
        looks = self._looks = self._looks + len(thirds_m)
        if burst_m > self._burst_m:
            self._burst_m = burst_m
            self._update()
        if looks % _EVERY == 0 or _EVERY > looks >= _FIRST:
            thirds = self._thirds
            self._scatter_m = _DEADBAND_PER_THIRD_DIFFERENCE * sorted(thirds)[len(thirds) // 2]
            self._burst_m *= _BURST_FADES
            self.settled = self._looks >= _WINDOW
            self._update()

    def _update(self) -> None:
        drift_m, sigma_m = 0.0, self.receiver_sigma_m
        exact = self._looks >= _FIRST and self._scatter_m < _EXACT_M
        if sigma_m is not None and not exact:
            guess_m = min(_MAX_DRIFT_M, _DRIFT_PER_SCATTER * self._scatter_m)
            drift_m = _DEADBAND_PER_SIGMA * sigma_m or guess_m
        self.deadband_m = max(self._scatter_m, self._burst_m, drift_m)
