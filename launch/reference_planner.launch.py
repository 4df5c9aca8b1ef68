"""A second Nav2 planner server, which the evaluator runs. evaluator.launch.py includes it."""

from ament_index_python.packages import get_packages_with_prefixes
from launch.actions import LogInfo
from launch_ros.actions import Node

from navmetrics_ros.launching.evaluator import evaluator_setup, full_namespace
from navmetrics_ros.launching.planner import NAMESPACE, SERVER, planner_parameters
from navmetrics_ros.launching.scope import scoped_launch

PACKAGES = ("nav2_planner", "nav2_theta_star_planner")
ARGUMENTS = {
    "namespace": "The robot's namespace.",
    "params_file": "The evaluator's settings file.",
    "robot": "The evaluator's robot profile.",
    "map_file": "The evaluator's map file. The planner gets its map from the evaluator.",
}


def planner(context):
    if missing := [name for name in PACKAGES if name not in get_packages_with_prefixes()]:
        return [LogInfo(msg=f"No reference planner: {', '.join(missing)} not installed")]
    given = context.launch_configurations
    namespace = full_namespace(given.get("ros_namespace", ""), given["namespace"])
    settings, _ = evaluator_setup(given, namespace)
    # Its base is the point (0, 0). If that is off the map, the costmap warns without end.
    quiet = ["--log-level", "warn", "--log-level", "nav2_costmap_2d:=error"]
    return [
        Node(
            package="nav2_planner",
            executable="planner_server",
            namespace=f"{namespace}/{NAMESPACE}",
            # It needs neither /clock nor tf, and both would cost CPU at every message.
            parameters=[planner_parameters(settings, namespace) | {"use_sim_time": False}],
            remappings=[("/tf", "unused_tf"), ("/tf_static", "unused_tf_static")],
            # Not with `name`, which would keep its parameters from the costmap node inside it.
            ros_arguments=["-r", f"planner_server:__node:={SERVER}", *quiet],
            additional_env={"MALLOC_ARENA_MAX": "1"},  # a heap for each thread takes 4 MB more
            output="screen",
        )
    ]


def generate_launch_description():
    return scoped_launch({name: ("", text) for name, text in ARGUMENTS.items()}, planner)
