"""A lidar's beams in the frame of the robot's base, and which of them end on the robot itself."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from navmetrics_ros.core.filters import Mask, Signal, stretches
from navmetrics_ros.core.observations import Scan
from navmetrics_ros.core.pose.rigid import Rigid
from navmetrics_ros.core.robot.footprint import Footprint

NOTHING_M = 1e3  # the range of a beam with no return
_SECTORS = 360
_ABOVE_THE_FLOOR_M = 0.03
_REACH_M = 0.35  # how far a mast or a corner may stand out beyond the footprint
_STEADY_M, _STEADY_SHARE = 0.04, 0.6
_JOINED_M = 0.1
_VIEWS, _SURE_VIEWS = 24, 4
_FIRST_STEP_M, _STEP_M = 0.12, 0.5  # of travel between two views, where a radian counts as a metre
_BEARINGS = 72
_SAME_SURFACE_M, _ON_ITS_COURSE_M, _MOST_STRIDE_M = 0.06, 0.05, 0.45
_STANDS_OUT_M = 0.15


class Beams:
    """Each beam's direction, seen from above, and the ranges between which it meets an obstacle."""

    def __init__(self, scan: Scan, mount: Rigid, footprint: Footprint) -> None:
        self._scan, self._mount, self.footprint = scan, mount, footprint
        angles = scan.angle_min + scan.angle_step * np.arange(len(scan.ranges))
        ahead, left = mount.turned((1.0, 0.0, 0.0)), mount.turned((0.0, 1.0, 0.0))
        cos, sin = np.cos(angles), np.sin(angles)
        self.origin = complex(*mount.position[:2])
        self.directions: Signal = cos * complex(*ahead[:2]) + sin * complex(*left[:2])
        self.sectors = np.floor(angles * (_SECTORS / math.tau) + 0.5).astype(int) % _SECTORS
        self.range_min_m = scan.range_min
        out_m = footprint.exits_m(self.origin, self.directions)
        self.nearest_m = np.maximum(out_m, max(1e-3, scan.range_min - 1e-6))
        # Some drivers give range_max for no return. A beam that points down ends on the floor.
        most_m = scan.range_max * (1 - 1e-6) if 0 < scan.range_max < NOTHING_M else NOTHING_M / 2
        fall = -(cos * ahead[2] + sin * left[2])
        height_m = max(0.0, mount.position[2] - _ABOVE_THE_FLOOR_M)
        floor_m = np.where(fall > 0.02, height_m / np.maximum(fall, 0.02), most_m)
        self.farthest_m = np.minimum(most_m, floor_m)

    def around(self, footprint: Footprint) -> "Beams":
        """The same beams on a robot of this outline."""
        return self if footprint == self.footprint else Beams(self._scan, self._mount, footprint)

    def ends(self, ranges_m: Signal, beyond_m: Signal) -> Signal:
        """Where the beams end. Those with no valid return beyond these ranges end far away."""
        valid = (ranges_m > beyond_m) & (ranges_m < self.farthest_m)
        ends: Signal = self.origin + np.where(valid, ranges_m, NOTHING_M) * self.directions
        return ends


