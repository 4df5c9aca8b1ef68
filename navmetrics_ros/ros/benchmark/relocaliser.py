"""Tells the robot's localiser where a teleport has put it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy

from navmetrics_ros.benchmark.estimate import TfEstimate
from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.benchmark.teleport import TeleportError
from navmetrics_ros.inputs.decoder import MessageError
from navmetrics_ros.inputs.fields import links_from_ros
from navmetrics_ros.ros.benchmark.drivers import Driver, planar
from navmetrics_ros.ros.benchmark.waiting import Waiter
from navmetrics_ros.ros.outputs import latched
from navmetrics_ros.ros.rclpy_private import message_class

_SIGMA = 0.03  # metres and radians
_RESEND_S = 3.0  # a localiser that is still starting misses it
_COSTMAP_UPDATE_S = 1.0  # after a clear, Nav2's planner waits for the next update
_LATEST = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class Relocaliser:
    """Publishes `initialpose`, and reads the answer from tf, as the navigator does."""

    def __init__(self, waiter: Waiter, driver: Driver) -> None:
        self._waiter, self._driver = waiter, driver
        self._poses = waiter.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)

    def to(self, pose: ScenarioPose, frame: str) -> bool:
        """Wait until the navigator has the robot there, or raise. False: there is no localiser."""
        if not (self._driver.needs_tf or self._poses.get_subscription_count()):
            return False
        waiter, estimate = self._waiter, TfEstimate(pose, frame, self._waiter.node.get_namespace())
        deadline = time.monotonic() + waiter.patience_s
        with self._reading_tf(estimate):
            while not estimate.in_force:
                if (left_s := deadline - time.monotonic()) <= 0:
                    raise TeleportError(self._problem(estimate, frame))
                if not estimate.agrees:
                    self._poses.publish(_initial_pose(pose, frame))
                waiter.until(lambda: estimate.in_force, min(left_s, _RESEND_S))
                if estimate.error is None and not self._driver.needs_tf:
                    return False  # what listens is no localiser: a recorder, perhaps
            if self._driver.clear_costmaps():
                updated_s = estimate.now_s + _COSTMAP_UPDATE_S
                waiter.until(lambda: estimate.now_s >= updated_s)
        return True

    def _problem(self, estimate: TfEstimate, frame: str) -> str:
        after = f"{self._waiter.patience_s:g} s after the teleport"
        if estimate.agrees:
            return f"{after} tf's time has hardly moved; is the simulator paused?"
        deaf = not self._poses.get_subscription_count()
        hint = f"; nothing listens on {self._poses.topic_name}" if deaf else ""
        if (error := estimate.error) is None:
            return f"{after} no transform links {frame} to the robot{hint}"
        return (
            f"{after} the localiser has the robot {error[0]:.2f} m and {error[1]:.2f} rad "
            f"from the start{hint}"
        )

    @contextmanager
    def _reading_tf(self, estimate: TfEstimate) -> Iterator[None]:
        """Only for now, since tf is the busiest topic that the benchmark would read."""
        node = self._waiter.node
        try:
            kind = message_class("tf2_msgs/msg/TFMessage")
        except MessageError:  # a policy's computer need not have it
            yield
            return

        def take(message: Any, *, static: bool) -> None:
            estimate.add(links_from_ros(message), static=static)

        subscriptions = [
            node.create_subscription(kind, topic, partial(take, static=static), qos)
            for name, static, qos in (("tf", False, _LATEST), ("tf_static", True, latched(100)))
            for topic in {node.resolve_topic_name(name), node.resolve_topic_name(f"/{name}")}
        ]
        try:
            yield
        finally:
            for subscription in subscriptions:
                node.destroy_subscription(subscription)


def _initial_pose(pose: ScenarioPose, frame: str) -> Any:
    message, place = PoseWithCovarianceStamped(), planar(pose, frame)
    message.header, message.pose.pose = place.header, place.pose
    for index in (0, 7, 35):  # x, y and yaw
        message.pose.covariance[index] = _SIGMA**2
    return message
