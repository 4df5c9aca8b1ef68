"""Confidence intervals: Wilson's for rates, a seeded bootstrap for everything else."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.analysis.summary.figures import spl_of, summary_of
from navmetrics_ros.core.cost.models import MODELS
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally, terms_of

LEVEL = 0.95
_SEED = 0
_RESAMPLES = 1000
# More runs than this are dealt at random into this many blocks, and whole blocks are resampled.
# Random blocks are as independent as the runs, and the work no longer grows with their number.
_BLOCKS = 1000
_ANY = (-math.inf, math.inf)
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Interval:
    """An estimate, and the range that the true value is likely to lie in."""

    value: float
    low: float
    high: float


def wilson(successes: float, n: int, level: float = LEVEL) -> Interval | None:
    """Wilson's score interval for a rate; None with no trials."""
    if not 0 <= successes <= n:
        raise ValueError(f"{successes} successes in {n} trials")
    if not n:
        return None
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (successes + z**2 / 2) / (n + z**2)
    half = z * math.sqrt(successes * (n - successes) / n + z**2 / 4) / (n + z**2)
    low = max(0.0, centre - half) if successes else 0.0
    return Interval(successes / n, low, min(1.0, centre + half) if successes < n else 1.0)


def bootstrap_mean(
    values: Iterable[float], level: float = LEVEL, *, within: tuple[float, float] = _ANY
) -> Interval | None:
    """The mean's bootstrap interval, kept `within` what is possible.

    None with fewer than two values or only equal ones: they show nothing of the spread.
    """
    data = np.sort(np.fromiter(values, dtype=np.float64))
    if not np.isfinite(data).all():
        raise ValueError("values must be finite")
    if len(data) < 2:
        return None
    blocks = _deal(len(data))
    sums = _resampled(np.stack([np.bincount(blocks, data), np.bincount(blocks)], axis=1))
    return _percentiles(float(data.mean()), sums[:, 0] / sums[:, 1], len(data), level, within)


def intervals(runs: Iterable[Run], level: float = LEVEL) -> dict[str, Interval | None]:
    """Intervals around a summary's own figures; the money is the headline model's.

    None where the figure is unknown, or the runs are too few or too alike to show its spread.
    """
    scored = [run for run in runs if run.scored]
    tally, resamples = _tallies(scored)
    summary = summary_of(tally)
    money = summary.headline
    # A resample that lost a whole cost line estimates something else.
    bills = [MODELS[summary.cost_model](resample) for resample in resamples]
    bills = [bill for bill in bills if bill.missing == money.missing]

    def spread(
        value: float | None, draws: Iterable[float | None], within: tuple[float, float]
    ) -> Interval | None:
        known = np.array([draw for draw in draws if draw is not None])
        return None if value is None else _percentiles(value, known, len(scored), level, within)

    def rate(name: str) -> Interval | None:
        return wilson(round(tally.total(name)), tally.count(name), level)

    success = rate("arrived")
    spl = spread(summary.spl, (spl_of(resample)[0] for resample in resamples), (0.0, 1.0))
    if summary.spl is not None:
        ratio = summary.path_length_ratio
        spl = _allowing_for(success, 1.0 if ratio is None else ratio, summary.spl, spl)
    fee = tally.mean("fee") or 0.0
    profit = spread(money.profit_per_run, (b.profit_per_run for b in bills), (-math.inf, fee))
    certain_fee = summary.cost_model == "itemised" and tally.count("flat_fee")
    if money.profit_per_run is not None and fee and not certain_fee:
        orders = tally.count("on_time")
        paid = wilson(orders * min(1.0, (money.revenue or 0.0) / fee), orders, level)
        profit = _allowing_for(paid, fee, money.profit_per_run, profit)
    return {
        "spl": spl,
        "success_rate": success,
        "collision_rate": rate("collided"),
        "sla_compliance": rate("on_time"),
        "cost_per_run": spread(money.cost_per_run, (b.cost_per_run for b in bills), (0, math.inf)),
        "profit_per_run": profit,
    }


def _deal(n: int) -> NDArray[np.int64]:
    """The block of each of n items."""
    return np.random.default_rng(_SEED).permutation(n) % _BLOCKS


def _resampled(blocks: Floats) -> Floats:
    """The column sums of each resample of the rows."""
    n = len(blocks)
    ordered = blocks[np.lexsort(blocks.T)]  # so that sorting a file does not move its intervals
    picks = np.random.default_rng(_SEED).multinomial(n, np.full(n, 1 / n), size=_RESAMPLES)
    sums: Floats = picks.astype(np.float64) @ ordered
    return sums


def _tallies(runs: Sequence[Run]) -> tuple[Tally, list[Tally]]:
    """The tally of the runs, and that of each resample: any figure of a summary follows."""
    if len(runs) < 2:
        return Tally.of(runs), []
    whole = Tally()
    blocks = [Tally() for _ in range(min(len(runs), _BLOCKS))]
    for run, block in zip(runs, _deal(len(runs)).tolist(), strict=True):
        terms = terms_of(run)
        whole.add_terms(terms)
        blocks[block].add_terms(terms)
    names = sorted(name for name in whole.sums if ":" not in name)
    table = np.array([[block.sums[name] for name in names] for block in blocks])
    sums = _resampled(table.reshape(len(blocks), -1)).reshape(_RESAMPLES, -1, 2)
    return whole, [Tally(dict(zip(names, row, strict=True))) for row in sums.tolist()]


def _percentiles(
    value: float, draws: Floats, n: int, level: float, within: tuple[float, float]
) -> Interval | None:
    if len(draws) < 2:
        return None
    tail = (1 + level) / 2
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
