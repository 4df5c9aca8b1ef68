"""The evaluator's CPU and memory beside a plain rclpy node with empty callbacks, both at once.

Where `ros2` and this package are sourced, it also measures the whole launch.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from _process import cpu_s, memory_mb, verdict

from support.fake_nav2 import Navigator, Robot, heard, path_of, pose_stamped
from support.graph import Graph, need_ros, qos, until

SECONDS = 20
TOPICS = {
    "odom": "nav_msgs/msg/Odometry",
    "battery_state": "sensor_msgs/msg/BatteryState",
    "tf": "tf2_msgs/msg/TFMessage",
    "plan": "nav_msgs/msg/Path",
    "navigate_to_pose/_action/feedback": "nav2_msgs/action/NavigateToPose_FeedbackMessage",
    "contacts": "ros_gz_interfaces/msg/Contacts",
}
PLAIN = f"""
import importlib, rclpy
rclpy.init()
node = rclpy.create_node("plain")
for topic, kind in {TOPICS}.items():
    package, folder, name = kind.split("/")
    module = importlib.import_module(package + "." + folder)
    action, _, part = name.partition("_")
    kind = getattr(getattr(module, action).Impl, part) if part else getattr(module, name)
    node.create_subscription(kind, topic, lambda _: None, 2000)
try:
    rclpy.spin(node)
except BaseException:
    pass
