"""The reference planner's names and parameters, which its launch file and the evaluator share."""

import os
from typing import Any

from navmetrics_ros.core.settings import Settings

NAMESPACE = "navmetrics_reference"
SERVER = "reference_planner"  # the evaluator manages a node of this name, and no other


def asks_own_planner(settings: Settings) -> bool:
    rules = settings.reference
    return "nav2" in rules.sources and rules.planner_action.rpartition("/")[0].endswith(NAMESPACE)


def planner_frame(settings: Settings) -> str:
    return settings.frames.map or "map"


def size_parameters(radius_m: float) -> dict[str, float]:
    """The inflation comes first, since the costmap complains while it is the smaller."""
    return {
        "inflation_layer.inflation_radius": radius_m + 0.1,
        "robot_radius": max(radius_m, 0.001),
    }


def planner_parameters(settings: Settings, namespace: str) -> dict[str, Any]:
    """For Nav2's planner server and its costmap: the evaluator's map, and no cost near walls."""
    separator = "/" if os.environ.get("ROS_DISTRO") == "humble" else "::"
    frame = planner_frame(settings)
    return {
        "planner_plugins": ["GridBased"],
        "expected_planner_frequency": 0.2,
        "GridBased": {
            "plugin": f"nav2_theta_star_planner{separator}ThetaStarPlanner",
            "w_traversal_cost": 0.0,
            "w_euc_cost": 1.0,
            "how_many_corners": 8,
            "allow_unknown": settings.reference.allow_unknown,
        },
        # Every request names its start. With the map as its base it needs no tf at all.
        "global_frame": frame,
        "robot_base_frame": frame,
        "robot_radius": 0.001,  # until the evaluator sets it
        "footprint_padding": 0.0,
        "resolution": 0.05,
        "track_unknown_space": True,
        "update_frequency": 1.0,
        "publish_frequency": 0.0,
        "plugins": ["static_layer", "inflation_layer"],
        "static_layer": {
            "plugin": "nav2_costmap_2d::StaticLayer",
            "map_topic": f"{namespace}/{NAMESPACE}/map",
            "map_subscribe_transient_local": True,
        },
        "inflation_layer": {
            "plugin": "nav2_costmap_2d::InflationLayer",
            # The `map` source keeps the whole disc out of unknown cells too.
            "inflate_around_unknown": not settings.reference.allow_unknown,
        },
    }
