"""The queries that SQLite and PostgreSQL share."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import tzinfo
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.groups import CALENDAR, FIELDS, UNGROUPED, Grouping, GroupKey
from navmetrics_ros.core.jobs import JobKey
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.terms import Shape
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.history import BLOCKS, PAGE, History, ListedRun, Sums, pages, sums_of
from navmetrics_ros.store.outlines import RunOutline, can_outline, outcome_of
from navmetrics_ros.store.records import marks, shapes_in_force

if TYPE_CHECKING:
    from navmetrics_ros.store.term_table import TermTable

_COLUMNS = ("robot", "label")  # conditions on these need no outline
_EVERY_NAME = (*FIELDS, *CALENDAR, "any_of_its_own")
_REMEMBERED = 1 << 14
# Word for word as in the index `runs_misdated`, or it would not be used.
MISDATED = "ended_s < started_s - 60 OR ended_s > started_s + 86400"
# From a shape's id and an outline's cells, the group; None if the conditions are not met.
_Sorter = Callable[[int, tuple[Any, ...]], GroupKey | None]
# From a run's shape, key and cells, the indices of its group and shape in a table; -1 for none.
Place = Callable[[int, Any, tuple[Any, ...]], tuple[int, int]]
StoredRun = tuple[str, Run | RecordError, bool]  # its id, the run, whether it has plots


class SqlHistory(History, ABC):
    """Adds up the stored terms in the database. A run whose terms are missing, as in format 1,
    or are another release's, is read from its record."""

    # A table with `shape`, `block`, `robot`, `label`, `started_s` and the key; one with `job`.
    _terms: str
    _runs_table: str
    _shapes: str
    _pruned: str
    _key: str
    _order: str
    _newest_first: str
    # In SQL, the value numbered {0}, its sum, and a run's start in whole steps of {0} seconds.
    _value: str
    _sum: str
    _slot: str

    @abstractmethod
    def _rows(self, sql: str, values: Sequence[object] = ()) -> Iterable[Any]:
        """The rows of a query whose values are marked by `?`."""

    @abstractmethod
    def _many(self, sql: str, values: Sequence[object] = ()) -> Iterable[Any]:
        """Likewise, where there may be millions."""

    @abstractmethod
    def _kept(self, keys: Iterable[Any]) -> Iterable[Any]:
        """Keys from `_many`, in a form that holds up no writer while their runs are read."""

    @abstractmethod
    def _in_record(self, fields: Sequence[str]) -> str:
        """In SQL, a JSON array of these fields of a run's record, or else the whole record."""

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
        among = [] if labels is None else [("label IN", labels)]
        among += [
            (f"{each.name} {'NOT ' * each.negated}IN", each.values)
            for each in self.where.conditions
            if each.name in _COLUMNS
        ]
        rest = [f"{test} ({marks(texts)})" for test, texts in among]
        # A command line can hold bytes that no stored label has, and no database takes.
        values: list[object] = [
            text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
            for _, texts in among
            for text in texts
        ]
        return " AND ".join(times) or "TRUE", " AND ".join(rest) or "TRUE", values

    def _in_force(self) -> dict[int, Shape]:
        return shapes_in_force(self._rows(f"SELECT id, shape FROM {self._shapes}"))

    def _outline(self, names: Collection[str], zone: tzinfo | None) -> RunOutline:
        return RunOutline(names, zone, self._slot, self._in_record)

    def _names(self, by: Grouping) -> set[str]:
        """Those that decide a run's group, and whether it meets what SQL has not checked."""
        return {*by.names, *(c.name for c in self.where.conditions if c.name not in _COLUMNS)}

    def _sorter(self, by: Grouping, shapes: Mapping[int, Shape]) -> tuple[list[str], _Sorter]:
        """The columns to fetch for these groups and the conditions, and what reads them."""
        left = [each for each in self.where.conditions if each.name not in _COLUMNS]
        zone = self.where.zone
        outline = self._outline(self._names(by), by.zone if by.zone == zone else None)
        asked = "outcome" in self._names(by)  # or else runs that differ only in it are one case
        outcomes = {key: outcome_of(s) if asked else Outcome.ARRIVED for key, s in shapes.items()}

        @lru_cache(maxsize=_REMEMBERED)
        def group(outcome: Outcome, cells: tuple[Any, ...]) -> GroupKey | None:
            run = outline.run(outcome, cells)
            return by.key(run) if all(each.holds(run, zone) for each in left) else None

        return outline.columns, lambda shape, cells: group(outcomes[shape], outline.plain(cells))

    def _keys(self, sql: str, values: Sequence[object]) -> Iterable[Any]:
        return self._kept(key for (key,) in self._many(sql, values))

    def _select(self, condition: str, order: str) -> Iterable[Any]:
        """The keys of the runs that meet this and the filter, or of which the table cannot tell."""
        time, rest, values = self._filter()
        undated = " OR started_s IS NULL" * self.where.by_time
        source = f"FROM {self._terms} WHERE {rest} AND ({time} AND {condition}{undated})"
        names = self._names(UNGROUPED)
        if not (names and can_outline(names) and (shapes := self._in_force())):
            return self._keys(f"SELECT {self._key} {source} ORDER BY {order}", values)
        columns, group_of = self._sorter(UNGROUPED, shapes)
        sql = f"SELECT {', '.join([self._key, 'shape', *columns])} {source} ORDER BY {order}"
        return self._kept(
            row[0]
            for row in self._many(sql, values)
            if row[1] not in shapes or group_of(row[1], row[2:]) is not None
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

    def outlines(self, names: Collection[str] | None) -> Iterator[Run]:
        names = _EVERY_NAME if names is None else names
        shapes = self._in_force() if can_outline(names) else {}
        outcomes = {key: outcome_of(shape) for key, shape in shapes.items()}
        outline = self._outline(names, self.where.zone if names != _EVERY_NAME else None)
        columns = ", ".join([self._key, "shape", *(outline.columns if shapes else ())])
        sql = f"SELECT {columns} FROM {self._terms} ORDER BY {self._newest_first}"
        seen: set[tuple[Outcome, tuple[Any, ...]]] = set()
        unread = []
        for row in self._many(sql):
            if row[1] not in outcomes:
                unread.append(row[0])
            elif (alike := (outcomes[row[1]], outline.plain(row[2:]))) not in seen:
                seen = seen if len(seen) < _REMEMBERED else set()
                seen.add(alike)
                yield outline.run(*alike)
        for page in pages(unread):
            yield from (run for _, run, _ in self._read(page) if isinstance(run, Run))
        yield from (run for run, _ in self._unsaved())

    def _sums(self, by: Grouping, blocks: bool) -> Iterator[Sums]:
        if not can_outline(self._names(by)):
            yield from super()._sums(by, blocks)
            return
        outdated = set()
        with self._snapshot():
            if shapes := self._in_force():
                widths = {key: shape.width for key, shape in shapes.items()}
                columns, group_of = self._sorter(by, shapes)
                first = 3 + len(columns)
                for row in self._summed(columns, max(widths.values()), by, blocks):
                    shape, block, runs = row[:3]
                    if shape not in shapes:
                        outdated.add(shape)
                    elif (group := group_of(shape, row[3:first])) is not None:
                        values = row[first : first + widths[shape]]
                        yield Sums(group, shapes[shape], block, runs, values)
            unsummed = f"shape IN ({', '.join(map(str, outdated))})" if outdated else "FALSE"
            needed = outdated or self.where.by_time or not shapes
            left = self._select(unsummed if shapes else "TRUE", self._order) if needed else ()
            unsaved = self._unsaved()
        yield from sums_of(self._passing(itertools.chain(self._readable(left), unsaved)), by)

    def fill(self, table: "TermTable", by: Grouping) -> None:
        if not can_outline(self._names(by)):
            super().fill(table, by)
            return
        with self._snapshot():
            shapes = {key: s for key, s in self._in_force().items() if "excluded" not in s.names}
            unread = self._fill_from_terms(table, by, shapes) if shapes else ()
            left = self._select("FALSE" if shapes else "TRUE", self._order)
            unsaved = self._unsaved()
        runs = itertools.chain(self._readable(itertools.chain(unread, left)), unsaved)
        table.add_runs((run for run, _ in self._passing(runs)), by.key)

    def _fill_from_terms(
        self, table: "TermTable", by: Grouping, shapes: Mapping[int, Shape]
    ) -> list[Any]:
        """Add the runs that have one of these shapes, and return the keys of the others."""
        time, rest, values = self._filter()
        columns, group_of = self._sorter(by, shapes)
        width = max(table.cut(shape).width for shape in shapes.values())
        indices = {key: table.shape_index(shape) for key, shape in shapes.items()}
        unread = []

        def place(shape: int, key: Any, cells: tuple[Any, ...]) -> tuple[int, int]:
            if shape not in shapes:
                unread.append(key)
            elif (group := group_of(shape, cells)) is not None:
                return table.group_index(group), indices[shape]
            return -1, -1

        numbers = ["started_s", *map(self._value.format, range(width))]
        key = f"CASE WHEN shape NOT IN ({', '.join(map(str, shapes))}) THEN {self._key} END"
        source = f"FROM {self._terms} WHERE {rest} AND {time}"
        self._fetch(table, numbers, [key, *columns], source, values, place)
        return unread

    def _fetch(
        self,
        table: "TermTable",
        numbers: Sequence[str],
        texts: Sequence[str],
        source: str,
        values: Sequence[object],
        place: Place,
    ) -> None:
        """Add a row of `numbers` for each run, where its shape and `texts` give it a place."""
        sql = f"SELECT {', '.join([*numbers, 'shape', *texts])} {source}"
        n = len(numbers)
        for page in pages(self._many(sql, values), 10 * PAGE):
            table.add_rows([(*place(row[n], row[n + 1], row[n + 2 :]), *row[:n]) for row in page])

    def last_runs(self, robots: Collection[str], before_s: float) -> dict[str, Run]:
        last = f"""SELECT {self._key} FROM {self._runs_table}
            WHERE robot = column1 AND ended_s < {before_s!r} ORDER BY ended_s DESC LIMIT 1"""
        keys = []
        for page in pages(robots):
            sql = f"SELECT ({last}) FROM (VALUES {', '.join(['(?)'] * len(page))}) names"
            keys += [key for (key,) in self._rows(sql, page) if key is not None]
        return {run.robot: run for run, _ in self._readable(keys)}

    def misdated(self, since_s: float, until_s: float) -> dict[str, int]:
        sql = f"""SELECT robot, count(*) FROM {self._runs_table} WHERE ({MISDATED})
            AND (started_s >= ? AND started_s < ?) <> (ended_s >= ? AND ended_s < ?)
            GROUP BY robot"""
        return dict(self._rows(sql, [since_s, until_s] * 2))

    def kept_from_s(self) -> float | None:
        if not list(self._rows(f"SELECT 1 FROM {self._pruned} LIMIT 1")):
            return None
        ((first_s,),) = self._rows(f"SELECT min(ended_s) FROM {self._runs_table}")
        return inf if first_s is None else float(first_s)

    def _summed(self, columns: list[str], width: int, by: Grouping, blocks: bool) -> Iterable[Any]:
        """Rows of a shape, a block, a number of runs, the columns, and the sums of the values.

        With `blocks`, a group of few runs gets a row for each, as it does from a file.
        """
        time, rest, values = self._filter()
        source = f"FROM {self._terms} WHERE {rest} AND {time}"
        # Unless told otherwise by the plus, SQLite would walk every run to spare a sort.
        keys = [f"{'+' * self.where.by_time}shape", "block" if blocks else "0"]
        if blocks and self._names(by).difference(_COLUMNS):  # SQL cannot tell which have few
            each = [*keys, "1", *columns, *map(self._value.format, range(width))]
            return self._many(f"SELECT {', '.join(each)} {source}", values)
        grouping = ["1", *["2"] * blocks, *map(str, range(4, 4 + len(columns)))]
        if blocks and columns:
            named = ", ".join(columns)
            few = f"SELECT {named} {source} GROUP BY {named} HAVING count(*) <= {BLOCKS}"
            grouping.append(f"CASE WHEN ({named}) IN ({few}) THEN {self._key} END")
            values *= 2
        elif blocks and not list(self._rows(f"SELECT 1 {source} LIMIT 1 OFFSET {BLOCKS}", values)):
            grouping.append(self._key)
        sums = [*keys, "count(*)", *columns, *map(self._sum.format, range(width))]
        sql = f"SELECT {', '.join(sums)} {source} GROUP BY {', '.join(grouping)}"
        return self._rows(sql, values)
