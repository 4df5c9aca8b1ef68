"""Confidence intervals: Wilson's for rates, a seeded bootstrap for everything else."""

import dataclasses
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.analysis.summary.figures import Summary, column_hints, summary_of
from navmetrics_ros.core.cost.bill import CostSummary
from navmetrics_ros.core.cost.models import UNMEASURED, headline, is_unmeasured
from navmetrics_ros.core.groups import UNGROUPED, Grouping, GroupKey, in_order
from navmetrics_ros.core.metrics import AMOUNT, Aggregate, Metric, summed
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import Shape
from navmetrics_ros.store.history import BLOCKS, History

LEVEL = 0.95
_SEED = 0
_RESAMPLES = 1000
_MOST_ROWS = 4 * BLOCKS  # of a group and shape, before they are added up to keep memory flat
Floats = NDArray[np.float64]
# For each shape, rows of a block, a number of runs and their summed values, end to end.
_Rows = Mapping[Shape, "array[float]"]


@dataclass(frozen=True)
class Interval:
    """An estimate, and the range that the true value is likely to lie in."""

    value: float
    low: float
    high: float


def wilson(successes: float, n: int) -> Interval | None:
    """Wilson's score interval for a rate; None with no trials."""
    if not 0 <= successes <= n:
        raise ValueError(f"{successes} successes in {n} trials")
    if not n:
        return None
    z = NormalDist().inv_cdf((1 + LEVEL) / 2)
    centre = (successes + z**2 / 2) / (n + z**2)
    half = z * math.sqrt(successes * (n - successes) / n + z**2 / 4) / (n + z**2)
    low = max(0.0, centre - half) if successes else 0.0
    return Interval(successes / n, low, min(1.0, centre + half) if successes < n else 1.0)


def rate_interval(tally: Tally, name: str) -> Interval | None:
    return wilson(round(tally.total(name)), tally.count(name))


@dataclass(frozen=True)
class Estimate:
    """A summary, with an interval around each of its metrics.

    None where the figure is unknown, or the runs are too few or too alike to show its spread.
    """

    tally: Tally
    summary: Summary
    intervals: Mapping[str, Interval | None]

    def to_dict(self) -> dict[str, Any]:
        ranges = {name: i and dataclasses.asdict(i) for name, i in self.intervals.items()}
        return self.summary.to_dict() | {"intervals": ranges}


def estimates(
    history: History, by: Grouping = UNGROUPED
) -> tuple[Estimate, dict[GroupKey, Estimate]]:
    """Of all the runs, and of each group in their natural order."""
    groups: dict[GroupKey, dict[Shape, array[float]]] = defaultdict(lambda: defaultdict(_no_rows))
    history.check_grouping(by)
    for group, shape, block, runs, values in history.sums(by, blocks=True):
        (rows := groups[group][shape]).extend((block, runs, *values))
        if len(rows) > _MOST_ROWS * (width := 2 + len(values)):
            groups[group][shape] = _by_block(rows, width)
    parts = {key: _estimate([groups[key]]) for key in in_order(groups)} if by else {}
    return _estimate(groups.values(), history.notes()), parts


def _no_rows() -> "array[float]":
    return array("d")


def _by_block(rows: "array[float]", width: int) -> "array[float]":
    blocks, *columns = np.frombuffer(rows).reshape(-1, width).T
    sums = [np.bincount(blocks.astype(int), column, BLOCKS) for column in columns]
    return array("d", np.column_stack([np.arange(BLOCKS), *sums])[sums[0] > 0].tobytes())


