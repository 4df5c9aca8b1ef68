"""What went wrong in a period: outages, rescues and contacts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.cost.lines import STRANDED
from navmetrics_ros.core.spans import length_s, overlap, without
from navmetrics_ros.core.terms import RESCUES
from navmetrics_ros.sla.period.evidence import PeriodEvidence
from navmetrics_ros.sla.period.parts import GroupPart
from navmetrics_ros.sla.period.standings import Scoring

# No heartbeat, and since then none at all: the robot may yet report that it was up.
DOWN, SILENT = "down", "silent"
# A collision that did not end its run.
CONTACT = "contact"


class Incident(NamedTuple):
    """One gap in a robot's heartbeats, or its runs of one day that ended in one way."""

    start_s: float
    # For runs, the start of the last.
    end_s: float
    robot: str
    kind: str
    runs: int = 0
    # The service hours that it cost.
    down_s: float = 0.0


def incidents_of(part: GroupPart, evidence: PeriodEvidence, scoring: Scoring) -> list[Incident]:
    return sorted([*_outages(part, evidence), *_failures(part, evidence, scoring)])


def _outages(part: GroupPart, evidence: PeriodEvidence) -> Iterator[Incident]:
    for name, robot in part.robots.items():
        if robot.time.down:
            uptime = evidence.uptime[name]
            for gap in without([(part.spans[0][0], part.spans[-1][1])], uptime.spans):
                if lost := overlap(robot.time.down, [gap]):
                    kind = SILENT if gap[0] >= uptime.last_s else DOWN
                    yield Incident(lost[0][0], lost[-1][1], name, kind, down_s=length_s(lost))


def _failures(part: GroupPart, evidence: PeriodEvidence, scoring: Scoring) -> Iterator[Incident]:
    table, days = scoring.table, len(evidence.period.days)
    robots = [key[0] for key in table.groups]
    rescued = scoring.column(RESCUES)[part.rows] == 1
    touched = scoring.column("collision_rate")[part.rows] == 1
    found = {CONTACT: part.rows[touched & ~rescued]}
    for outcome in STRANDED:
        found[outcome.value] = part.rows[scoring.column(f"outcome:{outcome}")[part.rows] == 1]
    for kind, rows in found.items():
        starts_s = table.rows.starts_s[rows]
        day = np.searchsorted(evidence.period.edges_s[1:-1], starts_s, "right")
        keys = table.rows.groups[rows] * days + day
        order = np.lexsort((starts_s, keys))
        keys, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        ends_s = (starts_s[order[places]].tolist() for places in (firsts, firsts + counts - 1))
        for key, runs, first_s, last_s in zip(keys.tolist(), counts.tolist(), *ends_s, strict=True):
            yield Incident(first_s, last_s, robots[key // days], kind, runs)
