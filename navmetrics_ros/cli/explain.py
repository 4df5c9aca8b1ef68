"""`navmetrics explain`."""

import argparse
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from navmetrics_ros.analysis.explain.findings import findings_of, unknowns_of
from navmetrics_ros.analysis.explain.losses import price_of_a_second
from navmetrics_ros.analysis.explain.overview import overviews_of
from navmetrics_ros.cli import options
from navmetrics_ros.cli.times import period
from navmetrics_ros.core.groups import CALENDAR, Grouping, groups_document
from navmetrics_ros.core.periods import Period
from navmetrics_ros.core.record import PLOT_FIELDS, run_to_dict
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.blocks import blocks_text
from navmetrics_ros.present.explain_groups import overviews_table
from navmetrics_ros.present.explain_text import overview_text, run_lines, run_text
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.tables import as_text
from navmetrics_ros.store.history import ALL_RUNS, History, RunFilter
from navmetrics_ros.store.sources import is_postgres, open_history
from navmetrics_ros.store.sqlite.file import is_ours

_BAG_FILE = re.compile(r"metadata\.yaml|.*\.(mcap|db3|bag)(\.zstd?)?", re.IGNORECASE)
_RANDOM_ID = re.compile(r"[0-9a-f]{4,32}")
_MOST_NAMED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [SOURCE ...] [RUN_ID] [options]"
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="*",
        help=f"a bag, {options.SOURCE_HELP} (default: the node's store). "
        "A last word that names no file is a RUN_ID, or the start of one",
    )
    parser.add_argument("--run", metavar="RUN_ID", help="for an id that is also a file's name")
    when = parser.add_mutually_exclusive_group()
    when.add_argument(
        "--change", action="store_true", help="find the day on which the runs changed, and say why"
    )
    when.add_argument(
        "--periods",
        nargs=2,
        metavar=("BEFORE", "AFTER"),
        help="say what changed between these: each 2026-10, 2026-W41, a day, or FROM..TO",
    )
    parser.add_argument(
        "--metric",
        action="append",
        help="the metric whose change to explain (default: time, and success if it changed)",
    )
    options.add_by_option(parser, "a row for each; with --change or --periods, also suspect these")
    options.add_bag_options(parser)
    options.add_filter_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    run_id = args.run
    if run_id is None and args.sources and _is_run_id(args.sources):
        run_id = args.sources.pop()
    sources = options.sources_from(args)
    if (args.map or args.goal) and not any(map(_is_bag, sources)):
        raise NavmetricsError("--map and --goal are for a bag, and no SOURCE is one")
    by, changed = options.grouping_from(args), args.change or args.periods
    if run_id is not None and (by or changed):
        raise NavmetricsError("one run has no groups or periods; drop its id, or that option")
    if args.metric and not changed:
        raise NavmetricsError("--metric goes with --change or --periods")
    periods = args.periods and [period(text, by.zone) for text in args.periods]
    where = options.filter_from(args)
    where = _narrowed(where, periods) if periods else where
    opened = [_scored(source, args) if _is_bag(source) else source for source in sources]
    with open_history(opened, where, options.settings_from(args)) as history:
        history.check_grouping(by)
        if run_id is not None:
            found = _one_run(history, run_id)
            text, document = run_text(found), _run_document(found)
        else:
            text, document = _change(history, by, periods, args) if changed else _many(history, by)
            document["warnings"] = [*document["warnings"], *history.notes()]
    if args.json:
        options.print_json(document)
    else:
        print(text)
    return 0


def _many(history: History, by: Grouping) -> tuple[str, dict[str, Any]]:
    whole, groups = overviews_of(history.runs(), by)
    tables = [as_text(overviews_table(by.names, groups))] if groups else []
    grouped = groups_document(by.names, {key: own.to_dict() for key, own in groups.items()})
    return "\n\n".join([*tables, overview_text(whole)]), whole.to_dict() | (grouped if by else {})


def _change(
    history: History, by: Grouping, periods: list[Period] | None, args: argparse.Namespace
) -> tuple[str, dict[str, Any]]:
    # These load scipy, which one run and an overview have no use for.
    from navmetrics_ros.analysis.compare.margins import metric_named
    from navmetrics_ros.analysis.explain.periods import two_periods
    from navmetrics_ros.analysis.run_table import RunTable
    from navmetrics_ros.present.change_text import periods_blocks

    if unfit := [name for name in by.names if name in CALENDAR or name == "outcome"]:
        raise NavmetricsError(f"{unfit[0]} cannot be the group that changed; drop it from --by")
    names = (name.strip().lower() for text in args.metric or () for name in text.split(","))
    metrics = list(map(metric_named, dict.fromkeys(names)))
    table = RunTable.of(history.runs(), Grouping((), by.zone))
    found = two_periods(table, periods, metrics, by.names)
    return blocks_text(periods_blocks(found)), found.to_dict()


def _narrowed(where: RunFilter, periods: list[Period]) -> RunFilter:
    """So that a store reads no more than the periods span."""
    starts, ends = zip(*periods, strict=True)
    since = None if where.since or None in starts else min(starts)
    until = None if where.until or None in ends else max(ends)
    return replace(where, since=since or where.since, until=until or where.until)


def _is_run_id(words: list[str]) -> bool:
    """Alone, only what looks like an id is one: anything else is a mistyped file."""
    last = words[-1]
    if is_postgres(last) or "://" in last or "password=" in last:  # never to be repeated
        return False
    try:
        if last and Path(last).expanduser().exists():
            return False
    except (OSError, RuntimeError):  # too long for a file's name, or no user's home
        pass
    return len(words) > 1 or bool(_RANDOM_ID.fullmatch(last))


def _is_bag(source: str) -> bool:
    if is_postgres(source):
        return False
    path = Path(source).expanduser()
    named = path.is_file() and bool(_BAG_FILE.fullmatch(path.name))
    return path.is_dir() or (named and not is_ours(path))


def _scored(bag: str, args: argparse.Namespace) -> History:
    from navmetrics_ros.cli.score import scored_bag  # only a bag needs the packages that read one

    settings = options.settings_from(args)
    settings = settings.updated({"reference.map_file": args.map} if args.map else {})
    runs = scored_bag(bag, settings, options.goal_from(args)).runs
    return History(runs, options.filter_from(args))


def _one_run(history: History, run_id: str) -> Run:
    named, typed = history.named(run_id), repr(run_id[:100])
    first = next(named, None) if run_id else None
    if first is None:
        among = "" if history.where == ALL_RUNS else ", among the runs that pass the filters"
        raise NavmetricsError(f"{typed} is neither a file nor the start of a run's id{among}")
    if first.id == run_id or not (others := list(islice(named, _MOST_NAMED))):
        return first
    ids = [printable(run.id[:100]) for run in (first, *others)]
    more = " and more" * (len(ids) > _MOST_NAMED)
    raise NavmetricsError(
        f"several runs' ids start with {typed}: {', '.join(ids[:_MOST_NAMED])}{more}"
    )


def _run_document(run: Run) -> dict[str, Any]:
    record = {name: value for name, value in run_to_dict(run).items() if name not in PLOT_FIELDS}
    return record | {
        "explanation": run_lines(run),
        "findings": [finding.to_dict() for finding in findings_of(run)],
        "unknown": dict(unknowns_of(run)),
        "cost_per_s": price_of_a_second(run),
        "currency": settings_with(run.settings).cost.currency,
    }
