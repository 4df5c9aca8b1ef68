"""Seeded start and goal pairs that the robot can drive between."""

import itertools
import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from navmetrics_ros.benchmark.scenarios import Scenario, ScenarioError, ScenarioPose, checksum
from navmetrics_ros.core.run import Point
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.reference.grid import OccupancyMap, blocked_cells
from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.reference.planner import Planner

_MAX_PLACES = 100_000
_GOALS_A_START = 200
_STARTS_A_SCENARIO = 25


@dataclass(frozen=True)
class Limits:
    """Bounds on the shortest path, and on its detour: its length over the straight line."""

    min_length_m: float = 1.0
    max_length_m: float = 30.0
    min_detour: float = 1.0
    max_detour: float = math.inf

    def __post_init__(self) -> None:
        if not 0 < self.min_length_m < self.max_length_m:
            raise ScenarioError("--min-length must be above 0 and below --max-length")
        if not 1 <= self.min_detour <= self.max_detour:
            raise ScenarioError("--min-detour must be from 1 to --max-detour")

    def allow(self, length_m: float, straight_m: float) -> bool:
        detour = round(length_m / straight_m, 6)
        return (
            self.min_length_m <= length_m <= self.max_length_m
            and self.min_detour <= detour <= self.max_detour
        )


class Floor:
    """Where starts and goals may lie: the connected area around `near`, or else the largest."""

    def __init__(
        self,
        grid: OccupancyMap,
        *,
        radius_m: float,
        clearance_m: float,
        near: Point | None = None,
        allow_unknown: bool = False,
        keepout: OccupancyMap | None = None,
    ) -> None:
        self.planner = Planner(
            grid, radius_m=radius_m, allow_unknown=allow_unknown, keepout=keepout
        )
        blocked = blocked_cells(grid, allow_unknown=allow_unknown, keepout=keepout)
        # Between cell centres. The nearest corner of a blocked cell is up to 0.71 cells closer.
        cells = ndimage.distance_transform_edt(~np.pad(blocked, 1, constant_values=True))
        room_m = (cells[1:-1, 1:-1] - 0.71) * grid.resolution_m
        areas, _ = ndimage.label(room_m > radius_m)
        rows, columns = np.nonzero(room_m > radius_m + clearance_m)
        if not len(rows):
            raise ScenarioError(
                f"nowhere on the map has room for a radius of {radius_m:g} m "
                f"and a clearance of {clearance_m:g} m"
            )
        places = (np.column_stack([columns, rows]) + 0.5) * grid.resolution_m + grid.origin
        owners = areas[rows, columns]
        area = np.bincount(owners).argmax() if near is None else owners[self._at(places, near)]
        places = places[owners == area]
        self.places: NDArray[np.float64] = places[:: math.ceil(len(places) / _MAX_PLACES)].round(3)

    def _at(self, places: NDArray[np.float64], near: Point) -> int:
        index = int(np.hypot(*(places - near).T).argmin())
        route = self.planner.route([near, tuple(places[index])])
        if route.length_m is None:
            raise ScenarioError(f"--start cannot be used: {route.reason}")
        return index


@dataclass(frozen=True)
class _Leg:
    """A drawn start and goal, with the shortest length between them."""

    start: ScenarioPose
    goal: ScenarioPose
    length_m: float


def draw_on_map(
    map_file: str,
    count: int,
    settings: Settings,
    *,
    seed: int,
    limits: Limits,
    radius_m: float,
    clearance_m: float,
    chain: bool,
    first: ScenarioPose | None,
) -> tuple[list[Scenario], tuple[str, ...]]:
    """`count` scenarios, and the map's warnings. In a chain each starts at the last one's goal."""
    # Nav2 may read unexplored grey as free, but a goal out there is not one to send a robot to.
    grid, rules = load_map(map_file, keep_unknown=True), settings.reference
    mask = load_map(rules.keepout_file) if rules.keepout_file else None
    floor = Floor(
        grid,
        radius_m=radius_m,
        clearance_m=clearance_m,
        near=(first.x, first.y) if first else None,
        allow_unknown=rules.allow_unknown,
        keepout=mask,
    )
    # Only random() is promised to give the same numbers in every Python version.
    rng = random.Random(seed)
    legs: list[_Leg] = []
    while len(legs) < count:
        fixed = (legs[-1].goal if chain else None) if legs else first
        for _ in range(_STARTS_A_SCENARIO):
            start = fixed or ScenarioPose(
                *_pick(floor.places, rng), round(math.tau * (rng.random() - 0.5), 2)
            )
            if leg := _leg_from(start, _goals(start, floor, limits, legs, rng), floor, limits):
                legs.append(leg)
                break
        else:
            raise ScenarioError(
                f"found {len(legs)} of {count} scenarios with a length from "
                f"{limits.min_length_m:g} to {limits.max_length_m:g} m and a detour from "
                f"{limits.min_detour:g} to {limits.max_detour:g}; widen these limits"
            )
    name, frame = re.sub(r"\W+", "_", Path(map_file).stem)[:40], settings.frames.map or "map"
    scenarios = [_scenario(leg, f"{name}-{n:03d}", frame) for n, leg in enumerate(legs, 1)]
    of_mask = [f"keep-out mask: {warning}" for warning in mask.warnings] if mask else []
    return scenarios, (*grid.warnings, *of_mask)


def _pick(places: NDArray[np.float64], rng: random.Random) -> Point:
    x, y = places[int(rng.random() * len(places))]
    return float(x), float(y)


def _goals(
    start: ScenarioPose, floor: Floor, limits: Limits, legs: Sequence[_Leg], rng: random.Random
) -> Iterator[Point]:
    """Goals to try, none of which has been driven to from this start."""
    here = (start.x, start.y)
    driven = {leg.goal[:2] for leg in legs if leg.start[:2] == here} | {here}
    straight_m = np.hypot(*(floor.places - here).T)
    in_reach = floor.places[
        (straight_m >= limits.min_length_m / limits.max_detour)
        & (straight_m <= limits.max_length_m / limits.min_detour)
    ]
    fresh = (_pick(in_reach, rng) for _ in range(_GOALS_A_START if len(in_reach) else 0))
    # Under tight limits a chain can reach a place with few goals. The way back is always one.
    back = ((leg.start.x, leg.start.y) for leg in legs if leg.goal[:2] == here)
    return (goal for goal in itertools.chain(fresh, back) if goal not in driven)


def _leg_from(
    start: ScenarioPose, goals: Iterable[Point], floor: Floor, limits: Limits
) -> _Leg | None:
    here = (start.x, start.y)
    for goal in goals:
        # Backwards, because the planner keeps its work for a route's last point.
        route = floor.planner.route([goal, here])
        if route.length_m and limits.allow(route.length_m, math.dist(here, goal)):
            # Facing the way it came, so that no run ends with a turn on the spot.
            yaw = math.atan2(goal[1] - route.points[1][1], goal[0] - route.points[1][0])
            return _Leg(start, ScenarioPose(*goal, round(yaw, 2)), route.length_m)
    return None


def _scenario(leg: _Leg, name: str, frame: str) -> Scenario:
    detour = leg.length_m / math.dist(leg.start[:2], leg.goal[:2])
    note = f"{leg.length_m:.2f} m, detour {detour:.2f}"
    # The checksum keeps scenarios of different draws from being paired by id.
    name += f"-{checksum(leg.start, leg.goal)[:4]}"
    return Scenario(name, leg.start, leg.goal, frame, note=note)
