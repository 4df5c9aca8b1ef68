"""A second Nav2 planner server that only the evaluator asks. evaluator.launch.py includes it."""

from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch_ros.actions import Node

from navmetrics_ros import launching

PACKAGES = ("nav2_planner", "nav2_theta_star_planner", "nav2_lifecycle_manager", "nav2_map_server")
ARGUMENTS = {
    "namespace": "The robot's namespace.",
    "params_file": "The evaluator's settings file.",
    "robot": "A robot profile, for the radius.",
    "map_file": "A map YAML to use in place of the map topic.",
}


def planner(context):
    if missing := [name for name in PACKAGES if name not in get_packages_with_prefixes()]:
        return [LogInfo(msg=f"No reference planner: {', '.join(missing)} not installed")]
    given = context.launch_configurations
    namespace = launching.full_namespace(given.get("ros_namespace", ""), given["namespace"])
    settings, _ = launching.evaluator_setup(given, namespace)
    helpers = launching.planner_helpers(settings, namespace)

    def node(package, executable, parameters, name=None):
        return Node(
            package=package,
            executable=executable,
            name=name,
            namespace=f"{namespace}/{launching.REFERENCE_NAMESPACE}",
            # It needs neither /clock nor tf, and both would cost CPU at every message.
            parameters=[parameters | {"use_sim_time": False}],
            remappings=[("/tf", "unused_tf"), ("/tf_static", "unused_tf_static")],
            # Its base is the point (0, 0). If that is off the map, the costmap warns without end.
            ros_arguments=["--log-level", "warn", "--log-level", "nav2_costmap_2d:=error"],
            output="screen",
        )

    lifecycle = {"autostart": True, "node_names": [*helpers, "planner_server"], "bond_timeout": 0.0}
    return [
        *(node("nav2_map_server", *helper, name) for name, helper in helpers.items()),
        # Unnamed, so that its parameters reach the costmap node inside it too.
        node("nav2_planner", "planner_server", launching.planner_parameters(settings, namespace)),
        node("nav2_lifecycle_manager", "lifecycle_manager", lifecycle, "lifecycle_manager"),
    ]


def generate_launch_description():
    declared = (
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in ARGUMENTS.items()
    )
    return LaunchDescription([*declared, OpaqueFunction(function=planner)])
