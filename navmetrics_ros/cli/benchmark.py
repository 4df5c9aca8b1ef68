"""`navmetrics benchmark`."""

import argparse
from dataclasses import replace
from pathlib import Path

from navmetrics_ros.benchmark.options import BenchmarkOptions
from navmetrics_ros.benchmark.teleport import Teleport
from navmetrics_ros.cli import options
from navmetrics_ros.cli.native import native_output_to_stderr
from navmetrics_ros.cli.numbers import add_number
from navmetrics_ros.core.record import RUN_CHECKS, checked
from navmetrics_ros.core.settings import SPECS
from navmetrics_ros.core.settings.schema import Spec
from navmetrics_ros.ros.benchmark.command import run_benchmark

_TIMEOUT = replace(
    SPECS["run.timeout_s"],
    default=None,
    description="for each run (default: the file's timeout_s, else the evaluator's)",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenarios", metavar="SCENARIOS.yaml", help="see `navmetrics scenarios`")
    parser.add_argument("--label", help="names this configuration (default: the evaluator's)")
    parser.add_argument("--driver", choices=("nav2", "topic"), default="nav2")
    parser.add_argument(
        "--goal-topic",
        metavar="TOPIC",
        default="navmetrics/goal",
        help="where the topic driver sends each PoseStamped (default: %(default)s)",
    )
    parser.add_argument(
        "--teleport",
        metavar="COMMAND",
        help="puts the robot at each start, and tells its localiser: `gazebo`, "
        "`gazebo:WORLD/MODEL`, or a command with {x}, {y}, {yaw}, {qz} and {qw}",
    )
    for flag, metavar, spec in (
        ("--repeats", "N", Spec(int, 1, "passes through the scenarios", low=1, high=1000)),
        ("--timeout", "S", _TIMEOUT),
        ("--travel-timeout", "S", replace(_TIMEOUT, description="for a trip to a start")),
        ("--start-tolerance", "M", Spec(float, 0.5, "how near its start a run must begin")),
        ("--settle", "S", Spec(float, 1.0, "the wait after a teleport", high=3600)),
        ("--wait", "S", Spec(float, 30.0, "for a node to appear or answer", low=1, high=3600)),
    ):
        add_number(parser, flag, metavar, spec)
    parser.add_argument(
        "--stop-on-collision", action="store_true", help="end a run at its first collision"
    )
    parser.add_argument(
        "--store",
        metavar="FILE",
        help="keeps this benchmark's runs, to resume from (default: SCENARIOS[.LABEL].db, here)",
    )
    parser.add_argument("--restart", action="store_true", help="set the store aside, start again")
    parser.add_argument("-y", "--yes", action="store_true", help="move the robot without asking")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    checked({"--label": args.label}, {"--label": RUN_CHECKS["label"]})
    chosen = BenchmarkOptions(
        label=args.label,
        goal_topic=args.goal_topic if args.driver == "topic" else None,
        teleport=None if args.teleport is None else Teleport(args.teleport),
        repeats=args.repeats,
        timeout_s=args.timeout,
        travel_timeout_s=args.travel_timeout,
        start_tolerance_m=args.start_tolerance,
        settle_s=args.settle,
        patience_s=args.wait,
        stop_on_collision=args.stop_on_collision,
        store=args.store,
        restart=args.restart,
        confirmed=args.yes,
        as_json=args.json,
        ros_args=args.ros_args,
    )
    with native_output_to_stderr():
        run_benchmark(Path(args.scenarios), chosen)
    return 0
