"""The messages of a damaged db3 file, from its pages.

SQLite reaches rows through inner pages, which it writes long after the first rows. A cut takes
those away, and SQL then finds nothing in a file that is half there.
"""

import struct
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from navmetrics_ros.bags.storage import Message

_HEADER = struct.Struct(">16xH2xB7xI")  # page size, bytes reserved in each, number of pages
_TABLE_LEAF = 0x0D
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type
_BROKEN = (IndexError, KeyError, ValueError, OverflowError, struct.error)


def _sizes(path: Path) -> tuple[int, int, int]:
    """The bytes in a page, how many of them are used, and the pages that there should be."""
    with path.open("rb") as file:
        size, reserved, pages = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
    size = 1 << 16 if size == 1 else size
    return size, size - reserved, pages


def is_cut_short(path: Path) -> bool:
    size, _, pages = _sizes(path)
    return path.stat().st_size < size * pages


def _varint(page: bytes, at: int) -> tuple[int, int]:
    """A number, and where it ends. No size or id in a bag needs the ninth byte."""
    value = 0
    for end, byte in enumerate(page[at : at + 8], at + 1):
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value, end
    raise ValueError("not a number")


class _MessageRow(NamedTuple):
    """A row of `messages`. Its record has `size` bytes, and starts at `start` in its page."""

    id: int
    topic_id: int
    time_ns: int
    start: int
    data_start: int
    size: int


def _row(page: bytes, at: int) -> _MessageRow:
    size, at = _varint(page, at)
    row_id, start = _varint(page, at)
    _, null, *integers = page[start : start + 4]  # the types of id, topic_id and timestamp
    blob, at = _varint(page, start + 4)
    values = []
    for kind in integers:
        stored, at = page[at : at + _INTEGER_BYTES[kind]], at + _INTEGER_BYTES[kind]
        values.append(int.from_bytes(stored, "big", signed=True) if stored else kind - 8)
    if null or blob % 2 or blob < 12 or at - start + (blob - 12) // 2 != size:
        raise ValueError("not a message")
    return _MessageRow(row_id, values[0], values[1], start, at, size)


class Db3Pages:
    """The messages that come before the damage."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._page_size, self._usable, _ = _sizes(path)
        self._pages = 0  # up to the last one that was written
        rows = np.frombuffer(self._scan(), dtype=np.int64).reshape(-1, 4)
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        gaps = np.flatnonzero(np.diff(rows[:, 0]) > 1)
        pages = rows[:, 3] // self._page_size
        # Ids that skip within a page are rows that someone deleted. Otherwise a page is lost.
        if len(gaps) and (pages[gaps] != pages[gaps + 1]).all():
            rows = rows[: gaps[0] + 1]
        rows = rows[np.argsort(rows[:, 2], kind="stable")]
        self._topic_ids, self._offsets = rows[:, 1], rows[:, 3]

    def _scan(self) -> "array[int]":
        """Each message's id, topic, time and offset in the file, end to end."""
        found, blank = array("q"), bytes(self._page_size)
        with self._path.open("rb") as file:
            for number in range(self._path.stat().st_size // self._page_size):
                page = file.read(self._page_size)
                self._pages = self._pages if page == blank else number + 1
                if page[0] != _TABLE_LEAF:
                    continue
                try:
                    cells = struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)
                    first = number * self._page_size
                    found.extend([n for at in cells for n in (*_row(page, at)[:3], first + at)])
                except _BROKEN:
                    continue  # of another table, or damaged
        return found

    def counts(self) -> dict[int, int]:
        return Counter(map(int, self._topic_ids))

    def messages(self, names: Mapping[int, str]) -> Iterator[Message]:
        """Those of the topics with these ids, in order of receipt."""
        with self._path.open("rb") as file:
            for offset in map(int, self._offsets[np.isin(self._topic_ids, list(names))]):
                page = self._page(file, offset // self._page_size)
                row = _row(page, offset % self._page_size)
                if (data := self._data(file, page, row)) is None:
                    return
                yield row.time_ns, names[row.topic_id], data

    def _page(self, file: BinaryIO, index: int) -> bytes:
        file.seek(index * self._page_size)
        return file.read(self._page_size)

    def _data(self, file: BinaryIO, page: bytes, row: _MessageRow) -> bytes | None:
        """None if part of it is lost."""
        end, wanted = row.start + self._in_page(row.size), row.start + row.size - row.data_start
        data, link = bytearray(page[row.data_start : end]), page[end : end + 4]
        while len(data) < wanted:
            number = int.from_bytes(link, "big")
            if not 0 < number <= self._pages or wanted > self._pages * self._page_size:
                return None
            page = self._page(file, number - 1)
            data += page[4 : self._usable]
            link = page[:4]
        return bytes(data[:wanted])

    def _in_page(self, size: int) -> int:
        """How much of a record is in its row's page. The rest is in a chain of other pages."""
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        if size <= most:
            return size
        kept = least + (size - least) % (self._usable - 4)
        return kept if kept <= most else least
