"""Two sets of runs side by side: simulation against reality, or before against after."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from navmetrics_ros.analysis.compare import confounds, transfer
from navmetrics_ros.analysis.compare.changes import Change, Verdict
from navmetrics_ros.analysis.compare.columns import columns_of
from navmetrics_ros.analysis.compare.coverage import Coverage, coverage_of, unmeasured
from navmetrics_ros.analysis.compare.judge import Judge
from navmetrics_ros.analysis.compare.margins import CompareError, Margins
from navmetrics_ros.analysis.compare.matching import Matching, match
from navmetrics_ros.analysis.compare.mismatches import (
    mismatches,
    moved_scenarios,
    settings_used,
    some,
)
from navmetrics_ros.analysis.origins import Origins, origins_of
from navmetrics_ros.analysis.run_table import RANKED, RunTable, Sides
from navmetrics_ros.core.groups import MAX_GROUPS, GroupKey, groups_document, in_order
from navmetrics_ros.core.metrics import METRICS, TIME_PARTS, Metric, Unit, averaged

CONFIDENCE, MOST_CONFIDENT = 0.95, 0.999
_MOST_LISTED = 100


@dataclass(frozen=True)
class Comparison:
    """B against A. `scores` maps SPL and success to each shared label's (A, B)."""

    paired: bool
    scenarios: int
    confidence: float
    scored_a: int
    scored_b: int
    currency: str
    # The lines that the cost adds up on both sides.
    cost_lines: Sequence[str]
    measures: Mapping[str, Change]
    scores: Mapping[str, Mapping[str, tuple[float, float]]]
    srcc: Mapping[str, transfer.Correlation | None]
    mmrv: Mapping[str, float | None]
    real_side: str
    warnings: tuple[str, ...]
    within: Sequence[str]
    # The circumstances in which the sides differ, by the names that --by takes.
    differ_in: Sequence[str]
    coverage: Coverage
    # By metric, the mean of all B's runs, where some of them were left out of `measures`.
    whole_b: Mapping[str, float]
    origins: Origins | None
    groups: Mapping[GroupKey, "Comparison"] = field(default_factory=dict)

    @property
    def method(self) -> str:
        within = f", within each {', '.join(self.within)}" * bool(self.within)
        if not self.paired:
            return f"Unpaired{within}"
        return f"Paired by scenario ({self.scenarios:,} on both sides){within}"

    def to_dict(self) -> dict[str, Any]:
        groups = {key: part.to_dict() for key, part in self.groups.items()}
        hidden = ("within", "coverage", "whole_b")
        return {name: value for name, value in vars(self).items() if name not in hidden} | {
            "measures": {key: change.to_dict() for key, change in self.measures.items()},
            "srcc": {key: r and dataclasses.asdict(r) for key, r in self.srcc.items()},
            "scenarios_a": self.coverage.scenarios,
            "scenarios_missing": len(self.coverage.missing),
            "missing_scenarios": self.coverage.missing[:_MOST_LISTED],
            "origins": self.origins and self.origins.to_dict(),
            **groups_document(self.within, groups),
        }


def compare(
    a: RunTable,
    b: RunTable,
    *,
    confidence: float = CONFIDENCE,
    pair: bool = True,
    margins: Margins | None = None,
    within: Sequence[str] = (),
    meant: Collection[str] = (),
    metrics: Sequence[Metric] | None = None,
) -> Comparison:
    """Compare B with A, each of which has runs.

    Each verdict calls equal sides different with a chance of at most 1 − `confidence`. `within`
    names the groups that the tables were made with, and `meant` what tells the sides apart.
    """
    warnings: list[str] = []
    matching = match((a, b), pair, warnings)
    matching = _within_groups(matching, within, warnings) if within else matching
    ours, theirs = (list(dict.fromkeys(side.runs)) for side in matching.sides)
    warnings += mismatches(ours, theirs)
    warnings += moved_scenarios(ours, theirs) if matching.paired else ()

    judge = Judge(matching, confidence, margins or Margins())
    measures = judge.changes(averaged() if metrics is None else metrics)
    mixes = confounds.differing(matching, meant)
    warnings += confounds.mix_warnings(mixes)
    if fair := confounds.like_for_like(matching, mixes):
        names = list(dict.fromkeys([*within, *fair[0]]))
        measures = confounds.checked(judge, measures, names, fair[1])
        warnings.append(
            f"to leave that out of the figures, compare with --within {','.join(names)}"
        )
    _, left_out, cost_lines = columns_of(METRICS["cost_per_run"], matching.sides)
    measures = _without_unlike_costs(measures, matching.sides, left_out, warnings)
    measures |= dict(unmeasured(measures, matching.sides))
    warnings += _notes(measures, matching.sides, left_out)

    labels = sorted(matching.labels) if len(matching.labels) >= transfer.FEWEST_LABELS else []
    scores = _scores((a, b), labels)
    swapped = all(r.simulated is False for r in ours) and all(r.simulated for r in theirs)
    sim, real = (
        {key: [both[side] for both in scores[key].values()] for key in RANKED}
        for side in ((1, 0) if swapped else (0, 1))
    )
    timed = (measures.get(m.name, Change()) for m in (METRICS["duration_s"], *TIME_PARTS.values()))
    moved = any(change.is_shown or change.verdict is Verdict.INCOMPARABLE for change in timed)
    coverage = coverage_of((a, b), matching, pair, within)
    warnings += coverage.gaps
    return Comparison(
        paired=matching.paired,
        scenarios=len({run.scenario for run in ours}) if matching.paired else 0,
        confidence=confidence,
        scored_a=len(a),
        scored_b=len(b),
        currency=settings_used(ours)[0].cost.currency,
        cost_lines=cost_lines,
        measures=measures,
        scores=scores,
        srcc={key: transfer.srcc(sim[key], real[key], confidence=confidence) for key in RANKED},
        mmrv={key: transfer.mmrv(sim[key], real[key]) for key in RANKED},
        real_side="A" if swapped else "B",
        warnings=tuple(warnings),
        within=tuple(within),
        differ_in=[mix.name for mix in mixes],
        coverage=coverage,
        whole_b=_means(b, measures) if len(matching.sides[1]) < len(b) else {},
        origins=origins_of(matching.sides, matching.weights()) if moved else None,
    )


