"""The difference between two means, with an interval that leaves out 0 only when it may.

Two things must agree before two sides are called different. A t interval counts each scenario
once, however often it was repeated. A permutation test on the runs keeps the error rate where
the t interval does not: on a handful of runs, rare events and lopsided costs.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_POWER = 0.8
_ROUNDING = 1e-9
_SHUFFLED_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class SideValues:
    """One side's runs. Only runs of the same `cell` are set against each other.

    `group` numbers each run's scenario. Where `values` holds estimates for unknown values,
    `neutral` has ones that favour no side, and `doubt` is the variance they add to the mean.
    """

    values: Floats
    cell: Ints
    group: Ints
    neutral: Floats
    doubt: float = 0.0


@dataclass(frozen=True)
class Difference:
    """B − A. `growth` is how many times as many runs would probably settle an open question."""

    a: float
    b: float
    value: float
    low: float | None
    high: float | None
    runs_a: int
    runs_b: int
    growth: float | None
    # For each paired group, its mean on A and on B.
    pairs: dict[int, tuple[float, float]]

    @property
    def sign(self) -> int:
        """1 or −1 where the interval leaves out 0, else 0."""
        return int((self.low or 0.0) > 0) - int((self.high or 0.0) < 0)


class _Cells:
    """A side's runs in the cells that both sides have."""

    def __init__(self, sample: SideValues, cells: Ints) -> None:
        kept = np.isin(sample.cell, cells)
        self.values, self.neutral = sample.values[kept], sample.neutral[kept]
        self.cell = np.searchsorted(cells, sample.cell[kept])
        self.group, self.doubt = sample.group[kept], sample.doubt
        self.counts = np.bincount(self.cell)
        self.means = np.bincount(self.cell, self.values) / self.counts

    def unseen(self, weights: Floats) -> float:
        """The variance of one more run that goes the other way: 0 of 10 is not a rate of 0."""
        return float((1 / np.sum(weights**2 / self.counts) + 2) ** -2)

    def variance(self, weights: Floats) -> tuple[float, int]:
        """Of the weighted mean, with its degrees of freedom. Repeats count as one."""
        runs, cells = len(self.values), len(weights)
        errors = (self.values - self.means[self.cell]) * (weights / self.counts)[self.cell]
        groups = np.unique(self.group, return_inverse=True)[1]
        sums = np.bincount(groups, errors) if groups.any() else errors
        freedom = min(len(sums) - 1, runs - cells)
        if freedom < 1:
            return 0.0, 0
        unbias = len(sums) / (len(sums) - 1) * (runs - 1) / (runs - cells)
        return float(np.sum(sums**2)) * unbias, freedom


def difference(
    first: SideValues,
    second: SideValues,
    *,
    paired: bool,
    limits: tuple[float, float],
    confidence: float,
) -> Difference | None:
    """Compare two sides; None if they share no cell. No value lies outside `limits`."""
    cells = np.intersect1d(first.cell, second.cell)
    if not len(cells):
        return None
    a, b = _Cells(first, cells), _Cells(second, cells)
    pairs: dict[int, tuple[float, float]] = {}
    if paired:
        owners = np.zeros(len(cells), dtype=np.int64)
        owners[a.cell] = a.group
        groups, owners, sizes = np.unique(owners, return_inverse=True, return_counts=True)
        weights = 1 / sizes[owners] / len(groups)
        means = [(np.bincount(owners, side.means) / sizes).tolist() for side in (a, b)]
        pairs = dict(zip(groups.tolist(), zip(*means, strict=True), strict=True))
    else:
        weights = a.counts * b.counts / (a.counts + b.counts)
        weights = weights / weights.sum()
    mean_a, mean_b = float(weights @ a.means), float(weights @ b.means)
    value = mean_b - mean_a
    if abs(value) <= _ROUNDING * abs(mean_a):
        value = 0.0

    tail = (1 - confidence) / 2
    values = np.concatenate([a.values, b.values])
    span, rate = limits[1] - limits[0], bool(np.isin(values, limits).all())
    rate &= span < math.inf
    variance, margin = _margin(a, b, weights, pairs, span=span, rate=rate, tail=tail)
    if margin is not None and margin < abs(value):
        chance = _chance(a, b, weights, math.copysign(1, value), tail)
        if chance > tail:  # as wide as a normal estimate with that chance would have it
            margin = abs(value) * float(ndtri(tail) / ndtri(min(chance, 0.4)))

    runs = min(len(a.values), len(b.values))
    growth = None
    if value and (margin is None or margin >= abs(value)):
        units = len(pairs) if len(pairs) > 1 else runs
        # Fewer than this cannot pass the permutation test, even if all go the same way.
        fewest = math.ceil(-math.log2(tail))
        growth = max(
            variance * float(ndtri(1 - tail) + ndtri(_POWER)) ** 2 / value**2,
            fewest / units,
            (fewest + 2) * span / abs(value) / runs if rate and abs(value) < span else 0.0,
            1.5,
        )
    low = None if margin is None else max(value - margin, -span)
    high = None if margin is None else min(value + margin, span)
    return Difference(mean_a, mean_b, value, low, high, len(a.values), len(b.values), growth, pairs)


