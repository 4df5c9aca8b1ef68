"""Runs as CSV: a column for each field, with lists and objects as JSON in their cell."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TextIO

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import (
    MAX_RECORD_BYTES,
    PLOT_FIELDS,
    RUN_CHECKS,
    RUN_FIELDS,
    json_from_text,
    run_to_dict,
)
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.exchange.cause_fields import CAUSE_FIELDS, has_cause_fields, holds_field
from navmetrics_ros.exchange.columns import NO_OUTCOME, ColumnMap
from navmetrics_ros.exchange.imported import (
    COST_LINES,
    RUNNING_COLUMNS,
    field_name,
    is_numeric,
    run_from_row,
)
from navmetrics_ros.exchange.table import OtherHeader, Row, TableError, read_table
from navmetrics_ros.exchange.totals import without_totals
from navmetrics_ros.exchange.verdicts import FLAG_WORDS

# The lines of the plots are left out: they outgrow a spreadsheet's cell.
# Columns keep their places from release to release, so newer fields come last.
COLUMNS = (
    *(
        column
        for name in (*(name for name in RUN_FIELDS if name not in CAUSE_FIELDS), *CAUSE_FIELDS)
        if name not in PLOT_FIELDS
        for column in ([f"cost.{line}" for line in COST_LINES] if name == "cost" else [name])
    ),
    *RUNNING_COLUMNS,
)
_JSON = "start goal end via lengths_m warnings extra settings impacts cost_missing"
# These are JSON where they start so, and otherwise a user's own column.
_JSON_STARTS = {"cost": r"\{", "tags": r'\{\s*"', "warning_codes": r'\[\s*"'}

# Where a spreadsheet would see a formula start: at the cell's start, or after a separator of
# another country. An apostrophe goes there, and also shields spaces at either end from trimming.
_PLACES = (r"\A{}(?='*[\s=+\-@])", r"(?<=[;\t\r\n]){}(?='* *[=+\-@])", r"(?<=\s){}(?='*\Z)")
_UNSHIELDED = re.compile("|".join(place.format("") for place in _PLACES))
_SHIELDS = re.compile("|".join(place.format("'") for place in _PLACES))


def write_csv(runs: Iterable[Run], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for run in runs:
        record = run_to_dict(run)
        record |= {f"cost.{line}": value for line, value in record["cost"].items()}
        if run.events == ():  # an empty cell is unknown
            record["events"] = "[]"
        writer.writerow(csv_cell(record[column]) for column in COLUMNS)


def csv_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | dict):
        value = json.dumps(value, separators=(",", ":")) if value else ""
    return _UNSHIELDED.sub("'", value) if isinstance(value, str) else value


def _text(row: Row, column: str) -> str:
    text = row.text(column) or ""
    return _SHIELDS.sub("", text) if "'" in text else text


def _flag(row: Row, column: str) -> float | None:
    word = _text(row, column).lower()
    return FLAG_WORDS[word] if word in FLAG_WORDS else row.number(column)


def _count(row: Row, column: str) -> float | None:
    return None if (count := _flag(row, column)) is None else float(count)


def _json(row: Row, column: str) -> Any:
    try:
        return json_from_text(_text(row, column))
    except RecordError as error:
        raise row.error(
            column,
            f"takes JSON, such as [1.5, 2] for a point ({error}); --column {column}= leaves it out",
        ) from error


def _other(row: Row, column: str) -> Any:
    """A column of the user's own is kept as it is typed."""
    text, start = _text(row, column), _JSON_STARTS.get(field_name(column))
    return _json(row, column) if start and re.match(start, text) else text


def _field_or_text(name: str, row: Row, column: str) -> Any:
    """A cell that holds no value of this field is kept as it is typed."""
    try:
        value = row.number(column) if is_numeric(name) else _json(row, column)
    except TableError:
        if has_cause_fields(row.columns):
            raise
        return _text(row, column)
    return value if value is None or holds_field(name, value) else _text(row, column)


@lru_cache(maxsize=1024)
def _reader(name: str) -> Callable[[Row, str], Any]:
    rule = RUN_CHECKS.get(name)
    if name in CAUSE_FIELDS and rule is not check.text:
        return partial(_field_or_text, name)
    if name in _JSON.split() or name in PLOT_FIELDS:
        return _json
    if rule is check.flag or name in ("spoiled", "assisted"):
        return _flag
    if name == "collisions":
        return _count
    if is_numeric(name):
        return Row.number
    return _text if rule and name not in _JSON_STARTS else _other


def _value(row: Row, column: str, field: str) -> Any:
    return _reader(field)(row, column) if row.text(column) else None


def read_csv(path: Path, columns: ColumnMap | None = None) -> Iterator[Run]:
    csv.field_size_limit(MAX_RECORD_BYTES)  # the impacts of a long run pass csv's own limit
    origin, columns = path.resolve(), columns or ColumnMap()
    other = OtherHeader(lambda names: columns.tells_outcome(*names), NO_OUTCOME)
    for row in without_totals(read_table(path, required=["outcome"], other=other), path):
        try:
            values, own = columns.renamed(row.columns, partial(_value, row))
            yield run_from_row(values, own, f"{origin}:{row.line}")
        except RecordError as error:
            raise _located(error, row) from error


def _located(error: RecordError, row: Row) -> TableError:
    """A record's error starts with the name of its field."""
    name, _, why = str(error).partition(" ")
    whole = [column for column in row.columns if field_name(column) == field_name(name)]
    parts = [column for column in row.columns if field_name(column).startswith(f"{name}_")]
    return row.error(" or ".join(whole or parts) or name, why)
