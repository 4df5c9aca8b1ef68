"""`navmetrics sla`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from datetime import timezone
from pathlib import Path

from navmetrics_ros.cli import options, sla_period
from navmetrics_ros.cli.sla_history import show_history
from navmetrics_ros.config import default_store
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.present.sla_groups_text import groups_text
from navmetrics_ros.present.sla_text import status_text
from navmetrics_ros.sla.groups import GroupsStatus, judge_groups
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.rules import Rules, read_rules
from navmetrics_ros.sla.service_figures import UTILISATION
from navmetrics_ros.sla.status import FleetStatus
from navmetrics_ros.store.watched import WatchedSource


def add_watch_options(parser: argparse.ArgumentParser) -> None:
    """SOURCE, --rules and the filters."""
    parser.add_argument(
        "source", metavar="SOURCE", nargs="?", help=f"{options.SOURCE_HELP} (default: the node's)"
    )
    parser.add_argument("--rules", metavar="FILE", help="SLA rules (default: sla.rules_file)")
    options.add_filter_options(parser)
    parser.set_defaults(timezone=None)  # so that the rules may name one


def watch_from(
    args: argparse.Namespace, *, followed: bool = False
) -> tuple[WatchedSource, Rules | None]:
    settings = options.settings_from(args)
    path = args.rules or settings.sla.rules_file
    source = args.source or settings.store.path or default_store()
    rules = read_rules(path) if path else None
    args.timezone = args.timezone or (rules and rules.zone) or timezone.utc
    where = options.filter_from(args)
    if rules:
        expected = frozenset(filter(where.is_met_by_robot, rules.expected))
        rules = replace(rules, expected=expected, zone=where.zone)
    return WatchedSource(source, settings, where, followed=followed), rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_watch_options(parser)
    options.add_by_option(parser, "judge each on its own")
    when = parser.add_mutually_exclusive_group()
    when.add_argument(
        "--history",
        action="store_true",
        help="list every breach: its times, and the runs behind it",
    )
    when.add_argument(
        "--period",
        help="judge all the runs of a month (2026-10), a week (2026-W41), a day, or FROM..TO",
    )
    parser.add_argument(
        "-o", "--output", type=_page, metavar="FILE.html", help="write the period's statement"
    )
    parser.add_argument(
        "--costs", action="store_true", help="put the objectives on money in the statement"
    )
    options.add_json_option(parser)


def _page(text: str) -> Path:
    if Path(text).suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError(f"{text!r} must end in .html; a browser prints it to PDF")
    return Path(text).expanduser()


def run(args: argparse.Namespace) -> int:
    watched, rules = watch_from(args)
    if rules is None:
        raise SettingsError("name the SLA rules with --rules FILE.yaml")
    if args.period is not None:
        path = Path(args.rules or watched.settings.sla.rules_file).expanduser()
        return sla_period.run(args, watched, rules, path)
    if args.output or args.costs:
        raise SettingsError("a statement is of a period; name one, as in --period 2026-10")
    if args.history:
        return show_history(args, watched, rules)
    status: FleetStatus | GroupsStatus
    if by := options.grouping_from(args):
        status = judge_groups(watched.listed(by), rules, by)
    else:
        with watched.open() as recent:
            status = Monitor(rules).refresh(recent)
    notes = list(_unjudged(watched, rules, status))
    if args.json:
        options.print_json(status.to_dict() | {"notes": notes})
    else:
        past = watched.where.zone if watched.has_ended(status.now_s) else None
        print(status_text(status, past) if isinstance(status, FleetStatus) else groups_text(status))
        print("".join(f"Note: {note}\n" for note in notes), end="")
    return int(status.state is SlaState.BREACHED)


def _unjudged(
    watched: WatchedSource, rules: Rules, status: FleetStatus | GroupsStatus
) -> Iterator[str]:
    """A rolling state must not pass for the verdict on a range."""
    if any(objective.metric is UTILISATION for objective in rules.all_objectives):
        yield "the utilisation is judged only over a period; use --period"
    if not watched.where.by_time:
        return
    with watched.history(watched.where) as history:
        runs = history.tally().count("success_rate")
    fleets = list(status.groups.values()) if isinstance(status, GroupsStatus) else [status]
    standings = [s for f in fleets for s in (f.fleet, *(robot.standing for robot in f.robots))]
    seen = [sum(f.fleet.figures.runs for f in fleets)] * bool(rules.fleet.objectives)
    if rules.robot.objectives:
        seen.append(sum(r.standing.figures.runs for f in fleets for r in f.robots))
    how = "for a verdict on all of the range, use --period FROM..TO, or --period 2026-10"
    if min(seen, default=runs) < runs:
        yield f"this judges only the last {min(seen):,} of the range's {runs:,} scored runs; {how}"
    elif any(v.held or v.window != s.figures.window for s in standings for v in s.objectives):
        yield f"this is the state of the rolling windows at the end of the range; {how}"
