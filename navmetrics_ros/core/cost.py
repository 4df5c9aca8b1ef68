"""A run's bill, and the cost models over many runs (CostNav, arXiv 2511.20216)."""

from dataclasses import dataclass

from navmetrics_ros.core.run import Bill
from navmetrics_ros.core.settings.cost import CostSettings


def energy_cost(energy_wh: float, prices: CostSettings) -> float:
    return energy_wh / 1000 * prices.electricity_per_kwh


def wear_cost(impulse_n_s: float, prices: CostSettings) -> float:
    return prices.shock_coefficient * impulse_n_s * prices.hardware


def bill(energy: float | None, maintenance: float | None, revenue: float | None) -> Bill:
    """The known lines added up. With none known there is no total: unknown is not free."""
    lines = {"energy": energy, "maintenance": maintenance}
    known = [line for line in lines.values() if line is not None]
    total = sum(known) if known else None
    profit = None if total is None or revenue is None else revenue - total
    missing = tuple(name for name, line in lines.items() if line is None)
    return Bill(energy, maintenance, total, revenue, profit, missing)


@dataclass(frozen=True)
class CostSummary:
    """One model's money per scored run."""

    energy: float | None
    maintenance: float | None
    cost_per_run: float | None
    revenue: float | None
    profit_per_run: float | None
    break_even_runs: float | None
    missing: tuple[str, ...]
    hardware: float | None
    training: float | None

    @classmethod
    def of(cls, mean: Bill, *, hardware: float | None, training: float | None) -> "CostSummary":
        break_even = None
        if hardware is not None and training is not None and mean.profit and mean.profit > 0:
            break_even = (hardware + training) / mean.profit
        return cls(
            energy=mean.energy,
            maintenance=mean.maintenance,
            cost_per_run=mean.total,
            revenue=mean.revenue,
            profit_per_run=mean.profit,
            break_even_runs=break_even,
            missing=mean.missing,
            hardware=hardware,
            training=training,
        )
