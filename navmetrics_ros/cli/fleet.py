"""`navmetrics fleet`."""

import argparse
import contextlib
import time

from navmetrics_ros.analysis.sla_monitor import Monitor
from navmetrics_ros.analysis.sla_rules import Rules
from navmetrics_ros.cli.service import period, until_stopped
from navmetrics_ros.cli.sla import add_watch_options, watch_from
from navmetrics_ros.fleet.server import Server
from navmetrics_ros.fleet.service import REFRESH_S, Service
from navmetrics_ros.fleet.site import Site

DEFAULT_PORT = 8642


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_watch_options(parser)
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="default %(default)s; 0 takes a free one"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to bind to (default: this computer only)"
    )
    parser.add_argument(
        "--refresh",
        type=period,
        default=REFRESH_S,
        metavar="SECONDS",
        help="how often to read the source (default %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    feed, rules = watch_from(args)
    with until_stopped(), contextlib.ExitStack() as stack:
        service = Service(feed, Monitor(rules or Rules()), period_s=args.refresh)
        stack.callback(service.close)
        server = Server(args.host, args.port, Site(service).routes)
        stack.callback(server.close)
        print(f"Serving {server.url}/ with /status.json and /metrics. Ctrl-C stops.", flush=True)
        while True:
            time.sleep(1.0)
    return 0
