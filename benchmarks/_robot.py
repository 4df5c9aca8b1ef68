"""What a Nav2 robot publishes as it weaves along an aisle, serialised ahead of time.

Every ten seconds it stands for two in a recovery, while its tree's log runs at 100 Hz.
"""

import array
import cmath
import math
from typing import NamedTuple

import numpy as np

from support.fake_nav2 import path_of

FEEDBACK, WAIT = "navigate_to_pose/_action/feedback", "wait/_action/status"
TYPES = {
    "odom": "nav_msgs/msg/Odometry",
    "battery_state": "sensor_msgs/msg/BatteryState",
    "tf": "tf2_msgs/msg/TFMessage",
    "tf_static": "tf2_msgs/msg/TFMessage",
    "map": "nav_msgs/msg/OccupancyGrid",
    "plan": "nav_msgs/msg/Path",
    FEEDBACK: "nav2_msgs/action/NavigateToPose_FeedbackMessage",
    "scan": "sensor_msgs/msg/LaserScan",
    "cmd_vel": "geometry_msgs/msg/Twist",
    WAIT: "action_msgs/msg/GoalStatusArray",
    "behavior_tree_log": "nav2_msgs/msg/BehaviorTreeLog",
    "collision_monitor_state": "nav2_msgs/msg/CollisionMonitorState",
    "speed_limit": "nav2_msgs/msg/SpeedLimit",
    "contacts": "ros_gz_interfaces/msg/Contacts",
    "clock": "rosgraph_msgs/msg/Clock",
}
LATCHED = ("tf_static", "map", WAIT)
GOAL = (21.0, 0.0)
CYCLE_MS, RECOVERY_MS = 10_000, range(6000, 8000)
_SPEED_M_S, _BEAMS = 0.4, 720
_CORNER, _CELLS, _CELL_M = (-2.5, -12.5), 500, 0.05
# Left, bottom, right and top: the hall's walls, then its shelves.
_MAPPED = [(-2.5, y, 22.5, y + 0.1) for y in (-12.5, 12.4)]
_MAPPED += [(x, -12.5, x + 0.1, 12.5) for x in (-2.5, 22.4)]
_MAPPED += [(x, y, x + 3, y + 1) for x in range(0, 20, 4) for y in (-10, -6, -2.5, 1.5, 5, 9)]
_PALLETS = [(x, 0.9, x + 0.8, 1.4) for x in range(2, 20, 5)]  # which the map lacks


class Rates(NamedTuple):
    """Without `tf_hz` it has only odometry and a battery. `simulated` adds /clock and contacts."""

    odom_hz: int
    tf_hz: int = 0
    simulated: bool = False

    @property
    def topics(self):
        if not self.tf_hz:
            return ["odom", "battery_state"]
        return [topic for topic in TYPES if self.simulated or topic not in ("contacts", "clock")]


