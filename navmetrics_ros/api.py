"""The public Python API. `settings` is always a mapping of dotted keys, as `--set` takes them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, SupportsFloat

from navmetrics_ros.analysis.summary.figures import Summary, summarise
from navmetrics_ros.config import load_settings
from navmetrics_ros.core.conditions import conditions_from
from navmetrics_ros.core.cost.bill import CostSummary
from navmetrics_ros.core.groups import Grouping
from navmetrics_ros.core.record import run_from_dict, run_to_dict
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.errors import NavmetricsError, RecordError
from navmetrics_ros.exchange.dates import moment_from_text
from navmetrics_ros.store.history import ALL_RUNS, History, RunFilter
from navmetrics_ros.store.sources import open_history

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["CostSummary", "Outcome", "Run", "Summary", "run_to_dict", "summarise"]
__all__ += ["cost", "dataframe", "load_runs", "score_bag", "spl"]
_Values = Iterable[SupportsFloat | None]
_Settings = Mapping[str, object] | None
_Where = Mapping[str, object] | None
_Moment = datetime | date | str | None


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
    since: _Moment = None,
    until: _Moment = None,
    label: str | None = None,
    where: _Where = None,
    settings: _Settings = None,
) -> list[Run]:
    """The runs in stores, PostgreSQL URLs, CSV or JSON Lines files. Naive times are UTC.

    `where` maps the names of `--where` to a value, or to a list of values of which any will do.
    """
    chosen = _filter(since, until, label, where)
    with open_history(sources, chosen, load_settings(overrides=settings), plots=True) as history:
        return list(history.runs(plots=True))


def dataframe(
    *sources: str | Path | Run | Iterable[str | Path | Run],
    by: str | Sequence[str] | None = None,
    since: _Moment = None,
    until: _Moment = None,
    label: str | None = None,
    where: _Where = None,
    settings: _Settings = None,
) -> "pd.DataFrame":
    """A row for each run of some sources or lists of runs, which are chosen as by `load_runs`.

    With `by`, a row for each group, with every metric and its interval. `by=[]` is one group.
    """
    try:
        from navmetrics_ros.present.dataframes import estimates_frame, runs_frame
    except ModuleNotFoundError as error:
        if error.name != "pandas":
            raise
        raise NavmetricsError("dataframe() needs pandas; run: pip install pandas") from error
    from navmetrics_ros.analysis.summary.intervals import estimates

    grouping = Grouping(tuple(by.split(",") if isinstance(by, str) else by or ()))
    chosen, rules = _filter(since, until, label, where), load_settings(overrides=settings)
    # Runs that are scored again are filtered afterwards, since their outcome may change.
    opened = _opened(sources, ALL_RUNS if rules.scoring() else chosen)
    with open_history(opened, chosen, rules) as history:
        if by is None:
            return runs_frame(history.runs())
        whole, groups = estimates(history, grouping)
    frame = estimates_frame(grouping.names, groups if grouping else {(): whole})
    frame.attrs["warnings"] = list(whole.summary.warnings)
    return frame


def _opened(given: Iterable[object], chosen: RunFilter) -> list[str | Path | History]:
    """The sources among these, and one more for all the runs."""
    sources: list[str | Path | History] = []
    runs = []
    for each in given:
        for item in each if isinstance(each, Iterable) and not isinstance(each, str) else [each]:
            if isinstance(item, Run):
                runs.append(item)
            elif isinstance(item, str | Path):
                sources.append(item)
            else:
                raise NavmetricsError(f"expected a source or runs, not {type(item).__name__}")
    return [*sources, History(runs, chosen)] if runs else sources


def _filter(since: _Moment, until: _Moment, label: str | None, where: _Where) -> RunFilter:
    labels = None if label is None else (label,)
    return RunFilter(_moment(since), _moment(until), labels, conditions_from(where))


def _moment(given: _Moment) -> datetime | None:
    if isinstance(given, datetime):
        return given.replace(tzinfo=given.tzinfo or timezone.utc)
    try:
        return None if given is None else moment_from_text(str(given))
    except ValueError as error:
        raise NavmetricsError(f"{given!r}: {error}") from error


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
