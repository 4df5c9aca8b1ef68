"""Send goals to Nav2 and report what the robot really did. Every wait has a time limit."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from unittest import mock

import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import (
    ComputePathToPose,
    FollowPath,
    FollowWaypoints,
    NavigateThroughPoses,
    NavigateToPose,
)
from nav2_msgs.srv import ClearEntireCostmap, LoadMap
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from .room import Pose

REPLY_TIMEOUT = 20.0
STATUS_NAMES = {
    GoalStatus.STATUS_SUCCEEDED: "SUCCEEDED",
    GoalStatus.STATUS_CANCELED: "CANCELED",
    GoalStatus.STATUS_ABORTED: "ABORTED",
}


def wait_for(condition: Callable[[], Any], what: str, timeout: float = REPLY_TIMEOUT) -> None:
    """Poll until the condition holds, or raise ``TimeoutError``."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.01)


def stamped(pose: Pose) -> PoseStamped:
    """Return (x, y, yaw) as a pose in the map frame."""
    x, y, yaw = pose
    message = PoseStamped()
    message.header.frame_id = "map"
    message.pose.position.x, message.pose.position.y = float(x), float(y)
    message.pose.orientation.z, message.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message


@dataclass(frozen=True)
class Outcome:
    """How a goal ended."""

    status: str  # SUCCEEDED, CANCELED or ABORTED
    true_length: float  # Metres driven. The truth comes at 10 Hz: ±0.05 m if cut while moving.
    duration: float  # Seconds from sending the goal to its result.
    result: Any  # The action's result message.


class Goal:
    """A goal that Nav2 has accepted."""

    def __init__(self, sender: "GoalSender", client: ActionClient, request: Any) -> None:
        """Send the request and wait for it to be accepted."""
        self._sender = sender
        self._start_length, self._start_time = sender.true_length, time.monotonic()
        self._outcome: Outcome | None = None
        accepted = client.send_goal_async(request)
        wait_for(accepted.done, "the goal to be accepted")
        self._handle = accepted.result()
        if not self._handle.accepted:
            raise RuntimeError("Nav2 rejected the goal")
        self.id = bytes(self._handle.goal_id.uuid)
        self._handle.get_result_async().add_done_callback(self._on_result)

    def wait(self, timeout: float = 120.0) -> Outcome:
        """Wait for the goal to end."""
        wait_for(lambda: self._outcome, "the goal to end", timeout)
        return self._outcome

    def wait_until_driven(self, metres: float, timeout: float = 60.0) -> None:
        """Wait until the robot has driven this far since the goal was sent."""
        wait_for(lambda: self._driven() >= metres, f"the robot to drive {metres} m", timeout)

    def cancel(self) -> Outcome:
        """Cancel the goal and wait for it to end."""
        self._handle.cancel_goal_async()
        return self.wait(REPLY_TIMEOUT)

    def _driven(self) -> float:
        return self._sender.true_length - self._start_length

    def _on_result(self, future) -> None:
        reply = future.result()
        status = STATUS_NAMES.get(reply.status, "UNKNOWN")
        duration = time.monotonic() - self._start_time
        self._outcome = Outcome(status, self._driven(), duration, reply.result)


