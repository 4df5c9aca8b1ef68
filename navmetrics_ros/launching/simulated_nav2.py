"""A robot's Nav2 params file, with the few changes that let it run in the simulator."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from navmetrics_ros.errors import SettingsError
from navmetrics_ros.launching.simulation import NAV2_SERVERS, read_typed_yaml

_EVERY_NODE = "/**"
_CONTROLLER = "/controller_server"
_STAMPED = "enable_stamped_cmd_vel"
_MAX_VALUES = 100_000
# On the robot these shape the motion, so a comparison must know that they are left out.
_NOT_STARTED = ("velocity_smoother", "collision_monitor")
# What nav2_bringup fills in. No filter masks are served here.
_PLACEHOLDERS = {"KEEPOUT_ZONE_ENABLED": False, "SPEED_ZONE_ENABLED": False}
# The navigator's defaults, 20 ms and 1 s, abort goals on a computer that Gazebo keeps busy.
_LEAST_TIMEOUTS_MS = {"default_server_timeout": 2000, "wait_for_service_timeout": 10_000}
_SENSOR_TOPIC = re.compile(r"scan_topic|odom_topic|[^.]+\.[^.]+\.topic")


class SimulatedNav2:
    """The file's dotted parameters by node, moved out of the robot's namespace."""

    def __init__(self, path: Path) -> None:
        self._path = path
        sections: dict[str, dict[str, Any]] = {}
        for keys, value in _leaves(read_typed_yaml(path), path):
            if "ros__parameters" in keys[1:-1] and value is not None:
                at = keys.index("ros__parameters")
                node = "/" + "/".join(key.strip("/") for key in keys[:at])
                sections.setdefault(node, {})[".".join(keys[at + 1 :])] = _filled_in(value)
        controller = next((node for node in sections if node.endswith(_CONTROLLER)), None)
        if controller is None:
            raise SettingsError(f"{path} is not Nav2's params file: it has no controller_server")
        namespace = controller.removesuffix(_CONTROLLER)
        self._sections: dict[str, dict[str, Any]] = {_EVERY_NODE: {}}
        for node, values in sections.items():
            inside = node.startswith(f"{namespace}/")
            name = node.removeprefix(namespace) if inside else node
            self._sections.setdefault(name, {}).update(values)

    @property
    def stamped(self) -> bool | None:
        """The controller's `enable_stamped_cmd_vel`, if the file sets it."""
        chosen = (self._sections[_EVERY_NODE] | self._sections[_CONTROLLER]).get(_STAMPED)
        if chosen is None or isinstance(chosen, bool):
            return chosen
        raise SettingsError(f"{self._path}: {_STAMPED} must be true or false")

    def document(
        self, *, map_file: Path, start: tuple[float, float, float], stamped: bool
    ) -> dict[str, Any]:
        """A params file. Overrides in a second file would lose to a node's own section."""
        pose = dict(zip(("x", "y", "yaw"), start, strict=True))
        navigator = self._sections[_EVERY_NODE] | self._sections.get("/bt_navigator", {})
        changes: dict[str, dict[str, Any]] = {
            "/bt_navigator": {
                key: least_ms
                for key, least_ms in _LEAST_TIMEOUTS_MS.items()
                if not (isinstance(navigator.get(key), int) and navigator[key] > least_ms)
            },
            "/map_server": {"yaml_filename": str(map_file)},
            "/amcl": {"set_initial_pose": True} | {f"initial_pose.{n}": pose[n] for n in pose},
            _CONTROLLER: {_STAMPED: stamped},
            "/behavior_server": {_STAMPED: stamped},
        }
        return {
            node: {
                "ros__parameters": self._sections.get(node, {})
                | changes.get(node, {})
                | {"use_sim_time": True}
            }
            for node in self._sections | changes
        }

    def notes(self, bridged: Collection[str]) -> list[str]:
        """How the simulation differs from what the file expects."""
        notes = []
        if left_out := [name for name in _NOT_STARTED if f"/{name}" in self._sections]:
            notes.append(f"{self._path.name} sets up {' and '.join(left_out)}: not started here")
        read = {
            "/" + value.lstrip("/")
            for node, values in self._sections.items()
            if node[1:] in NAV2_SERVERS or node.endswith("_costmap")
            for key, value in values.items()
            if isinstance(value, str) and _SENSOR_TOPIC.fullmatch(key)
        }
        if silent := sorted(read - set(bridged)):
            notes.append(
                f"{self._path.name} reads {', '.join(silent)}, which the bridge does not publish"
            )
        return notes


def _leaves(document: Any, path: Path) -> Iterator[tuple[tuple[str, ...], Any]]:
    pending: list[tuple[tuple[str, ...], Any]] = [((), document)]
    for count, (keys, value) in enumerate(pending):
        if count > _MAX_VALUES or len(keys) > 50:  # an alias can hold itself
            raise SettingsError(f"{path} is too large or too deep for a params file")
        if isinstance(value, dict):
            pending.extend(((*keys, str(key)), item) for key, item in value.items())
        else:
            yield keys, value


def _filled_in(value: Any) -> Any:
    if isinstance(value, str):
        return _PLACEHOLDERS.get(value, value.replace("<robot_namespace>", ""))
    # A list that is used twice would be written as an alias, which ROS refuses.
    return list(value) if isinstance(value, list) else value
