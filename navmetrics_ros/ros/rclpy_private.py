"""Every use of rclpy beyond its documented interface. A new distro is checked here.

The executor spends about 0.6 ms on a message before any callback runs. Deep queues that it never
sees, emptied a few times a second, cost a small part of that and lose nothing.
"""

import importlib
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.time import Time

from navmetrics_ros.inputs.decoder import MessageError


class Parked(CallbackGroup):
    """Keeps its entities out of the executor's wait set."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        return None


PARKED = Parked()


def message_class(type_name: str) -> Any:
    """Raises MessageError where the type's package is not installed."""
    package, folder, name = type_name.split("/")
    try:
        module = importlib.import_module(f"{package}.{folder}")
        action, _, part = name.partition("_")
        return getattr(getattr(module, action).Impl, part) if part else getattr(module, name)
    except (ImportError, AttributeError) as error:
        raise MessageError(f"{package} is not installed") from error


def take_all(subscription: Any, *, raw: bool = True) -> list[tuple[Any, dict[str, int]]]:
    """Each waiting message with its timestamps. Bounded, so that a flood cannot hold the node."""
    taken = []
    handle, kind = subscription.handle, subscription.msg_type
    with handle:
        for _ in range(subscription.qos_profile.depth):
            if (item := handle.take_message(kind, raw)) is None:
                break
            taken.append(item)
    return taken


class RequestWait:
    """Waits on the services and unparked subscriptions that a node has now.

    The executor looks at every entity and makes a timer each time that it waits.
    """

    def __init__(self, node: Any) -> None:
        self._node, self._services = node, [service.handle for service in node.services]
        self._topics = [s.handle for s in node.subscriptions if s.callback_group is not PARKED]
        self._set = rclpy_implementation.WaitSet(
            len(self._topics), 0, 0, 0, len(self._services), 0, node.context.handle
        )

    @property
    def is_outdated(self) -> bool:
        return sum(1 for _ in self._node.services) != len(self._services)

    def wait(self, seconds: float) -> bool:
        """Whether one of them has something for the executor."""
        waiting = self._set
        waiting.clear_entities()
        for handle in self._services:
            waiting.add_service(handle)
        for handle in self._topics:
            waiting.add_subscription(handle)
        waiting.wait(max(0, round(seconds * 1e9)))
        return any(map(waiting.get_ready_entities, ("service", "subscription")))


def park_clock(node: Any) -> list[Any]:
    """Take a new node's /clock subscription from the executor, which would wake for each tick."""
    subscriptions = list(node.subscriptions)
    for subscription in subscriptions:
        # Its QoS events too: Fast DDS wakes whoever waits on those at every message.
        for entity in (subscription, *subscription.event_handlers):
            entity.callback_group = PARKED
    return subscriptions


def set_ros_time(node: Any, seconds: float) -> None:
    node.get_clock().set_ros_time_override(Time(seconds=max(0.0, seconds)))


def action_services(type_name: str) -> Any:
    """The `SendGoalService` and `GetResultService` types of an action."""
    return message_class(type_name).Impl
