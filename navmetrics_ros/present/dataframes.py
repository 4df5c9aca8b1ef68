"""Runs and estimates as flat pandas DataFrames, whose types do not depend on what is known."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from functools import partial
from operator import attrgetter
from typing import Any

import pandas as pd

from navmetrics_ros.core import values as check
from navmetrics_ros.core.groups import CALENDAR, FIELDS, OWNERS, name_from, own_text
from navmetrics_ros.core.metrics import TIME_PARTS, seconds_in
from navmetrics_ros.core.record import RUN_CHECKS, RUN_FIELDS
from navmetrics_ros.core.run import Bill, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.present.estimate_tables import estimate_columns
from navmetrics_ros.present.series import Estimates

_TEXT, _COUNT, _NUMBER, _FLAG, _MOMENT = "string", "Int64", "float64", "boolean", "moment"
_TYPES: dict[object, str] = {
    check.text: _TEXT,
    check.count: _COUNT,
    check.amount: _NUMBER,
    check.share: _NUMBER,
    check.flag: _FLAG,
    RUN_CHECKS["started_at"]: _MOMENT,
}
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.(\d+))?(?:[eE][+-]?\d{1,2})?", re.ASCII)
# A column's name, its type, and its value in a run.
_Column = tuple[str, str, Callable[[Run], object]]


def runs_frame(runs: Iterable[Run]) -> pd.DataFrame:
    """A row for each run. Tags and a file's own columns come last, as `--by` names them."""
    runs = list(runs)
    frame = {name: _typed(list(map(value, runs)), kind) for name, kind, value in _columns()}
    for owner in OWNERS:
        given = ({name_from(k): v for k, v in getattr(run, owner).items()} for run in runs)
        rows = [{name: own_text(name, value) for name, value in row.items()} for row in given]
        for name in dict.fromkeys(name for row in rows for name, text in row.items() if text):
            texts = [row.get(name) or None for row in rows]
            column = _typed(texts, _TEXT) if owner == "tags" else _guessed(texts)
            hidden = name in frame or name in FIELDS or name in CALENDAR
            frame[f"{owner}.{name}" if hidden else name] = column
    return pd.DataFrame(frame)


def estimates_frame(names: Sequence[str], estimates: Estimates) -> pd.DataFrame:
    """A row for each estimate, with the columns of its CSV."""
    columns = estimate_columns(names, estimates)
    texts = {*list(columns)[: len(names)], "currency", "cost_model", "cost_lines", "cost_missing"}

    def kind(name: str) -> str:
        counts = name in ("runs", "scored") or name.endswith("_runs")
        return _TEXT if name in texts else _COUNT if counts else _NUMBER

    return pd.DataFrame({name: _typed(values, kind(name)) for name, values in columns.items()})


def _columns() -> Iterator[_Column]:
    for name in RUN_FIELDS:
        if kind := _TYPES.get(RUN_CHECKS[name]):
            yield name, kind, attrgetter(name)
        elif name in ("kind", "outcome", "ending"):
            yield name, _TEXT, attrgetter(name)
        elif RUN_CHECKS[name] is check.point:
            yield f"{name}_x", _NUMBER, partial(_coordinate, name, 0)
            yield f"{name}_y", _NUMBER, partial(_coordinate, name, 1)
    yield "arrived", _FLAG, lambda run: run.arrived if run.scored else None
    yield "collided", _FLAG, attrgetter("collided")
    yield "events", _COUNT, lambda run: None if run.events is None else len(run.events)
    for part in TIME_PARTS:
        yield f"time_split_s.{part}", _NUMBER, partial(seconds_in, part)
    for line in (field.name for field in fields(Bill) if field.name != "missing"):
        yield f"cost.{line}", _NUMBER, attrgetter(f"cost.{line}")
    yield "cost.missing", _TEXT, lambda run: " ".join(run.cost.missing) or None
    yield "currency", _TEXT, lambda run: settings_with(run.settings).cost.currency
    yield "warning_codes", _TEXT, lambda run: " ".join(run.warning_codes)


def _coordinate(name: str, axis: int, run: Run) -> float | None:
    return point[axis] if (point := getattr(run, name)) else None


def _typed(values: Sequence[Any], kind: str) -> pd.Series:
    if kind == _MOMENT:
        return pd.to_datetime(pd.Series(values, dtype=object), utc=True, errors="coerce")
    if kind == _TEXT:
        values = [None if value is None else str(value) for value in values]
    return pd.Series(values, dtype=kind)


def _guessed(texts: Sequence[str | None]) -> pd.Series:
    """Numbers or flags only if all of them are, and nothing is lost: 007 stays text."""
    known = set(filter(None, texts))
    if known <= {"true", "false"}:
        return _typed([text and text == "true" for text in texts], _FLAG)
    if all(map(_WHOLE.fullmatch, known)):
        return _typed([text and int(text) for text in texts], _COUNT)
    numbers = [found for text in known if (found := _DECIMAL.fullmatch(text))]
    decimals = {found[1] for found in numbers if found[1]}
    # 1.10 beside 1.9 is a release, and 0.50 beside 0.25 a number.
    releases = len(set(map(len, decimals))) > 1 and any(d.endswith("0") for d in decimals)
    if len(numbers) == len(known) and not releases:
        return _typed([text and float(text) for text in texts], _NUMBER)
    return _typed(texts, _TEXT)
