"""Where the money went, and what would change it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from navmetrics_ros.analysis.summary.figures import Summary
from navmetrics_ros.analysis.summary.intervals import Interval
from navmetrics_ros.core.cost.bill import CostSummary
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.present.report import charts


@dataclass(frozen=True)
class Lever:
    """What halving one problem would add to the profit of a run, all else staying as it is."""

    name: str
    change: str
    gain: float | None


def levers(tally: Tally, summary: Summary) -> list[Lever]:
    """The three levers under the headline model, the strongest first."""
    money = summary.headline
    damage = money.maintenance
    lost = None if money.revenue is None else max(0.0, (tally.mean("fee") or 0.0) - money.revenue)
    if summary.cost_model == "itemised" and damage is not None:
        others = summary.itemised.pedestrian, summary.itemised.property, tally.estimate("refund")
        damage += sum(line or 0.0 for line in others)
    if summary.cost_model == "itemised" and lost is not None:
        lost += tally.mean("item_losses") or 0.0
    # The recipe multiplies the rate by the mean impulse, and both halve.
    saved = 0.75 if summary.cost_model == "costnav" else 0.5
    found = [
        Lever("Collisions", "half as many", damage and damage * saved),
        Lever("Success", "half as many failed orders", lost and lost / 2),
        Lever("Power", "half as much", money.energy and money.energy / 2),
    ]
    return sorted(found, key=lambda lever: 1 if lever.gain is None else -lever.gain)


@dataclass(frozen=True)
class Money:
    """The report's section on money.

    `zero_at` is the multiple of the shock coefficient at which each model's profit is 0.
    """

    models: Mapping[str, CostSummary]
    levers: Sequence[Lever]
    break_even_chart: str | None
    break_even_range: tuple[float, float | None] | None
    shock_chart: str | None
    coefficient: float | None
    zero_at: Mapping[str, float]


def money_of(tally: Tally, summary: Summary, profit: Interval | None) -> Money:
    models = {"measured": summary.measured, "costnav": summary.costnav}
    models["itemised"] = summary.itemised
    if summary.delivery:
        models["delivery"] = summary.delivery

    head, payback, span = summary.headline, None, None
    if head.profit_per_run is not None and head.hardware is not None and head.training is not None:
        outlay = head.hardware + head.training
        spread = (profit.low, profit.high) if profit else None
        payback = charts.break_even(outlay, head.profit_per_run, spread, summary.currency)
        if profit and head.break_even_runs:
            span = outlay / profit.high, (outlay / profit.low if profit.low > 0 else None)

    follows = not tally.count("given_wear")
    worn = {
        name: (model.profit_per_run, model.maintenance)
        for name, model in (("measured", summary.measured), ("costnav", summary.costnav))
        if follows and model.maintenance and model.profit_per_run is not None
    }
    coefficients = tally.counts("shock")
    return Money(
        models=models,
        levers=levers(tally, summary),
        break_even_chart=payback,
        break_even_range=span,
        shock_chart=charts.shock(worn, summary.currency) if worn else None,
        coefficient=float(*coefficients) if len(coefficients) == 1 else None,
        zero_at={name: 1 + earned / wear for name, (earned, wear) in worn.items()},
    )
