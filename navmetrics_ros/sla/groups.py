"""The SLA state of each group of runs, such as each site."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from math import inf
from typing import Any

from navmetrics_ros.core.groups import CALENDAR, Grouping, GroupKey, groups_document, local_day
from navmetrics_ros.core.run import Run
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.sla.status import FleetStatus, RobotStatus, iso, worst_judged
from navmetrics_ros.store.listed_recent import ListedRecentRuns


@dataclass(frozen=True)
class GroupsStatus:
    """Each group as a fleet of its own. `ungrouped` are robots with an alert and no runs."""

    now_s: float
    by: Grouping
    groups: Mapping[GroupKey, FleetStatus]
    ungrouped: tuple[RobotStatus, ...]

    @property
    def state(self) -> SlaState:
        states = [group.state for group in self.groups.values()]
        return worst_judged(states + [robot.state for robot in self.ungrouped])

    def to_dict(self) -> dict[str, Any]:
        return {
            "time": iso(self.now_s),
            "state": self.state,
            **groups_document(
                self.by.names, {key: group.to_dict() for key, group in self.groups.items()}
            ),
            "ungrouped": [robot.to_dict() for robot in self.ungrouped],
        }


def judge_groups(recent: ListedRecentRuns, rules: Rules, by: Grouping) -> GroupsStatus:
    """An alert is about now, so it counts only in the group of its robot's last run."""
    parts, alerts, ungrouped, groups = recent.split(by), {}, [], {}
    for robot in Monitor(rules).refresh(recent).robots:
        last = [run for _, run in recent.read(recent.latest(robot.name, 1)) if isinstance(run, Run)]
        if last:
            alerts[robot.name, by.key(last[0])] = robot.alerts
        elif robot.alerts:
            ungrouped.append(robot)
    for key, part in parts.items():
        if _is_over(by, key, recent.now_s()):  # or a window of time would hold none of its runs
            ends_s = [entry.ended_s for entry in part.newest(None, 1, recent.now_s()).entries]
            part.as_of_s = min(part.as_of_s, max((s for s in ends_s if s >= 0), default=inf))
        status = Monitor(replace(rules, expected=frozenset())).refresh(part)
        robots = [replace(r, alerts=alerts.get((r.name, key), ())) for r in status.robots]
        robots.sort(key=lambda robot: robot.badness, reverse=True)
        groups[key] = replace(status, robots=tuple(robots))
    return GroupsStatus(recent.now_s(), by, groups, tuple(ungrouped))


def _is_over(by: Grouping, key: GroupKey, now_s: float) -> bool:
    """Whether the group is of another day, week or month than the present one."""
    today = local_day(datetime.fromtimestamp(now_s, timezone.utc), by.zone)
    named = zip(by.names, key, strict=True)
    return any(name in CALENDAR and value != CALENDAR[name](today) for name, value in named)
