"""`navmetrics exclude`."""

import argparse

from navmetrics_ros.core.record import RUN_CHECKS, checked
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.store.sources import exclude


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a store or a postgresql:// URL")
    parser.add_argument("ids", metavar="RUN_ID", nargs="+")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--reason", metavar="TEXT", help="why; it is kept with the run")
    action.add_argument("--undo", action="store_true", help="count the runs again")


def run(args: argparse.Namespace) -> int:
    reason = None if args.undo else args.reason.strip()
    if reason == "":
        raise SettingsError("--reason must say why")
    for fields in ({"excluded": reason}, *({"id": run_id} for run_id in args.ids)):
        checked(fields, RUN_CHECKS)
    exclude(args.source, args.ids, reason)
    print(f"Runs {'counted again' if args.undo else 'excluded'}: {len(set(args.ids))}")
    return 0
