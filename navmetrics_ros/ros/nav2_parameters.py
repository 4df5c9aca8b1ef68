"""Reads the parameters of the robot's Nav2 that tell what the robot is. It sets none."""

import array
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters, ListParameters

from navmetrics_ros.core.robot.nav2_parameters import NODES, is_wanted
from navmetrics_ros.ros.calls import Calls, Conversation
from navmetrics_ros.ros.rclpy_private import PARKED, take_all

_WAIT_S, _RETRY_S = 2.0, 1.0
_LONGEST_RETRY_S, _AGAIN_S = 30.0, 120.0
_EVENTS = 200
_MOST_NAMES = 200
# The fields of a ParameterValue, by its type.
_FIELDS = {1: "bool_value", 2: "integer_value", 3: "double_value", 4: "string_value"}
_FIELDS |= {7: "integer_array_value", 8: "double_array_value", 9: "string_array_value"}
Values = dict[str, Any]


class _Nav2Node:
    """One of Nav2's nodes, and when it is next to be read."""

    def __init__(self, node: Any, name: str) -> None:
        self.name = f"{node.get_namespace().rstrip('/')}/{name}".encode() + b"\0"
        self.lists = node.create_client(ListParameters, f"{name}/list_parameters")
        self.gets = node.create_client(GetParameters, f"{name}/get_parameters")
        self.due_s, self.retry_s, self.asking = 0.0, _RETRY_S, False

    def is_there(self) -> bool:
        return bool(self.lists.service_is_ready() and self.gets.service_is_ready())


class Nav2Reader:
    """Reads each node when it appears or changes a parameter. `deliver` gets all that is known."""

    def __init__(
        self, node: Any, calls: Calls, deliver: Callable[[dict[str, Values]], None]
    ) -> None:
        self._calls, self._deliver = calls, deliver
        self._servers = {key: _Nav2Node(node, name) for key, name in NODES.items()}
        self._values: dict[str, Values] = {}
        self._events = node.create_subscription(
            ParameterEvent, "/parameter_events", lambda _: None, _EVENTS, callback_group=PARKED
        )

    @property
    def awaited(self) -> bool:
        """Whether a node is there that has not answered yet."""
        return any(key not in self._values and s.is_there() for key, s in self._servers.items())

    def tick(self) -> None:
        # A node declares its plugins' parameters only as it is configured, which sends events too.
        events, now_s = take_all(self._events), time.monotonic()
        for key, server in self._servers.items():
            if len(events) == _EVENTS or any(server.name in raw for raw, _ in events):
                server.due_s = min(server.due_s, now_s + 0.2)
            if now_s >= server.due_s and not server.asking and server.is_there():
                server.asking, server.due_s = True, now_s + _AGAIN_S
                self._calls.start(_read(server), _WAIT_S, partial(self._take, key))

    def _take(self, key: str, values: Values | None) -> None:
        server = self._servers[key]
        server.asking = False
        if values is None:  # it may be busy being configured
            server.due_s = time.monotonic() + server.retry_s
            server.retry_s = min(1.5 * server.retry_s, _LONGEST_RETRY_S)
            return
        server.retry_s = _RETRY_S
        if values != self._values.get(key):
            self._values[key] = values
            self._deliver(self._values)


def _read(server: _Nav2Node) -> Conversation[Values]:
    """One name that is undeclared, or has no value yet, empties the whole reply."""
    listed = yield server.lists, ListParameters.Request()
    names = sorted(filter(is_wanted, listed.result.names))[:_MOST_NAMES]
    values = list((yield server.gets, GetParameters.Request(names=names)).values)
    if len(values) != len(names):
        values = []
        for name in names:
            values += (yield server.gets, GetParameters.Request(names=[name])).values[:1] or [None]
    found = zip(names, values, strict=True)
    return {
        name: _plain(getattr(v, _FIELDS[v.type])) for name, v in found if v and v.type in _FIELDS
    }


def _plain(value: Any) -> Any:
    if isinstance(value, list | array.array):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
