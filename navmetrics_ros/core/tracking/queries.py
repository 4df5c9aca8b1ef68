"""What the engine asks of its feed. It never waits for an answer, and each query gets one."""

from dataclasses import dataclass

from navmetrics_ros.core.run import Kind, Point, Source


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


@dataclass(frozen=True)
class ResultQuery:
    """A finished goal's error code."""

    token: int
    kind: Kind
    goal_id: str


@dataclass(frozen=True)
class Answer:
    """`reason` says why there is no length; `notes` are doubts about one that there is."""

    token: int
    length_m: float | None = None
    path: tuple[Point, ...] = ()
    reason: str | None = None
    notes: tuple[str, ...] = ()
    error_code: int | None = None


Query = RouteQuery | ResultQuery
