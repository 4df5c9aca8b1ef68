"""A metric's figure over many stretches of a series at once.

It is `Metric.of` and the cost models with an array for each number, and NaN for None. The tests
hold the two together, for every metric and model.
"""

from collections.abc import Callable, Mapping

import numpy as np

from navmetrics_ros.core.cost.lines import ALWAYS, RUNNING
from navmetrics_ros.core.metrics import Aggregate, Metric, Unit
from navmetrics_ros.sla.window_runs import Column
from navmetrics_ros.sla.windows import Series


class Stretches:
    """Like a `Tally` for the rows from each `low` up to its `high`."""

    def __init__(self, series: Series, low: Column, high: Column) -> None:
        self._series = series
        self._rows = slice(int(low.min()), int(high.max())) if len(low) else slice(0)
        self._low, self._high = low - (self._rows.start or 0), high - (self._rows.start or 0)
        self._none = np.zeros(len(low))
        self._counts: dict[str, Column] = {}

    def counted(self, chosen: Column) -> Column:
        """How many runs of each are chosen, by a mask over the series."""
        return self._counted(chosen[self._rows])

    def _counted(self, chosen: Column) -> Column:
        before = np.concatenate(([0], chosen.cumsum()))
        counts: Column = before[self._high] - before[self._low]
        return counts

    def _count(self, name: str) -> Column:
        if name not in self._counts:
            term = self._series.term(name)
            self._counts[name] = self._none if term is None else self.counted(~np.isnan(term))
        return self._counts[name]

    def _total(self, name: str) -> Column:
        """From sums of 1, 2, 4, ... runs. In a running sum, one huge value would spoil the rest."""
        if (term := self._series.term(name)) is None:
            return self._none
        sums = np.nan_to_num(term[self._rows])
        if ((ones := sums == 1) | (sums == 0)).all():
            return self._counted(ones)
        total, at, lengths = self._none.copy(), self._low.copy(), self._high - self._low
        for width in (1 << bit for bit in range(int(lengths.max()).bit_length())):
            taking = (lengths & width).nonzero()[0]
            total[taking] += sums[at[taking]]
            at[taking] += width
            sums = sums[:-width] + sums[width:]
        return total

    def mean(self, name: str) -> Column:
        return ratio(self._total(name), self._count(name))

    def gaps(self, name: str) -> Column:
        gaps: Column = self._count(f"{name}/0?") + self._count(f"{name}/1?")
        return gaps

    def estimate(self, name: str) -> Column:
        total, runs = self._total(name), self._count(name)
        for kind in (f"{name}/0", f"{name}/1"):
            own, known, gaps = self._total(kind), self._count(kind), self._count(f"{kind}?")
            if gaps.any():
                own = own + np.where(gaps, gaps * ratio(own, known), 0.0)
            total, runs = total + own, runs + known + gaps
        return ratio(total, runs)

    def runs(self, metric: Metric) -> Column:
        """How many runs each figure rests on."""
        if metric.model:
            return self._count("billed")
        name = metric.parts[0].name
        known: Column = self._count(name) + self._count(f"{name}/0") + self._count(f"{name}/1")
        return known

    def figures(self, metric: Metric) -> Column:
        """For any metric but a percentile."""
        if metric.unit is Unit.MONEY:
            return self._money(metric)
        if metric.aggregate is Aggregate.PER_KM:
            length_m = self._total(f"{metric.name}/m")
            return ratio(1000 * self._total(metric.name), np.where(length_m >= 0.001, length_m, 0))
        means = sum(part.sign * self.estimate(part.name) for part in metric.parts)
        return np.asarray(np.clip(means, *metric.limits))

    def _money(self, metric: Metric) -> Column:
        figures, most = self._none + np.nan, self._none
        for term in self._series.numbering.named("model"):
            if (commonest := self._count(term) > most).any():
                lines, revenue = MODELS[term.partition(":")[2]]
                cost = _cost(lines(self))
                own = cost if metric.name == "cost_per_run" else self.mean(revenue) - cost
                figures = np.where(commonest, own, figures)
                most = np.maximum(most, self._count(term))
        currencies = sum(self._count(t) > 0 for t in self._series.numbering.named("currency"))
        return np.where(currencies > 1, np.nan, figures)


def ratio(total: Column, count: Column) -> Column:
    """NaN where the count is 0."""
    found: Column = np.divide(total, count, out=np.full(len(count), np.nan), where=count != 0)
    return found


def _cost(lines: list[Column]) -> Column:
    """The known lines, unless there is nothing to bill."""
    known, missing = np.zeros(len(lines[0])), np.zeros(len(lines[0]), bool)
    for line in lines:
        unknown = np.isnan(line)
        known += np.where(unknown, 0.0, line)
        missing |= unknown
    return np.where(missing & (known == 0), np.nan, known)


def _measured(each: Stretches) -> list[Column]:
    return [each.estimate(name) for name in (*ALWAYS, *RUNNING)]


def _costnav(each: Stretches) -> list[Column]:
    return [each.mean("recipe_energy"), each.estimate("maintenance") * each.mean("collision_rate")]


def _itemised(each: Stretches) -> list[Column]:
    return [
        each.mean("item_energy"),
        each.estimate("repair"),
        each.mean("item_losses") + each.estimate("refund"),
        *(np.where(each.gaps(n), np.nan, each.estimate(n)) for n in ("pedestrian", "property")),
    ]


# Each cost model's lines, and the term of its revenue.
MODELS: Mapping[str, tuple[Callable[[Stretches], list[Column]], str]] = {
    "measured": (_measured, "revenue"),
    "costnav": (_costnav, "recipe_revenue"),
    "itemised": (_itemised, "item_revenue"),
}
