"""The SQLite store: one file that holds runs, their tallies and the runs under way."""

import json
import os
import socket
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from navmetrics_ros.core.jobs import settle_job
from navmetrics_ros.core.record import PLOT_FIELDS, run_from_dict, run_to_dict, to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import TALLY_VERSION, Tally
from navmetrics_ros.errors import RecordError, StoreError

FORMAT = 1
MAGIC = b"SQLite format 3\0"
_APPLICATION_ID = 0x4E41564D  # "NAVM"
_PAGE = 500
_CHECKPOINT_STALE_S = 30.0
_TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # `change` rises with every write, so a forwarder can ask for what it has not yet sent.
    """CREATE TABLE runs (
        n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        change INTEGER NOT NULL UNIQUE, robot TEXT NOT NULL, label TEXT NOT NULL, job TEXT,
        started_s REAL, scored INTEGER NOT NULL, record TEXT NOT NULL, plots TEXT)""",
    "CREATE INDEX runs_by_tally ON runs (robot, label, scored, n)",
    "CREATE INDEX runs_by_time ON runs (robot, started_s)",
    "CREATE INDEX runs_by_job ON runs (robot, label, job) WHERE job IS NOT NULL",
    # A tally covers its robot's and label's runs from number `first_n` on.
    """CREATE TABLE tallies (
        robot TEXT NOT NULL, label TEXT NOT NULL, first_n INTEGER NOT NULL,
        version INTEGER NOT NULL, sums TEXT NOT NULL, PRIMARY KEY (robot, label))""",
    """CREATE TABLE open_runs (
        id TEXT PRIMARY KEY, robot TEXT NOT NULL, pid INTEGER NOT NULL,
        saved_s REAL NOT NULL, record TEXT NOT NULL)""",
    # The latest map of each robot and label, for plots. `cells` is zlib over one int8 a cell.
    """CREATE TABLE maps (
        robot TEXT NOT NULL, label TEXT NOT NULL, width INTEGER NOT NULL,
        resolution_m REAL NOT NULL, origin_x REAL NOT NULL, origin_y REAL NOT NULL,
        cells BLOB NOT NULL, PRIMARY KEY (robot, label))""",
)


