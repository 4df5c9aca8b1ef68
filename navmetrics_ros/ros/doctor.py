"""`navmetrics doctor` on a live graph. It only listens, and reads Nav2's parameters."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import rclpy

from navmetrics_ros.core.observations import Nav2Parameters
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.doctor import Diagnosis, Examination, Traffic
from navmetrics_ros.inputs.selection import pick_namespace
from navmetrics_ros.inputs.specs import BATTERY, INPUTS, KEEPOUT
from navmetrics_ros.ros.calls import Calls
from navmetrics_ros.ros.graph import Graph
from navmetrics_ros.ros.nav2_parameters import Nav2Reader
from navmetrics_ros.ros.spin import Spinner, StopFlag, ros_session
from navmetrics_ros.ros.subscription import Subscription

_DISCOVERY_ROUNDS = 6
_OWN_TOPICS = ("/rosout", "/parameter_events")
_SLOWEST_S = 12.0  # some batteries report every 10 s


def examine_graph(settings: Settings, seconds: float, ros_args: Sequence[str]) -> Diagnosis:
    sent_ns: dict[Subscription, list[int]] = defaultdict(list)
    with ros_session(ros_args) as stop:
        node = rclpy.create_node("navmetrics_doctor", start_parameter_services=False)
        topics = _settled_topics(node, stop)
        if node.get_namespace() == "/" and (
            namespace := pick_namespace(topics, settings, "the graph")
        ):
            # In this order, since what DDS has discovered goes with the last node.
            first, node = node, rclpy.create_node("navmetrics_doctor", namespace=namespace)
            first.destroy_node()
        graph, began_s = Graph(node, settings), time.monotonic()
        examination, began_ns = Examination(settings, graph.namespace), time.time_ns()
        calls, spinner = Calls(), Spinner(node)
        learn = examination.robot.on_parameters
        nav2 = Nav2Reader(node, calls, lambda nodes: learn(Nav2Parameters(nodes)))
        while not stop.is_set():
            calls.tick()
            nav2.tick()
            spinner.spin_for(0.1)
            graph.masks = examination.robot.mask_topics()
            graph.refresh()
            taken = [(sub, *item) for sub in graph.subscriptions.values() for item in sub.take()]
            for sub, raw, info in sorted(taken, key=lambda item: item[2]["source_timestamp"]):
                at_ns = info["received_timestamp"] or time.time_ns()
                examination.feed(sub.input, sub.decoder(raw), (at_ns - began_ns) * 1e-9)
                sent_ns[sub].append(info["source_timestamp"])
            slow = [*graph.of(BATTERY), *graph.of(KEEPOUT)]
            awaited = nav2.awaited or any(sub.publishers and not sub.decoder.count for sub in slow)
            if time.monotonic() - began_s > max(seconds, _SLOWEST_S * awaited):
                break
        subscriptions = [sub for sub in graph.subscriptions.values() if sub.seen_s is not None]
        subscriptions.sort(key=lambda sub: INPUTS.index(sub.input.spec))
        traffic = [_traffic(sub, sent_ns[sub]) for sub in subscriptions]
        node.destroy_node()
    # What cannot be subscribed to here can still be recorded.
    inputs = [*(sub.input for sub in subscriptions), *graph.unusable]
    selection = replace(graph.selection, inputs=inputs)
    return examination.diagnosis(selection, traffic, simulated=graph.has_clock)


def _settled_topics(node: Any, stop: StopFlag) -> list[str]:
    """The published topics, once discovery has found some and stopped finding more."""
    names: list[str] = []
    for _ in range(_DISCOVERY_ROUNDS):
        stop.wait(1.0)
        known = [name for name, _ in node.get_topic_names_and_types() if name not in _OWN_TOPICS]
        before, names = names, [name for name in known if node.count_publishers(name)]
        if names and names == before:
            break
    return names


def _traffic(sub: Subscription, sent_ns: list[int]) -> Traffic:
    span_s = (max(sent_ns) - min(sent_ns)) * 1e-9 if sent_ns else 0.0
    return Traffic(
        sub.input,
        sub.decoder.count,
        (len(sent_ns) - 1) / span_s if span_s > 0 else None,
        sub.decoder.problem,
        reliable=all(reliable for reliable, _ in sub.offers),
        latched=all(latched for _, latched in sub.offers),
        publishers=sub.publishers,
    )
