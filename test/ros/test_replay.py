"""A recording played into the live node gives the runs that `score` gives."""

import time

import pytest
from pytest import approx

pytest.importorskip("rosbags")

from navmetrics_ros import run_to_dict, score_bag
from navmetrics_ros.bags.bag import Bag
from navmetrics_ros.bags.inputs import select
from navmetrics_ros.core.settings import Settings
from support.fake_nav2 import heard
from support.graph import need_ros, qos

SPEED_UP = 2


def test_a_real_nav2_recording(graph, public_data):
    need_ros(nav2_msgs=True)
    from navmetrics_ros.ros.rclpy_private import message_class

    path = public_data / "bags" / "nav2_mixed_outcomes"
    graph.evaluator({"reference.sources": "[map]"})
    listener = graph.listen()
    with Bag(path) as bag:
        publishers = {
            source.topic: graph.node.create_publisher(
                message_class(source.type), source.topic, qos(100, latched=source.spec.latched)
            )
            for source in select(bag, Settings())[1].inputs
        }
        heard(*publishers.values())
        began_s = None
        for time_ns, topic, raw in bag.messages(publishers):
            due_s = time_ns * 1e-9 / SPEED_UP
            began_s = began_s or time.monotonic() - due_s
            time.sleep(max(0.0, began_s + due_s - time.monotonic()))
            publishers[topic].publish(raw)
    for index, run in enumerate(map(run_to_dict, score_bag(path))):
        live = listener.run(index, lambda live: "length_pending" not in live["warning_codes"])
        for name in ("id", "outcome", "collisions", "recoveries", "map_id"):
            assert live[name] == run[name], name
        for name in ("path_length_m", "optimal_length_m", "spl"):
            assert live[name] == (run[name] and approx(run[name], rel=0.005)), name
        for name in ("energy_wh", "duration_s"):  # an edge falls anywhere between two poses
            assert live[name] == approx(run[name], rel=0.005 + 0.03 / run["duration_s"]), name
