"""The measures that are compared, and each run's value of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from navmetrics_ros.analysis.compare.difference import Floats
from navmetrics_ros.core.run import Run


@dataclass(frozen=True)
class Measure:
    """`word` names it in a gate. `better` is the sign of a change for the better."""

    key: str
    word: str
    title: str
    unit: str
    better: int

    @property
    def bounded(self) -> bool:
        return self.unit in ("", "%")

    def text(self, value: float | None, *, change: bool = False) -> str:
        """A value, or a change with its sign, without the unit unless that is per cent."""
        if value is None:
            return "unknown"
        sign = "+" if change and value else ""
        if self.unit == "%":
            return f"{value:{sign}.1%}" if abs(value) >= 1e-3 or not value else f"{value:{sign}.3%}"
        if self.bounded and (abs(value) >= 1e-3 or not value):
            return f"{value:{sign}.3f}"
        if abs(value) >= 100:
            return f"{value:{sign},.0f}"
        return np.format_float_positional(value, 3, fractional=False, trim="-", sign=bool(sign))


MEASURES = (
    Measure("spl", "spl", "SPL", "", 1),
    Measure("success_rate", "success", "Success", "%", 1),
    Measure("collision_rate", "collisions", "Collision rate", "%", -1),
    Measure("duration_s", "time", "Time to arrive", "s", -1),
    Measure("energy_wh", "energy", "Energy per run", "Wh", -1),
    Measure("cost_per_run", "cost", "Cost per run", "money", -1),
)


@dataclass(frozen=True)
class Column:
    """A value for each run, NaN where it has none. The rest is as in `difference.SideValues`."""

    values: Floats
    neutral: Floats
    doubt: float = 0.0


Sides = tuple[Sequence[Run], Sequence[Run]]


def _read(sides: Sides, value: Callable[[Run], float | None]) -> list[Column]:
    arrays = (np.array([value(run) for run in runs], dtype=float) for runs in sides)
    return [Column(array, array) for array in arrays]


def _filled(
    sides: Sides, value: Callable[[Run], float | None], kind: Callable[[Run], bool | None]
) -> list[Column]:
    """For a value that only runs of one kind can lack, as only an arrival can lack its SPL.

    Leaving those out would tilt the mean, so they take the mean of their kind, as in a summary.
    """
    arrays = [column.values for column in _read(sides, value)]
    kinds = [np.array([bool(kind(run)) for run in runs], dtype=bool) for runs in sides]
    known = [x[of_kind & ~np.isnan(x)] for x, of_kind in zip(arrays, kinds, strict=True)]
    both = np.concatenate(known)
    columns = []
    for values, of_kind, own in zip(arrays, kinds, known, strict=True):
        gaps = of_kind & np.isnan(values)
        if not gaps.any():
            columns.append(Column(values, values))
        elif not len(own):
            columns.append(Column(values * np.nan, values * np.nan))
        else:
            spread = float(both.var(ddof=1)) if len(both) > 1 else 0.0
            doubt = spread * (of_kind.sum() ** 2 / len(own) - len(own)) / len(values) ** 2
            own_mean, neutral = (np.where(gaps, x.mean(), values) for x in (own, both))
            columns.append(Column(own_mean, neutral, float(doubt)))
    return columns


def _wear(run: Run) -> float | None:
    return (run.cost.maintenance or 0.0) if run.collided is False else run.cost.maintenance


def columns(sides: Sides) -> tuple[dict[str, list[Column]], list[str]]:
    """Each measure's column on A and on B, and the cost lines that a side lacks."""
    lines = {
        "energy": _read(sides, lambda run: run.cost.energy),
        "maintenance": _filled(sides, _wear, lambda run: run.collided),
    }
    if all(run.cost.maintenance is None for runs in sides for run in runs):
        lines["maintenance"] = _read(sides, lambda run: None)
    # A side that measures less must not look cheaper, so only lines that both have are added.
    missing = [name for name, line in lines.items() if any(np.isnan(c.values).all() for c in line)]
    shared = [line for name, line in lines.items() if name not in missing] or [lines["energy"]]
    cost = [
        Column(
            np.sum([line.values for line in side], axis=0),
            np.sum([line.neutral for line in side], axis=0),
            sum(line.doubt for line in side),
        )
        for side in zip(*shared, strict=True)
    ]
    found = {
        "spl": _filled(sides, lambda run: run.spl, lambda run: run.arrived),
        "success_rate": _read(sides, lambda run: run.arrived),
        "collision_rate": _read(sides, lambda run: run.collided),
        # Giving up early is not being fast.
        "duration_s": _read(sides, lambda run: run.duration_s if run.arrived else None),
        "energy_wh": _read(sides, lambda run: run.energy_wh),
        "cost_per_run": cost,
    }
    return found, missing
