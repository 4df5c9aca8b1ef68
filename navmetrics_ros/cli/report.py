"""`navmetrics report`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from navmetrics_ros.cli import options, sides
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.report.page import TITLE, write_page
from navmetrics_ros.reference.map_file import load_map


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE.html", type=Path, default="report.html", help="the page"
    )
    parser.add_argument("--title", default=TITLE, help="the page's heading")
    parser.add_argument("--map", metavar="MAP.yaml", help="the map of runs whose store kept none")
    sides.add_side_options(parser)
    parser.add_argument("--no-compare", action="store_true", help="take two sources as one set")
    options.add_by_option(parser, "add a table with a row for each")
    options.add_baseline_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_from(args)
    sources = options.sources_from(args)
    output = args.output.expanduser()
    if output.suffix.lower() not in (".html", ".htm"):
        raise NavmetricsError(f"{output}: the name must end in .html")
    sides.check_output(output, sources)
    baselines, by = options.baselines_from(args), options.grouping_from(args)
    compared = _compared(args, sources)
    map_file = args.map or settings.reference.map_file
    grid = load_map(map_file, keep_unknown=settings.reference.keep_unknown) if map_file else None
    for warning in grid.warnings if grid else ():
        print(f"warning: {warning}", file=sys.stderr)

    with ExitStack() as stack:
        if compared:
            histories = stack.enter_context(sides.open_sides(args, *compared, plots=True))
            named = list(zip(sides.side_names(args, *compared), histories, strict=True))
        else:
            named = [("", stack.enter_context(options.history_from(args, plots=True)))]
        count = write_page(
            named,
            output,
            title=args.title,
            grid=grid,
            sources=sides.source_names(sources),
            only=options.filter_from(args).words,
            pair=not args.unpaired,
            meant=sides.picked_by(args),
            baselines=baselines,
            by=by,
        )
    print(f"Wrote {printable(str(output))}, runs: {count:,}")
    return 0


def _compared(args: argparse.Namespace, sources: Sequence[str]) -> tuple[str, str] | None:
    """The sources of A and B, where there is a comparison."""
    if len(sources) == 2 and not args.no_compare:
        return sources[0], sources[1]
    if len(sources) == 1 and all(sides.picks(args)):
        return sources[0], sources[0]
    if any(sides.picks(args)):
        raise NavmetricsError(
            "a comparison takes two sources, or one with --label-a and --label-b "
            "or with --where-a and --where-b"
        )
    return None
