"""The cost models: what each takes from a run, and its figures from a tally of those terms.

docs/costs.md has the formulas.
"""

from collections.abc import Callable, Iterator, Mapping

from navmetrics_ros.core.cost.bill import CostSummary, ItemisedSummary, billed_hours, energy_cost
from navmetrics_ros.core.cost.itemised import itemise
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.tally import Tally, Term, term_of_kind


def wear(run: Run) -> float | None:
    """The maintenance line of a run's bill. A run that hit nothing wore nothing."""
    return (run.cost.maintenance or 0.0) if run.collided is False else run.cost.maintenance


def money_terms(run: Run) -> Iterator[Term]:
    """What the models need of a scored run, beside the lines of its own bill."""
    rules = settings_with(run.settings)
    prices = rules.cost
    yield f"model:{prices.model}", 1.0
    yield f"currency:{prices.currency}", 1.0
    yield f"shock:{prices.shock_coefficient}", 1.0
    if run.cost.maintenance and run.impulse_n_s is None:
        yield "given_wear", 1.0  # a file gave it as money, so it does not follow the coefficient
    yield "billed", None if run.cost.total is None else 1.0
    yield "hardware", prices.hardware
    yield "default_hardware", "cost.hardware" not in run.settings
    yield "training_hits", prices.training_episodes * prices.training_collision_rate
    yield "modelled", run.energy_source == "model"
    yield "fee", 0.0 if run.on_time is None else prices.fee
    yield "recipe_revenue", prices.fee if run.on_time else 0.0
    if run.mean_power_w is not None:
        hours = billed_hours(rules, prices.billed_hours)
        yield "recipe_energy", energy_cost(run.mean_power_w * hours, prices)
    yield from _itemised_terms(run, rules)
    if prices.delivery_km or prices.delivery_hours:
        yield from _delivery_terms(run, rules)


def _itemised_terms(run: Run, rules: Settings) -> Iterator[Term]:
    items, collided = itemise(run, rules), run.collided
    for name in ("hardware", "training", "energy", "revenue", "losses"):
        yield f"item_{name}", getattr(items, name)
    for name in ("assisted", "repair", "refund", "pedestrian", "property"):
        yield term_of_kind(name, collided, getattr(items, name))
    for name in dict.fromkeys(items.contacts):
        yield f"contact:{name}", items.contacts.count(name)
    for name in items.unread:
        yield f"unread:{name}", 1.0
    if rules.cost.flat_fee:
        yield "flat_fee", 1.0
    if collided and run.impulse_n_s is not None:
        yield "light", run.impulse_n_s < rules.cost.min_impulse_n_s


def _delivery_terms(run: Run, rules: Settings) -> Iterator[Term]:
    hours = None if run.duration_s is None else run.duration_s / 3600
    km = None if run.path_length_m is None else run.path_length_m / 1000
    by_time, by_length = (rules.cost.delivery_hours, hours), (rules.cost.delivery_km, km)
    # Energy goes with time and wear with distance, unless only the other is set.
    for line, measured, choices in (
        ("energy", run.cost.energy is not None, (by_time, by_length)),
        ("wear", run.collided is not None, (by_length, by_time)),
    ):
        share = next(None if done is None else done / real for real, done in choices if real)
        yield f"delivery_{line}", share if measured else None
    yield "delivery", 1.0


def measured(tally: Tally) -> CostSummary:
    """The mean of the runs' own bills."""
    return _summary(
        tally, tally.mean("energy"), tally.estimate("maintenance"), tally.mean("revenue")
    )


def costnav(tally: Tally) -> CostSummary:
    """The published recipe (arXiv 2511.20216), which multiplies the mean wear by the rate."""
    wear, rate = tally.estimate("maintenance"), tally.mean("collision_rate")
    maintenance = None if wear is None or rate is None else wear * rate
    return _summary(tally, tally.mean("recipe_energy"), maintenance, tally.mean("recipe_revenue"))


def itemised(tally: Tally) -> ItemisedSummary:
    """CostNav's 2026 model."""
    losses, refunds = tally.mean("item_losses"), tally.estimate("refund")
    whole = losses is not None and refunds is not None
    return ItemisedSummary.of(
        energy=tally.mean("item_energy"),
        maintenance=tally.estimate("repair"),
        service=(losses or 0.0) + (refunds or 0.0) if whole else None,
        pedestrian=_contact_line(tally, "pedestrian"),
        property=_contact_line(tally, "property"),
        revenue=tally.mean("item_revenue"),
        hardware=tally.mean("item_hardware"),
        training=tally.mean("item_training"),
        assistance_rate=tally.estimate("assisted"),
        contacts=tally.counts("contact"),
    )


def _contact_line(tally: Tally, name: str) -> float | None:
    # Light hits are known to be free and heavy ones are not known, so the rest estimate nothing.
    return None if tally.gaps(name) else tally.estimate(name)


def delivery(tally: Tally) -> CostSummary | None:
    """The measured costs of one real delivery; None unless its length or time is set."""
    if not tally.count("delivery"):
        return None

    def scaled(cost: float | None, name: str) -> float | None:
        share = tally.mean(name)  # of a delivery, that the mean run covers
        return cost / share if cost is not None and share else None

    orders = tally.count("sla_compliance")
    return _summary(
        tally,
        scaled(tally.mean("energy"), "delivery_energy"),
        scaled(tally.estimate("maintenance"), "delivery_wear"),
        tally.total("revenue") / orders if orders else None,
    )


def _summary(
    tally: Tally, energy: float | None, maintenance: float | None, revenue: float | None
) -> CostSummary:
    hits = tally.mean("training_hits")
    training: float | None = 0.0
    if hits:
        wear = tally.estimate("maintenance")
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


def model_name(tally: Tally) -> str:
    """The model behind the headline figures: by default the one that most runs name."""
    return tally.cost_model or next(iter(tally.counts("model")), CostSettings.model)


def headline(tally: Tally) -> CostSummary:
    return MODELS[model_name(tally)](tally)