class GoalSender:
    """A node with a context and a thread of its own, so it leaves the test's rclpy alone.

    Attributes:
        node: for a test's own subscriptions and clients; it is already being spun.
        true_length: the metres the robot has driven since it started.
        true_position: its (x, y) in the map frame.

    """

    def __init__(self, namespace: str, domain_id: int) -> None:
        """Join the domain, on this computer only."""
        self._context = rclpy.Context()
        local = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
        with mock.patch.dict(os.environ, local):
            self._context.init(args=[], domain_id=domain_id)
            self.node = rclpy.create_node("goal_sender", namespace=namespace, context=self._context)
        self.true_length = math.nan
        self.true_position = (math.nan, math.nan)
        self.node.create_subscription(Float64, "true_length", self._on_length, 1)
        self.node.create_subscription(PoseStamped, "true_pose", self._on_pose, 1)
        self._to_pose = ActionClient(self.node, NavigateToPose, "navigate_to_pose")
        self._through = ActionClient(self.node, NavigateThroughPoses, "navigate_through_poses")
        self._waypoints = ActionClient(self.node, FollowWaypoints, "follow_waypoints")
        self._planner = ActionClient(self.node, ComputePathToPose, "compute_path_to_pose")
        self._controller = ActionClient(self.node, FollowPath, "follow_path")
        self._actions = (
            self._to_pose,
            self._through,
            self._waypoints,
            self._planner,
            self._controller,
        )
        self._clients: dict[str, Any] = {}

        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def to_pose(self, pose: Pose) -> Goal:
        """Send a ``navigate_to_pose`` goal. It preempts one that is under way."""
        return Goal(self, self._to_pose, NavigateToPose.Goal(pose=stamped(pose)))

    def through_poses(self, poses: Sequence[Pose]) -> Goal:
        """Send a ``navigate_through_poses`` goal."""
        request = NavigateThroughPoses.Goal(poses=[stamped(pose) for pose in poses])
        return Goal(self, self._through, request)

    def waypoints(self, poses: Sequence[Pose]) -> Goal:
        """Send a ``follow_waypoints`` goal."""
        request = FollowWaypoints.Goal(poses=[stamped(pose) for pose in poses])
        return Goal(self, self._waypoints, request)

    def follow_path_to(self, pose: Pose) -> Goal:
        """Plan, and send the path straight to the controller."""
        planned = Goal(self, self._planner, ComputePathToPose.Goal(goal=stamped(pose))).wait()
        return Goal(self, self._controller, FollowPath.Goal(path=planned.result.path))

    def load_map(self, path: Any) -> None:
        """Have the map server publish another map."""
        self._call(LoadMap, "map_server/load_map", REPLY_TIMEOUT, map_url=str(path))

    def clear_costmap(self, which: str = "global") -> None:
        """Clear the ``global`` or the ``local`` costmap, as Nav2's recoveries do."""
        service = f"{which}_costmap/clear_entirely_{which}_costmap"
        self._call(ClearEntireCostmap, service, REPLY_TIMEOUT)

    def set_parameter(self, node: str, name: str, value: Any) -> None:
        """Set a parameter of a node, named relative to the namespace."""
        change = [Parameter(name, value=value).to_parameter_msg()]
        reply = self._call(
            SetParameters, f"{node}/set_parameters", REPLY_TIMEOUT, parameters=change
        )
        if not reply.results[0].successful:
            raise RuntimeError(f"{node} refused {name}: {reply.results[0].reason}")

    def is_active(self, manager: str) -> bool:
        """Return whether a lifecycle manager answers promptly that its nodes are active."""
        try:
            return self._call(Trigger, f"{manager}/is_active", 1.0).success
        except TimeoutError:
            return False

    def wait_until_ready(self) -> None:
        """Wait until the action servers and the robot have been discovered."""
        for client in self._actions:
            wait_for(client.server_is_ready, "Nav2's action servers")
        wait_for(lambda: not math.isnan(self.true_length + self.true_position[0]), "the robot")

    def close(self) -> None:
        """Stop the thread and leave the domain."""
        self._closing.set()
        self._thread.join()
        self._executor.shutdown()
        for client in self._actions:
            client.destroy()
        self.node.destroy_node()
        self._context.try_shutdown()

    def _call(self, service_type: Any, name: str, timeout: float, **fields: Any) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        client = self._clients[name]
        wait_for(client.service_is_ready, name, timeout)
        reply = client.call_async(service_type.Request(**fields))
        wait_for(reply.done, f"a reply from {name}", timeout)
        return reply.result()

    def _spin(self) -> None:
        while not self._closing.is_set():
            self._executor.spin_once(timeout_sec=0.1)

    def _on_length(self, message: Float64) -> None:
        self.true_length = message.data

    def _on_pose(self, message: PoseStamped) -> None:
        self.true_position = (message.pose.position.x, message.pose.position.y)
