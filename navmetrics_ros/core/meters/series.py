"""Rows of numbers against time, kept for as long as some run may ask for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
# Makes one row of each group of rows. A group is given by the index of its first.
Merge = Callable[[Floats, Indices], Floats]

_WHOLE_S = 4000.0  # an hour-long run is never thinned
_MOST_WHOLE, _MOST_THINNED = 160_000, 20_000
_SPARE_S = 60.0  # a run's first rows may have been written before it began


@dataclass(eq=False)
class Claim:
    """While something refers to it, every series keeps its rows from this time on."""

    begin_s: float


class Claims:
    """The claims that are still held."""

    def __init__(self) -> None:
        self._held: WeakSet[Claim] = WeakSet()

    def since(self, begin_s: float) -> Claim:
        claim = Claim(begin_s)
        self._held.add(claim)
        return claim

    def oldest_s(self, now_s: float) -> float:
        return min((claim.begin_s for claim in self._held), default=now_s)


def last_of_each(rows: Floats, firsts: Indices) -> Floats:
    lasts: Indices = np.append(firsts[1:], len(rows)) - 1
    return rows[lasts]


def least_of_each(rows: Floats, firsts: Indices, *, sign: int = 1) -> Floats:
    """By the second column. A sign of −1 keeps the greatest."""
    groups = np.searchsorted(firsts, np.arange(len(rows)), side="right")
    return rows[np.lexsort((sign * rows[:, 1], groups))[firsts]]


class TimeSeries:
    """The first column is the time, which never falls. Its memory is bounded."""

    def __init__(self, width: int, claims: Claims, merge: Merge = last_of_each) -> None:
        self._claims, self._merge = claims, merge
        self._rows: Floats = np.empty((256, width))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, row: Sequence[float]) -> None:
        if self._count == len(self._rows):
            self._make_room(1)
        self._rows[self._count] = row
        self._count += 1

    def extend(self, rows: Floats) -> None:
        if self._count + len(rows) > len(self._rows):
            self._make_room(len(rows))
        self._rows[self._count : self._count + len(rows)] = rows
        self._count += len(rows)

    def between(self, begin_s: float, end_s: float, *, spare: int = 0) -> Floats:
        """A view of the rows after `begin_s` and up to `end_s`, with `spare` more on each side."""
        rows = self._rows[: self._count]
        first, last = np.searchsorted(rows[:, 0], (begin_s, end_s), side="right")
        return rows[max(0, first - spare) : last + spare]

    def since(self, begin_s: float, end_s: float, *, spare: int = 0) -> Floats:
        """A copy of those rows, with times that count from `begin_s`."""
        rows = self.between(begin_s, end_s, spare=spare).copy()
        rows[:, 0] -= begin_s
        return rows

    def _make_room(self, count: int) -> None:
        rows = self._rows[: self._count]
        if len(rows):
            now_s = float(rows[-1, 0])
            rows = self.between(self._claims.oldest_s(now_s) - _SPARE_S, now_s, spare=1)
            old = max(int(np.searchsorted(rows[:, 0], now_s - _WHOLE_S)), len(rows) - _MOST_WHOLE)
            if old > _MOST_THINNED:
                rows = np.concatenate((self._thinned(rows[:old]), rows[old:]))
        self._rows = np.empty((len(rows) + count + max(256, len(rows) // 4), rows.shape[1]))
        self._rows[: len(rows)], self._count = rows, len(rows)

    def _thinned(self, rows: Floats) -> Floats:
        """The first row stays, since the next one tells of the time since then."""
        rest = rows[1:]
        times_s = np.linspace(rest[0, 0], rest[-1, 0], _MOST_THINNED // 2, endpoint=False)
        firsts = np.unique(np.searchsorted(rest[:, 0], times_s))
        return np.concatenate((rows[:1], self._merge(rest, firsts)))