class Nearest:
    """Finds the nearest thing in each scan. Dust and noise give returns on one or two beams."""

    def __init__(self) -> None:
        self._specks = deque([complex(NOTHING_M)] * 4, maxlen=4)

    def clearance_m(self, ends: Signal, footprint: Footprint) -> float:
        """From the robot's edge to what three beams see, or fewer do in four scans running."""
        away_m = footprint.away_m(ends)
        threes_m = np.maximum(np.maximum(away_m[:-2], away_m[2:]), away_m[1:-1])
        at = int(threes_m.argmin())
        # The least of many noisy ranges is too small, so its neighbours have their say.
        around_m, third_m = away_m[max(0, at - 1) : at + 4].tolist(), threes_m.item(at)
        surface_m = sorted(m for m in around_m if abs(m - third_m) < _SAME_SURFACE_M)
        nearest_m: float = surface_m[(len(surface_m) - 1) // 2]
        at = int(away_m.argmin())
        self._specks.append(ends.item(at))
        (a, b, c, d), speck_m = self._specks, float(away_m[at])
        if speck_m >= nearest_m - _SAME_SURFACE_M or abs(d - c) > _MOST_STRIDE_M:
            return nearest_m
        alone = min(away_m[at - 2], away_m[(at + 2) % len(ends)]) > speck_m + _STANDS_OUT_M
        steady = max(abs(a - 2 * b + c), abs(b - 2 * c + d)) < _ON_ITS_COURSE_M
        return speck_m if alone and steady else nearest_m


def _bearings(ways: Signal) -> Signal:
    bearings: Signal = np.floor(np.angle(ways) * (_BEARINGS / math.tau)).astype(int) % _BEARINGS
    return bearings


class Body:
    """Learns the parts of the robot outside its footprint: they keep their range as it moves.

    So does a wall that it drives along, but that goes on out of reach.
    """

    def __init__(self) -> None:
        self.ranges_m = np.zeros(_SECTORS)  # a return in that sector is the robot's up to here
        self._views: deque[Signal] = deque(maxlen=_VIEWS)
        self._at: tuple[float, float] = (-math.inf, 0.0)

    @property
    def unsure(self) -> bool:
        """Whether something is near that the robot has yet to move away from."""
        return len(self._views) < _SURE_VIEWS and bool(self.ranges_m.any())

    def blind_spots(self, beams: Beams) -> Callable[[Signal], Mask] | None:
        """Tells which places, in the base's frame, the lidar cannot see. None if it sees all."""
        answered = (np.array(self._views) < NOTHING_M).any(axis=0) & (self.ranges_m == 0)
        seen = np.zeros(_BEARINGS, bool)
        seen[_bearings(beams.directions[answered[beams.sectors]])] = True
        if seen.all() and abs(beams.origin) + beams.range_min_m <= beams.footprint.radius_m:
            return None

        def misses(places: Signal) -> Mask:
            ways = places - beams.origin
            return np.asarray(~seen[_bearings(ways)] | (np.abs(ways) < beams.range_min_m))

        return misses

    def look(self, scan: Scan, beams: Beams, driven_m: float, yaw: float) -> bool:
        """Take the scan as a view if the robot has moved since the last. True if it was taken."""
        moved = driven_m - self._at[0] + abs(math.remainder(yaw - self._at[1], math.tau))
        if moved < (_FIRST_STEP_M if len(self._views) < _VIEWS // 2 else _STEP_M):
            return False
        self._at = (driven_m, yaw)
        view = np.full(_SECTORS, NOTHING_M)
        valid = (scan.ranges > beams.nearest_m) & (scan.ranges < beams.farthest_m)
        order = np.flatnonzero(valid)[np.argsort(-scan.ranges[valid])]
        view[beams.sectors[order]] = scan.ranges[order]  # the nearest is written last
        self._views.append(view)
        self._learn(beams)
        return True

    def _learn(self, beams: Beams) -> None:
        sectors, first = np.unique(beams.sectors, return_index=True)
        views = np.array(self._views)[:, sectors]
        usual_m = np.sort(views, axis=0)[len(views) // 2]
        ends = beams.origin + usual_m * beams.directions[first]
        near = beams.footprint.away_m(ends) < _REACH_M
        own = near & ((np.abs(views - usual_m) < _STEADY_M).mean(axis=0) >= _STEADY_SHARE)
        self.ranges_m = np.zeros(_SECTORS)
        if not own.any():
            return
        # From a gap on, so that no surface is cut in two where the sweep begins.
        joined = np.abs(ends - np.roll(ends, -1)) < _JOINED_M
        order = np.roll(np.arange(len(ends)), -1 - int(np.argmin(joined)))
        for start, end in stretches(joined[order]):
            surface = order[start : end + 1]
            if joined.all() or not near[surface].all():
                own[surface] = False
        for aside in range(-2, 3):  # a beam that grazes an edge gives mixed ranges
            at = (sectors[own] + aside) % _SECTORS
            self.ranges_m[at] = np.maximum(self.ranges_m[at], usual_m[own] + 2 * _STEADY_M)