def compare_groups(
    a: RunTable, b: RunTable, *, confidence: float = CONFIDENCE, **options: Any
) -> dict[GroupKey, Comparison]:
    """Each group that both sides have, on its own, unless they are too many to list.

    The groups share the chance of a false alarm.
    """
    rows: list[dict[GroupKey, list[int]]] = [defaultdict(list), defaultdict(list)]
    for own, side in zip(rows, (a, b), strict=True):
        for row, run in enumerate(side.runs):
            own[run.group].append(row)
    shared = in_order(rows[0].keys() & rows[1].keys())
    if len(shared) > MAX_GROUPS:
        return {}
    level = min(1 - (1 - confidence) / max(1, len(shared)), max(confidence, MOST_CONFIDENT))
    scores = [metric for metric in averaged() if not metric.diagnostic]
    return {
        key: compare(
            replace(a.rows(np.array(rows[0][key])), labels={}, unscored=0),
            replace(b.rows(np.array(rows[1][key])), labels={}, unscored=0),
            confidence=level,
            metrics=scores,
            **options,
        )
        for key in shared
    }


def _within_groups(matching: Matching, names: Sequence[str], warnings: list[str]) -> Matching:
    within = matching.within([run.group for side in matching.sides for run in side.runs])
    same = f"the same {', '.join(names)}"
    if within is None:
        scenario = " and scenario" * matching.paired
        raise CompareError(f"no run of A has {same}{scenario} as a run of B; group by less")
    ours, theirs = (len(x) - len(y) for x, y in zip(matching.sides, within.sides, strict=True))
    if ours or theirs:
        warnings.append(
            f"{ours:,} runs of A and {theirs:,} of B have no partner with {same}, and are left out"
        )
    return within


def _without_unlike_costs(
    measures: dict[str, Change], sides: Sides, left_out: Collection[str], warnings: list[str]
) -> dict[str, Change]:
    runs = list(dict.fromkeys(sides[0].runs + sides[1].runs))
    prices = [settings.cost for settings in settings_used(runs)]
    mixed = len({price.currency for price in prices}) > 1
    if mixed:
        warnings.append("cost is not compared: the runs are priced in different currencies")
    elif any(price.model != "measured" for price in prices):
        warnings.append("cost is each run's own bill: the other models have no cost for one run")
    cost = measures.get("cost_per_run", Change())
    # What both sides measure can come to nothing on a side that has a bill.
    emptied = 0 in (cost.a, cost.b) and left_out
    billed = all(any(run.billed for run in side.runs) for side in sides)
    if mixed or cost.verdict is Verdict.UNKNOWN or emptied or not billed:
        return measures | {key: Change() for key in measures if METRICS[key].unit is Unit.MONEY}
    return measures


def _notes(
    measures: Mapping[str, Change], sides: Sides, left_out: Collection[str]
) -> Iterator[str]:
    known = {name for name, change in measures.items() if change.verdict is not Verdict.UNKNOWN}
    if left_out and "cost_per_run" in known:
        yield f"cost is incomplete: it leaves out {some(left_out)}, which a side lacks"
    unknown = sum(int(np.isnan(side.values["spl"]).sum()) for side in sides)
    if unknown and "spl" in known:
        yield f"SPL is estimated for {unknown} arrivals that have none"
    if any(change.reason == "B arrives less often" for change in measures.values()):
        yield "B spends less but also arrives less often: a run that ends early is cheap"


def _means(side: RunTable, names: Iterable[str]) -> dict[str, float]:
    columns = {name: columns_of(METRICS[name], (side, side)).sides for name in names}
    return {name: float(np.nanmean(both[0].values)) for name, both in columns.items() if both}


def _scores(sides: Sides, labels: Sequence[str]) -> dict[str, dict[str, tuple[float, float]]]:
    scores: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in RANKED}
    for name in RANKED:
        for label in (label for label in labels if label in sides[0].labels):
            a, b = (METRICS[name].of(side.labels[label]) for side in sides)
            if a is not None and b is not None:
                scores[name][label] = a, b
    return scores
