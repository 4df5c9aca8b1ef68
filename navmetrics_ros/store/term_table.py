"""The terms of many runs as columns, for figures that sums alone do not give."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.core.groups import GroupKey
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import Shape, packed_terms

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
# Whether a term is needed, by its name.
Wanted = Callable[[str], bool]
_RUNS_A_BLOCK = 5000


class TermBlock(NamedTuple):
    """Some runs. Each has the index of its group and of its shape, its start, and its values."""

    groups: Indices
    shapes: Indices
    starts_s: Floats
    values: Floats


class TermTable:
    """A row for each run, in no order. Add all the runs before reading it.

    It holds only as many of a run's values as the `wanted` terms need.
    """

    def __init__(self, wanted: Wanted) -> None:
        self.groups: dict[GroupKey, int] = {}
        # These have no row, and come whole.
        self.excluded: list[Run] = []
        self._wanted = wanted
        self._shapes: dict[Shape, int] = {}
        self._cut: dict[Shape, Shape] = {}
        self._blocks: list[TermBlock] = []

    def group_index(self, key: GroupKey) -> int:
        return self.groups.setdefault(key, len(self.groups))

    def cut(self, shape: Shape) -> Shape:
        """The shape with only the wanted terms."""
        if shape not in self._cut:
            kept = {name: slot for name, slot in zip(*shape, strict=True) if self._wanted(name)}
            self._cut[shape] = Shape(tuple(kept), tuple(kept.values()))
        return self._cut[shape]

    def shape_index(self, shape: Shape) -> int:
        return self._shapes.setdefault(self.cut(shape), len(self._shapes))

    def add(self, block: TermBlock) -> None:
        """Rows whose group is -1 are left out."""
        groups, shapes, starts_s, values = block
        kept = groups >= 0
        self._blocks.append(TermBlock(groups[kept], shapes[kept], starts_s[kept], values[kept]))

    def add_rows(self, rows: Sequence[Sequence[Any]]) -> None:
        """Rows of one length: the fields of a TermBlock, with the values one by one."""
        if rows:
            cells = np.array(rows, float)
            groups, shapes = cells[:, :2].T.astype(np.intp)
            self.add(TermBlock(groups, shapes, cells[:, 2], cells[:, 3:]))

    def add_runs(self, runs: Iterable[Run], key: Callable[[Run], GroupKey]) -> None:
        """The runs must have a start."""
        by_width: dict[int, list[Sequence[float]]] = {}
        for run in runs:
            if run.excluded:
                self.excluded.append(run)
            elif run.started_at:
                shape, values = packed_terms(run)
                width = self.cut(shape).width
                head = self.group_index(key(run)), self.shape_index(shape)
                rows = by_width.setdefault(width, [])
                rows.append((*head, run.started_at.timestamp(), *values[:width]))
                if len(rows) == _RUNS_A_BLOCK:
                    self.add_rows(by_width.pop(width))
        for rows in by_width.values():
            self.add_rows(rows)

    @cached_property
    def rows(self) -> TermBlock:
        """Before its values, each has NaN, 0 and 1, so that a slot plus one is an index."""
        blocks, self._blocks = self._blocks, []
        count = sum(len(block.groups) for block in blocks)
        width = max((block.values.shape[1] for block in blocks), default=0)
        indices = np.zeros((2, count), np.intp)
        rows = TermBlock(indices[0], indices[1], np.zeros(count), np.zeros((3 + width, count)).T)
        rows.values[:, :3] = np.nan, 0.0, 1.0
        while blocks:
            groups, shapes, starts_s, values = blocks.pop()
            part = slice(count - len(groups), count)
            rows.groups[part], rows.shapes[part], rows.starts_s[part] = groups, shapes, starts_s
            rows.values[part, 3 : 3 + values.shape[1]] = values
            count -= len(groups)
        return rows

    def column(self, name: str) -> Floats:
        """A wanted term of each run, or NaN where it has none."""
        slots = [s.slots[s.names.index(name)] + 1 if name in s.names else 0 for s in self._shapes]
        places = np.array(slots, np.intp)[self.rows.shapes]
        found: Floats = np.take_along_axis(self.rows.values, places[:, None], 1)[:, 0]
        return found

    def tallies(self, bins: Indices, count: int) -> list[Tally]:
        """A tally for each of `count` bins, given the bin of each run."""
        shapes, rows = list(self._shapes), self.rows
        pairs, pair_of_run = _distinct(bins * len(shapes) + rows.shapes, count * len(shapes))
        bin_of, shape_of = np.divmod(pairs, max(1, len(shapes)))
        runs = np.bincount(pair_of_run, minlength=len(pairs))
        added = [np.bincount(pair_of_run, values, len(pairs)) for values in rows.values.T[3:]]
        sums = np.array([0.0 * runs, runs, *added])
        tallies = [Tally() for _ in range(count)]
        slots_of = [dict(zip(*shape, strict=True)) for shape in shapes]
        for name in dict.fromkeys(name for shape in shapes for name in shape.names):
            slots = np.array([slots.get(name, -1) for slots in slots_of])[shape_of]
            (known,) = np.nonzero(slots >= 0)
            counts = np.bincount(bin_of[known], runs[known], count).tolist()
            totals = np.bincount(bin_of[known], sums[slots[known], known], count).tolist()
            for tally, n, total in zip(tallies, counts, totals, strict=True):
                if n:
                    tally.sums[name] = [n, total]
        return tallies


def _distinct(numbers: Indices, limit: int) -> tuple[Indices, Indices]:
    """The different numbers, all under `limit`, and the place of each number among those."""
    if limit > 4 * len(numbers):
        found, places = np.unique(numbers, return_inverse=True)
        return found, places
    present = np.bincount(numbers, minlength=limit) > 0  # five times as fast as sorting
    return np.flatnonzero(present), (np.cumsum(present) - 1)[numbers]
