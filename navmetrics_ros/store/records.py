"""A run in the columns of a database: its record, its plots and its terms."""

import hashlib
import json
from collections.abc import Iterable, Sequence, Sized
from functools import lru_cache
from typing import NamedTuple

from navmetrics_ros.core.jobs import start_s
from navmetrics_ros.core.record import (
    MAX_STORED_BYTES,
    PLOT_FIELDS,
    json_from_text,
    run_from_dict,
    run_to_dict,
    to_json,
    with_plots,
)
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.terms import Shape, packed_terms, terms_version
from navmetrics_ros.errors import RecordError
from navmetrics_ros.exchange.cause_fields import with_users_keys_in_extra


class Indexed(NamedTuple):
    """What a database keeps beside a record, to filter and add up without reading it."""

    started_s: float | None
    map_id: str | None
    shape: Shape
    values: Sequence[float]

    @classmethod
    def of(cls, run: Run) -> "Indexed":
        return cls(start_s(run) if run.started_at else None, run.map_id, *packed_terms(run))


class Parcel(NamedTuple):
    """A run on its way to another store. `record` and `plots` are its JSON, as it is stored."""

    id: str
    robot: str
    revision: int
    label: str
    job: str | None
    ended_s: float
    scored: bool
    record: str
    plots: str | None
    indexed: Indexed


def record_and_plots(run: Run) -> tuple[str, str | None]:
    """As JSON. The plots are most of a run's size, and are kept apart."""
    record = run_to_dict(run)
    plots = {name: record.pop(name) for name in PLOT_FIELDS}
    return to_json(record), to_json(plots) if any(plots.values()) else None


def parsed(record: str | bytes, plots: str | bytes | None = None) -> Run | RecordError:
    """A stored run, or why it cannot be read."""
    try:
        fields = json_from_text(record, MAX_STORED_BYTES)
        run = run_from_dict(
            with_users_keys_in_extra(fields) if isinstance(fields, dict) else fields
        )
        return with_plots(run, plots) if plots else run
    except RecordError as error:
        return error


def own_run(run_id: str, robot: str, record: str | bytes) -> Run | RecordError:
    """A row's run, which may not claim to be another."""
    run = parsed(record)
    if isinstance(run, Run) and (run.id, run.robot) != (run_id, robot):
        return RecordError("its record names another run or robot")
    return run


@lru_cache(maxsize=4096)
def _stored_shape(shape: Shape, version: int) -> tuple[int, str]:
    text = to_json([version, *shape])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7], "big") + 1, text


def stored_shape(shape: Shape) -> tuple[int, str]:
    """A shape's id, which is the same in every store and never 0, and its text."""
    return _stored_shape(shape, terms_version())


def shapes_in_force(rows: Iterable[tuple[int, str]]) -> dict[int, Shape]:
    """Of these stored shapes, the ones that this release would have written."""
    found = {}
    for shape_id, text in rows:
        try:
            shape = Shape(*map(tuple, json.loads(text)[1:]))
            if stored_shape(shape)[0] == shape_id:
                found[shape_id] = shape
        except (ValueError, TypeError, KeyError):
            continue  # its runs are read from their records
    return found


def marks(values: Sized) -> str:
    """A `?` for each value. PostgreSQL takes no empty list."""
    return ", ".join("?" * len(values)) or "NULL"
