"""The summary of a set of runs."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from navmetrics_ros.core.cost import models
from navmetrics_ros.core.cost.bill import CostSummary, ItemisedSummary
from navmetrics_ros.core.cost.itemised import HARDWARE
from navmetrics_ros.core.run import Run, Source
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.tally import Tally

GROUPS: Mapping[str, Callable[[Run], str]] = {
    "robot": lambda run: run.robot,
    "label": lambda run: run.label,
    "day": lambda run: run.started_at.date().isoformat() if run.started_at else "unknown",
}
_ENERGY_TERMS = {"measured": "energy", "costnav": "recipe_energy", "itemised": "item_energy"}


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
    itemised: ItemisedSummary
    # The measured costs scaled to a real delivery, where one is set.
    delivery: CostSummary | None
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


def grouped(runs: Iterable[Run], group: str) -> dict[str, list[Run]]:
    """The runs of each robot, label or UTC day, in the order of those names."""
    groups = defaultdict(list)
    for run in runs:
        groups[GROUPS[group](run)].append(run)
    return dict(sorted(groups.items()))


def summarise_by(runs: Iterable[Run], group: str) -> dict[str, Summary]:
    """A summary for each robot, label or UTC day."""
    return {name: summarise(part) for name, part in grouped(runs, group).items()}


def summary_of(tally: Tally, *, cost_model: str | None = None) -> Summary:
    """The summary of a tally. `cost_model` defaults to the one that most of its runs name."""
    outcomes = tally.counts("outcome")
    spl, stderr = spl_of(tally)
    ratio = tally.mean("ratio")
    model = cost_model or next(iter(tally.counts("model")), CostSettings.model)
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
        cost_model=model,
        currency=next(iter(tally.counts("currency")), CostSettings.currency),
        costnav=models.costnav(tally),
        measured=models.measured(tally),
        itemised=models.itemised(tally),
        delivery=models.delivery(tally),
        warnings=(*_score_warnings(tally), *_cost_warnings(tally, model)),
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


def _score_warnings(tally: Tally) -> Iterable[str]:
    scored = tally.count("arrived")
    if 0 < tally.total("simulated") < tally.count("simulated"):
        yield "this mixes simulated and real runs; pick one kind with --label"
    if excluded := tally.count("excluded"):
        yield f"{excluded} of the runs are excluded: they show among the outcomes, and in no score"
    if unknown := round(tally.total("arrived")) - tally.count("ratio"):
        yield f"SPL is unknown for {unknown} of the arrivals"
    if planned := tally.counts("source").get(Source.PLAN):
        yield f"{planned} of the arrivals are scored against their own plan, so SPL reads high"
    if untimed := tally.count("untimed"):
        yield f"{untimed} of the arrivals have no duration_s, so no time limit applies to them"
    if blind := scored - tally.count("collided"):
        yield f"collisions are unknown for {blind} of {scored} scored runs"


def _cost_warnings(tally: Tally, model: str) -> Iterable[str]:
    scored, hits = tally.count("arrived"), round(tally.total("collided"))
    if not scored:
        return
    if missing := models.MODELS[model](tally).missing:
        yield f"costs are incomplete: no {' and no '.join(missing)}"
    if 0 < (metered := tally.count(_ENERGY_TERMS[model])) < scored:
        yield f"costs are incomplete: energy is estimated from {metered} of {scored} scored runs"
    if 0 < (weighed := tally.count("wear_hit")) < hits:
        yield f"costs are incomplete: impulse is estimated from {weighed} of {hits} runs with a hit"
    if modelled := round(tally.total("modelled")):
        yield f"energy comes from the power model in {modelled} of {scored} scored runs"
    if model == "itemised":
        yield from _itemised_warnings(tally, hits)
    if tally.total("default_hardware"):
        price = HARDWARE if model == "itemised" else CostSettings.hardware
        yield (
            f"the hardware price is CostNav's default ({price:,.0f} $), "
            "not your robot's; set cost.hardware"
        )
    if 0 < (scaled := tally.count("delivery")) < scored:
        yield f"a real delivery's length or time is set for only {scaled} of {scored} scored runs"
    if len(currencies := tally.counts("currency")) > 1:
        yield f"this adds up different currencies: {', '.join(currencies)}"


def _itemised_warnings(tally: Tally, hits: int) -> Iterable[str]:
    for line, needs in (("pedestrian", ", and robot.mass_kg"), ("property", "")):
        if unknown := hits - tally.count(f"{line}_hit"):
            yield (
                f"the {line} cost is unknown in {unknown} of {hits} runs with a hit: "
                f"it needs each contact's name and impulse{needs}"
            )
    for name, count in tally.counts("unread").items():
        yield f"extra.{name} is left out in {count} runs: it is no number in range, true or false"
    if light := round(tally.total("light")):
        yield (
            f"{light} of {hits} runs with a hit stay under cost.min_impulse_n_s and so cost "
            "nothing; the default limits suit a 50 kg robot"
        )
