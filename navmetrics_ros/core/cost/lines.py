"""The lines of a run's bill, declared once."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.settings.cost import CostSettings

STRANDED = (Outcome.ABORTED, Outcome.TIMEOUT, Outcome.COLLISION)


class Consumption(NamedTuple):
    """What a run used up. None is unknown."""

    hours: float | None
    kwh: float | None
    rescues: float

    @classmethod
    def of(
        cls, duration_s: float | None, energy_wh: float | None, outcome: Outcome
    ) -> "Consumption":
        return cls(
            None if duration_s is None else duration_s / 3600,
            None if energy_wh is None else energy_wh / 1000,
            float(outcome in STRANDED),
        )


class RunningLine(NamedTuple):
    """A line that is billed only once its price is set. `per` is a field of `Consumption`."""

    name: str
    words: str
    setting: str
    per: str
    rate: Callable[[CostSettings], float | None]


RUNNING = {
    line.name: line
    for line in (
        RunningLine(
            "depreciation",
            "depreciation",
            "cost.life_hours",
            "hours",
            lambda prices: prices.hardware / prices.life_hours if prices.life_hours else None,
        ),
        RunningLine(
            "upkeep", "upkeep", "cost.upkeep_per_hour", "hours", lambda p: p.upkeep_per_hour
        ),
        RunningLine(
            "battery", "battery wear", "cost.battery_per_kwh", "kwh", lambda p: p.battery_per_kwh
        ),
        RunningLine("rescue", "rescues", "cost.rescue", "rescues", lambda p: p.rescue),
    )
}
ALWAYS = ("energy", "maintenance")
LINES = (*ALWAYS, *RUNNING)
# Those that grow with a run's duration, and so give a lost second its price.
TIME_LINES = ("energy", *(name for name, line in RUNNING.items() if line.per != "rescues"))


def billed_lines(prices: CostSettings) -> tuple[str, ...]:
    """The lines of a run's bill under these prices."""
    return (*ALWAYS, *(name for name, line in RUNNING.items() if line.rate(prices) is not None))


class _Billed(Protocol):
    @property
    def missing(self) -> tuple[str, ...]: ...


def is_billed(name: str, cost: _Billed) -> bool:
    """Whether a run's bill or a model's summary has this line, known or not."""
    return getattr(cost, name) is not None or name in cost.missing


def lines_of(cost: _Billed) -> tuple[str, ...]:
    return (*ALWAYS, *(name for name in RUNNING if is_billed(name, cost)))


def known_lines_of(cost: _Billed) -> tuple[str, ...]:
    return tuple(name for name in lines_of(cost) if name not in cost.missing)


def is_unpriced(lines: Iterable[str]) -> bool:
    """Whether these are the lines of a bill with no running price."""
    return set(lines) <= set(ALWAYS)


def unknown_words(missing: Sequence[str]) -> str:
    """Such as "energy and upkeep are unknown"."""
    *others, last = missing
    return f"{', '.join(others)} and {last} are unknown" if others else f"{last} is unknown"


def running_costs(use: Consumption, prices: CostSettings) -> dict[str, float | None]:
    """The running lines that have a price. None where what they bill was not measured."""
    costs = {}
    for name, line in RUNNING.items():
        if (rate := line.rate(prices)) is not None:
            used: float | None = getattr(use, line.per)
            costs[name] = None if used is None else rate * used
    return costs


def line_words(name: str) -> str:
    """A line as a sentence names it."""
    return RUNNING[name].words if name in RUNNING else "wear" if name == "maintenance" else name
