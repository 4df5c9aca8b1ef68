"""A history of breaches, as one table."""

from datetime import timezone, tzinfo

from navmetrics_ros.present.formats import robot_name, shown
from navmetrics_ros.present.sla_text import causes_text, clock_time, span
from navmetrics_ros.present.tables import Table, as_text
from navmetrics_ros.sla.breaches import Breach, BreachHistory
from navmetrics_ros.sla.rules import bound_of

_HEAD = ("robot", "objective", "began", "ended", "lasted", "worst", "caused by")


def breaches_text(history: BreachHistory, zone: tzinfo = timezone.utc) -> str:
    since = "" if history.since_s is None else f" from {clock_time(history.since_s, zone)}"
    count = f"{len(history.breaches)}, {history.open} still open" if history.breaches else "none"
    headline = f"Breaches{since} until {clock_time(history.now_s, zone)} {zone}: {count}"
    if not (rows := [_row(breach, history.now_s, zone) for breach in history.breaches]):
        return headline
    return f"{headline}\n\n{as_text(Table(_HEAD, rows, (0, 1, 2, 3, 6)))}"


def _row(breach: Breach, now_s: float, zone: tzinfo) -> list[str]:
    objective, metric = breach.objective, breach.objective.metric
    sign = "≥" if bound_of(metric) == "min" else "≤"
    until_s = now_s if breach.ended_s is None else breach.ended_s
    return [
        "(fleet)" if breach.robot is None else robot_name(breach.robot),
        f"{metric.word} {sign} {shown(metric, objective.target, unit=True)}, {objective.window}",
        clock_time(breach.began_s, zone),
        "open" if breach.ended_s is None else clock_time(breach.ended_s, zone),
        "unknown" if breach.began_s < 0 else span(until_s - breach.began_s),
        shown(metric, breach.worst, unit=True),
        causes_text(breach.caused_by[:1], breach.caused_by_count),
    ]
