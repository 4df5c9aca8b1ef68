"""What the launch files work out before they start anything. It needs no `launch` package."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from navmetrics_ros.config import default_store, load_settings, read_parameters, read_settings
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.schema import Spec

REFERENCE_NAMESPACE = "navmetrics_reference"
_KEYS = {
    "robot": "robot.profile",
    "label": "label",
    "store": "store.path",
    "map_file": "reference.map_file",
    "reference_planner": "reference.start_planner",
    "record_max_mb": "record.max_mb",
}
_FLAG = Spec(bool, False, "")


def full_namespace(pushed: str, own: str) -> str:
    """The node's namespace, "" or like "/robot1", inside a launch group that pushed one."""
    # A parent that pushes `namespace` also hands it down as the argument of that name.
    inherited = f"/{pushed.strip('/')}".endswith(f"/{own.strip('/')}")
    parts = [own] if own.startswith("/") else [pushed] if inherited else [pushed, own]
    return "".join(f"/{part.strip('/')}" for part in parts if part.strip("/"))


def evaluator_setup(arguments: Mapping[str, str], namespace: str) -> tuple[Settings, bool]:
    """The settings and `use_sim_time` that the launch arguments stand for. Empty is unset."""
    chosen: dict[str, object] = {}
    sim_time: object = False
    if arguments.get("params_file"):
        path = Path(arguments["params_file"]).expanduser()
        chosen = read_settings(path, namespace)
        sim_time = read_parameters(path, namespace).get("use_sim_time", False)
    chosen |= {key: arguments[name] for name, key in _KEYS.items() if arguments.get(name)}
    if _FLAG.parse("record", arguments.get("record") or False):
        chosen.setdefault("record.folder", str(default_store().parent / "bags"))
    settings = load_settings(overrides=chosen)
    if not settings.reference.start_planner and "reference.planner_action" not in settings.given:
        others = [source for source in settings.reference.sources if source != "nav2"]
        settings = settings.updated({"reference.sources": others})
    return settings, bool(_FLAG.parse("use_sim_time", arguments.get("use_sim_time") or sim_time))


def planner_parameters(settings: Settings, namespace: str) -> dict[str, Any]:
    """For Nav2's planner server and its costmap: the static map, and no cost near walls."""
    separator = "/" if os.environ.get("ROS_DISTRO") == "humble" else "::"
    radius_m = max(settings.robot.radius_m, 0.001)
    inflation = {"plugin": "nav2_costmap_2d::InflationLayer", "inflation_radius": radius_m + 0.1}
    frame = settings.frames.map or "map"
    own = f"{namespace}/{REFERENCE_NAMESPACE}"
    map_topic = settings.topics.map
    parameters: dict[str, Any] = {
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
        "robot_radius": radius_m,
        "footprint_padding": 0.0,
        "resolution": 0.05,
        "track_unknown_space": True,
        "update_frequency": 1.0,
        "publish_frequency": 0.0,
        "plugins": ["static_layer", "inflation_layer"],
        "static_layer": {
            "plugin": "nav2_costmap_2d::StaticLayer",
            "map_topic": map_topic if map_topic.startswith("/") else f"{namespace}/{map_topic}",
            "map_subscribe_transient_local": True,
        },
        # The `map` source keeps the whole disc out of unknown cells too.
        "inflation_layer": inflation
        | {"inflate_around_unknown": not settings.reference.allow_unknown},
    }
    if settings.reference.map_file:
        parameters["static_layer"]["map_topic"] = f"{own}/map"
    if settings.reference.keepout_file:
        parameters |= {
            "filters": ["keepout_filter", "keepout_inflation"],
            "keepout_filter": {
                "plugin": "nav2_costmap_2d::KeepoutFilter",
                "filter_info_topic": f"{own}/costmap_filter_info",
            },
            "keepout_inflation": inflation,
        }
    return parameters


def planner_helpers(settings: Settings, namespace: str) -> dict[str, tuple[str, dict[str, Any]]]:
    """The nav2_map_server programs that the planner needs, by node name, with their parameters."""
    own, frame = f"{namespace}/{REFERENCE_NAMESPACE}", settings.frames.map or "map"
    files = {"map": settings.reference.map_file, "keepout": settings.reference.keepout_file}
    helpers: dict[str, tuple[str, dict[str, Any]]] = {
        f"{name}_server": (
            "map_server",
            {"yaml_filename": str(Path(file).expanduser()), "topic_name": name, "frame_id": frame},
        )
        for name, file in files.items()
        if file
    }
    if settings.reference.keepout_file:
        info = {"type": 0, "mask_topic": f"{own}/keepout"}
        helpers["keepout_info_server"] = ("costmap_filter_info_server", info)
    return helpers
