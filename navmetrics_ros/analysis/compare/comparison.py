"""Two sets of runs side by side: simulation against reality, or before against after."""

import dataclasses
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from navmetrics_ros.analysis.compare import transfer
from navmetrics_ros.analysis.compare.columns import MEASURES, Measure, Sides, columns
from navmetrics_ros.analysis.compare.difference import Difference, Ints, SideValues, difference
from navmetrics_ros.analysis.compare.mismatches import (
    mismatches,
    moved_scenarios,
    settings_used,
    some,
)
from navmetrics_ros.analysis.summary.figures import summarise_by
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import NavmetricsError

CONFIDENCE = 0.95
RANKED = ("spl", "success_rate")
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
    """One measure on both sides. `difference` is B − A; `pairs` has the largest first."""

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

    def title(self, measure: Measure) -> str:
        unit = self.currency if measure.unit == "money" else measure.unit
        return measure.title if measure.bounded else f"{measure.title}, {unit}"

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "measures": {key: change.to_dict() for key, change in self.measures.items()},
            "srcc": {key: r and dataclasses.asdict(r) for key, r in self.srcc.items()},
        }


def compare(
    a: Iterable[Run], b: Iterable[Run], *, confidence: float = CONFIDENCE, pair: bool = True
) -> Comparison:
    """Compare the scored runs of B with those of A.

    Each verdict calls equal sides different with a chance of at most 1 − `confidence`.
    """
    if not 0.5 <= confidence < 1:
        raise CompareError(f"the confidence must be from 0.5 to below 1, not {confidence:g}")
    scored = [run for run in a if run.scored], [run for run in b if run.scored]
    for name, runs in zip("AB", scored, strict=True):
        if not runs:
            raise CompareError(f"side {name} has no scored runs to compare")
    warnings: list[str] = []
    sides, labels = _same_labels(scored, warnings)
    scores = _scores(sides) if len(labels) >= transfer.FEWEST_LABELS else {k: {} for k in RANKED}
    shared = _shared_scenarios(sides, bool(labels), warnings) if pair else None
    sides = shared or sides
    warnings += [*mismatches(*sides), *(moved_scenarios(*sides) if shared else ())]
    measures = _changes(sides, bool(shared), bool(labels), confidence, warnings)

    prices = [settings.cost for runs in sides for settings in settings_used(runs)]
    if len({price.currency for price in prices}) > 1:
        measures["cost_per_run"] = Change()
        warnings.append("cost is not compared: the runs are priced in different currencies")
    elif any(price.model != "measured" for price in prices):
        warnings.append("cost is each run's own bill: the other models have no cost for one run")
    saved = Verdict.BETTER in (measures[key].verdict for key in ("energy_wh", "cost_per_run"))
    if saved and measures["success_rate"].verdict is Verdict.WORSE:
        warnings.append("B spends less but also arrives less often: a run that ends early is cheap")

    swapped = all(r.simulated is False for r in sides[0]) and all(r.simulated for r in sides[1])
    sim, real = (
        {key: [both[side] for both in scores[key].values()] for key in RANKED}
        for side in ((1, 0) if swapped else (0, 1))
    )
    return Comparison(
        paired=bool(shared),
        scenarios=len({run.scenario for run in sides[0]}) if shared else 0,
        confidence=confidence,
        scored_a=len(scored[0]),
        scored_b=len(scored[1]),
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
    ours, theirs = ({run.label for run in runs} for runs in sides)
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
    a, b = ([run for run in runs if run.label in shared] for runs in sides)
    return (a, b), shared


def _shared_scenarios(sides: Sides, by_label: bool, warnings: list[str]) -> Sides | None:
    """The runs that have a partner on the other side, or None to compare unpaired."""

    def key(run: Run) -> Hashable:
        return run.scenario, by_label and run.label

    named = [[run for run in runs if run.scenario] for runs in sides]
    shared = set(map(key, named[0])) & set(map(key, named[1]))
    if not shared:
        if any(named):
            warnings.append("no scenario is on both sides, so the runs are not paired")
        return None
    if all(2 * len(part) < len(runs) for part, runs in zip(named, sides, strict=True)):
        warnings.append("most runs have no scenario, so the runs are not paired")
        return None
    a, b = ([run for run in runs if key(run) in shared] for runs in named)
    if len(a) + len(b) < len(sides[0]) + len(sides[1]):
        warnings.append(
            f"{len(sides[0]) - len(a)} runs of A and {len(sides[1]) - len(b)} of B have no "
            "partner on the other side and are left out; --unpaired uses them"
        )
    return a, b


def _numbered(keys: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The distinct keys, sorted so that the order of runs changes nothing, and their ranks."""
    names = sorted(set(keys))
    ranks = {name: rank for rank, name in enumerate(names)}
    return names, np.array([ranks[key] for key in keys], dtype=np.int64)


def _changes(
    sides: Sides, paired: bool, by_label: bool, confidence: float, warnings: list[str]
) -> dict[str, Change]:
    runs = [*sides[0], *sides[1]]
    _, cell = _numbered([(paired and run.scenario, by_label and run.label) for run in runs])
    names, group = _numbered(
        [(run.scenario, 0) if run.scenario else ("", i) for i, run in enumerate(runs)]
    )
    cells, groups = (np.split(numbers, [len(sides[0])]) for numbers in (cell, group))
    found, missing = columns(sides)
    changes = {}
    for measure in MEASURES:
        samples = []
        for column, cell, group in zip(found[measure.key], cells, groups, strict=True):
            has = ~np.isnan(column.values)
            values, neutral = column.values[has], column.neutral[has]
            samples.append(SideValues(values, cell[has], group[has], neutral, column.doubt))
        result = difference(*samples, paired=paired, bounded=measure.bounded, confidence=confidence)
        changes[measure.key] = Change() if result is None else _change(measure, result, names)
    if missing and changes["cost_per_run"].verdict is not Verdict.UNKNOWN:
        warnings.append(f"cost is incomplete: it leaves out {missing[0]}, which a side lacks")
    unknown = sum(run.arrived and run.spl is None for run in runs)
    if unknown and changes["spl"].verdict is not Verdict.UNKNOWN:
        warnings.append(f"SPL is estimated for {unknown} arrivals that have none")
    return changes


def _change(measure: Measure, result: Difference, names: Sequence[tuple[str, int]]) -> Change:
    verdicts = {measure.better: Verdict.BETTER, -measure.better: Verdict.WORSE}
    pairs = (
        Pair(names[group][0], a, b, 0.0 if math.isclose(a, b) else b - a)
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
        pairs=tuple(sorted(pairs, key=lambda pair: -abs(pair.difference))),
    )


def _scores(sides: Sides) -> dict[str, dict[str, tuple[float, float]]]:
    a, b = (summarise_by(runs, "label") for runs in sides)
    scores = {k: {name: (getattr(a[name], k), getattr(b[name], k)) for name in a} for k in RANKED}
    return {
        key: {label: both for label, both in points.items() if None not in both}
        for key, points in scores.items()
    }
