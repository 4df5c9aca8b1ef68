"""`navmetrics summary`."""

import argparse
import sys
from collections.abc import Sequence

from navmetrics_ros.analysis.summary.figures import normalised
from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.cli import options, outputs
from navmetrics_ros.core.groups import groups_document
from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.series import Estimates
from navmetrics_ros.present.summary_tables import SummaryTables, normalised_table
from navmetrics_ros.present.tables import as_text
from navmetrics_ros.present.text import runs_text, summary_text
from navmetrics_ros.store.history import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    options.add_by_option(parser, "a row for each")
    options.add_baseline_options(parser)
    outputs.add_output_options(parser)


def run(args: argparse.Namespace) -> int:
    baselines, by = options.baselines_from(args), options.grouping_from(args)
    if baselines and args.csv:
        raise NavmetricsError("--csv holds no normalised scores; take --json, or drop --baseline")
    outputs.check_outputs(args, options.sources_from(args))
    with options.history_from(args) as history:
        scaled = normalised(history.tallies_by("label"), *baselines) if baselines else None
        whole, groups = estimates(history, by)
    tables = SummaryTables(by.names, whole, groups, args.metrics, scaled)
    shown: Estimates = groups if by else {(): whole}
    if outputs.hand_over(args, by.names, shown, markdown=tables.markdown, latex=tables.latex):
        for note in tables.notes() if args.csv else ():  # a CSV has no place for them
            print(printable(note), file=sys.stderr)
    elif args.json:
        document = whole.to_dict() | ({"normalised": scaled} if scaled else {})
        options.print_json(document | (groups_json(by.names, groups) if by else {}))
    elif by or args.metrics:
        print(tables.text())
    else:
        print(summary_text(whole.summary, whole.intervals))
        if scaled:
            print(f"\n{as_text(normalised_table(scaled))}")
    return 0


def groups_json(names: Sequence[str], groups: Estimates) -> dict[str, object]:
    return groups_document(names, {key: part.to_dict() for key, part in groups.items()})


def print_runs(runs: Sequence[Run], *, as_json: bool) -> None:
    whole, _ = estimates(History(runs))
    if as_json:
        options.print_json({"runs": list(map(run_to_dict, runs)), "summary": whole.to_dict()})
    else:
        print(f"{runs_text(runs)}\n\n{summary_text(whole.summary, whole.intervals)}")
