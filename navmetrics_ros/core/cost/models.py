"""The cost models: what each takes from a run, and its figures from a tally of those terms.

docs/costs.md has the formulas.
"""

from collections.abc import Callable, Iterator, Mapping

from navmetrics_ros.core.cost.bill import (
    CostSummary,
    ItemisedSummary,
    billed_hours,
    energy_cost,
    nothing_to_bill,
)
from navmetrics_ros.core.cost.doubts import has_dollar_fee, has_example_prices
from navmetrics_ros.core.cost.itemised import (
    MASS_KG,
    PERSON,
    counted_impulse,
    is_assistance_in_doubt,
    itemise,
)
from navmetrics_ros.core.cost.lines import ALWAYS, RUNNING, TIME_LINES, billed_lines, is_billed
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.tally import Tally, Term, term_of_kind

_Lines = Mapping[str, float | None]
# The measure by which each line is scaled to a delivery.
_SCALED_BY = {"energy": "energy", "maintenance": "wear", "kwh": "energy", "hours": "hours"}
# A run whose energy and wear are both unknown.
UNMEASURED = "doubt:unmeasured"


def wear(run: Run) -> float | None:
    """The maintenance line of a run's bill. A run that hit nothing wore nothing."""
    return (run.cost.maintenance or 0.0) if run.collided is False else run.cost.maintenance


def running_line(name: str, run: Run) -> float | None:
    """A running line of a run's bill. With no price it adds nothing to a bill that is known."""
    if is_billed(name, run.cost):
        amount: float | None = getattr(run.cost, name)
        return amount
    return None if run.cost.total is None else 0.0


def is_priced(name: str, run: Run) -> bool | None:
    """The kind of a running line, so that only priced runs estimate one that is unknown."""
    return is_billed(name, run.cost) or (None if run.cost.total is None else False)


def priced_runs(tally: Tally, name: str) -> int:
    """How many runs have a price for this running line."""
    return tally.count(f"{name}/1") + tally.count(f"{name}/1?")


def money_terms(run: Run) -> Iterator[Term]:
    """What the models need of a scored run, beside the lines of its own bill."""
    rules = settings_with(run.settings)
    prices = rules.cost
    yield f"model:{prices.model}", 1.0
    yield f"currency:{prices.currency}", 1.0
    yield f"shock:{prices.shock_coefficient}", 1.0
    if run.cost.maintenance and run.impulse_n_s is None:
        yield "given_wear", 1.0  # a file gave it as money, so it does not follow the coefficient
    yield "billed", None if run.cost.total is None and run.cost.rescue is None else 1.0
    yield "hardware", prices.hardware
    yield "price:rescue", prices.rescue
    yield "default_hardware", "cost.hardware" not in run.settings
    yield "training_hits", prices.training_episodes * prices.training_collision_rate
    yield "modelled", run.energy_source == "model"
    yield "fee", 0.0 if run.on_time is None else prices.fee
    yield "recipe_revenue", prices.fee if run.on_time else 0.0
    if run.mean_power_w is not None:
        hours = billed_hours(rules, prices.billed_hours)
        yield "recipe_energy", energy_cost(run.mean_power_w * hours, prices)
    yield from _doubt_terms(run, rules)
    yield from _lever_terms(run, prices)
    yield from _itemised_terms(run, rules)
    if prices.delivery_km or prices.delivery_hours:
        yield from _delivery_terms(run, rules)


def _doubt_terms(run: Run, rules: Settings) -> Iterator[Term]:
    if all(getattr(run.cost, name) is None for name in ALWAYS):
        yield UNMEASURED, 1.0
    if has_dollar_fee(rules):
        yield "doubt:fee", 1.0
    if has_example_prices(rules):
        yield "doubt:examples", 1.0


def _lever_terms(run: Run, prices: CostSettings) -> Iterator[Term]:
    """What failing by a collision and losing time cost, beside the wear and the energy."""
    if run.outcome is Outcome.COLLISION:
        yield "hit:fee", None if run.on_time is None else prices.fee
        yield "hit:rescue", run.cost.rescue
    hourly = (run.cost.depreciation or 0.0) + (run.cost.upkeep or 0.0)
    ideal_s = (run.time_split_s or {}).get("ideal")
    if hourly and run.duration_s and ideal_s is not None:
        timed = sum(getattr(run.cost, name) or 0.0 for name in TIME_LINES)
        yield "lost:time", timed * max(0.0, 1 - ideal_s / run.duration_s)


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
        yield "light", not counted_impulse(run, rules.cost) and rules.cost.min_impulse_n_s > 0
    if is_assistance_in_doubt(run, rules.cost):
        yield "doubt:assisted", 1.0
    injured = items.pedestrian and PERSON in items.contacts and "pedestrian_cost" not in run.extra
    if injured and rules.robot.mass_kg != MASS_KG and "cost.injury_scale" not in rules.given:
        yield "doubt:injury_scale", 1.0


