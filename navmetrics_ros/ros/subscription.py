"""One input's subscriptions, whatever QoS its publishers offer."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.decoder import Decoder, MessageError
from navmetrics_ros.inputs.specs import Input
from navmetrics_ros.ros.rclpy_private import PARKED, message_class, take_all

_REMEMBERED = 500


class Subscription:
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
        self._recent: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED)
        self._subscribe(reliable=source.spec.reliable, latched=source.spec.latched)
        if source.spec.urgent:
            self._subscribe(reliable=True, latched=False)

    @property
    def publishers(self) -> int:
        return len(self.offers)

    @property
    def known_for_s(self) -> float:
        """How long ago its first publisher was found."""
        return 0.0 if self.seen_s is None else time.monotonic() - self.seen_s

    def _deserialize(self, raw: bytes) -> Any:
        try:
            return deserialize_message(raw, self._class)
        except RuntimeError as error:
            raise MessageError(str(error)) from error

    def _subscribe(self, *, reliable: bool, latched: bool) -> None:
        if (reliable, latched) in self._subscriptions:
            return
        qos = QoSProfile(
            depth=self.input.spec.depth,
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
