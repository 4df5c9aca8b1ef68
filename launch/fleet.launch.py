"""Collects the runs of every evaluator on this ROS graph, and serves the fleet's status page."""

from launch.actions import Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from navmetrics_ros.launching.scope import scoped_launch

ARGUMENTS = {
    "rules": ("", "SLA rules in YAML."),
    "store": ("", "The fleet's SQLite store. Empty: navmetrics/fleet.db in your data folder."),
    "port": ("8642", "The port of the page and of /metrics. 0: serve nothing."),
    "host": ("127.0.0.1", "The address to bind to."),
    "namespace": ("", "The monitor's own namespace. It finds the robots in every one."),
}


def stopped(event, context):
    if event.returncode and not context.is_shutdown:  # else `ros2 launch` would exit with 0
        raise RuntimeError(f"the fleet monitor exited with {event.returncode}")
    return [Shutdown(reason="the fleet monitor stopped")]


def monitor(context):
    values = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    arguments = [f"--{name}={values[name]}" for name in ("rules", "port", "host") if values[name]]
    arguments += [f"--set=store.path={values['store']}"] if values["store"] else []
    return [
        Node(
            package="navmetrics_ros",
            executable="fleet_monitor",
            namespace=values["namespace"] or None,
            arguments=arguments,
            output="screen",
            on_exit=stopped,
        )
    ]


def generate_launch_description():
    return scoped_launch(ARGUMENTS, monitor)
