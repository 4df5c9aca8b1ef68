"""Lets a fleet monitor fetch the runs that it missed, from the evaluator's store.

navmetrics/backlog/request   String (JSON), in   the last change that a monitor holds
navmetrics/backlog           String (JSON)       a page of what came after it
"""

from rclpy.node import Node
from std_msgs.msg import String

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import checked, json_from_text, to_json
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.replication import outbox
from navmetrics_ros.replication.inbox import change_number, page_to_dict
from navmetrics_ros.store.buffered import BufferedStore

REQUEST_TOPIC = "navmetrics/backlog/request"
PAGE_TOPIC = "navmetrics/backlog"
REQUEST = {
    "monitor": check.text,
    "store_id": check.text,
    "robot": check.text,
    "after": change_number,
    "asked_s": check.number,
}
# Small, as it is made in a callback of the evaluator.
_PAGE_RUNS = 50
_PAGE_BYTES = 200_000


class Backlog:
    """Answers monitors for as long as the node lives, in the thread that spins it."""

    def __init__(self, node: Node, keeper: BufferedStore) -> None:
        self._keeper, self._log = keeper, node.get_logger()
        self._pages = node.create_publisher(String, PAGE_TOPIC, 4)
        node.create_subscription(String, REQUEST_TOPIC, self._answer, 4)

    def _answer(self, message: String) -> None:
        store, robot = self._keeper.store, self._keeper.robot
        try:
            request = checked(check.mapping(json_from_text(message.data)), REQUEST)
            if request.keys() != REQUEST.keys() or request["robot"] != robot:
                return
            if store is None or request["store_id"] != store.meta("store_id"):
                return
            with store.transaction():
                store.follow_clock()
                outbox.confirm(store, f"monitor {request['monitor']}", robot, request["after"])
            page = outbox.next_page(
                store, robot, request["after"], runs=_PAGE_RUNS, size=_PAGE_BYTES
            )
        except (NavmetricsError, ValueError) as error:
            self._log.warning(f"cannot answer the fleet monitor: {error}", throttle_duration_sec=60)
            return
        self._pages.publish(String(data=to_json(request | page_to_dict(page))))
