"""The SLA state of each robot and of the fleet."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from navmetrics_ros.analysis.summary.figures import summary_of
from navmetrics_ros.sla.jobs import jobs_of
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState, judge
from navmetrics_ros.sla.rules import DEFAULT_SILENCE_S, Rules, Scope
from navmetrics_ros.sla.windows import Series, WindowRun
from navmetrics_ros.store.ledger import Presence

ALERTS = ("silent", "no_arrival", "name_clash")


@dataclass(frozen=True)
class Figures:
    """Over a scope's window. Money follows `cost.model`, and lacks the lines in `missing`."""

    window: str
    runs: int
    sla_compliance: float | None
    success_rate: float | None
    spl: float | None
    collision_rate: float | None
    duration_p95_s: float | None
    cost_per_run: float | None
    profit_per_run: float | None
    missing: tuple[str, ...]
    currency: str
    warnings: tuple[str, ...]
    jobs: int
    jobs_done: int
    jobs_per_hour: float | None
    cost_per_job: float | None
    total_cost: float | None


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
        return {"state": self.state, "objectives": objectives, "figures": vars(self.figures)}


def standing_of(
    samples: Sequence[WindowRun],
    scope: Scope,
    now_s: float,
    first_s: float,
    verdicts: tuple[ObjectiveStatus, ...] | None = None,
) -> Standing:
    """Judge sorted samples, unless `verdicts` still hold. `first_s` is when watching began."""
    series = Series(samples, [o.target for o in scope.objectives if o.metric == "duration_p95_s"])
    low, high = next(series.stretches(scope.window, now_s))
    tally = series.tally(low, high)
    summary = summary_of(tally)
    money = summary.headline
    if len(tally.counts("currency")) > 1:
        money = dataclasses.replace(money, cost_per_run=None, profit_per_run=None)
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
        sla_compliance=summary.sla_compliance,
        success_rate=summary.success_rate,
        spl=summary.spl,
        collision_rate=summary.collision_rate,
        duration_p95_s=series.duration_p95_s(low, high),
        cost_per_run=money.cost_per_run,
        profit_per_run=money.profit_per_run,
        missing=money.missing if summary.scored else (),
        currency=summary.currency,
        warnings=summary.warnings,
        **vars(jobs_of(inside, money.cost_per_run, span_s)),
    )
    return Standing(figures, verdicts or tuple(judge(series, o, now_s) for o in scope.objectives))


@dataclass(frozen=True)
class RobotStatus:
    """Any of ALERTS is a breach, whatever the objectives say."""

    presence: Presence
    standing: Standing
    seen_s: float | None
    alerts: tuple[str, ...]
    # Runs in its windows that the source holds and that cannot be read.
    unreadable: int

    @property
    def name(self) -> str:
        return self.presence.robot

    @property
    def state(self) -> SlaState:
        return SlaState.BREACHED if self.alerts else self.standing.state

    @property
    def badness(self) -> tuple[int, int, float]:
        verdicts = [v for v in self.standing.objectives if v.state is not SlaState.NO_DATA]
        broken = len(self.alerts) + sum(v.state is SlaState.BREACHED for v in verdicts)
        return self.state.rank, broken, max((v.budget_used or 0.0 for v in verdicts), default=0.0)

    def to_dict(self) -> dict[str, Any]:
        presence = self.presence
        return {
            "robot": self.name,
            **self.standing.to_dict(),
            "state": self.state,
            "alerts": self.alerts,
            "last_seen": iso(self.seen_s),
            "last_arrival": iso(presence.arrived_s),
            "last_sync": iso(presence.synced_s),
            "clock_offset_s": presence.clock_offset_s,
            "runs_received": presence.runs,
            "runs_pending": presence.pending,
            "runs_refused": presence.refused,
            "runs_unreadable": self.unreadable,
            "last_refusal": presence.refusal,
        }


def robot_status(
    presence: Presence, standing: Standing, rules: Rules, now_s: float, unreadable: int
) -> RobotStatus:
    signs = [s for s in (presence.alive_s, presence.ended_s) if s is not None]
    seen_s = min(now_s, max(signs)) if signs else None
    silence_s = rules.silent_after_s or DEFAULT_SILENCE_S
    if seen_s is None:
        silent = presence.robot in rules.expected and not presence.runs
    else:
        watched = rules.silent_after_s is not None or presence.alive_s is not None
        silent = watched and now_s - seen_s > silence_s
    waiting_s = presence.first_s if presence.arrived_s is None else presence.arrived_s
    # A robot that is still catching up may have an arrival on its way.
    stuck = waiting_s is not None and not silent and not presence.pending
    raised = (
        silent,
        stuck and now_s - (waiting_s or 0.0) > rules.no_arrival_after_s,
        presence.clash_s is not None and now_s - presence.clash_s < DEFAULT_SILENCE_S,
    )
    alerts = tuple(name for name, on in zip(ALERTS, raised, strict=True) if on)
    return RobotStatus(presence, standing, seen_s, alerts, unreadable)


@dataclass(frozen=True)
class FleetStatus:
    """`robots` come worst first."""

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
