"""`navmetrics fleet`."""

import argparse
import contextlib
import logging
import time

from navmetrics_ros.cli import options
from navmetrics_ros.cli.service import period, until_stopped
from navmetrics_ros.cli.sla import add_watch_options, watch_from
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.present.site.pages import Site
from navmetrics_ros.present.site.server import Server
from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.sla.service import REFRESH_S, Service

DEFAULT_PORT = 8642


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_watch_options(parser)
    parser.add_argument("--by", help=argparse.SUPPRESS)
    parser.add_argument("--port", type=int, help=f"default {DEFAULT_PORT}; 0 takes a free one")
    parser.add_argument("--host", help="the address to bind to (default: this computer only)")
    parser.add_argument("--map", metavar="MAP.yaml", help="the map of runs whose source kept none")
    parser.add_argument(
        "--node", action="store_true", help="as the node fleet_monitor: fill SOURCE from ROS"
    )
    parser.add_argument(
        "--refresh",
        type=period,
        default=REFRESH_S,
        metavar="SECONDS",
        help="how often to read the source (default %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    if args.by is not None:
        raise SettingsError(
            "the page lists robots, not groups; serve one group with --where NAME=VALUE, "
            "or judge each with `navmetrics sla --by`"
        )
    if args.node:
        return _run_node(args)
    watched, rules = watch_from(args, followed=True)
    metrics, grid = watched.settings.metrics, None
    if args.map:
        grid = load_map(args.map, keep_unknown=watched.settings.reference.keep_unknown)
    with until_stopped(), contextlib.ExitStack() as stack:
        for warning in grid.warnings if grid else ():
            logging.getLogger(__name__).warning("%s", warning)
        service = Service(watched, Monitor(rules or Rules()), period_s=args.refresh)
        stack.callback(service.close)
        port = (metrics.port or DEFAULT_PORT) if args.port is None else args.port
        server = Server(args.host or metrics.host, port, Site(service, grid=grid).routes)
        stack.callback(server.close)
        print(f"Serving {server.url}/ with /status.json and /metrics. Ctrl-C stops.", flush=True)
        while True:
            time.sleep(1.0)
    return 0


def _run_node(args: argparse.Namespace) -> int:
    from navmetrics_ros.ros.fleet_monitor import run_monitor

    if args.since or args.until or args.label or args.where:
        raise SettingsError("the node takes every run; filter with a second `navmetrics fleet`")
    if args.map:
        raise SettingsError("the node gets each robot's map from its evaluator; leave out --map")
    given = {
        "store.path": args.source,
        "sla.rules_file": args.rules,
        "metrics.port": args.port,
        "metrics.host": args.host,
    }
    chosen = {key: value for key, value in given.items() if value is not None}
    run_monitor(args.ros_args, options.chosen_from(args) | chosen)
    return 0
