"""`navmetrics export`."""

import argparse
from pathlib import Path

from navmetrics_ros.cli import options
from navmetrics_ros.errors import StoreError
from navmetrics_ros.exchange.files import check_output, write_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.csv|FILE.jsonl")


def run(args: argparse.Namespace) -> int:
    output = args.output.expanduser()
    if any(Path(source).expanduser().resolve() == output.resolve() for source in args.sources):
        raise StoreError(f"{output} is also a source; write to another file")
    check_output(output)
    runs = options.runs_from(args, plots=output.suffix.lower() != ".csv")
    write_runs(runs, output)
    print(f"Wrote {len(runs)} run{'s' * (len(runs) != 1)} to {output}")
    return 0
