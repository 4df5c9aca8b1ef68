"""`navmetrics sla`."""

import argparse

from navmetrics_ros.cli import options
from navmetrics_ros.config import default_store
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.present import sla_text as words
from navmetrics_ros.present.text import printable, table
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.rules import Rules, read_rules
from navmetrics_ros.sla.status import FleetStatus
from navmetrics_ros.store.feed import Feed


def add_watch_options(parser: argparse.ArgumentParser) -> None:
    """SOURCE, --rules and the filters."""
    parser.add_argument(
        "source", metavar="SOURCE", nargs="?", help=f"{options.SOURCE_HELP} (default: the node's)"
    )
    parser.add_argument("--rules", metavar="FILE", help="SLA rules (default: sla.rules_file)")
    options.add_filter_options(parser)


def watch_from(args: argparse.Namespace) -> tuple[Feed, Rules | None]:
    settings = options.settings_from(args)
    path = args.rules or settings.sla.rules_file
    source = args.source or settings.store.path or default_store()
    feed = Feed(source, settings, args.since, args.until, args.label)
    return feed, read_rules(path) if path else None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_watch_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    feed, rules = watch_from(args)
    if rules is None:
        raise SettingsError("name the SLA rules with --rules FILE.yaml")
    with feed.open() as ledger:
        status = Monitor(rules).refresh(ledger)
    if args.json:
        options.print_json(status.to_dict())
    else:
        print(status_text(status))
    return int(status.state is SlaState.BREACHED)


def status_text(status: FleetStatus) -> str:
    head = ["robot", "state", "last seen", "window", "runs"]
    head += ["on time", "success", "SPL", "hits", "p95", "cost/run", "jobs/h", "cost/job"]
    scopes = [
        (
            robot.name or "(unnamed)",
            robot.state.words,
            words.ago(robot.seen_s, status.now_s),
            robot.standing,
        )
        for robot in status.robots
    ]
    fleet_state = status.fleet.state.words if status.fleet.objectives else "-"
    rows = [
        [
            *(name, state, seen, standing.figures.window, str(standing.figures.runs)),
            *(words.figure_of(standing, metric) for metric in words.TITLES),
        ]
        for name, state, seen, standing in [*scopes, ("(fleet)", fleet_state, "", status.fleet)]
    ]
    notes = [
        f"{robot.name or '(unnamed)'}: {reason}"
        for robot in status.robots
        for reason in words.reasons(robot, status.now_s)
    ]
    notes += [f"(fleet): {trouble}" for trouble in words.troubles(status.fleet)]
    notes += [f"Note: {warning}" for warning in status.fleet.figures.warnings]
    if any(row[-1].endswith("*") or row[-3].endswith("*") for row in rows):
        notes.append(words.INCOMPLETE)
    blocks = [
        f"SLA: {status.state.words}. {words.headcount(status)}",
        table([head, *rows], left=4),
        "\n".join(map(printable, notes)),
    ]
    return "\n\n".join(filter(None, blocks))
