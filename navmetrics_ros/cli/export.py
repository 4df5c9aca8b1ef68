"""`navmetrics export`."""

import argparse
from pathlib import Path

from navmetrics_ros.cli import options, sides
from navmetrics_ros.exchange.files import check_output, write_runs
from navmetrics_ros.present.formats import counted
from navmetrics_ros.store.sources import STORE_SUFFIXES, import_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument(
        *("-o", "--output"),
        type=Path,
        required=True,
        metavar="FILE",
        help="a .csv or .jsonl file to write, or a .db store to add the runs to",
    )


def run(args: argparse.Namespace) -> int:
    output, pruned = args.output.expanduser(), 0
    suffix = output.suffix.lower()
    sides.check_output(output, options.sources_from(args))
    if suffix not in STORE_SUFFIXES:
        check_output(output)
    with options.history_from(args, plots=suffix != ".csv") as history:
        if suffix in STORE_SUFFIXES:
            count, pruned = import_runs(history, output)
        else:
            count = write_runs(history.runs(plots=suffix != ".csv"), output)
    print(f"Wrote {counted(count)} to {output}" + f"; {pruned:,} more stay pruned" * bool(pruned))
    return 0
