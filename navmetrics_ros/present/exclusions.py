"""What a source excludes, as text and as JSON."""

import re
from collections.abc import Sequence
from datetime import datetime, tzinfo

from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.run import Run
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.tables import Table, as_text

# Each with the number of runs that it covers.
Spans = Sequence[tuple[Exclusion, int]]


def _iso(moment: datetime | None, zone: tzinfo) -> str | None:
    try:
        return moment.astimezone(zone).isoformat() if moment else None
    except OverflowError:  # within a day of the years 1 and 10,000
        return moment.isoformat() if moment else None


def _time(moment: datetime | None, zone: tzinfo) -> str:
    return re.sub(r"\.\d+", "", _iso(moment, zone) or "unknown").replace("T", " ")


def _where(span: Exclusion) -> str:
    return ", ".join(map(str, span.conditions)) + f" (in {span.zone})" * span.by_day


def span_text(span: Exclusion, zone: tzinfo) -> str:
    where = f", where {_where(span)}" if span.conditions else ""
    return printable(f"{_time(span.since, zone)} to {_time(span.until, zone)}{where}")


def exclusions_text(spans: Spans, runs: Sequence[Run], zone: tzinfo) -> str:
    by_time = [
        (
            *(str(span.number), _time(span.since, zone), _time(span.until, zone)),
            *(_where(span) or "-", f"{count:,}", span.reason),
        )
        for span, count in spans
    ]
    by_id = [(run.id, run.robot, _time(run.started_at, zone), run.excluded or "") for run in runs]
    tables = [
        Table(("span", "since", "until", "where", "runs", "reason"), by_time, (1, 2, 3, 5)),
        Table(("run", "robot", "started", "reason"), by_id, range(4)),
    ]
    return "\n\n".join(as_text(table) for table in tables if table.rows) or "Nothing is excluded."


def exclusions_document(spans: Spans, runs: Sequence[Run], zone: tzinfo) -> dict[str, object]:
    return {
        "spans": [
            {
                "number": span.number,
                "since": _iso(span.since, zone),
                "until": _iso(span.until, zone),
                "where": [
                    f"{each.name}{'!' * each.negated}={value}"
                    for each in span.conditions
                    for value in each.values
                ],
                "timezone": str(span.zone) if span.by_day else None,
                "reason": span.reason,
                "made_at": _iso(span.made_at, zone),
                "runs": count,
            }
            for span, count in spans
        ],
        "runs": [
            {
                "id": run.id,
                "robot": run.robot,
                "started_at": _iso(run.started_at, zone),
                "reason": run.excluded,
            }
            for run in runs
        ],
    }
