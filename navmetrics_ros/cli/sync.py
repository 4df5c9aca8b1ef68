"""`navmetrics sync`."""

import argparse
import json
import sys
import threading
import time
from pathlib import Path

from navmetrics_ros.cli import options
from navmetrics_ros.cli.service import period, until_stopped
from navmetrics_ros.config import default_store
from navmetrics_ros.errors import StoreError
from navmetrics_ros.replication.sync import Pace, forward_once, keep_forwarding, prepare
from navmetrics_ros.store.postgres.database import name_of
from navmetrics_ros.store.sources import is_postgres
from navmetrics_ros.store.sqlite import Store

_LAST_TRY_S = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", nargs="?", help="default: the node's store")
    parser.add_argument("url", metavar="URL", help="postgresql://USER@HOST/DATABASE, no password")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--once", action="store_true", help="catch up, then exit")
    mode.add_argument(
        "--init", action="store_true", help="create or upgrade the tables, as their owner"
    )
    parser.add_argument(
        "--interval",
        type=period,
        metavar="SECONDS",
        help="between contacts, also in an outage (default: within 5 s of news, and else 40 s)",
    )
    options.add_settings_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if not is_postgres(args.url) or is_postgres(args.store or ""):
        raise StoreError("give the store first, and then a URL that starts with postgresql://")
    target = name_of(args.url)
    path = Path(
        args.store or options.settings_from(args).store.path or default_store()
    ).expanduser()
    if args.init:
        prepare(args.url)
        print(json.dumps({"target": target}) if args.json else f"{target} is ready.")
        return 0
    if args.once:
        return _once(path, args.url, args.json)
    if path.exists() and path.stat().st_size:
        Store(path).close()  # waiting would not turn another kind of file into a store
    # In a thread, because a signal does not interrupt libpq while it waits on a dead link.
    stop = threading.Event()
    pace = Pace(args.interval, args.interval) if args.interval else Pace()
    worker = threading.Thread(
        target=keep_forwarding, args=(path, args.url, pace, stop), daemon=True
    )
    with until_stopped():
        worker.start()
        while worker.is_alive():
            time.sleep(0.5)
        raise StoreError("forwarding stopped")
    stop.set()
    worker.join(_LAST_TRY_S)
    return 0


def _once(path: Path, url: str, as_json: bool) -> int:
    report = forward_once(path, url)
    if report.denied:
        raise StoreError("; ".join(report.problems()))
    for problem in report.problems():
        print(f"navmetrics: {problem}", file=sys.stderr)
    if as_json:
        options.print_json({"sent": report.sent, "refused": len(report.refused)})
    else:
        print(f"Runs sent to {name_of(url)}: {report.sent}, refused: {len(report.refused)}")
    return 0
