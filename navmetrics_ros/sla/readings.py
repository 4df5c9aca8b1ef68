"""An objective at each step of its window: what it spent, and when it was in breach.

A state follows from the runs alone, so the evaluator, the command and a restarted monitor agree.
"""

import math
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.metrics import HIGHER, Aggregate
from navmetrics_ros.sla.rules import Objective
from navmetrics_ros.sla.stretches import Stretches, ratio
from navmetrics_ros.sla.window_runs import Column
from navmetrics_ros.sla.windows import HOLD_SHARE, Series, WindowSteps, hold_steps

AT_RISK_BUDGET = 0.9
CLEAR_BUDGET = 0.5
MIN_RECENT_RUNS = 5
# How many of the runs behind a breach are named in JSON, and how many are kept for the site.
MAX_CAUSES, KEPT_CAUSES = 20, 200
_ROUNDING = 1e-9
_TAIL = 0.05


def burns(objective: Objective, values: Column) -> Column:
    """What was spent, over what the target allows. An unknown value spends nothing.

    The budget reaches from the metric's best value to the target. Where no value is best, as with
    speed or profit, it is as wide as the target itself.
    """
    metric, target = objective.metric, objective.target
    best = metric.limits[metric.better == HIGHER]
    over = metric.better * (target - values)
    budget = abs(target - (0 if math.isinf(best) else best))
    if metric.aggregate is Aggregate.P95:
        over, budget = values - _TAIL, _TAIL
    if not budget:
        return np.where(over > _ROUNDING, np.inf, 0.0)
    spent: Column = np.fmax(0.0, 1 + over / budget).round(9)
    return spent


class BreachSpell(NamedTuple):
    """A breach of one part of a series, over its steps from `first` to `last`."""

    part: int
    began_s: float
    # Infinite while it is open.
    ended_s: float
    first: int
    last: int


class Causes(NamedTuple):
    """The ids of the worst runs, and how many count against the objective in all."""

    ids: tuple[str, ...]
    runs: int


