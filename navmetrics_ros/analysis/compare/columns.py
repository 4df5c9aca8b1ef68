"""Each metric's value for each run, on two sides alike."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.analysis.run_table import Floats, RunTable, Sides
from navmetrics_ros.core.cost.lines import RUNNING
from navmetrics_ros.core.metrics import Metric


class Column(NamedTuple):
    """A value for each run, NaN where it has none. The rest is as in `SideValues`."""

    values: Floats
    neutral: Floats
    doubt: float = 0.0


class Columns(NamedTuple):
    """A metric on both sides. A side that measures less must not look cheaper, so only the parts
    that both have are `added`. `left_out` has the others, each with what it comes to on B."""

    sides: list[Column]
    left_out: dict[str, float]
    added: list[str]


def columns_of(metric: Metric, sides: Sides) -> Columns:
    """Unknown values are estimated as in a summary, so that the means are the summary's."""
    shared, left_out, names = [], {}, []
    for part in metric.parts:
        pair = [Column(v, v) for v in (part.sign * side.values[part.name] for side in sides)]
        for kind in (0, 1):
            pair = _filled(pair, [side.kinds[part.name] == kind for side in sides])
        lacking = [bool(np.isnan(column.values).all()) for column in pair]
        if part.name in RUNNING:  # with no price it is 0 in a bill, which is no saving
            unpriced = [not (side.kinds[part.name] == 1).any() for side in sides]
            if all(unpriced):
                continue
            lacking = [unknown or free for unknown, free in zip(lacking, unpriced, strict=True)]
        if any(lacking):
            left_out[part.name] = 0.0 if lacking[1] else float(np.nanmean(pair[1].values))
        else:
            shared.append(pair)
            names.append(part.name)
    if len(shared) > 1:  # a run that lacks one part keeps the others
        known = [np.isfinite([pair[i].values for pair in shared]).sum(axis=0) > 0 for i in (0, 1)]
        shared = [_filled(pair, known) for pair in shared]
    added = [reduce(_plus, side) for side in zip(*shared, strict=True)]
    return Columns(added, left_out, names)


def values_of(metric: Metric, table: RunTable) -> Floats:
    """Of one set of runs on its own. NaN where a run has none."""
    columns = columns_of(metric, (table, table)).sides
    return columns[0].values if columns else np.full(len(table), np.nan)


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
