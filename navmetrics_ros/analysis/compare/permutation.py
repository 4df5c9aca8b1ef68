"""A seeded permutation test: how often runs dealt to the sides at random lean as far as these.

`values` add up to 0 in each `cell`. B's runs come last, and B has `dealt` of each cell.
"""

import math

import numpy as np

from navmetrics_ros.analysis.run_table import Floats, Ints

_ROUNDING = 1e-9
_SHUFFLED_AT_ONCE = 2_000_000
_LEAST_RARE_Z = 1.5


def _seen(values: Floats, cell: Ints, dealt: Ints) -> tuple[float, float]:
    """The sum of B's values, and its variance over all deals."""
    sizes = np.bincount(cell)
    variance = np.bincount(cell, values**2) @ ((sizes - dealt) * dealt / (sizes * (sizes - 1)))
    return float(values[-dealt.sum() :].sum()), float(variance)


def is_rare(values: Floats, cell: Ints, dealt: Ints, tail: float) -> bool:
    """Whether the chance is at most `tail`. A lean that is plainly common is not dealt for."""
    seen, variance = _seen(values, cell, dealt)
    return seen > _LEAST_RARE_Z * math.sqrt(variance) and chance(values, cell, dealt, tail) <= tail


def chance(values: Floats, cell: Ints, dealt: Ints, tail: float) -> float:
    """Where it is surely under `tail`, only a bound on it."""
    seen, variance = _seen(values, cell, dealt)
    if seen <= 0:
        return 1.0
    sizes = np.bincount(cell)
    drawn = float(np.bincount(cell, values**2) @ (dealt / sizes))  # as if with replacement
    cantelli = variance / (variance + seen**2)
    bernstein = math.exp(-(seen**2) / (2 * drawn + 2 * float(values.max()) * seen / 3))
    if (bound := min(cantelli, bernstein)) <= tail:
        return bound

    values = values[np.lexsort((values, cell))]
    starts = np.cumsum(sizes) - sizes
    deals = round(np.clip(10 * _SHUFFLED_AT_ONCE / len(values), 10 / tail, 100 / tail))
    random = np.random.default_rng(0)
    sums = np.zeros(deals)
    for size, taken in np.unique(np.column_stack([sizes, dealt]), axis=0).tolist():
        hands = values[starts[(sizes == size) & (dealt == taken), None] + np.arange(size)]
        step = max(1, _SHUFFLED_AT_ONCE // hands.size)
        for done in range(0, deals, step):
            part = sums[done : done + step]
            shuffled = random.permuted(np.tile(hands, (len(part), 1, 1)), axis=2)
            part += shuffled[:, :, :taken].sum(axis=(1, 2))
    return float(1 + np.count_nonzero(sums >= seen * (1 - _ROUNDING))) / (1 + len(sums))
