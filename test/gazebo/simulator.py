"""Headless Gazebo running the shipped world, bridged into a test's ROS graph."""

import math
import os
import shlex
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.config import shipped
from support.benchmarking import script
from support.graph import Graph, need_ros, until
from support.needs import need

HERE = Path(__file__).resolve().parent
INSTALLED = HERE.parents[1] / ".gazebo"
SIM = Path(os.environ.get("NAVMETRICS_GAZEBO") or INSTALLED / "sim")
BINDINGS_PYTHON = INSTALLED / "bindings" / "bin" / "python"
WORLD, MAP = shipped("gazebo", "room.sdf"), shipped("gazebo", "room.yaml")
GOALS = shipped("gazebo", "goals.yaml")
PROFILE = {"robot.profile": "gazebo", "reference.map_file": MAP, "reference.sources": "map"}
# ros_gz_bridge's parameter_bridge, for a launch file. Its last argument is a parameter file.
_CONFIG = """\"$(for last; do :; done; sed -n 's/ *config_file: //p' "$last")\""""
BRIDGE = f"'{sys.executable}' '{HERE / 'bridge.py'}' {_CONFIG} '{BINDINGS_PYTHON}'"


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


class Simulator(Graph):
    """`truth` grows by one (time, pose) for each ground-truth message.

    `with_nav2` leaves cmd_vel to Nav2, and does without contacts where their type is missing.
    """

    def __init__(self, folder, *, with_nav2=False):
        need(BINDINGS_PYTHON.exists(), "Gazebo is missing: `make test-gazebo` installs it")
        need_ros(nav2_msgs=True)  # the stand-ins hold ros_gz_interfaces too
        need(with_nav2 or find_spec("ros_gz_interfaces"), "ros_gz_interfaces is not installed")
        from geometry_msgs.msg import Twist
        from nav_msgs.msg import Odometry

        super().__init__(folder)
        self.truth, self.on_truth = [], lambda pose: None
        self._transport = {"GZ_IP": "127.0.0.1", "GZ_PARTITION": uuid.uuid4().hex}
        self._commands = not with_nav2 and self.node.create_publisher(Twist, "cmd_vel", 1)
        self.node.create_subscription(Odometry, "ground_truth", self._on_truth, 2000)
        # The ROS wheels' paths crash the server's embedded Python, so `gz` gets only its own.
        variables = {
            **self._transport,
            "HOME": folder,
            "PATH": f"{SIM}/bin:{os.defpath}",
            "OGRE2_RESOURCE_PATH": f"{SIM}/lib/OGRE-Next",
        }
        settings = shlex.join(f"{name}={value}" for name, value in variables.items())
        self.gz = script(folder / "bin" / "gz", f'env -i {settings} gz "$@"')

    def environment(self, **options):
        inherited = super().environment(**options)
        return {**inherited, **self._transport, "PATH": f"{self.gz.parent}:{inherited['PATH']}"}

    def world(self, *, real_time_factor, step_s=0.001, laser_hz=None):
        """The shipped world at another speed. Only the laser needs a renderer."""
        tree = ElementTree.parse(WORLD)
        world = tree.find("world")
        world.find("physics/real_time_factor").text = str(real_time_factor)
        world.find("physics/max_step_size").text = str(step_s)
        if laser_hz:
            world.find(".//sensor[@name='laser']/update_rate").text = str(laser_hz)
        else:
            world.remove(world.find("plugin[@name='gz::sim::systems::Sensors']"))
        tree.write(self.folder / "world.sdf")
        return self.folder / "world.sdf"

    def run(self, **world):
        self.server = self.start(
            "gz", "sim", "-s", "-r", "--headless-rendering", self.world(**world)
        )
        self.start(
            sys.executable, HERE / "bridge.py", shipped("gazebo", "bridge.yaml"), BINDINGS_PYTHON
        )
        self.wait_until_running(self.server)

    def wait_until_running(self, process):
        until(lambda: self.truth and self.now_s > 1, lambda: f"Gazebo: {process.output}", 120)
        until(lambda: not self._commands or self._commands.get_subscription_count(), "the bridge")

    def _on_truth(self, odometry):
        at, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
        pose = ScenarioPose(at.x, at.y, 2 * math.atan2(turn.z, turn.w))
        self.truth.append((seconds(odometry.header.stamp), pose))
        self.on_truth(pose)

    @property
    def now_s(self):
        return self.truth[-1][0]

    @property
    def pose(self):
        return self.truth[-1][1]

    def command(self, speed, turn=0.0):
        from geometry_msgs.msg import Twist

        twist = Twist()
        twist.linear.x, twist.angular.z = float(speed), float(turn)
        self._commands.publish(twist)

    def pass_time(self, simulated_s):
        end_s = self.now_s + simulated_s
        until(lambda: self.now_s >= end_s, "simulated time to pass", 120)

    def come_to_rest(self):
        def resting():
            self.command(0)
            return math.dist(self.truth[-10][1], self.pose) < 1e-4

        until(resting, "the robot to stop", 120)

    def request(self, service, kind, fields):
        command = [self.gz, "service", "-s", f"/world/room/{service}", "--req", fields]
        command += ["--reqtype", f"gz.msgs.{kind}", "--reptype", "gz.msgs.Boolean"]
        answer = lambda: subprocess.run([*command, "--timeout", "5000"], capture_output=True)  # noqa: E731
        until(lambda: b"data: true" in answer().stdout, f"Gazebo to answer {service}")

    @contextmanager
    def paused(self):
        def quiet():
            before = len(self.truth)
            time.sleep(0.5)
            return len(self.truth) == before

        self.request("control", "WorldControl", "pause: true")
        until(quiet, "the last message before the pause")
        yield
        self.request("control", "WorldControl", "pause: false")

    def teleport(self, x, y):
        self.request("set_pose", "Pose", f'name: "robot", position: {{x: {x}, y: {y}}}')
        until(lambda: math.dist(self.pose[:2], (x, y)) < 0.01, "the teleport")

    def __exit__(self, *exception):
        if hasattr(self, "server"):
            self.server.stop(signal.SIGKILL)
        super().__exit__(*exception)
