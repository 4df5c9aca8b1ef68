"""Two periods of runs, given or found, and what changed between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from navmetrics_ros.analysis.compare.mismatches import mismatches, settings_used
from navmetrics_ros.analysis.explain.change import MetricChange, change_of, first_changed_day
from navmetrics_ros.analysis.run_table import Mask, RunTable
from navmetrics_ros.core.cost.lines import billed_lines
from navmetrics_ros.core.metrics import METRICS, Metric, Unit
from navmetrics_ros.core.periods import Period
from navmetrics_ros.errors import NavmetricsError


class DaySpan(NamedTuple):
    """The days of a period's first and last scored run, and how many it has."""

    first_day: str
    last_day: str
    runs: int


@dataclass(frozen=True)
class TwoPeriods:
    """`after` is None where no day of change was found, and `before` then has all the runs."""

    before: DaySpan
    after: DaySpan | None
    changes: Sequence[MetricChange]
    currency: str
    cost_lines: Sequence[str]
    warnings: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "before": self.before._asdict(),
            "after": self.after and self.after._asdict(),
            "changes": [change.to_dict() for change in self.changes],
        }


def two_periods(
    table: RunTable,
    periods: Sequence[Period] | None,
    metrics: Sequence[Metric] | None = None,
    also: Sequence[str] = (),
) -> TwoPeriods:
    """With no `periods`, the runs are parted at the day on which they changed most.

    With no `metrics`: time, or SPL where runs have no duration, and success if that changed.
    """
    if not len(table):
        raise NavmetricsError("there are no scored runs to explain")
    if (undated := int(np.isnan(table.started_s).sum())) == len(table):
        raise NavmetricsError("periods take dates, and no run has a started_at")
    table = table.only(~np.isnan(table.started_s))
    notes = [f"runs with no started_at are left out: {undated:,}"] * bool(undated)
    timed = not np.isnan(table.values["duration_s"]).all()
    wanted = metrics or [METRICS["duration_s" if timed else "spl"], METRICS["success_rate"]]
    table, after = _given(table, periods) if periods else (table, _found(table, wanted, also))
    prices = [settings.cost for settings in settings_used(table.runs)]
    if len({p.currency for p in prices}) > 1 and any(m.unit is Unit.MONEY for m in wanted):
        raise NavmetricsError("the runs are priced in different currencies; pick one with --where")
    lines = list(dict.fromkeys(line for price in prices for line in billed_lines(price)))
    lines = [line for line in lines if not np.isnan(table.values[line]).all()]
    if not after.any():
        return TwoPeriods(_span(table), None, [], prices[0].currency, lines, notes)
    sides = table.only(~after), table.only(after)
    billed = all(any(run.billed for run in side.runs) for side in sides)
    found = {
        m: change_of(table, after, m, also) if billed or m.unit is not Unit.MONEY else None
        for m in wanted
    }
    known = [change for change in found.values() if change]
    changes = [c for c in known if metrics or c is known[0] or c.causes or c.change.is_shown]
    warnings = [
        *notes,
        *(f"{m.title} is unknown in one period" for m, c in found.items() if not c),
        *mismatches(*(list(dict.fromkeys(side.runs)) for side in sides)),
        *_survivors(changes),
    ]
    return TwoPeriods(
        _span(sides[0]), _span(sides[1]), changes, prices[0].currency, lines, warnings
    )


def _given(table: RunTable, periods: Sequence[Period]) -> tuple[RunTable, Mask]:
    first, second = sorted(period.seconds for period in periods)
    if first[1] > second[0]:
        raise NavmetricsError("the two periods overlap")
    before, after = ((table.started_s >= a) & (table.started_s < b) for a, b in (first, second))
    for runs, which in ((before, "earlier"), (after, "later")):
        if not runs.any():
            raise NavmetricsError(f"the {which} period has no scored runs")
    return table.only(before | after), after[before | after]


def _found(table: RunTable, metrics: Sequence[Metric], also: Sequence[str]) -> Mask:
    days = np.array(table.column("day"))
    if (days == days[0]).all():
        raise NavmetricsError(
            f"all the runs are of {days[0]}; name two times with --periods FROM..TO FROM..TO"
        )
    day = next(filter(None, (first_changed_day(table, metric, also) for metric in metrics)), None)
    return days >= day if day else np.zeros(len(table), dtype=bool)


def _span(table: RunTable) -> DaySpan:
    return DaySpan(min(table.column("day")), max(table.column("day")), len(table))


def _survivors(changes: Sequence[MetricChange]) -> Iterator[str]:
    names = {c.metric.name for c in changes if c.causes or c.change.is_shown}
    if {"duration_s", "success_rate"} <= names:
        yield "time is that of the runs that arrived, and those are not the same share as before"
