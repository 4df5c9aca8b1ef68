"""The SLA state of each robot and of the fleet."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from math import inf
from typing import Any

from navmetrics_ros.analysis.summary.figures import Summary, summary_of
from navmetrics_ros.core.metrics import METRICS, Aggregate
from navmetrics_ros.sla.jobs import JOB_FIGURES, jobs_of
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState
from navmetrics_ros.sla.rules import DEFAULT_SILENCE_S, Rules, Window
from navmetrics_ros.sla.windows import Series
from navmetrics_ros.store.recent import RobotInfo

ALERTS = ("silent", "no_arrival", "name_clash")
WINDOW_FIGURES = (*METRICS.values(), *JOB_FIGURES)
_PERCENTILES = [metric for metric in METRICS.values() if metric.aggregate is Aggregate.P95]


def worst_judged(states: Iterable[SlaState]) -> SlaState:
    """The state of many robots or groups. One that lacks data has no say, unless all do."""
    judged = (state for state in states if state is not SlaState.NO_DATA)
    return max(judged, key=lambda state: state.rank, default=SlaState.NO_DATA)


@dataclass(frozen=True)
class Figures:
    """Over a scope's window. Money follows `cost.model`.

    It lacks the lines in `missing`: in all runs, or in some if they are also in `cost_lines`.
    """

    window: str
    runs: int
    # By the names of WINDOW_FIGURES, with `jobs` and `jobs_done`.
    values: Mapping[str, float | None]
    missing: tuple[str, ...]
    currency: str
    warnings: tuple[str, ...]
    # The lines that its cost adds up. None while the cost is unknown.
    cost_lines: tuple[str, ...] | None = None

    @classmethod
    def of(cls, summary: Summary, window: str, values: Mapping[str, float | None]) -> "Figures":
        return cls(
            window=window,
            runs=summary.scored,
            values=values,
            missing=summary.headline.incomplete if summary.scored else (),
            currency=summary.currency,
            warnings=summary.warnings,
            cost_lines=None if values["cost_per_run"] is None else summary.headline.known_lines,
        )

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "values"} | dict(
            self.values
        )


@dataclass(frozen=True)
class Standing:
    """A robot's or the fleet's figures and objectives."""

    figures: Figures
    objectives: tuple[ObjectiveStatus, ...]

    @cached_property
    def state(self) -> SlaState:
        states = (verdict.state for verdict in self.objectives)
        return max(states, key=lambda state: state.rank, default=SlaState.NO_DATA)

    def to_dict(self) -> dict[str, Any]:
        objectives = [verdict.to_dict() for verdict in self.objectives]
        return {"state": self.state, "objectives": objectives, "figures": self.figures.to_dict()}


def figures_of(
    series: Series, window: Window, now_s: float, firsts_s: Sequence[float]
) -> list[Figures]:
    """For each part of the series. `firsts_s` is when watching each began."""
    found, tallies = [], series.tallies(window, now_s)
    for part, (low, high) in enumerate(series.stretches(window, now_s)):
        summary = summary_of(tallies[part])
        values = dict.fromkeys(METRICS) | dict(summary.as_shown().metrics)
        values |= {metric.name: series.percentile(metric, low, high) for metric in _PERCENTILES}
        inside, span_s = series.parts[part][series.inside(part, window, low, now_s)], None
        if window.seconds:
            began_s = (inside.ended_s - inside.duration_s).min(initial=firsts_s[part])
            span_s = min(window.seconds, now_s - float(began_s))
        values |= jobs_of(inside, values["cost_per_run"], span_s)
        found.append(Figures.of(summary, str(window), values))
    return found


@dataclass(frozen=True)
class RobotStatus:
    """Any of ALERTS is a breach, whatever the objectives say."""

    info: RobotInfo
    standing: Standing
    seen_s: float | None
    alerts: tuple[str, ...]
    # Runs in its windows that the source holds and that cannot be read.
    unreadable: int
    # The rules ask nothing of it but to raise no alert.
    alerts_only: bool = False

    @property
    def name(self) -> str:
        return self.info.robot

    @cached_property
    def state(self) -> SlaState:
        if self.alerts:
            return SlaState.BREACHED
        return SlaState.OK if self.alerts_only else self.standing.state

    @property
    def badness(self) -> tuple[int, int, float]:
        verdicts = [v for v in self.standing.objectives if v.state is not SlaState.NO_DATA]
        broken = len(self.alerts) + sum(v.state is SlaState.BREACHED for v in verdicts)
        return self.state.rank, broken, max((v.budget_used or 0.0 for v in verdicts), default=0.0)

    def to_dict(self) -> dict[str, Any]:
        info = self.info
        return {
            "robot": self.name,
            **self.standing.to_dict(),
            "state": self.state,
            "alerts": self.alerts,
            "last_seen": iso(self.seen_s),
            "last_arrival": iso(info.arrived_s),
            "last_sync": iso(info.synced_s),
            "clock_offset_s": info.clock_offset_s,
            "runs_received": info.runs,
            "runs_pending": info.pending,
            "runs_refused": info.refused,
            "runs_unreadable": self.unreadable,
            "last_refusal": info.refusal,
        }


def robot_status(
    info: RobotInfo, standing: Standing, rules: Rules, now_s: float, unreadable: int
) -> RobotStatus:
    signs = [s for s in (info.alive_s, info.ended_s) if s is not None]
    seen_s = min(now_s, max(signs)) if signs else None
    silence_s = rules.silent_after_s or DEFAULT_SILENCE_S
    if seen_s is None:
        silent = info.robot in rules.expected and not info.runs
    else:
        watched = rules.silent_after_s is not None or info.alive_s is not None
        silent = watched and now_s - seen_s > silence_s
    waiting_s = info.first_s if info.arrived_s is None else info.arrived_s
    # A robot that is still catching up may have an arrival on its way.
    stuck = waiting_s is not None and not silent and not info.pending
    raised = (
        silent,
        stuck and now_s - (waiting_s or 0.0) > rules.no_arrival_after_s,
        info.clash_s is not None and now_s - info.clash_s < DEFAULT_SILENCE_S,
    )
    alerts = tuple(name for name, on in zip(ALERTS, raised, strict=True) if on)
    limit_s = min(rules.silent_after_s or inf, rules.no_arrival_after_s)
    alerts_only = not standing.objectives and bool(rules.fleet.rolling or limit_s < inf)
    return RobotStatus(info, standing, seen_s, alerts, unreadable, alerts_only)


@dataclass(frozen=True)
class FleetStatus:
    """The SLA state of a fleet. `robots` come worst first."""

    now_s: float
    fleet: Standing
    robots: tuple[RobotStatus, ...]

    @cached_property
    def state(self) -> SlaState:
        states = [worst_judged(robot.state for robot in self.robots)] if self.robots else []
        if self.fleet.objectives:
            states.append(self.fleet.state)
        return max(states, key=lambda state: state.rank, default=SlaState.NO_DATA)

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = Counter(robot.state for robot in self.robots)
        return {state.value: counts[state] for state in reversed(SlaState)}

    def to_dict(self) -> dict[str, Any]:
        return {
            "time": iso(self.now_s),
            "state": self.state,
            "counts": self.counts,
            "fleet": self.fleet.to_dict(),
            "robots": [robot.to_dict() for robot in self.robots],
        }


def iso(moment_s: float | None) -> str | None:
    if moment_s is None or moment_s < 0:
        return None
    return datetime.fromtimestamp(moment_s, timezone.utc).isoformat(timespec="seconds")
