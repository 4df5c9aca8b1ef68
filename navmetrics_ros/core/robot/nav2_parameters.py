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

# DWB and TEB, MPPI, Regulated Pure Pursuit before and after Kilted, and Graceful.
_SPEEDS = (
    *("max_vel_x", "max_speed_xy", "vx_max"),
    *("desired_linear_vel", "max_linear_vel", "v_linear_max"),
)
_TOLERANCES = ("xy_goal_tolerance", "coarse_xy_goal_tolerance")
_DEFAULT_SPEED_M_S, _HAVE_THAT_DEFAULT = 0.5, ("RegulatedPurePursuit", "MPPI", "Graceful")
_DEFAULT_TOLERANCE_M = 0.25
_WANTED = frozenset(
    (
        *("footprint", "robot_radius", "footprint_padding", "plugins", "filters"),
        *("plugin", "enabled", "filter_info_topic", "primary_controller", "max_velocity"),
        *("controller_plugins", "goal_checker_plugins", "xy_goal_tolerance_buffer"),
        *_SPEEDS,
        *_TOLERANCES,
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


def nav2_setup(nodes: Mapping[str, Parameters]) -> Nav2Setup:
    """`nodes` is by the keys of NODES. A value that Nav2 could not use is left out."""
    costmaps = {name: nodes[name] for name in COSTMAPS if nodes.get(name)}
    footprints = {name: _footprint(values) for name, values in costmaps.items()}
    paddings = {name: _amount(v.get("footprint_padding"), 10.0) for name, v in costmaps.items()}
    controller = nodes.get(_CONTROLLER, {})
    return Nav2Setup(
        {name: footprint for name, footprint in footprints.items() if footprint},
        {name: padding_m for name, padding_m in paddings.items() if padding_m is not None},
        _goal_tolerance_m(controller),
        _top_speed_m_s(controller, nodes.get(_SMOOTHER, {})),
        _keepouts(costmaps[GLOBAL]) if GLOBAL in costmaps else None,
    )


def _amount(value: object, most: float) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return round(number, 4) if 0 <= number <= most else None


def _items(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _footprint(costmap: Parameters) -> Footprint | None:
    try:
        if corners := corners_from_text(str(costmap.get("footprint", ""))):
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
        default = _DEFAULT_TOLERANCE_M if f"{name}.plugin" in controller else None
        if (tolerance_m := max(filter(None, given), default=default)) is not None:
            buffer_m = _amount(controller.get(f"{name}.xy_goal_tolerance_buffer"), 1e3)
            found.append(tolerance_m + (buffer_m or 0.0))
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
    speeds = [_amount(controller.get(f"{at}.{key}"), 200.0) for at in levels for key in _SPEEDS]
    kinds = str([controller.get(key) for key in (levels[1], *(f"{at}.plugin" for at in levels))])
    default = _DEFAULT_SPEED_M_S if any(kind in kinds for kind in _HAVE_THAT_DEFAULT) else math.inf
    return min(filter(None, speeds), default=default)


def _keepouts(costmap: Parameters) -> tuple[str, ...]:
    return tuple(
        str(costmap.get(f"{name}.filter_info_topic", ""))
        for name in (*_items(costmap.get("plugins")), *_items(costmap.get("filters")))
        if str(costmap.get(f"{name}.plugin")).endswith("KeepoutFilter")
        and str(costmap.get(f"{name}.enabled")).lower() != "false"
    )
