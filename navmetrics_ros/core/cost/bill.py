"""A run's bill, and the cost models over many runs (CostNav, arXiv 2511.20216)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from navmetrics_ros.core.run import Bill
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import CostSettings

Model = TypeVar("Model", bound="CostSummary")


def energy_cost(energy_wh: float, prices: CostSettings) -> float:
    return energy_wh / 1000 * prices.electricity_per_kwh


def wear_cost(impulse_n_s: float, prices: CostSettings) -> float:
    return prices.shock_coefficient * impulse_n_s * prices.hardware


def billed_hours(rules: Settings, published: float) -> float:
    """The hours of power that a published model bills a run."""
    if "cost.billed_hours" in rules.given:
        return rules.cost.billed_hours
    return rules.cost.delivery_hours or published


def _add_up(
    lines: Mapping[str, float | None], revenue: float | None
) -> tuple[float | None, float | None, tuple[str, ...]]:
    """Total, profit and missing lines. With no line known there is no total: it is not free."""
    known = [line for line in lines.values() if line is not None]
    total = sum(known) if known else None
    profit = None if total is None or revenue is None else revenue - total
    return total, profit, tuple(name for name, line in lines.items() if line is None)


def bill(energy: float | None, maintenance: float | None, revenue: float | None) -> Bill:
    """A run's known lines, added up."""
    total, profit, missing = _add_up({"energy": energy, "maintenance": maintenance}, revenue)
    return Bill(energy, maintenance, total, revenue, profit, missing)


@dataclass(frozen=True)
class CostSummary:
    """One model's money per scored run. `hardware` and `training` are paid once."""

    LINES: ClassVar[tuple[str, ...]] = ("energy", "maintenance")

    energy: float | None
    maintenance: float | None
    cost_per_run: float | None
    revenue: float | None
    profit_per_run: float | None
    break_even_runs: float | None
    missing: tuple[str, ...]
    hardware: float | None
    training: float | None

    @property
    def lines(self) -> dict[str, float | None]:
        """The lines that `cost_per_run` adds up."""
        return {name: getattr(self, name) for name in self.LINES}

    @classmethod
    def of(
        cls: type[Model],
        *,
        revenue: float | None,
        hardware: float | None,
        training: float | None,
        **fields: Any,
    ) -> Model:
        """Add up the lines among `fields`."""
        total, profit, missing = _add_up({name: fields[name] for name in cls.LINES}, revenue)
        break_even = None
        # A profit of a rounding error pays nothing back.
        if hardware is not None and training is not None and profit and profit > 1e-12:
            break_even = (hardware + training) / profit
        return cls(
            cost_per_run=total,
            revenue=revenue,
            profit_per_run=profit,
            break_even_runs=break_even,
            missing=missing,
            hardware=hardware,
            training=training,
            **fields,
        )


@dataclass(frozen=True)
class ItemisedSummary(CostSummary):
    """CostNav's 2026 model, where `energy` is called electricity and `maintenance` repair."""

    LINES: ClassVar[tuple[str, ...]] = (*CostSummary.LINES, "service", "pedestrian", "property")

    service: float | None
    pedestrian: float | None
    property: float | None
    assistance_rate: float | None
    contacts: Mapping[str, int]
