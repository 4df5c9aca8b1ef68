"""The demo's room, and how its robot moves. Nothing here knows a score."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.core.run import Point
from navmetrics_ros.reference.grid import OCCUPIED, OccupancyMap

STEP_S = 0.05
MASS_KG, RADIUS_M = 12.0, 0.22
BEAMS, RANGE_M = 240, 12.0
_SPEED_M_S = 0.6
_RESOLUTION_M = 0.05
_SHELVES = ((2.0, 0.0, 2.6, 3.8), (4.6, 2.2, 5.2, 6.0), (6.0, 1.0, 6.8, 1.8))
_START = (1.0, 1.0)
_WALLS = ((0, 0, 8, 0.05), (0, 5.95, 8, 6), (0, 0, 0.05, 6), (7.95, 0, 8, 6))
# None of these is on the map.
_CABLE, _HELD_S = (6.25, 3.35), 4.0  # it holds the robot
_PALLET, _PALLET_GOAL = (5.35, 1.85, 5.85, 2.3), 2  # it closes the gap beside the crate
_BOX = (2.5, 5.15)  # where the robot meets it: it is too low for the lidar
_TOUR: tuple[tuple[Point, ...], ...] = (
    ((1.3, 3.9), (1.9, 4.3), (2.7, 4.3), (3.3, 3.8), (3.6, 1.0)),
    ((4.4, 1.7), (5.5, 1.7), _CABLE, (7.0, 5.0)),
    ((6.2, 3.3), (7.4, 2.0), (7.2, 0.5), (5.4, 0.5), (3.7, 2.0), (3.6, 5.2)),  # round the crate
    (_BOX, (2.9, 5.15), (2.6, 5.6), (1.6, 5.6), (1.0, 5.0)),
    ((0.7, 3.0), _START),
)


@dataclass(frozen=True)
class RobotState:
    """The simulated robot at one step."""

    position: Point
    heading: float = 0.0
    speed_m_s: float = 0.0
    bumped: bool = False
    held: bool = False

    @property
    def commanded_m_s(self) -> float:
        return _SPEED_M_S if self.held else self.speed_m_s

    @property
    def power_w(self) -> float:
        return 18.0 + 45.0 * self.speed_m_s


def room() -> OccupancyMap:
    cells = np.full((120, 160), OCCUPIED, dtype=np.int8)
    cells[1:-1, 1:-1] = 0
    for shelf in _SHELVES:
        left, bottom, right, top = (round(edge / _RESOLUTION_M) for edge in shelf)
        cells[bottom:top, left:right] = OCCUPIED
    return OccupancyMap(cells, _RESOLUTION_M, (0.0, 0.0))


class TourDriver:
    """Follows a fixed tour. A `lost` one takes itself to have arrived well short of some goals."""

    def __init__(self, *, lost: bool) -> None:
        self.state = RobotState(_START)
        self._lost = lost
        self._in_sight = np.array(_WALLS + _SHELVES)

    def scan_m(self, state: RobotState) -> NDArray[np.float32]:
        """The range of each beam, from straight ahead and anticlockwise."""
        angles = state.heading + 1e-9 + np.arange(BEAMS) * math.tau / BEAMS
        ways = np.column_stack((np.cos(angles), np.sin(angles)))[:, None, None]
        # For each beam, rectangle and axis, where the beam crosses its two sides.
        sides_m = (self._in_sight.reshape(-1, 2, 2) - state.position) / ways
        enters_m, leaves_m = sides_m.min(axis=2).max(axis=2), sides_m.max(axis=2).min(axis=2)
        hits_m = np.where((enters_m > 0) & (enters_m <= leaves_m), enters_m, np.inf)
        ranges_m: NDArray[np.float32] = hits_m.min(axis=1).astype(np.float32)
        return ranges_m

    def goal(self, number: int) -> Point:
        return _TOUR[number % len(_TOUR)][-1]

    def drive(self, number: int) -> Iterator[RobotState]:
        waypoints = _TOUR[number % len(_TOUR)]
        short_m = 1.2 if self._lost and number % len(_TOUR) in (1, 2) else 0.0
        pallets = (_PALLET,) * (number % len(_TOUR) == _PALLET_GOAL)
        self._in_sight = np.array(_WALLS + _SHELVES + pallets)
        for waypoint in waypoints:
            yield from self._go(waypoint, short_m if waypoint == waypoints[-1] else 0.0)
            if waypoint == _CABLE:
                held = RobotState(_CABLE, self.state.heading, held=True)
                yield from [held] * round(_HELD_S / STEP_S)
            if waypoint == _BOX:
                yield from [RobotState(_BOX, self.state.heading, bumped=True)] * 10
        self.state = RobotState(self.state.position, self.state.heading)
        yield from [self.state] * 4

    def _go(self, to: Point, short_m: float) -> Iterator[RobotState]:
        (x, y), length_m = self.state.position, math.dist(self.state.position, to)
        heading = math.atan2(to[1] - y, to[0] - x)
        steps = math.ceil((length_m - short_m) / (_SPEED_M_S * STEP_S))
        for step in range(1, steps + 1):
            along_m = (length_m - short_m) * step / steps
            position = (x + along_m * math.cos(heading), y + along_m * math.sin(heading))
            self.state = RobotState(position, heading, _SPEED_M_S)
            yield self.state
