"""A monitor and an evaluator that talk without ROS."""

import json
from contextlib import nullcontext

from navmetrics_ros.core.record import to_json
from navmetrics_ros.replication.inbox import next_request, receive_page, request_from
from navmetrics_ros.replication.outbox import answer_monitor
from navmetrics_ros.store.sqlite import Store


def relay(robot_path, monitor_path, robot="r1", *, on_robot=nullcontext):
    """The exchange between a monitor and an evaluator, until it has nothing to add."""
    pages = []
    with Store(robot_path) as ours, Store(monitor_path, create=True) as theirs:
        asked = None
        while asked != (asked := next_request(theirs, robot, robot)):
            sent = json.loads(to_json(asked | {"robot": robot, "store_id": "s", "asked_s": 0}))
            request = request_from(sent)
            with on_robot():
                pages.append(json.loads(to_json(request | answer_monitor(ours, request))))
            receive_page(theirs, robot, pages[-1])
    return pages
