"""The site's own sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo

from navmetrics_ros.present import sla_text
from navmetrics_ros.present.formats import counted
from navmetrics_ros.present.period_words import VERDICTS
from navmetrics_ros.present.sla_text import TROUBLED
from navmetrics_ros.sla.objectives import ObjectiveStatus, SlaState
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.service_figures import JUDGED
from navmetrics_ros.sla.status import FleetStatus, RobotStatus, Standing

_IS = {SlaState.BREACHED: "in breach", SlaState.AT_RISK: "at risk"}


def _lacks(verdict: ObjectiveStatus) -> str:
    if verdict.runs < verdict.min_runs:
        return f"it needs {counted(verdict.min_runs, 'run')}, and has {verdict.runs:,}"
    return sla_text.why_not_judged(verdict)


@dataclass(frozen=True)
class Wording:
    """For a state worked out at `now_s`: of rolling windows, or `of_period`.

    One that is `past` has only dates, since "ago" and "last" would be read as from today.
    """

    zone: tzinfo
    now_s: float = 0.0
    past: bool = False
    of_period: bool = False

    def state(self, state: SlaState) -> str:
        return VERDICTS.get(state, state.words) if self.of_period else state.words

    def verdict(self, state: SlaState, period: JudgedPeriod | None) -> str:
        """As `sla --period` says it of a period that is not over."""
        so_far = period is not None and not period.is_over and state is not SlaState.NO_DATA
        return self.state(state) + " so far" * so_far

    def time(self, moment_s: float | None) -> str:
        return "unknown" if moment_s is None else sla_text.clock_time(moment_s, self.zone)

    def minute(self, moment_s: float) -> str:
        return self.time(moment_s)[:16]

    def window(self, window: str) -> str:
        """As a heading."""
        return f"The {window} up to {self.minute(self.now_s)}" if self.past else f"Last {window}"

    def since(self, verdict: ObjectiveStatus) -> str:
        starts = (("since", verdict.since_s), ("since before", verdict.since_before_s))
        known = (f"{w} {self.minute(s)}" for w, s in starts if s is not None and s >= 0)
        return next(known, "")

    def remark(self, verdict: ObjectiveStatus) -> str:
        """What its state and its figure do not tell."""
        if verdict.state is SlaState.NO_DATA:
            return _lacks(verdict)
        parts = [f"in breach {since}"] if (since := self.since(verdict)) else []
        if verdict.held:
            parts.append(sla_text.why_held(verdict))
        elif verdict.state is SlaState.AT_RISK:
            fast = (verdict.burn_rate or 0.0) > 1
            parts.append("the latest runs miss the target" if fast else "close to the target")
        return "; ".join(parts + ["on incomplete costs"] * verdict.incomplete)

    def troubles(self, standing: Standing) -> list[str]:
        """The objectives that are breached or at risk, worst first."""
        return [
            f"{JUDGED[v.metric].title} {sla_text.value_of(v)}, target {sla_text.target_of(v)}"
            + f" over {v.window}" * (not self.of_period)
            + (f": {remark}" if (remark := self.remark(v)) else "")
            for state in TROUBLED
            for v in standing.objectives
            if v.state is state
        ]

    def why(self, robot: RobotStatus) -> list[str]:
        """Its alerts, each with its start where that is known, and its objectives in trouble."""
        info, lines = robot.info, []
        starts_s = {"silent": robot.seen_s, "no_arrival": info.arrived_s or info.first_s}
        for alert, line in zip(robot.alerts, sla_text.alerts_of(robot, self.now_s), strict=True):
            what, colon, rest = line.partition(":")
            since = f", since {self.minute(start_s)}" if (start_s := starts_s.get(alert)) else ""
            lines.append(f"{what[0].upper()}{what[1:]}{since}{colon}{rest}")
        return lines + self.troubles(robot.standing)

    def reasons(self, robot: RobotStatus) -> list[str]:
        """With what else its operator should know."""
        lines = self.why(robot)
        if robot.state is SlaState.NO_DATA:
            unjudged = (v for v in robot.standing.objectives if v.state is SlaState.NO_DATA)
            lines += [f"Not judged: {_lacks(v)}" for v in unjudged][:1]
        notices = [] if self.of_period else sla_text.notices_of(robot)
        return lines + [notice[0].upper() + notice[1:] for notice in notices]

    def headline(self, status: FleetStatus, *, robots_judged: bool) -> str:
        """Why the fleet has its state, which is the worst of its robots' and its own."""
        return " ".join(self._headline(status, robots_judged))

    def _headline(self, status: FleetStatus, robots_judged: bool) -> Iterator[str]:
        counts, robots, fleet = status.counts, len(status.robots), status.fleet
        troubled = {state: count for state in TROUBLED if (count := counts[state.value])}
        if not robots:
            yield "No robot has reported" + (" by then." if self.past else " yet.")
        elif troubled:
            (state, count), *rest = troubled.items()
            more = "".join(f", and {n:,} {_IS[other]}" for other, n in rest)
            verb = "is" if count == 1 else "are"
            yield f"{count:,} of {counted(robots, 'robot')} {verb} {_IS[state]}{more}."
        elif robots_judged and counts[SlaState.OK.value]:
            lacking = counts[SlaState.NO_DATA.value]
            yield "No robot is in breach" + f"; {lacking:,} cannot be judged" * bool(lacking) + "."
        elif robots_judged:
            yield "No robot has enough data to be judged."
        if fleet.state in TROUBLED:
            yield f"The fleet's own objectives, on all runs together, are {_IS[fleet.state]}."
        elif fleet.state is SlaState.OK:
            but = ", but the worst robot sets the overall state" * bool(troubled)
            yield f"The fleet's own objectives are met{but}."
        elif fleet.objectives:
            yield "The fleet's own objectives lack data."
