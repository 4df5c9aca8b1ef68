"""The tables of a period's result."""

from collections import Counter
from collections.abc import Iterator

from navmetrics_ros.core.metrics import HIGHER, Metric, Unit
from navmetrics_ros.core.spans import length_s
from navmetrics_ros.present.formats import counted, incomplete_note, robot_name, short_id
from navmetrics_ros.present.period_words import (
    VERDICTS,
    hours,
    limit_text,
    moment_text,
    result_text,
    share_text,
)
from navmetrics_ros.present.sla_text import why_not_judged
from navmetrics_ros.present.tables import Table
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState
from navmetrics_ros.sla.period.effects import ExclusionEffect
from navmetrics_ros.sla.period.incidents import CONTACT, DOWN, SILENT
from navmetrics_ros.sla.period.judge import GroupResult
from navmetrics_ros.sla.period.standings import HEADLINE, judged
from navmetrics_ros.sla.rules import Objective
from navmetrics_ros.sla.service_figures import (
    AVAILABILITY,
    JUDGED,
    NOT_OBSERVED,
    ON_RESCUES,
    UTILISATION,
)
from navmetrics_ros.sla.status import Standing

_KINDS = {
    DOWN: "down",
    SILENT: "down, and not heard from since",
    CONTACT: "contact, and drove on",
    "aborted": "rescue: gave up",
    "timeout": "rescue: timed out",
    "collision": "rescue: collided",
}
_MOST_IDS = 5


def limits_of(group: GroupResult, metric: Metric) -> list[float]:
    """The targets and credit limits that its result is held against."""
    own = [o for o in group.rules.all_objectives if o.metric is metric]
    return [limit for o in own for limit in (o.target, *dict(o.credits))]


def figure_text(group: GroupResult, metric: Metric, value: float | None) -> str:
    return result_text(metric, value, limits_of(group, metric))


def target_text(objective: Objective) -> str:
    sign = "≥" if objective.metric.better == HIGHER else "≤"
    return f"{sign} {limit_text(objective.metric, objective.target)}"


def _result(group: GroupResult, verdict: ObjectiveStatus, standing: Standing) -> str:
    metric = JUDGED[verdict.metric]
    between = metric in ON_RESCUES
    if between and verdict.runs and not standing.figures.values["rescues"]:
        return "no rescue"
    text = figure_text(group, metric, verdict.value)
    if metric.unit is Unit.MONEY and verdict.value is not None:
        return f"{text}{'*' * verdict.incomplete} {standing.figures.currency}"
    return text


def targets_table(group: GroupResult) -> Table:
    status, rows, starred = group.status, [], False
    for objective, verdict in zip(judged(group.rules.fleet), status.fleet.objectives, strict=True):
        words = VERDICTS[verdict.state]
        words += f": {why_not_judged(verdict)}" * (verdict.state is SlaState.NO_DATA)
        result = _result(group, verdict, status.fleet)
        rows.append([objective.metric.title, "the fleet", target_text(objective), result, words])
        starred |= verdict.incomplete
    for index, objective in enumerate(judged(group.rules.robot)):
        verdicts = [(robot.standing.objectives[index], robot) for robot in status.robots]
        result, states = "unknown", Counter(verdict.state for verdict, _ in verdicts)
        decided = [pair for pair in verdicts if pair[0].state is not SlaState.NO_DATA]
        if known := [pair for pair in decided or verdicts if pair[0].value is not None] or decided:
            verdict, robot = min(known, key=lambda p: objective.metric.better * (p[0].value or 0.0))
            result = _result(group, verdict, robot.standing)
            among = " of those judged" * (0 < len(decided) < len(verdicts))
            result += f" at worst{among} ({robot_name(robot.name)})" * (len(verdicts) > 1)
            starred |= verdict.incomplete
        words = ", ".join(
            VERDICTS[state] + f" for {states[state]:,}" * (len(verdicts) > 1)
            for state in (SlaState.BREACHED, SlaState.OK, SlaState.NO_DATA)
            if states[state]
        )
        words = words or VERDICTS[SlaState.NO_DATA]
        rows.append([objective.metric.title, "each robot", target_text(objective), result, words])
    legend = [incomplete_note(partly_priced=True)]
    return Table(["Figure", "Of", "Target", "Result", "Verdict"], rows, range(5), legend * starred)