def _delivery_terms(run: Run, rules: Settings) -> Iterator[Term]:
    hours = None if run.duration_s is None else run.duration_s / 3600
    km = None if run.path_length_m is None else run.path_length_m / 1000
    by_time, by_length = (rules.cost.delivery_hours, hours), (rules.cost.delivery_km, km)
    # Energy goes with time and wear with distance, unless only the other is set.
    for line, measured, choices in (
        ("energy", run.cost.energy is not None, (by_time, by_length)),
        ("wear", run.collided is not None, (by_length, by_time)),
        ("hours", hours is not None, (by_time, by_length)),
    ):
        share = next(None if done is None else done / real for real, done in choices if real)
        yield f"delivery_{line}", share if measured else None
    yield "delivery", 1.0


def measured(tally: Tally) -> CostSummary:
    """The mean of the runs' own bills."""
    return _summary(tally, _own_lines(tally), tally.mean("revenue"))


def _own_lines(tally: Tally) -> _Lines:
    priced = (name for name in RUNNING if priced_runs(tally, name))
    return {name: tally.estimate(name) for name in (*ALWAYS, *priced)}


def is_unmeasured(tally: Tally) -> bool:
    return tally.count(UNMEASURED) == tally.count("success_rate")


def _without_guesses(tally: Tally, lines: _Lines) -> _Lines:
    """A table of outcomes measures no wear, whatever running prices are set."""
    own = {name: line for name, line in lines.items() if name not in RUNNING}
    guessed = is_unmeasured(tally) and nothing_to_bill(own)
    return {**lines, **dict.fromkeys(own)} if guessed else lines


def costnav(tally: Tally) -> CostSummary:
    """The published recipe (arXiv 2511.20216), which multiplies the mean wear by the rate."""
    wear, rate = tally.estimate("maintenance"), tally.mean("collision_rate")
    maintenance = None if wear is None or rate is None else wear * rate
    lines = {"energy": tally.mean("recipe_energy"), "maintenance": maintenance}
    return _summary(tally, lines, tally.mean("recipe_revenue"))


def itemised(tally: Tally) -> ItemisedSummary:
    """CostNav's 2026 model."""
    losses, refunds = tally.mean("item_losses"), tally.estimate("refund")
    whole = losses is not None and refunds is not None
    lines = {
        "energy": tally.mean("item_energy"),
        "maintenance": tally.estimate("repair"),
        "service": (losses or 0.0) + (refunds or 0.0) if whole else None,
        "pedestrian": _contact_line(tally, "pedestrian"),
        "property": _contact_line(tally, "property"),
    }
    return ItemisedSummary.of(
        _without_guesses(tally, lines),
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

    orders = tally.count("sla_compliance")

    def scaled(name: str, cost: float | None) -> float | None:
        if by := _SCALED_BY.get(RUNNING[name].per if name in RUNNING else name):
            share = tally.mean(f"delivery_{by}")  # of a delivery, that the mean run covers
        else:  # an order fails as often as in the trials
            share = orders / tally.count("success_rate")
        return cost / share if cost is not None and share else None

    lines = {name: scaled(name, cost) for name, cost in _own_lines(tally).items()}
    return _summary(tally, lines, tally.total("revenue") / orders if orders else None)


def _summary(tally: Tally, lines: _Lines, revenue: float | None) -> CostSummary:
    hits = tally.mean("training_hits")
    training: float | None = 0.0
    if hits:
        wear = tally.estimate("maintenance")
        training = None if wear is None else hits * wear
    return CostSummary.of(
        _without_guesses(tally, lines),
        revenue=revenue,
        hardware=tally.mean("hardware"),
        training=training,
        partly_priced=tuple(
            name
            for name in RUNNING
            if name in lines and priced_runs(tally, name) < tally.count("success_rate")
        ),
    )


MODELS: Mapping[str, Callable[[Tally], CostSummary]] = {
    "measured": measured,
    "costnav": costnav,
    "itemised": itemised,
}


def model_name(tally: Tally) -> str:
    """The model behind the headline figures: by default the one that most runs name."""
    return tally.cost_model or next(iter(tally.counts("model")), CostSettings.model)


def model_lines(prices: CostSettings) -> tuple[str, ...]:
    """The lines of the headline cost under these prices."""
    if prices.model == "measured":
        return billed_lines(prices)
    return tuple(MODELS[prices.model](Tally()).lines)


def headline(tally: Tally) -> CostSummary:
    return MODELS[model_name(tally)](tally)
