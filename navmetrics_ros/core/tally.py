"""Running sums over runs, so that a summary never needs the history again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from navmetrics_ros.core.cost.bill import billed_hours, energy_cost
from navmetrics_ros.core.cost.itemised import itemise
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.settings import Settings

# Stores keep a tally and rebuild it when this differs: raise it whenever a term changes.
TALLY_VERSION = 4
Terms = list[tuple[str, float]]
# It is the hits whose impulse goes unknown, so one mean over all runs would read too low.
_STRATA = {True: "_hit", False: "_clean", None: "_blind"}
_TIME_RULES = frozenset({"run.timeout_s", "run.deadline_s", "run.deadline_s_per_m"})


def terms_of(run: Run) -> Terms:
    """What a run adds to each sum. What is unknown adds nothing, not even to the count."""
    return [(name, value) for name, value in _terms(run) if value is not None]


def _terms(run: Run) -> Iterator[tuple[str, float | None]]:
    yield f"outcome:{run.outcome}", 1.0
    yield "simulated", run.simulated
    yield "excluded", 1.0 if run.excluded else None
    if not run.scored:
        return
    rules = settings_with(run.settings)
    yield "arrived", run.arrived
    yield "collided", run.collided
    yield "on_time", run.on_time
    if run.arrived:
        yield "ratio", run.spl
        yield "ratio_squared", None if run.spl is None else run.spl**2
        if run.optimal_source:
            yield f"source:{run.optimal_source}", 1.0
        if run.duration_s is None and not _TIME_RULES.isdisjoint(run.settings):
            yield "untimed", 1.0
    yield from _money_terms(run, rules)
    yield from _itemised_terms(run, rules)
    if rules.cost.delivery_km or rules.cost.delivery_hours:
        yield from _delivery_terms(run, rules)


def _money_terms(run: Run, rules: Settings) -> Iterator[tuple[str, float | None]]:
    prices = rules.cost
    yield f"model:{prices.model}", 1.0
    yield f"currency:{prices.currency}", 1.0
    yield "hardware", prices.hardware
    yield "default_hardware", "cost.hardware" not in run.settings
    yield "training_hits", prices.training_episodes * prices.training_collision_rate
    yield "energy", run.cost.energy
    yield "modelled", run.energy_source == "model"
    yield "fee", 0.0 if run.on_time is None else prices.fee
    yield "revenue", run.cost.revenue
    yield "recipe_revenue", prices.fee if run.on_time else 0.0
    if run.mean_power_w is not None:
        hours = billed_hours(rules, prices.billed_hours)
        yield "recipe_energy", energy_cost(run.mean_power_w * hours, prices)
    wear = run.cost.maintenance
    yield "wear" + _STRATA[run.collided], 0.0 if wear is None and run.collided is False else wear


def _itemised_terms(run: Run, rules: Settings) -> Iterator[tuple[str, float | None]]:
    items = itemise(run, rules)
    yield "item_hardware", items.hardware
    yield "item_training", items.training
    yield "item_energy", items.energy
    yield "item_revenue", items.revenue
    yield "item_losses", items.losses
    stratum = _STRATA[run.collided]
    yield "assisted" + stratum, items.assisted
    yield "repair" + stratum, items.repair
    yield "refund" + stratum, items.refund
    yield "pedestrian" + stratum, items.pedestrian
    yield "property" + stratum, items.property
    for name in items.contacts:
        yield f"contact:{name}", 1.0
    for name in items.unread:
        yield f"unread:{name}", 1.0
    if rules.cost.flat_fee:
        yield "flat_fee", 1.0
    if run.collided and run.impulse_n_s is not None:
        yield "light", run.impulse_n_s < rules.cost.min_impulse_n_s


def _delivery_terms(run: Run, rules: Settings) -> Iterator[tuple[str, float | None]]:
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


class Tally:
    """Named sums, each with its count."""

    def __init__(self, sums: Mapping[str, Iterable[float]] | None = None) -> None:
        self.sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self.sums.update({name: list(pair) for name, pair in (sums or {}).items()})

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "Tally":
        tally = cls()
        for run in runs:
            tally.add(run)
        return tally

    def add(self, run: Run, weight: int = 1) -> None:
        """Count a run. A weight of −1 takes back one that is being revised."""
        self.add_terms(terms_of(run), weight)

    def add_terms(self, terms: Terms, weight: int = 1) -> None:
        for name, value in terms:
            pair = self.sums[name]
            pair[0] += weight
            pair[1] += weight * value
            if not pair[0]:
                del self.sums[name]

    def count(self, name: str) -> int:
        return round(self.sums[name][0]) if name in self.sums else 0

    def total(self, name: str) -> float:
        # No term is negative, but rounding after a revision can leave −1e-17.
        return max(0.0, self.sums[name][1]) if name in self.sums else 0.0

    def mean(self, name: str) -> float | None:
        count = self.count(name)
        return self.total(name) / count if count else None

    def damage(self, name: str) -> float | None:
        """The mean of a term that hits cause. A hit without it counts as the mean hit with it."""
        hits = round(self.total("collided"))
        weights = {
            name + _STRATA[True]: hits,
            name + _STRATA[False]: self.count("collided") - hits,
            name + _STRATA[None]: self.count(name + _STRATA[None]),
        }
        total = 0.0
        for stratum, weight in weights.items():
            mean = self.mean(stratum)
            if weight and mean is None:
                return None
            total += weight * (mean or 0.0)
        return total / runs if (runs := sum(weights.values())) else None

    def counts(self, prefix: str) -> dict[str, int]:
        """The count of each `prefix:name`, the commonest first."""
        found = {
            n.partition(":")[2]: self.count(n) for n in self.sums if n.startswith(f"{prefix}:")
        }
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))
