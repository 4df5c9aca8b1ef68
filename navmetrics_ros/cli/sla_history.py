"""`navmetrics sla --history`."""

import argparse

from navmetrics_ros.cli import options
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.present.breaches_text import breaches_text
from navmetrics_ros.sla.breaches import breach_history
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.sla.service_figures import SERVICE_FIGURES
from navmetrics_ros.store.watched import WatchedSource

_NOT_LISTED = (
    "objectives on availability and rescues are not listed, but --period lists the incidents"
)


def show_history(args: argparse.Namespace, watched: WatchedSource, rules: Rules) -> int:
    """Print the breaches. The exit code is 1 if one is still open."""
    if args.by:
        raise SettingsError("--history lists robots, not groups; pick one with --where NAME=VALUE")
    if not (rules.robot.objectives or rules.fleet.objectives):
        raise SettingsError(f"--history needs an objective on a metric; {_NOT_LISTED}")
    history, notes, breached = breach_history(watched, rules), [], 0
    if rules.robot.service or rules.fleet.service:
        with watched.open() as recent:
            status = Monitor(rules).refresh(recent)
        standings = status.fleet, *(robot.standing for robot in status.robots)
        states = [v.state for s in standings for v in s.objectives if v.metric in SERVICE_FIGURES]
        breached = states.count(SlaState.BREACHED)
        notes.append(f"{_NOT_LISTED}. In breach on those at the end: {breached:,}")
    if args.json:
        options.print_json(history.to_dict() | {"notes": notes})
    else:
        print(breaches_text(history, watched.where.zone), *(f"Note: {n}" for n in notes), sep="\n")
    return int(history.open + breached > 0)
