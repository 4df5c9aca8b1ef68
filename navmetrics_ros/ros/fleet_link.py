"""A fleet monitor's link to the evaluator of one namespace."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import MAX_RECORD_BYTES, json_from_text, to_json
from navmetrics_ros.errors import RecordError
from navmetrics_ros.replication.inbox import next_request, receive_page, receive_run, request_from
from navmetrics_ros.ros.backlog import PAGE_TOPIC, REQUEST_TOPIC
from navmetrics_ros.ros.outputs import latched
from navmetrics_ros.ros.rclpy_private import PARKED, take_all
from navmetrics_ros.store.sqlite import Store

RUN_TOPIC = "navmetrics/run"
SUMMARY_TOPIC = "navmetrics/summary"
_POLL_S = 5.0
_NAME_WAIT_S = 3.0
# An answer that was held up for longer would give a false reading of the robot's clock.
_ANSWER_S = 30.0
_QUEUE = 1000


def parked(node: Node, kind: Any, topic: str, qos: Any) -> Any:
    """A subscription that is read with `messages`, since the executor is slow with hundreds."""
    return node.create_subscription(kind, topic, lambda _: None, qos, callback_group=PARKED)


def messages(subscription: Any, *, holding: bytes = b"") -> Iterator[Any]:
    for raw, _ in take_all(subscription):
        if holding in raw:
            with contextlib.suppress(RuntimeError, UnicodeDecodeError):
                yield deserialize_message(raw, subscription.msg_type)


class Identity(NamedTuple):
    """An evaluator: its robot's name and its store."""

    robot: str
    store_id: str


class RobotConnection:
    """The topics between a monitor and one namespace. A run that `work` could not write
    stays queued."""

    def __init__(self, node: Node, namespace: str, monitor: str) -> None:
        self._node, self._namespace, self._monitor = node, namespace, monitor
        self._began_s = time.monotonic()
        self._known: deque[Identity] = deque(maxlen=8)
        self._runs: deque[str] = deque(maxlen=_QUEUE)
        self._asked_s = -_POLL_S
        self._requests = node.create_publisher(
            String, namespace + REQUEST_TOPIC, 4, callback_group=PARKED
        )
        self._summaries = parked(node, String, namespace + SUMMARY_TOPIC, latched(10))
        self._records = parked(node, String, namespace + RUN_TOPIC, latched(_QUEUE))
        self._pages = parked(node, String, namespace + PAGE_TOPIC, 4)

    def _take_summary(self, message: String) -> None:
        try:
            fields = check.mapping(json_from_text(message.data))
            identity = Identity(check.text(fields.get("robot")), check.text(fields.get("store_id")))
        except (RecordError, ValueError):
            return
        if identity in self._known:
            self._known.remove(identity)
        self._known.appendleft(identity)

    def evaluators(self) -> list[Identity]:
        """Those that publish here now. Robots with no namespace all share one link."""
        return list(self._known)[: self._node.count_publishers(self._namespace + SUMMARY_TOPIC)]

    def work(self, store: Store) -> set[str]:
        """Store what came in, and ask for what is missing. Returns the robots that answered."""
        for message in messages(self._summaries):
            self._take_summary(message)
        for message in messages(self._records):
            self._runs.append(message.data[: MAX_RECORD_BYTES + 1])
            self._asked_s = -_POLL_S
        answered = set()
        for message in messages(self._pages):  # a page that is dropped is asked for again
            answered |= self._take_page(store, message.data)
        # The summary names the robot that a malformed run is counted against.
        while self._runs and (self._known or time.monotonic() - self._began_s > _NAME_WAIT_S):
            sender = self._known[0].robot if self._known else self._namespace.strip("/")
            if reason := receive_run(store, sender, self._runs[0]):
                self._node.get_logger().warning(f"refused a run from {sender!r}: {reason}")
            self._runs.popleft()
        if time.monotonic() - self._asked_s >= _POLL_S and self._requests.get_subscription_count():
            for identity in self.evaluators():
                self._asked_s = time.monotonic()
                request = self._request(store, identity) | {"asked_s": self._asked_s}
                self._requests.publish(String(data=to_json(request | identity._asdict())))
        return answered

    def _key(self, identity: Identity) -> str:
        return f"{self._namespace}:{identity.store_id}:{identity.robot}"

    def _request(self, store: Store, identity: Identity) -> dict[str, Any]:
        return next_request(store, self._key(identity), identity.robot)

    def _take_page(self, store: Store, text: str) -> set[str]:
        try:
            page = check.mapping(json_from_text(text, limit=8 * MAX_RECORD_BYTES))
            asked = request_from(page)
            if asked is None or not asked["monitor"].startswith(self._monitor):
                return set()
            identity = Identity(asked["robot"], asked["store_id"])
            due = self._request(store, identity)
            fresh = 0 <= time.monotonic() - asked["asked_s"] < _ANSWER_S
            if fresh and all(asked[key] == due[key] for key in ("monitor", "after")):
                receive_page(store, self._key(identity), page | asked)
                # The next request also confirms this page.
                if self._request(store, identity) != due:
                    self._asked_s = -_POLL_S
        except (RecordError, ValueError) as error:
            self._node.get_logger().warning(
                f"ignored a backlog page of {self._namespace}: {error}", throttle_duration_sec=60
            )
            return set()
        return {identity.robot}
