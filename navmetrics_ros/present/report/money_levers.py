"""What halving each problem would add to the profit."""

from dataclasses import dataclass

from navmetrics_ros.analysis.summary.figures import Summary
from navmetrics_ros.core.cost.lines import TIME_LINES
from navmetrics_ros.core.cost.models import priced_runs
from navmetrics_ros.core.tally import Tally

TIME = "Time"
# A gain is trivial under this share of a run's cost or revenue, and under 1 in 1,000 runs.
_TRIVIAL_SHARE, _TRIVIAL_GAIN = 0.01, 0.001


@dataclass(frozen=True)
class Lever:
    """What halving one problem would add to the profit of a run, all else staying as it is.

    A gain that is not `whole` lacks a part that is unknown.
    """

    name: str
    change: str
    gain: float | None
    whole: bool = True


def levers(tally: Tally, summary: Summary) -> list[Lever]:
    """The levers under the headline model: the strongest first, and none that is trivial."""
    money = summary.headline
    if money.cost_per_run is None:
        return []
    found = [*_failures(tally, summary), _lever("Power", "half as much", *_power(summary))]
    least = max(_TRIVIAL_GAIN, _TRIVIAL_SHARE * max(money.cost_per_run, money.revenue or 0.0))
    if money.depreciation or money.upkeep:
        if (lost := tally.mean("lost:time")) is not None:
            found.append(_lever(TIME, "half as much lost", lost * _share_with_time_price(tally)))
        elif sum(money.lines.get(name) or 0.0 for name in TIME_LINES) / 2 >= least:
            found.append(_lever(TIME, "half as much lost", None))
    kept = (lever for lever in found if lever.gain is None or lever.gain >= least)
    return sorted(kept, key=lambda lever: 1 if lever.gain is None else -lever.gain)


def _lever(name: str, change: str, *costs: float | None) -> Lever:
    """Half of what the problem costs. With a part unknown, a gain of nothing is unknown too."""
    gain, whole = sum(filter(None, costs)) / 2, None not in costs
    return Lever(name, change, gain if gain or whole else None, whole)


def _power(summary: Summary) -> list[float | None]:
    return [cost for name, cost in summary.headline.lines.items() if name in ("energy", "battery")]


def _share_with_time_price(tally: Tally) -> float:
    priced = max(priced_runs(tally, name) for name in ("depreciation", "upkeep"))
    return priced / tally.count("success_rate")


def _failures(tally: Tally, summary: Summary) -> list[Lever]:
    """A run that is spared its collision arrives. So its fee and its rescue count there alone."""
    money = summary.headline
    fees = max(0.0, (tally.mean("fee") or 0.0) - (money.revenue or 0.0))
    hit_fees = min(fees, tally.total("hit:fee") / summary.scored)
    hit_rescues = tally.total("hit:rescue") / summary.scored if money.rescue else 0.0
    damage = [money.maintenance]
    others = fees - hit_fees + (money.rescue or 0.0) - hit_rescues
    if summary.cost_model == "costnav" and money.maintenance:
        damage = [1.5 * money.maintenance]  # the rate and the mean impulse both halve
    if summary.cost_model == "itemised":
        damage += [summary.itemised.pedestrian, summary.itemised.property, tally.estimate("refund")]
        others += tally.mean("item_losses") or 0.0
    return [
        _lever("Collisions", "half as many", *damage, hit_fees, hit_rescues),
        _lever("Success", "half as many other failures", others),
    ]
