"""A period's result for the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator

from navmetrics_ros.analysis.summary.figures import score_warnings
from navmetrics_ros.present import period_tables as tables
from navmetrics_ros.present.formats import counted, printable, robot_name
from navmetrics_ros.present.period_words import VERDICTS, hours, moment_text, period_title
from navmetrics_ros.present.series import NONE, key_text
from navmetrics_ros.present.sla_text import fleet_trouble
from navmetrics_ros.present.tables import Table, as_text
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.period.judge import GroupResult, PeriodResult
from navmetrics_ros.sla.period.standings import judged

_MOST_ROBOTS = 100
_MOST_LINES = 10


def period_text(result: PeriodResult) -> str:
    period = result.period
    head = f"SLA for {period_title(period)} ({period.zone}): {verdict_words(result)}."
    if result.by:
        states = (group.status.state for group in result.groups.values())
        blocks = [f"{head} Groups: {_counts(states)}", as_text(_groups_table(result))]
    else:
        blocks = list(_blocks(head, result.groups[()]))
    blocks.append("\n".join(printable(f"Note: {note}") for note in notes_of(result)))
    return "\n\n".join(filter(None, blocks))


def verdict_words(result: PeriodResult) -> str:
    so_far = not result.period.is_over and result.state is not SlaState.NO_DATA
    words = VERDICTS[result.state] + " so far" * so_far
    if result.state is not SlaState.OK:
        return words
    statuses = [group.status for group in result.groups.values()]
    robots = [robot for status in statuses for robot in status.robots]
    for what, states in (
        ("group", [s.state for s in statuses]),
        ("robot", [r.state for r in robots]),
    ):
        if lacking := states.count(SlaState.NO_DATA):
            return f"{words}, with too little data for {lacking:,} of {counted(len(states), what)}"
    return words


def notes_of(result: PeriodResult) -> list[str]:
    """With the warnings on scores, each under the name of its group."""
    return [
        *result.notes,
        *(
            f"{key_text(key)}: " * bool(key) + warning
            for key, group in result.groups.items()
            for warning in score_warnings(group.part.tally)
        ),
    ][: len(result.notes) + 2 * _MOST_LINES]


def robots_words(group: GroupResult) -> str:
    robots = group.status.robots
    if not judged(group.rules.robot):
        return f"{len(robots):,}"
    return _counts(robot.state for robot in robots)


def _counts(states: Iterable[SlaState]) -> str:
    counts = Counter(states)
    order = (SlaState.BREACHED, SlaState.OK, SlaState.NO_DATA)
    return ", ".join(f"{counts[s]:,} {VERDICTS[s]}" for s in order if counts[s]) or "none"


def _blocks(head: str, group: GroupResult) -> Iterator[str]:
    yield f"{head} {fleet_trouble(group.status.fleet)}Robots: {robots_words(group)}"
    for table in (tables.targets_table(group), tables.robots_table(group, _MOST_ROBOTS)):
        yield as_text(table) if table.rows else ""
    yield as_text(tables.exclusions_table(group)) if group.effects else ""
    lines = ["; ".join(f"{title} {text}" for title, text in tables.service_facts(group))]
    lines += [f"Service hours: {group.rules.service_hours}"] * bool(
        group.rules.service_hours.shifts
    )
    lines += [f"Service credit: {tables.credit_text(group)}"] * bool(group.credit)
    absences = list(_absences(group))
    more = len(absences) - _MOST_LINES
    lines += absences[:_MOST_LINES] + [f"And {counted(more, 'more such line')}"] * (more > 0)
    yield "\n".join(map(printable, lines))


def _absences(group: GroupResult) -> Iterator[str]:
    def line(robot: str, what: str, *span: float) -> str:
        start, end = (moment_text(group.evidence.period, moment_s) for moment_s in span)
        return f"{robot_name(robot)}: {what} from {start} to {end}"

    for outage in sorted((i for i in group.incidents if i.down_s), key=lambda i: -i.down_s):
        yield line(outage.robot, f"down for {hours(outage.down_s)}", *outage[:2])
    for robot, spell in group.quiet_spells():
        yield line(robot, "no heartbeat history and no run", *spell)


def _groups_table(result: PeriodResult) -> Table:
    groups, rows = result.groups.values(), []
    metrics = {m.name: m for g in groups for m in (*tables.robot_metrics(g), *g.metrics)}
    for key, group in result.groups.items():
        status, values = group.status, group.status.fleet.figures.values
        standings = [status.fleet, *(robot.standing for robot in status.robots)]
        missed = {v.metric for s in standings for v in s.objectives if v.state is SlaState.BREACHED}
        rows.append(
            [
                *(value or NONE for value in key),
                VERDICTS[status.state],
                *(f"{n:,}" for n in (len(status.robots), status.fleet.figures.runs)),
                *(
                    tables.figure_text(group, metric, values[name]) + " ✗" * (name in missed)
                    for name, metric in metrics.items()
                ),
                *[tables.credit_text(group)] * bool(group.credit),
            ]
        )
    head = [*result.by.names, "Verdict", "Robots", "Runs", *(m.title for m in metrics.values())]
    head += ["Credit"] * any(group.credit for group in groups)
    starred = any(cell.endswith(" ✗") for row in rows for cell in row)
    legend = ["✗ the group, or one of its robots, misses its target"] * starred
    return Table(head, rows, range(len(result.by.names) + 1), legend)
