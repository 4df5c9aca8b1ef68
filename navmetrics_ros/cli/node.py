"""`navmetrics node`: the same as `ros2 run navmetrics_ros evaluator`."""

import argparse

from navmetrics_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "ROS arguments go last: --ros-args -p KEY:=VALUE -r __ns:=/robot1"
    options.add_settings_options(parser)


def run(args: argparse.Namespace) -> int:
    from navmetrics_ros.ros.evaluator import run_evaluator

    run_evaluator(args.ros_args, options.chosen_from(args))
    return 0
