"""`navmetrics prune`."""

import argparse
import dataclasses
import math

from navmetrics_ros.cli import options
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.present.formats import printable
from navmetrics_ros.store.pruning import Pruned
from navmetrics_ros.store.sources import prune


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a store or a postgresql:// URL")
    parser.add_argument(
        "--tracks-before", type=options.moment, metavar="WHEN", help="a date, or an age such as 30d"
    )
    parser.add_argument(
        "--runs-before", type=options.moment, metavar="WHEN", help="likewise, for whole runs"
    )
    parser.add_argument("--dry-run", action="store_true", help="count, and delete nothing")
    parser.add_argument(
        "--standalone", action="store_true", help="prune a store that is forwarded nowhere"
    )
    parser.add_argument(
        "--forget",
        metavar="TARGET",
        help="stop keeping runs for a database or monitor that is gone",
    )
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    moments = (args.runs_before, args.tracks_before)
    if not (any(moments) or args.forget):
        raise SettingsError("say what to prune: --tracks-before 30d, --runs-before 365d, or both")
    if args.forget and args.dry_run:
        raise SettingsError("--forget has no dry run")
    runs_s, tracks_s = (moment.timestamp() if moment else -math.inf for moment in moments)
    pruned = prune(
        args.source,
        runs_s=runs_s,
        tracks_s=tracks_s,
        dry_run=args.dry_run,
        standalone=args.standalone,
        forget=args.forget,
    )
    if args.json:
        options.print_json(dataclasses.asdict(pruned))
    else:
        print(_text(pruned, args.dry_run))
    return 0


def _text(pruned: Pruned, dry_run: bool) -> str:
    verb = "Would delete" if dry_run else "Deleted"
    text = f"{verb} {pruned.runs} runs, and the tracks of {pruned.tracks} more."
    for run_id, reason in pruned.unreadable.items():
        text += "\n" + printable(f"Kept the unreadable run {run_id!r}: {reason}")
    if not pruned.unsynced:
        return text
    why = "this store has not been synced. If it never will be, add --standalone."
    if pruned.targets:
        why = f"not yet confirmed by all of: {printable(', '.join(pruned.targets))}"
    return f"{text}\nKept {pruned.unsynced} old runs whole: {why}"
