"""Queries on the runs of a store's file."""

import time
from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.exclusions import with_spans
from navmetrics_ros.core.jobs import start_s
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.uptime import Uptime
from navmetrics_ros.store.exclusions import HistoryWithSpans, read_spans
from navmetrics_ros.store.history import ALL_RUNS, ListedRun, RunFilter
from navmetrics_ros.store.maps import map_from_columns, unpacked_map
from navmetrics_ros.store.records import marks, parsed
from navmetrics_ros.store.sql_history import StoredRun
from navmetrics_ros.store.sqlite.file import UPGRADED, SqliteFile
from navmetrics_ros.store.uptime import read_uptime

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap

# As bytes, so that one row of broken text cannot fail a whole page.
RECORD, PLOTS = "CAST(record AS BLOB)", "CAST(plots AS BLOB)"
_CHECKPOINT_STALE_S = 30.0


def is_measuring(pid: int, saved_s: float) -> bool:
    """Whether the node that saved its open runs at this time is still at work."""
    return time.time() - saved_s < _CHECKPOINT_STALE_S and Path(f"/proc/{pid}").exists()


class SqliteHistory(HistoryWithSpans):
    """Records are read a page at a time: one long read would lock a running node out."""

    _terms, _runs_table, _shapes, _key, _order = "terms", "runs", "shapes", "n", "+n"
    _newest_first, _value, _sum = "n DESC", "v{0}", "total(v{0})"
    _robots, _pruned = "robots", "pruned"
    # Rounded down before 1970 too. Not every SQLite has floor().
    _slot = "CAST(started_s / {0} AS INT) - (CAST(started_s / {0} AS INT) * {0} > started_s)"

    def __init__(self, file: SqliteFile, where: RunFilter = ALL_RUNS) -> None:
        super().__init__(where=where)
        self._file = file
        old = file.value("PRAGMA user_version") == 1
        self._spans = None if old else "excluded_spans"
        self._upgraded_s = float(file.meta(UPGRADED) or (inf if old else -inf))

    def _rows(self, sql: str, values: Sequence[object] = ()) -> Iterable[Any]:
        return self._file.rows(sql, *values)

    _many = _rows

    def _kept(self, keys: Iterable[int]) -> Iterable[int]:
        return array("q", keys)

    def _in_record(self, fields: Sequence[str]) -> str:
        paths = ", ".join(f"'$.{name}'" for name in (*fields, "schema"))  # two make an array
        return f"(SELECT json_extract(record, {paths}) FROM runs WHERE runs.n = terms.n)"

    def _read(self, keys: Sequence[int]) -> Iterator[StoredRun]:
        sql = (
            f"SELECT n, id, {RECORD}, typeof(plots) != 'null' FROM runs WHERE n IN ({marks(keys)})"
        )
        rows = {row[0]: row for row in self._rows(sql, keys)}
        found = [(rows[n][1], parsed(rows[n][2]), bool(rows[n][3])) for n in keys if n in rows]
        return self._with_spans(found)

    def _with_spans(self, found: Sequence[StoredRun]) -> Iterator[StoredRun]:
        """For what no `RunWriter` has saved: open runs, and those of a node of format 1."""
        runs = (run for _, run, _ in found if isinstance(run, Run))
        spans = read_spans(self._rows, self._spans, runs) if self._spans else []
        for run_id, run, has_plots in found:
            yield run_id, with_spans(run, spans) if isinstance(run, Run) else run, has_plots

    def excluded_by_id(self, ids: Sequence[str]) -> set[str]:
        given = "(SELECT reason FROM covered WHERE id = runs.id)" if self._spans else "NULL"
        sql = f"SELECT id, {RECORD}, {given} FROM runs WHERE id IN ({marks(ids)})"
        return {
            run_id
            for run_id, record, reason in self._file.query(sql, *ids)
            if getattr(parsed(record), "excluded", None) not in (None, reason)
        }

    def _snapshot(self) -> AbstractContextManager[None]:
        return self._file.transaction(write=False)

    def _unsaved(self) -> list[ListedRun]:
        """As interrupted, the runs that a node was measuring when it died."""
        found = []
        for run_id, pid, saved_s, record in self._file.query(
            f"SELECT id, pid, saved_s, {RECORD} FROM open_runs "
            "WHERE id NOT IN (SELECT id FROM runs)"
        ):
            if is_measuring(pid, saved_s):
                continue
            if isinstance(run := parsed(record), Run):
                found.append(ListedRun(with_spans(run, self.exclusions()), bool(run.track)))
            else:
                self.unreadable[run_id] = str(run)
        return found

    def _plots(self, ids: Sequence[str]) -> Mapping[str, bytes]:
        sql = f"SELECT id, {PLOTS} FROM runs WHERE id IN ({marks(ids)}) AND plots IS NOT NULL"
        return dict(self._rows(sql, ids))

    def uptime(self, since_s: float, until_s: float) -> dict[str, Uptime]:
        return read_uptime(self._rows, "uptime", since_s, until_s)

    def map_key(self, run: Run) -> Hashable:
        # Format 1 kept only the latest map of each robot and label.
        return run.map_id or ((run.robot, run.label) if start_s(run) < self._upgraded_s else None)

    def map_for(self, key: Any) -> "OccupancyMap | None":
        if isinstance(key, str):
            packed = self._file.value("SELECT packed FROM maps_by_id WHERE id = ?", key)
            return unpacked_map(key, packed) if packed else None
        columns = "width, resolution_m, origin_x, origin_y, cells"
        rows = self._file.query(f"SELECT {columns} FROM maps WHERE robot = ? AND label = ?", *key)
        return map_from_columns(*rows[0]) if rows else None


class TallyHistory(SqliteHistory):
    """The saved runs of one robot and label, from number `first_n` on."""

    def __init__(self, file: SqliteFile, robot: str, label: str, first_n: int) -> None:
        super().__init__(file, RunFilter(labels=[label]))
        self._scope = robot, first_n
        self._spans = None  # a tally must hold what the records say, as it is kept up by them

    def _filter(self) -> tuple[str, str, list[object]]:
        time, rest, values = super()._filter()
        return time, f"{rest} AND robot = ? AND +n >= ?", [*values, *self._scope]

    def _unsaved(self) -> list[ListedRun]:
        return []
