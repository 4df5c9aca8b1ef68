"""The summary of a set of runs."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from navmetrics_ros.core.cost import CostSummary, bill
from navmetrics_ros.core.run import Run, Source
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.tally import Tally

GROUPS: Mapping[str, Callable[[Run], str]] = {
    "robot": lambda run: run.robot,
    "label": lambda run: run.label,
    "day": lambda run: run.started_at.date().isoformat() if run.started_at else "unknown",
}


@dataclass(frozen=True)
class Summary:
    """Scores over the scored runs. Rates run from 0 to 1, and None is unknown."""

    runs: int
    scored: int
    outcomes: Mapping[str, int]
    success_rate: float | None
    collision_rate: float | None
    sla_compliance: float | None
    spl: float | None
    spl_stderr: float | None
    spl_unknown: int
    path_length_ratio: float | None
    optimal_sources: Mapping[str, int]
    cost_model: str
    currency: str
    costnav: CostSummary
    measured: CostSummary
    warnings: tuple[str, ...]

    @property
    def headline(self) -> CostSummary:
        """The money of the model that `cost.model` names."""
        model: CostSummary = getattr(self, self.cost_model)
        return model

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def summarise(runs: Iterable[Run]) -> Summary:
    """Summarise runs, each under the settings that it was scored with."""
    return summary_of(Tally.of(runs))


def summarise_by(runs: Iterable[Run], group: str) -> dict[str, Summary]:
    """A summary for each robot, label or UTC day."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for run in runs:
        tallies[GROUPS[group](run)].add(run)
    return {name: summary_of(tallies[name]) for name in sorted(tallies)}


def summary_of(tally: Tally, *, cost_model: str | None = None) -> Summary:
    """The summary of a tally. `cost_model` defaults to the one that most of its runs name."""
    outcomes = tally.counts("outcome")
    spl, stderr = spl_of(tally)
    ratio = tally.mean("ratio")
    costnav, measured = _costs(tally)
    return Summary(
        runs=sum(outcomes.values()),
        scored=tally.count("arrived"),
        outcomes=outcomes,
        success_rate=tally.mean("arrived"),
        collision_rate=tally.mean("collided"),
        sla_compliance=tally.mean("on_time"),
        spl=spl,
        spl_stderr=stderr,
        spl_unknown=round(tally.total("arrived")) - tally.count("ratio"),
        path_length_ratio=None if ratio is None else min(1.0, ratio),
        optimal_sources=tally.counts("source"),
        cost_model=cost_model or next(iter(tally.counts("model")), CostSettings.model),
        currency=next(iter(tally.counts("currency")), CostSettings.currency),
        costnav=costnav,
        measured=measured,
        warnings=tuple(_warnings(tally, measured)),
    )


def spl_of(tally: Tally) -> tuple[float | None, float | None]:
    """Success rate × the mean ratio of the arrivals that have one, and its standard error."""
    n, known = tally.count("arrived"), tally.count("ratio")
    success = tally.mean("arrived")
    if success is None or (success and not known):
        return None, None
    ratio = min(1.0, tally.mean("ratio") or 0.0)
    if n < 2:
        return success * ratio, None
    spread = max(0.0, (tally.mean("ratio_squared") or 0.0) - ratio**2)
    # With every ratio known this is the sample variance of S · ratio. Unknown ones widen it.
    thinning = tally.total("arrived") / known if known else 1.0
    variance = success * (1 - success) * ratio**2 + success * spread * thinning
    return success * ratio, math.sqrt(variance / (n - 1))


def _mean_wear(tally: Tally) -> float | None:
    rate = tally.mean("collided")
    hit = tally.mean("wear_hit")
    if rate is None or (rate and hit is None):
        return None
    return rate * (hit or 0.0) + (1 - rate) * (tally.mean("wear_clean") or 0.0)


def _costs(tally: Tally) -> tuple[CostSummary, CostSummary]:
    wear = _mean_wear(tally)
    hits = tally.mean("training_hits") or 0.0
    training = None if hits and wear is None else hits * (wear or 0.0)
    recipe_wear = None if wear is None else wear * (tally.mean("collided") or 0.0)
    recipe = bill(tally.mean("recipe_energy"), recipe_wear, tally.mean("recipe_revenue"))
    own = bill(tally.mean("energy"), wear, tally.mean("revenue"))
    hardware = tally.mean("hardware")
    return (
        CostSummary.of(recipe, hardware=hardware, training=training),
        CostSummary.of(own, hardware=hardware, training=training),
    )


def cost_of(tally: Tally, model: str) -> CostSummary:
    """The money of one cost model."""
    return _costs(tally)[model == "measured"]


def _warnings(tally: Tally, measured: CostSummary) -> Iterable[str]:
    scored = tally.count("arrived")
    if 0 < tally.total("simulated") < tally.count("simulated"):
        yield "this mixes simulated and real runs; pick one kind with --label"
    if not scored:
        return
    if unknown := round(tally.total("arrived")) - tally.count("ratio"):
        yield f"SPL is unknown for {unknown} of the arrivals"
    if planned := tally.counts("source").get(Source.PLAN):
        yield f"{planned} of the arrivals are scored against their own plan, so SPL reads high"
    if blind := scored - tally.count("collided"):
        yield f"collisions are unknown for {blind} of {scored} scored runs"
    if measured.missing:
        yield f"costs are incomplete: no {' and no '.join(measured.missing)}"
    if 0 < (metered := tally.count("energy")) < scored:
        yield f"costs are incomplete: energy is estimated from {metered} of {scored} scored runs"
    hits = round(tally.total("collided"))
    if 0 < (weighed := tally.count("wear_hit")) < hits:
        yield f"costs are incomplete: impulse is estimated from {weighed} of {hits} runs with a hit"
    if modelled := round(tally.total("modelled")):
        yield f"energy comes from the power model in {modelled} of {scored} scored runs"
    if tally.total("default_hardware"):
        yield (
            f"the hardware price is CostNav's default ({CostSettings.hardware:,.0f} $), "
            "not your robot's; set cost.hardware"
        )
    if len(currencies := tally.counts("currency")) > 1:
        yield f"this adds up different currencies: {', '.join(currencies)}"
