"""A period's result as JSON: that of the rolling state, and what only a period has."""

from typing import Any

from navmetrics_ros.core.groups import json_name
from navmetrics_ros.sla.period.effects import ExclusionEffect
from navmetrics_ros.sla.period.judge import GroupResult, PeriodResult


def period_document(result: PeriodResult) -> dict[str, Any]:
    document = result.status.to_dict()
    for key, group in result.groups.items():
        (document["groups"][json_name(key)] if result.by else document).update(_own(group))
    period = result.period.to_dict() | {"service_hours": str(result.rules.service_hours)}
    return document | {"period": period, "notes": list(result.notes)}


def _own(group: GroupResult) -> dict[str, Any]:
    iso = group.evidence.period.iso

    def exclusion(effect: ExclusionEffect) -> dict[str, Any]:
        span = effect.span
        return {
            "number": span and span.number,
            "since": span and iso(span.since.timestamp()),
            "until": span and iso(span.until.timestamp()),
            "where": list(map(str, span.conditions)) if span else [],
            "reason": effect.reason,
            "runs": len(effect.runs),
            "run_ids": [run.id for run in effect.runs],
            "rescues": effect.rescues,
            "excluded_s": effect.excluded_s,
            "down_s": effect.down_s,
            "if_counted": effect.if_counted,
        }

    return {
        "incidents": [
            {"robot": robot, "kind": kind, "since": iso(start_s), "until": iso(end_s)}
            | {"runs": runs, "down_s": down_s}
            for start_s, end_s, robot, kind, runs, down_s in group.incidents
        ],
        "exclusions": list(map(exclusion, group.effects)),
        "credit": group.credit and group.credit.to_dict(),
    }
