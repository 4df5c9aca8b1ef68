"""A simulated robot on the graph, and what it hears back from its evaluator."""

import array
import json
import math
import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Bool, Empty, Float64, String

from navmetrics_ros.core.record import run_from_json
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.warnings import Warn
from navmetrics_ros.ros.demo import world
from navmetrics_ros.ros.outputs import RUN_HISTORY, latched

_VOLTS = 24.0
_BEHAVIOURS = ("spin", "backup", "wait")  # it tells of its recoveries as Nav2 does


class DemoRobot:
    """A simulated robot's topics.

    Its odometry is in the map's frame and its scans in its own, so it needs no tf. ROS's wheels
    come without tf2_msgs.
    """

    def __init__(self, node: Any, namespace: str, driver: world.TourDriver) -> None:
        self.runs: dict[str, Run] = {}
        self.live: dict[str, float] = {}  # the known figures of goal `number`
        self.number = 0
        self._driver = driver
        self._plan: Iterator[world.RobotState] = iter([driver.state] * 40)
        self._behaviour: tuple[str, Any] | None = None  # with its goal's status
        self._steps = 0
        self._publishers = {
            name: node.create_publisher(kind, f"{namespace}/{name}", qos)
            for name, kind, qos in (
                ("odom", Odometry, 100),
                ("battery_state", BatteryState, 100),
                ("bumper", Bool, 100),
                ("cmd_vel", Twist, 100),
                ("scan", LaserScan, 100),
                ("map", OccupancyGrid, latched()),
                ("navmetrics/context", String, latched()),
                ("navmetrics/start", PoseStamped, 10),
                ("navmetrics/stop", Empty, 10),
                *((f"{name}/_action/status", GoalStatusArray, latched()) for name in _BEHAVIOURS),
            )
        }
        scores = f"{namespace}/navmetrics"
        node.create_subscription(String, f"{scores}/run", self._on_run, latched(RUN_HISTORY))
        for name in ("spl", "path_length", "cost"):
            node.create_subscription(
                Float64, f"{scores}/current/{name}", partial(self._on_live, name), 1
            )
        self._publish_map()

    def _on_run(self, message: Any) -> None:
        run = run_from_json(message.data)
        self.runs[run.id] = run

    def _on_live(self, name: str, message: Any) -> None:
        if math.isnan(message.data):
            self.live.pop(name, None)
        else:
            self.live[name] = message.data

    @property
    def is_watched(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    @property
    def is_scored(self) -> bool:
        """Whether every goal so far has its final record."""
        runs = [run for run in self.runs.values() if run.ending is not Outcome.INTERRUPTED]
        return len(runs) >= self.number and not any(map(Warn.LENGTH_PENDING.is_on, runs))

    def _publish_map(self) -> None:
        room, grid = world.room(), OccupancyGrid()
        grid.header.frame_id = "map"
        grid.info.resolution = room.resolution_m
        grid.info.height, grid.info.width = room.cells.shape
        grid.data = array.array("b", room.cells.tobytes())
        self._publishers["map"].publish(grid)

    def go_to(self, index: int) -> None:
        """Call it once `is_scored`: live figures name no run, so only then are they this goal's."""
        self._plan = self._states(index)

    def step(self) -> bool:
        """One step of simulated time. False once the robot has nothing left to do."""
        state = next(self._plan, None)
        self._publish(state or self._driver.state)
        return state is not None

    def _states(self, index: int) -> Iterator[world.RobotState]:
        driver = self._driver
        yield from driver.get_ready(index)
        context = json.dumps({"scenario": f"goal-{index + 1}"})
        self._publishers["navmetrics/context"].publish(String(data=context))
        yield from [driver.state] * 10
        goal = PoseStamped()
        goal.header.frame_id = "map"
        goal.pose.position.x, goal.pose.position.y = world.goal_position(index)
        self.number, self.live = self.number + 1, {}
        self._publishers["navmetrics/start"].publish(goal)
        yield driver.state
        yield from driver.drive(index)
        self._publishers["navmetrics/stop"].publish(Empty())

    def _publish(self, state: world.RobotState) -> None:
        self._steps += 1
        sec, nanosec = divmod(round(self._steps * world.STEP_S * 1e9), 10**9)
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = Time(sec=sec, nanosec=nanosec), "map"
        pose = odometry.pose.pose
        pose.position.x, pose.position.y = state.position
        pose.orientation.z = math.sin(state.heading / 2)
        pose.orientation.w = math.cos(state.heading / 2)
        odometry.twist.twist.linear.x = state.speed_m_s
        odometry.twist.twist.angular.z = state.turn_rad_s
        self._publishers["odom"].publish(odometry)
        self._publishers["bumper"].publish(Bool(data=state.bumped))
        self._publish_behaviour(state.behaviour)
        if self._steps % 2 == 0:
            command = Twist()
            command.linear.x, command.angular.z = state.commanded_m_s, state.turn_rad_s
            self._publishers["cmd_vel"].publish(command)
        if self._steps % 4 == 0:
            self._publish_scan(state, odometry.header.stamp)
            battery = BatteryState(voltage=_VOLTS, current=-state.power_w / _VOLTS)
            battery.header.stamp = odometry.header.stamp
            self._publishers["battery_state"].publish(battery)

    def _publish_behaviour(self, name: str | None) -> None:
        if name and not self._behaviour:
            status = GoalStatus(status=GoalStatus.STATUS_EXECUTING)
            status.goal_info.goal_id.uuid = list(uuid.uuid4().bytes)
            self._behaviour = name, status
        elif self._behaviour and not name:
            (name, status), self._behaviour = self._behaviour, None
            status.status = GoalStatus.STATUS_SUCCEEDED
        else:
            return
        self._publishers[f"{name}/_action/status"].publish(GoalStatusArray(status_list=[status]))

    def _publish_scan(self, state: world.RobotState, stamp: Any) -> None:
        step_rad = math.tau / world.BEAMS
        scan = LaserScan(angle_max=math.tau - step_rad, angle_increment=step_rad)
        scan.header.stamp, scan.header.frame_id = stamp, "base_link"
        scan.range_min, scan.range_max = 0.1, world.RANGE_M
        scan.ranges = array.array("f", self._driver.scan_m(state).tobytes())
        self._publishers["scan"].publish(scan)
