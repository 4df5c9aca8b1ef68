"""The SLA states of groups, as one table."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from navmetrics_ros.core.metrics import Unit
from navmetrics_ros.present.formats import counted, printable, robot_name
from navmetrics_ros.present.series import NONE, key_text
from navmetrics_ros.present.sla_text import reasons, scope_of, troubles
from navmetrics_ros.present.tables import Table, as_text
from navmetrics_ros.sla.groups import GroupsStatus
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.service_figures import JUDGED
from navmetrics_ros.sla.status import FleetStatus

_MOST_NOTES = 20
_MOST_NAMED = 5


def groups_text(status: GroupsStatus) -> str:
    states = Counter(group.state for group in status.groups.values())
    counts = [f"{states[state]} {state.words}" for state in reversed(SlaState) if states[state]]
    rows = [
        [
            *(value or NONE for value in key),
            group.state.words,
            str(len(group.robots)),
            str(group.counts[SlaState.BREACHED.value]),
            _worst(group, status.now_s),
        ]
        for key, group in status.groups.items()
    ]
    head = [*status.by.names, "state", "robots", "in breach", "worst"]
    notes = [
        f"{robot_name(robot.name)}, in no group: {reasons(robot, status.now_s)[0]}"
        for robot in status.ungrouped
    ]
    notes += _notes(status)
    blocks = [
        f"SLA: {status.state.words}. Groups: {', '.join(counts) or 'none yet'}",
        as_text(Table(head, rows, {*range(len(head) - 3), len(head) - 1})) if rows else "",
        "\n".join(map(printable, notes)),
    ]
    return "\n\n".join(filter(None, blocks))


def _notes(status: GroupsStatus) -> Iterator[str]:
    """What each cost covers and each group's warnings, with the groups unless it is all of them."""
    scopes, warnings = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for key, group in status.groups.items():
        for scope in scope_of(group.fleet) if _judges_money(group) else ():
            scopes[scope].append(key_text(key))
        for warning in group.fleet.figures.warnings:
            warnings[f"Note: {warning}"].append(key_text(key))
    noted = [*scopes.items(), *sorted(warnings.items(), key=lambda item: -len(item[1]))]
    for text, names in noted[:_MOST_NOTES]:
        more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        where = f"{'; '.join(names[:_MOST_NAMED])}{more}: "
        yield where * (len(names) < len(status.groups)) + text
    if rest := noted[_MOST_NOTES:]:
        yield f"And {counted(len(rest), 'more note')}; --json has them all."


def _judges_money(group: FleetStatus) -> bool:
    standings = [group.fleet, *(robot.standing for robot in group.robots)]
    return any(JUDGED[v.metric].unit is Unit.MONEY for s in standings for v in s.objectives)


def _worst(group: FleetStatus, now_s: float) -> str:
    """The first reason for the group's state."""
    if group.state is SlaState.OK:
        return ""
    found = troubles(group.fleet, named=0) if group.fleet.state is group.state else []
    found += [
        f"{robot_name(robot.name)}: {reason}"
        for robot in group.robots
        if robot.state is group.state
        for reason in reasons(robot, now_s, named=0)
    ]
    return found[0] if found else ""
