"""A simulated robot on the graph, and what it hears back from its evaluator."""

import array
import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Bool, Empty, Float64, String

from navmetrics_ros.core.record import run_from_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.ros.demo import world
from navmetrics_ros.ros.outputs import RUN_HISTORY, latched

_VOLTS = 24.0


class DemoRobot:
    """A simulated robot's topics.

    Its odometry is in the map's frame and its scans in its own, so it needs no tf. ROS's wheels
    come without tf2_msgs.
    """

    def __init__(self, node: Any, namespace: str, *, lost: bool) -> None:
        self.runs: dict[str, Run] = {}
        self.live: dict[str, float] = {}
        self.number = 0
        self._driver = world.TourDriver(lost=lost)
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
        self.live[name] = message.data

    @property
    def is_watched(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def _publish_map(self) -> None:
        room, grid = world.room(), OccupancyGrid()
        grid.header.frame_id = "map"
        grid.info.resolution = room.resolution_m
        grid.info.height, grid.info.width = room.cells.shape
        grid.data = array.array("b", room.cells.tobytes())
        self._publishers["map"].publish(grid)

    def tour(self, runs: int) -> Iterator[bool]:
        """One step of simulated time at each turn."""
        for state in self._states(runs):
            self._publish(state)
            yield True

    def _states(self, runs: int) -> Iterator[world.RobotState]:
        driver = self._driver
        yield from [driver.state] * 40
        for number in range(runs):
            self.number = number + 1
            context = json.dumps({"scenario": f"goal-{self.number}"})
            self._publishers["navmetrics/context"].publish(String(data=context))
            yield driver.state
            goal = PoseStamped()
            goal.header.frame_id = "map"
            goal.pose.position.x, goal.pose.position.y = driver.goal(number)
            self._publishers["navmetrics/start"].publish(goal)
            yield driver.state
            yield from driver.drive(number)
            self._publishers["navmetrics/stop"].publish(Empty())
            yield from [driver.state] * 20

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
        self._publishers["odom"].publish(odometry)
        self._publishers["bumper"].publish(Bool(data=state.bumped))
        if self._steps % 2 == 0:
            command = Twist()
            command.linear.x = state.commanded_m_s
            self._publishers["cmd_vel"].publish(command)
        if self._steps % 4 == 0:
            self._publish_scan(state, odometry.header.stamp)
            battery = BatteryState(voltage=_VOLTS, current=-state.power_w / _VOLTS)
            battery.header.stamp = odometry.header.stamp
            self._publishers["battery_state"].publish(battery)

    def _publish_scan(self, state: world.RobotState, stamp: Any) -> None:
        step_rad = math.tau / world.BEAMS
        scan = LaserScan(angle_max=math.tau - step_rad, angle_increment=step_rad)
        scan.header.stamp, scan.header.frame_id = stamp, "base_link"
        scan.range_min, scan.range_max = 0.1, world.RANGE_M
        scan.ranges = array.array("f", self._driver.scan_m(state).tobytes())
        self._publishers["scan"].publish(scan)
