"""A latched message is old news, however long after its topic was found it arrives."""

import os
import signal
import sys

from support.fake_nav2 import Navigator, Robot
from support.graph import STRAIGHT, need_ros, qos, until

FROZEN_SENDER = """
import os, signal, sys, time
import rclpy
from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

topic = sys.argv[1]
message = String(data='{"scenario": "once"}')
if topic.endswith("status"):
    message = GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_EXECUTING)])
rclpy.init()
signal.signal(signal.SIGINT, signal.SIG_DFL)
node = rclpy.create_node("sender")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
publisher = node.create_publisher(type(message), topic, latched)
publisher.publish(message)
print("frozen", flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
while publisher.get_subscription_count() < 2:
    time.sleep(0.02)
publisher.wait_for_all_acked()
print("delivered", flush=True)
signal.pause()
"""


def frozen_sender(graph, topic):
    """Latches a message on `topic`. Nobody can have it until the returned function is called."""
    sender = graph.start(sys.executable, "-c", FROZEN_SENDER, topic)
    until(lambda: "frozen" in sender.output, lambda: sender.output)

    def deliver(robot):
        robot.wait(32)  # 4 s of real time: longer than a prompt latched message takes
        os.killpg(sender.popen.pid, signal.SIGCONT)
        until(lambda: robot.step() or "delivered" in sender.output, lambda: sender.output)

    return deliver


def test_a_used_context_that_comes_late_labels_no_other_run(graph):
    from std_msgs.msg import String

    deliver = frozen_sender(graph, "navmetrics/context")
    node, listener = graph.evaluator(STRAIGHT), graph.listen()
    robot = Robot(graph).ready(listener)
    robot.publisher(String, "navmetrics/context", qos(1, latched=True))
    robot.trip((1, 0))
    listener.run(0)
    graph.restart(node, STRAIGHT)
    deliver(robot.ready(listener))
    robot.trip((2, 0))
    assert listener.run(1)["scenario"] is None


def test_a_goal_under_way_whose_status_comes_late_is_not_scored(graph):
    need_ros(nav2_msgs=True)
    deliver = frozen_sender(graph, "navigate_to_pose/_action/status")
    navigator, listener = Navigator(graph), graph.listen()
    graph.evaluator(STRAIGHT)
    navigator.ready()
    robot = Robot(graph).ready(listener)
    deliver(robot)
    robot.drive((1, 0))
    navigator.set("0" * 32, "SUCCEEDED")
    robot.wait(1)
    assert listener.run(0)["outcome"] == "interrupted"
