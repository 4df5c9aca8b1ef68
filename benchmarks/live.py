"""The evaluator's CPU and memory beside a plain rclpy node with empty callbacks, both at once."""

import math
import sys
import tempfile
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

from _process import cpu_s, memory_mb, sizes_mb, verdict
from _robot import CYCLE_MS, FEEDBACK, GOAL, LATCHED, TYPES, Rates, Robot

from support.fake_nav2 import Navigator
from support.graph import Graph, need_ros, qos, until

WARM_UP_S, SECONDS, AFTER_S = 13, 30, 15
USUAL = Rates(odom_hz=50, tf_hz=50)
# Each load, whether the live topics have subscribers, and the most for the ratio of CPU.
CASES = {
    "200 Hz odometry alone": (Rates(odom_hz=200), False, 1 / 3),
    "Every input, with 50 Hz odometry and tf": (USUAL, False, 0.15),
    "The same, with the live topics watched": (USUAL, True, 1 / 3),
    "Every input, with 200 Hz odometry and 100 Hz tf": (Rates(200, 100), False, 0.15),
    "The same, with 1 kHz /clock and contact bursts": (Rates(200, 100, True), False, 0.15),
}
FIGURES = ("min_clearance_m", "scan_fit", "localisation_jump_m", "heading_change_rad")
PLAIN = """
import importlib, rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
rclpy.init()
node = rclpy.create_node("plain")
for topic, kind in {types}.items():
    package, folder, name = kind.split("/")
    module = importlib.import_module(package + "." + folder)
    action, _, part = name.partition("_")
    kind = getattr(getattr(module, action).Impl, part) if part else getattr(module, name)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(kind, topic, lambda _: None, latched if topic in {latched} else 2000)
try:
    rclpy.spin(node)
except BaseException:
    pass
"""


class Load:
    """Publishes a robot's messages in real time. `sent` counts them by topic."""

    def __init__(self, graph, rates):
        from navmetrics_ros.ros.rclpy_private import message_class

        robot = Robot(rates)
        script = [robot.messages(ms) for ms in range((WARM_UP_S + SECONDS + AFTER_S) * 1000)]
        self._script, self.sent = iter(script), Counter()
        self.navigator, self.goal = Navigator(graph), None
        self.out = {
            topic: graph.node.create_publisher(
                message_class(TYPES[topic]), topic, qos(2000, latched=topic in LATCHED)
            )
            for topic in rates.topics
        }

    def begin(self):
        self.goal = self.navigator.accept(*() if "plan" in self.out else ((0, 0), GOAL))

    def end(self, state):
        self.navigator.set(self.goal, state)
        self.goal = None

    def run(self, seconds):
        began_s = time.monotonic()
        for step in range(1, round(seconds * 1000) + 1):
            time.sleep(max(0.0, began_s + step / 1000 - time.monotonic()))
            for topic, raw in next(self._script):
                if topic == FEEDBACK and self.goal:
                    self.out[topic].publish(raw[:4] + bytes.fromhex(self.goal) + raw[20:])
                elif self.goal or topic not in (FEEDBACK, "plan"):
                    self.out[topic].publish(raw)
                self.sent[topic] += 1


def measure(load, processes):
    """Each process's share of a core, with its children's, over a run that is left open."""
    # The evaluator looks at the graph more often at first, and starts the map's worker at a goal.
    load.run(2)
    load.begin()
    load.run(WARM_UP_S - 4)
    load.end("CANCELED")
    load.run(2)
    load.sent.clear()
    load.begin()
    before, began_s = [cpu_s(p.popen.pid) for p in processes], time.monotonic()
    load.run(SECONDS)
    elapsed_s = time.monotonic() - began_s
    return [(cpu_s(p.popen.pid) - b) / elapsed_s for p, b in zip(processes, before, strict=True)]


def check(run):
    """A node that skipped the work would look cheap."""
    figures = {name: run[name] for name in FIGURES}
    recoveries = sum(event["kind"] == "recovery" for event in run["events"] or ())
    print(f"  {figures}, {recoveries} recoveries")
    if None in figures.values() or run["clearance_source"] != "lidar" or run["scan_fit"] < 0.5:
        sys.exit(f"the run lacks a figure: {run['warnings']}")
    if recoveries != SECONDS * 1000 // CYCLE_MS:
        sys.exit(f"the run lacks a recovery: {run['events']}")


def watch(graph):
    """The messages that come on each of the topics which are worked out only for a subscriber."""
    from std_msgs.msg import Float64, String
    from visualization_msgs.msg import MarkerArray

    kinds = {"markers": MarkerArray, "events": String, "current/clearance": Float64}
    got = {name: [] for name in kinds}
    for name, kind in kinds.items():
        graph.node.create_subscription(kind, f"navmetrics/{name}", got[name].append, 100, raw=True)
    return got


def beside_plain(graph, rates, watched, most):
    load = Load(graph, rates)
    node, listener = graph.evaluator({"use_sim_time": rates.simulated}), graph.listen()
    types = {topic: TYPES[topic] for topic in rates.topics if topic != "clock"}
    program = PLAIN.format(types=types, latched=LATCHED)
    flags = ("--ros-args", "-p", f"use_sim_time:={rates.simulated}")
    plain = graph.start(sys.executable, "-c", program, *flags)
    until(lambda: all(out.get_subscription_count() >= 2 for out in load.out.values()))
    got = watch(graph) if watched else {}
    ours, theirs = measure(load, [node, plain])
    poses, hits = load.sent["odom"], math.ceil(load.sent["contacts"] / 500)
    (ours_mb, *worker_mb), theirs_mb = sizes_mb(node.popen.pid), memory_mb(plain.popen.pid)
    delays = []
    for number in range(12):
        ended_s = time.monotonic()
        load.end("SUCCEEDED" if number else "CANCELED")
        while len(listener.runs) <= number + 1:
            load.run(0.01)
        delays.append(time.monotonic() - ended_s)
        load.begin()
        load.run(0.3 + number * 0.017)
    run = listener.runs[1]
    print(f"  node {ours:.1%} of a core, {ours_mb:.0f} MB; plain {theirs:.1%}, {theirs_mb:.0f} MB")
    print(f"  poses {run['odom_samples']} of {poses}, hits {run['collisions']} of {hits}")
    if rates.tf_hz:
        print(f"  the map's worker has {sum(worker_mb):.0f} MB more")
        check(run)
    for name, messages in got.items():
        print(f"  {len(messages)} messages of {name}")
    verdict("CPU ratio", ours / theirs, most=most)
    verdict("memory ratio", ours_mb / theirs_mb, most=1.5)
    verdict("slowest publication, s", max(delays), most=0.5)


def on_a_graph(name, case, *options):
    print(name, flush=True)
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), quiet=True) as graph:
        case(graph, *options)


def main():
    need_ros(nav2_msgs=True)
    for name, (rates, watched, most) in CASES.items():
        if rates.simulated and not find_spec("ros_gz_interfaces"):
            print(f"{name}: not measured, since that needs ros_gz_interfaces.")
        else:
            on_a_graph(name, beside_plain, rates, watched, most)


if __name__ == "__main__":
    main()
