"""Lets a fleet monitor fetch the runs that it missed, from the evaluator's store.

navmetrics/backlog/request   String (JSON), in   the last change that a monitor holds
navmetrics/backlog           String (JSON)       a page of what came after it, and a map
"""

from rclpy.node import Node
from std_msgs.msg import String

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import json_from_text, to_json
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.replication.inbox import request_from
from navmetrics_ros.replication.outbox import answer_monitor
from navmetrics_ros.store.buffered import BufferedStore

REQUEST_TOPIC = "navmetrics/backlog/request"
PAGE_TOPIC = "navmetrics/backlog"


class Backlog:
    """Answers monitors for as long as the node lives, in the thread that spins it."""

    def __init__(self, node: Node, buffered: BufferedStore) -> None:
        self._buffered, self._log = buffered, node.get_logger()
        self._pages = node.create_publisher(String, PAGE_TOPIC, 4)
        node.create_subscription(String, REQUEST_TOPIC, self._answer, 4)

    def _answer(self, message: String) -> None:
        store, robot = self._buffered.store, self._buffered.robot
        try:
            request = request_from(check.mapping(json_from_text(message.data)))
            if request is None or request["robot"] != robot:
                return
            if store is None or request["store_id"] != store.meta("store_id"):
                return
            page = answer_monitor(store, request)
        except (NavmetricsError, ValueError) as error:
            self._log.warning(f"cannot answer the fleet monitor: {error}", throttle_duration_sec=60)
            return
        self._pages.publish(String(data=to_json(request | page)))
