"""An SLA state in words, for the terminal, the page and the diagnostics."""

from navmetrics_ros.core.metrics import METRICS, Figure, Unit
from navmetrics_ros.present.formats import INCOMPLETE, money, printable, shown
from navmetrics_ros.present.text import table
from navmetrics_ros.sla.jobs import JOB_FIGURES
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState
from navmetrics_ros.sla.status import FleetStatus, RobotStatus, Standing
from navmetrics_ros.store.clock import SLACK_S

COLUMNS = (*(metric for metric in METRICS.values() if not metric.minor), *JOB_FIGURES[:2])
LEVELS = {SlaState.OK: 0, SlaState.NO_DATA: 0, SlaState.AT_RISK: 1, SlaState.BREACHED: 2}


def figure_of(standing: Standing, figure: Figure) -> str:
    """One of the window's figures, starred where it is money that lacks a line."""
    value = standing.figures.values[figure.name]
    if figure.unit is Unit.MONEY:
        return money(value, standing.figures.missing)
    return shown(figure, value, unit=True)


def value_of(verdict: ObjectiveStatus) -> str:
    return shown(METRICS[verdict.metric], verdict.value, unit=True)


def span(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(0.0, seconds):.0f} s"


def ago(moment_s: float | None, now_s: float) -> str:
    return "unknown" if moment_s is None or moment_s < 0 else f"{span(now_s - moment_s)} ago"


def target_of(verdict: ObjectiveStatus) -> str:
    target = shown(METRICS[verdict.metric], verdict.target, unit=True)
    return f"{'≥' if verdict.bound == 'min' else '≤'} {target}"


def verdict_text(verdict: ObjectiveStatus) -> str:
    title = METRICS[verdict.metric].title
    if verdict.state is SlaState.NO_DATA:
        return f"{title}: not enough data, {verdict.runs} of {verdict.min_runs} runs"
    text = (
        f"{title} {value_of(verdict)} (target {target_of(verdict)} "
        f"over {verdict.window}): {verdict.state.words}"
    )
    if verdict.incomplete:
        text += ", on incomplete costs"
    if verdict.held:
        return text + ", held until it clears"
    if verdict.state is SlaState.AT_RISK:
        return text + (
            f", {verdict.budget_used or 0:.0%} of the budget used, "
            f"burning at {verdict.burn_rate or 0:.1f}×"
        )
    return text


def troubles(standing: Standing) -> list[str]:
    """The objectives that are not ok, worst first."""
    verdicts = sorted(standing.objectives, key=lambda verdict: -verdict.state.rank)
    if verdicts and all(verdict.state is SlaState.NO_DATA for verdict in verdicts):
        return [f"not enough data: {verdicts[0].runs} of {verdicts[0].min_runs} runs"]
    return [verdict_text(verdict) for verdict in verdicts if verdict.state is not SlaState.OK]


def reasons(robot: RobotStatus, now_s: float) -> list[str]:
    """Why a robot is in its state, and what else its operator should know."""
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
    lines += troubles(robot.standing)
    if info.pending:
        lines.append(f"runs still to be forwarded: {info.pending}")
    if info.refused:
        lines.append(f"runs refused: {info.refused} (the last: {info.refusal})")
    if robot.unreadable:
        lines.append(f"stored runs that cannot be read: {robot.unreadable}")
    if abs(offset_s := info.clock_offset_s or 0.0) > SLACK_S:
        lines.append(f"its clock is {span(abs(offset_s))} {'ahead' if offset_s > 0 else 'behind'}")
    return lines


def headcount(status: FleetStatus) -> str:
    counts = [f"{count} {SlaState(state).words}" for state, count in status.counts.items() if count]
    return f"Robots: {', '.join(counts) or 'none yet'}"


def status_text(status: FleetStatus) -> str:
    head = ["robot", "state", "last seen", "window", "runs"]
    head += [figure.word for figure in COLUMNS]
    scopes = [
        (
            robot.name or "(unnamed)",
            robot.state.words,
            ago(robot.seen_s, status.now_s),
            robot.standing,
        )
        for robot in status.robots
    ]
    fleet_state = status.fleet.state.words if status.fleet.objectives else "-"
    rows = [
        [
            *(name, state, seen, standing.figures.window, str(standing.figures.runs)),
            *(figure_of(standing, figure) for figure in COLUMNS),
        ]
        for name, state, seen, standing in [*scopes, ("(fleet)", fleet_state, "", status.fleet)]
    ]
    notes = [
        f"{robot.name or '(unnamed)'}: {reason}"
        for robot in status.robots
        for reason in reasons(robot, status.now_s)
    ]
    notes += [f"(fleet): {trouble}" for trouble in troubles(status.fleet)]
    notes += [f"Note: {warning}" for warning in status.fleet.figures.warnings]
    if any(cell.endswith("*") for row in rows for cell in row[1:]):
        notes.append(INCOMPLETE)
    blocks = [
        f"SLA: {status.state.words}. {headcount(status)}",
        table([head, *rows], left=4),
        "\n".join(map(printable, notes)),
    ]
    return "\n\n".join(filter(None, blocks))
