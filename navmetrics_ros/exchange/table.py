"""The one reader of CSV tables that people saved, by hand or from a spreadsheet."""

from __future__ import annotations

import csv
import io
import itertools
import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from navmetrics_ros.errors import NavmetricsError

MAX_TABLE_BYTES = 256 * 1024 * 1024
MAX_TITLE_ROWS = 50
NO_VALUE = frozenset({"nan", "-nan", "null", "none", "na", "n/a", "#n/a", "-", "\u2013", "\u2014"})

_DELIMITERS = ",;\t"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
# 1,234 and 1.234 each mean a little over one in some countries and over a thousand in others.
_TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", re.ASCII)
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " "})


class TableError(NavmetricsError):
    """A table cannot be read, or one of its cells makes no sense."""


@dataclass(frozen=True)
class _Sheet:
    """A file's text, and how it is punctuated."""

    path: Path
    text: str = field(repr=False)
    delimiter: str
    lines_before: int

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that has content, with the line it starts on."""
        reader = csv.reader(
            io.StringIO(self.text, newline=""),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        line = self.lines_before + 1
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                if any(cells):
                    yield line, cells
                line = self.lines_before + reader.line_num + 1
        except csv.Error as error:
            raise TableError(f"{self.path}, row {line}: {error}; is a quote left open?") from error

    @cached_property
    def decimal_marks(self) -> frozenset[str]:
        """The decimal marks of the numbers in this file that can be read only one way."""
        found = {
            (mark, "e" in cell.lower())
            for _, cells in self.records()
            for cell in cells
            if _PLAIN.fullmatch(cell) and not _TWO_READINGS.fullmatch(cell)
            for mark in ".,"
            if mark in cell
        }
        # A spreadsheet with decimal commas may keep 2.5e-05 as text, so those count last.
        plain = frozenset(mark for mark, has_exponent in found if not has_exponent)
        return plain or frozenset(mark for mark, _ in found)

    def is_decimal_mark(self, mark: str) -> bool:
        """Whether the rest of the file shows that `mark` does not group thousands."""
        if self.delimiter == "," and mark == ".":
            return "," not in self.decimal_marks or "." in self.decimal_marks
        # Spreadsheets write semicolons exactly where the comma is the decimal mark.
        usual = "," if self.delimiter == ";" else "."
        return (self.decimal_marks or {usual}) == {mark}


_Header = tuple[_Sheet, int, list[str]]  # with its line and its names


@dataclass(frozen=True)
class Row:
    """One row of a table. Column names are in lower case, with `_` for spaces and hyphens."""

    line: int
    _cells: Mapping[str, str]
    _sheet: _Sheet = field(repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's column names, in order."""
        return tuple(self._cells)

    def text(self, column: str) -> str | None:
        """The cell without surrounding spaces; None if it is empty or there is no such column."""
        return self._cells.get(column) or None

    def number(self, column: str) -> float | None:
        """The cell as a finite number; None if it is empty or says NaN, null, N/A or -."""
        text = self.text(column)
        if text is None or text.lower() in NO_VALUE:
            return None
        digits = text.translate(_TYPOGRAPHY)
        if unclear := _TWO_READINGS.fullmatch(digits):
            if not self._sheet.is_decimal_mark(unclear[1]):
                whole, rest = digits.split(unclear[1])
                raise self.error(
                    column,
                    f"{text!r} could be a decimal or a whole number; "
                    f"write {whole}.{rest}0 or {whole}{rest}",
                )
        elif grouped := _GROUPED.fullmatch(digits):
            digits = digits.replace(grouped[1], "")
        if not _PLAIN.fullmatch(digits):
            raise self.error(column, f"{text[:40]!r} is not a number")
        value = float(digits.replace(",", "."))
        if not math.isfinite(value):
            raise self.error(column, f"{text[:40]!r} is too large")
        return value

    def error(self, column: str, why: str) -> TableError:
        """An error, for the caller to raise, that names the file, this row and the column."""
        return TableError(f"{self._sheet.path}, row {self.line}, column {column}: {why}")


class OtherHeader(NamedTuple):
    """A test of the names in a header that lacks the required ones, and advice if none passes."""

    fits: Callable[[Sequence[str]], bool]
    advice: str


def read_table(
    path: str | os.PathLike[str], *, required: Collection[str], other: OtherHeader | None = None
) -> Iterator[Row]:
    """Yield the rows below the header, which is the first row that names all `required` columns."""
    sheet, header_line, names = _find_header(Path(path), required, other)
    for name in names:
        if name and names.count(name) > 1:
            raise TableError(f"{path}, row {header_line}: two columns are named {name}")
    for line, cells in sheet.records():
        if line <= header_line:
            continue
        if any(cells[len(names) :]):
            raise TableError(
                f"{path}, row {line}: {len(cells)} cells under {len(names)} column names; "
                f"a cell that contains {sheet.delimiter!r} needs quotes"
            )
        named = itertools.zip_longest(names, cells, fillvalue="")
        yield Row(line, {name: cell for name, cell in named if name}, sheet)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            # In pieces, since read() reserves all that it is asked for.
            pieces = iter(lambda: file.read(1 << 20), b"")
            data = b"".join(itertools.islice(pieces, (MAX_TABLE_BYTES >> 20) + 1))
        if len(data) > MAX_TABLE_BYTES:
            raise TableError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MiB; split it")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise TableError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise TableError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error


def _find_header(path: Path, required: Collection[str], other: OtherHeader | None) -> _Header:
    text = _read_text(path)
    if "\0" in text:
        raise TableError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"')
    if declared := _SEPARATOR_LINE.match(text):
        sheets = [_Sheet(path, text[declared.end() :], declared[1], lines_before=1)]
    else:
        sheets = [_Sheet(path, text, delimiter, lines_before=0) for delimiter in _DELIMITERS]

    wanted = set(required)
    candidates = [
        (sheet, line, [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells])
        for sheet in sheets
        for line, cells in _first_records(sheet)
    ]
    if not candidates:
        raise TableError(f"{path} has no header row; it needs the columns {', '.join(required)}")
    sheet, line, names = min(
        candidates, key=lambda found: (len(wanted - set(found[2])), found[1], -len(found[2]))
    )
    if missing := [name for name in required if name not in names]:
        if other:
            headers = sorted(_headers(candidates), key=lambda found: -len(set(found[2]) - {""}))
            if header := next((found for found in headers if other.fits(found[2])), None):
                return header
            sheet, line, names = headers[0] if headers else (sheet, line, names)
        raise TableError(
            f"{path} has no column {', '.join(missing)}; "
            f"row {line} has: {', '.join(filter(None, names))[:200]}"
            + (f"; {other.advice}" if other else "")
        )
    return sheet, line, names


def _headers(rows: list[_Header]) -> Iterator[_Header]:
    """The rows that may be a header, since a run's `success` must not pass for a column's name.

    Such a row holds no number, and is wider than the titles above it.
    """
    widest: dict[str, int] = {}
    for sheet, line, names in rows:
        width = max(index for index, name in enumerate(names, 1) if name)
        if width > widest.get(sheet.delimiter, 0):
            if not any(map(_PLAIN.fullmatch, names)):
                yield sheet, line, names
            if not names[0].startswith("#"):
                widest[sheet.delimiter] = width


def _first_records(sheet: _Sheet) -> Iterator[tuple[int, list[str]]]:
    try:
        yield from itertools.islice(sheet.records(), MAX_TITLE_ROWS + 1)
    except TableError:
        # A wrong delimiter can unbalance quotes. With the right one, reading the rows reports it.
        return
