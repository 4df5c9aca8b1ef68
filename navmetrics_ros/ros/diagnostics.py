"""The evaluator's health on /diagnostics, and in its log when it changes."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from navmetrics_ros.inputs.selection import Input, Role
from navmetrics_ros.ros.graph import Graph
from navmetrics_ros.ros.inlets import PARKED, Inlet

OK, WARN, ERROR = 0, 1, 2
_GRACE_S = 5.0
_PARTS = {
    "odom": (Role.ODOM,),
    "battery": (Role.BATTERY, Role.VOLTAGE, Role.CURRENT),
    "contact": (Role.CONTACT,),
    "tf": (Role.TF, Role.TF_STATIC),
    "map": (Role.MAP,),
    "goals": (
        *(Role.STATUS, Role.FEEDBACK, Role.PLAN, Role.GOAL_POSE),
        *(Role.START, Role.STOP, Role.CONTEXT),
    ),
}


@dataclass(frozen=True)
class Check:
    part: str
    level: int
    message: str
    values: Mapping[str, str] = field(default_factory=dict)


class InputHealth:
    """Each input's rate and age, and what is wrong with it."""

    def __init__(self, graph: Graph, battery_hold_s: float) -> None:
        self._graph = graph
        self._silent_after_s = {Role.ODOM: 2.0, Role.BATTERY: battery_hold_s}
        self._counts: dict[Input, tuple[int, float, float]] = {}

    def checks(self) -> Iterator[Check]:
        for part, roles in _PARTS.items():
            inlets = [inlet for role in roles for inlet in self._graph.of(role)]
            faults = [self._graph.problems[role] for role in roles if role in self._graph.problems]
            faults += filter(None, map(self._fault, inlets))
            live = [inlet for inlet in inlets if inlet.publishers or inlet.decoder.count]
            values = {inlet.input.topic: self._traffic(inlet) for inlet in live}
            level = OK if not faults else ERROR if part == "odom" else WARN
            message = "; ".join(faults) or ("listening" if live else "no publisher")
            yield Check(part, level, message, values)

    def _fault(self, inlet: Inlet) -> str | None:
        topic, limit_s = inlet.input.topic, self._silent_after_s.get(inlet.input.role)
        if inlet.decoder.problem:
            return inlet.decoder.problem
        if inlet.overflows:
            return f"{topic} came faster than it was read; some messages may be lost"
        if inlet.seen_s and not inlet.publishers and (limit_s or inlet.decoder.is_contact):
            return f"{topic} has lost its publisher"
        since_s = inlet.heard_s or inlet.seen_s
        if limit_s and since_s and time.monotonic() - since_s > limit_s:
            return f"{topic} is silent"
        return None

    def _traffic(self, inlet: Inlet) -> str:
        now_s, count = time.monotonic(), inlet.decoder.count
        before, then_s, rate = self._counts.get(inlet.input, (0, inlet.seen_s or now_s, 0.0))
        # A slow topic is averaged over longer.
        if now_s - then_s >= (0.5 if count - before >= 5 else 20.0):
            rate = (count - before) / (now_s - then_s)
            self._counts[inlet.input] = (count, now_s, rate)
        elif inlet.input not in self._counts:
            rate = count / max(1.0, now_s - then_s)
        if inlet.heard_s is None:
            return "no messages yet"
        return f"{rate:.1f} Hz, age {now_s - inlet.heard_s:.1f} s"


class Diagnostics:
    def __init__(self, node: Any, robot: str) -> None:
        self._node, self._robot = node, robot
        self._publisher = node.create_publisher(
            DiagnosticArray, "/diagnostics", 10, callback_group=PARKED
        )
        self._statuses: dict[str, tuple[Check, Any]] = {}
        self._logged: dict[str, str] = {}
        self._started_s = time.monotonic()

    def publish(self, checks: list[Check]) -> None:
        array = DiagnosticArray(status=[self._status(check) for check in checks])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
        for check in checks:
            # Publishers take a moment to be discovered; a missing package is known at once.
            sure = time.monotonic() - self._started_s > _GRACE_S or "installed" in check.message
            fault = check.message if check.level else ""
            gist = re.sub(r"[\d.,]+", "", fault)  # a count that moves is no news
            if sure and gist != self._logged.get(check.part, ""):
                self._logged[check.part] = gist
                if fault:
                    self._node.get_logger().warning(f"{check.part}: {fault}")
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
