"""`navmetrics scenarios`."""

import argparse
import sys
from pathlib import Path

from navmetrics_ros.benchmark.draw import Limits, draw_on_map
from navmetrics_ros.benchmark.scenarios import (
    MAX_SCENARIOS,
    pose_from,
    scenarios_text,
    write_scenarios,
)
from navmetrics_ros.cli import options
from navmetrics_ros.cli.numbers import add_number
from navmetrics_ros.core.settings.schema import Spec
from navmetrics_ros.inputs.nav2_file import configured_setup
from navmetrics_ros.present.formats import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", metavar="MAP.yaml", help="a map, as Nav2's map server takes it")
    parser.add_argument("-o", "--output", metavar="FILE.yaml", help="default: standard output")
    detour = "the shortest path over the straight line"
    for flag, metavar, spec in (
        ("-n", "N", Spec(int, 20, "how many", low=1, high=MAX_SCENARIOS)),
        ("--seed", "S", Spec(int, 0, "the same seed draws the same scenarios", high=1e15)),
        ("--min-length", "M", Spec(float, Limits.min_length_m, "of the shortest path")),
        ("--max-length", "M", Spec(float, Limits.max_length_m, "of the shortest path")),
        ("--min-detour", "R", Spec(float, Limits.min_detour, f"{detour}; 1.1 bars clear shots")),
        ("--max-detour", "R", Spec(float, Limits.max_detour, f"{detour}; 1 keeps only those")),
        ("--radius", "M", Spec(float, None, "the robot's (default: robot.radius_m)", high=10.0)),
        ("--clearance", "M", Spec(float, 0.2, "free space round a robot at a start or goal")),
    ):
        add_number(parser, flag, metavar, spec)
    parser.add_argument(
        "--start",
        nargs="+",
        metavar="N",
        help="X Y [YAW] of the first start, which picks the area (default: the largest area)",
    )
    parser.add_argument("--no-chain", action="store_true", help="draw each start afresh")
    parser.add_argument("--force", action="store_true", help="replace a file that differs")
    options.add_settings_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_from(args)
    limits = Limits(args.min_length, args.max_length, args.min_detour, args.max_detour)
    first = pose_from("--start", args.start) if args.start else None
    radius_m = configured_setup(settings).paths.radius_m if args.radius is None else args.radius
    scenarios, warnings = draw_on_map(
        args.map,
        args.n,
        settings,
        seed=args.seed,
        limits=limits,
        radius_m=radius_m,
        clearance_m=args.clearance,
        chain=not args.no_chain,
        first=first,
    )
    origin = (
        f"Drawn from {Path(args.map).name} with seed {args.seed}, for a radius of {radius_m:g} m."
    )
    text = scenarios_text(scenarios, [printable(origin)])
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if not args.output:
        print(text, end="")
        return 0
    output = Path(args.output).expanduser()
    write_scenarios(text, output, force=args.force)
    print(f"Wrote {len(scenarios)} scenarios to {printable(str(output))}")
    return 0