def _estimate(groups: Iterable[_Rows], notes: Iterable[str] = ()) -> Estimate:
    table = _Blocks(groups)
    tally = table.tally
    summary = summary_of(tally, notes=[*column_hints(tally), *notes])
    found = {m.name: _interval(m, table, summary) for m in summed() if not m.model}
    found |= _money_intervals(table, summary)
    found = {metric.name: found[metric.name] for metric in summed()}
    if summary.spl is not None:
        worth = 1.0 if summary.path_length_ratio is None else summary.path_length_ratio
        found["spl"] = _allowing_for(found["success_rate"], worth, summary.spl, found["spl"])
    if (efficiency := summary.metrics["time_efficiency"]) is not None:
        worth = tally.mean("time_efficiency/1") or 0.0
        timed = wilson(tally.count("time_efficiency/1"), tally.known("time_efficiency"))
        if wider := _allowing_for(timed, worth, efficiency, found["time_efficiency"]):
            found["time_efficiency"] = Interval(
                efficiency, max(0.0, wider.low), min(1.0, wider.high)
            )
    money, fee = summary.headline, tally.mean("fee") or 0.0
    rescue_rise = 0.0
    if (
        money.rescue is not None
        and money.cost_per_run is not None
        and (price := tally.mean("price:rescue"))
    ):
        priced, worth = tally.count("price:rescue"), tally.total("price:rescue") / summary.scored
        rescued = wilson(min(priced, tally.total("rescue/1") / price), priced)
        rescue_rise = worth * (rescued.high - rescued.value) if rescued else 0.0
        found["cost_per_run"] = _allowing_for(
            rescued, worth, money.cost_per_run, found["cost_per_run"]
        )
    fee_drop = 0.0
    if profit := found["profit_per_run"]:
        # No run earns less than nothing or more than its fee, however few the runs are.
        cost, known = found["cost_per_run"], money.cost_per_run or 0.0
        least, most = (0.0 - cost.high, fee - cost.low) if cost else (0.0 - known, fee - known)
        found["profit_per_run"] = Interval(
            profit.value,
            min(profit.value, max(profit.low, least)),
            max(profit.value, min(profit.high, most)),
        )
    certain_fee = summary.cost_model == "itemised" and tally.count("flat_fee")
    if money.profit_per_run is not None and fee and not certain_fee:
        orders = tally.count("sla_compliance")
        paid = wilson(orders * min(1.0, (money.revenue or 0.0) / fee), orders)
        found["profit_per_run"] = _allowing_for(
            paid, fee, money.profit_per_run, found["profit_per_run"]
        )
        fee_drop = fee * (paid.value - paid.low) if paid else 0.0
    if rescue_rise and (value := money.profit_per_run) is not None:  # a failure costs both
        known_range = found["profit_per_run"] or Interval(value, value, value)
        low = min(known_range.low, value - fee_drop - rescue_rise)
        found["profit_per_run"] = Interval(value, low, known_range.high)
    return Estimate(tally, summary, found)


class _Blocks:
    """The count and the sum of each term in each block. Few runs get a block each."""

    def __init__(self, groups: Iterable[_Rows]) -> None:
        parts = [
            (shape, np.frombuffer(rows).reshape(-1, max(1, *shape.slots) + 1))
            for group in groups
            for shape, rows in sorted(group.items())
        ]
        count = sum(len(rows) for _, rows in parts)
        self.single = count <= BLOCKS and all((rows[:, 1] == 1).all() for _, rows in parts)
        size, first = count if self.single else BLOCKS, 0
        self.tally = Tally()
        self.terms: dict[str, Floats] = defaultdict(lambda: np.zeros((size, 2)))
        for shape, rows in parts:
            blocks = first + np.arange(len(rows)) if self.single else rows[:, 0].astype(int)
            first += len(rows)
            _, runs, *values = map(math.fsum, rows.T.tolist())  # the same in any order
            self.tally.add(shape.totals(round(runs), values), round(runs))
            sums: list[Any] = [
                np.zeros(size),
                *(np.bincount(blocks, row, size) for row in rows.T[1:]),
            ]
            for name, slot in zip(shape.names, shape.slots, strict=True):
                if ":" not in name:
                    self.terms[name][:, 0] += sums[1]
                    self.terms[name][:, 1] += sums[slot]

    def resampled(self, names: list[str]) -> Floats:
        """These terms' counts and sums, each time over as many blocks as have one, at random."""
        table = np.hstack([self.terms[name] for name in names])
        table = table[table[:, ::2].any(axis=1)]
        if self.single:  # so that sorting a file does not move its intervals
            table = table[np.lexsort(table.T)]
        return (_picks(len(table)) @ table).reshape(_RESAMPLES, -1, 2)

    def resamples(self, names: list[str], cost_model: str) -> Iterator[Tally]:
        for row in self.resampled(names).tolist():
            sums = dict(zip(names, row, strict=True))
            if "success_rate" in sums and is_unmeasured(self.tally):
                sums[UNMEASURED] = sums["success_rate"]
            yield Tally(sums, cost_model)


