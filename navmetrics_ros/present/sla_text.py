"""An SLA state in words, for the terminal, the page and the diagnostics."""

from collections.abc import Sequence
from datetime import datetime, timezone, tzinfo

from navmetrics_ros.core.metrics import METRICS, Figure, Unit
from navmetrics_ros.present.formats import (
    Per,
    cost_scope,
    counted,
    incomplete_note,
    money,
    printable,
    robot_name,
    shown,
)
from navmetrics_ros.present.period_words import limit_text, result_text
from navmetrics_ros.present.tables import Table, as_text
from navmetrics_ros.sla.jobs import JOB_FIGURES
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState
from navmetrics_ros.sla.service_figures import JUDGED, SERVICE_FIGURES
from navmetrics_ros.sla.status import FleetStatus, RobotStatus, Standing
from navmetrics_ros.store.clock import SLACK_S

COLUMNS = (*(metric for metric in METRICS.values() if not metric.minor), *JOB_FIGURES[:2])
_SCALED = {"cost_per_run": "runs", "cost_per_job": "jobs"}
TROUBLED = (SlaState.BREACHED, SlaState.AT_RISK)
_NAMED_CAUSES = 3
LEVELS = {SlaState.OK: 0, SlaState.NO_DATA: 0, SlaState.AT_RISK: 1, SlaState.BREACHED: 2}


def per_of(*standings: Standing) -> Per:
    """The number of runs and jobs that these standings' costs are shown for."""
    return Per.fitting(*(s.figures.values[name] for s in standings for name in _SCALED))


def title_of(figure: Figure, per: Per) -> str:
    return per.title(figure.title) if figure.name in _SCALED else figure.title


def _word_of(figure: Figure, per: Per) -> str:
    if per.runs == 1 or figure.name not in _SCALED:
        return figure.word
    return f"cost/{per.runs:,} {_SCALED[figure.name]}"


def figure_of(standing: Standing, figure: Figure, per: Per) -> str:
    """One of the window's figures, starred where it is money that lacks a line."""
    value = standing.figures.values[figure.name]
    if figure.unit is Unit.MONEY:
        scaled = per.scaled(value) if figure.name in _SCALED else value
        return money(scaled, standing.figures.missing)
    return shown(figure, value, unit=True)


def scope_of(standing: Standing) -> list[str]:
    """A sentence on what its cost covers, if it has one."""
    lines = standing.figures.cost_lines
    return [] if lines is None else [f"Cost covers {cost_scope(lines)}."]


def star_note(status: FleetStatus) -> str:
    every = [status.fleet.figures, *(robot.standing.figures for robot in status.robots)]
    return incomplete_note(any(set(f.missing) & set(f.cost_lines or ()) for f in every))


def value_of(verdict: ObjectiveStatus) -> str:
    if figure := SERVICE_FIGURES.get(verdict.metric):
        lasted = verdict.value is None and verdict.state is SlaState.OK
        return "no rescue" if lasted else result_text(figure, verdict.value, [verdict.target])
    metric = METRICS[verdict.metric]
    text = shown(metric, verdict.value, unit=True)
    on_target = text == shown(metric, verdict.target, unit=True)
    return result_text(metric, verdict.value, [verdict.target]) if on_target else text


def span(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(0.0, seconds):.0f} s"


def ago(moment_s: float | None, now_s: float) -> str:
    return "unknown" if moment_s is None or moment_s < 0 else f"{span(now_s - moment_s)} ago"


def target_of(verdict: ObjectiveStatus) -> str:
    figure = JUDGED[verdict.metric]
    if figure.name in SERVICE_FIGURES:
        target = limit_text(figure, verdict.target)
    else:
        target = shown(figure, verdict.target, unit=True)
    return f"{'≥' if verdict.bound == 'min' else '≤'} {target}"


def clock_time(moment_s: float, zone: tzinfo = timezone.utc) -> str:
    if moment_s < 0:  # a row with no date
        return "unknown"
    return f"{datetime.fromtimestamp(moment_s, zone):%Y-%m-%d %H:%M:%S}"


def causes_text(ids: Sequence[str], count: int) -> str:
    if not count:
        return "no single run"
    more = f" and {count - len(ids)} more" * (count > len(ids))
    return f"{counted(count, 'run')}: {', '.join(ids)}{more}"


def origin_text(verdict: ObjectiveStatus, named: int) -> str:
    """Since when an objective is in breach and, unless `named` is 0, through which runs."""
    parts = [
        f"{words} {clock_time(at_s)} UTC"
        for words, at_s in (("since", verdict.since_s), ("since before", verdict.since_before_s))
        if at_s is not None and at_s >= 0
    ]
    if verdict.caused_by and named:
        parts.append(f"caused by {causes_text(verdict.caused_by[:named], verdict.caused_by_count)}")
    return ", ".join(parts)


def why_not_judged(verdict: ObjectiveStatus) -> str:
    if not verdict.min_runs:
        return "too little was observed"
    if verdict.runs >= verdict.min_runs:
        return "too little driving to tell"
    return f"{verdict.runs} of {verdict.min_runs} runs"


def why_held(verdict: ObjectiveStatus) -> str:
    """Why the state is not the one that the figure alone would give."""
    if verdict.runs < verdict.min_runs:
        return f"only {why_not_judged(verdict)} are left in the window, so the last verdict stands"
    if verdict.state is SlaState.BREACHED:
        return "back on target, but not yet by a wide margin or for half a window"
    return "doing better, but not yet by a wide margin or for half a window"


