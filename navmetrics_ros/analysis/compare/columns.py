"""The scored runs of a side as columns of numbers, and each metric's value for each run."""

import json
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.analysis.compare.difference import Floats
from navmetrics_ros.core.metrics import METRICS, Metric, averaged
from navmetrics_ros.core.run import Point, Run
from navmetrics_ros.core.tally import Tally

RANKED = ("spl", "success_rate")


class Conditions(NamedTuple):
    """What a run was and how it was scored. Most runs share theirs with many others."""

    label: str
    scenario: str | None
    frame: str | None
    goal: Point | None
    simulated: bool | None
    billed: bool
    settings_json: str
    optimal_source: str | None
    pose_source: str | None
    energy_source: str | None
    impulse_source: str | None


@dataclass(frozen=True)
class RunTable:
    """By the name of each part of a metric, every run's value (NaN: none) and kind (−1: none)."""

    runs: list[Conditions]
    values: Mapping[str, Floats]
    kinds: Mapping[str, NDArray[np.int8]]
    # The terms of the RANKED metrics, by label.
    labels: Mapping[str, Tally]

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "RunTable":
        parts = {part.name: part for metric in averaged() for part in metric.parts}
        values = {name: array("d") for name in parts}
        kinds = {name: array("b") for name in parts}
        labels: dict[str, Tally] = defaultdict(Tally)
        shared: dict[Conditions, Conditions] = {}
        rows = []
        for run in filter(lambda run: run.scored, runs):
            row = Conditions(
                *(run.label, run.scenario, run.frame, run.goal if run.scenario else None),
                *(run.simulated, run.cost.total is not None, json.dumps(run.settings)),
                *(run.optimal_source, run.pose_source, run.energy_source, run.impulse_source),
            )
            rows.append(shared.setdefault(row, row))
            for name, part in parts.items():
                value, kind = part.value(run), part.kind(run)
                values[name].append(math.nan if value is None else value)
                kinds[name].append(-1 if kind is None else kind)
            terms = (term for name in RANKED for term in METRICS[name].terms(run))
            labels[run.label].add((name, value) for name, value in terms if value is not None)
        return cls(
            rows,
            {name: np.asarray(column) for name, column in values.items()},
            {name: np.asarray(column) for name, column in kinds.items()},
            labels,
        )

    def __len__(self) -> int:
        return len(self.runs)

    def where(self, wanted: Callable[[Conditions], object]) -> "RunTable":
        kept = np.array([bool(wanted(run)) for run in self.runs], dtype=bool)
        if kept.all():
            return self
        return replace(
            self,
            runs=list(compress(self.runs, kept)),
            values={name: column[kept] for name, column in self.values.items()},
            kinds={name: column[kept] for name, column in self.kinds.items()},
        )


Sides = tuple[RunTable, RunTable]


class Column(NamedTuple):
    """A value for each run, NaN where it has none. The rest is as in `SideValues`."""

    values: Floats
    neutral: Floats
    doubt: float = 0.0


class Columns(NamedTuple):
    """A metric on both sides. A side that measures less must not look cheaper, so only the parts
    that both have are added. `left_out` has the others, each with what it comes to on B."""

    sides: list[Column]
    left_out: dict[str, float]


def columns_of(metric: Metric, sides: Sides) -> Columns:
    """Unknown values are estimated as in a summary, so that the means are the summary's."""
    shared, left_out = [], {}
    for part in metric.parts:
        pair = [Column(v, v) for v in (part.sign * side.values[part.name] for side in sides)]
        for kind in (0, 1):
            pair = _filled(pair, [side.kinds[part.name] == kind for side in sides])
        lacking = [bool(np.isnan(column.values).all()) for column in pair]
        if any(lacking):
            left_out[part.name] = 0.0 if lacking[1] else float(np.nanmean(pair[1].values))
        else:
            shared.append(pair)
    if len(shared) > 1:  # a run that lacks one part keeps the others
        known = [np.isfinite([pair[i].values for pair in shared]).sum(axis=0) > 0 for i in (0, 1)]
        shared = [_filled(pair, known) for pair in shared]
    added = [reduce(_plus, side) for side in zip(*shared, strict=True)]
    return Columns(added, left_out)


def _plus(a: Column, b: Column) -> Column:
    return Column(a.values + b.values, a.neutral + b.neutral, a.doubt + b.doubt)


def _filled(pair: list[Column], among: list[NDArray[np.bool_]]) -> list[Column]:
    """Gaps among these runs take the mean of the others. With no others, the side is unknown."""
    known = [c.values[runs & ~np.isnan(c.values)] for c, runs in zip(pair, among, strict=True)]
    both = np.concatenate(known)
    filled = []
    for column, runs, own in zip(pair, among, known, strict=True):
        values, neutral, doubt = column
        gaps = runs & np.isnan(values)
        if gaps.any() and not len(own):
            column = Column(values * np.nan, values * np.nan)
        elif gaps.any():
            spread = float(both.var(ddof=1)) if len(both) > 1 else 0.0
            doubt += spread * float(runs.sum() ** 2 / len(own) - len(own)) / len(values) ** 2
            column = Column(
                np.where(gaps, own.mean(), values), np.where(gaps, both.mean(), neutral), doubt
            )
        filled.append(column)
    return filled
