"""Start and stop Nav2's servers and the kinematic robot."""

import importlib.util
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from support.graph import own_domain

from . import parameters, room, truth

SERVERS = {  # Executable: package, in the order of activation.
    "map_server": "nav2_map_server",
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
    "waypoint_follower": "nav2_waypoint_follower",
}
OTHER_PACKAGES = (
    "nav2_lifecycle_manager",
    "nav2_navfn_planner",
    "nav2_regulated_pure_pursuit_controller",
)
LIDAR_SERVERS = {"amcl": "nav2_amcl", "collision_monitor": "nav2_collision_monitor"}

Parameters = Mapping[str, Mapping[str, Any]]  # By node name, relative to the namespace.


def available(*, lidar: bool = False) -> bool:
    """Return whether rclpy and every Nav2 package the stack runs are installed and sourced."""
    if not all(importlib.util.find_spec(name) for name in ("rclpy", "ament_index_python")):
        return False
    from ament_index_python import get_packages_with_prefixes

    try:
        installed = get_packages_with_prefixes()
    except OSError:  # AMENT_PREFIX_PATH is not set.
        return False
    needed = (*SERVERS.values(), *OTHER_PACKAGES, *(LIDAR_SERVERS.values() if lidar else ()))
    return all(package in installed for package in needed)


