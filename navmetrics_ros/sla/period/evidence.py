"""What a source holds on a period: its runs, its robots, their uptime and the exclusions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.groups import CALENDAR, Grouping, GroupKey
from navmetrics_ros.core.jobs import JobKey, job_key, start_s
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.uptime import Uptime
from navmetrics_ros.sla.excused import belongs, excused_by, nearest_runs
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.store.history import History, RunFilter
from navmetrics_ros.store.recent import RobotInfo
from navmetrics_ros.store.term_table import TermTable

MOST_JOBS = 2000


@dataclass(frozen=True)
class PeriodEvidence:
    """The table's groups are by `names`: the robot, then those of `--by` that are no dates."""

    period: JudgedPeriod
    names: Grouping
    table: TermTable
    where: RunFilter
    # The keys of robots with no run that counts. Unknown values are "".
    idle: Sequence[GroupKey]
    # How many robots have heartbeats but no run by which to tell if they meet the filter.
    unplaced: int
    infos: Mapping[str, RobotInfo]
    uptime: Mapping[str, Uptime]
    # Those that touch the period, each with what `excused_by` gives.
    exclusions: Sequence[tuple[Exclusion, Mapping[str, Run | None]]]
    # All the runs of the jobs that have an excluded one, unless those are over MOST_JOBS.
    legs: Mapping[JobKey, Sequence[Run]]
    # As the history's methods and fields of these names give them.
    misdated: Mapping[str, int]
    kept_from_s: float | None
    unreadable: int


def gather(
    history: History,
    infos: Sequence[RobotInfo],
    rules: Rules,
    period: JudgedPeriod,
    by: Grouping,
    table: TermTable,
) -> PeriodEvidence:
    """The history must be filtered to the period. It fills the table. A file has no `infos`."""
    history.check_grouping(by)
    names = Grouping(("robot", *(name for name in by.names if name not in CALENDAR)), by.zone)
    history.fill(table, names)
    uptime = history.uptime(period.since_s, period.end_s)
    working = {key[0] for key in table.groups}
    known = {info.robot for info in infos} or {run.robot for run in history.outlines(["robot"])}
    beating = {robot for robot, own in uptime.items() if own.first_s < period.end_s}
    others = (known | beating | rules.expected) - working - rules.retired
    nearest, unplaced = nearest_runs(history, others, period.end_s), 0
    idle = set(map(names.key, table.excluded)).difference(table.groups)
    for robot in others.difference([key[0] for key in idle]):
        run = nearest.get(robot)
        if not (
            robot in beating or robot in rules.expected or (run and start_s(run) < period.end_s)
        ):
            continue
        if run and belongs(robot, run, history.where):
            idle.add(names.key(run))
        elif not run and (robot in rules.expected or belongs(robot, None, history.where)):
            idle.add((robot, *[""] * (len(names.names) - 1)))
        elif not run and history.where.is_met_by_robot(robot):
            unplaced += 1
    jobs = {job for run in table.excluded if (job := job_key(run))}
    robots = working | {key[0] for key in idle}
    exclusions = [
        (span, excused_by(span, robots, history))
        for span in history.exclusions()
        if span.since < period.until and span.until > period.since
    ]
    return PeriodEvidence(
        period=period,
        names=names,
        table=table,
        where=history.where,
        idle=sorted(idle),
        unplaced=unplaced,
        infos={info.robot: info for info in infos},
        uptime=uptime,
        exclusions=exclusions,
        legs={job: [run for run, _ in history.legs(job)] for job in jobs if len(jobs) <= MOST_JOBS},
        misdated=history.misdated(period.since_s, period.end_s),
        kept_from_s=history.kept_from_s(),
        unreadable=len(history.unreadable),
    )
