"""`navmetrics summary`."""

import argparse

from navmetrics_ros.analysis.summary import GROUPS, summarise, summarise_by
from navmetrics_ros.cli import options
from navmetrics_ros.cli.text import printable, summary_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument("--by", choices=list(GROUPS), help="a summary for each")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    runs = options.runs_from(args)
    summary = summarise(runs)
    groups = summarise_by(runs, args.by) if args.by else {}
    if args.json:
        by_group = {"groups": {name: group.to_dict() for name, group in groups.items()}}
        options.print_json(summary.to_dict() | (by_group if args.by else {}))
        return 0
    for name, group in groups.items():
        print(f"== {args.by} {printable(name)}\n{summary_text(group)}\n")
    print(("== all\n" if groups else "") + summary_text(summary))
    return 0
