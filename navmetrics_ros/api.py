"""The public Python API. `settings` is always a mapping of dotted keys, as `--set` takes them."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import SupportsFloat

from navmetrics_ros.analysis.summary.figures import Summary, summarise
from navmetrics_ros.config import load_settings
from navmetrics_ros.core.cost.bill import CostSummary
from navmetrics_ros.core.record import run_from_dict, run_to_dict
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.sources import load

__all__ = ["CostSummary", "Outcome", "Run", "Summary", "run_to_dict", "summarise"]
__all__ += ["cost", "load_runs", "score_bag", "spl"]
_Values = Iterable[SupportsFloat | None]
_Settings = Mapping[str, object] | None


def score_bag(
    path: str | Path,
    *,
    robot: str | None = None,
    map_file: str | Path | None = None,
    goal: tuple[float, float] | None = None,
    settings: _Settings = None,
) -> list[Run]:
    """The runs in a recording. `robot` is a profile; `goal` is for a bag that holds none."""
    from navmetrics_ros.bags.replay import replay

    chosen = {**(settings or {}), **({"reference.map_file": str(map_file)} if map_file else {})}
    return replay(path, load_settings(robot=robot, overrides=chosen), goal=goal).runs


def load_runs(
    *sources: str | Path,
    since: datetime | None = None,
    until: datetime | None = None,
    label: str | None = None,
    settings: _Settings = None,
) -> list[Run]:
    """The runs in stores, PostgreSQL URLs, CSV or JSON Lines files. Naive times are UTC."""
    since, until = (t and t.replace(tzinfo=t.tzinfo or timezone.utc) for t in (since, until))
    labels = () if label is None else (label,)
    chosen = load_settings(overrides=settings)
    return load(sources, settings=chosen, since=since, until=until, labels=labels)


def spl(success: _Values, path_length_m: _Values, optimal_length_m: _Values) -> float | None:
    """Mean SPL, one entry a run. NaN or None is an unknown length; the result is None if all are.

    >>> spl([True, True, False], [20.0, 10.0, 3.0], [10.0, 10.0, 10.0])
    0.5
    """
    columns = {"path_length_m": path_length_m, "optimal_length_m": optimal_length_m}
    return summarise(_runs(success, columns, None)).spl


def cost(
    success: _Values,
    *,
    energy_wh: _Values,
    impulse_n_s: _Values,
    duration_s: _Values | None = None,
    settings: _Settings = None,
) -> CostSummary:
    """Money per run, under `cost.model`. The `costnav` model needs `duration_s` for mean power.

    >>> round(cost([True], energy_wh=[500.0], impulse_n_s=[0.0]).profit_per_run, 2)
    3.39
    """
    columns = {"energy_wh": energy_wh, "impulse_n_s": impulse_n_s}
    columns |= {} if duration_s is None else {"duration_s": duration_s}
    return summarise(_runs(success, columns, settings)).headline


def _runs(success: _Values, columns: Mapping[str, _Values], settings: _Settings) -> list[Run]:
    table = {
        name: _numbers(name, values) for name, values in {"success": success, **columns}.items()
    }
    if len({len(column) for column in table.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(column)}" for name, column in table.items())
        raise RecordError(f"the arrays must have one entry a run: {sizes}")
    overrides, runs = load_settings(overrides=settings).scoring(), []
    for index, values in enumerate(zip(*table.values(), strict=True)):
        row: dict[str, object] = dict(zip(table, values, strict=True))
        if (arrived := row.pop("success")) not in (0, 1):
            raise RecordError(f"success[{index}] must be true or false, not {arrived}")
        if row.get("impulse_n_s") is not None:
            row["collisions"] = int(row["impulse_n_s"] != 0)
        outcome = Outcome.ARRIVED if arrived else Outcome.ABORTED
        runs.append(
            score(run_from_dict({**row, "id": str(index), "outcome": outcome.value}), overrides)
        )
    return runs


def _numbers(name: str, values: _Values) -> list[float | None]:
    try:
        numbers = [math.nan if value is None else float(value) for value in values]
    except (TypeError, ValueError) as error:
        raise RecordError(f"{name} must be a flat array of numbers") from error
    return [None if math.isnan(number) else number for number in numbers]
