"""How a benchmark is driven."""

from collections.abc import Sequence
from dataclasses import dataclass

from navmetrics_ros.benchmark.teleport import Teleport


@dataclass(frozen=True, kw_only=True)
class BenchmarkOptions:
    """The flags of `navmetrics benchmark`. With no `goal_topic`, Nav2 drives."""

    label: str | None
    goal_topic: str | None
    teleport: Teleport | None
    repeats: int
    timeout_s: float | None
    travel_timeout_s: float | None
    start_tolerance_m: float
    settle_s: float
    patience_s: float
    stop_on_collision: bool
    store: str | None
    restart: bool
    confirmed: bool
    as_json: bool
    ros_args: Sequence[str]
