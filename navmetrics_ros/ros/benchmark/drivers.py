"""What a driver is, and the one for a policy that takes its goal from a topic."""

import math
from typing import Any, Protocol

from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from std_msgs.msg import Empty

from navmetrics_ros.benchmark.progress import BenchmarkError
from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.ros.benchmark.evaluator import EvaluatorLink, stamped
from navmetrics_ros.ros.benchmark.waiting import Waiter


class Driver(Protocol):
    """Gets goals to whatever moves the robot. `needs_tf`: that takes its pose from tf."""

    needs_tf: bool

    def connect(self) -> None:
        """Wait until goals can be sent, or raise."""

    def send(self, goal: ScenarioPose, frame: str) -> None:
        """Start the robot toward the goal, and so open a run."""

    def halt(self) -> None:
        """Take back the goal, if it is still being driven to."""

    def hold(self, pose: ScenarioPose, frame: str) -> None:
        """Keep a halted robot at the pose that it was teleported to."""

    def clear_costmaps(self) -> bool:
        """Forget what was seen before a teleport. Returns whether there were any."""


def planar(pose: ScenarioPose, frame: str) -> Any:
    return stamped(pose, frame, (0.0, 0.0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)))


class TopicDriver:
    """Drives a policy: goals go out on `topic`, and an Empty on `topic`/cancel ends one."""

    needs_tf = False

    def __init__(self, waiter: Waiter, link: EvaluatorLink, topic: str) -> None:
        self._waiter, self._link = waiter, link
        self._goals = waiter.node.create_publisher(PoseStamped, topic, 1)
        self._cancels = waiter.node.create_publisher(Empty, f"{topic}/cancel", 1)

    def connect(self) -> None:
        if not self._waiter.until(self._goals.get_subscription_count):
            raise BenchmarkError(f"no policy listens on {self._goals.topic_name}; see --goal-topic")
        if not self._waiter.until(self._cancels.get_subscription_count, 1.0):
            self._waiter.node.get_logger().warning(
                f"nothing listens on {self._cancels.topic_name}: Ctrl-C will not stop the robot",
                once=True,
            )

    def send(self, goal: ScenarioPose, frame: str) -> None:
        self._link.open(planar(goal, frame))
        self._goals.publish(planar(goal, frame))

    def halt(self) -> None:
        self._cancels.publish(Empty())
        self._cancels.wait_for_all_acked(Duration(seconds=1))
        self._link.give_up()

    def hold(self, pose: ScenarioPose, frame: str) -> None:
        if not self._cancels.get_subscription_count():  # it would drive on to its last goal
            self._goals.publish(planar(pose, frame))

    def clear_costmaps(self) -> bool:
        return False