def verdict_text(verdict: ObjectiveStatus, named: int = _NAMED_CAUSES) -> str:
    title = JUDGED[verdict.metric].title
    if verdict.state is SlaState.NO_DATA:
        return f"{title}: not enough data, {why_not_judged(verdict)}"
    text = (
        f"{title} {value_of(verdict)} (target {target_of(verdict)} "
        f"over {verdict.window}): {verdict.state.words}"
    )
    if verdict.incomplete:
        text += ", on incomplete costs"
    if verdict.held:
        text += f"; {why_held(verdict)}"
    elif verdict.state is SlaState.AT_RISK:
        text += (
            f", {verdict.budget_used or 0:.0%} of the budget used, "
            f"burning at {verdict.burn_rate or 0:.1f}×"
        )
    return "; ".join(filter(None, (text, origin_text(verdict, named))))


def troubles(standing: Standing, named: int = _NAMED_CAUSES) -> list[str]:
    """The objectives that are not ok, worst first."""
    verdicts = sorted(standing.objectives, key=lambda verdict: -verdict.state.rank)
    if verdicts and all(verdict.state is SlaState.NO_DATA for verdict in verdicts):
        return [f"not enough data: {why_not_judged(verdicts[0])}"]
    return [verdict_text(v, named) for v in verdicts if v.state is not SlaState.OK]


def alerts_of(robot: RobotStatus, now_s: float) -> list[str]:
    """A line for each of its alerts, in their order."""
    info, lines = robot.info, []
    if "silent" in robot.alerts:
        lines.append(
            "never seen" if robot.seen_s is None else f"silent for {span(now_s - robot.seen_s)}"
        )
        if now_s - (info.synced_s or 0.0) < SLACK_S:
            lines[-1] += ": its sync is in touch, but its evaluator is not running"
    if "no_arrival" in robot.alerts:
        since_s = info.arrived_s or info.first_s or 0.0
        lines.append(f"no arrival for {span(now_s - since_s)}")
    if "name_clash" in robot.alerts:
        lines.append("two robots use this name; set robot.name on each")
    return lines


def notices_of(robot: RobotStatus) -> list[str]:
    """What its operator should know, though it changes no state."""
    info, lines = robot.info, []
    if info.pending:
        lines.append(f"runs still to be forwarded: {info.pending}")
    if info.refused:
        lines.append(f"runs refused: {info.refused} (the last: {info.refusal})")
    if robot.unreadable:
        lines.append(f"stored runs that cannot be read: {robot.unreadable}")
    if abs(offset_s := info.clock_offset_s or 0.0) > SLACK_S:
        lines.append(f"its clock is {span(abs(offset_s))} {'ahead' if offset_s > 0 else 'behind'}")
    return lines


def reasons(robot: RobotStatus, now_s: float, named: int = _NAMED_CAUSES) -> list[str]:
    """Why a robot is in its state, and what else its operator should know."""
    return [*alerts_of(robot, now_s), *troubles(robot.standing, named), *notices_of(robot)]


def headcount(status: FleetStatus) -> str:
    counts = [f"{count} {SlaState(state).words}" for state, count in status.counts.items() if count]
    return f"Robots: {', '.join(counts) or 'none yet'}"


def fleet_trouble(fleet: Standing) -> str:
    """For a headline, whose state the robots alone may not explain: a sentence and a space."""
    if fleet.state not in TROUBLED:
        return ""
    titles = dict.fromkeys(
        JUDGED[v.metric].title for v in fleet.objectives if v.state is fleet.state
    )
    return f"Fleet objective{'s' * (len(titles) > 1)} {fleet.state.words}: {', '.join(titles)}. "


def status_text(status: FleetStatus, past: tzinfo | None = None) -> str:
    """The state of an earlier moment has its true dates, in the time zone `past`."""

    def seen(robot: RobotStatus) -> str:
        if past and robot.seen_s is not None:
            return clock_time(robot.seen_s, past)
        return ago(robot.seen_s, status.now_s)

    when = f" as of {clock_time(status.now_s, past)} {past}" if past else ""
    head = ["robot", "state", "last seen", "window", "runs"]
    per = per_of(status.fleet, *(robot.standing for robot in status.robots))
    head += [_word_of(figure, per) for figure in COLUMNS]
    scopes = [
        (robot_name(robot.name), robot.state.words, seen(robot), robot.standing)
        for robot in status.robots
    ]
    fleet_state = status.fleet.state.words if status.fleet.objectives else "-"
    rows = [
        [
            *(name, state, seen, standing.figures.window, str(standing.figures.runs)),
            *(figure_of(standing, figure, per) for figure in COLUMNS),
        ]
        for name, state, seen, standing in [*scopes, ("(fleet)", fleet_state, "", status.fleet)]
    ]
    notes = [
        f"{robot_name(robot.name)}: {reason}"
        for robot in status.robots
        for reason in reasons(robot, status.now_s)
    ]
    notes += [f"(fleet): {trouble}" for trouble in troubles(status.fleet)]
    notes += scope_of(status.fleet)
    notes += [f"Note: {warning}" for warning in status.fleet.figures.warnings]
    if any(cell.endswith("*") for row in rows for cell in row[1:]):
        notes.append(star_note(status))
    blocks = [
        f"SLA{when}: {status.state.words}. {fleet_trouble(status.fleet)}{headcount(status)}",
        as_text(Table(head, rows, range(4))),
        "\n".join(map(printable, notes)),
    ]
    return "\n\n".join(filter(None, blocks))
