"""A run: what was measured, and the scores derived from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum
from typing import Any

SCHEMA = 1
Point = tuple[float, float]


class _Word(str, Enum):
    """An enum that prints as its value."""

    def __str__(self) -> str:
        return str(self.value)


class Outcome(_Word):
    """How a run ended."""

    ARRIVED = "arrived"
    COLLISION = "collision"
    TIMEOUT = "timeout"
    MISSED = "missed"
    ABORTED = "aborted"
    CANCELED = "canceled"
    PREEMPTED = "preempted"
    INTERRUPTED = "interrupted"
    NO_GOAL = "no_goal"


class Kind(_Word):
    """What opened a run."""

    TO_POSE = "navigate_to_pose"
    THROUGH_POSES = "navigate_through_poses"
    FOLLOW_PATH = "follow_path"
    DOCK = "dock_robot"
    MOVE_BASE = "move_base"
    INFERRED = "inferred"
    START = "start"
    STRETCH = "stretch"


class Source(_Word):
    """Where an optimal length came from."""

    CONTEXT = "context"
    NAV2 = "nav2"
    MAP = "map"
    PLAN = "plan"
    STRAIGHT = "straight"


class EventKind(_Word):
    """What an event is."""

    STOP = "stop"
    RECOVERY = "recovery"
    BLOCKED = "blocked"
    DETOUR = "detour"
    SLOW = "slow"
    TURN = "turn"
    WEAVE = "weave"
    NEAR_MISS = "near_miss"
    LOCALISATION_JUMP = "localisation_jump"
    MISLOCALISED = "mislocalised"
    COLLISION = "collision"


@dataclass(frozen=True, slots=True)
class Event:
    """Something that an engineer would want to look at. No second is lost to two events.

    `kind` is text, so that those of a later release pass through. `position` is the robot's as it
    began, and `obstacle` is where the lidar saw something in the way that the map lacks.
    """

    kind: str
    start_s: float
    duration_s: float = 0.0
    position: Point | None = None
    lost_s: float | None = None
    detail: str = ""
    obstacle: Point | None = None


@dataclass(frozen=True, slots=True)
class Impact:
    """One collision. `other` names what was hit, where a simulator tells."""

    time_s: float
    position: Point | None = None
    speed_m_s: float | None = None
    impulse_n_s: float | None = None
    source: str | None = None
    push_n_s: float | None = None
    other: str | None = None


@dataclass(frozen=True, slots=True)
class Bill:
    """A run's own cost. Lines in `missing` are unknown, and `total` leaves them out.

    The last four are None, and not missing, while they have no price.
    """

    energy: float | None = None
    maintenance: float | None = None
    total: float | None = None
    revenue: float | None = None
    profit: float | None = None
    missing: tuple[str, ...] = ()
    depreciation: float | None = None
    upkeep: float | None = None
    battery: float | None = None
    rescue: float | None = None

    def earning(self, revenue: float) -> "Bill":
        profit = None if self.total is None else revenue - self.total
        return replace(self, revenue=revenue, profit=profit)


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """From a goal's acceptance to its end. None is unknown; docs/runs.md has every field."""

    schema: int = SCHEMA
    id: str
    robot: str = ""
    label: str = ""
    scenario: str | None = None
    job: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    kind: Kind | None = None
    outcome: Outcome
    scored: bool = False
    # How the run ended before any rule was applied. None in rows from other tools.
    ending: Outcome | None = None
    nav_status: str | None = None
    error_code: int | None = None
    recoveries: int | None = None
    started_at: datetime | None = None
    duration_s: float | None = None
    deadline_s: float | None = None
    # None where unscored, and on every run of a job but its last.
    on_time: bool | None = None
    frame: str | None = None
    # Names the content of the map that it ran on.
    map_id: str | None = None
    start: Point | None = None
    via: tuple[Point, ...] = ()
    goal: Point | None = None
    end: Point | None = None
    goal_distance_m: float | None = None
    remaining_m: float | None = None
    path_length_m: float | None = None
    optimal_length_m: float | None = None
    optimal_source: str | None = None
    lengths_m: Mapping[str, float] = field(default_factory=dict)
    spl: float | None = None
    soft_spl: float | None = None
    efficiency: float | None = None
    time_efficiency: float | None = None
    # By the names in core/time_split.py.
    time_split_s: Mapping[str, float | None] | None = None
    cruise_speed_m_s: float | None = None
    recovery_length_m: float | None = None  # the part of the path that recoveries drove
    min_clearance_m: float | None = None
    clearance_source: str | None = None
    heading_change_rad: float | None = None
    jerk_m_s3: float | None = None
    localisation_jump_m: float | None = None
    scan_fit: float | None = None
    # The radius, footprint, goal tolerance, top speed and keep-out: each a value and a source.
    robot_setup: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    collisions: int | None = None
    impulse_n_s: float | None = None
    impulse_source: str | None = None
    push_n_s: float | None = None
    energy_wh: float | None = None
    energy_source: str | None = None
    mean_power_w: float | None = None
    cost: Bill = Bill()
    warnings: tuple[str, ...] = ()
    warning_codes: tuple[str, ...] = ()  # one for each of `warnings`
    odom_samples: int | None = None
    odom_dropped: int | None = None
    pose_source: str | None = None
    simulated: bool | None = None
    excluded: str | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    # The scoring settings that differed from the defaults, so that it can be scored again.
    settings: Mapping[str, Any] = field(default_factory=dict)
    impacts: tuple[Impact, ...] = ()
    events: tuple[Event, ...] | None = None  # None: nobody looked for any
    track: tuple[Point, ...] = ()
    optimal_path: tuple[Point, ...] = ()
    # Columns of one length: time_s, x, y, yaw, speed_m_s and clearance_m.
    timeline: Mapping[str, tuple[float | None, ...]] = field(default_factory=dict)
    # By field, what its record holds that this release does not know. It goes back into the JSON.
    later: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arrived(self) -> bool:
        return self.outcome is Outcome.ARRIVED

    @property
    def collided(self) -> bool | None:
        """Whether it hit something. In rows from other tools the outcome alone tells."""
        if self.outcome is Outcome.COLLISION:
            return True
        if self.collisions is not None:
            return self.collisions > 0
        untold = "no_contact_topic" in self.warning_codes  # a row with only a success flag
        return False if self.ending is None and not untold else None
