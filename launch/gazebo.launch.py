"""Gazebo with the shipped room and robot, the bridge to ROS, and the evaluator."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node, SetParameter

HERE = Path(__file__).absolute().parent
FILES = HERE.parent / "config" / "gazebo"
ARGUMENTS = {
    "world": (str(FILES / "room.sdf"), "The SDF world, with the robot in it."),
    "map_file": (str(FILES / "room.yaml"), "The world's map, for the optimal length."),
    "bridge": (str(FILES / "bridge.yaml"), "ros_gz_bridge's config file."),
    "gui": ("true", "false: run the server alone."),
    "pose": ("ground_truth", "The pose topic. odom needs a localiser for map goals."),
    "stop_at_rest": ("true", "A policy's run ends once the robot rests at its goal."),
    "robot": ("gazebo", "The robot profile."),
    "label": ("gazebo", "Names this configuration."),
    "reference_planner": ("false", "Start the reference planner, which needs Nav2."),
    "use_sim_time": ("true", "Follow Gazebo's clock."),
}


def gazebo(context):
    gui = IfCondition(LaunchConfiguration("gui")).evaluate(context)
    options = [] if gui else ["-s", "--headless-rendering"]
    command = ["gz", "sim", "-r", *options, LaunchConfiguration("world")]
    return [ExecuteProcess(cmd=command, name="gazebo", output="screen", on_exit=Shutdown())]


def fixed_frame(parent, child, height_m):
    return Node(
        package="tf2_ros",
        executable="static_transform_publisher",
        name=f"{child}_frame",
        arguments=["--frame-id", parent, "--child-frame-id", child, "--z", str(height_m)],
    )


def generate_launch_description():
    evaluator = PythonLaunchDescriptionSource(str(HERE / "evaluator.launch.py"))
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=text)
                for name, (default, text) in ARGUMENTS.items()
            ),
            OpaqueFunction(function=gazebo),
            Node(
                package="ros_gz_bridge",
                executable="parameter_bridge",
                parameters=[{"config_file": LaunchConfiguration("bridge")}],
                output="screen",
            ),
            # The frames that Nav2's default parameters expect.
            fixed_frame("base_footprint", "base_link", 0.0),
            fixed_frame("base_link", "laser", 0.2),
            GroupAction(
                [
                    SetParameter("topics.odom", LaunchConfiguration("pose")),
                    SetParameter("run.stop_at_rest", LaunchConfiguration("stop_at_rest")),
                    IncludeLaunchDescription(evaluator),
                ]
            ),
        ]
    )
