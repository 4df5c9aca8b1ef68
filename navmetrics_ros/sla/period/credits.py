"""The service credits that a period's results earn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from math import fsum
from typing import Any, NamedTuple

from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.period.standings import judged
from navmetrics_ros.sla.rules import Rules, Scope
from navmetrics_ros.sla.status import FleetStatus, Standing

_ROUNDING = 1e-9


class CreditLine(NamedTuple):
    """One missed target. With no `robot` it is the fleet's."""

    robot: str | None
    metric: str
    value: float
    # The worst limit that the value is past, and that limit's share.
    limit: float
    rate: float
    # Of the whole fee. Each robot stands for an equal part of it.
    share: float


@dataclass(frozen=True)
class Credit:
    """`share` is that of all the lines, up to the rules' `max_credit`."""

    lines: Sequence[CreditLine]
    share: float
    amount: float | None
    currency: str | None
    # Targets with credits that had too little data, and so may yet earn one.
    undecided: int

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"lines": [line._asdict() for line in self.lines]}


def credit_of(status: FleetStatus, rules: Rules, *, billed: bool) -> Credit | None:
    """None if the rules define no credits. It has an amount only if the month's fee is `billed`."""
    if not any(objective.credits for objective in rules.all_objectives):
        return None
    found = list(_lines(status.fleet, rules.fleet, None, 1))
    for robot in sorted(status.robots, key=lambda robot: robot.name):
        found += _lines(robot.standing, rules.robot, robot.name, len(status.robots))
    lines = [line for line in found if line]
    share = min(rules.max_credit, round(fsum(line.share for line in lines), 12))
    amount = currency = None
    if billed and rules.monthly_fee:
        fee, currency = rules.monthly_fee
        exact = Decimal(repr(fee)) * Decimal(repr(share))
        amount = float((exact * 100).to_integral_value(ROUND_HALF_UP) / 100)
    return Credit(lines, share, amount, currency, len(found) - len(lines))


def _lines(
    standing: Standing, scope: Scope, robot: str | None, robots: int
) -> Iterator[CreditLine | None]:
    """None for a target that could not be judged."""
    for objective, verdict in zip(judged(scope), standing.objectives, strict=True):
        if objective.credits and verdict.state is SlaState.NO_DATA:
            yield None
        elif verdict.state is SlaState.BREACHED and (value := verdict.value) is not None:
            better = objective.metric.better
            past = [
                (limit, rate)
                for limit, rate in objective.credits
                if limit == objective.target or better * (limit - value) > _ROUNDING * abs(limit)
            ]
            for limit, rate in past[-1:]:
                yield CreditLine(robot, verdict.metric, value, limit, rate, rate / robots)
