"""One evaluator's own SLA state, for its diagnostics and its /metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path

from navmetrics_ros.analysis.summary.figures import Summary, summarise
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present import sla_text
from navmetrics_ros.present.prometheus import CONTENT_TYPE, exposition
from navmetrics_ros.present.site.server import Reply, Server
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.rules import Rules, read_rules
from navmetrics_ros.sla.service import Service
from navmetrics_ros.store.watched import WatchedSource


class RobotWatch:
    """One robot's SLA state.

    It reads the store's file from a thread of its own, so no method waits.
    """

    def __init__(self, settings: Settings, store: Path, robot: str) -> None:
        rules = read_rules(settings.sla.rules_file) if settings.sla.rules_file else Rules()
        rules = replace(rules, silent_after_s=inf, expected=frozenset())  # it is running
        self._labels = {"robot": robot, "label": settings.label}
        self._summary = summarise([])
        self._service = Service(WatchedSource(store, own=True), Monitor(rules, only=robot))
        self._server = None
        if settings.metrics.port:
            routes = {"/metrics": self._metrics}
            try:
                self._server = Server(settings.metrics.host, settings.metrics.port, routes)
            except NavmetricsError:
                self.close()
                raise

    def update(self, summary: Summary, changed: Sequence[Run]) -> None:
        """Call it at the start, and after each save."""
        self._summary = summary
        if changed:
            self._service.wake()

    def status(self) -> tuple[int, str, dict[str, str], object]:
        """A diagnostic's level, message, values and cause."""
        snapshot = self._service.snapshot
        (robot,) = snapshot.status.robots
        verdicts = robot.standing.objectives
        values = {"state": robot.state.value}
        values |= {f"{v.metric} ({v.window})": sla_text.verdict_text(v) for v in verdicts}
        level = sla_text.LEVELS[robot.state]
        cause = snapshot.problem, robot.alerts, [verdict.state for verdict in verdicts]
        if snapshot.problem:
            return max(1, level), f"out of date: {snapshot.problem}", values, cause
        message = robot.state.words if verdicts or robot.alerts else "no objectives"
        if reasons := "; ".join(sla_text.reasons(robot, snapshot.status.now_s)):
            said = (
                robot.state is SlaState.NO_DATA
                and verdicts
                and all(v.state is robot.state for v in verdicts)
            )
            message = reasons if said else f"{message}: {reasons}"
        return level, message, values, cause

    def _metrics(self, _query: Mapping[str, str]) -> Reply:
        return Reply(
            exposition(self._service.snapshot, (self._labels, self._summary)), CONTENT_TYPE
        )

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._service.close()
