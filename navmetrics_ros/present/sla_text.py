"""An SLA state in words, for the terminal, the page and the diagnostics."""

from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState
from navmetrics_ros.sla.status import FleetStatus, RobotStatus, Standing
from navmetrics_ros.store.clock import SLACK_S

TITLES = {
    "sla_compliance": "SLA compliance",
    "success_rate": "success",
    "spl": "SPL",
    "collision_rate": "collisions",
    "duration_p95_s": "p95 duration",
    "cost_per_run": "cost per run",
    "jobs_per_hour": "jobs per hour",
    "cost_per_job": "cost per job",
}
INCOMPLETE = "* incomplete: a line of the cost is unknown"
LEVELS = {SlaState.OK: 0, SlaState.NO_DATA: 0, SlaState.AT_RISK: 1, SlaState.BREACHED: 2}
_FORMS = {"spl": "{:.3f}", "duration_p95_s": "{:.1f} s", "jobs_per_hour": "{:,.1f}"}


def shown(metric: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    if "cost" in metric or "profit" in metric:
        return format(value, ",.2f" if abs(value) >= 1 or not value else ".5f")
    return _FORMS.get(metric, "{:.1%}").format(value)


def figure_of(standing: Standing, metric: str) -> str:
    """One of the window's figures, starred where it is money that lacks a line."""
    value = getattr(standing.figures, metric)
    partial = standing.figures.missing and value is not None and "cost" in metric
    return shown(metric, value) + ("*" if partial else "")


def span(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(0.0, seconds):.0f} s"


def ago(moment_s: float | None, now_s: float) -> str:
    return "unknown" if moment_s is None or moment_s < 0 else f"{span(now_s - moment_s)} ago"


def target_of(verdict: ObjectiveStatus) -> str:
    return f"{'≥' if verdict.bound == 'min' else '≤'} {shown(verdict.metric, verdict.target)}"


def verdict_text(verdict: ObjectiveStatus) -> str:
    title = TITLES[verdict.metric]
    if verdict.state is SlaState.NO_DATA:
        return f"{title}: not enough data, {verdict.runs} of {verdict.min_runs} runs"
    text = (
        f"{title} {shown(verdict.metric, verdict.value)} (target {target_of(verdict)} "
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
    presence, lines = robot.presence, []
    if "silent" in robot.alerts:
        lines.append(
            "never seen" if robot.seen_s is None else f"silent for {span(now_s - robot.seen_s)}"
        )
        if now_s - (presence.synced_s or 0.0) < SLACK_S:
            lines[-1] += ": its sync is in touch, but its evaluator is not running"
    if "no_arrival" in robot.alerts:
        since_s = presence.arrived_s or presence.first_s or 0.0
        lines.append(f"no arrival for {span(now_s - since_s)}")
    if "name_clash" in robot.alerts:
        lines.append("two robots use this name; set robot.name on each")
    lines += troubles(robot.standing)
    if presence.pending:
        lines.append(f"runs still to be forwarded: {presence.pending}")
    if presence.refused:
        lines.append(f"runs refused: {presence.refused} (the last: {presence.refusal})")
    if robot.unreadable:
        lines.append(f"stored runs that cannot be read: {robot.unreadable}")
    if abs(offset_s := presence.clock_offset_s or 0.0) > SLACK_S:
        lines.append(f"its clock is {span(abs(offset_s))} {'ahead' if offset_s > 0 else 'behind'}")
    return lines


def headcount(status: FleetStatus) -> str:
    counts = [f"{count} {SlaState(state).words}" for state, count in status.counts.items() if count]
    return f"Robots: {', '.join(counts) or 'none yet'}"
