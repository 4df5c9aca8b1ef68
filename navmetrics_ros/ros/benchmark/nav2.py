"""Goals through Nav2's simple commander."""

import time
from typing import Any

from nav2_simple_commander.robot_navigator import BasicNavigator
from rclpy.logging import LoggingSeverity
from tf_transformations import quaternion_from_euler

from navmetrics_ros.benchmark.progress import BenchmarkError
from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.benchmark.teleport import TeleportError
from navmetrics_ros.ros.benchmark.evaluator import stamped
from navmetrics_ros.ros.benchmark.waiting import Waiter

_NO_CANCEL = "Nav2 did not confirm that the goal is cancelled: THE ROBOT MAY STILL BE MOVING"
_DISCOVERY_S = 2.0


def navigator_node(name: str) -> Any:
    node = BasicNavigator(node_name=name)
    node.get_logger().set_level(LoggingSeverity.FATAL)  # its lines would tear the progress bar
    return node


class Nav2Driver:
    """Sends Nav2 goals. `waitUntilNav2Active` hangs without AMCL, and moves AMCL to (0, 0)."""

    needs_tf = True

    def __init__(self, waiter: Waiter) -> None:
        self._waiter, self._navigator = waiter, waiter.node

    def connect(self) -> None:
        if not self._waiter.until(self._navigator.nav_to_pose_client.server_is_ready):
            raise BenchmarkError(
                f"Nav2 has no navigate_to_pose action in {self._navigator.get_namespace()}; "
                "start it, or use --driver topic"
            )

    def send(self, goal: ScenarioPose, frame: str) -> None:
        pose = stamped(goal, frame, quaternion_from_euler(0.0, 0.0, goal.yaw))
        deadline = time.monotonic() + self._waiter.patience_s
        while True:
            self.connect()
            self._navigator.result_future = None
            with self._waiter.bounded("Nav2 did not answer the goal, and may still act on it"):
                if self._is_accepted(pose):
                    return
            # The action exists before Nav2 is active, and until then it rejects every goal.
            if time.monotonic() > deadline:
                raise BenchmarkError("Nav2 rejects the goal; is it active?")
            self._waiter.pause(1.0)

    def _is_accepted(self, pose: Any) -> bool:
        self._navigator.goal_handle = None
        try:
            return bool(self._navigator.goToPose(pose))  # from Kilted on, a task or None
        except AttributeError:  # Kilted's commander reports a rejection by a name that is not there
            handle = self._navigator.goal_handle
            if handle is None or handle.accepted:
                raise
            return False

    def halt(self) -> None:
        result = self._navigator.result_future
        if result is None or result.done():
            return
        with self._waiter.bounded(_NO_CANCEL):
            self._navigator.cancelTask()
        if not self._waiter.until(result.done, shield=True):
            raise BenchmarkError(_NO_CANCEL)

    def hold(self, pose: ScenarioPose, frame: str) -> None:
        """Nav2 leaves a robot that has no goal where it is."""

    def clear_costmaps(self) -> bool:
        """Not by `clearAllCostmaps`, which waits for ever where one of the two is absent."""
        both = (self._navigator.clear_costmap_global_srv, self._navigator.clear_costmap_local_srv)
        self._waiter.until(lambda: all(c.service_is_ready() for c in both), _DISCOVERY_S)
        answers = [c.call_async(c.srv_type.Request()) for c in both if c.service_is_ready()]
        if not self._waiter.until(lambda: all(answer.done() for answer in answers)):
            raise TeleportError("Nav2 did not clear its costmaps after the teleport")
        return bool(answers)
