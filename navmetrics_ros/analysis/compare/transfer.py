"""Whether simulation ranks methods as reality does: SRCC and MMRV, one point a label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

FEWEST_LABELS = 3  # two points always lie on a line


@dataclass(frozen=True)
class Correlation:
    """A correlation with its interval."""

    value: float
    low: float
    high: float


def srcc(
    sim: Sequence[float], real: Sequence[float], *, confidence: float = 0.95
) -> Correlation | None:
    """Pearson's r (Kadian et al. 2020) with Fisher's interval. None if a side is constant."""
    if len(sim) < FEWEST_LABELS or min(np.ptp(sim), np.ptp(real)) < 1e-12:
        return None
    value = float(np.corrcoef(sim, real)[0, 1])
    if len(sim) == FEWEST_LABELS:  # the standard error, 1 / √(n − 3), is infinite
        return Correlation(value, -1.0, 1.0)
    shift = math.tanh(float(ndtri((1 + confidence) / 2)) / math.sqrt(len(sim) - 3))
    # tanh(atanh(r) ± margin), in a form that holds at r = ±1
    low, high = ((value + step) / (1 + value * step) for step in (-shift, shift))
    return Correlation(value, low, high)


def mmrv(sim: Sequence[float], real: Sequence[float]) -> float | None:
    """Mean maximum rank violation (SimplerEnv): the real score lost by trusting the simulator."""
    if len(sim) < FEWEST_LABELS:
        return None
    sims, reals = np.round(sim, 12), np.round(real, 12)  # rounding errors must not break ties
    worst = [
        np.max(np.abs(r - reals) * ((s > sims) != (r > reals)))
        for s, r in zip(sims, reals, strict=True)
    ]
    return float(np.mean(worst))
