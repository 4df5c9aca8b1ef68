"""`navmetrics summary`."""

import argparse
from collections.abc import Sequence

from navmetrics_ros.analysis.summary.figures import normalised
from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.cli import options
from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.run import Run
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.text import normalised_text, runs_text, summary_text
from navmetrics_ros.store.history import GROUPS, History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument("--by", choices=list(GROUPS), help="a summary for each")
    options.add_baseline_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    baselines = options.baselines_from(args)
    with options.history_from(args) as history:
        scaled = normalised(history.tallies("label"), *baselines) if baselines else None
        whole, groups = estimates(history, args.by)
    if args.json:
        document = whole.to_dict() | ({"normalised": scaled} if scaled else {})
        if args.by:
            document["groups"] = {name: part.to_dict() for name, part in groups.items()}
        options.print_json(document)
        return 0
    for name, part in groups.items():
        print(f"== {args.by} {printable(name) or '(none)'}")
        print(summary_text(part.summary, part.intervals), end="\n\n")
    print(("== all\n" if groups else "") + summary_text(whole.summary, whole.intervals))
    if scaled:
        print(f"\n{normalised_text(scaled)}")
    return 0


def print_runs(runs: Sequence[Run], *, as_json: bool) -> None:
    whole, _ = estimates(History(runs))
    if as_json:
        options.print_json({"runs": list(map(run_to_dict, runs)), "summary": whole.to_dict()})
    else:
        print(f"{runs_text(runs)}\n\n{summary_text(whole.summary, whole.intervals)}")
