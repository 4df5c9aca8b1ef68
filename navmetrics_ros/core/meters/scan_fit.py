"""How well a scan fits the map: a witness that the localiser cannot fool."""

import math
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core import walls
from navmetrics_ros.core.filters import Signal

MOST_RANGE_M = 10.0
_BEAMS, _FEWEST_BEAMS = 90, 15
_DOUBTFUL = 0.75
_LOST, _THROUGH = 0.35, 0.25
_GOOD, _GAIN = 0.75, 0.2
_AXIS_M = np.arange(-5, 6) * 0.3
_SHIFTS = (_AXIS_M[:, None] + 1j * _AXIS_M).ravel()
_SMALL_SHIFTS = np.array([x + 1j * y for x in (-0.2, 0, 0.2) for y in (-0.2, 0, 0.2)])
_JUDGED_FOR_S, _OTHER_FIT = 1.5, 0.15
_MOST_UNMAPPED = 8


class Fit(NamedTuple):
    """The share of beams that end on walls, and where some end in what the map calls free."""

    share: float
    mislocalised: bool
    unmapped: Signal


class ScanFitter:
    """People and pallets hide walls, and glass is seen through, so a poor fit proves nothing alone.

    The robot is mislocalised if the scan fits well elsewhere, or hardly fits and passes walls.
    """

    def __init__(self) -> None:
        self._verdict = (-math.inf, 0.0, False)  # when, on what fit, and which

    def fit(self, grid: walls.Grid, origin: complex, ends: Signal, now_s: float) -> Fit | None:
        """`origin` and `ends` are the lidar's and its beams' places on the map."""
        if len(ends) < _FEWEST_BEAMS:
            return None
        ends = ends[:: math.ceil(len(ends) / _BEAMS)]
        hits = walls.on_walls(grid, ends)
        share = np.count_nonzero(hits) / len(ends)
        if share == 1:
            return Fit(share, False, ends[:0])
        judged_s, judged_share, lost = self._verdict
        if share >= _DOUBTFUL:
            self._verdict, lost = (-math.inf, share, False), False
        elif now_s - judged_s > _JUDGED_FOR_S or abs(share - judged_share) > _OTHER_FIT:
            lost = _is_lost(grid, origin, ends, share)
            self._verdict = (now_s, share, lost)
        free = ends[:0] if lost else ends[~hits][walls.occupancy(grid, ends[~hits]) == 0]
        return Fit(share, lost, free[:: max(1, math.ceil(len(free) / _MOST_UNMAPPED))])


def _is_lost(grid: walls.Grid, origin: complex, ends: Signal, share: float) -> bool:
    if share < _LOST and walls.through_walls(grid, origin, ends).mean() >= _THROUGH:
        return True
    ends = ends[::2]
    nearby = walls.on_walls(grid, _SMALL_SHIFTS[:, None] + ends).mean(axis=1).max()
    if nearby > 1 - _GAIN:
        return False
    best = walls.on_walls(grid, _SHIFTS[:, None] + ends).mean(axis=1).max()
    return bool(best >= max(_GOOD, nearby + _GAIN))
