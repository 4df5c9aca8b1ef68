"""Two sets of runs side by side: simulation against reality, or before against after."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from navmetrics_ros.analysis.compare import transfer
from navmetrics_ros.analysis.compare.columns import RANKED, Conditions, RunTable, Sides, columns_of
from navmetrics_ros.analysis.compare.difference import Difference, Ints, SideValues, difference
from navmetrics_ros.analysis.compare.mismatches import (
    mismatches,
    moved_scenarios,
    settings_used,
    some,
)
from navmetrics_ros.core.metrics import METRICS, Metric, Unit, averaged
from navmetrics_ros.errors import NavmetricsError

CONFIDENCE = 0.95
_MOST_DIFFERENT = 5


class CompareError(NavmetricsError):
    """Two sets of runs that cannot be compared, or a gate that cannot be read."""


class Verdict(str, Enum):
    """What B is, against A."""

    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "too few runs to tell"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Pair:
    """One scenario's mean on each side."""

    scenario: str
    a: float
    b: float
    difference: float


@dataclass(frozen=True)
class Change:
    """One metric on both sides. `difference` is B − A; `pairs` has the largest first.

    `b_left_out` is what B has beyond `b`, in lines of the cost that A lacks.
    """

    verdict: Verdict = Verdict.UNKNOWN
    a: float | None = None
    b: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    runs_a: int = 0
    runs_b: int = 0
    runs_needed: int | None = None
    scenarios_needed: int | None = None
    b_left_out: float = 0.0
    pairs: tuple[Pair, ...] = ()

    @property
    def most_different(self) -> list[Pair]:
        return [pair for pair in self.pairs[:_MOST_DIFFERENT] if pair.difference]

    @property
    def words(self) -> str:
        """The verdict, with what it would take to reach one."""
        if self.verdict is not Verdict.UNCLEAR:
            return str(self.verdict.value)
        if self.runs_needed is None:
            return f"{self.verdict.value} (no difference seen)"
        amount = f"{self.runs_needed:,} runs a side"
        if self.scenarios_needed:
            amount = f"{self.scenarios_needed:,} scenarios"
        about = "at least" if self.low is None else "about"
        return f"{self.verdict.value} (needs {about} {amount})"

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "pairs"}
        return fields | {"most_different": list(map(dataclasses.asdict, self.most_different))}


@dataclass(frozen=True)
class Comparison:
    """B against A. `scores` maps SPL and success to each shared label's (A, B)."""

    paired: bool
    scenarios: int
    confidence: float
    scored_a: int
    scored_b: int
    currency: str
    measures: Mapping[str, Change]
    scores: Mapping[str, Mapping[str, tuple[float, float]]]
    srcc: Mapping[str, transfer.Correlation | None]
    mmrv: Mapping[str, float | None]
    real_side: str
    warnings: tuple[str, ...]

    @property
    def method(self) -> str:
        if not self.paired:
            return "Unpaired"
        return f"Paired by scenario ({self.scenarios:,} on both sides)"

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "measures": {key: change.to_dict() for key, change in self.measures.items()},
            "srcc": {key: r and dataclasses.asdict(r) for key, r in self.srcc.items()},
        }


def compare(
    a: RunTable, b: RunTable, *, confidence: float = CONFIDENCE, pair: bool = True
) -> Comparison:
    """Compare B with A, each of which has runs.

    Each verdict calls equal sides different with a chance of at most 1 − `confidence`.
    """
    warnings: list[str] = []
    sides, labels = _same_labels((a, b), warnings)
    scores = _scores(sides, sorted(labels) if len(labels) >= transfer.FEWEST_LABELS else [])
    shared = _shared_scenarios(sides, bool(labels), warnings) if pair else None
    sides = shared or sides
    ours, theirs = (list(dict.fromkeys(side.runs)) for side in sides)
    warnings += [*mismatches(ours, theirs), *(moved_scenarios(ours, theirs) if shared else ())]
    measures = _changes(sides, bool(shared), bool(labels), confidence, warnings)

    prices = [settings.cost for settings in settings_used(ours + theirs)]
    mixed = len({price.currency for price in prices}) > 1
    billed = any(run.billed for run in ours + theirs)
    if mixed or not billed or measures["cost_per_run"].verdict is Verdict.UNKNOWN:
        measures |= {m.name: Change() for m in averaged() if m.unit is Unit.MONEY}
    if mixed:
        warnings.append("cost is not compared: the runs are priced in different currencies")
    elif any(price.model != "measured" for price in prices):
        warnings.append("cost is each run's own bill: the other models have no cost for one run")
    saved = Verdict.BETTER in (measures[key].verdict for key in ("energy_wh", "cost_per_run"))
    if saved and measures["success_rate"].verdict is Verdict.WORSE:
        warnings.append("B spends less but also arrives less often: a run that ends early is cheap")

    swapped = all(r.simulated is False for r in ours) and all(r.simulated for r in theirs)
    sim, real = (
        {key: [both[side] for both in scores[key].values()] for key in RANKED}
        for side in ((1, 0) if swapped else (0, 1))
    )
    return Comparison(
        paired=bool(shared),
        scenarios=len({run.scenario for run in ours}) if shared else 0,
        confidence=confidence,
        scored_a=len(a),
        scored_b=len(b),
        currency=prices[0].currency,
        measures=measures,
        scores=scores,
        srcc={key: transfer.srcc(sim[key], real[key], confidence=confidence) for key in RANKED},
        mmrv={key: transfer.mmrv(sim[key], real[key]) for key in RANKED},
        real_side="A" if swapped else "B",
        warnings=tuple(warnings),
    )