class Store:
    """A store file. It keeps SQLite's rollback journal, so a copy of the one file is whole."""

    def __init__(self, path: str | Path, *, create: bool = False, wait_s: float = 10.0) -> None:
        self.path = Path(path).expanduser()
        if not create and not self.path.exists():
            raise StoreError(f"{self.path}: no such file")
        with self._errors():
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self.path, timeout=10.0, isolation_level=None)
        try:
            self._check_format(create)
        except StoreError:
            self.close()
            raise
        self.query(f"PRAGMA busy_timeout = {round(wait_s * 1000)}")

    def _check_format(self, create: bool) -> None:
        if create and not self.query("SELECT 1 FROM sqlite_master"):
            with self.transaction():
                if not self.query("SELECT 1 FROM sqlite_master"):  # another node may have won
                    self._create()
        if self.query("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise StoreError(f"{self.path} is not a navmetrics store")
        ((version,),) = self.query("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has format {version}, from a newer navmetrics; "
                f"this one reads up to {FORMAT}"
            )

    def _create(self) -> None:
        for statement in _TABLES:
            self.query(statement)
        self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
        self.query(f"PRAGMA user_version = {FORMAT}")
        self.set_meta("store_id", uuid.uuid4().hex)
        # Kept, because a container's host name changes at each start and the tally must not.
        self.set_meta("host", socket.gethostname())

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, RecordError, ValueError) as error:
            raise StoreError(f"{self.path}: {error}") from error

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._errors():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.query("BEGIN IMMEDIATE")
        try:
            yield
            self.query("COMMIT")
        finally:
            if self._db.in_transaction:
                self.query("ROLLBACK")

    def meta(self, key: str) -> str | None:
        rows = self.query("SELECT value FROM meta WHERE key = ?", key)
        return rows[0][0] if rows else None

    def set_meta(self, key: str, value: str) -> None:
        self.query("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    def _run(self, record: str, plots: str | None = None) -> Run:
        with self._errors():
            return run_from_dict(json.loads(record) | json.loads(plots or "{}"))

    def select(self, clauses: str, *values: object) -> list[Run]:
        """The runs that SQL clauses on the `runs` table pick."""
        return [
            self._run(*r) for r in self.query(f"SELECT record, plots FROM runs {clauses}", *values)
        ]

    def get(self, run_id: str) -> Run | None:
        return next(iter(self.select("WHERE id = ?", run_id)), None)

    def runs(self, *, plots: bool = True) -> Iterator[Run]:
        """Every run, and as interrupted those that a node was measuring when it died."""
        sql = f"SELECT n, record, {'plots' if plots else 'NULL'} FROM runs WHERE n > ? ORDER BY n"
        last = 0
        # A page at a time: one long read would lock a running node out.
        while rows := self.query(f"{sql} LIMIT {_PAGE}", last):
            last = rows[-1][0]
            yield from (self._run(*row[1:]) for row in rows)
        yield from self._abandoned()

    def save(self, runs: Iterable[Run]) -> list[Run]:
        """Add or revise runs, all or none. Returns what changed, other runs of a job included."""
        changed = []
        with self.transaction():
            for run in runs:
                self.query("DELETE FROM open_runs WHERE id = ?", run.id)
                changed += [leg for leg in self._with_job(run) if self._put(leg)]
        return changed

    def _with_job(self, run: Run) -> list[Run]:
        if not run.job:
            return [run]
        same_job = "WHERE robot = ? AND label = ? AND job = ? AND id != ?"
        return settle_job([*self.select(same_job, run.robot, run.label, run.job, run.id), run])

    def _put(self, run: Run) -> bool:
        record = run_to_dict(run)
        plots = to_json({name: record.pop(name) for name in PLOT_FIELDS})
        text = to_json(record)
        earlier = self.query("SELECT n, record, plots FROM runs WHERE id = ?", run.id)
        if earlier and earlier[0][1:] == (text, plots):
            return False
        if earlier:
            self._count(self._run(earlier[0][1]), earlier[0][0], -1)
        change = int(self.meta("change") or 0) + 1
        self.set_meta("change", str(change))
        self._tally(run.robot, run.label)  # an outdated one is rebuilt before this run is in
        n = earlier[0][0] if earlier else None
        started_s = run.started_at.timestamp() if run.started_at else None
        self.query(
            "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(n, run.id, change, run.robot, run.label, run.job, started_s, run.scored, text, plots),
        )
        self._count(run, self.query("SELECT last_insert_rowid()")[0][0], 1)
        return True

    def _count(self, run: Run, n: int, weight: int) -> None:
        first_n, tally = self._tally(run.robot, run.label)
        if n >= first_n:
            tally.add(run, weight)
            self._write_tally(run.robot, run.label, first_n, tally)

    def _write_tally(self, robot: str, label: str, first_n: int, tally: Tally) -> None:
        self.query(
            "INSERT OR REPLACE INTO tallies VALUES (?, ?, ?, ?, ?)",
            *(robot, label, first_n, TALLY_VERSION, to_json(tally.sums)),
        )

    def _tally(self, robot: str, label: str) -> tuple[int, Tally]:
        mine = "WHERE robot = ? AND label = ?"
        rows = self.query(f"SELECT first_n, version, sums FROM tallies {mine}", robot, label)
        first_n, version, sums = rows[0] if rows else (0, TALLY_VERSION, "{}")
        if version == TALLY_VERSION:
            return first_n, Tally(json.loads(sums))
        records = self.query(f"SELECT record FROM runs {mine} AND n >= ?", robot, label, first_n)
        tally = Tally.of(self._run(record) for (record,) in records)
        self._write_tally(robot, label, first_n, tally)
        return first_n, tally

    def tally(self, robot: str, label: str) -> Tally:
        """The sums over this robot's and label's runs since the last reset."""
        return self._tally(robot, label)[1]

    def recent(self, robot: str, label: str, count: int) -> list[Run]:
        """The tally's last scored runs, newest first, without their tracks."""
        rows = self.query(
            "SELECT record FROM runs WHERE robot = ? AND label = ? AND scored = 1 AND n >= ? "
            "ORDER BY n DESC LIMIT ?",
            *(robot, label, self._tally(robot, label)[0], count),
        )
        return [self._run(record) for (record,) in rows]

    def reset_tally(self, robot: str, label: str) -> None:
        """Start a new tally. No run is deleted."""
        with self.transaction():
            ((last,),) = self.query("SELECT coalesce(max(n), 0) FROM runs")
            self._write_tally(robot, label, last + 1, Tally())

    def last_started_s(self, robot: str) -> float:
        ((last,),) = self.query("SELECT max(started_s) FROM runs WHERE robot = ?", robot)
        return last or 0.0

    def checkpoint(self, robot: str, runs: Sequence[Run]) -> None:
        """Keep the runs under way, in place of those that this process kept before."""
        pid = os.getpid()
        with self.transaction():
            self.query("DELETE FROM open_runs WHERE robot = ? AND pid = ?", robot, pid)
            for run in runs:
                self.query(
                    "INSERT OR REPLACE INTO open_runs VALUES (?, ?, ?, ?, ?)",
                    *(run.id, robot, pid, time.time(), to_json(run_to_dict(run))),
                )

    def _abandoned(self) -> list[Run]:
        rows = self.query(
            "SELECT pid, saved_s, record FROM open_runs WHERE id NOT IN (SELECT id FROM runs)"
        )
        return [self._run(record) for pid, saved_s, record in rows if not _at_work(pid, saved_s)]

    def recover(self, robot: str) -> list[Run]:
        """Save the runs that this robot's node left open. Call it once, on starting."""
        rows = self.query("SELECT record FROM open_runs WHERE robot = ?", robot)
        return self.save(self._run(record) for (record,) in rows) if rows else []


def _at_work(pid: int, saved_s: float) -> bool:
    return time.time() - saved_s < _CHECKPOINT_STALE_S and Path(f"/proc/{pid}").exists()
