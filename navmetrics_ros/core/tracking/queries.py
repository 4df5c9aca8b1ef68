"""What the engine asks of its feed. It never waits for an answer, and each query gets one."""

from dataclasses import dataclass, field

from navmetrics_ros.core.robot.setup import PathRules
from navmetrics_ros.core.run import Kind, Point, Source
from navmetrics_ros.core.warnings import RunWarning


@dataclass(frozen=True)
class RouteQuery:
    """The length of the shortest of these routes, each a start, via points and a goal.

    `rough`: it is only for the live score, so a map that is a little old will do.
    """

    token: int
    source: Source
    frame: str
    routes: tuple[tuple[Point, ...], ...]
    rough: bool = False
    rules: PathRules = field(default_factory=PathRules)


@dataclass(frozen=True)
class ResultQuery:
    """A request for a finished goal's error code."""

    token: int
    kind: Kind
    goal_id: str


@dataclass(frozen=True)
class Answer:
    """The reply to a query. `reason` says why there is no length; `warnings` doubt one."""

    token: int
    length_m: float | None = None
    path: tuple[Point, ...] = ()
    reason: str | None = None
    warnings: tuple[RunWarning, ...] = ()
    error_code: int | None = None
    goal_clearance_m: float | None = None  # to the nearest obstacle, if one is near


Query = RouteQuery | ResultQuery
