"""Standard messages to observations."""

import math
from typing import Any

import numpy as np

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core import values as check
from navmetrics_ros.core.pose.rigid import yaw_of
from navmetrics_ros.core.record import json_from_text
from navmetrics_ros.core.run import Kind, Point
from navmetrics_ros.core.settings.corners import MAX_CORNERS
from navmetrics_ros.errors import RecordError
from navmetrics_ros.reference.grid import MapError, OccupancyMap, map_from_grid

MAX_BEAMS = 20_000
CHARGING = {1: True, 2: False}  # sensor_msgs/BatteryState.power_supply_status
_STATES = {state.value: state for state in obs.GoalState if state is not obs.GoalState.PREEMPTED}
# actionlib_msgs/GoalStatus. 2 and 8 stand for a cancel too, and only their text tells.
_ROS1_STATES = {
    0: obs.GoalState.ACCEPTED,
    1: obs.GoalState.EXECUTING,
    3: obs.GoalState.SUCCEEDED,
    **dict.fromkeys((2, 8), obs.GoalState.CANCELED),
    **dict.fromkeys((4, 5, 9), obs.GoalState.ABORTED),
    **dict.fromkeys((6, 7), obs.GoalState.CANCELING),
}


def stamp_s(stamp: Any) -> float:
    # One driver puts the whole epoch in nanosec, which leaves garbage there.
    return float(stamp.sec + stamp.nanosec * 1e-9) if 0 <= stamp.nanosec < 10**9 else 0.0


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")  # ROS 1 has both /map and map


def _tilted(q: Any) -> obs.Quaternion | None:
    return (q.x, q.y, q.z, q.w) if q.x or q.y else None


def _yaw(q: Any) -> float:
    return yaw_of(q.x, q.y, q.z, q.w)


def pose_from_ros(message: Any) -> obs.Pose:
    """Odometry, PoseStamped or PoseWithCovarianceStamped."""
    pose = getattr(message.pose, "pose", message.pose)
    linear = message.twist.twist.linear if hasattr(message, "twist") else None
    return obs.Pose(
        stamp_s(message.header.stamp),
        pose.position.x,
        pose.position.y,
        _yaw(pose.orientation),
        math.hypot(linear.x, linear.y) if linear else 0.0,
        frame_name(message.header.frame_id),
        frame_name(getattr(message, "child_frame_id", "")),
        pose.position.z,
        _tilted(pose.orientation),
    )


def fix_from_ros(message: Any) -> obs.Fix | None:
    """None while the receiver has no fix. -2 is the status of a driver that never sets one."""
    if message.status.status == -1:
        return None
    variance = message.position_covariance[0] if message.position_covariance_type else 0.0
    sigma_m = math.sqrt(variance) if variance > 0 else 0.0
    return obs.Fix(stamp_s(message.header.stamp), message.latitude, message.longitude, sigma_m)


def place_from_ros(message: Any) -> tuple[Point, str]:
    position = message.pose.position
    return (position.x, position.y), frame_name(message.header.frame_id)


def links_from_ros(message: Any) -> tuple[obs.Transform, ...]:
    return tuple(
        obs.Transform(
            frame_name(item.header.frame_id),
            frame_name(item.child_frame_id),
            item.transform.translation.x,
            item.transform.translation.y,
            _yaw(item.transform.rotation),
            item.transform.translation.z,
            _tilted(item.transform.rotation),
            stamp_s(item.header.stamp),
        )
        for item in message.transforms
    )


def plan_from_ros(message: Any) -> obs.Plan:
    points = tuple((p.pose.position.x, p.pose.position.y) for p in message.poses)
    return obs.Plan(points, frame_name(message.header.frame_id))


def battery_from_ros(message: Any) -> obs.Battery:
    return obs.Battery(
        stamp_s(message.header.stamp),
        float(message.voltage),
        float(message.current),
        float(message.charge),
        CHARGING.get(message.power_supply_status),
    )


