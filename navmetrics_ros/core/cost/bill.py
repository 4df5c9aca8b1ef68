"""A run's bill, and the cost models over many runs (CostNav, arXiv 2511.20216)."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeVar

from navmetrics_ros.core.cost.lines import ALWAYS, RUNNING, is_billed, lines_of
from navmetrics_ros.core.run import Bill
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import CostSettings

Model = TypeVar("Model", bound="CostSummary")
_ROUNDING = 1e-12  # a profit of a rounding error pays nothing back


def energy_cost(energy_wh: float, prices: CostSettings) -> float:
    return energy_wh / 1000 * prices.electricity_per_kwh


def wear_cost(impulse_n_s: float, prices: CostSettings) -> float:
    return prices.shock_coefficient * impulse_n_s * prices.hardware


def billed_hours(rules: Settings, published: float) -> float:
    """The hours of power that a published model bills a run."""
    if "cost.billed_hours" in rules.given:
        return rules.cost.billed_hours
    return rules.cost.delivery_hours or published


def nothing_to_bill(lines: Mapping[str, float | None]) -> bool:
    """A line is unknown and the others are 0. That does not make it free, so it has no total."""
    return None in lines.values() and not any(lines.values())


def known_total(cost: Bill) -> float | None:
    """A run's total as it is shown and compared."""
    lines = {name: getattr(cost, name) for name in lines_of(cost)}
    return None if nothing_to_bill(lines) and not cost.total else cost.total


def _add_up(
    lines: Mapping[str, float | None], revenue: float | None
) -> tuple[float | None, float | None, tuple[str, ...]]:
    """Total, profit and missing lines."""
    total = None if nothing_to_bill(lines) else sum(line or 0.0 for line in lines.values())
    profit = None if total is None or revenue is None else revenue - total
    return total, profit, tuple(name for name, line in lines.items() if line is None)


def bill(lines: Mapping[str, float | None], revenue: float | None) -> Bill:
    """A run's known lines, added up."""
    total, profit, missing = _add_up(lines, revenue)
    if total is None and any(lines.get(name) is not None for name in ALWAYS):
        total, profit = 0.0, revenue  # as every release stores it; see `known_total`
    return Bill(**lines, total=total, revenue=revenue, profit=profit, missing=missing)


@dataclass(frozen=True)
class CostSummary:
    """One model's money per scored run. `hardware` and `training` are paid once.

    Only `measured` bills the running lines, which are None, and not missing, while they have no
    price. Those in `partly_priced` have one in only some of the runs, and so read low.
    """

    LINES: ClassVar[tuple[str, ...]] = ALWAYS

    energy: float | None
    maintenance: float | None
    cost_per_run: float | None
    revenue: float | None
    profit_per_run: float | None
    break_even_runs: float | None
    missing: tuple[str, ...]
    hardware: float | None
    training: float | None
    _: KW_ONLY
    depreciation: float | None = None
    upkeep: float | None = None
    battery: float | None = None
    rescue: float | None = None
    partly_priced: tuple[str, ...] = ()

    @property
    def lines(self) -> dict[str, float | None]:
        """The lines that are billed, known or not."""
        running = (name for name in RUNNING if is_billed(name, self))
        return {name: getattr(self, name) for name in (*self.LINES, *running)}

    @property
    def known_lines(self) -> tuple[str, ...]:
        """The lines that `cost_per_run` adds up."""
        return tuple(name for name in self.lines if name not in self.missing)

    @property
    def incomplete(self) -> tuple[str, ...]:
        """The lines that the totals lack, in all runs or in some."""
        return tuple(dict.fromkeys((*self.missing, *self.partly_priced)))

    @property
    def pays_too_late(self) -> bool:
        """Whether it breaks even only after the runs over which the hardware is written off."""
        written_off = (self.break_even_runs or 0.0) * (self.depreciation or 0.0)
        return written_off > (self.hardware or 0.0) * (1 + _ROUNDING)

    @property
    def payback_per_run(self) -> float | None:
        """What a run pays back of the hardware: its profit before depreciation."""
        return _payback(self.profit_per_run, self.depreciation)

    @property
    def never_pays(self) -> bool:
        return self.payback_per_run is not None and self.payback_per_run <= _ROUNDING

    @classmethod
    def of(
        cls: type[Model],
        lines: Mapping[str, float | None],
        *,
        revenue: float | None,
        hardware: float | None,
        training: float | None,
        **fields: Any,
    ) -> Model:
        """Add up the lines."""
        total, profit, missing = _add_up(lines, revenue)
        payback, break_even = _payback(profit, lines.get("depreciation")), None
        if hardware is not None and training is not None and payback and payback > _ROUNDING:
            break_even = (hardware + training) / payback
        return cls(
            cost_per_run=total,
            revenue=revenue,
            profit_per_run=profit,
            break_even_runs=break_even,
            missing=missing,
            hardware=hardware,
            training=training,
            **{**lines, **fields},
        )


def _payback(profit: float | None, depreciation: float | None) -> float | None:
    return None if profit is None else profit + (depreciation or 0.0)


@dataclass(frozen=True)
class ItemisedSummary(CostSummary):
    """CostNav's 2026 model, where `energy` is called electricity and `maintenance` repair."""

    LINES: ClassVar[tuple[str, ...]] = (*CostSummary.LINES, "service", "pedestrian", "property")

    service: float | None
    pedestrian: float | None
    property: float | None
    assistance_rate: float | None
    contacts: Mapping[str, int]