class Nav2Stack:
    """A context manager that returns once Nav2 takes goals, and ends its processes on exit.

    Attributes:
        sender: the ``GoalSender`` that drives the robot, inside the ``with`` block.
        environment: the whole environment for another process that is to see this stack.
        ros_arguments: the arguments that put a node in the robot's namespace and on its tf.
        processes: the running processes, by full node name.

    """

    def __init__(
        self,
        folder: Path,
        namespace: str = "",
        *,
        start: room.Pose = room.START,
        keepout: Sequence[room.Rectangle] = (),
        lidar: bool = False,
        overrides: Parameters | None = None,
        domain_id: int | None = None,
        timeout: float = 90.0,
    ) -> None:
        """Describe a stack; nothing runs until it is entered.

        Args:
            folder: where the map, the parameter files and a log for each process are written.
            namespace: the robot's namespace. Its tf topics move there too, as in nav2_bringup.
            start: the robot's first pose.
            keepout: areas to publish on ``keepout_filter_mask`` and to keep the robot out of.
            lidar: run the robot of ``lidar_robot.py``, with AMCL, obstacle layers and the
                collision monitor. ``mishaps.Mishaps`` then makes things go wrong.
            overrides: parameters to change, as ``{"controller_server": {"a.b": 1.0}}``.
            domain_id: by default one of its own.
            timeout: the seconds allowed for the bring-up.

        """
        self.folder = Path(folder)
        self.prefix = f"/{namespace.strip('/')}".rstrip("/")
        self.domain_id = own_domain() if domain_id is None else domain_id
        self.environment = {
            **os.environ,
            "ROS_DOMAIN_ID": str(self.domain_id),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_STATIC_PEERS": "",
            "ROS_LOG_DIR": str(self.folder / "ros_log"),
        }
        self.ros_arguments = self._ros_arguments(self.prefix)
        self.processes: dict[str, subprocess.Popen] = {}
        self._start, self._keepout, self._timeout = start, keepout, timeout
        self._lidar, self._overrides = lidar, overrides or {}

    def __enter__(self):
        """Bring everything up, or raise with the end of each process's log."""
        from .sender import GoalSender

        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            cleanup.callback(self._stop)
            self.sender = GoalSender(self.prefix, self.domain_id)
            cleanup.callback(self.sender.close)
            self._start_processes()
            self.wait_until_active("lifecycle_manager_navigation")
            self.sender.wait_until_ready()
            time.sleep(1.0)  # The navigator is active before it hears tf, and gives no sign of it.
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception) -> None:
        """End every process this stack started."""
        self._cleanup.close()

    def start_node(
        self,
        package: str,
        executable: str,
        node_parameters: Parameters,
        *,
        name: str | None = None,
        sub_namespace: str = "",
        remaps: Sequence[str] = (),
    ) -> subprocess.Popen:
        """Run one more installed node on the robot's tf topics, until the stack stops."""
        from ament_index_python import get_package_prefix

        # Not through `ros2 run`, which would keep the node's own process id from us.
        program = Path(get_package_prefix(package)) / "lib" / package / executable
        command = [str(program), "--ros-args", *(word for rule in remaps for word in ("-r", rule))]
        return self._spawn(command, name or executable, node_parameters, sub_namespace)

    def wait_until_active(self, manager: str) -> None:
        """Wait for a lifecycle manager, named relative to the namespace, to finish starting."""
        deadline = time.monotonic() + self._timeout
        while not self.sender.is_active(manager):
            problems = [f"{n} exited" for n, p in self.processes.items() if p.poll() is not None]
            if "Aborting bringup" in self.logs():
                problems.append("the bring-up was aborted")
            if time.monotonic() > deadline:
                problems.append(f"{self._timeout:g} s have passed")
            if problems:
                raise RuntimeError(f"{manager} is not active: {', '.join(problems)}\n{self.logs()}")
            time.sleep(0.2)

    def logs(self, lines: int = 15) -> str:
        """Return the last lines that each process printed."""
        report = []
        for node in self.processes:
            text = self._file(node, ".log").read_text(errors="replace")
            report += [f"--- {node}", *text.splitlines()[-lines:]]
        return "\n".join(report)

    def _start_processes(self) -> None:
        nodes = {name: (package, name) for name, package in SERVERS.items()}
        values = parameters.navigation(self.prefix, bool(self._keepout))
        values["kinematic_robot"] = {"start": [float(value) for value in self._start]}
        values["map_server"] = {"yaml_filename": str(room.write_map(self.folder / "room"))}
        robot, remaps = [sys.executable, str(Path(__file__).with_name("robot.py"))], {}
        if self._lidar:
            parameters.add_lidar(values, self.prefix, self._start)
            values["kinematic_robot"]["truth_file"] = str(self.folder / truth.FILE)
            robot = [sys.executable, str(Path(__file__).with_name("lidar_robot.py"))]
            # The costmaps wait for AMCL's transform, and AMCL for the map.
            added = {name: (package, name) for name, package in LIDAR_SERVERS.items()}
            nodes = {"map_server": nodes["map_server"], **added, **nodes}
            drivers = ("controller_server", "behavior_server")
            remaps = dict.fromkeys(drivers, ("cmd_vel:=cmd_vel_nav",))
        if self._keepout:
            mask = f"{self.prefix}/keepout_filter_mask"
            nodes = {
                "filter_mask_server": ("nav2_map_server", "map_server"),
                "costmap_filter_info_server": ("nav2_map_server", "costmap_filter_info_server"),
                **nodes,
            }
            values["filter_mask_server"] = {
                "yaml_filename": str(room.write_map(self.folder / "keepout", self._keepout)),
                "topic_name": mask,
            }
            values["costmap_filter_info_server"] = {"type": 0, "mask_topic": mask}
        values["lifecycle_manager_navigation"] = {
            "autostart": True,
            "node_names": list(nodes),
            "bond_timeout": 0.0,  # A late heartbeat on a busy machine would shut Nav2 down.
        }
        nodes["lifecycle_manager_navigation"] = ("nav2_lifecycle_manager", "lifecycle_manager")
        for node, changes in self._overrides.items():
            values.setdefault(node, {}).update(changes)

        self._spawn(robot, "kinematic_robot", values)
        for name, (package, executable) in nodes.items():
            self.start_node(package, executable, values, name=name, remaps=remaps.get(name, ()))

    def _spawn(
        self, command: list[str], name: str, values: Parameters, sub_namespace: str = ""
    ) -> subprocess.Popen:
        namespace = f"{self.prefix}/{sub_namespace}".rstrip("/")
        node = f"{namespace}/{name}"
        if node in self.processes and self.processes[node].poll() is None:
            raise ValueError(f"{node} is already running")
        document = {f"{namespace}/{n}": {"ros__parameters": dict(v)} for n, v in values.items()}
        parameter_file = self._file(node, ".params.yaml")
        parameter_file.write_text(yaml.dump(document, Dumper=_DumperWithoutAliases))
        arguments = [*self._ros_arguments(namespace), "-r", f"__node:={name}"]
        with self._file(node, ".log").open("w") as log:
            self.processes[node] = subprocess.Popen(
                [*command, *arguments, "--params-file", str(parameter_file)],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        return self.processes[node]

    def _ros_arguments(self, namespace: str) -> list[str]:
        arguments = ["--ros-args", "-r", f"__ns:={namespace or '/'}"]
        for topic in ("/tf", "/tf_static"):
            arguments += ["-r", f"{topic}:={self.prefix}{topic}"]
        return arguments

    def _file(self, node: str, suffix: str) -> Path:
        return self.folder / (node.strip("/").replace("/", ".") + suffix)

    def _stop(self) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + 3.0  # The navigator sometimes hangs on its way out.
        for process in self.processes.values():
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


class _DumperWithoutAliases(yaml.SafeDumper):
    """ROS's parameter parser refuses YAML aliases."""

    def ignore_aliases(self, data) -> bool:
        return True