def scan_of(stamp_s: float, frame: str, layout: tuple[float, ...], ranges: Any) -> obs.Scan:
    """`layout` is angle_min, angle_increment, range_min and range_max."""
    angle_min, step, range_min, range_max = map(float, layout)
    if not (abs(angle_min) < 100 and abs(step) < 7 and range_min < 1e6):
        raise ValueError("its angles or its range_min are no numbers")
    if len(ranges) > MAX_BEAMS:
        raise ValueError(f"it has over {MAX_BEAMS:,} beams")
    return obs.Scan(stamp_s, frame, angle_min, step, range_min, max(0.0, range_max), ranges)


def scan_from_ros(message: Any) -> obs.Scan:
    layout = (message.angle_min, message.angle_increment, message.range_min, message.range_max)
    ranges, header = np.asarray(message.ranges, np.float32), message.header
    return scan_of(stamp_s(header.stamp), frame_name(header.frame_id), layout, ranges)


def command_from_ros(message: Any) -> obs.Command:
    """Twist or TwistStamped."""
    twist = getattr(message, "twist", message)
    return obs.Command(math.hypot(twist.linear.x, twist.linear.y), twist.angular.z)


def tree_log_from_ros(message: Any) -> obs.TreeLog:
    changes = message.event_log
    return obs.TreeLog(tuple((c.node_name, c.previous_status, c.current_status) for c in changes))


def statuses_from_ros(message: Any, kind: Kind) -> obs.Statuses:
    return obs.Statuses(kind, goals_from_ros(message))


def goals_from_ros(message: Any) -> tuple[obs.GoalStatus, ...]:
    return tuple(
        obs.GoalStatus(
            bytes(item.goal_info.goal_id.uuid).hex(),
            _STATES.get(item.status, obs.GoalState.UNKNOWN),
            stamp_s(item.goal_info.stamp),
        )
        for item in message.status_list
    )


def statuses_from_ros1(message: Any) -> obs.Statuses:
    goals = []
    for item in message.status_list:
        state = _ROS1_STATES.get(item.status, obs.GoalState.UNKNOWN)
        if state is obs.GoalState.CANCELED and "another goal" in item.text:
            state = obs.GoalState.PREEMPTED
        goals.append(obs.GoalStatus(item.goal_id.id, state, stamp_s(item.goal_id.stamp)))
    return obs.Statuses(Kind.MOVE_BASE, tuple(goals))


def feedback_from_ros(message: Any, kind: Kind) -> obs.Feedback:
    feedback = message.feedback
    return obs.Feedback(
        bytes(message.goal_id.uuid).hex(),
        feedback.number_of_recoveries,
        stamp_s(feedback.navigation_time),
        pose_from_ros(feedback.current_pose),
        kind,
    )


def footprint_from_ros(message: Any, costmap: str) -> obs.PublishedFootprint:
    points, header = message.polygon.points, message.header
    if not 3 <= len(points) <= MAX_CORNERS or not all(obs.is_position(p.x, p.y) for p in points):
        raise ValueError(f"a footprint has 3 to {MAX_CORNERS} corners, all of them numbers")
    corners = tuple(complex(point.x, point.y) for point in points)
    return obs.PublishedFootprint(
        costmap, stamp_s(header.stamp), frame_name(header.frame_id), corners
    )


def nav2_parameters_from_ros(message: Any) -> obs.Nav2Parameters:
    try:
        nodes = check.mapping(json_from_text(message.data))
    except RecordError as error:
        raise ValueError(str(error)) from error
    return obs.Nav2Parameters({name: check.mapping(values) for name, values in nodes.items()})


class MapMessage:
    """An OccupancyGrid, left as it came until it is needed: SLAM sends many."""

    def __init__(self, message: Any) -> None:
        self.frame = frame_name(message.header.frame_id)
        self.problem: str | None = None
        self._message = message
        self._grid: OccupancyMap | None = None

    def grid(self) -> OccupancyMap | None:
        message, self._message = self._message, None
        if message is not None:
            try:
                self._grid = map_from_grid(
                    message.data,
                    width=message.info.width,
                    height=message.info.height,
                    resolution_m=message.info.resolution,
                    origin_x=message.info.origin.position.x,
                    origin_y=message.info.origin.position.y,
                    origin_yaw=_yaw(message.info.origin.orientation),
                )
            except MapError as error:
                self.problem = str(error)
        return self._grid
