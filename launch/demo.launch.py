"""The demo's simulated robot and its evaluator. `rviz:=true` shows the runs."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.substitutions import ExecutableInPackage

from navmetrics_ros.config import shipped


def generate_launch_description():
    navmetrics = ExecutableInPackage("navmetrics", "navmetrics_ros")
    return LaunchDescription(
        [
            DeclareLaunchArgument("runs", default_value="5", description="How many goals."),
            DeclareLaunchArgument("rviz", default_value="false", description="Open RViz."),
            ExecuteProcess(
                cmd=[navmetrics, "demo", "--runs", LaunchConfiguration("runs")],
                output="screen",
                on_exit=Shutdown(),
            ),
            ExecuteProcess(
                cmd=["rviz2", "-d", str(shipped("navmetrics.rviz"))]
                + ["--ros-args", "-r", "__ns:=/navmetrics_demo"],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
