"""`navmetrics sla --period`."""

import argparse
import sys
import time
from pathlib import Path

from navmetrics_ros.cli import options, sides, times
from navmetrics_ros.errors import NavmetricsError, SettingsError
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.period_text import period_text
from navmetrics_ros.present.web.page_file import write_whole
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.period.document import period_document
from navmetrics_ros.sla.period.judge import judge_source
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.store.watched import WatchedSource


def run(args: argparse.Namespace, watched: WatchedSource, rules: Rules, rules_path: Path) -> int:
    if args.since or args.until:
        raise NavmetricsError("--period sets both ends; write a range as --period FROM..TO")
    zone = options.zone_from(args)
    period = JudgedPeriod.of(args.period, times.period(args.period, zone), zone, time.time())
    if args.output:
        sides.check_output(args.output, [str(watched.source), str(rules_path)])
    if args.output and not args.costs:
        rules = _without_costs(rules)
    if not rules.all_objectives:
        raise SettingsError(f"{rules_path} has no objective to judge the period by")
    by = options.grouping_from(args)
    result = judge_source(watched, watched.where, rules, period, by, every_figure=args.json)
    if args.output:
        from navmetrics_ros.present.statement.page import statement_html  # slow to load

        page = statement_html(result, watched.settings, only=watched.where.words, costs=args.costs)
        write_whole(args.output, page)
        print(f"Wrote {printable(str(args.output))}", file=sys.stderr)
    if args.json:
        options.print_json(period_document(result))
    else:
        print(period_text(result))
    return int(result.state is SlaState.BREACHED)


def _without_costs(rules: Rules) -> Rules:
    kept = rules.without_money()
    if kept != rules:
        print(
            "The objectives on money are left out; --costs judges and shows them", file=sys.stderr
        )
    return kept
