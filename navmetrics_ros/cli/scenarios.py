"""`navmetrics scenarios`."""

import argparse
import re
import sys
from pathlib import Path

from navmetrics_ros.benchmark.draw import Floor, Limits, draw
from navmetrics_ros.benchmark.scenarios import (
    MAX_SCENARIOS,
    ScenarioError,
    pose_from,
    scenarios_text,
)
from navmetrics_ros.cli import options
from navmetrics_ros.cli.numbers import add_number
from navmetrics_ros.core.settings.schema import Spec
from navmetrics_ros.present.formats import printable
from navmetrics_ros.reference.map_file import load_map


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
    reference = settings.reference
    limits = Limits(args.min_length, args.max_length, args.min_detour, args.max_detour)
    first = pose_from("--start", args.start) if args.start else None
    radius_m = settings.robot.radius_m if args.radius is None else args.radius
    # Nav2 may read unexplored grey as free, but a goal out there is not one to send a robot to.
    grid = load_map(args.map, keep_unknown=True)
    floor = Floor(
        grid,
        radius_m=radius_m,
        clearance_m=args.clearance,
        near=(first.x, first.y) if first else None,
        allow_unknown=reference.allow_unknown,
        keepout=load_map(reference.keepout_file) if reference.keepout_file else None,
    )
    scenarios = draw(
        floor,
        args.n,
        seed=args.seed,
        limits=limits,
        chain=not args.no_chain,
        first=first,
        name=re.sub(r"\W+", "_", Path(args.map).stem)[:40],
        frame=settings.frames.map or "map",
    )
    origin = (
        f"Drawn from {Path(args.map).name} with seed {args.seed}, for a radius of {radius_m:g} m."
    )
    text = scenarios_text(scenarios, [printable(origin)])
    for warning in grid.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if not args.output:
        print(text, end="")
        return 0
    output = Path(args.output).expanduser()
    if output.is_file() and output.read_bytes() != text.encode() and not args.force:
        raise ScenarioError(f"{output} exists and may hold edits; --force replaces it")
    output.write_text(text, encoding="utf-8")
    print(f"Wrote {len(scenarios)} scenarios to {printable(str(output))}")
    return 0
