"""The evaluator's score topics."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64, String

from navmetrics_ros.analysis.summary.figures import Summary
from navmetrics_ros.core import ratios
from navmetrics_ros.core.causes.news import EventNews
from navmetrics_ros.core.metrics import summed
from navmetrics_ros.core.record import run_to_json, to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.ros.rclpy_private import PARKED

RUN_HISTORY = 100  # a monitor that was away catches up on this many
_RECENT = ("spl", "success_rate", "cost_per_run")
_RECIPE = ("cost_per_run", "profit_per_run")
CURRENT = (
    "spl",
    "path_length",
    "optimal_length",
    "impulse",
    "power",
    "energy",
    "cost",
    "collisions",
    "clearance",
)


def latched(depth: int = 1) -> Any:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def spl_in_reach(run: Run) -> float | None:
    """The efficiency of a run under way."""
    if run.optimal_length_m is None or run.path_length_m is None or run.remaining_m is None:
        return None
    return ratios.efficiency(run.optimal_length_m, run.path_length_m, run.remaining_m)


class Outputs:
    """The publishers of the score topics."""

    def __init__(self, node: Any) -> None:
        def publisher(kind: Any, name: str, qos: Any) -> Any:
            return node.create_publisher(kind, f"navmetrics/{name}", qos, callback_group=PARKED)

        names = [metric.name for metric in summed()]
        names += [*(f"recent/{n}" for n in _RECENT), *(f"costnav/{n}" for n in _RECIPE)]
        self._floats = {name: publisher(Float64, name, latched()) for name in names}
        self._floats |= {f"current/{n}": publisher(Float64, f"current/{n}", 10) for n in CURRENT}
        self._current = [self._floats[f"current/{name}"] for name in CURRENT]
        self._run = publisher(String, "run", latched(RUN_HISTORY))
        self._summary = publisher(String, "summary", latched())
        self._events = publisher(String, "events", latched(RUN_HISTORY))
        self._float, self._news = Float64(), EventNews()

    @property
    def current_wanted(self) -> bool:
        return any(publisher.get_subscription_count() for publisher in self._current)

    @property
    def events_wanted(self) -> bool:
        return bool(self._events.get_subscription_count())

    def _publish(self, name: str, value: float | None) -> None:
        self._float.data = math.nan if value is None else float(value)
        self._floats[name].publish(self._float)

    def run(self, run: Run) -> None:
        self._run.publish(String(data=run_to_json(run)))

    def events(self, run: Run, *, finished: bool) -> None:
        for event in self._news.of(run, finished=finished):
            about = {"run_id": run.id, "robot": run.robot, "frame": run.frame}
            self._events.publish(String(data=to_json(asdict(event) | about)))

    def summary(self, overall: Summary, recent: Summary, about: Mapping[str, object]) -> None:
        for name, value in overall.metrics.items():
            self._publish(name, value)
        for name in _RECENT:
            self._publish(f"recent/{name}", recent.metrics[name])
        for name in _RECIPE:
            self._publish(f"costnav/{name}", getattr(overall.costnav, name))
        self._summary.publish(String(data=to_json({**overall.to_dict(), **about})))

    def current(self, run: Run, live: Mapping[str, float | None]) -> None:
        """`live` holds the meters' figures of this instant."""
        power_w = live.get("power_w")
        figures = (
            spl_in_reach(run),
            run.path_length_m,
            run.optimal_length_m,
            run.impulse_n_s,
            run.mean_power_w if power_w is None else power_w,
            run.energy_wh,
            run.cost.total,
            run.collisions,
            live.get("clearance_m"),
        )
        for name, value in zip(CURRENT, figures, strict=True):
            self._publish(f"current/{name}", value)
