"""What gazebo.launch.py works out before it starts anything."""

import math
import os
import shutil
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import yaml

from navmetrics_ros.errors import SettingsError

Bridge = list[dict[str, Any]]

# By node name, which is also the executable's. The costmaps wait for AMCL, and AMCL for the map.
NAV2_SERVERS = {
    "map_server": "nav2_map_server",
    "amcl": "nav2_amcl",
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}
SHIPPED_PLUGINS = ("nav2_navfn_planner", "nav2_regulated_pure_pursuit_controller")
_TWISTS = {False: "geometry_msgs/msg/Twist", True: "geometry_msgs/msg/TwistStamped"}


def require_installed(needed: Iterable[str], installed: Collection[str], distro: str) -> None:
    """One message for all that is missing, where launch would stop at the first."""
    missing = [name for name in needed if name not in installed]
    missing += [] if shutil.which("gz") else ["gz"]
    if missing:
        bundles = dict.fromkeys(f"ros-{distro or '$ROS_DISTRO'}-{_bundle(n)}" for n in missing)
        raise SettingsError(
            f"not installed: {', '.join(missing)}. Fix: sudo apt install {' '.join(bundles)}"
        )


def _bundle(package: str) -> str:
    if package.startswith("nav2_"):
        return "navigation2"
    return "ros-gz" if package in ("gz", "ros_gz_bridge") else package.replace("_", "-")


def has_display() -> bool:
    """With none, as over ssh or in a container, Gazebo's window aborts and ends the server too."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    return named or sys.platform != "linux"


def gazebo_command(world: str, *, window: bool) -> list[str]:
    """The world need not be a path: Gazebo also takes a URL, or a name on its resource path."""
    options = [] if window else ["-s", "--headless-rendering"]
    # A shell leaves the ~ of world:=~/site.sdf as it is, and Path would spoil a URL.
    return ["gz", "sim", "-r", *options, os.path.expanduser(world)]  # noqa: PTH111


def is_stamped(distro: str, chosen: bool | None) -> bool:
    """Whether Nav2 sends TwistStamped, given its `enable_stamped_cmd_vel` if that is set."""
    if distro in ("humble", "iron"):  # they have no such parameter
        return False
    return distro != "jazzy" if chosen is None else chosen


def initial_pose(text: str) -> tuple[float, float, float]:
    try:
        x, y, yaw = map(float, text.strip("[] ").replace(", ", " ").split())
    except ValueError:
        x = y = yaw = math.nan
    if not math.isfinite(x + y + yaw):
        raise SettingsError(f"initial_pose must be 'X Y YAW', in metres and radians, not {text!r}")
    return x, y, yaw


def existing_file(argument: str, value: str) -> Path:
    path = Path(value).expanduser().absolute()
    if not path.is_file():
        raise SettingsError(f"{argument}: there is no file {value!r}")
    return path


def read_typed_yaml(path: Path) -> Any:
    """Another program's file, which is handed on to it, so numbers must stay numbers."""
    try:
        return yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def write_yaml(path: Path, document: object) -> Path:
    """With no line folded, which would break a $(substitution) in it."""
    path.write_text(yaml.safe_dump(document, sort_keys=False, width=math.inf), encoding="utf-8")
    return path


def read_bridge(path: Path) -> Bridge:
    entries = read_typed_yaml(path)
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise SettingsError(f"{path} must be a list of topics, as ros_gz_bridge's config_file is")
    return entries


def with_cmd_vel_type(bridge: Bridge, *, stamped: bool) -> Bridge:
    """The bridge turns either type into Gazebo's Twist."""
    return [
        entry | {"ros_type_name": _TWISTS[stamped]} if ros_topic(entry) == "/cmd_vel" else entry
        for entry in bridge
    ]


def ros_topic(entry: dict[str, Any]) -> str:
    name = entry.get("topic_name") or entry.get("ros_topic_name") or entry.get("gz_topic_name")
    return "/" + str(name).lstrip("/")
