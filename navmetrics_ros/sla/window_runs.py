"""Runs cut down to what objectives need, in columns, so that a fleet's day fits in memory."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.terms import Shape, packed_terms
from navmetrics_ros.store.recent import StoredTerms

Column = NDArray[Any]


class Numbering:
    """Numbers for shapes and for robots, the same in all the columns that may be joined."""

    def __init__(self) -> None:
        self.shapes: list[Shape] = []
        self._numbers: dict[Shape, int] = {}
        self._slots: dict[str, dict[int, int]] = {}
        self._robots: dict[str, int] = {}

    def robot(self, name: str) -> int:
        return self._robots.setdefault(name, len(self._robots))

    def shape(self, shape: Shape) -> int:
        if (number := self._numbers.setdefault(shape, len(self.shapes))) == len(self.shapes):
            self.shapes.append(shape)
            for name, slot in zip(*shape, strict=True):
                self._slots.setdefault(name, {})[number] = slot
        return number

    def named(self, prefix: str) -> list[str]:
        """The terms `prefix:name` of any shape."""
        return sorted(name for name in self._slots if name.startswith(f"{prefix}:"))

    def term(self, name: str, shapes: Column, values: Column, rows: Column) -> Column | None:
        """A term in these rows, which have these shapes. NaN is unknown; None, in any run."""
        if name not in self._slots:
            return None
        slots = np.full(len(self.shapes), -1)
        slots[list(self._slots[name])] = list(self._slots[name].values())
        if slots.max() < 2:
            return np.where(slots < 0, np.nan, slots).take(shapes)
        slots = slots.take(shapes)
        return np.where(slots < 0, np.nan, values.take(rows * values.shape[1] + slots))


class WindowRun(NamedTuple):
    """One row of `WindowRuns`, from a record."""

    ended_s: float
    id: str
    robot: str
    scored: bool
    duration_s: float
    job_done: float
    leg_cost: float
    shape: Shape
    values: Sequence[float]

    @classmethod
    def of(cls, run: Run, ended_s: float) -> "WindowRun":
        shape, values = packed_terms(run)
        return cls(
            ended_s,
            run.id,
            run.robot,
            run.scored,
            run.duration_s or 0.0,
            np.nan if run.on_time is None else run.arrived,
            (run.cost.total or 0.0) if run.job and not run.scored and not run.excluded else 0.0,
            shape,
            array("d", values),
        )


@dataclass(frozen=True)
class WindowRuns:
    """A row a run."""

    ended_s: Column
    ids: Column
    # A number that the runs of one robot share.
    robots: Column
    scored: Column
    # 0 where unknown.
    duration_s: Column
    # 1 or 0 on the last run of a job, and NaN on the others. A run with no job is a job.
    job_done: Column
    # The bill of a job's unscored leg, which no summary holds.
    leg_cost: Column
    # Its shape's number, and the row 0, 1, *values that the shape's slots point into.
    shapes: Column
    values: Column

    @classmethod
    def of(cls, runs: Sequence[WindowRun], numbering: Numbering) -> "WindowRuns":
        values = _rows(len(runs), max((len(run.values) for run in runs), default=0))
        for row, run in zip(values, runs, strict=True):
            row[2 : 2 + len(run.values)] = run.values
        return cls(
            np.array([run.ended_s for run in runs], float),
            np.array([run.id for run in runs], object),
            np.array([numbering.robot(run.robot) for run in runs], int),
            np.array([run.scored for run in runs], bool),
            np.array([run.duration_s for run in runs], float),
            np.array([run.job_done for run in runs], float),
            np.array([run.leg_cost for run in runs], float),
            np.array([numbering.shape(run.shape) for run in runs], int),
            values,
        )

    @classmethod
    def of_terms(cls, terms: StoredTerms, numbering: Numbering) -> "WindowRuns":
        """A scored run's terms hold all that `of` takes from its record."""
        count = len(terms.ids)
        values = _rows(count, terms.values.shape[1])
        values[:, 2:] = terms.values
        numbers = {key: numbering.shape(terms.shapes[key]) for key in set(terms.shape_ids)}
        kinds = np.fromiter(map(numbers.__getitem__, terms.shape_ids), int, count)
        robots = {name: numbering.robot(name) for name in set(terms.robots)}

        def term(name: str) -> Column:
            found = numbering.term(name, kinds, values, np.arange(count))
            return np.full(count, np.nan) if found is None else found

        return cls(
            np.array(terms.ended_s, float),
            np.array(terms.ids, object),
            np.fromiter(map(robots.__getitem__, terms.robots), int, count),
            np.ones(count, bool),
            np.nan_to_num(term("duration_p95_s")),
            np.where(np.isnan(term("sla_compliance")), np.nan, term("success_rate")),
            np.zeros(count),
            kinds,
            values,
        )

    @classmethod
    def joined(cls, parts: Sequence["WindowRuns"]) -> "WindowRuns":
        """One after the other."""
        if len(parts) < 2:
            return parts[0] if parts else NO_RUNS
        values, at = np.zeros((sum(map(len, parts)), max(p.values.shape[1] for p in parts))), 0
        for part in parts:
            values[at : (at := at + len(part)), : part.values.shape[1]] = part.values
        columns = [np.concatenate([getattr(p, name) for p in parts]) for name in _NAMES[:-1]]
        return cls(*columns, values)  # type: ignore[call-arg]

    def __len__(self) -> int:
        return len(self.ended_s)

    def __getitem__(self, rows: slice | Column) -> "WindowRuns":
        return WindowRuns(*[getattr(self, name)[rows] for name in _NAMES])

    def order(self) -> Column:
        """The rows by their end, and then by their id."""
        order = np.argsort(self.ended_s)
        same = np.diff(self.ended_s[order]) == 0
        if same.any():
            tied = np.append(same, False) | np.append(False, same)
            rows = order[tied]
            keys = zip(self.ended_s[rows].tolist(), self.ids[rows], rows.tolist(), strict=True)
            order[tied] = [row for _, _, row in sorted(keys)]
        return order

    def newest(self, count: int, since_s: float) -> "WindowRuns":
        """Of runs in order, those from the `count`-th newest scored one, or since then."""
        scored = self.scored.nonzero()[0]
        from_s = min(since_s, self.ended_s[scored[-count]]) if len(scored) >= count else -np.inf
        first = self.ended_s.searchsorted(from_s)
        return self[first:] if first else self


def _rows(count: int, width: int) -> Column:
    rows = np.zeros((count, 2 + width))
    rows[:, 1] = 1.0
    return rows


_NAMES = [field.name for field in fields(WindowRuns)]
NO_RUNS = WindowRuns.of([], Numbering())