def _margin(
    a: _Cells,
    b: _Cells,
    weights: Floats,
    pairs: dict[int, tuple[float, float]],
    *,
    span: float,
    rate: bool,
    tail: float,
) -> tuple[float, float | None]:
    """The variance that the runs show, and half the t interval where there is one."""
    parts: list[tuple[float, int, list[_Cells]]]
    if len(pairs) > 1:
        changes = np.array([after - before for before, after in pairs.values()])
        parts = [(float(changes.var(ddof=1)) / len(pairs), len(pairs) - 1, [a, b])]
    else:
        parts = [(*side.variance(weights), [side]) for side in (a, b)]
    seen = sum(variance for variance, _, _ in parts) + a.doubt + b.doubt
    if not all(freedom for _, freedom, _ in parts):
        return seen, None
    alike = span < math.inf and bool(np.allclose(a.means, b.means)) and seen < _ROUNDING**2
    total = spread = 0.0
    for variance, freedom, sides in parts:
        variance += sum(
            s.doubt + (s.unseen(weights) * span**2 if rate or alike else 0.0) for s in sides
        )
        total += variance
        spread += variance**2 / freedom
    if not spread:
        return seen, 0.0
    return seen, float(stdtrit(total**2 / spread, 1 - tail)) * math.sqrt(total)  # Welch


def _chance(a: _Cells, b: _Cells, weights: Floats, sign: float, tail: float) -> float:
    """How often dealing each cell's runs to the sides at random leans at least as far."""
    sizes = a.counts + b.counts
    cell = np.concatenate([a.cell, b.cell])
    values = np.concatenate([a.neutral, b.neutral])
    values = values - (np.bincount(cell, values) / sizes)[cell]
    # Scaled so that the sum of B's runs is the difference, taken in the direction seen.
    values *= (sign * weights * sizes / (a.counts * b.counts))[cell]
    seen = float(values[len(a.cell) :].sum())
    if seen <= 0:
        return 1.0
    variance = np.bincount(cell, values**2) @ (a.counts * b.counts / (sizes * (sizes - 1)))
    if (bound := float(variance / (variance + seen**2))) <= tail:
        return bound  # Cantelli's inequality settles it with no dealing

    values = values[np.lexsort((values, cell))]
    starts = np.cumsum(sizes) - sizes
    deals = round(np.clip(10 * _SHUFFLED_AT_ONCE / len(values), 10 / tail, 100 / tail))
    random = np.random.default_rng(0)
    sums = np.zeros(deals)
    for size, dealt in np.unique(np.column_stack([sizes, b.counts]), axis=0).tolist():
        hands = values[starts[(sizes == size) & (b.counts == dealt), None] + np.arange(size)]
        step = max(1, _SHUFFLED_AT_ONCE // hands.size)
        for done in range(0, deals, step):
            part = sums[done : done + step]
            shuffled = random.permuted(np.tile(hands, (len(part), 1, 1)), axis=2)
            part += shuffled[:, :, :dealt].sum(axis=(1, 2))
    return float(1 + np.count_nonzero(sums >= seen * (1 - _ROUNDING))) / (1 + len(sums))
