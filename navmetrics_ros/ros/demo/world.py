"""The demo's room, and how its robot moves. Nothing here knows a score."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.core.run import Point
from navmetrics_ros.reference.grid import OCCUPIED, OccupancyMap

STEP_S = 0.05
MASS_KG, RADIUS_M = 12.0, 0.22
BEAMS, RANGE_M = 240, 12.0
_SPEED_M_S, _ACCELERATION_M_S2, _BACKING_M_S = 0.6, 0.8, 0.25
_CORNERING_RAD_S, _TURNING_RAD_S = 0.8, 1.5
_SAMPLE_M, _CORNER_SAMPLES = 0.01, 30  # a corner is rounded over this many to each side
_RESOLUTION_M = 0.05
_SHELVES = ((2.0, 0.0, 2.6, 3.8), (4.6, 2.2, 5.2, 6.0), (6.0, 1.0, 6.8, 1.8))
_START = (1.0, 1.0)
_WALLS = ((0, 0, 8, 0.05), (0, 5.95, 8, 6), (0, 0, 0.05, 6), (7.95, 0, 8, 6))
# None of these is on the map.
_CABLE, _HELD_S = (6.25, 3.35), 4.0  # it holds the robot
_PALLET, _PALLET_GOAL, _WAIT_S = (5.35, 1.85, 5.85, 2.3), 2, 3.0  # it closes the gap by the crate
_BOX = (2.5, 5.15)  # where the robot meets it: it is too low for the lidar
_BEFORE_PALLET = (5.98, 2.8)

_Route = tuple[tuple[Point, ...], ...]  # legs, between which the robot stands
_TOUR: tuple[_Route, ...] = (
    (((1.3, 3.9), (1.9, 4.3), (2.7, 4.3), (3.3, 3.8), (3.6, 1.0)),),
    (((4.4, 1.7), (5.45, 1.7), _CABLE), ((7.0, 5.0),)),
    (((5.45, 1.7), (4.4, 1.7), (4.0, 2.4), (3.6, 5.2)),),
    ((_BOX,), ((2.6, 5.6), (1.6, 5.6), (1.0, 5.0))),
    (((0.7, 3.0), _START),),
)
_ROUND_THE_CRATE: _Route = (
    (_BEFORE_PALLET,),
    ((7.35, 2.1), (7.35, 0.5), (5.4, 0.5), (3.9, 2.0), (3.6, 5.2)),
)
GOALS = len(_TOUR)


@dataclass(frozen=True)
class RobotState:
    """The simulated robot at one step."""

    position: Point
    heading: float = 0.0
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0
    bumped: bool = False
    held: bool = False
    behaviour: str | None = None  # the recovery that is running, by Nav2's name for it

    @property
    def commanded_m_s(self) -> float:
        return _SPEED_M_S if self.held else self.speed_m_s

    @property
    def power_w(self) -> float:
        return 18.0 + 45.0 * abs(self.speed_m_s)


def room() -> OccupancyMap:
    cells = np.full((120, 160), OCCUPIED, dtype=np.int8)
    cells[1:-1, 1:-1] = 0
    for shelf in _SHELVES:
        left, bottom, right, top = (round(edge / _RESOLUTION_M) for edge in shelf)
        cells[bottom:top, left:right] = OCCUPIED
    return OccupancyMap(cells, _RESOLUTION_M, (0.0, 0.0))


class TourDriver:
    """Follows fixed routes, and takes the one round the crate while the pallet is there.

    A `lost` one takes itself to have arrived well short of some goals.
    """

    def __init__(self, *, lost: bool, pallet: bool) -> None:
        self.state = RobotState(_START)
        self._lost, self._pallet = lost, pallet
        self._next = 0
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

    def get_ready(self, index: int) -> Iterator[RobotState]:
        """Face the way to a goal. To drive the same one again, the robot is put back first."""
        if index != self._next:
            self.state = RobotState(goal_position(index - 1), self.state.heading)
        self._next = (index + 1) % GOALS
        yield from self._turn_to(self._route(index)[0][0])

    def drive(self, index: int) -> Iterator[RobotState]:
        route = self._route(index)
        self._in_sight = np.array(_WALLS + _SHELVES + (_PALLET,) * (route is _ROUND_THE_CRATE))
        for leg in route:
            short_m = 1.2 if self._lost and index in (1, 2) and leg is route[-1] else 0.0
            yield from self._turn_to(leg[0])
            way = _rounded((self.state.position, *leg), short_m)
            states = list(_along(way, brakes=leg[-1] not in (_CABLE, _BOX)))
            yield from states
            self.state = RobotState(states[-1].position, states[-1].heading)
            if leg[-1] == _CABLE:
                yield from [replace(self.state, held=True)] * _steps(_HELD_S)
            elif leg[-1] == _BEFORE_PALLET:
                yield from [replace(self.state, behaviour="wait")] * _steps(_WAIT_S)
            elif leg[-1] == _BOX:
                yield from [replace(self.state, bumped=True)] * _steps(0.5)
                yield from self._back_up(0.4)
        yield from [self.state] * 4

    def _route(self, index: int) -> _Route:
        return _ROUND_THE_CRATE if self._pallet and index == _PALLET_GOAL else _TOUR[index]

    def _turn_to(self, point: Point) -> Iterator[RobotState]:
        (x, y), heading = self.state.position, self.state.heading
        angle = math.remainder(math.atan2(point[1] - y, point[0] - x) - heading, math.tau)
        steps = _steps(abs(angle) / _TURNING_RAD_S)
        for step in range(1, steps + 1):
            yield RobotState((x, y), heading + angle * step / steps, 0.0, angle / steps / STEP_S)
        self.state = RobotState((x, y), heading + angle)

    def _back_up(self, length_m: float) -> Iterator[RobotState]:
        (x, y), heading = self.state.position, self.state.heading
        for step in range(1, _steps(length_m / _BACKING_M_S) + 1):
            back_m = step * STEP_S * _BACKING_M_S
            position = (x - back_m * math.cos(heading), y - back_m * math.sin(heading))
            self.state = RobotState(position, heading, -_BACKING_M_S, behaviour="backup")
            yield self.state


def goal_position(index: int) -> Point:
    return _TOUR[index][-1][-1]


def _steps(duration_s: float) -> int:
    return round(duration_s / STEP_S)


def _distances_m(way: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.append(0.0, np.cumsum(np.linalg.norm(np.diff(way, axis=0), axis=1)))


def _rounded(points: tuple[Point, ...], short_m: float) -> NDArray[np.float64]:
    """Close samples of the way through these points, less its last `short_m`."""
    corners = np.array(points)
    corners_m = _distances_m(corners)
    length_m = corners_m[-1] - short_m
    at_m = np.linspace(0.0, length_m, round(length_m / _SAMPLE_M))
    mean = np.ones(2 * _CORNER_SAMPLES + 1) / (2 * _CORNER_SAMPLES + 1)
    # Mirrored about its ends, a moving mean leaves them where they are.
    axes = (
        np.pad(np.interp(at_m, corners_m, axis), _CORNER_SAMPLES, "reflect", reflect_type="odd")
        for axis in corners.T
    )
    return np.column_stack([np.convolve(axis, mean, "valid") for axis in axes])


def _along(way: NDArray[np.float64], *, brakes: bool) -> Iterator[RobotState]:
    """From rest, as fast as the limits on speed, acceleration and cornering allow."""
    at_m = _distances_m(way)
    headings = np.unwrap(np.arctan2(np.gradient(way[:, 1]), np.gradient(way[:, 0])))
    bends_per_m = np.gradient(headings, at_m)
    limits = _CORNERING_RAD_S / np.maximum(np.abs(bends_per_m), _CORNERING_RAD_S / _SPEED_M_S)
    limits[[0, -1] if brakes else 0] = 0.0
    gaps_m = np.abs(at_m[:, None] - at_m)
    speeds = np.sqrt((limits**2 + 2 * _ACCELERATION_M_S2 * gaps_m).min(axis=1))
    at_s = np.append(0.0, np.cumsum(2 * np.diff(at_m) / (speeds[1:] + speeds[:-1])))
    times_s = np.linspace(0.0, at_s[-1], _steps(at_s[-1]) + 1)[1:]
    series = (*way.T, headings, speeds, speeds * bends_per_m)
    for x, y, *motion in np.column_stack([np.interp(times_s, at_s, s) for s in series]).tolist():
        yield RobotState((x, y), *motion)
