"""Fetches millions of runs' terms into a table, without making a Python number of each."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from operator import itemgetter

import numpy as np

from navmetrics_ros.store.sql_history import Place
from navmetrics_ros.store.term_table import TermBlock, TermTable

# In COPY's binary form, a row is its count of fields, and then each field's length and bytes.
_HEADER_BYTES, _TRAILER = 19, b"\xff\xff"
NUMBER = np.dtype([("length", ">i4"), ("value", ">f8")])
_ROWS_A_BLOCK = 50_000


class Receiver:
    """The file that psycopg2 copies to, a row a write: so many numbers, the shape, then texts.

    No number may be null. Runs with the same shape and texts are placed once.
    """

    def __init__(self, table: TermTable, numbers: int, place: Place) -> None:
        self._table, self._place = table, place
        self._row = np.dtype([("fields", ">i2"), ("numbers", NUMBER, (numbers,))])
        self._rows: list[bytes] = []
        self._first = True
        self._numbers = defaultdict[bytes, int](count().__next__)
        self._places = np.zeros((0, 2), np.intp)

    def write(self, row: bytes) -> None:
        self._rows.append(row)
        if len(self._rows) == _ROWS_A_BLOCK:
            self.flush()

    def flush(self) -> None:
        rows, self._rows, size = self._rows, [], self._row.itemsize
        if self._first:
            rows[0], self._first = rows[0][_HEADER_BYTES:], False
        if rows and rows[-1] == _TRAILER:
            rows.pop()
        known, numbers = len(self._numbers), self._numbers
        kinds = list(map(numbers.__getitem__, map(itemgetter(slice(size, None)), rows)))
        new = [self._placed(texts) for texts in islice(numbers, known, None)]
        self._places = np.concatenate([self._places, np.array(new, np.intp).reshape(-1, 2)])
        groups, shapes = self._places[np.array(kinds, np.intp)].T
        cells = np.array(rows, f"S{size}").view(self._row)["numbers"]["value"].astype(float)
        self._table.add(TermBlock(groups, shapes, cells[:, 0], cells[:, 1:]))

    def _placed(self, texts: bytes) -> tuple[int, int]:
        (shape,) = struct.unpack_from(">q", texts, 4)
        key, *cells = _fields(texts, NUMBER.itemsize)
        return self._place(shape, key, tuple(cells))


def _fields(row: bytes, start: int) -> Iterator[str | None]:
    while start < len(row):
        (length,) = struct.unpack_from(">i", row, start)
        start += 4 + max(0, length)
        yield None if length < 0 else row[start - length : start].decode()
