"""Why a period's result may yet change, or may lack runs."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from navmetrics_ros.core.spans import merged
from navmetrics_ros.sla.period.evidence import PeriodEvidence
from navmetrics_ros.sla.period.parts import GroupPart, RobotPart
from navmetrics_ros.store.clock import SLACK_S

_MOST_NAMED = 5


def caveats(evidence: PeriodEvidence, parts: Collection[GroupPart]) -> Iterator[str]:
    """Of the robots in these parts alone, since another customer's must not be named."""
    robots = sorted({name for part in parts for name in part.robots})
    period, infos = evidence.period, [evidence.infos[r] for r in robots if r in evidence.infos]
    if not period.is_over:
        yield "the period is not over, so this is the result so far"
    silent = {
        name
        for part in parts
        for name, robot in part.robots.items()
        if robot.time.down and robot.time.down[-1][1] > evidence.uptime[name].last_s
    }
    if silent:
        yield (
            f"nothing has been heard from {_named(sorted(silent))} since an outage began; it "
            "counts as down, which changes if the robot was only offline and catches up"
        )
    if evidence.unplaced:
        yield (
            f"{evidence.unplaced:,} of the source's robots have no run by which to tell whether "
            "they belong here, and are left out; list those that do under `expected`"
        )
    lost = {
        name
        for part in parts
        for name, robot in part.robots.items()
        if _ran_while_down(robot, evidence)
    }
    if lost:
        yield (
            f"runs of {_named(sorted(lost))} began while there was no heartbeat, so heartbeats "
            "were lost or a clock was wrong, and the availability may read low"
        )
    # A robot forwards its oldest runs first.
    behind = [i for i in infos if i.pending and (i.ended_s or 0.0) < period.end_s]
    if behind:
        yield f"runs are still to be forwarded by {_named([info.robot for info in behind])}"
    if refused := [info.robot for info in infos if info.refused]:
        yield f"the source has at some time refused malformed runs of {_named(refused)}"
    if misdated := [robot for robot in robots if robot in evidence.misdated]:
        count = sum(evidence.misdated[robot] for robot in misdated)
        yield (
            f"a wrong clock dated {count:,} of the runs of {_named(misdated)}; "
            "they count in the period of that date, not in the one in which they ran"
        )
    if (kept_s := evidence.kept_from_s) is not None and kept_s > period.since_s:
        day = period.local(min(kept_s, period.now_s)).date()
        yield f"runs may be missing: the source was pruned, and holds none from before {day}"
    if evidence.unreadable:
        yield f"{evidence.unreadable:,} of the stored runs cannot be read, and are left out"


def _ran_while_down(robot: RobotPart, evidence: PeriodEvidence) -> bool:
    gaps = [(start_s + SLACK_S, end_s - SLACK_S) for start_s, end_s in robot.time.down]
    edges_s = np.array(merged(gaps)).ravel()
    starts_s = evidence.table.rows.starts_s
    return bool(gaps) and bool((edges_s.searchsorted(starts_s[robot.rows]) % 2).any())


def _named(robots: Sequence[str]) -> str:
    more = len(robots) - _MOST_NAMED
    names = (robot or "(unnamed)" for robot in robots[:_MOST_NAMED])
    return ", ".join(names) + f" and {more:,} more" * (more > 0)
