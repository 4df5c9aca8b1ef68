"""A policy with no Nav2 and no eyes: it turns to its goal and drives straight there."""

import math

ARRIVED_M = 0.1


class Policy:
    """`goals` holds each (x, y) that it was sent. It says nothing on arriving: it just rests.

    Given the goal `stalls_on` it stands still, so that a test can act during a run at its leisure.
    """

    def __init__(self, sim):
        from geometry_msgs.msg import PoseStamped

        self.goals, self.goal, self._sim = [], None, sim
        self.stalls_on = None
        sim.node.create_subscription(PoseStamped, "navmetrics/goal", self._on_goal, 10)
        self._cancels = None
        self.heed_cancels(True)
        sim.on_truth = self._steer

    def heed_cancels(self, heed):
        from std_msgs.msg import Empty

        node = self._sim.node
        if heed:
            self._cancels = node.create_subscription(
                Empty, "navmetrics/goal/cancel", self._on_cancel, 10
            )
        else:
            node.destroy_subscription(self._cancels)

    def _on_goal(self, message):
        self.goal = (message.pose.position.x, message.pose.position.y)
        self.goals.append(self.goal)

    def _on_cancel(self, _):
        self.goal = None

    def _steer(self, pose):
        if (
            self.goal in (None, self.stalls_on)
            or (left_m := math.dist(pose[:2], self.goal)) < ARRIVED_M
        ):
            self._sim.command(0)
            return
        bearing = math.atan2(self.goal[1] - pose.y, self.goal[0] - pose.x)
        off = math.remainder(bearing - pose.yaw, math.tau)
        self._sim.command(
            min(0.6, left_m) if abs(off) < 0.3 else 0.0, max(-1.5, min(1.5, 1.5 * off))
        )
