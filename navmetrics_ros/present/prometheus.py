"""Prometheus metrics. An unknown figure has no sample, and no label names a run."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric

from navmetrics_ros.analysis.summary.figures import Summary
from navmetrics_ros.core.metrics import summed
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.service import Snapshot
from navmetrics_ros.sla.status import ALERTS, WINDOW_FIGURES, RobotStatus, Standing

# The text format that every Prometheus and every prometheus_client writes and reads.
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_OBJECTIVE = {
    "value": ("objective_value", "The figure that an objective is about."),
    "target": ("objective_target", "An objective's target."),
    "budget_used": ("error_budget_used_ratio", "The share of the error budget that is spent."),
    "burn_rate": ("error_budget_burn_ratio", "Recent spending over what the target allows."),
}
_STATES = "0 ok, 1 not enough data, 2 at risk, 3 breached."


class _Families:
    """Samples, gathered by name as Prometheus wants them."""

    def __init__(self) -> None:
        self._families: dict[str, Metric] = {}

    def add(self, name: str, text: str, labels: Mapping[str, str], value: float | None) -> None:
        if value is None:
            return
        name = f"navmetrics_{name}"
        if name not in self._families:
            kind = "counter" if name.endswith("_total") else "gauge"
            self._families[name] = Metric(name.removesuffix("_total"), text, kind)
        self._families[name].add_sample(name, dict(labels), float(value))

    def collect(self) -> Iterator[Metric]:
        return iter(self._families.values())


def _standing(out: _Families, scope: str, labels: Mapping[str, str], standing: Standing) -> None:
    out.add(f"{scope}_window_runs", "Scored runs in the window.", labels, standing.figures.runs)
    for figure in WINDOW_FIGURES:
        value = standing.figures.values[figure.name]
        if figure.name == "jobs_per_hour" and value is not None:
            value /= 3600
        out.add(f"{scope}_{figure.series}", figure.meaning, labels, value)
    partial = bool(standing.figures.missing)
    out.add(f"{scope}_cost_incomplete", "1 if a line of the cost is unknown.", labels, partial)
    for verdict in standing.objectives:
        own = {**labels, "objective": verdict.metric, "window": verdict.window}
        out.add(f"{scope}_objective_state", _STATES, own, verdict.state.rank)
        for field, (name, text) in _OBJECTIVE.items():
            out.add(f"{scope}_{name}", text, own, getattr(verdict, field))


def _robot(out: _Families, robot: RobotStatus) -> None:
    labels, info = {"robot": robot.name}, robot.info
    _standing(out, "robot", labels, robot.standing)
    for alert in ALERTS:
        raised = alert in robot.alerts
        out.add("robot_alert", "1 while the alert is raised.", labels | {"alert": alert}, raised)
    for name, text, value in (
        ("sla_state", _STATES, robot.state.rank),
        ("last_seen_timestamp_seconds", "The last heartbeat or run.", robot.seen_s),
        ("last_arrival_timestamp_seconds", "The last arrival.", info.arrived_s),
        ("clock_offset_seconds", "The robot's clock less ours.", info.clock_offset_s),
        ("runs_total", "Runs received, each once however often it is revised.", info.runs),
        ("refused_runs_total", "Malformed or oversized runs.", info.refused),
        ("unreadable_runs", "Stored runs in the window that cannot be read.", robot.unreadable),
        ("pending_runs", "Runs that the robot has yet to forward.", info.pending),
    ):
        out.add(f"robot_{name}", text, labels, value)


def _tally(out: _Families, labels: Mapping[str, str], summary: Summary) -> None:
    for metric in summed():
        out.add(f"tally_{metric.series}", metric.meaning, labels, summary.metrics[metric.name])
    for line, amount in summary.headline.lines.items():
        out.add("tally_cost_line", "A line of the cost per run.", {**labels, "line": line}, amount)
    for outcome, count in summary.outcomes.items():
        out.add("tally_runs", "This label's stored runs.", {**labels, "outcome": outcome}, count)


def exposition(snapshot: Snapshot, tally: tuple[Mapping[str, str], Summary] | None = None) -> bytes:
    """A fleet's metrics or, with an evaluator's `tally` and its labels, that robot's."""
    status, out = snapshot.status, _Families()
    out.add("source_up", "1 if the last refresh could read the runs.", {}, not snapshot.problem)
    out.add("refresh_timestamp_seconds", "When the state was worked out.", {}, status.now_s)
    for robot in status.robots:
        _robot(out, robot)
    if tally:
        _tally(out, *tally)
    else:
        _standing(out, "fleet", {}, status.fleet)
        out.add("fleet_sla_state", _STATES, {}, status.fleet.state.rank)
        counts = status.counts
        for state in SlaState:
            out.add("fleet_robots", "Robots by state.", {"state": state.value}, counts[state.value])
    registry = CollectorRegistry()
    registry.register(out)
    return generate_latest(registry)
