"""Make things go wrong for a ``Nav2Stack`` that has a lidar."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.msg import SpeedLimit

from . import truth
from .room import Rectangle
from .sender import stamped, wait_for
from .stack import Nav2Stack

ROBOT = "kinematic_robot"


class Mishaps:
    """Make it before the evaluator starts, which then finds ``speed_limit`` at once."""

    def __init__(self, stack: Nav2Stack) -> None:
        """Publish from the stack's goal sender."""
        self._folder, self._sender = stack.folder, stack.sender
        node = self._sender.node
        self._limit = node.create_publisher(SpeedLimit, "speed_limit", 10)
        self._pose = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 10)

    def now(self):
        """Return the robot's latest step."""
        return truth.latest(self._folder)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the robot fast."""
        self._sender.set_parameter(ROBOT, "held", True)
        yield
        self._sender.set_parameter(ROBOT, "held", False)

    @contextmanager
    def obstacle(self, rectangle: Rectangle) -> Iterator[None]:
        """Put something in the room that the map lacks."""
        self._sender.set_parameter(ROBOT, "obstacles", json.dumps([rectangle]))
        yield
        self._sender.set_parameter(ROBOT, "obstacles", "[]")

    @contextmanager
    def zone(self, name: str) -> Iterator[None]:
        """Switch on the collision monitor's ``StopZone`` or ``SlowZone``."""
        self._sender.set_parameter("collision_monitor", f"{name}.enabled", True)
        yield
        self._sender.set_parameter("collision_monitor", f"{name}.enabled", False)

    @contextmanager
    def speed_limit(self, metres_per_second: float) -> Iterator[None]:
        """Limit the controller, as a speed filter does."""
        self._limit.publish(SpeedLimit(percentage=False, speed_limit=metres_per_second))
        yield
        self._limit.publish(SpeedLimit(percentage=False, speed_limit=0.0))

    def kidnap(self, dx: float, dy: float, turn: float = 0.0) -> None:
        """Move the robot without its wheels noticing."""
        self._sender.set_parameter(ROBOT, "carried", [dx, dy, turn])

    def relocalise(self) -> None:
        """Tell AMCL where the robot is, as an operator does, and wait until it agrees."""
        step, message = self.now(), PoseWithCovarianceStamped()
        message.header.frame_id = "map"
        message.pose.pose = stamped((step.x, step.y, step.yaw)).pose
        message.pose.covariance[[0, 7, 35]] = 0.05**2
        self._pose.publish(message)
        wait_for(lambda: self.pose_error() < 0.2, "AMCL to take the pose")

    def pose_error(self) -> float:
        """Return how far AMCL is from the truth."""
        step = self.now()
        return math.dist((step.x, step.y), (step.believed_x, step.believed_y))
