"""The demo's simulated robot and its evaluator. `rviz:=true` shows the runs."""

import os

from launch.actions import ExecuteProcess, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.substitutions import ExecutableInPackage

from navmetrics_ros.config import shipped
from navmetrics_ros.launching.scope import scoped_launch

ARGUMENTS = {"runs": ("5", "How many goals."), "rviz": ("false", "Open RViz.")}


def demo(_):
    navmetrics = ExecutableInPackage("navmetrics", "navmetrics_ros")
    view = str(shipped("navmetrics.rviz"))
    return [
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


def generate_launch_description():
    return scoped_launch(ARGUMENTS, demo)