"""


def has_gz():
    return find_spec("ros_gz_interfaces") is not None


class Load:
    """A robot under way. `full` adds tf, feedback, plans, /clock and bursts of contacts."""

    def __init__(self, graph, full):
        from geometry_msgs.msg import TransformStamped, Vector3
        from rclpy.serialization import serialize_message
        from rosgraph_msgs.msg import Clock

        from navmetrics_ros.ros.rclpy_private import message_class

        self.full, self.step, self.sent, self.hits = full, 0, 0, 0
        self.navigator = Navigator(graph)
        self.messages = {
            topic: message_class(kind)()
            for topic, kind in TOPICS.items()
            if topic != "contacts" or has_gz()
        }
        self.messages["clock"] = Clock()
        self.out = {
            topic: graph.node.create_publisher(type(message), topic, qos(2000))
            for topic, message in self.messages.items()
        }
        odom, link = self.messages["odom"], TransformStamped(child_frame_id="odom")
        odom.header.frame_id, link.header.frame_id = "odom" if full else "map", "map"
        self.messages["tf"].transforms = [link]
        self.messages["battery_state"].voltage, self.messages["battery_state"].current = 24.0, -2.0
        self.plan = serialize_message(path_of((x / 20, 0) for x in range(300)))
        if not full:
            return
        from ros_gz_interfaces.msg import Contact, JointWrench

        wrench = JointWrench()
        wrench.body_1_wrench.force.x = 50.0
        touch = Contact(normals=[Vector3(x=1.0)] * 2, wrenches=[wrench] * 2)
        self.messages["contacts"].contacts = [touch]

    def run(self, seconds, goal=None):
        """A step a millisecond."""
        from builtin_interfaces.msg import Time

        feedback = self.messages["navigate_to_pose/_action/feedback"]
        feedback.goal_id.uuid = list(bytes.fromhex(goal or "00" * 16))
        feedback.feedback.current_pose = pose_stamped((0, 0))
        began_s = time.monotonic()
        for index in range(round(seconds * 1000)):
            time.sleep(max(0.0, began_s + index / 1000 - time.monotonic()))
            self.step += 1
            stamp = Time(sec=100 + self.step // 1000, nanosec=self.step % 1000 * 10**6)
            due = {"odom": 5, "battery_state": 500}
            if self.full:
                due |= {"clock": 1, "tf": 10, "navigate_to_pose/_action/feedback": 10}
                due |= {"contacts": 1} if goal and 1000 <= index % 4000 < 1500 else {}
                self.hits += bool(goal) and index % 4000 == 1000
                if index % 1000 == 0:
                    self.out["plan"].publish(self.plan)
            self.messages["clock"].clock = stamp
            self.messages["odom"].pose.pose.position.x = self.step / 2000
            for topic in (topic for topic, every in due.items() if self.step % every == 0):
                if hasattr(self.messages[topic], "header"):
                    self.messages[topic].header.stamp = stamp
                self.out[topic].publish(self.messages[topic])
                self.sent += topic == "odom" and bool(goal)


def measure(load, processes):
    """Each process's share of a core over one run, and the goal's id."""
    load.run(12)  # the evaluator looks at the graph more often in its first seconds
    goal = load.navigator.accept((0, 0), (15, 0))
    before, began_s = [cpu_s(p.popen.pid) for p in processes], time.monotonic()
    load.run(SECONDS, goal)
    elapsed_s = time.monotonic() - began_s
    return [
        (cpu_s(p.popen.pid) - b) / elapsed_s for p, b in zip(processes, before, strict=True)
    ], goal


def beside_plain(graph, full):
    print("200 Hz odometry" + (", 100 Hz tf and feedback, 1 kHz /clock, contact bursts" * full))
    node, listener = graph.evaluator({"use_sim_time": full}), graph.listen()
    plain = graph.start(sys.executable, "-c", PLAIN, "--ros-args", "-p", f"use_sim_time:={full}")
    load = Load(graph, full)
    until(lambda: all(load.out[topic].get_subscription_count() == 2 for topic in TOPICS))
    (ours, theirs), goal = measure(load, [node, plain])
    ours_mb, theirs_mb = memory_mb(node.popen.pid), memory_mb(plain.popen.pid)
    delays = []
    for number in range(12):
        ended_s = time.monotonic()
        load.navigator.set(goal, "SUCCEEDED")
        while len(listener.runs) <= number:
            load.run(0.01)
        delays.append(time.monotonic() - ended_s)
        goal = load.navigator.accept()
        load.run(0.3 + number * 0.017)
    run = listener.runs[0]
    print(f"  node {ours:.1%} of a core, {ours_mb:.0f} MB; plain {theirs:.1%}, {theirs_mb:.0f} MB")
    print(f"  poses {run['odom_samples']} of {load.sent}, hits {run['collisions']} of {load.hits}")
    verdict("CPU ratio", ours / theirs, most=1 / 3)
    verdict("memory ratio", ours_mb / theirs_mb, most=1.5)
    verdict("slowest publication, s", max(delays), most=0.5)


def whole_launch(graph, planner):
    arguments = [f"store:={graph.store}", f"reference_planner:={planner}"]
    launch = graph.start("ros2", "launch", "navmetrics_ros", "evaluator.launch.py", *arguments)
    mapper, load = Robot(graph, odom="unused"), Load(graph, False)
    graph.node.destroy_publisher(mapper.odom)
    mapper.publish_map(wall_top_m=-3, size_m=50)
    heard(load.out["odom"])
    listener = graph.listen()
    listener.diagnostic("reference", "comes from nav2" if planner else "comes from map")
    load.run(3)
    goal = load.navigator.accept((0, 0), (15, 0))  # the map's worker starts at the first goal
    load.run(3)
    load.navigator.set(goal, "CANCELED")
    (share,), goal = measure(load, [launch])
    load.navigator.set(goal, "CANCELED")
    print(f"The optimal length came from {listener.run(1)['optimal_source']}")
    size_mb = memory_mb(launch.popen.pid)
    print(f"Whole launch, reference_planner:={planner}: {share:.1%} of a core, {size_mb:.0f} MB")


def main():
    need_ros(nav2_msgs=True)
    prefix = ["ros2", "pkg", "prefix", "navmetrics_ros"]
    sourced = shutil.which("ros2") and subprocess.run(prefix, capture_output=True).returncode == 0
    cases = [(beside_plain, False), (beside_plain, True)] if has_gz() else []
    cases += [(whole_launch, False), (whole_launch, True)] if sourced else []
    for case, option in cases:
        with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), quiet=True) as graph:
            case(graph, option)
    if not has_gz():
        print("The node was not measured beside a plain one: that needs ros_gz_interfaces.")
    if not sourced:
        print("The whole launch was not measured: it needs `ros2` and this package sourced.")


if __name__ == "__main__":
    main()
