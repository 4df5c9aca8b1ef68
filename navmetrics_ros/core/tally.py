"""Running sums over runs, so that a summary never needs the history again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from navmetrics_ros.core.cost import energy_cost, wear_cost
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import settings_with

# Stores keep a tally and rebuild it when this differs: raise it whenever a term changes.
TALLY_VERSION = 2


def _terms(run: Run) -> Iterator[tuple[str, float | None]]:
    """What a run adds to each sum. None adds nothing, not even to the count."""
    yield f"outcome:{run.outcome}", 1.0
    yield "simulated", run.simulated
    if not run.scored:
        return
    prices = settings_with(run.settings).cost
    collided = run.collided
    yield "arrived", run.arrived
    yield "collided", collided
    yield "on_time", run.on_time
    if run.arrived:
        yield "ratio", run.spl
        yield "ratio_squared", None if run.spl is None else run.spl**2
        if run.optimal_source:
            yield f"source:{run.optimal_source}", 1.0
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
        yield "recipe_energy", energy_cost(run.mean_power_w * prices.billed_hours, prices)
    # Kept apart because it is the hits whose impulse goes unknown: one mean would read too low.
    wear = run.cost.maintenance if run.impulse_n_s is None else wear_cost(run.impulse_n_s, prices)
    if collided:
        yield "wear_hit", wear
    elif collided is not None:
        yield "wear_clean", wear or 0.0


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
        for name, value in _terms(run):
            if value is not None:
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
        return self.total(name) / self.count(name) if self.count(name) else None

    def counts(self, prefix: str) -> dict[str, int]:
        """The count of each `prefix:name`, the commonest first."""
        found = {
            n.partition(":")[2]: self.count(n) for n in self.sums if n.startswith(f"{prefix}:")
        }
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))
