"""What Nav2's parameters say of the robot. They may be a running node's, or a file's texts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from navmetrics_ros.core.robot.footprint import Footprint
from navmetrics_ros.core.settings.corners import corners_from_text

GLOBAL, LOCAL = "global_costmap", "local_costmap"
COSTMAPS = (LOCAL, GLOBAL)
_CONTROLLER, _SMOOTHER = "controller_server", "velocity_smoother"
# By the last part of its name, each node's name in the robot's namespace.
NODES = {name: f"{name}/{name}" for name in COSTMAPS} | {n: n for n in (_CONTROLLER, _SMOOTHER)}
DEFAULT_PADDING_M = 0.01

# By a word in a controller's type: the names of its speed limits, and its default.
_CONTROLLERS = {
    "RegulatedPurePursuit": (("desired_linear_vel", "max_linear_vel"), 0.5),
    "MPPI": (("vx_max",), 0.5),
    "Graceful": (("v_linear_max",), 0.5),
    "DWB": (("max_vel_x", "max_speed_xy"), math.inf),  # TEB's is max_vel_x too
}
_SPEEDS = tuple(name for names, _ in _CONTROLLERS.values() for name in names)
_TOLERANCES = ("xy_goal_tolerance", "coarse_xy_goal_tolerance")
_AXES = ("along_path_tolerance", "cross_track_tolerance")
_DEFAULT_TOLERANCE_M = 0.25
_WANTED = frozenset(
    (
        *("footprint", "robot_radius", "footprint_padding", "plugins", "filters"),
        *("plugin", "enabled", "filter_info_topic", "primary_controller", "max_velocity"),
        *("controller_plugins", "goal_checker_plugins", "xy_goal_tolerance_buffer"),
        *_SPEEDS,
        *_TOLERANCES,
        *_AXES,
    )
)
Parameters = Mapping[str, Any]


def is_wanted(name: str) -> bool:
    return name.rpartition(".")[2] in _WANTED


@dataclass(frozen=True)
class Nav2Setup:
    """None is unknown. The mappings are by costmap. `keepouts` are its filters' info topics."""

    footprints: Mapping[str, Footprint] = field(default_factory=dict)
    paddings_m: Mapping[str, float] = field(default_factory=dict)
    goal_tolerance_m: float | None = None
    top_speed_m_s: float | None = None
    keepouts: tuple[str, ...] | None = None
    has_zones: bool = False  # one of those filters is surely on


def nav2_setup(nodes: Mapping[str, Parameters]) -> Nav2Setup:
    """`nodes` is by the keys of NODES. A value that Nav2 could not use is left out."""
    costmaps = {name: nodes[name] for name in COSTMAPS if nodes.get(name)}
    footprints = {name: _footprint(values) for name, values in costmaps.items()}
    paddings = {name: _amount(v.get("footprint_padding"), 10, -1) for name, v in costmaps.items()}
    controller, keepouts = nodes.get(_CONTROLLER, {}), _keepouts(costmaps.get(GLOBAL, {}))
    return Nav2Setup(
        {name: footprint for name, footprint in footprints.items() if footprint},
        {name: padding_m for name, padding_m in paddings.items() if padding_m is not None},
        _goal_tolerance_m(controller),
        _top_speed_m_s(controller, nodes.get(_SMOOTHER, {})),
        tuple(topic for topic, _ in keepouts) if GLOBAL in costmaps else None,
        any(is_on for _, is_on in keepouts),
    )


def _amount(value: object, most: float, least: float = 0.0) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return round(number, 4) if least <= number <= most else None


def _items(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _footprint(costmap: Parameters) -> Footprint | None:
    if "$(" in (text := str(costmap.get("footprint", ""))):  # a launch file fills it in
        return None
    try:
        if corners := corners_from_text(text):
            return Footprint.polygon(corners)
    except ValueError:
        pass  # Nav2 too falls back on the radius
    radius_m = _amount(costmap.get("robot_radius"), 10.0)
    return None if radius_m is None else Footprint(radius_m)


def _goal_tolerance_m(controller: Parameters) -> float | None:
    """The widest of the goal checkers'. DWB has an xy_goal_tolerance too, which ends no goal."""
    found = []
    for name in _items(controller.get("goal_checker_plugins")) or ["goal_checker"]:
        given = [_amount(controller.get(f"{name}.{key}"), 1e3) for key in _TOLERANCES]
        given += [math.hypot(*(_amount(controller.get(f"{name}.{a}"), 1e3) or 0 for a in _AXES))]
        default = _DEFAULT_TOLERANCE_M if f"{name}.plugin" in controller else None
        if (tolerance_m := max(filter(None, given), default=default)) is not None:
            buffer_m = _amount(controller.get(f"{name}.xy_goal_tolerance_buffer"), 1e3)
            found.append(round(tolerance_m + (buffer_m or 0.0), 4))
    return max(found, default=None)


def _top_speed_m_s(controller: Parameters, smoother: Parameters) -> float | None:
    """The fastest controller's, unless the velocity smoother allows less."""
    names = _items(controller.get("controller_plugins")) or ["FollowPath"]
    fastest_m_s = max(_speed_of(controller, str(name)) for name in names)
    allowed_m_s = _amount(next(iter(_items(smoother.get("max_velocity"))), None), 200.0)
    speed_m_s = min(fastest_m_s, allowed_m_s or math.inf)
    return speed_m_s if speed_m_s < math.inf else None


def _speed_of(controller: Parameters, name: str) -> float:
    """Infinite if unknown. A rotation shim's own controller may be one level down."""
    levels = (name, f"{name}.primary_controller")
    kinds = str([controller.get(key) for key in (levels[1], *(f"{at}.plugin" for at in levels))])
    # A file may still hold the limits of a controller that was tried before.
    own = (limits for word, limits in _CONTROLLERS.items() if word in kinds)
    keys, default = next(own, (_SPEEDS, math.inf))
    speeds = [_amount(controller.get(f"{at}.{key}"), 200.0) for at in levels for key in keys]
    return min(filter(None, speeds), default=default)


def _keepouts(costmap: Parameters) -> list[tuple[str, bool]]:
    """Each filter's info topic, and whether it is surely on: a launch file may decide that."""
    names = (*_items(costmap.get("plugins")), *_items(costmap.get("filters")))
    found = [
        (str(costmap.get(f"{name}.filter_info_topic", "")), costmap.get(f"{name}.enabled", True))
        for name in names
        if str(costmap.get(f"{name}.plugin")).endswith("KeepoutFilter")
    ]
    return [(topic, str(on).lower() == "true") for topic, on in found if str(on).lower() != "false"]
