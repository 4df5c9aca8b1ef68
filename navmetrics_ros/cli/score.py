"""`navmetrics score`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.bags.replay import Scored, replay
from navmetrics_ros.cli import options
from navmetrics_ros.cli.summary import groups_json, print_runs
from navmetrics_ros.core.conditions import conditions
from navmetrics_ros.core.groups import Grouping
from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.run import Point, Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.present.formats import counted
from navmetrics_ros.present.summary_tables import SummaryTables
from navmetrics_ros.present.text import runs_text
from navmetrics_ros.store.history import History, RunFilter, pages
from navmetrics_ros.store.sources import open_history
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.twins import as_stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bags", metavar="BAG", nargs="+", help="a bag's folder, or a bare file")
    options.add_bag_options(parser)
    parser.add_argument("--label", help="the label of these runs")
    parser.add_argument("--store", metavar="FILE", help="add the runs to this store")
    options.add_where_options(parser)
    options.add_by_option(parser, "sum up each in a row")
    options.add_settings_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    flags = {"reference.map_file": args.map, "label": args.label}
    settings = options.settings_from(args).updated({k: v for k, v in flags.items() if v})
    goal, by = options.goal_from(args), options.grouping_from(args)
    where = RunFilter(conditions=conditions(args.where), zone=by.zone)
    runs: dict[str, Run] = {}
    with ExitStack() as stack:
        store = stack.enter_context(Store(args.store, create=True)) if args.store else None
        for path in args.bags:
            scored = scored_bag(path, settings, goal)
            if store and scored.recorded_by:
                scored = replace(scored, runs=as_stored(scored.runs, store, scored.recorded_by))
            runs |= {run.id: run for run in scored.runs}
            if store:
                _note_relabelling(store, scored.runs)
                store.save(scored.runs, scored.maps.values())
    with open_history([History(runs.values(), where)], where) as history:
        if by:
            _print_groups(history, by, as_json=args.json)
        else:
            print_runs(list(history.runs()), as_json=args.json)
    return 0


def _note_relabelling(store: Store, runs: Sequence[Run]) -> None:
    """Whoever scores a bag under a second label may expect the store to hold it twice."""
    labels, history = {run.id: run.label for run in runs}, store.history()
    stored = (run for page in pages(labels) for run, _ in history.find(page))
    if old := [run.label for run in stored if run.label != labels[run.id]]:
        print(
            f"note: this relabels {counted(len(old))} that the store had under {old[0]!r}; "
            "to compare two scorings of one bag, give each its own --store",
            file=sys.stderr,
        )


def _print_groups(history: History, by: Grouping, *, as_json: bool) -> None:
    runs, (whole, groups) = list(history.runs()), estimates(history, by)
    if as_json:
        summary = whole.to_dict() | groups_json(by.names, groups)
        options.print_json({"runs": list(map(run_to_dict, runs)), "summary": summary})
    else:
        print(f"{runs_text(runs)}\n\n{SummaryTables(by.names, whole, groups).text()}")


def scored_bag(path: str, settings: Settings, goal: Point | None) -> Scored:
    """With a progress bar on a terminal."""
    with tqdm(
        desc=Path(path).name, unit=" messages", unit_scale=True, leave=False, disable=None
    ) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        return replay(path, settings, goal=goal, progress=progress)