def _same_labels(sides: Sides, warnings: list[str]) -> tuple[Sides, set[str]]:
    """Where the sides share labels, each is set against itself, so that the mix cannot decide."""
    ours, theirs = (set(side.labels) for side in sides)
    shared = ours & theirs
    if not shared:
        if len(ours) + len(theirs) > 2:
            warnings.append(
                f"the sides share no label, so each is pooled (A: {some(ours)}; "
                f"B: {some(theirs)}); --label-a and --label-b pick one"
            )
        return sides, shared
    if ours != theirs:
        warnings.append(
            f"labels on one side only are left out: {some(ours ^ theirs)}; "
            "--label-a and --label-b set one label against another"
        )
    a, b = (side.where(lambda run: run.label in shared) for side in sides)
    return (a, b), shared


def _shared_scenarios(sides: Sides, by_label: bool, warnings: list[str]) -> Sides | None:
    """The runs that have a partner on the other side, or None to compare unpaired."""

    def key(run: Conditions) -> Hashable:
        return run.scenario, by_label and run.label

    named = [[run for run in side.runs if run.scenario] for side in sides]
    shared = set(map(key, named[0])) & set(map(key, named[1]))
    if not shared:
        if any(named):
            warnings.append("no scenario is on both sides, so the runs are not paired")
        return None
    if all(2 * len(part) < len(runs) for part, runs in zip(named, sides, strict=True)):
        warnings.append("most runs have no scenario, so the runs are not paired")
        return None
    a, b = (side.where(lambda run: key(run) in shared) for side in sides)
    if len(a) + len(b) < len(sides[0]) + len(sides[1]):
        warnings.append(
            f"{len(sides[0]) - len(a)} runs of A and {len(sides[1]) - len(b)} of B have no "
            "partner on the other side and are left out; --unpaired uses them"
        )
    return a, b


def _numbered(
    runs: Sequence[Conditions], key: Callable[[Conditions], Any]
) -> tuple[list[Any], Ints]:
    """The distinct keys, sorted so that the order of runs changes nothing, and each run's rank."""
    names = sorted(set(map(key, runs)))
    ranks = {name: rank for rank, name in enumerate(names)}
    return names, np.array([ranks[key(run)] for run in runs], dtype=np.int64)


def _changes(
    sides: Sides, paired: bool, by_label: bool, confidence: float, warnings: list[str]
) -> dict[str, Change]:
    runs = sides[0].runs + sides[1].runs
    _, cell = _numbered(runs, lambda run: (paired and run.scenario, by_label and run.label))
    names, group = _numbered(runs, lambda run: run.scenario or "")
    if not names[0]:  # a run with no scenario is a group of its own
        group = np.where(group, group, len(names) + np.arange(len(runs)))
    cells, groups = (np.split(numbers, [len(sides[0])]) for numbers in (cell, group))
    changes = {}
    for metric in averaged():
        columns, left_out = columns_of(metric, sides)
        both = []
        for (values, neutral, doubt), cell, group in zip(columns, cells, groups, strict=False):
            has = ~np.isnan(values)
            both.append(SideValues(values[has], cell[has], group[has], neutral[has], doubt))
        result = both and difference(
            *both, paired=paired, limits=metric.limits, confidence=confidence
        )
        changes[metric.name] = Change()
        if result:
            changes[metric.name] = _change(metric, result, names, sum(left_out.values(), 0.0))
        if result and left_out and metric.name == "cost_per_run":
            warnings.append(
                f"cost is incomplete: it leaves out {some(left_out)}, which a side lacks"
            )
    unknown = sum(int(np.isnan(side.values["spl"]).sum()) for side in sides)
    if unknown and changes["spl"].verdict is not Verdict.UNKNOWN:
        warnings.append(f"SPL is estimated for {unknown} arrivals that have none")
    return changes


def _change(metric: Metric, result: Difference, names: Sequence[str], left_out: float) -> Change:
    verdicts = {metric.better: Verdict.BETTER, -metric.better: Verdict.WORSE}
    pairs = (
        Pair(names[group], a, b, 0.0 if math.isclose(a, b) else b - a)
        for group, (a, b) in result.pairs.items()
    )

    def grown(count: int) -> int | None:
        if result.growth is None:
            return None
        needed = math.ceil(count * result.growth - 1e-9)
        step = int(10 ** max(0, len(str(needed)) - 2))  # an estimate, so two digits
        return -(-needed // step) * step

    return Change(
        verdict=verdicts.get(result.sign, Verdict.UNCLEAR),
        a=result.a,
        b=result.b,
        difference=result.value,
        low=result.low,
        high=result.high,
        runs_a=result.runs_a,
        runs_b=result.runs_b,
        runs_needed=grown(min(result.runs_a, result.runs_b)),
        scenarios_needed=grown(len(result.pairs)) if len(result.pairs) > 1 else None,
        b_left_out=left_out,
        pairs=tuple(sorted(pairs, key=lambda pair: -abs(pair.difference))),
    )


def _scores(sides: Sides, labels: Sequence[str]) -> dict[str, dict[str, tuple[float, float]]]:
    scores: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in RANKED}
    for name in RANKED:
        for label in labels:
            a, b = (METRICS[name].of(side.labels[label]) for side in sides)
            if a is not None and b is not None:
                scores[name][label] = a, b
    return scores
