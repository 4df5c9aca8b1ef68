"""All that the meters noted of one run. Times count from its start; places are x + iy."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from navmetrics_ros.core.filters import Mask, Signal
from navmetrics_ros.core.robot.setup import RobotSetup
from navmetrics_ros.core.run import Event, EventKind, Point, Run
from navmetrics_ros.core.settings import Settings


@dataclass
class Trace:
    """How the robot moved. `edges_s` and `place` have one entry more than the steps between them.

    `stopped` and `turning` are shares of each step, and None where the poses cannot tell.
    """

    edges_s: Signal
    place: Signal
    yaw: Signal
    course: Signal
    speed_m_s: Signal
    turn_rad_s: Signal
    jerk_m_s3: Signal
    stopped: Signal | None
    turning: Signal | None
    placed: bool = True  # in the run's frame
    map_yaw: Signal | float = 0.0  # what the run's frame adds to `yaw`

    @cached_property
    def steps_s(self) -> Signal:
        return np.diff(self.edges_s)

    @cached_property
    def driven_m(self) -> Signal:
        """Up to each edge."""
        return np.append(0.0, np.cumsum(self.speed_m_s * self.steps_s))

    def index(self, time_s: float) -> int:
        """Of the first edge from this time on."""
        return min(int(np.searchsorted(self.edges_s, time_s - 1e-6)), len(self.edges_s) - 1)

    def shares(self, spells: "list[Spell]") -> Signal:
        """How much of each step these cover."""
        covered_s = np.zeros(len(self.steps_s))
        for spell in spells:
            first, end = max(0, self.index(spell.start_s) - 1), self.index(spell.end_s)
            edges_s = np.clip(self.edges_s[first : end + 1], spell.start_s, spell.end_s)
            covered_s[first:end] += np.diff(edges_s)
        shares: Signal = np.minimum(1.0, covered_s / np.maximum(self.steps_s, 1e-9))
        return shares


class Spell(NamedTuple):
    """A time in which something held."""

    start_s: float
    end_s: float
    name: str

    def overlap_s(self, start_s: float, end_s: float) -> float:
        return max(0.0, min(end_s, self.end_s) - max(start_s, self.start_s))


class Jump(NamedTuple):
    """A correction of the robot's place on the map, measured at the robot."""

    time_s: float
    size_m: float
    turn_rad: float


@dataclass
class Account:
    """Each span fills in its part. None is unknown.

    `record` is the run with all but these figures. `grid` is its map, if its places lie on one.
    """

    record: Run
    setup: RobotSetup
    begin_s: float
    end_s: float
    grid: Any
    on_map: bool
    stalled: bool  # then what arrived may have lost its time
    trace: Trace | None = None
    cruise_m_s: float | None = None
    has_heading: bool = True
    jumps: list[Jump] | None = None
    unplaced_lidar: str | None = None  # the frame of scans that tf does not link to the base
    scans_wait: bool = False  # to learn whether something near is the robot's own body
    lidar_misses: Callable[[Signal], Mask] | None = None  # of places in the base's frame
    recoveries: list[Spell] | None = None
    # Instants, named "planner" or "controller".
    failures: list[Spell] = field(default_factory=list)
    safety_stops: list[Spell] = field(default_factory=list)
    limits: list[Spell] = field(default_factory=list)
    # The rest are rows that begin with their time. Here, when the count of recoveries rose.
    counted: Signal = field(default_factory=partial(np.empty, (0, 1)))
    # The speed and the turn rate.
    commands: Signal | None = None
    # The lidar's clearance.
    ranges: Signal = field(default_factory=partial(np.empty, (0, 2)))
    # The share of beams on the map's walls, and 1 if the robot is mislocalised.
    fits: Signal = field(default_factory=partial(np.empty, (0, 3)))
    # The x and y of returns where the map is free.
    unmapped: Signal = field(default_factory=partial(np.empty, (0, 3)))

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @property
    def duration_s(self) -> float:
        return max(0.0, self.end_s - self.begin_s)

    @cached_property
    def recovering(self) -> Signal:
        """The share of each step of the trace."""
        return self.trace.shares(self.recoveries or []) if self.trace else np.empty(0)

    @cached_property
    def driven_m(self) -> Signal:
        """The path's length up to each edge of the trace, less what recoveries drove."""
        whole_m = self.trace.driven_m if self.trace else np.zeros(1)
        scale = (self.record.path_length_m or 0.0) / max(whole_m[-1], 1e-9)
        return np.append(0.0, np.cumsum(np.diff(whole_m) * (1 - self.recovering) * scale))

    def position(self, time_s: float) -> Point | None:
        if not (self.trace and self.trace.placed):
            return None
        return as_point(complex(np.interp(time_s, self.trace.edges_s, self.trace.place)))

    def event(
        self,
        kind: EventKind,
        start_s: float,
        end_s: float,
        lost_s: float | None,
        detail: str,
        obstacle: Point | None = None,
    ) -> Event:
        start_s, end_s = max(0.0, float(start_s)), min(self.duration_s, float(end_s))
        return Event(
            kind.value,
            round(start_s, 2),
            round(max(0.0, end_s - start_s), 2),
            self.position(start_s),
            None if lost_s is None else round(max(0.0, float(lost_s)), 2),
            detail,
            obstacle,
        )


def as_point(place: complex) -> Point:
    return round(place.real, 3), round(place.imag, 3)


def overlaps(events: Iterable[Event], start_s: float, end_s: float) -> bool:
    return any(e.start_s < end_s and start_s < e.start_s + e.duration_s for e in events)
