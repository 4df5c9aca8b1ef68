"""The queries that SQLite and PostgreSQL share."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import date
from typing import Any

from navmetrics_ros.core.jobs import JobKey
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.history import (
    BLOCKS,
    UNKNOWN_DAY,
    History,
    ListedRun,
    Sums,
    pages,
    sums_of,
)
from navmetrics_ros.store.records import marks, shapes_in_force

_EPOCH_DAY = date(1970, 1, 1).toordinal()
StoredRun = tuple[str, Run | RecordError, bool]  # its id, the run, whether it has plots


class SqlHistory(History, ABC):
    """Adds up the stored terms in the database. A run whose terms are missing, as in format 1,
    or are another release's, is read from its record."""

    # A table with `shape`, `block`, `robot`, `label`, `started_s` and the key; one with `job`.
    _terms: str
    _runs_table: str
    _shapes: str
    _key: str
    _order: str
    # In SQL, the sum of the value numbered {0}, and the days since 1970.
    _sum: str
    _day: str

    @abstractmethod
    def _rows(self, sql: str, values: Sequence[object] = ()) -> Iterable[Any]:
        """The rows of a query whose values are marked by `?`."""

    @abstractmethod
    def _keys(self, sql: str, values: Sequence[object]) -> Iterable[Any]:
        """The first column of a query that may have millions of rows."""

    @abstractmethod
    def _read(self, keys: Sequence[Any]) -> Iterable[StoredRun]:
        """In the order of the keys. A run that was pruned meanwhile is left out."""

    @abstractmethod
    def _snapshot(self) -> AbstractContextManager[Any]:
        """The queries inside it see the same runs."""

    def _unsaved(self) -> list[ListedRun]:
        """Runs that the source holds outside its table of runs."""
        return []

    def _filter(self) -> tuple[str, str, list[object]]:
        """The condition on time, the rest, and the values of the rest."""
        since, until, labels = self.where.since, self.where.until, self.where.labels
        times = [f"started_s >= {since.timestamp()!r}"] if since else []
        times += [f"started_s < {until.timestamp()!r}"] if until else []
        rest = "TRUE" if labels is None else f"label IN ({marks(labels)})"
        # A command line can hold bytes that no stored label has, and no database takes.
        texts: list[object] = [x.encode(errors="backslashreplace").decode() for x in labels or ()]
        return " AND ".join(times) or "TRUE", rest, texts

    def _select(self, condition: str, order: str) -> Iterable[Any]:
        """The keys of the runs that meet this and the filter, or whose date is not in the table."""
        time, rest, values = self._filter()
        undated = " OR started_s IS NULL" * self.where.by_time
        where = f"{rest} AND ({time} AND {condition}{undated})"
        return self._keys(
            f"SELECT {self._key} FROM {self._terms} WHERE {where} ORDER BY {order}", values
        )

    def _readable(self, keys: Iterable[Any]) -> Iterator[ListedRun]:
        for page in pages(keys):
            for run_id, run, has_plots in self._read(page):
                if isinstance(run, Run):
                    yield ListedRun(run, has_plots)
                else:
                    self.unreadable[run_id] = str(run)

    def _candidates(self, by_start: bool) -> Iterator[ListedRun]:
        yield from self._readable(self._select("TRUE", "+started_s, " * by_start + self._order))
        yield from self._unsaved()

    def legs(self, job: JobKey) -> Iterator[ListedRun]:
        same_job = "robot = ? AND label = ? AND job = ?"
        sql = f"SELECT {self._key} FROM {self._runs_table} WHERE {same_job} ORDER BY {self._order}"
        return self._readable(self._keys(sql, job))

    def find(self, ids: Sequence[str]) -> Iterable[ListedRun]:
        sql = f"SELECT {self._key} FROM {self._runs_table} WHERE id IN ({marks(ids)})"
        unsaved = [listed for listed in self._unsaved() if listed.run.id in ids]
        return [*self._readable(self._keys(sql, ids)), *unsaved]

    def _named(self, prefix: str) -> Iterator[ListedRun]:
        sql = f"SELECT {self._key} FROM {self._runs_table} WHERE substr(id, 1, ?) = ?"
        yield from self._readable(self._keys(sql, [len(prefix), prefix]))
        yield from (listed for listed in self._unsaved() if listed.run.id.startswith(prefix))

    def ends_s(self, ids: Sequence[str]) -> dict[str, float]:
        sql = f"SELECT id, ended_s FROM {self._runs_table} WHERE ended_s NOTNULL AND id IN "
        return dict(row for page in pages(ids) for row in self._rows(f"{sql}({marks(page)})", page))

    def map_key(self, run: Run) -> Hashable:
        return run.map_id

    def sums(self, by: str | None = None, *, blocks: bool = False) -> Iterator[Sums]:
        time, rest, values = self._filter()
        source, outdated = f"FROM {self._terms} WHERE {rest} AND {time}", set()
        with self._snapshot():
            shapes = shapes_in_force(self._rows(f"SELECT id, shape FROM {self._shapes}"))
            widths = {key: shape.width for key, shape in shapes.items()}
            group = {None: "''", "day": self._day}.get(by, by)
            # Unless told otherwise by the plus, SQLite would walk every run to spare a sort.
            keys = [f"{'+' * self.where.by_time}shape", "block" if blocks else "0"]
            sums = map(self._sum.format, range(max(widths.values(), default=0)))
            grouping = ["1", *["2"] * blocks, *["3"] * bool(by)]
            if blocks and not list(
                self._rows(f"SELECT 1 {source} LIMIT 1 OFFSET {BLOCKS}", values)
            ):
                grouping.append(self._key)
            columns = ", ".join([*keys, str(group), "count(*)", *sums])
            for row in self._rows(
                f"SELECT {columns} {source} GROUP BY {', '.join(grouping)}", values
            ):
                shape, block, name, runs = row[:4]
                if shape in shapes:
                    name = _day_name(name) if by == "day" else name
                    yield Sums(name, shapes[shape], block, runs, row[4 : 4 + widths[shape]])
                else:
                    outdated.add(shape)
            listed = ", ".join(["NULL", *map(str, outdated)])
            needed = outdated or self.where.by_time
            left = (
                self._select(f"shape IN ({listed})" if outdated else "FALSE", self._order)
                if needed
                else ()
            )
            unsaved = self._unsaved()
        yield from sums_of(self._passing(itertools.chain(self._readable(left), unsaved)), by)


def _day_name(day: float | None) -> str:
    return UNKNOWN_DAY if day is None else date.fromordinal(_EPOCH_DAY + int(day)).isoformat()
