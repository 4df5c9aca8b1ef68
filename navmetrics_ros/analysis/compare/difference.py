"""The difference between two means, with an interval that leaves out 0 only when it may.

Two things must agree before two sides are called different. A t interval counts each scenario
once, however often it was repeated. A permutation test on the runs keeps the error rate where
the t interval does not: on a handful of runs, rare events and lopsided costs.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtri, stdtrit

from navmetrics_ros.analysis.compare import permutation
from navmetrics_ros.analysis.run_table import Floats, Ints

POWER = 0.8
_FEW_PAIRS = 12
_DEALING_ERROR = 1.5  # how far the chance that dealing finds may lie above the exact one
_ROUNDING = 1e-9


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
    robot: Ints | None = None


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
    # Whether so many runs could give a verdict at all, if every one of them went the same way.
    decidable: bool
    # Whether an open difference is beyond chance in these scenarios, and only they are too few.
    in_these: bool
    # The standard error that the runs show, where they are enough to show one.
    error: float | None

    @property
    def sign(self) -> int:
        """1 or −1 where the interval leaves out 0, else 0."""
        return int((self.low or 0.0) > 0) - int((self.high or 0.0) < 0)


class _Cells:
    """A side's runs in the cells that both sides have."""

    def __init__(self, sample: SideValues, cells: Ints) -> None:
        self.kept = kept = np.isin(sample.cell, cells)
        self.robot = None if sample.robot is None else sample.robot[kept]
        self.values, self.neutral = sample.values[kept], sample.neutral[kept]
        self.cell = np.searchsorted(cells, sample.cell[kept])
        self.group, self.doubt = sample.group[kept], sample.doubt
        self.counts = np.bincount(self.cell)
        self.means = np.bincount(self.cell, self.values) / self.counts

    def run_weights(self, weights: Floats) -> Floats:
        return np.asarray((weights / self.counts)[self.cell])

    def unseen(self, weights: Floats) -> float:
        """The variance of one more run that goes the other way: 0 of 10 is not a rate of 0."""
        return float((1 / np.sum(weights**2 / self.counts) + 2) ** -2)

    def variance(self, weights: Floats) -> tuple[float, int]:
        """Of the weighted mean, with its degrees of freedom. Repeats count as one."""
        runs, cells = len(self.values), len(weights)
        errors = (self.values - self.means[self.cell]) * self.run_weights(weights)
        groups = np.unique(self.group, return_inverse=True)[1]
        sums = np.bincount(groups, errors) if groups.any() else errors
        freedom = min(len(sums) - 1, runs - cells)
        if freedom < 1:
            return 0.0, 0
        unbias = len(sums) / (len(sums) - 1) * (runs - 1) / (runs - cells)
        return float(np.sum(sums**2)) * unbias, freedom


def _weighed(
    first: SideValues, second: SideValues, paired: bool
) -> tuple[_Cells, _Cells, Floats, dict[int, tuple[float, float]]]:
    """The cells that both sides have, each one's weight, and the means of each paired group."""
    cells = np.intersect1d(first.cell, second.cell)
    a, b = _Cells(first, cells), _Cells(second, cells)
    if not paired:
        weights = a.counts * b.counts / (a.counts + b.counts)
        return a, b, weights / weights.sum(), {}
    owners = np.zeros(len(cells), dtype=np.int64)
    owners[a.cell] = a.group
    groups, owners, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    means = [(np.bincount(owners, side.means) / sizes).tolist() for side in (a, b)]
    pairs = dict(zip(groups.tolist(), zip(*means, strict=True), strict=True))
    return a, b, 1 / sizes[owners] / len(groups), pairs


def run_weights(first: SideValues, second: SideValues, *, paired: bool) -> tuple[Floats, Floats]:
    """What each run counts for in its side's mean."""
    a, b, weights, _ = _weighed(first, second, paired)
    ours, theirs = np.zeros(len(a.kept)), np.zeros(len(b.kept))
    ours[a.kept], theirs[b.kept] = a.run_weights(weights), b.run_weights(weights)
    return ours, theirs


def fewest_pairs(tail: float) -> int:
    """Fewer cannot pass the permutation test, even if all go the same way."""
    return math.ceil(-math.log2(tail))


