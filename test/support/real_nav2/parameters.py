"""Nav2's parameters for the test room. What is not set here is left at Nav2's default."""

from typing import Any

from .room import RESOLUTION, ROBOT_RADIUS, Pose

STOP_ZONE_M, SLOWDOWN_ZONE_M, SLOWDOWN_RATIO = 0.55, 1.0, 0.4


def navigation(prefix: str, keepout: bool) -> dict[str, dict[str, Any]]:
    """Return the parameters by node name, for a robot whose topics start with ``prefix``."""
    costmap = {
        "robot_base_frame": "base_link",
        "robot_radius": ROBOT_RADIUS,
        "resolution": RESOLUTION,
        "transform_tolerance": 1.0,
        "plugins": ["static_layer", "inflation_layer"],
        "static_layer.plugin": "nav2_costmap_2d::StaticLayer",
        "static_layer.map_topic": f"{prefix}/map",
        "static_layer.map_subscribe_transient_local": True,
        "inflation_layer.plugin": "nav2_costmap_2d::InflationLayer",
        "inflation_layer.inflation_radius": 0.7,
        "inflation_layer.cost_scaling_factor": 3.0,
    }
    if keepout:
        costmap |= {
            "filters": ["keepout_filter"],
            "keepout_filter.plugin": "nav2_costmap_2d::KeepoutFilter",
            "keepout_filter.filter_info_topic": f"{prefix}/costmap_filter_info",
        }
    return {
        "global_costmap/global_costmap": {
            **costmap,
            "global_frame": "map",
            "update_frequency": 1.0,
            "track_unknown_space": True,
        },
        "local_costmap/local_costmap": {
            **costmap,
            "global_frame": "odom",
            "update_frequency": 5.0,
            "rolling_window": True,
            "width": 3,
            "height": 3,
        },
        "planner_server": {
            "planner_plugins": ["GridBased"],
            "GridBased.plugin": "nav2_navfn_planner::NavfnPlanner",
            "costmap_update_timeout": 3.0,
        },
        "controller_server": {
            "enable_stamped_cmd_vel": False,
            "costmap_update_timeout": 2.0,
            "failure_tolerance": 0.3,
            "controller_plugins": ["FollowPath"],
            "FollowPath.plugin": (
                "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"
            ),
            "FollowPath.desired_linear_vel": 0.5,
            "FollowPath.lookahead_dist": 0.4,
            "FollowPath.transform_tolerance": 1.0,
        },
        "behavior_server": {"enable_stamped_cmd_vel": False, "transform_tolerance": 1.0},
        # The defaults, 20 ms and 1 s, abort goals and the bring-up on a busy test machine.
        "bt_navigator": {
            "default_server_timeout": 2000,
            "wait_for_service_timeout": 10000,
            "error_code_names": ["compute_path_error_code", "follow_path_error_code"],
        },
        "waypoint_follower": {"stop_on_failure": False},
    }


def add_lidar(values: dict[str, dict[str, Any]], prefix: str, start: Pose) -> None:
    """Add AMCL, an obstacle layer in each costmap, and the collision monitor."""
    for name in ("global_costmap/global_costmap", "local_costmap/local_costmap"):
        values[name] |= {
            "plugins": ["static_layer", "obstacle_layer", "inflation_layer"],
            "obstacle_layer.plugin": "nav2_costmap_2d::ObstacleLayer",
            "obstacle_layer.observation_sources": "scan",
            "obstacle_layer.scan.topic": f"{prefix}/scan",
            "obstacle_layer.scan.data_type": "LaserScan",
            "obstacle_layer.scan.max_obstacle_height": 2.0,
            "obstacle_layer.scan.clearing": True,
        }
    values["local_costmap/local_costmap"]["plugins"].remove("static_layer")  # as in nav2_bringup
    values["amcl"] = {
        "base_frame_id": "base_link",
        "set_initial_pose": True,
        **{f"initial_pose.{n}": float(v) for n, v in zip(("x", "y", "yaw"), start, strict=True)},
    }
    values["collision_monitor"] = {
        "base_frame_id": "base_link",
        "enable_stamped_cmd_vel": False,
        "cmd_vel_in_topic": "cmd_vel_nav",
        "cmd_vel_out_topic": "cmd_vel",
        "state_topic": "collision_monitor_state",
        # A late scan on a busy test machine would stop the robot.
        "transform_tolerance": 1.0,
        "source_timeout": 5.0,
        "observation_sources": ["scan"],
        "scan.type": "scan",
        "scan.topic": "scan",
        "polygons": ["StopZone", "SlowZone"],
        "SlowZone.slowdown_ratio": SLOWDOWN_RATIO,
    }
    for zone, action, radius in (
        ("StopZone", "stop", STOP_ZONE_M),
        ("SlowZone", "slowdown", SLOWDOWN_ZONE_M),
    ):
        values["collision_monitor"] |= {
            f"{zone}.type": "circle",
            f"{zone}.radius": radius,
            f"{zone}.action_type": action,
            f"{zone}.enabled": False,  # The room is so small that its walls would set them off.
        }
