"""What a goal source is, and what it can tell."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from navmetrics_ros.core.observations import Pose
from navmetrics_ros.core.run import Kind, Outcome, Point
from navmetrics_ros.core.warnings import RunWarning

LATE_BY_S = 1.0  # a goal that had been running for longer when first heard of was seen in part
# The kinds of goal that send this kind to do their work. It is then no run of its own.
NESTS_IN = {
    Kind.FOLLOW_PATH: (Kind.TO_POSE, Kind.THROUGH_POSES, Kind.DOCK, Kind.START),
    Kind.DOCK: (Kind.TO_POSE, Kind.THROUGH_POSES, Kind.START),
    Kind.TO_POSE: (Kind.DOCK,),
}


@dataclass(frozen=True)
class Target:
    """Goal points as they were given, any of which counts."""

    goals: tuple[Point, ...]
    frame: str


@dataclass(frozen=True)
class Began:
    """A new goal. `late`: its start was not seen. `unsure`: Underway may correct `late`."""

    id: str
    kind: Kind
    target: Target | None = None
    status: str | None = None
    late: bool = False
    unsure: bool = False


class Underway(NamedTuple):
    """A navigator's report on a goal under way."""

    id: str
    recoveries: int
    running_s: float
    pose: Pose


@dataclass(frozen=True)
class Ended:
    """A goal's end. `has_result`: its error code can be fetched."""

    id: str
    ending: Outcome
    status: str | None = None
    warning: RunWarning | None = None
    has_result: bool = False


@dataclass(frozen=True)
class Abandoned:
    """A goal's server has gone. It may yet come back and tell how the goal ended."""

    id: str


@dataclass(frozen=True)
class Sighted:
    """A goal that was sent, or else planned for with this length. It may be the one under way."""

    target: Target
    length_m: float | None = None

    @property
    def sent(self) -> bool:
        return self.length_m is None


GoalEvent = Began | Underway | Ended | Abandoned | Sighted


class GoalSource:
    """Turns the observations that it `takes` into goal events."""

    has_unique_ids = False  # then a goal's id is its run's, and a stored goal is not counted again
    checks_arrival = False  # any other arrival must be confirmed by odometry
    publishes_plans = False  # then a plan belongs to its goals before any other's

    def takes(self) -> Mapping[type, Callable[[Any], Iterable[GoalEvent]]]:
        return {}
