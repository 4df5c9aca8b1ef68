"""The demo's simulated robot and its evaluator. `rviz:=true` shows the runs."""

import os

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.substitutions import ExecutableInPackage

from navmetrics_ros.config import shipped


def generate_launch_description():
    navmetrics = ExecutableInPackage("navmetrics", "navmetrics_ros")
    view = str(shipped("navmetrics.rviz"))
    return LaunchDescription(
        [
            DeclareLaunchArgument("runs", default_value="5", description="How many goals."),
            DeclareLaunchArgument("rviz", default_value="false", description="Open RViz."),
            ExecuteProcess(
                cmd=[navmetrics, "demo", "--runs", LaunchConfiguration("runs")],
                output="screen",
                # Left alone, the demo would pick a domain of its own.
                additional_env={"ROS_DOMAIN_ID": os.environ.get("ROS_DOMAIN_ID", "0")},
                on_exit=Shutdown(),
            ),
            ExecuteProcess(
                cmd=["rviz2", "-d", view, "--ros-args", "-r", "__ns:=/navmetrics_demo"],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
