"""One input's subscriptions, whatever QoS its publishers offer."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.declaration import Input
from navmetrics_ros.inputs.decoder import Decoder, MessageError
from navmetrics_ros.ros.rclpy_private import PARKED, message_class, take_all

_REMEMBERED = 500
_REMEMBERED_URGENT = 10_000  # every fetch brings back what each publisher has latched, however old
_PROMPT_S = 0.1  # a latched message is usually here within milliseconds
_FETCH_S = 10.0  # but on a busy computer it waits for Fast DDS's heartbeat, every 3 s
_LATCHED = (True, True)
_Taken = tuple[bytes, dict[str, int]]


@dataclass
class _Fetch:
    """A transient-local subscription that is open only to get what publishers have latched."""

    began_s: float
    found_ns: int  # the last time that its publisher was not known to be there
    delivered: bool = False


def _offer(publisher: Any) -> tuple[bool, bool]:
    """Whether it is reliable, and whether it latches."""
    qos = publisher.qos_profile
    return (
        qos.reliability != ReliabilityPolicy.BEST_EFFORT,
        qos.durability == DurabilityPolicy.TRANSIENT_LOCAL,
    )


class Subscription:
    """One input, subscribed so that every one of its publishers is heard.

    ROS warns a volatile publisher of each transient-local subscription that it meets. So an urgent
    input is heard on a volatile one, and has the other only just after a latching publisher comes.
    """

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
        spec = source.spec
        self._recent: deque[tuple[int, int]] = deque(
            maxlen=_REMEMBERED_URGENT if spec.urgent else _REMEMBERED
        )
        self._fetches = spec.urgent and spec.latched
        self._fetch: _Fetch | None = None
        self._latching: set[bytes] = set()  # the publishers that have been fetched from
        self._taken_ns = self.opened_ns
        self._subscribe(reliable=spec.reliable, latched=spec.latched and not self._fetches)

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

    def match(self, publishers: Sequence[Any]) -> None:
        """Add a weaker subscription for any publisher whose QoS none so far can match."""
        self.offers = [_offer(info) for info in publishers if info.topic_type == self.input.type]
        if self._fetches:
            self._fetch_from_new(publishers)
        if self.offers and self.seen_s is None:
            self.seen_s = time.monotonic()
        for reliable, latched in self.offers:
            if not any(r <= reliable and kept <= latched for r, kept in self._subscriptions):
                self._subscribe(reliable=reliable, latched=False)

    def _fetch_from_new(self, publishers: Sequence[Any]) -> None:
        latching = {bytes(info.endpoint_gid) for info in publishers if _offer(info) == _LATCHED}
        if latching - self._latching:
            self._subscribe(reliable=True, latched=True)
            self._fetch = _Fetch(time.monotonic(), self._taken_ns)
        self._latching = latching

    def _take_fetched(self) -> list[_Taken]:
        """What new publishers had latched, in time for a goal that one of them sent just after."""
        since_ns, now_ns = self._taken_ns, time.time_ns()
        # Asking is dear, and an action's server is there long before its first goal.
        if not self.input.spec.action:
            self._fetch_from_new(self._node.get_publishers_info_by_topic(self.input.topic))
        self._taken_ns = now_ns
        if not (fetch := self._fetch):
            return []
        subscription, batch = self._subscriptions[_LATCHED], []
        while True:
            batch += take_all(subscription)
            waited_s = time.monotonic() - fetch.began_s
            if waited_s > _PROMPT_S or len(batch) >= len(self._latching):
                break
            time.sleep(0.005)
        # Messages do not name their publisher, so of several, one may be yet to deliver.
        if waited_s > _FETCH_S or (fetch.delivered and not batch and len(self._latching) < 2):
            self._node.destroy_subscription(self._subscriptions.pop(_LATCHED))
            self._fetch = None
        fetch.delivered |= bool(batch)
        for _, info in batch:  # a sender's clock is believed only within what ours saw
            sent_ns = info["source_timestamp"]
            info["received_timestamp"] = sent_ns if since_ns < sent_ns < now_ns else since_ns
            info["due_timestamp"] = sent_ns if fetch.found_ns < sent_ns < now_ns else fetch.found_ns
        return batch

    def take(self) -> list[_Taken]:
        """Each waiting message once. Its `latched_only` is set if it did not also come live.

        A fetched one has `due_timestamp`: when it would have come, had fetching taken no time.
        """
        kept = self._take_fetched() if self._fetches else []
        taken: list[_Taken] = []
        for (_, latched), subscription in self._subscriptions.items():
            if not (latched and self._fetches):
                batch = take_all(subscription)
                self.overflows += len(batch) == subscription.qos_profile.depth > 1
                (kept if latched else taken).extend(batch)
        taken += [(raw, {**info, "latched_only": True}) for raw, info in kept]
        if self._fetches or len(self._subscriptions) > 1:  # one publisher may reach both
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
