"""The evaluator, with its reference planner. Add it beside Nav2."""

from pathlib import Path

from launch.actions import IncludeLaunchDescription, LogInfo
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from navmetrics_ros.config import default_store
from navmetrics_ros.launching.evaluator import evaluator_setup, full_namespace
from navmetrics_ros.launching.scope import scoped_launch

HERE = Path(__file__).parent
ARGUMENTS = {
    "namespace": "The robot's namespace.",
    "params_file": "A settings file, or a ROS params file with a section for navmetrics.",
    "nav2_params_file": "Nav2's params file, for what no running Nav2 tells of the robot.",
    "robot": "A robot profile, such as turtlebot4.",
    "label": "Names this configuration; each label has its own tally.",
    "use_sim_time": "Follow /clock. Default: false.",
    "reference_planner": "Start the reference planner. Default: true, unless the profile says no.",
    "store": "The SQLite store. Default: navmetrics/runs.db in your data folder.",
    "map_file": "A map YAML to use in place of the map topic.",
    "record": "Record the inputs as a bag, into navmetrics/bags in your data folder.",
    "record_max_mb": "Recording stops when that folder holds this much. Default: 1000.",
    "sync_url": "Forward runs to this postgresql:// URL. The password goes in ~/.pgpass.",
}


def parameter(value):
    """A ROS parameter cannot be unset or an empty list, and text must not turn into a number."""
    if value is None or value == ():
        value = ""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def evaluator(context):
    given = context.launch_configurations
    namespace = full_namespace(given.get("ros_namespace", ""), given["namespace"])
    settings, sim_time = evaluator_setup(given, namespace)
    parameters = {key: parameter(value) for key, value in settings.own().items()}
    actions = [
        Node(
            package="navmetrics_ros",
            executable="evaluator",
            namespace=namespace or "/",
            parameters=[parameters | {"use_sim_time": sim_time}],
            output="screen",
        )
    ]
    if settings.reference.start_planner and "nav2" in settings.reference.sources:
        actions.append(
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(HERE / "reference_planner.launch.py"))
            )
        )
    elif settings.reference.start_planner:
        actions.append(LogInfo(msg="No reference planner: reference.sources does not list nav2"))
    if url := given["sync_url"]:
        from navmetrics_ros.store.postgres.database import options_of

        options_of(url)  # refuses a password before `ros2 launch` can log it
        actions.append(
            Node(
                package="navmetrics_ros",
                executable="navmetrics",
                arguments=["sync", settings.store.path or str(default_store()), url],
                respawn=True,
                respawn_delay=10.0,
                output="screen",
            )
        )
    return actions


def generate_launch_description():
    return scoped_launch({name: ("", text) for name, text in ARGUMENTS.items()}, evaluator)
