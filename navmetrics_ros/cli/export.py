"""`navmetrics export`."""

import argparse
from pathlib import Path

from navmetrics_ros.cli import options
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.files import write_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.csv|FILE.jsonl")


def run(args: argparse.Namespace) -> int:
    if any(Path(source).resolve() == args.output.resolve() for source in args.sources):
        raise StoreError(f"{args.output} is also a source; write to another file")
    runs = options.runs_from(args, plots=True)
    write_runs(runs, args.output)
    print(f"Wrote {len(runs)} runs to {args.output}")
    return 0
