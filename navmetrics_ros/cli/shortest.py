"""`navmetrics shortest`: the shortest path on a map, for one pair of points or a table of them."""

from __future__ import annotations

import argparse
import math
import sys
from dataclasses import dataclass

from navmetrics_ros.cli.options import (
    add_json_option,
    add_settings_options,
    print_json,
    settings_from,
)
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.exchange.table import Row, TableError, read_table
from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.reference.planner import Planner, Route
from navmetrics_ros.reference.plot import plot_routes

_COLUMNS = ("start_x", "start_y", "goal_x", "goal_y")


@dataclass(frozen=True)
class _Pair:
    start: tuple[float, float]
    goal: tuple[float, float]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", metavar="MAP.yaml", help="a map, as Nav2's map server takes it")
    parser.add_argument(
        "--radius", type=_metres, metavar="R", help="in metres (default: robot.radius_m)"
    )
    for flag, end in (("--from", "start"), ("--to", "goal")):
        parser.add_argument(
            flag, dest=end, nargs=2, type=_metres, metavar=("X", "Y"), help=f"the {end}, in metres"
        )
    parser.add_argument("--pairs", metavar="FILE.csv", help=f"a table of {', '.join(_COLUMNS)}")
    parser.add_argument("--keepout", metavar="MASK.yaml", help="a mask of zones to stay out of")
    parser.add_argument("--allow-unknown", action="store_true", help="cross unknown cells")
    parser.add_argument(
        "--keep-unknown", action="store_true", help="read grey 205 as unknown, never as free"
    )
    parser.add_argument("--plot", metavar="FILE.png", help="draw the paths on the map")
    add_json_option(parser)
    add_settings_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    reference = settings.reference
    pairs = _pairs(args)
    grid = load_map(args.map, keep_unknown=args.keep_unknown or reference.keep_unknown)
    keepout_file = args.keepout or reference.keepout_file
    keepout = load_map(keepout_file) if keepout_file else None
    planner = Planner(
        grid,
        radius_m=settings.robot.radius_m if args.radius is None else args.radius,
        allow_unknown=args.allow_unknown or reference.allow_unknown,
        keepout=keepout,
        snap_m=reference.snap_m,
    )
    routes = [planner.route([pair.start, pair.goal]) for pair in pairs]
    if args.plot:
        drawn = [(pair.start, pair.goal, route) for pair, route in zip(pairs, routes, strict=True)]
        plot_routes(args.plot, grid, drawn, keepout=keepout)

    warnings = list(grid.warnings)
    if keepout is not None:
        warnings += [f"keep-out mask: {warning}" for warning in keepout.warnings]
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if args.json:
        print_json(
            {
                "lengths_m": [route.length_m for route in routes],
                "snapped_m": [None if r.length_m is None else r.snapped_m for r in routes],
                "reasons": [route.reason for route in routes],
                "warnings": warnings,
            }
        )
    else:
        for route in routes:
            print(_describe(route))
    return 0


def _metres(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of metres, such as 1.5")


def _pairs(args: argparse.Namespace) -> list[_Pair]:
    if args.start and args.goal and not args.pairs:
        return [_Pair(tuple(args.start), tuple(args.goal))]
    if args.start or args.goal or not args.pairs:
        raise NavmetricsError("give either --from X Y and --to X Y, or --pairs FILE.csv")
    pairs = []
    for row in read_table(args.pairs, required=_COLUMNS):
        start_x, start_y, goal_x, goal_y = (_coordinate(row, column) for column in _COLUMNS)
        pairs.append(_Pair((start_x, start_y), (goal_x, goal_y)))
    if not pairs:
        raise TableError(f"{args.pairs} has no rows below its header")
    return pairs


def _coordinate(row: Row, column: str) -> float:
    value = row.number(column)
    if value is None:
        raise row.error(column, "a number is needed")
    return value


def _describe(route: Route) -> str:
    if route.length_m is None:
        return f"no length: {route.reason}"
    if route.snapped_m >= 0.0005:
        return f"{route.length_m:.3f} m, of which {route.snapped_m:.3f} m to get clear of walls"
    return f"{route.length_m:.3f} m"
