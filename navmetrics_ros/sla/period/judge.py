"""Judges a period: one verdict for the fleet, or one for each group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from navmetrics_ros.core.conditions import Condition
from navmetrics_ros.core.groups import CALENDAR, UNGROUPED, Grouping, GroupKey
from navmetrics_ros.core.metrics import Metric
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.spans import Span, length_s, overlap
from navmetrics_ros.sla.groups import GroupsStatus
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.period.caveats import caveats
from navmetrics_ros.sla.period.credits import Credit, credit_of
from navmetrics_ros.sla.period.days import Day, days_of
from navmetrics_ros.sla.period.effects import ExclusionEffect, effects_of
from navmetrics_ros.sla.period.evidence import PeriodEvidence, gather
from navmetrics_ros.sla.period.incidents import Incident, incidents_of
from navmetrics_ros.sla.period.parts import GroupPart, RobotPart, share_out
from navmetrics_ros.sla.period.standings import Scoring
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.sla.status import FleetStatus, RobotStatus
from navmetrics_ros.store.history import History, RunFilter
from navmetrics_ros.store.recent import RobotInfo
from navmetrics_ros.store.watched import WatchedSource

# So many service hours without a run are worth a word, where no heartbeats tell more.
_QUIET_S = 2 * 86400.0


@dataclass(frozen=True)
class GroupResult:
    """The period of one group, or of the whole fleet."""

    part: GroupPart
    # What its runs meet.
    where: RunFilter
    excluded: Sequence[Run]
    rules: Rules
    evidence: PeriodEvidence
    scoring: Scoring
    # Whether the month's fee is for this group alone.
    billed: bool

    @cached_property
    def status(self) -> FleetStatus:
        part, span_s = self.part, length_s(self.part.spans)
        robots = [self._robot(name, robot, span_s) for name, robot in part.robots.items()]
        robots.sort(key=lambda robot: robot.badness, reverse=True)
        fleet = self.scoring.standing(self.rules.fleet, part.tally, part.rows, span_s)
        return FleetStatus(part.spans[-1][1], fleet, tuple(robots))

    def _robot(self, name: str, robot: RobotPart, span_s: float) -> RobotStatus:
        standing = self.scoring.standing(self.rules.robot, robot.tally, robot.rows, span_s)
        seen_s, arrived_s = self.scoring.last_ends_s(robot.rows)
        beats = self.evidence.uptime[name].spans if name in self.evidence.uptime else ()
        signs_s = [seen_s, *(end_s for _, end_s in overlap(beats, self.part.spans)[-1:])]
        info = replace(self.evidence.infos.get(name) or RobotInfo(name), arrived_s=arrived_s)
        seen_s = max(filter(None, signs_s), default=None)
        return RobotStatus(info, standing, seen_s, (), 0, alerts_only=not standing.objectives)

    @property
    def metrics(self) -> list[Metric]:
        """Those that have a target."""
        return list({o.metric.name: o.metric for o in self.rules.all_objectives}.values())

    @cached_property
    def incidents(self) -> list[Incident]:
        return incidents_of(self.part, self.evidence, self.scoring)

    @cached_property
    def effects(self) -> list[ExclusionEffect]:
        return effects_of(self.part, self.where, self.excluded, self.evidence, self.metrics)

    @cached_property
    def credit(self) -> Credit | None:
        return credit_of(self.status, self.rules, billed=self.billed)

    def days(self, metrics: Sequence[Metric]) -> list[Day]:
        return days_of(self.part, self.excluded, self.evidence.period, self.scoring, metrics)

    def quiet_spells(self) -> Iterator[tuple[str, Span]]:
        """Each unobserved robot's longest time without a run, if that is long."""
        excluded_s: dict[str, list[float]] = defaultdict(list)
        for run in self.excluded:
            excluded_s[run.robot] += [run.started_at.timestamp()] if run.started_at else []
        for name, robot in self.part.robots.items():
            if length_s(hours := robot.time.unobserved) >= _QUIET_S:
                starts_s = self.scoring.table.rows.starts_s[robot.rows]
                moments_s = np.sort(np.r_[hours[0][0], starts_s, excluded_s[name], hours[-1][1]])
                moments_s = np.clip(moments_s, hours[0][0], hours[-1][1])
                longest = np.argmax(np.diff(moments_s))
                spell = float(moments_s[longest]), float(moments_s[longest + 1])
                if length_s(overlap(hours, [spell])) >= _QUIET_S:
                    yield name, spell


@dataclass(frozen=True)
class PeriodResult:
    """Without `by`, its one group has the key ()."""

    period: JudgedPeriod
    rules: Rules
    by: Grouping
    groups: Mapping[GroupKey, GroupResult]
    notes: Sequence[str]

    @property
    def status(self) -> FleetStatus | GroupsStatus:
        if not self.by:
            return self.groups[()].status
        groups = {key: group.status for key, group in self.groups.items()}
        return GroupsStatus(self.period.end_s, self.by, groups, ())

    @property
    def state(self) -> SlaState:
        return self.status.state


def judge_source(
    watched: WatchedSource,
    where: RunFilter,
    rules: Rules,
    period: JudgedPeriod,
    by: Grouping = UNGROUPED,
    *,
    every_figure: bool = False,
) -> PeriodResult:
    """The period's ends take the place of the filter's."""
    where, infos = replace(where, since=period.since, until=period.until), []
    if watched.is_database:
        with WatchedSource(watched.source).open() as recent:
            infos = recent.robots()
    with watched.history(where) as history:
        history.check(where.conditions)
        return judge_period(history, infos, rules, period, by, every_figure=every_figure)


def judge_period(
    history: History,
    infos: Sequence[RobotInfo],
    rules: Rules,
    period: JudgedPeriod,
    by: Grouping,
    *,
    every_figure: bool,
) -> PeriodResult:
    """The history must be filtered to the period. A file has no `infos`."""
    scoring = Scoring(rules, period.name, every_figure=every_figure)
    evidence = gather(history, infos, rules, period, by, scoring.table)
    excluded = defaultdict(list)
    for run in scoring.table.excluded:
        excluded[by.key(run)].append(run)
    dated = any(condition.name in CALENDAR for condition in history.where.conditions)
    billed = period.is_month and not by and not dated
    groups, parts = {}, share_out(evidence, rules, by)
    for key, part in parts.items():
        scoring.add_time(part)
        own = (Condition(name, (value,)) for name, value in zip(by.names, key, strict=True))
        where = replace(history.where, conditions=(*history.where.conditions, *own))
        groups[key] = GroupResult(part, where, excluded[key], rules, evidence, scoring, billed)
    return PeriodResult(period, rules, by, groups, list(caveats(evidence, parts.values())))
