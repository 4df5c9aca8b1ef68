"""Runs in CSV and JSON Lines files."""

import codecs
import itertools
import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from navmetrics_ros.core.record import PLOT_FIELDS, run_to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.values import decoded
from navmetrics_ros.errors import RecordError, StoreError
from navmetrics_ros.exchange.barn import BARN_START, barn_rows
from navmetrics_ros.exchange.cause_fields import CAUSE_FIELDS, has_cause_fields, holds_field
from navmetrics_ros.exchange.columns import ColumnMap
from navmetrics_ros.exchange.csv_runs import read_csv, write_csv
from navmetrics_ros.exchange.imported import run_from_record
from navmetrics_ros.exchange.json_tables import cell, flattened, rows_of

MAGIC = b"SQLite format 3\0"
# Of one line, or of one document that spans lines. A JSON Lines file may be any size.
MAX_JSON_CHARACTERS = 64 << 20
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_JSON_SUFFIXES = (*_LINES_SUFFIXES, ".json")
_JSON_START = re.compile(r"\s*(\[\s*)?\{")
# Python's own json module writes NaN for what is unknown.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)
_CUT_CHARACTER = "navmetrics.cut_character"
# Is told the number of a half-written last line.
OnCut = Callable[[int], None]


def _replace_cut_character(error: UnicodeError) -> tuple[str, int]:
    """A file that is being written may end inside a character. Any other bad byte is an error."""
    if isinstance(error, UnicodeDecodeError) and error.reason == "unexpected end of data":
        return "\N{REPLACEMENT CHARACTER}", error.end
    raise error


codecs.register_error(_CUT_CHARACTER, _replace_cut_character)


def read_runs(
    path: Path, *, plots: bool = True, columns: Iterable[str] = (), on_cut: OnCut | None = None
) -> Iterator[Run]:
    """The scored runs of a CSV, a JSON Lines file, what `--json` printed, or BARN's results.

    `columns` holds the entries of `--column`. With `on_cut`, JSON Lines may end in half a line.
    """
    column_map = ColumnMap(columns)
    try:
        with path.open(encoding="utf-8-sig", errors=_CUT_CHARACTER if on_cut else None) as file:
            start = file.read(4096)
            file.seek(0)
            if path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(start):
                rows = _json_rows(_documents(file, path, on_cut), path, column_map)
                yield from _runs(rows, path, plots, column_map)
            elif BARN_START.match(start):
                yield from _runs(barn_rows(_lines(file), path), path, plots, column_map)
            else:
                yield from read_csv(path, column_map)
    except OSError as error:
        raise StoreError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise StoreError(
            f"{path} is neither a store nor UTF-8 text; save it as CSV or JSON Lines in UTF-8"
        ) from error
    column_map.check_used(path)


def _runs(
    rows: Iterable[tuple[str, Any]], path: Path, plots: bool, columns: ColumnMap
) -> Iterator[Run]:
    origin = path.resolve()
    for place, row in rows:
        try:
            if not isinstance(row, dict):
                raise RecordError("a run must be a JSON object")
            if "outcomes" in row and "outcome" not in row:
                raise RecordError("this is a summary, not runs; navmetrics export writes runs")
            cells = flattened(row, columns)
            names = tuple(name for name in cells if plots or not _is_plot(name, cells))
            values, own = columns.renamed(names, partial(cell, cells))
            yield run_from_record(values, own, f"{origin}:{place}")
        except RecordError as error:
            raise StoreError(f"{path}, {place}: {error}") from error


def _is_plot(name: str, row: Mapping[str, Any]) -> bool:
    if name in CAUSE_FIELDS and name in PLOT_FIELDS:  # it may be a user's own
        return has_cause_fields(row) or holds_field(name, row[name])
    return name in PLOT_FIELDS


def _lines(file: TextIO) -> Iterator[str]:
    return iter(lambda: file.readline(MAX_JSON_CHARACTERS + 1), "")


def _documents(file: TextIO, path: Path, on_cut: OnCut | None) -> Iterator[tuple[int, Any]]:
    """Each line's JSON, or the whole file's if its first line is unfinished."""
    first = True
    for number, line in enumerate(_lines(file), 1):
        if not line.strip():
            continue
        by_line = not first or path.suffix.lower() in _LINES_SUFFIXES
        if on_cut and by_line and _is_half_written(line):
            on_cut(number)
            return
        unfinished = first and line.rstrip().endswith(("{", "[", ","))
        text = line + file.read(MAX_JSON_CHARACTERS) if unfinished else line
        yield number, _decode(text, path, number)
        first = False


def _is_half_written(line: str) -> bool:
    if line.endswith("\n") or len(line) > MAX_JSON_CHARACTERS or not _JSON_START.match(line):
        return False
    try:
        decoded(line.lstrip(), _DECODER.raw_decode)
    except (ValueError, RecordError) as error:
        return isinstance(error, json.JSONDecodeError)
    return False


def _decode(text: str, path: Path, line: int) -> Any:
    if len(text) > MAX_JSON_CHARACTERS:
        raise StoreError(
            f"{path}, line {line}: JSON of over {MAX_JSON_CHARACTERS >> 20} MiB; write a run a line"
        )
    try:
        return decoded(text.rstrip(), _DECODER.decode)
    except json.JSONDecodeError as error:
        where = f"line {line + error.lineno - 1}, column {error.colno}"
        raise StoreError(f"{path}, {where}: not JSON: {error.msg}") from error
    except (ValueError, RecordError) as error:
        raise StoreError(f"{path}, line {line}: {error}") from error


def _json_rows(
    documents: Iterable[tuple[int, Any]], path: Path, columns: ColumnMap
) -> Iterator[tuple[str, Any]]:
    for line, document in documents:
        try:
            rows = rows_of(document, columns)
        except RecordError as error:
            raise StoreError(f"{path}, line {line}: {error}") from error
        if isinstance(rows, list):
            yield from ((f"line {line}, run {number}", row) for number, row in enumerate(rows, 1))
        else:
            yield f"line {line}", rows


def _write_lines(runs: Iterable[Run], file: TextIO) -> None:
    file.writelines(run_to_json(run) + "\n" for run in runs)


_WRITERS: dict[str, Callable[[Iterable[Run], TextIO], None]] = {
    ".csv": write_csv,
    ".jsonl": _write_lines,
    ".ndjson": _write_lines,
}


def check_output(path: Path) -> None:
    """Refuse a path that runs must not be written to."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                raise StoreError(f"{path} is a store; write to another file")
    elif path.exists():
        raise StoreError(f"{path} is not a file")
    if path.suffix.lower() not in _WRITERS:
        raise StoreError(f"{path}: the name must end in .csv, .jsonl or .db")


def write_runs(runs: Iterable[Run], path: Path) -> int:
    """Write the format that the name ends in, and count the runs. A failure leaves the old file."""
    target, numbers = path.resolve(), itertools.count()
    draft = target.with_name(f".navmetrics-{uuid.uuid4().hex}.tmp")
    try:
        check_output(path)
        try:
            with draft.open("x", encoding="utf-8", newline="") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                _WRITERS[path.suffix.lower()](
                    (run for run, _ in zip(runs, numbers, strict=False)), file
                )
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error
    return next(numbers)
