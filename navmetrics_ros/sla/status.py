"""The SLA state of each robot and of the fleet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from navmetrics_ros.analysis.summary.figures import summary_of
from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.sla.jobs import JOB_FIGURES, jobs_of
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState, judge
from navmetrics_ros.sla.rules import DEFAULT_SILENCE_S, Rules, Scope
from navmetrics_ros.sla.windows import Series, WindowRun
from navmetrics_ros.store.recent import RobotInfo

ALERTS = ("silent", "no_arrival", "name_clash")
WINDOW_FIGURES = (*METRICS.values(), *JOB_FIGURES)


@dataclass(frozen=True)
class Figures:
    """Over a scope's window. Money follows `cost.model`, and lacks the lines in `missing`."""

    window: str
    runs: int
    # By the names of WINDOW_FIGURES, with `jobs` and `jobs_done`.
    values: Mapping[str, float | None]
    missing: tuple[str, ...]
    currency: str
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "values"} | dict(
            self.values
        )


@dataclass(frozen=True)
class Standing:
    """A robot's or the fleet's figures and objectives."""

    figures: Figures
    objectives: tuple[ObjectiveStatus, ...]

    @property
    def state(self) -> SlaState:
        states = (verdict.state for verdict in self.objectives)
        return max(states, key=lambda state: state.rank, default=SlaState.NO_DATA)

    def to_dict(self) -> dict[str, Any]:
        objectives = [vars(verdict) for verdict in self.objectives]
        return {"state": self.state, "objectives": objectives, "figures": self.figures.to_dict()}


def standing_of(
    samples: Sequence[WindowRun],
    scope: Scope,
    now_s: float,
    first_s: float,
    verdicts: tuple[ObjectiveStatus, ...] | None = None,
) -> Standing:
    """Judge sorted samples, unless `verdicts` still hold. `first_s` is when watching began."""
    series = Series(samples, scope.objectives)
    low, high = next(series.stretches(scope.window, now_s))
    summary = summary_of(series.tally(low, high))
    values = {name: series.figure(metric, low, high) for name, metric in METRICS.items()}
    if scope.window.runs:
        span_s = None
        inside = [s for s in samples if not low or s > series.samples[low - 1]]
    else:
        inside = [sample for sample in samples if sample.ended_s > now_s - scope.window.seconds]
        began_s = min([first_s, *(s.ended_s - (s.duration_s or 0.0) for s in inside)])
        span_s = min(scope.window.seconds, now_s - began_s)
    figures = Figures(
        window=str(scope.window),
        runs=summary.scored,
        values=values | jobs_of(inside, values["cost_per_run"], span_s),
        missing=summary.headline.missing if summary.scored else (),
        currency=summary.currency,
        warnings=summary.warnings,
    )
    return Standing(figures, verdicts or tuple(judge(series, o, now_s) for o in scope.objectives))


@dataclass(frozen=True)
class RobotStatus:
    """Any of ALERTS is a breach, whatever the objectives say."""

    info: RobotInfo
    standing: Standing
    seen_s: float | None
    alerts: tuple[str, ...]
    # Runs in its windows that the source holds and that cannot be read.
    unreadable: int

    @property
    def name(self) -> str:
        return self.info.robot

    @property
    def state(self) -> SlaState:
        return SlaState.BREACHED if self.alerts else self.standing.state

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
    return RobotStatus(info, standing, seen_s, alerts, unreadable)


@dataclass(frozen=True)
class FleetStatus:
    """The SLA state of a fleet. `robots` come worst first."""

    now_s: float
    fleet: Standing
    robots: tuple[RobotStatus, ...]

    @property
    def state(self) -> SlaState:
        states = [robot.state for robot in self.robots]
        if self.fleet.objectives:
            # A robot with no objectives of its own has no say, unless it raises an alert.
            states = [r.state for r in self.robots if r.alerts or r.standing.objectives]
            states.append(self.fleet.state)
        return max(states, key=lambda state: state.rank, default=SlaState.NO_DATA)

    @property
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
