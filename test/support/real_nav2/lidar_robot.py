"""The kinematic robot with inertia, a noisy lidar and wheels that drift. Run it as a script.

It leaves map → odom to AMCL, and writes what really happens to the file in ``truth_file``.
Setting a parameter makes something happen:

- ``held``: it stands still, whatever is commanded.
- ``obstacles``: a JSON list of rectangles that the lidar sees and the map lacks.
- ``carried``: it is moved by this (x, y, yaw), and its wheels do not notice.
"""

import array
import cmath
import contextlib
import json
import math
from collections import deque
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from rcl_interfaces.msg import SetParametersResult
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from robot import KinematicRobot, advanced, transform
from room import OBSTACLES, ROBOT_RADIUS
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

ACCELERATION_M_S2, ACCELERATION_RAD_S2 = 2.5, 3.2  # nav2_bringup's velocity smoother
DISTANCE_SCALE, TURN_SCALE, VEER_RAD_PER_M, SLIP = 1.03, 0.97, 0.02, 0.02
MOUNT = (0.12, -0.06, 2.0)
BEAMS, STEPS_PER_SCAN, RANGE_NOISE_M = 720, 5, 0.01
ANGLES = np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)


def cast(origin: complex, angles, rectangles):
    """Return how far each ray goes before it meets a rectangle."""
    with np.errstate(divide="ignore", invalid="ignore"):
        at_x = (rectangles[:, 0::2, None] - origin.real) / np.cos(angles)
        at_y = (rectangles[:, 1::2, None] - origin.imag) / np.sin(angles)
    enters = np.maximum(at_x.min(axis=1), at_y.min(axis=1))
    leaves = np.minimum(at_x.max(axis=1), at_y.max(axis=1))
    return np.where((enters > 0) & (enters <= leaves), enters, math.inf).min(axis=0)


def towards(value: float, wanted: float, most: float) -> float:
    """Return the value, changed by no more than ``most``."""
    return value + max(-most, min(most, wanted - value))


class LidarRobot(KinematicRobot):
    """Odometry at 50 Hz, and a scan at 10 Hz."""

    def __init__(self) -> None:
        """Start with no obstacle but the room's."""
        super().__init__()
        self._truth = Path(self.declare_parameter("truth_file", "").value).open("w", buffering=1)  # noqa: SIM115
        self._held = self.declare_parameter("held", False).value
        self.declare_parameter("obstacles", "[]")
        self.declare_parameter("carried", [0.0, 0.0, 0.0])
        self.add_on_set_parameters_callback(self._on_parameters)
        self._rectangles = list(OBSTACLES)
        self._random = np.random.default_rng(0)
        self._wheels = (0.0, 0.0, 0.0)
        self._steps = 0
        self._scanned_from = deque(maxlen=100)  # each scan's stamp, and the wheels' pose then
        self._odom_in_map = (complex(self._x, self._y), self._yaw)  # by AMCL
        self._correction = 0.0

        self._scan = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        mount = transform(self.get_clock().now(), "base_link", "laser", *MOUNT)
        mount.transforms[0].transform.translation.z = 0.2
        self.create_publisher(TFMessage, "/tf_static", latched).publish(mount)
        self.create_subscription(PoseWithCovarianceStamped, "amcl_pose", self._on_estimate, 10)

    def _on_parameters(self, changes) -> SetParametersResult:
        for change in changes:
            if change.name == "held":
                self._held = change.value
            elif change.name == "obstacles":
                self._rectangles = [*OBSTACLES, *json.loads(change.value)]
            elif change.name == "carried":
                dx, dy, turn = change.value
                self._x, self._y, self._yaw = self._x + dx, self._y + dy, self._yaw + turn
        return SetParametersResult(successful=True)

    def _on_estimate(self, estimate: PoseWithCovarianceStamped) -> None:
        wheels = next(
            (w for stamp, w in self._scanned_from if stamp == estimate.header.stamp), None
        )
        if wheels is None:
            return
        pose, before = estimate.pose.pose, self._believed()
        yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w) - wheels[2]
        place = complex(pose.position.x, pose.position.y)
        self._odom_in_map = (place - cmath.rect(1, yaw) * complex(*wheels[:2]), yaw)
        self._correction += abs(self._believed() - before)

    def _believed(self) -> complex:
        origin, yaw = self._odom_in_map
        return origin + cmath.rect(1, yaw) * complex(*self._wheels[:2])

    def _velocity(self, dt: float) -> tuple[float, float]:
        if self._held:
            return 0.0, 0.0
        return (
            towards(self._speed, self._command.linear.x, ACCELERATION_M_S2 * dt),
            towards(self._turn_rate, self._command.angular.z, ACCELERATION_RAD_S2 * dt),
        )

    def _sense(self, now, dt: float) -> None:
        twist = Twist()
        twist.linear.x = self._speed * self._random.normal(DISTANCE_SCALE, SLIP)
        twist.angular.z = self._turn_rate * self._random.normal(TURN_SCALE, SLIP)
        twist.angular.z += self._speed * self._random.normal(VEER_RAD_PER_M, SLIP)
        self._wheels = advanced(self._wheels, twist.linear.x * dt, twist.angular.z * dt)
        self._publish_odometry(now, self._wheels, twist)
        self._steps += 1
        if self._steps % STEPS_PER_SCAN == 0:
            self._publish_scan(now)
        self._write_truth(now)

    def _publish_scan(self, now) -> None:
        lidar = complex(self._x, self._y) + cmath.rect(1, self._yaw) * complex(*MOUNT[:2])
        ranges = cast(lidar, ANGLES + self._yaw + MOUNT[2], np.array(self._rectangles))
        ranges += self._random.normal(0.0, RANGE_NOISE_M, BEAMS)
        scan = LaserScan(
            angle_min=float(ANGLES[0]),
            angle_max=float(ANGLES[-1]),
            angle_increment=math.tau / BEAMS,
            range_min=0.05,
            range_max=12.0,
            ranges=array.array("f", ranges.astype(np.float32).tobytes()),
        )
        scan.header.stamp, scan.header.frame_id = now.to_msg(), "laser"
        self._scanned_from.append((scan.header.stamp, self._wheels))
        self._scan.publish(scan)

    def _write_truth(self, now) -> None:
        """One line, in the order of ``truth.COLUMNS``."""
        x, y, believed = self._x, self._y, self._believed()
        nearest = min(
            math.hypot(max(x0 - x, 0, x - x1), max(y0 - y, 0, y - y1))
            for x0, y0, x1, y1 in self._rectangles
        )
        row = (now.nanoseconds / 1e9, x, y, self._yaw, self._speed, self._turn_rate)
        row += (nearest - ROBOT_RADIUS, believed.real, believed.imag, self._correction)
        self._truth.write(",".join(f"{value:.4f}" for value in row) + "\n")
        self._correction = 0.0


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(LidarRobot())
