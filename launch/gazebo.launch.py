"""Gazebo with the shipped room and robot, the bridge, the evaluator and, if asked, Nav2."""

import os
from pathlib import Path

from ament_index_python.packages import get_packages_with_prefixes
from launch.actions import (
    ExecuteProcess,
    IncludeLaunchDescription,
    LogInfo,
    SetLaunchConfiguration,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node, SetParameter
from launch_ros.parameter_descriptions import ParameterFile

from navmetrics_ros.launching import simulation
from navmetrics_ros.launching.scope import scoped_launch
from navmetrics_ros.launching.simulated_nav2 import SimulatedNav2

HERE = Path(__file__).absolute().parent
FILES = HERE.parent / "config" / "gazebo"
NAV2_PARAMS = str(FILES / "nav2.yaml")
ARGUMENTS = {
    "nav2": ("false", "true: also start Nav2, with AMCL."),
    "nav2_params_file": (NAV2_PARAMS, "Nav2's parameters, such as your robot's."),
    "initial_pose": ("0 0 0", "For AMCL: X Y YAW of the robot in the world."),
    "rviz": ("false", "true: also start RViz."),
    "world": (str(FILES / "room.sdf"), "The SDF world, with the robot in it."),
    "map_file": (str(FILES / "room.yaml"), "The world's map, for Nav2 and the optimal length."),
    "bridge": (str(FILES / "bridge.yaml"), "ros_gz_bridge's config file."),
    "stamped_cmd_vel": ("", "cmd_vel is a TwistStamped. Default: as Nav2, else as `bridge` says."),
    "gui": ("true", "false: run the server alone, as it does with no display."),
    "pose": ("ground_truth", "The pose topic. odom needs a localiser for map goals."),
    "stop_at_rest": ("true", "A policy's run ends once the robot rests at its goal."),
    "robot": ("gazebo", "The robot profile."),
    "label": ("gazebo", "Names this configuration."),
    "reference_planner": ("", "Start the reference planner, which needs Nav2. Default: as nav2."),
    "use_sim_time": ("true", "Follow Gazebo's clock. With nav2:=true, always."),
}


def chosen(context, name):
    return IfCondition(LaunchConfiguration(name)).evaluate(context)


def in_log_folder(name, document):
    return simulation.write_yaml(Path(launch_config.log_dir) / name, document)


def settle_arguments(context):
    """Checks and completes the arguments, which may be those of a launch file before this one."""
    given, with_nav2 = context.launch_configurations, chosen(context, "nav2")
    own_params = given["nav2_params_file"] != NAV2_PARAMS
    packages = ["ros_gz_bridge", "tf2_ros", *(["rviz2"] if chosen(context, "rviz") else [])]
    if with_nav2:
        packages += [*simulation.NAV2_SERVERS.values(), "nav2_lifecycle_manager"]
        packages += [] if own_params else simulation.SHIPPED_PLUGINS
    elif own_params:
        raise RuntimeError("nav2_params_file is for the Nav2 that nav2:=true starts; add that")
    distro = os.environ.get("ROS_DISTRO", "")
    simulation.require_installed(packages, get_packages_with_prefixes(), distro)

    # SetParameter appends to this list, and a scope would share it with the file outside.
    given["global_params"] = list(given.get("global_params", []))
    given["reference_planner"] = given["reference_planner"] or str(with_nav2).lower()
    if not with_nav2:
        return []
    pushed, named = given.pop("ros_namespace", ""), given.get("namespace", "")
    given.update(namespace="", use_sim_time="true")
    if unused := named.strip("/") or pushed.strip("/"):
        return [LogInfo(msg=f"The simulated robot has no namespace, so {unused} is not used")]
    return []


def gazebo_stopped(event, context):
    if event.returncode and not context.is_shutdown:  # else `ros2 launch` would exit with 0
        world = event.cmd[-1]
        raise RuntimeError(f"Gazebo exited with {event.returncode}, on the world {world}")
    return [Shutdown(reason="Gazebo stopped")]


def gazebo(context):
    wanted, notes = chosen(context, "gui"), []
    window = wanted and simulation.has_display()
    if wanted and not window:
        notes.append(LogInfo(msg="There is no display, so Gazebo runs without its window"))
    command = simulation.gazebo_command(context.launch_configurations["world"], window=window)
    process = ExecuteProcess(cmd=command, name="gazebo", output="screen", on_exit=gazebo_stopped)
    return [*notes, process]


def fixed_frame(parent, child, height_m):
    return Node(
        package="tf2_ros",
        executable="static_transform_publisher",
        name=f"{child}_frame",
        arguments=["--frame-id", parent, "--child-frame-id", child, "--z", str(height_m)],
    )


def nav2_servers(params_file):
    parameters = [ParameterFile(params_file, allow_substs=True)]
    # A heartbeat that is late on a busy computer would shut Nav2 down.
    lifecycle = {"autostart": True, "node_names": [*simulation.NAV2_SERVERS], "bond_timeout": 0.0}
    return [
        # Unnamed, since a name would also be given to the nodes inside each server.
        *(
            Node(package=package, executable=name, parameters=parameters, output="screen")
            for name, package in simulation.NAV2_SERVERS.items()
        ),
        Node(
            package="nav2_lifecycle_manager",
            executable="lifecycle_manager",
            name="lifecycle_manager_navigation",
            parameters=[lifecycle],
            output="screen",
        ),
    ]


def simulator(context):
    given, actions = context.launch_configurations, []
    config = simulation.existing_file("bridge", given["bridge"])
    bridge = simulation.read_bridge(config)
    stamped = chosen(context, "stamped_cmd_vel") if given["stamped_cmd_vel"] else None
    if chosen(context, "nav2"):
        nav2 = SimulatedNav2(
            simulation.existing_file("nav2_params_file", given["nav2_params_file"])
        )
        distro = os.environ.get("ROS_DISTRO", "")
        stamped = simulation.is_stamped(distro, nav2.stamped if stamped is None else stamped)
        document = nav2.document(
            map_file=simulation.existing_file("map_file", given["map_file"]),
            start=simulation.initial_pose(given["initial_pose"]),
            stamped=stamped,
        )
        notes = nav2.notes([simulation.ros_topic(entry) for entry in bridge])
        actions += [LogInfo(msg=note) for note in notes]
        actions += nav2_servers(in_log_folder("nav2.yaml", document))
    if stamped is not None:
        config = in_log_folder("bridge.yaml", simulation.with_cmd_vel_type(bridge, stamped=stamped))
    return [
        *gazebo(context),
        Node(
            package="ros_gz_bridge",
            executable="parameter_bridge",
            parameters=[{"config_file": str(config)}],
            output="screen",
        ),
        # The frames that Nav2's default parameters expect.
        fixed_frame("base_footprint", "base_link", 0.0),
        fixed_frame("base_link", "laser", 0.2),
        *actions,
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(FILES.parent / "navmetrics.rviz")],
            parameters=[{"use_sim_time": True}],
            condition=IfCondition(LaunchConfiguration("rviz")),
        ),
    ]


def generate_launch_description():
    return scoped_launch(
        ARGUMENTS,
        settle_arguments,
        simulator,
        SetLaunchConfiguration("nav2_params_file", ""),  # the evaluator asks the Nav2 that runs
        # Last, since they reach every node after them.
        SetParameter("topics.odom", LaunchConfiguration("pose")),
        SetParameter("run.stop_at_rest", LaunchConfiguration("stop_at_rest")),
        IncludeLaunchDescription(PythonLaunchDescriptionSource(str(HERE / "evaluator.launch.py"))),
    )
