"""How well a scan fits the map: a witness that the localiser cannot fool."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.filters import Signal
from navmetrics_ros.core.geometry import Placement
from navmetrics_ros.core.walls import Grid, Surroundings

MOST_RANGE_M = 10.0
_BEAMS, _FEWEST_BEAMS = 90, 15
_GOOD, _GAIN, _STILL_GOOD, _HOPELESS = 0.75, 0.2, 0.6, 0.35  # shares of beams on walls
_SOME_THROUGH, _MANY_THROUGH = 0.04, 0.25
_APART_M, _APART_RAD = 0.3, 0.15
_JUDGED_FOR_S, _OTHER_FIT = 1.5, 0.15
_UNJUDGED = (-math.inf, 0.0, 0.0)  # when, on what fit, and the share of beams through walls
_MOST_UNMAPPED = 8


def _poses(step_m: float, steps: int, angles: Signal) -> tuple[Signal, Signal]:
    axis_m = np.arange(-steps, steps + 1) * step_m
    shifts, turns = np.meshgrid(axis_m[:, None] + 1j * axis_m, np.exp(1j * angles))
    return shifts.ravel(), turns.ravel()


# Shifts, and turns about the lidar: those of an ordinary error, and those of a lost robot.
_ORDINARY = _poses(0.1, 1, np.array((-0.05, 0.0, 0.05)))
_SHIFTED, _TURNED = _poses(0.3, 8, np.zeros(1)), _poses(0.3, 1, np.arange(-31, 32) * 0.1)
_ELSEWHERE = np.append(_SHIFTED[0], _TURNED[0]), np.append(_SHIFTED[1], _TURNED[1])


class Fit(NamedTuple):
    """The share of beams that end on walls, and where some end in the open."""

    share: float
    mislocalised: bool
    unmapped: Signal


class ScanFitter:
    """People and pallets hide walls, and glass is seen through, so a poor fit proves nothing alone.

    The robot is mislocalised if beams pass through walls, and the scan fits well at another pose
    or hardly at all. It stays so while that other pose fits as well as the localiser's.
    """

    def __init__(self) -> None:
        self._around: Surroundings | None = None
        self._verdict = _UNJUDGED
        self._better: tuple[complex, complex] | None = None  # a shift and a turn, in place of `by`

    def fit(
        self, grid: Grid, by: Placement, lidar: complex, returns: Signal, now_s: float
    ) -> Fit | None:
        """`lidar` and `returns` are places in the poses' frame, which `by` puts on the map."""
        if len(returns) < _FEWEST_BEAMS:
            return None
        returns = returns[:: math.ceil(len(returns) / _BEAMS)]
        shift, turn = complex(*by[:2]), cmath.rect(1, by[2])
        origin, ends = shift + turn * lidar, shift + turn * returns
        if not (self._around and self._around.serves(grid, origin)):
            self._around = Surroundings(grid, origin, MOST_RANGE_M)
        around = self._around
        share = int(np.count_nonzero(around.on_walls(ends))) / len(ends)
        if self._better:
            other_shift, other_turn = self._better
            apart = abs(other_shift + other_turn * lidar - origin) > _APART_M
            apart = apart or abs(cmath.phase(other_turn / turn)) > _APART_RAD
            other_share = around.on_walls(other_shift + other_turn * returns).mean()
            if apart and other_share >= max(_STILL_GOOD, share - 0.05):
                return Fit(share, True, ends[:0])
            self._better, self._verdict = None, _UNJUDGED
        judged_s, judged_share, through = self._verdict
        if share > 1 - _GAIN:
            self._verdict, through = _UNJUDGED, 0.0
        elif now_s - judged_s > _JUDGED_FOR_S or abs(share - judged_share) > _OTHER_FIT:
            through = float(around.through_walls(origin, ends).mean())
            if through >= _SOME_THROUGH and (found := _better_pose(around, origin, ends, through)):
                self._better = (origin + found[0] - found[1] * turn * lidar, found[1] * turn)
            self._verdict = (now_s, share, through)
        lost = self._better is not None or (share < _HOPELESS and through >= _MANY_THROUGH)
        doubtful = lost or through >= _SOME_THROUGH  # then walls may seem to stand in the open
        free = ends[:0] if doubtful or share == 1 else ends[around.in_the_open(ends)]
        return Fit(share, lost, free[:: max(1, math.ceil(len(free) / _MOST_UNMAPPED))])


def _better_pose(
    around: Surroundings, origin: complex, ends: Signal, through: float
) -> tuple[complex, complex] | None:
    """A shift and a turn at which the scan fits much better than any ordinary error explains."""
    beams = ends[::2] - origin

    def shares(shifts: Signal, turns: Signal) -> Signal:
        hits = around.on_walls(origin + shifts[:, None] + turns[:, None] * beams)
        return np.asarray(hits.mean(axis=1))

    needed = max(_GOOD, shares(*_ORDINARY).max() + _GAIN)
    if needed > 1:
        return None
    coarse = int(shares(*_ELSEWHERE).argmax())
    shifts, turns = _ORDINARY[0] + _ELSEWHERE[0][coarse], _ORDINARY[1] * _ELSEWHERE[1][coarse]
    fine = shares(shifts, turns)
    best = fine >= fine.max() - 1e-9  # the walls' tolerance makes several as good
    shift, turn = complex(shifts[best].mean()), cmath.rect(1, np.angle(turns[best].mean()))
    passing = around.through_walls(origin + shift, origin + shift + turn * beams).mean()
    return (shift, turn) if fine.max() >= needed and passing <= through / 2 else None