def difference(
    first: SideValues,
    second: SideValues,
    *,
    paired: bool,
    limits: tuple[float, float],
    confidence: float,
    watched: int = 0,
) -> Difference | None:
    """Compare two sides; None if they share no cell. No value lies outside `limits`.

    `in_these` takes long to find, and is looked for only in a difference of the sign `watched`.
    """
    if not np.isin(first.cell, second.cell).any():
        return None
    a, b, weights, pairs = _weighed(first, second, paired)
    mean_a, mean_b = float(weights @ a.means), float(weights @ b.means)
    value = mean_b - mean_a
    if abs(value) <= _ROUNDING * abs(mean_a):
        value = 0.0

    tail = (1 - confidence) / 2
    values = np.concatenate([a.values, b.values])
    span, rate = limits[1] - limits[0], bool(np.isin(values, limits).all())
    rate &= span < math.inf
    robots = _robot_variance(a, b, weights, paired)
    variance, margin = _margin(a, b, weights, pairs, robots, span=span, rate=rate, tail=tail)
    if margin and margin <= _ROUNDING * abs(mean_a):
        margin = 0.0
    in_these = False
    if margin is not None and margin < abs(value):
        chance = permutation.chance(*_dealt(a, b, weights, math.copysign(1, value)), tail)
        if chance > tail:  # as wide as a normal estimate with that chance would have it
            margin = abs(value) * float(ndtri(tail) / ndtri(min(chance, 0.4)))
    elif value * watched > 0 and len(pairs) > 1 and not robots[0]:
        repeated = len(values) > 2 * len(weights)
        in_these = repeated or len(pairs) <= _FEW_PAIRS
        in_these = in_these and permutation.is_rare(*_dealt(a, b, weights, watched), tail)
    deals = gammaln(a.counts + b.counts + 1) - gammaln(a.counts + 1) - gammaln(b.counts + 1)
    decidable = margin is not None and bool(deals.sum() >= math.log(_DEALING_ERROR / tail))

    runs = min(len(a.values), len(b.values))
    growth = None
    if value and (margin is None or margin >= abs(value)):
        units = len(pairs) if len(pairs) > 1 else runs
        fewest = fewest_pairs(tail)
        growth = max(
            variance * float(ndtri(1 - tail) + ndtri(POWER)) ** 2 / value**2,
            fewest / units,
            (fewest + 2) * span / abs(value) / runs if rate and abs(value) < span else 0.0,
            1.5,
        )
    low = None if margin is None else max(value - margin, -span)
    high = None if margin is None else min(value + margin, span)
    sizes = len(a.values), len(b.values)
    error = None if margin is None else math.sqrt(variance)
    return Difference(
        mean_a, mean_b, value, low, high, *sizes, growth, pairs, decidable, in_these, error
    )


def _robot_variance(a: _Cells, b: _Cells, weights: Floats, paired: bool) -> tuple[float, int]:
    """What it adds that robots differ, with its degrees of freedom. Two slow robots on one side
    are two cases, however many runs they drove. A robot that is on both sides cancels."""
    if a.robot is None or b.robot is None:
        return 0.0, 0
    count = int(max(a.robot.max(), b.robot.max())) + 1
    shares = np.bincount(b.robot, b.run_weights(weights), count)
    shares -= np.bincount(a.robot, a.run_weights(weights), count)
    excess = scale = 0.0
    seen = np.zeros(count, dtype=bool)
    for side, robot in ((a, a.robot), (b, b.robot)):
        # Within groups, a scenario's cells may each hold a single run.
        cell = np.unique(side.group if paired else side.cell, return_inverse=True)[1]
        counts = np.bincount(cell)
        errors = side.values - (np.bincount(cell, side.values) / counts)[cell]
        noise = float(errors @ errors) / max(1, len(errors) - len(counts))
        _, own, sizes = np.unique(cell * count + robot, return_inverse=True, return_counts=True)
        # A robot shows only against the other robots' runs in its cell.
        shown = np.bincount(robot, 1 - sizes[own] / counts[cell], count)
        excess += float(np.sum(np.bincount(robot, errors) ** 2) - noise * shown.sum())
        scale += float(shown @ np.bincount(robot, minlength=count))
        seen |= shown > 0
    if excess <= 0 or not scale or shares @ shares < _ROUNDING:
        return 0.0, 0
    return excess / scale * float(shares @ shares), int(seen.sum()) - 1


def _margin(
    a: _Cells,
    b: _Cells,
    weights: Floats,
    pairs: dict[int, tuple[float, float]],
    robots: tuple[float, int],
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
    parts += [(*robots, [])] if all(robots) else []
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


def _dealt(a: _Cells, b: _Cells, weights: Floats, sign: float) -> tuple[Floats, Ints, Ints]:
    """Each run's value about its cell's mean, its cell, and how many runs of each cell B has."""
    sizes = a.counts + b.counts
    cell = np.concatenate([a.cell, b.cell])
    values = np.concatenate([a.neutral, b.neutral])
    values = values - (np.bincount(cell, values) / sizes)[cell]
    # Scaled so that the sum of B's runs is the difference, taken in the direction seen.
    return values * (sign * weights * sizes / (a.counts * b.counts))[cell], cell, b.counts
