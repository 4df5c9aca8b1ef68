"""`navmetrics sla`."""

import argparse

from navmetrics_ros.cli import options
from navmetrics_ros.config import default_store
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.present.sla_text import status_text
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.rules import Rules, read_rules
from navmetrics_ros.store.watched import WatchedSource


def add_watch_options(parser: argparse.ArgumentParser) -> None:
    """SOURCE, --rules and the filters."""
    parser.add_argument(
        "source", metavar="SOURCE", nargs="?", help=f"{options.SOURCE_HELP} (default: the node's)"
    )
    parser.add_argument("--rules", metavar="FILE", help="SLA rules (default: sla.rules_file)")
    options.add_filter_options(parser)


def watch_from(args: argparse.Namespace) -> tuple[WatchedSource, Rules | None]:
    settings = options.settings_from(args)
    path = args.rules or settings.sla.rules_file
    source = args.source or settings.store.path or default_store()
    watched = WatchedSource(source, settings, options.filter_from(args))
    return watched, read_rules(path) if path else None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_watch_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    watched, rules = watch_from(args)
    if rules is None:
        raise SettingsError("name the SLA rules with --rules FILE.yaml")
    with watched.open() as recent:
        status = Monitor(rules).refresh(recent)
    if args.json:
        options.print_json(status.to_dict())
    else:
        print(status_text(status))
    return int(status.state is SlaState.BREACHED)
