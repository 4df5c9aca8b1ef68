"""The cost models over many runs, each from a tally. docs/costs.md has the formulas."""

from collections.abc import Callable, Mapping

from navmetrics_ros.core.cost.bill import CostSummary, ItemisedSummary
from navmetrics_ros.core.tally import Tally


def measured(tally: Tally) -> CostSummary:
    """The mean of the runs' own bills."""
    return _summary(tally, tally.mean("energy"), tally.damage("wear"), tally.mean("revenue"))


def costnav(tally: Tally) -> CostSummary:
    """The published recipe (arXiv 2511.20216), which multiplies the mean wear by the rate."""
    wear, rate = tally.damage("wear"), tally.mean("collided")
    maintenance = None if wear is None or rate is None else wear * rate
    return _summary(tally, tally.mean("recipe_energy"), maintenance, tally.mean("recipe_revenue"))


def itemised(tally: Tally) -> ItemisedSummary:
    """CostNav's 2026 model."""
    losses, refunds = tally.mean("item_losses"), tally.damage("refund")
    whole = losses is not None and refunds is not None
    return ItemisedSummary.of(
        energy=tally.mean("item_energy"),
        maintenance=tally.damage("repair"),
        service=(losses or 0.0) + (refunds or 0.0) if whole else None,
        pedestrian=_contact_line(tally, "pedestrian"),
        property=_contact_line(tally, "property"),
        revenue=tally.mean("item_revenue"),
        hardware=tally.mean("item_hardware"),
        training=tally.mean("item_training"),
        assistance_rate=tally.damage("assisted"),
        contacts=tally.counts("contact"),
    )


def _contact_line(tally: Tally, name: str) -> float | None:
    # Light hits are known to be free and heavy ones are not known, so the rest estimate nothing.
    whole = tally.count(f"{name}_hit") == round(tally.total("collided"))
    return tally.damage(name) if whole else None


def delivery(tally: Tally) -> CostSummary | None:
    """The measured costs of one real delivery; None unless its length or time is set."""
    if not tally.count("delivery"):
        return None

    def scaled(cost: float | None, name: str) -> float | None:
        share = tally.mean(name)  # of a delivery, that the mean run covers
        return cost / share if cost is not None and share else None

    orders = tally.count("on_time")
    return _summary(
        tally,
        scaled(tally.mean("energy"), "delivery_energy"),
        scaled(tally.damage("wear"), "delivery_wear"),
        tally.total("revenue") / orders if orders else None,
    )


def _summary(
    tally: Tally, energy: float | None, maintenance: float | None, revenue: float | None
) -> CostSummary:
    hits = tally.mean("training_hits")
    training: float | None = 0.0
    if hits:
        wear = tally.damage("wear")
        training = None if wear is None else hits * wear
    return CostSummary.of(
        energy=energy,
        maintenance=maintenance,
        revenue=revenue,
        hardware=tally.mean("hardware"),
        training=training,
    )


MODELS: Mapping[str, Callable[[Tally], CostSummary]] = {
    "measured": measured,
    "costnav": costnav,
    "itemised": itemised,
}
