"""A differential-drive robot that does exactly what ``cmd_vel`` says. Run it as a script.

It publishes ``odom``, ``/tf`` and ``battery_state`` as a robot would, and the truth to compare
with: ``true_pose`` in the map frame and ``true_length``, the metres driven since it started.
It has no body, so it drives through walls when told to.
"""

import contextlib
import math

import rclpy
from geometry_msgs.msg import PoseStamped, Quaternion, TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage

# Far from the identity, so that mixing up the two frames gives a plainly wrong answer.
ODOM_IN_MAP = (1.0, -0.5, 0.6)
COMMAND_TIMEOUT = Duration(seconds=0.5)

VOLTS = 24.0
CAPACITY_AH = 10.0
IDLE_WATTS = 20.0
JOULES_PER_METRE = 60.0


def quaternion(yaw: float) -> Quaternion:
    """Return the rotation by ``yaw`` about the vertical."""
    return Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))


def transform(stamp, parent: str, child: str, x: float, y: float, yaw: float) -> TFMessage:
    """Return a message with one planar transform."""
    stamped = TransformStamped(child_frame_id=child)
    stamped.header.stamp, stamped.header.frame_id = stamp.to_msg(), parent
    stamped.transform.translation.x, stamped.transform.translation.y = x, y
    stamped.transform.rotation = quaternion(yaw)
    return TFMessage(transforms=[stamped])


def advanced(pose, metres: float, turn: float) -> tuple[float, float, float]:
    """Return (x, y, yaw) after a short arc."""
    x, y, yaw = pose
    course = yaw + turn / 2
    return x + metres * math.cos(course), y + metres * math.sin(course), yaw + turn


class KinematicRobot(Node):
    """Integrates the last velocity command at 50 Hz, in the map frame."""

    def __init__(self) -> None:
        """Start at the pose in the parameter ``start``."""
        super().__init__("kinematic_robot")
        self._x, self._y, self._yaw = self.declare_parameter("start", [0.0, 0.0, 0.0]).value
        self._length = 0.0
        self._speed = self._turn_rate = 0.0
        self._command = Twist()
        self._started = self._stepped = self._commanded = self.get_clock().now()

        self._odom = self.create_publisher(Odometry, "odom", 50)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self._battery = self.create_publisher(BatteryState, "battery_state", 10)
        self._true_length = self.create_publisher(Float64, "true_length", 1)
        self._true_pose = self.create_publisher(PoseStamped, "true_pose", 1)
        self.create_subscription(Twist, "cmd_vel", self._on_command, 1)
        self.create_timer(0.02, self._step)
        self.create_timer(0.1, self._report)

    def _on_command(self, command: Twist) -> None:
        self._command, self._commanded = command, self.get_clock().now()

    def _step(self) -> None:
        now = self.get_clock().now()
        dt = (now - self._stepped).nanoseconds / 1e9
        self._stepped = now
        if now - self._commanded > COMMAND_TIMEOUT:
            self._command = Twist()
        self._speed, self._turn_rate = self._velocity(dt)
        pose = (self._x, self._y, self._yaw)
        self._x, self._y, self._yaw = advanced(pose, self._speed * dt, self._turn_rate * dt)
        self._length += abs(self._speed) * dt
        self._sense(now, dt)

    def _velocity(self, dt: float) -> tuple[float, float]:
        return self._command.linear.x, self._command.angular.z

    def _sense(self, now, dt: float) -> None:
        origin_x, origin_y, origin_yaw = ODOM_IN_MAP
        dx, dy = self._x - origin_x, self._y - origin_y
        x = dx * math.cos(origin_yaw) + dy * math.sin(origin_yaw)
        y = dy * math.cos(origin_yaw) - dx * math.sin(origin_yaw)
        self._publish_odometry(now, (x, y, self._yaw - origin_yaw), self._command)
        self._tf.publish(transform(now, "map", "odom", *ODOM_IN_MAP))

    def _publish_odometry(self, now, pose: tuple[float, float, float], twist: Twist) -> None:
        x, y, yaw = pose
        odom = Odometry(child_frame_id="base_link")
        odom.header.stamp, odom.header.frame_id = now.to_msg(), "odom"
        odom.pose.pose.position.x, odom.pose.pose.position.y = x, y
        odom.pose.pose.orientation = quaternion(yaw)
        odom.twist.twist = twist
        self._odom.publish(odom)
        self._tf.publish(transform(now, "odom", "base_link", x, y, yaw))

    def _report(self) -> None:
        now = self.get_clock().now()
        pose = PoseStamped()
        pose.header.stamp, pose.header.frame_id = self._stepped.to_msg(), "map"
        pose.pose.position.x, pose.pose.position.y = self._x, self._y
        pose.pose.orientation = quaternion(self._yaw)
        self._true_pose.publish(pose)
        self._true_length.publish(Float64(data=self._length))

        seconds = (now - self._started).nanoseconds / 1e9
        joules = IDLE_WATTS * seconds + JOULES_PER_METRE * self._length
        charge = CAPACITY_AH - joules / VOLTS / 3600
        battery = BatteryState(
            voltage=VOLTS,
            current=-(IDLE_WATTS + JOULES_PER_METRE * abs(self._speed)) / VOLTS,
            charge=charge,
            capacity=CAPACITY_AH,
            design_capacity=CAPACITY_AH,
            percentage=charge / CAPACITY_AH,
            power_supply_status=BatteryState.POWER_SUPPLY_STATUS_DISCHARGING,
            present=True,
        )
        battery.header.stamp = now.to_msg()
        self._battery.publish(battery)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(KinematicRobot())