@lru_cache(maxsize=2)
def _picks(blocks: int) -> Floats:
    """How often each resample draws each block."""
    drawn = np.random.default_rng(_SEED).integers(blocks, size=(_RESAMPLES, blocks))
    return np.array([np.bincount(row, minlength=blocks) for row in drawn], dtype=np.float64)


def _interval(metric: Metric, table: _Blocks, summary: Summary) -> Interval | None:
    if metric.aggregate is Aggregate.RATE:
        return rate_interval(table.tally, metric.name)
    value = summary.metrics[metric.name]
    runs = metric.runs(table.tally)
    if value is None or runs < 2:
        return None
    own = {part.name for part in metric.parts}
    names = sorted(name for name in table.terms if name.partition("/")[0] in own)
    if names == [metric.name]:  # a plain mean needs no tallies
        counts, sums = table.resampled(names)[:, 0].T
        return _percentiles(value, np.clip(sums / counts, *metric.limits), runs, metric.limits)
    resamples = table.resamples(names, summary.cost_model)
    draws = np.array([draw for draw in map(metric.of, resamples) if draw is not None])
    return _percentiles(value, draws, runs, metric.limits)


def _money_intervals(table: _Blocks, summary: Summary) -> dict[str, Interval | None]:
    """Of the cost and the profit."""
    money, runs = summary.headline, summary.scored
    if money.cost_per_run is None or runs < 2:
        return dict.fromkeys(("cost_per_run", "profit_per_run"))
    # Of the terms of scored runs, any may go into a model.
    unread = {m.name for m in summed() if m.aggregate is Aggregate.PER_KM or m.diagnostic}
    unread |= {"simulated", "excluded", "later"}
    names = sorted(name for name in table.terms if name.partition("/")[0] not in unread)
    # A resample that lost a whole cost line estimates something else.
    resamples = map(headline, table.resamples(names, summary.cost_model))
    alike = [model for model in resamples if model.missing == money.missing]

    def spread(of: Callable[[CostSummary], float], within: tuple[float, float]) -> Interval | None:
        return _percentiles(of(money), np.array(list(map(of, alike))), runs, within)

    def billed(model: CostSummary) -> float:
        """A resample that drew only runs with nothing to bill is the low end, and no gap."""
        return model.cost_per_run or 0.0

    limits = AMOUNT
    if money.rescue is not None:  # no run is rescued twice, however few the runs are
        rest = billed(money) - money.rescue
        found = spread(lambda model: billed(model) - (model.rescue or 0.0), AMOUNT)
        low, high = (found.low, found.high) if found else (rest, rest)
        limits = low, high + (table.tally.mean("price:rescue") or 0.0)
    profit = None
    if money.revenue is not None:
        profit = spread(lambda model: (model.revenue or 0.0) - billed(model), (-math.inf, math.inf))
    return {"cost_per_run": spread(billed, limits), "profit_per_run": profit}


def _percentiles(
    value: float, draws: Floats, n: int, within: tuple[float, float]
) -> Interval | None:
    if len(draws) < 2:
        return None
    tail = (1 + LEVEL) / 2
    low, high = np.quantile(draws, [1 - tail, tail]).tolist()
    if math.isclose(low, high, rel_tol=1e-12):
        return None
    from scipy.special import stdtrit  # slow to load, and a single run has no use for it

    # Plain percentiles are too narrow on few runs, by just what Student's t makes up for.
    stretch = math.sqrt(n / (n - 1)) * float(stdtrit(n - 1, tail)) / NormalDist().inv_cdf(tail)
    low = max(within[0], value + stretch * (low - value))
    high = min(within[1], value + stretch * (high - value))
    return Interval(value, float(min(low, value)), float(max(high, value)))


def _allowing_for(
    rate: Interval | None, worth: float, value: float, found: Interval | None
) -> Interval | None:
    """`found`, at least as wide as the doubt in a rate that adds `worth` a unit to `value`.

    A bootstrap cannot draw a failure that it has not seen, and ten arrivals rule none out.
    """
    if rate is None or not worth:
        return found
    found = found or Interval(value, value, value)
    low = value + worth * (rate.low - rate.value)
    high = value + worth * (rate.high - rate.value)
    return Interval(value, min(found.low, low), max(found.high, high))
