"""Gathers the parts of the statement."""

from typing import Any

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present import period_tables as tables
from navmetrics_ros.present.formats import robot_name
from navmetrics_ros.present.period_text import notes_of, robots_words, verdict_words
from navmetrics_ros.present.period_words import VERDICTS, moment_text, period_title
from navmetrics_ros.present.series import key_text
from navmetrics_ros.present.statement.chart import daily_chart
from navmetrics_ros.present.web.page_file import templates_of
from navmetrics_ros.sla.period.judge import GroupResult, PeriodResult
from navmetrics_ros.sla.period.standings import judged
from navmetrics_ros.sla.service_figures import AVAILABILITY, SERVICE_FIGURES
from navmetrics_ros.version import VERSION

MAX_GROUPS = 50
_MOST_ROBOTS = 500
_MOST_ROWS = 100
_MOST_PANELS = 7  # with the runs, they fill a page


def statement_html(result: PeriodResult, settings: Settings, *, only: str, costs: bool) -> str:
    """`only` names the filter. Without `costs`, no price among the `settings` is shown."""
    if len(result.groups) > MAX_GROUPS:
        raise NavmetricsError(f"a statement holds at most {MAX_GROUPS} groups; take coarser names")
    period, rules = result.period, result.rules
    scoring = settings.scoring().items()
    changed = (f"{key}={value}" for key, value in scoring if costs or not key.startswith("cost."))
    environment = templates_of(__package__)
    metrics = {o.metric.name: o.metric for o in rules.all_objectives} | SERVICE_FIGURES
    return environment.get_template("statement.html.j2").render(
        title=period_title(period),
        period=period,
        ends=[moment_text(period, end.timestamp()) for end in (period.since, period.until)],
        rules=rules,
        version=VERSION,
        only=only,
        changed=", ".join(changed),
        state=result.state.value,
        verdict=verdict_words(result),
        notes=notes_of(result),
        metrics=metrics.values(),
        groups=[
            _group(key_text(key) if key else "", group) for key, group in result.groups.items()
        ],
    )


def _group(name: str, group: GroupResult) -> dict[str, Any]:
    status = group.status
    figures = status.fleet.figures
    # The fleet's target is drawn where a figure has two.
    objectives = (*judged(group.rules.robot), *judged(group.rules.fleet))
    targets = {objective.metric.name: objective.target for objective in objectives}
    drawn = {metric.name: metric for metric in (*group.metrics, AVAILABILITY)}
    metrics = [m for m in drawn.values() if figures.values[m.name] is not None][:_MOST_PANELS]
    days = group.days(metrics)
    return {
        "name": name,
        "state": status.state.value,
        "verdict": VERDICTS[status.state],
        "robots_words": robots_words(group),
        "runs": figures.runs,
        "facts": list(tables.service_facts(group)),
        "targets": tables.targets_table(group),
        "chart": daily_chart(days, [(m, targets.get(m.name)) for m in metrics], figures.currency),
        "robots": tables.robots_table(group, _MOST_ROBOTS),
        "other_robots": sorted(robot_name(r.name) for r in status.robots[_MOST_ROBOTS:]),
        "incidents": tables.incidents_table(group, _MOST_ROWS),
        "exclusions": tables.exclusions_table(group),
        "unobserved": tables.unobserved_table(group, _MOST_ROWS),
        "credits": tables.credits_table(group, _MOST_ROWS),
        "credit": tables.credit_text(group),
    }