def robot_metrics(group: GroupResult) -> list[Metric]:
    """Those that each robot is judged on, and the usual ones that are known."""
    values = group.status.fleet.figures.values
    usual = [m for m in (*HEADLINE, AVAILABILITY, UTILISATION) if values[m.name] is not None]
    own = [objective.metric for objective in judged(group.rules.robot)]
    return list({metric.name: metric for metric in (*usual, *own)}.values())


def robots_table(group: GroupResult, most: int) -> Table:
    """The worst first, and then the fleet."""
    status, metrics = group.status, robot_metrics(group)
    has_targets = bool(judged(group.rules.robot))

    def row(name: str, verdict: str, standing: Standing) -> list[str]:
        values = standing.figures.values
        missed = {v.metric for v in standing.objectives if v.state is SlaState.BREACHED}
        cells = [figure_text(group, m, values[m.name]) + " ✗" * (m.name in missed) for m in metrics]
        counts = f"{standing.figures.runs:,}", f"{values['rescues']:,}"
        return [name, *[verdict] * has_targets, *counts, *cells]

    rows = [row(robot_name(r.name), VERDICTS[r.state], r.standing) for r in status.robots[:most]]
    rows += [row("(fleet)", "", status.fleet)]
    head = ["Robot", *["Verdict"] * has_targets, "Runs", "Rescues", *(m.title for m in metrics)]
    legend = ["✗ misses its target"] * any(cell.endswith(" ✗") for r in rows for cell in r[1:])
    legend += _more(len(status.robots) - most, "robots, none of them worse")
    return Table(head, rows, range(1 + has_targets), legend)


def _more(count: int, what: str) -> list[str]:
    return [f"And {count:,} more {what}. The JSON form has them all."] * (count > 0)


def service_facts(group: GroupResult) -> Iterator[tuple[str, str]]:
    """The fleet's service figures, each with its title."""
    values = group.status.fleet.figures.values
    for metric in (AVAILABILITY, UTILISATION):
        yield metric.title, figure_text(group, metric, values[metric.name])
    if values[AVAILABILITY.name] is not None:
        yield "Time down", hours(values["down_s"])
    yield NOT_OBSERVED.title, hours(values[NOT_OBSERVED.name])
    yield "Rescues", f"{values['rescues']:,}"
    for metric in ON_RESCUES if values["rescues"] else ():
        yield metric.title, figure_text(group, metric, values[metric.name])


