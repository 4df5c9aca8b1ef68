"""`navmetrics shortest`: the shortest path on a map, for one pair of points or a table of them."""

import argparse
import math
import sys

from navmetrics_ros.cli.options import (
    add_json_option,
    add_settings_options,
    print_json,
    settings_from,
)
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.exchange.pairs import PAIR_COLUMNS, read_pairs
from navmetrics_ros.inputs.nav2_file import configured_setup
from navmetrics_ros.present.routes_text import route_text, routes_document
from navmetrics_ros.reference.shortest import shortest_routes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", metavar="MAP.yaml", help="a map, as Nav2's map server takes it")
    parser.add_argument(
        "--radius", type=_metres, metavar="R", help="in metres (default: robot.radius_m)"
    )
    for flag, end in (("--from", "start"), ("--to", "goal")):
        parser.add_argument(
            flag, dest=end, nargs=2, type=_metres, metavar=("X", "Y"), help=f"the {end}, in metres"
        )
    parser.add_argument("--pairs", metavar="FILE.csv", help=f"a table of {', '.join(PAIR_COLUMNS)}")
    parser.add_argument("--keepout", metavar="MASK.yaml", help="a mask of zones to stay out of")
    parser.add_argument("--allow-unknown", action="store_true", help="cross unknown cells")
    parser.add_argument(
        "--keep-unknown", action="store_true", help="read grey 205 as unknown, never as free"
    )
    parser.add_argument("--plot", metavar="FILE.png", help="draw the paths on the map")
    add_json_option(parser)
    add_settings_options(parser)


def run(args: argparse.Namespace) -> int:
    flags = {
        "reference.keep_unknown": args.keep_unknown,
        "reference.allow_unknown": args.allow_unknown,
        "reference.keepout_file": args.keepout,
    }
    settings = settings_from(args).updated({key: value for key, value in flags.items() if value})
    if args.start and args.goal and not args.pairs:
        pairs = [(tuple(args.start), tuple(args.goal))]
    elif args.pairs and not (args.start or args.goal):
        pairs = read_pairs(args.pairs)
    else:
        raise NavmetricsError("give either --from X Y and --to X Y, or --pairs FILE.csv")
    radius_m = configured_setup(settings).paths.radius_m if args.radius is None else args.radius
    routes, warnings = shortest_routes(args.map, pairs, settings.reference, radius_m, args.plot)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if args.json:
        print_json(routes_document(routes, warnings))
    else:
        print("\n".join(map(route_text, routes)))
    return 0


def _metres(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of metres, such as 1.5")