class Robot:
    """`messages(ms)` gives those of one millisecond. Call it for each in turn."""

    def __init__(self, rates):
        from navmetrics_ros.ros.rclpy_private import message_class

        self.rates, self.place, self._yaw, self._speed = rates, 0j, 0.0, 0.0
        self._new = lambda topic, **fields: message_class(TYPES[topic])(**fields)
        self._noise = np.random.default_rng(0)
        self._stamp, self._ms = None, 0

    def messages(self, ms):
        from builtin_interfaces.msg import Time
        from rclpy.serialization import serialize_message

        wanted = _SPEED_M_S * (ms % CYCLE_MS not in RECOVERY_MS)
        self._speed += max(-0.002, min(0.002, wanted - self._speed))
        self._yaw = 0.2 * math.cos(self.place.real)
        self.place += cmath.rect(self._speed / 1000, self._yaw)
        self._stamp, self._ms = Time(sec=100 + ms // 1000, nanosec=ms % 1000 * 10**6), ms
        return [(topic, serialize_message(message)) for topic, message in self._due(ms)]

    def _due(self, ms):
        def at(rate_hz):
            return ms * rate_hz % 1000 < rate_hz

        rates, recovering = self.rates, ms % CYCLE_MS in RECOVERY_MS
        if at(rates.odom_hz):
            yield "odom", self._odometry()
        if at(2):
            yield "battery_state", self._new("battery_state", voltage=24.0, current=-2.0)
        if not rates.tf_hz:
            return
        if not ms:
            yield "map", self._map()
            yield "tf_static", self._tf("base_link", "laser", 0j, 0.0)
        if at(rates.tf_hz):
            yield "tf", self._tf("odom", "base_link", self.place, self._yaw)
        if at(15):
            yield "scan", self._scan()
            yield "tf", self._tf("map", "odom", cmath.rect(0.02, ms // 600), 0.0)
        if at(100):
            yield FEEDBACK, self._feedback()
        if at(20) and not recovering:
            command = self._new("cmd_vel")
            command.linear.x = _SPEED_M_S
            yield "cmd_vel", command
        if at(1) and not recovering:
            places = np.linspace(self.place, complex(*GOAL), 300)
            yield "plan", path_of(zip(places.real, places.imag, strict=True))
        if ms % CYCLE_MS in (RECOVERY_MS.start, RECOVERY_MS.stop):
            yield from self._recovery_edge(recovering)
        elif at(100 if recovering else 2):
            node = "GoalUpdated" if recovering else "ComputePathToPose"
            end = "FAILURE" if recovering else "SUCCESS"
            yield "behavior_tree_log", self._tree_log((node, "IDLE", end), (node, end, "IDLE"))
        if rates.simulated:
            yield "clock", self._new("clock", clock=self._stamp)
            if 1000 <= ms % 5000 < 1500:
                yield "contacts", self._contacts()

    def _stamped(self, message, frame):
        message.header.stamp, message.header.frame_id = self._stamp, frame
        return message

    def _odometry(self):
        message = self._new("odom", child_frame_id="base_link")
        pose = message.pose.pose
        _put(pose.position, pose.orientation, self.place, self._yaw)
        message.twist.twist.linear.x = self._speed
        return self._stamped(message, "odom" if self.rates.tf_hz else "map")

    def _tf(self, parent, child, place, yaw):
        from geometry_msgs.msg import TransformStamped

        link = self._stamped(TransformStamped(child_frame_id=child), parent)
        _put(link.transform.translation, link.transform.rotation, place, yaw)
        return self._new("tf", transforms=[link])

    def _feedback(self):
        message = self._new(FEEDBACK)
        pose = self._stamped(message.feedback.current_pose, "map").pose
        _put(pose.position, pose.orientation, self.place, self._yaw)
        message.feedback.number_of_recoveries = (self._ms - RECOVERY_MS.start) // CYCLE_MS + 1
        return message

    def _map(self):
        cells = np.zeros((_CELLS, _CELLS), np.int8)
        boxes = np.rint((np.array(_MAPPED) - _CORNER * 2) / _CELL_M).astype(int)
        for left, bottom, right, top in boxes:
            cells[bottom:top, left:right] = 100
        message = self._new("map", data=array.array("b", cells.tobytes()))
        info = message.info
        info.resolution, info.width, info.height = _CELL_M, _CELLS, _CELLS
        info.origin.position.x, info.origin.position.y = _CORNER
        return self._stamped(message, "map")

    def _scan(self):
        """With 1 cm of noise. A beam is in a box while it is between both pairs of its sides."""
        step = math.tau / _BEAMS
        angles = (self._yaw + 1e-6 - math.pi + step * np.arange(_BEAMS))[:, None, None]
        boxes = np.array(_MAPPED + _PALLETS)
        across = np.sort((boxes[:, ::2] - self.place.real) / np.cos(angles))
        up = np.sort((boxes[:, 1::2] - self.place.imag) / np.sin(angles))
        enters, leaves = np.maximum(across, up)[..., 0], np.minimum(across, up)[..., 1]
        ranges = np.where((enters > 0) & (enters <= leaves), enters, math.inf).min(axis=1)
        ranges = np.where(ranges < 12, self._noise.normal(0, 0.01, _BEAMS) + ranges, math.inf)
        layout = {"angle_min": -math.pi, "angle_increment": step, "range_max": 12.0}
        scan = self._new("scan", ranges=array.array("f", ranges), range_min=0.1, **layout)
        return self._stamped(scan, "laser")

    def _tree_log(self, *changes):
        from nav2_msgs.msg import BehaviorTreeStatusChange as Change

        log = [Change(node_name=n, previous_status=a, current_status=b) for n, a, b in changes]
        return self._new("behavior_tree_log", event_log=log)

    def _recovery_edge(self, begins):
        from action_msgs.msg import GoalStatus

        goal = GoalStatus(status=2 if begins else 4)
        goal.goal_info.goal_id.uuid[0] = self._ms // CYCLE_MS
        yield WAIT, self._new(WAIT, status_list=[goal])
        change = ("Wait", "IDLE", "RUNNING") if begins else ("Wait", "RUNNING", "SUCCESS")
        yield "behavior_tree_log", self._tree_log(change)
        monitor = "collision_monitor_state"
        yield monitor, self._new(monitor, action_type=2 * begins, polygon_name="near")
        yield "speed_limit", self._new("speed_limit", speed_limit=0.2 * begins)

    def _contacts(self):
        from geometry_msgs.msg import Vector3
        from ros_gz_interfaces.msg import Contact, JointWrench

        wrench = JointWrench()
        wrench.body_1_wrench.force.x = 50.0
        touch = Contact(normals=[Vector3(x=1.0)] * 2, wrenches=[wrench] * 2)
        return self._stamped(self._new("contacts", contacts=[touch]), "")


def _put(position, rotation, place, yaw):
    position.x, position.y = place.real, place.imag
    rotation.z, rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