def incidents_table(group: GroupResult, most: int) -> Table:
    """Outages, then the rest. Of too many, the longest and the days with the most rescues."""
    period, every = group.evidence.period, group.incidents
    outages = sorted((i for i in every if i.down_s), key=lambda i: -i.down_s)
    failures = sorted((i for i in every if i.runs), key=lambda i: -i.runs)
    outages = outages[: max(most // 2, most - len(failures))]
    listed, rows = sorted(outages) + sorted(failures[: most - len(outages)]), []
    for start_s, end_s, robot, kind, runs, down_s in listed:
        times = [moment_text(period, start_s), moment_text(period, end_s) * (runs != 1)]
        rows.append(
            [*times, robot_name(robot), _KINDS[kind], counted(runs) if runs else hours(down_s)]
        )
    legend = _more(len(every) - len(rows), "incidents, none of them larger")
    return Table(["From", "To", "Robot", "What", "Extent"], rows, range(4), legend)


def exclusions_table(group: GroupResult) -> Table:
    rows = [[_covers(group, e), e.reason, _taken(e), _changes(group, e)] for e in group.effects]
    return Table(["Covers", "Reason", "Left out", "Had it counted"], rows, range(4))


def _covers(group: GroupResult, effect: ExclusionEffect) -> str:
    if span := effect.span:
        ends = (moment_text(group.evidence.period, end_s) for end_s in span.seconds)
        return ", ".join([" to ".join(ends), *map(str, span.conditions)])
    more = len(effect.runs) - _MOST_IDS
    ids = ", ".join(short_id(run.id) for run in effect.runs[:_MOST_IDS])
    return f"run{'s' * (len(effect.runs) > 1)} {ids}" + f" and {more:,} more" * (more > 0)


def _taken(effect: ExclusionEffect) -> str:
    text = counted(len(effect.runs)) + f" ({counted(effect.rescues, 'rescue')})" * bool(
        effect.rescues
    )
    if effect.excluded_s:
        text += f"; {hours(effect.excluded_s)} of robots' service hours"
    return text + f" ({hours(effect.down_s)} down)" * bool(effect.down_s)


def _changes(group: GroupResult, effect: ExclusionEffect) -> str:
    values, found = group.status.fleet.figures.values, []
    for name, value in effect.if_counted.items():
        then, now = (figure_text(group, JUDGED[name], v) for v in (value, values[name]))
        found += [f"{JUDGED[name].title} {then}, not {now}"] * (then != now)
    return "; ".join(found) or "no visible change"


def unobserved_table(group: GroupResult, most: int) -> Table:
    """The robots with service hours that no heartbeat history covers."""
    period, quiet = group.evidence.period, dict(group.quiet_spells())
    robots = [(name, r.time.unobserved) for name, r in group.part.robots.items()]
    robots = sorted((pair for pair in robots if pair[1]), key=lambda pair: pair[0] not in quiet)
    rows = []
    for name, spans in robots[:most]:
        uptime = group.evidence.uptime.get(name)
        began = uptime and uptime.first_s < period.end_s and moment_text(period, uptime.first_s)
        why = f"its heartbeats begin at {began}" if began else "no heartbeats are recorded"
        if uptime and spans[-1][1] > uptime.last_s:
            why = f"its heartbeats after {moment_text(period, uptime.last_s)} have not arrived"
        if name in quiet:
            why += "; no run from {} to {}".format(*(moment_text(period, s) for s in quiet[name]))
        rows.append([robot_name(name), hours(length_s(spans)), why])
    return Table(["Robot", "Time", "Why"], rows, (0, 2), _more(len(robots) - most, "robots"))


def credits_table(group: GroupResult, most: int) -> Table:
    lines = group.credit.lines if group.credit else ()
    rows = []
    for robot, name, value, limit, rate, share in lines[:most]:
        metric = JUDGED[name]
        past = f"{'under' if metric.better == HIGHER else 'over'} {limit_text(metric, limit)}"
        of = "the fleet" if robot is None else robot_name(robot)
        cells = [metric.title, of, figure_text(group, metric, value), past]
        rows.append([*cells, share_text(rate), share_text(share, 4)])
    head = ["Figure", "Of", "Result", "Tier", "Credit", "Of the whole fee"]
    return Table(head, rows, range(4), _more(len(lines) - most, "credits, all in the total"))


def credit_text(group: GroupResult) -> str:
    if not (credit := group.credit):
        return ""
    text = f"{share_text(credit.share, 4)} of the fee" if credit.share else "none"
    if credit.share and credit.amount is not None and group.rules.monthly_fee:
        fee = f"{group.rules.monthly_fee[0]:,.2f} {credit.currency}"
        text = f"{credit.amount:,.2f} {credit.currency}, {share_text(credit.share, 4)} of {fee}"
    if sum(line.share for line in credit.lines) > credit.share + 1e-9:
        text += ", which is the most that the rules allow"
    if credit.undecided:
        text += f"; {counted(credit.undecided, 'result')} with a credit could not be judged"
    return text
