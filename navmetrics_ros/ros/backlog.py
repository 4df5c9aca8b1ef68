"""Lets a fleet monitor fetch the runs that it missed, from the evaluator's store.

navmetrics/backlog/request   String (JSON), in   the last change that a monitor holds
navmetrics/backlog           String (JSON)       a page of what came after it, a map, and uptime
"""

from concurrent.futures import Future
from functools import partial
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import json_from_text, to_json
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.replication.inbox import request_from
from navmetrics_ros.replication.outbox import answer_monitor
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.threaded import ThreadedStore

REQUEST_TOPIC = "navmetrics/backlog/request"
PAGE_TOPIC = "navmetrics/backlog"
_QUEUE = 4


class Backlog:
    """Answers monitors from the store's thread. One that gets no answer asks again."""

    def __init__(self, node: Node, store: ThreadedStore, robot: str) -> None:
        self._store, self._robot, self._log = store, robot, node.get_logger()
        self._answers: list[Future[None]] = []
        self._pages = node.create_publisher(String, PAGE_TOPIC, _QUEUE)
        node.create_subscription(String, REQUEST_TOPIC, self._take, _QUEUE)

    def _take(self, message: String) -> None:
        try:
            request = request_from(check.mapping(json_from_text(message.data)))
        except (NavmetricsError, ValueError) as error:
            self._warn(error)
            return
        self._answers = [answer for answer in self._answers if not answer.done()]
        free = not self._store.problem and len(self._answers) < _QUEUE
        if request and request["robot"] == self._robot and free:
            self._answers.append(self._store.submit(partial(self._answer, request)))
            self._answers[-1].add_done_callback(self._done)

    def _answer(self, request: dict[str, Any], store: Store) -> None:
        if request["store_id"] == store.meta("store_id"):
            self._pages.publish(String(data=to_json(request | answer_monitor(store, request))))

    def _done(self, answer: "Future[None]") -> None:
        if error := answer.exception():
            self._warn(error)

    def _warn(self, error: BaseException) -> None:
        self._log.warning(f"cannot answer the fleet monitor: {error}", throttle_duration_sec=60)
