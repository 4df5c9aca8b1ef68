"""Subscriptions that the executor never sees.

The executor spends about 0.6 ms on a message before any callback runs. Deep queues, emptied a few
times a second, cost a small part of that and lose nothing.
"""

import importlib
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.decoder import Decoder, MessageError
from navmetrics_ros.inputs.selection import LATCHED, Input, Role

_STREAMS = (Role.ODOM, Role.BATTERY)
_DEPTHS = {Role.ODOM: 4000, Role.CONTACT: 4000, Role.TF: 2000, Role.MAP: 1, Role.PLAN: 20}
_DEPTH = 500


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


class Inlet:
    """One input, subscribed so that every one of its publishers is heard."""

    def __init__(self, node: Any, source: Input, settings: Settings) -> None:
        self.input = source
        self.offers: list[tuple[bool, bool]] = []  # each publisher: reliable, latched
        self.seen_s: float | None = None  # when it first had a publisher, on the monotonic clock
        self.heard_s: float | None = None
        self.overflows = 0
        self.opened_ns = time.time_ns()
        self._node = node
        self._class = message_class(source.type)
        self.decoder = Decoder(source, settings, self._deserialize)
        self._subscriptions: dict[tuple[bool, bool], Any] = {}
        self._recent: deque[tuple[int, int]] = deque(maxlen=_DEPTH)
        self._subscribe(reliable=source.role not in _STREAMS, latched=source.role in LATCHED)
        if source.role in (
            Role.CONTEXT,
            Role.STATUS,
        ):  # their first message cannot wait for discovery
            self._subscribe(reliable=True, latched=False)

    @property
    def publishers(self) -> int:
        return len(self.offers)

    def _deserialize(self, raw: bytes) -> Any:
        try:
            return deserialize_message(raw, self._class)
        except RuntimeError as error:
            raise MessageError(str(error)) from error

    def _subscribe(self, *, reliable: bool, latched: bool) -> None:
        if (reliable, latched) in self._subscriptions:
            return
        qos = QoSProfile(
            depth=_DEPTHS.get(self.input.role, _DEPTH),
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscriptions[reliable, latched] = self._node.create_subscription(
            self._class, self.input.topic, lambda _: None, qos, callback_group=PARKED, raw=True
        )

    def match(self, offers: Sequence[Any]) -> None:
        """Add a weaker subscription for any publisher whose QoS none so far can match."""
        self.offers = [
            (
                offer.reliability != ReliabilityPolicy.BEST_EFFORT,
                offer.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for offer in offers
        ]
        if offers and self.seen_s is None:
            self.seen_s = time.monotonic()
        for reliable, latched in self.offers:
            if not any(r <= reliable and kept <= latched for r, kept in self._subscriptions):
                self._subscribe(reliable=reliable, latched=False)

    def take(self) -> list[tuple[bytes, dict[str, int]]]:
        """Each waiting message once. Its `latched_only` is set if it did not also come live."""
        kept: list[tuple[bytes, dict[str, int]]] = []
        taken: list[tuple[bytes, dict[str, int]]] = []
        for (_, latched), subscription in self._subscriptions.items():
            batch = take_all(subscription)
            self.overflows += len(batch) == subscription.qos_profile.depth > 1
            (kept if latched else taken).extend(batch)
        taken += [(raw, {**info, "latched_only": True}) for raw, info in kept]
        if len(self._subscriptions) > 1:  # one publisher may reach both
            taken = [item for item in taken if self._is_new(*item)]
        if taken:
            self.heard_s = time.monotonic()
        return taken

    def _is_new(self, raw: bytes, info: dict[str, int]) -> bool:
        key = (info["source_timestamp"], hash(raw))
        if key in self._recent:
            return False
        self._recent.append(key)
        return True

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)
