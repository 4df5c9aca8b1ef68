"""A row of a file as a scored run, whether this program wrote it or another."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from navmetrics_ros.core import values as check
from navmetrics_ros.core.cost.itemised import INPUTS
from navmetrics_ros.core.cost.lines import RUNNING
from navmetrics_ros.core.record import RUN_CHECKS, checked, run_from_dict, unknown_fields
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.errors import RecordError
from navmetrics_ros.exchange.cause_fields import (
    CAUSE_FIELDS,
    has_cause_fields,
    holds_field,
    with_users_keys_in_extra,
)
from navmetrics_ros.exchange.dates import moment_from_text

_COST_AMOUNTS = ("energy", "maintenance", "total", "revenue", "profit")
COST_LINES = (*_COST_AMOUNTS, "missing")
RUNNING_COLUMNS = tuple(f"cost.{line}" for line in RUNNING)
COORDINATES = tuple(f"{point}_{axis}" for point in ("start", "goal", "end") for axis in "xy")
_NOTHING = frozenset({"", "-", "nan", "null", "none", "na", "n/a", "#n/a", "false", "no"})


@lru_cache(maxsize=1024)
def field_name(column: str) -> str:
    """`Path length (m)` is path_length_m, and `cost.total` is cost_total."""
    return re.sub(r"[\W_]+", "_", column.lower()).strip("_")


def run_from_row(row: Mapping[str, Any], own: Mapping[str, Any], place: str) -> Run:
    """The run of a row's values by column. `place` tells this row from every other.

    `own` goes to `extra`, whatever its names.
    """
    fields = _fields(row, own)
    foreign = "schema" not in fields and "ending" not in fields
    if foreign:
        _adopt(fields)
    if foreign or "id" not in fields:
        fields["id"] = _unique_id(fields, place)
    given = run_from_dict(fields)
    # A cell was edited or a column deleted if the measurements no longer give the row's result.
    # Then what the row says stands, as it does for any other tool's.
    if given.ending is not None:
        for run in (given, replace(given, ending=given.outcome)):
            if _agrees(scored := score(run), given):
                return scored
    scored = score(replace(given, ending=None) if given.ending else given)
    if foreign and scored.scored and not fields.get("scored", True):
        return score(replace(given, excluded="its row says that it is not scored"))
    return scored


def run_from_record(record: Mapping[str, Any], own: Mapping[str, Any], place: str) -> Run:
    """The run of a JSON object, which keeps any field that a later release gave it."""
    record = with_users_keys_in_extra(record)
    unknown = {name: record[name] for name in record if name not in RUN_CHECKS}
    if "schema" not in record or not unknown:
        return run_from_row(record, own, place)
    if "warning_codes" in record and not any(map(is_input, unknown)):
        return score(run_from_dict(record))
    # The first release wrote no codes, and no release writes an input. So these fields are likely a
    # user's, and go to `extra` too.
    run = run_from_row(record, own, place)
    kept = unknown_fields({name: value for name, value in unknown.items() if not is_input(name)})
    return replace(run, later={**run.later, **kept}, on_time=None if run.job else run.on_time)


def is_input(column: str) -> bool:
    name = field_name(column)
    return name in (*INPUTS, *COORDINATES, *RUN_CHECKS, *(f"cost_{line}" for line in COST_LINES))


@lru_cache(maxsize=1024)
def is_numeric(field: str) -> bool:
    if RUN_CHECKS.get(field) in (check.amount, check.count, check.share):
        return True
    return field in (*INPUTS, *COORDINATES, *(f"cost_{line}" for line in _COST_AMOUNTS))


def _is_field(name: str, value: Any) -> bool:
    """A user's own column may have the name of one of these, with another kind of value."""
    if name == "cost":
        return isinstance(value, dict)
    if name == "tags":
        return isinstance(value, dict) and {*map(type, value.values())} <= {str, int, float}
    if name == "warning_codes":
        return isinstance(value, list)
    if name in CAUSE_FIELDS:
        return holds_field(name, value)
    return name in RUN_CHECKS


def _fields(row: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {"extra": dict(own)} if own else {}
    strict = has_cause_fields(row)
    # An export's are worked out again from its settings. In any other table they are the user's.
    derived = RUNNING_COLUMNS if "schema" in row else ()
    for column, value in row.items():
        name = field_name(column)
        owner, _, part = name.partition("_")
        if value is None or value == "" or column in derived:
            continue
        if name in COORDINATES or (owner == "cost" and part in COST_LINES):
            nested.setdefault(owner, {})[part] = value
        elif name in INPUTS:
            nested.setdefault("extra", {}).update(checked({name: value}, INPUTS))
        elif not ((strict and name in CAUSE_FIELDS) or _is_field(name, value)):
            nested.setdefault("extra", {})[column] = value
        elif fields.setdefault(name, value) != value:
            raise RecordError(f"{name} is given twice")
    for owner, parts in nested.items():
        given = fields.get(owner, {})
        fields[owner] = given | parts if isinstance(given, dict) else given
    if type(started := fields.get("started_at")) in (str, int, float):
        whole = type(started) is float and started.is_integer()  # pandas makes floats of integers
        text = f"{started:.0f}" if whole else str(started)
        fields |= checked({"started_at": text}, {"started_at": moment_from_text})
    return fields


def _adopt(fields: dict[str, Any]) -> None:
    """Read another tool's row as that tool meant it."""
    for name in ("job", "excluded"):  # as text, these would join runs or leave them out
        word = str(fields.get(name)).lower()
        if word in _NOTHING or (name, word) == ("excluded", "0"):
            fields.pop(name, None)
    # Our map_id names a map by its content.
    if "map_id" in fields and isinstance(fields.get("extra", {}), dict):
        fields["extra"] = {**fields.get("extra", {}), "map_id": fields.pop("map_id")}
    if "deadline_s" in fields and "settings" not in fields:
        deadline = checked({"deadline_s": fields["deadline_s"]}, RUN_CHECKS)["deadline_s"]
        fields["settings"] = {"run.deadline_s": deadline}


def _unique_id(fields: Mapping[str, Any], place: str) -> str:
    """Other tools number their runs 1, 2, 3, and runs that share an id would be merged."""
    digest = hashlib.blake2b(ascii((place, fields)).encode(), digest_size=10).hexdigest()
    return f"{str(fields.get('id', 'row'))[:100]}~{digest}"


def _agrees(scored: Run, given: Run) -> bool:
    if scored.outcome is not given.outcome or (scored.spl is None and given.spl):
        return False
    if given.optimal_length_m is None or scored.optimal_length_m is None:
        return given.optimal_length_m is None
    # Spreadsheets round what they save.
    return math.isclose(scored.optimal_length_m, given.optimal_length_m, rel_tol=1e-3, abs_tol=0.01)
