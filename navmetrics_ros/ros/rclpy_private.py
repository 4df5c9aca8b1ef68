"""Every use of rclpy beyond its documented interface. A new distro is checked here.

The executor spends about 0.6 ms on a message before any callback runs. Deep queues that it never
sees, emptied a few times a second, cost a small part of that and lose nothing.
"""

import importlib
from typing import Any

from rclpy.callback_groups import CallbackGroup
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
