"""The summary of a set of runs."""

import dataclasses
import difflib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from navmetrics_ros.analysis.summary.cost_warnings import cost_warnings
from navmetrics_ros.core.cost import models
from navmetrics_ros.core.cost.bill import CostSummary, ItemisedSummary
from navmetrics_ros.core.metrics import METRICS, TIME_PARTS, Unit, summed
from navmetrics_ros.core.run import Run, Source
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import MEASUREMENTS, tally_of
from navmetrics_ros.core.time_split import UNEXPLAINED
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.exchange.cause_fields import CAUSE_FIELDS
from navmetrics_ros.exchange.imported import field_name
from navmetrics_ros.exchange.usual_names import likely_field

NORMALISED = ("spl", "success_rate", "sla_compliance")


@dataclass(frozen=True)
class Summary:
    """Scores over the scored runs. Rates run from 0 to 1, and None is unknown.

    `metrics` holds every metric by name, the four that are also fields among them.
    """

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
    metrics: Mapping[str, float | None] = dataclasses.field(default_factory=dict)
    # The mean split of the scored runs that have one, how many do, and their mean duration.
    time_split_s: Mapping[str, float | None] | None = None
    time_split_runs: int = 0
    time_split_duration_s: float | None = None
    # If so, its money adds up several currencies, and `currency` is only the commonest.
    mixes_currencies: bool = False

    @property
    def headline(self) -> CostSummary:
        """The money of the model that `cost.model` names."""
        model: CostSummary = getattr(self, self.cost_model)
        return model

    def as_shown(self) -> "Summary":
        """For people to read: a sum over several currencies is no amount, and so is unknown."""
        if not self.mixes_currencies:
            return self
        none = Tally()
        return dataclasses.replace(
            self,
            measured=models.measured(none),
            costnav=models.costnav(none),
            itemised=dataclasses.replace(models.itemised(none), contacts=self.itemised.contacts),
            delivery=None,
            metrics={
                name: None if METRICS[name].unit is Unit.MONEY else value
                for name, value in self.metrics.items()
            },
        )

    def to_dict(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        del fields["mixes_currencies"]  # a warning says so
        return fields | dict(fields.pop("metrics"))


def summarise(runs: Iterable[Run]) -> Summary:
    """Summarise runs, each under the settings that it was scored with."""
    return summary_of(tally_of(runs))


def summary_of(
    tally: Tally, *, cost_model: str | None = None, notes: Iterable[str] = ()
) -> Summary:
    """The summary of a tally. `cost_model` defaults to the one that most of its runs name."""
    model = cost_model or models.model_name(tally)
    tally = Tally(tally.sums, model)
    outcomes, ratio = tally.counts("outcome"), tally.mean("spl/1")
    metrics = {metric.name: metric.of(tally) for metric in summed()}
    split_runs = TIME_PARTS[UNEXPLAINED].runs(tally)
    split = _mean_split(tally, split_runs) if split_runs else None
    return Summary(
        runs=sum(outcomes.values()),
        scored=tally.count("success_rate"),
        outcomes=outcomes,
        success_rate=metrics["success_rate"],
        collision_rate=metrics["collision_rate"],
        sla_compliance=metrics["sla_compliance"],
        spl=metrics["spl"],
        spl_stderr=None if metrics["spl"] is None else _spl_stderr(tally),
        spl_unknown=tally.gaps("spl"),
        path_length_ratio=None if ratio is None else min(1.0, ratio),
        optimal_sources=tally.counts("source"),
        cost_model=model,
        currency=next(iter(tally.counts("currency")), CostSettings.currency),
        costnav=models.costnav(tally),
        measured=models.measured(tally),
        itemised=models.itemised(tally),
        delivery=models.delivery(tally),
        warnings=(*score_warnings(tally), *cost_warnings(tally, model), *notes),
        metrics=metrics,
        time_split_s=split,
        time_split_runs=split_runs,
        time_split_duration_s=sum(filter(None, split.values())) if split else None,
        mixes_currencies=len(tally.counts("currency")) > 1,
    )


def _mean_split(tally: Tally, runs: int) -> dict[str, float | None]:
    """Every part is over the same runs, so that they add up. A run's unknown parts lie in its
    unexplained time, and a part is None only if no run knows it."""
    return {
        part: max(0.0, tally.total(metric.name)) / runs if metric.runs(tally) else None
        for part, metric in TIME_PARTS.items()
    }


def _spl_stderr(tally: Tally) -> float | None:
    n, known = tally.count("success_rate"), tally.count("spl/1")
    if n < 2:
        return None
    success, ratio = tally.total("success_rate") / n, min(1.0, tally.mean("spl/1") or 0.0)
    spread = max(0.0, (tally.mean("spl/squared") or 0.0) - ratio**2)
    # With every ratio known this is the sample variance of S · ratio. Unknown ones widen it.
    thinning = tally.total("success_rate") / known if known else 1.0
    variance = success * (1 - success) * ratio**2 + success * spread * thinning
    return math.sqrt(variance / (n - 1))


def normalised(
    labels: Mapping[str, Tally], baseline: str, reference: str
) -> dict[str, dict[str, float | None]]:
    """For each label, (score − baseline) / (reference − baseline); None where those two tie."""
    for label in (baseline, reference):
        if label not in labels:
            known = ", ".join(map(repr, labels))[:200] or "none"
            raise NavmetricsError(f"no run has the label {label!r}; the labels are: {known}")
    scores = {label: summary_of(tally).metrics for label, tally in labels.items()}

    def scaled(label: str, name: str) -> float | None:
        own, zero, one = (scores[which][name] for which in (label, baseline, reference))
        if own is None or zero is None or one is None or abs(one - zero) < 1e-12:
            return None
        return (own - zero) / (one - zero) + 0.0  # never −0

    return {label: {name: scaled(label, name) for name in NORMALISED} for label in labels}


def column_hints(tally: Tally) -> list[str]:
    """A line on each column of another tool that looks like a measurement which no such row has."""
    absent = [name for name in MEASUREMENTS if not tally.count(f"given:{name}")]
    hints = []
    for column in sorted(tally.counts("column"))[:200]:
        typed = field_name(column)
        if typed in CAUSE_FIELDS and typed in METRICS and METRICS[typed].runs(tally):
            hints.append(
                f"only some cells under {column} are in range for {typed}, and only those are "
                f"scored; if it means something else, add --column {typed}="
            )
        likely = likely_field(typed)
        names = [likely] if likely else difflib.get_close_matches(typed, absent, n=1, cutoff=0.7)
        factor = "*0.001" if typed.endswith("_ms") else ""
        hints += [
            f"the column {column} is not scored; if it holds {name}, give it that name, "
            f"or add --column {name}={typed}{factor}"
            for name in names
            if name in absent
        ]
    return hints


def score_warnings(tally: Tally) -> Iterable[str]:
    scored = tally.count("success_rate")
    if 0 < tally.total("simulated") < tally.count("simulated"):
        yield "this mixes simulated and real runs; pick one kind with --label"
    if excluded := tally.count("excluded"):
        yield f"{excluded} of the runs are excluded: they show among the outcomes, and in no score"
    if later := tally.count("later"):
        yield (
            f"{later} of the runs have fields or settings that this release does not know, as from "
            "a later release; no figure or cost line here uses them"
        )
    if unknown := tally.gaps("spl"):
        yield f"SPL is unknown for {unknown} of the arrivals"
    if planned := tally.counts("source").get(Source.PLAN):
        yield f"{planned} of the arrivals are scored against their own plan, so SPL reads high"
    if untimed := tally.count("untimed"):
        yield f"{untimed} of the arrivals have no duration_s, so no time limit applies to them"
    if blind := scored - tally.count("collision_rate"):
        yield f"collisions are unknown for {blind} of {scored} scored runs"
    split_runs = TIME_PARTS[UNEXPLAINED].runs(tally)
    known = {part: metric.runs(tally) for part, metric in TIME_PARTS.items()}
    if gaps := [f"{part} in {split_runs - n}" for part, n in known.items() if 0 < n < split_runs]:
        yield f"parts of the time split are unknown in some of {split_runs} runs: {', '.join(gaps)}"
