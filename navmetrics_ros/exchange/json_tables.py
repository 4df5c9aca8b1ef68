"""The rows of a JSON document, in the shapes that other tools and pandas write."""

import re
from typing import Any

from navmetrics_ros.errors import RecordError
from navmetrics_ros.exchange.columns import ColumnMap
from navmetrics_ros.exchange.imported import field_name, is_numeric
from navmetrics_ros.exchange.table import NO_VALUE

Object = dict[str, Any]
# Beside one of these lists, a `success` is the mean. Beside any other, it is a run's own.
_RUN_LISTS = ("episodes", "missions", "results", "trials")
_NUMBER = re.compile(r"\s*[+-]?\d+(\.\d+)?([eE][+-]?\d+)?\s*", re.ASCII)


def rows_of(document: Any, columns: ColumnMap) -> Any:
    """The list of runs in a document, or the document if it holds none."""
    if not isinstance(document, dict) or not document:
        return document
    if "outcome" not in document and isinstance(document.get("runs"), list):
        return document["runs"]
    if _all(dict, document) and columns.tells_outcome(*document):
        return _by_column(document)
    if _all(list, document) and columns.tells_outcome(*document):
        if len({len(cells) for cells in document.values()}) > 1:
            raise RecordError("its columns differ in length")
        return _by_column({name: dict(enumerate(cells)) for name, cells in document.items()})
    if "outcome" in document:
        return document
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [_named(document["columns"], cells) for cells in document["data"]]
    names = _RUN_LISTS if columns.tells_outcome(*document) else document
    lists = [name for name in names if _lists_runs(document.get(name), columns)]
    if len(lists) > 1:
        raise RecordError(f"{' and '.join(lists[:2])[:200]} both list runs; give each a file")
    if lists:
        return document[lists[0]]
    if _all(dict, document):  # a run under each episode's name
        return [{"id": key, **row} for key, row in document.items()]
    return document


def _all(kind: type, document: Object) -> bool:
    return all(isinstance(part, kind) for part in document.values())


def _by_column(document: Object) -> list[Object]:
    rows: dict[object, Object] = {}
    for name, cells in document.items():
        for index, value in cells.items():
            rows.setdefault(index, {})[name] = value
    return list(rows.values())


def _named(names: list[Any], cells: Any) -> Object:
    if not isinstance(cells, list) or len(cells) != len(names):
        raise RecordError("each row of its data needs a cell for each of its columns")
    return dict(zip(map(str, names), cells, strict=True))


def _lists_runs(value: Any, columns: ColumnMap) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    return columns.tells_outcome(*flattened(value[0], columns))


def flattened(row: Object, columns: ColumnMap) -> Object:
    """A row with the cells of an object inside it, such as `metrics`, among its own."""
    if "schema" in row and "outcome" in row:  # an export
        return row
    parts = {name: part for name, part in row.items() if isinstance(part, dict)}
    row = row | {
        f"{name}.{key}": value
        for name, part in parts.items()
        for key, value in part.items()
        if field_name(f"{name}.{key}") in columns.chosen_columns
    }
    if not parts or columns.tells_outcome(*row):
        return row
    telling = [name for name, part in parts.items() if columns.tells_outcome(*part)]
    if len(telling) > 1:
        raise RecordError(
            f"{' and '.join(telling[:2])[:200]} both tell how the run ended; "
            "choose with --column success=OBJECT.KEY"
        )
    return parts[telling[0]] | {k: v for k, v in row.items() if k != telling[0]} if telling else row


def cell(row: Object, key: str, field: str) -> Any:
    """A row's value, read as a field."""
    value = row[key]
    if field == "collisions" and isinstance(value, dict):
        return value.get("count", value)  # Habitat's is {"count": 3, "is_collision": false}
    if field == "collisions" and isinstance(value, bool):
        return int(value)
    if isinstance(value, str) and is_numeric(field):  # as a CSV file turned into JSON has them
        if value.strip().lower() in NO_VALUE:
            return None
        return float(value) if _NUMBER.fullmatch(value) else value
    return value
