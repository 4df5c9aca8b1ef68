"""What the engine is told, whether by a live graph or by a bag. A stamp of 0 is no stamp."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Any, NamedTuple

from navmetrics_ros.core.run import Kind, Point

MAX_COORDINATE_M = 1e8  # UTM and earth-centred frames fit; garbage mostly does not
Quaternion = tuple[float, float, float, float]  # x, y, z, w


class Pose(NamedTuple):
    """A sample of odometry or motion capture. A tuple, because there are millions of them."""

    stamp_s: float
    x: float
    y: float
    yaw: float = 0.0
    speed_m_s: float = 0.0
    frame: str = "odom"
    child_frame: str = ""
    z: float = 0.0
    tilted: Quaternion | None = None  # the whole rotation, where it is more than the yaw


class Fix(NamedTuple):
    """A satellite fix. `sigma_m` is its stated accuracy, or 0."""

    stamp_s: float
    latitude_deg: float
    longitude_deg: float
    sigma_m: float = 0.0


class Transform(NamedTuple):
    """The child frame's pose in its parent's."""

    parent: str
    child: str
    x: float
    y: float
    yaw: float
    z: float = 0.0
    tilted: Quaternion | None = None
    stamp_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Transforms:
    """One tf message."""

    links: tuple[Transform, ...]
    static: bool = False


@dataclass(frozen=True, slots=True)
class Battery:
    """A battery's state. NaN is not measured; `charging` is None where the driver is silent."""

    stamp_s: float
    voltage_v: float
    current_a: float
    charge_ah: float = float("nan")
    charging: bool | None = None


@dataclass(frozen=True, slots=True)
class Voltage:
    """Volts from a topic of their own, which complete Battery samples that have none."""

    voltage_v: float


class Sensor(Enum):
    """How a contact sensor reports."""

    SWITCH = "switch"  # holds its state until told otherwise
    FORCE = "force"  # a sampled force; silence is release
    PHYSICS = "physics"  # a simulator: a force for each step of contact, and nothing otherwise


@dataclass(frozen=True, slots=True)
class Contact:
    """The state of one contact sensor, or of one `zone` of it."""

    channel: str
    touching: bool
    stamp_s: float = 0.0
    sensor: Sensor = Sensor.SWITCH
    forces_n: tuple[float, ...] = ()
    zone: int = 0
    other: str | None = None


@dataclass(frozen=True, slots=True)
class ContactWatch:
    """Whether a contact topic has a publisher, so that its silence means no collision."""

    channel: str
    alive: bool


class GoalState(IntEnum):
    """action_msgs/GoalStatus, and the one more that ROS 1 can tell."""

    UNKNOWN = 0
    ACCEPTED = 1
    EXECUTING = 2
    CANCELING = 3
    SUCCEEDED = 4
    CANCELED = 5
    ABORTED = 6
    PREEMPTED = 100


@dataclass(frozen=True, slots=True)
class GoalStatus:
    """One entry of an action's status list."""

    id: str
    state: GoalState
    stamp_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Statuses:
    """An action's status list. `latched`: it was sent before anyone here was listening."""

    kind: Kind
    goals: tuple[GoalStatus, ...]
    latched: bool = False


@dataclass(frozen=True, slots=True)
class ServerGone:
    """Whoever published an action's last status list has left the graph."""

    kind: Kind


@dataclass(frozen=True, slots=True)
class Stall:
    """The feed could not listen for this long, from now on, and may have lost messages."""

    seconds: float


class Feedback(NamedTuple):
    """The feedback of one of Nav2's navigate actions."""

    goal_id: str
    recoveries: int
    navigation_s: float
    pose: Pose
    kind: Kind = Kind.TO_POSE


class Scan(NamedTuple):
    """One sweep of a planar lidar. `ranges` is a numpy array."""

    stamp_s: float
    frame: str
    angle_min: float
    angle_step: float
    range_min: float
    range_max: float
    ranges: Any


class Command(NamedTuple):
    """A velocity that was sent to the base."""

    speed_m_s: float
    turn_rad_s: float


@dataclass(frozen=True, slots=True)
class Behaviour:
    """The status list of a recovery behaviour's action. With no list: it is being listened to."""

    name: str
    goals: tuple[GoalStatus, ...] | None = None


class TreeLog(NamedTuple):
    """Changes in a behaviour tree: each a node's name, its status before, and its status now."""

    changes: tuple[tuple[str, str, str], ...]


@dataclass(frozen=True, slots=True)
class SafetyState:
    """What Nav2's collision monitor is doing, and for which of its polygons."""

    action: int
    zone: str


@dataclass(frozen=True, slots=True)
class SpeedLimit:
    """In metres a second, or as a percentage. Zero is none."""

    value: float
    percentage: bool


@dataclass(frozen=True, slots=True)
class Plan:
    """A path that the navigator published."""

    points: tuple[Point, ...]
    frame: str


@dataclass(frozen=True, slots=True)
class Map:
    """A new map. `grid` decodes it, or gives None. A file is taken to fit any run's frame."""

    frame: str
    grid: Callable[[], Any]
    is_file: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class FilterMask:
    """The mask of one of Nav2's costmap filters. `grid` decodes it, or gives None."""

    topic: str
    grid: Callable[[], Any]


@dataclass(frozen=True, slots=True)
class FilterInfo:
    """Says where a costmap filter's mask is, and whether it is one of keep-out zones."""

    topic: str
    keepout: bool
    mask_topic: str


@dataclass(frozen=True, slots=True)
class Nav2Parameters:
    """Nav2's parameters by node. `masks` are the keep-out masks that a params file names."""

    nodes: Mapping[str, Mapping[str, Any]]
    from_file: bool = False
    masks: tuple[FilterMask, ...] = ()


class PublishedFootprint(NamedTuple):
    """A costmap's padded outline of the robot, at the robot's place. Corners are x + iy."""

    costmap: str
    stamp_s: float
    frame: str
    corners: tuple[complex, ...]


@dataclass(frozen=True, slots=True)
class GoalPose:
    """A goal on its way to Nav2."""

    point: Point
    frame: str


@dataclass(frozen=True, slots=True)
class Start:
    """A goal on navmetrics/start."""

    point: Point
    frame: str


@dataclass(frozen=True, slots=True)
class Stop:
    """A message on navmetrics/stop."""


def is_position(x: float, y: float) -> bool:
    """False for NaN, infinity and absurd values."""
    return abs(x) < MAX_COORDINATE_M and abs(y) < MAX_COORDINATE_M
