"""The evaluator's health on /diagnostics, and in its log when it changes."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.declaration import Input
from navmetrics_ros.inputs.specs import CONTACT, INPUTS
from navmetrics_ros.ros.graph import Graph
from navmetrics_ros.ros.rclpy_private import PARKED
from navmetrics_ros.ros.subscription import Subscription

OK, WARN, ERROR = 0, 1, 2
_GRACE_S = 5.0


@dataclass(frozen=True)
class Check:
    """One part's health. It is logged when its level or its `cause` changes.

    `cause` leaves out counts, which move without being news. `certain`: waiting will not cure it.
    """

    part: str
    level: int
    message: str
    values: Mapping[str, str] = field(default_factory=dict)
    cause: object = None
    certain: bool = False


class InputHealth:
    """Each input's rate and age, and what is wrong with it."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph, self._settings = graph, settings
        self._counts: dict[Input, tuple[int, float, float]] = {}

    def checks(self) -> Iterator[Check]:
        graph, problems = self._graph, self._graph.selection.problems
        for part in dict.fromkeys(spec.part for spec in INPUTS):
            specs = [spec for spec in INPUTS if spec.part == part]
            subscriptions = [sub for spec in specs for sub in graph.of(spec)]
            # By cause, with the sentence for each.
            faults = {problems[s.role]: problems[s.role] for s in specs if s.role in problems}
            for sub in subscriptions:
                if problem := sub.decoder.problem:
                    faults[f"{problem.code} {sub.input.topic}"] = problem.text
                elif fault := self._fault(sub):
                    faults[fault] = fault
            live = [sub for sub in subscriptions if sub.publishers or sub.decoder.count]
            values = {sub.input.topic: self._traffic(sub) for sub in live}
            level = OK if not faults else ERROR if any(s.required for s in specs) else WARN
            message = "; ".join(faults.values()) or ("listening" if live else "no publisher")
            certain = any(source.spec.part == part for source in graph.unusable)
            yield Check(part, level, message, values, tuple(faults), certain)

    def _fault(self, sub: Subscription) -> str | None:
        topic, limit_s = sub.input.topic, sub.input.spec.silence_s(self._settings)
        if sub.overflows:
            return f"{topic} came faster than it was read; some messages may be lost"
        if sub.seen_s and not sub.publishers and (limit_s or sub.input.spec is CONTACT):
            return f"{topic} has lost its publisher"
        since_s = sub.heard_s or sub.seen_s
        if limit_s and since_s and time.monotonic() - since_s > limit_s:
            return f"{topic} is silent"
        return None

    def _traffic(self, sub: Subscription) -> str:
        now_s, count = time.monotonic(), sub.decoder.count
        before, then_s, rate = self._counts.get(sub.input, (0, sub.seen_s or now_s, 0.0))
        # A slow topic is averaged over longer.
        if now_s - then_s >= (0.5 if count - before >= 5 else 20.0):
            rate = (count - before) / (now_s - then_s)
            self._counts[sub.input] = (count, now_s, rate)
        elif sub.input not in self._counts:
            rate = count / max(1.0, now_s - then_s)
        if sub.heard_s is None:
            return "no messages yet"
        return f"{rate:.1f} Hz, age {now_s - sub.heard_s:.1f} s"


class Diagnostics:
    """Publishes checks, and logs those that changed."""

    def __init__(self, node: Any, robot: str) -> None:
        self._node, self._robot = node, robot
        self._publisher = node.create_publisher(
            DiagnosticArray, "/diagnostics", 10, callback_group=PARKED
        )
        self._statuses: dict[str, tuple[Check, Any]] = {}
        self._logged: dict[str, object] = {}
        self._started_s = time.monotonic()

    def publish(self, checks: list[Check]) -> None:
        array = DiagnosticArray(status=[self._status(check) for check in checks])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
        for check in checks:
            # Publishers take a moment to be discovered; a missing package is known at once.
            sure = time.monotonic() - self._started_s > _GRACE_S or check.certain
            news = (check.level, check.cause) if check.level else None
            if sure and news != self._logged.get(check.part):
                self._logged[check.part] = news
                if news:
                    self._node.get_logger().warning(f"{check.part}: {check.message}")
                else:
                    self._node.get_logger().info(f"{check.part}: fine again")

    def _status(self, check: Check) -> Any:
        earlier, status = self._statuses.get(check.part, (None, None))
        if check != earlier:
            status = DiagnosticStatus(
                level=bytes([check.level]),
                name=f"navmetrics: {check.part}",
                message=check.message,
                hardware_id=self._robot,
                values=[KeyValue(key=key, value=value) for key, value in check.values.items()],
            )
            self._statuses[check.part] = (check, status)
        return status
