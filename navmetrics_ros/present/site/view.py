"""What a page shows of the fleet: its live state, or a period's verdict with its history."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from navmetrics_ros.core.groups import CALENDAR
from navmetrics_ros.present import sla_text
from navmetrics_ros.present.site.background import LastResult
from navmetrics_ros.present.site.calendar import Calendar
from navmetrics_ros.present.site.layout import Freshness
from navmetrics_ros.present.site.periods import Periods, PeriodShown
from navmetrics_ros.present.site.robot_list import (
    RobotColumn,
    by_name,
    live_columns,
    named,
    period_columns,
)
from navmetrics_ros.present.site.run_lists import RunLists
from navmetrics_ros.present.site.wording import Wording
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.service import Service, Snapshot
from navmetrics_ros.sla.status import FleetStatus, RobotStatus


class HistoryRow(NamedTuple):
    """One period of a history."""

    period: JudgedPeriod
    answer: LastResult[PeriodShown]

    def robot(self, name: str) -> RobotStatus | None:
        return named(self.answer.value.status.robots, name) if self.answer.value else None


@dataclass(frozen=True)
class FleetView:
    """`status` is None while a period has not been judged."""

    say: Wording
    fresh: Freshness
    # The day, week and month that the choice of period leads to.
    offered: Mapping[str, str]
    status: FleetStatus | None = None
    # In the order of their names.
    robots: Sequence[RobotStatus] = ()
    columns: Sequence[RobotColumn] = ()
    robots_judged: bool = True
    period: JudgedPeriod | None = None
    # "day", "week" or "month", or None for a range.
    kind: str | None = "live"
    # Whether the site's own dates leave out a part of the period.
    cut: bool = False
    answer: LastResult[PeriodShown] | None = None
    history: Sequence[HistoryRow] = ()
    # Asks for the runs behind a period's breach of the fleet's own objectives.
    fleet_causes: Callable[[], LastResult[RunLists] | None] | None = None

    def verdict(self, state: SlaState) -> str:
        """A period that has just ended may still have a result from before its end."""
        judged = self.answer.value if self.answer else None
        return self.say.verdict(state, judged.period if judged else None)

    @property
    def has_only_earlier_runs(self) -> bool:
        """As a file of old runs has, whose live state says nothing."""
        if self.period or not self.status or self.status.fleet.figures.runs:
            return False
        return any(r.info.runs > r.info.undated for r in self.robots)

    @property
    def troubled(self) -> list[RobotStatus]:
        """Those in breach, and then those at risk."""
        found = [robot for robot in self.robots if robot.state in sla_text.TROUBLED]
        return sorted(found, key=lambda robot: -robot.state.rank)


def live_view(service: Service, snapshot: Snapshot) -> FleetView:
    watched, status = service.watched, snapshot.status
    calendar = Calendar(watched.where, time.time())
    # The present periods of a file of old runs would be empty.
    seen_s = (robot.seen_s for robot in status.robots if robot.seen_s and robot.seen_s > 0)
    last_s = max(seen_s, default=status.now_s)
    per = sla_text.per_of(*(robot.standing for robot in status.robots))
    columns = live_columns(service.rules.robot, per)
    return FleetView(
        say=Wording(watched.where.zone, status.now_s, watched.has_ended(status.now_s)),
        fresh=Freshness(snapshot.read_s, snapshot.problem),
        offered={kind: calendar.name_at(kind, last_s) for kind in CALENDAR},
        status=status,
        robots=by_name(status.robots),
        columns=[c for c in columns if any(c.value(r.standing) is not None for r in status.robots)],
        robots_judged=any(r.standing.objectives or r.alerts_only for r in status.robots),
    )


def period_view(service: Service, snapshot: Snapshot, periods: Periods, name: str) -> FleetView:
    where, rules = service.watched.where, service.rules
    calendar = Calendar(where, time.time())
    period = calendar.period(name)
    firsts_s = (r.info.first_s for r in snapshot.status.robots if r.info.first_s is not None)
    # A run belongs to the period of its start, which may lie a little before its end.
    around = calendar.around(period, min(firsts_s, default=period.since_s) - 3600)
    history = list(map(HistoryRow, around, periods.verdicts(period, around)))
    answer = next(row.answer for row in history if row.period is period)
    outdated = answer.problem if answer.value else None
    view = FleetView(
        say=Wording(where.zone, period.end_s, past=True, of_period=True),
        fresh=Freshness(answer.read_s, snapshot.problem or outdated),
        offered={kind: calendar.name_at(kind, period.end_s - 1) for kind in CALENDAR},
        robots_judged=bool(rules.robot.objectives or rules.robot.service),
        period=period,
        kind=calendar.kind_of(period),
        cut=calendar.is_cut(period),
        answer=answer,
        history=history,
    )
    if not (verdict := answer.value):
        return view
    return replace(
        view,
        say=replace(view.say, now_s=verdict.period.now_s),
        status=verdict.status,
        robots=by_name(verdict.status.robots),
        columns=period_columns(verdict.metrics, verdict.status.fleet.figures.currency),
        fleet_causes=partial(periods.causes, verdict),
    )
