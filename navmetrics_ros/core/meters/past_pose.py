"""Where the robot was at the stamp of a message that has just come."""

import math

from navmetrics_ros.core.geometry import Placement, compose, inverse
from navmetrics_ros.core.meters import pose_log
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.observations import Pose
from navmetrics_ros.core.pose.locator import Locator

MOST_LAG_S = 0.5
_OTHER_CLOCK_S = 5.0
_FASTEST_TURN_RAD_S = 0.7  # a lidar's sweep is bent by more


def pose_at(motion: Motion, pose: Pose, stamp_s: float) -> Placement | None:
    """From the latest pose. None while that is stale, or turns too fast to be of use."""
    lag_s = pose.stamp_s - stamp_s
    if abs(lag_s) > _OTHER_CLOCK_S:
        lag_s = 0.0
    elif abs(lag_s) > MOST_LAG_S:
        return None
    count = 2 + int((max(0.0, lag_s) + 0.1) / max(motion.clock.period_s, 0.002))
    rows = motion.odometer.log.latest(count)
    if not len(rows) or motion.clock.silent_s(motion.node_s) > MOST_LAG_S:
        return None
    seconds, dx, dy, turn = (rows[-1] - rows[0])[: pose_log.YAW + 1].tolist()
    turn, seconds = math.remainder(turn, math.tau), max(seconds, 0.01)
    if abs(turn) > _FASTEST_TURN_RAD_S * seconds or rows[1:, pose_log.JUMPED].any():
        return None
    back = lag_s / seconds
    return pose.x - back * dx, pose.y - back * dy, pose.yaw - back * turn


def base_at(motion: Motion, locator: Locator, frame: str, stamp_s: float) -> Placement | None:
    """The same in the map's frame or in odometry's, as Nav2 has it."""
    pose = locator.pose
    if pose is None or (then := pose_at(motion, pose, stamp_s)) is None:
        return None
    by = locator.correction(frame)
    on_map = pose.frame == frame == locator.map_frame
    if on_map and (base := locator.tree.lookup(frame, pose.child_frame)):
        # Nav2 goes by tf, which a motion capture's or a simulator's pose need not match.
        by = compose(base.from_above(), inverse(pose[1:4]))
    return by and compose(by, then)
