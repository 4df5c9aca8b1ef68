"""Drives the robot through a scenario file, and ends when that is done."""

import shlex
from pathlib import Path

from launch.actions import IncludeLaunchDescription, Shutdown
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from navmetrics_ros.launching.scope import scoped_launch

HERE = Path(__file__).absolute().parent
OPTIONS = ("label", "repeats", "timeout", "driver", "goal_topic", "teleport")
ARGUMENTS = {
    "scenarios": (None, "The scenario file."),
    "yes": ("false", "true: move the robot. A launch file cannot ask."),
    "namespace": ("", "The robot's namespace."),
    "evaluator": ("true", "false: one is running already."),
    "stop_on_collision": ("false", "End a run at its first collision."),
    "runs": ("", "The benchmark's own store, to resume from. `store` is the evaluator's."),
    **{name: ("", f"As `navmetrics benchmark --{name.replace('_', '-')}`.") for name in OPTIONS},
    "options": ("", "Any other options of `navmetrics benchmark`."),
}


def finished(event, context):
    if event.returncode and not context.is_shutdown:  # else `ros2 launch` would exit with 0
        raise RuntimeError(f"the benchmark exited with {event.returncode}")
    return [Shutdown(reason="the benchmark is over")]


def benchmark(context):
    def value(name):
        return LaunchConfiguration(name).perform(context)

    def chosen(name):
        return IfCondition(LaunchConfiguration(name)).evaluate(context)

    if not chosen("yes"):
        raise RuntimeError("this moves the robot: add yes:=true")
    flags = {name: f"--{name.replace('_', '-')}" for name in OPTIONS} | {"runs": "--store"}
    arguments = [f"{flag}={value(name)}" for name, flag in flags.items() if value(name)]
    arguments += ["--stop-on-collision"] if chosen("stop_on_collision") else []
    arguments += shlex.split(value("options"))
    return [
        Node(
            package="navmetrics_ros",
            executable="navmetrics",
            namespace=value("namespace") or None,
            arguments=["benchmark", value("scenarios"), "--yes", *arguments],
            output="screen",
            on_exit=finished,
            # Time to cancel the goal after Ctrl-C, before launch kills it.
            sigterm_timeout="20",
        ),
        IncludeLaunchDescription(
            PythonLaunchDescriptionSource(str(HERE / "evaluator.launch.py")),
            condition=IfCondition(LaunchConfiguration("evaluator")),
        ),
    ]


def generate_launch_description():
    return scoped_launch(ARGUMENTS, benchmark)