class BudgetReadings:
    """Each array has an item for each step."""

    def __init__(
        self, series: Series, objective: Objective, steps: WindowSteps, now_s: float
    ) -> None:
        self.series, self.objective, self.steps, self._now_s = series, objective, steps, now_s
        self.runs, self.values = self._measure(steps.low, steps.high)
        self.used = burns(objective, self.values)
        self.enough = self.runs >= objective.min_runs
        self.missed = self.enough & (self.used > 1)
        self._drained = 2 * self.runs < objective.min_runs
        self._cleared = self.enough & (self.used <= CLEAR_BUDGET)
        self._numbers = np.arange(len(steps.low))
        self._parts = np.repeat(np.arange(len(steps.first)), steps.last - steps.first + 1)

    def _measure(self, low: Column, high: Column) -> tuple[Column, Column]:
        """How many runs tell, and the figure; for a percentile, the share that miss its target."""
        metric, each = self.objective.metric, Stretches(self.series, low, high)
        if metric.aggregate is Aggregate.P95:
            runs = each.runs(metric)
            return runs, ratio(each.counted(self._excess > 0), runs)
        values = each.figures(metric)
        return np.where(np.isnan(values), 0, each.runs(metric)), values

    @cached_property
    def _excess(self) -> Column:
        """By how much each run of the series misses the target."""
        metric, rows = self.objective.metric, np.arange(len(self.series))
        own = self.series.term(metric.name)
        if metric.aggregate is Aggregate.P95:
            values = np.full(len(rows), np.nan) if own is None else own
        else:
            values = Stretches(self.series, rows, rows + 1).figures(metric)
        if metric.aggregate is Aggregate.PER_KM and own is not None:  # in a run that got nowhere
            values = np.where(np.isnan(values) & (own > 0), np.inf, values)
        excess: Column = metric.better * (self.objective.target - values)
        return excess

    @cached_property
    def burn_rates(self) -> Column:
        low, high = self.steps.low, self.steps.high
        newest = np.maximum(low, high - np.maximum(MIN_RECENT_RUNS, (high - low + 3) // 4))
        return burns(self.objective, self._measure(newest, high)[1])

    @cached_property
    def risky(self) -> Column:
        fast = self.burn_rates >= self.objective.at_risk_burn
        risky: Column = self.enough & ((self.used >= AT_RISK_BUDGET) | fast)
        return risky

    def _latest(self, chosen: Column) -> Column:
        return np.maximum.accumulate(np.where(chosen, self._numbers, -1))

    def _held_until(self, raised: Column, ended: Column) -> Column:
        """When the latest step that `raised` a state is forgotten, unless one has `ended` it."""
        window, at_s, latest = self.objective.window, self.steps.at_s, self._latest(raised)
        oldest = np.maximum(self.steps.first[self._parts], self._numbers - hold_steps(window))
        until_s = np.full(len(latest), np.inf)
        if window.seconds:
            over_s = at_s.take(latest + 1, mode="clip") + window.seconds * HOLD_SHARE
            until_s = np.where(raised, np.inf, over_s)
        return np.where((latest >= oldest) & (latest > self._latest(ended)), until_s, -np.inf)

    def held(self) -> tuple[Column, Column, Column]:
        """For each part, whether it is now in breach, at risk at least, and judged at all."""
        calm = self._cleared & (self.burn_rates < 1)
        breached, risky, judged = (
            self._held_until(raised, ended | self._drained)[self.steps.last] > self._now_s
            for raised, ended in (
                (self.missed, self._cleared),
                (self.risky, calm),
                (self.enough, self._drained),
            )
        )
        return breached, risky, judged

    def spells(self, *, missed_before: bool = False) -> list[BreachSpell]:
        """Every breach, supposing that the unknown past missed the target, or that it did not."""
        steps, missed, ended = self.steps, self.missed.copy(), self._cleared | self._drained
        unknown = steps.first[steps.cut]
        missed[unknown], ended[unknown] = missed_before, False
        until_s, next_s = self._held_until(missed, ended), np.roll(steps.at_s, -1)
        next_s[steps.last] = np.inf
        until_s[steps.last[until_s[steps.last] > self._now_s]] = np.inf
        until_s = np.minimum(until_s, next_s)
        # Of the steps at one moment, only the last is ever seen.
        if not len(on := (steps.at_s < until_s).nonzero()[0]):
            return []
        apart = (steps.at_s[on[1:]] > until_s[on[:-1]]) | (np.diff(self._parts[on]) > 0)
        first, last = on[np.append(True, apart)], on[np.append(apart, True)]
        raised = self._latest(missed)[first]
        columns = self._parts[first], steps.at_s[first], until_s[last], raised, last
        return list(map(BreachSpell, *(column.tolist() for column in columns)))

    def misses(self, first: int, last: int) -> Column:
        """Those of these steps at which the target was missed."""
        found: Column = first + self.missed[first : last + 1].nonzero()[0]
        return found

    def causes(self, misses: Column, most: int = MAX_CAUSES) -> Causes:
        """The runs in these steps' windows that are worse than the target: worst, then newest."""
        low, high = self.steps.low[misses], self.steps.high[misses]
        rows = low[0] + (self._excess[low[0] : high[-1]] > 0).nonzero()[0][::-1]
        rows = rows[rows < high[low.searchsorted(rows, "right") - 1]]
        worst = rows[np.argsort(-self._excess[rows], kind="stable")[:most]]
        return Causes(self.series.ids(worst), len(rows))

    def worst(self, misses: Column) -> float:
        """The worst figure at these steps, as far as any lasted."""
        metric, steps = self.objective.metric, self.steps
        lasted = misses[steps.at_s.take(misses + 1, mode="wrap") != steps.at_s[misses]]
        misses = lasted if len(lasted) else misses
        if metric.aggregate is not Aggregate.P95:
            return float(metric.better * np.min(metric.better * self.values[misses]))
        low, high, allowed = steps.low[misses], steps.high[misses], self.runs[misses] // 20
        excess = self._excess[low[0] : high[-1]]
        rows = (excess > 0).nonzero()[0]
        rows = rows[excess[rows].argsort()]

        def keeps_to(row: int) -> bool:
            before = np.concatenate(([0], (excess > excess[row]).cumsum()))
            return bool((before[high - low[0]] - before[low - low[0]] <= allowed).all())

        term = self.series.term(metric.name)
        row = low[0] + rows[bisect_left(rows.tolist(), True, key=keeps_to)]
        return math.nan if term is None else float(term[row])
