"""`navmetrics summary`."""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from navmetrics_ros.analysis.summary.details import Details
from navmetrics_ros.analysis.summary.figures import GROUPS, Summary, grouped, summarise
from navmetrics_ros.analysis.summary.scores import normalised
from navmetrics_ros.cli import options
from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.run import Run
from navmetrics_ros.exchange.imported import column_hints
from navmetrics_ros.present.text import figure, printable, runs_text, summary_text, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument("--by", choices=list(GROUPS), help="a summary for each")
    options.add_baseline_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    baselines = options.baselines_from(args)
    runs = options.runs_from(args)
    scaled = normalised(runs, *baselines) if baselines else None
    groups = grouped(runs, args.by) if args.by else {}
    if args.json:
        document = summary_document(runs)
        if args.by:
            document["groups"] = {name: summary_document(part) for name, part in groups.items()}
        options.print_json(document | ({"normalised": scaled} if scaled else {}))
        return 0
    for name, part in groups.items():
        print(f"== {args.by} {printable(name) or '(none)'}\n{summary_report(part)}\n")
    print(("== all\n" if groups else "") + summary_report(runs))
    if scaled:
        print(f"\n{_normalised_text(scaled)}")
    return 0


def summary_document(runs: Sequence[Run]) -> dict[str, Any]:
    """The summary as `--json` prints it."""
    return _summary(runs).to_dict() | Details.of(runs).to_dict()


def summary_report(runs: Sequence[Run]) -> str:
    """The summary as text."""
    return summary_text(_summary(runs), Details.of(runs))


def print_runs(runs: Sequence[Run], *, as_json: bool) -> None:
    if as_json:
        options.print_json(
            {"runs": list(map(run_to_dict, runs)), "summary": summary_document(runs)}
        )
    else:
        print(f"{runs_text(runs)}\n\n{summary_report(runs)}")


def _summary(runs: Sequence[Run]) -> Summary:
    summary = summarise(runs)
    return dataclasses.replace(summary, warnings=(*summary.warnings, *column_hints(runs)))


def _normalised_text(scaled: Mapping[str, Mapping[str, float | None]]) -> str:
    rows = [[label, *map(figure, scores.values())] for label, scores in scaled.items()]
    return table([["Normalised", "SPL", "Success rate", "SLA compliance"], *rows])
