"""The SQLite store: one file that holds runs, their tallies and the runs under way."""

import json
import os
import socket
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from navmetrics_ros.core.jobs import settle_job
from navmetrics_ros.core.record import PLOT_FIELDS, run_from_dict, run_to_dict, to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.tally import TALLY_VERSION, Tally
from navmetrics_ros.errors import RecordError, StoreError
from navmetrics_ros.store import clock

FORMAT = 1
MAGIC = b"SQLite format 3\0"
ALIVE = "alive:"  # with a robot's name, the meta key of its evaluator's last sign of life
_APPLICATION_ID = 0x4E41564D  # "NAVM"
_PAGE = 500
_CHECKPOINT_STALE_S = 30.0
_SCHEMA = Path(__file__).with_name("sqlite.sql")


class Relayed(NamedTuple):
    """What came with a run from another store: its end by our clock, and its revision there."""

    ended_s: float | None = None
    revision: int = 0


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
        for statement in _SCHEMA.read_text(encoding="utf-8").split(";\n"):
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
        """All or nothing. Inside another transaction it is part of that one."""
        if self._db.in_transaction:
            yield
            return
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
        with self.transaction():
            self.query("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)
            if key.startswith(ALIVE):
                self.follow_clock()
                self.enrol(key.removeprefix(ALIVE))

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

    def save(self, runs: Iterable[Run], relayed: Relayed | None = None) -> list[Run]:
        """Add or revise runs, all or none. Returns what changed, other runs of a job included."""
        changed = []
        with self.transaction():
            self.follow_clock()
            for run in runs:
                self.query("DELETE FROM open_runs WHERE id = ?", run.id)
                for (reason,) in self.query("SELECT reason FROM exclusions WHERE id = ?", run.id):
                    run = score(replace(run, excluded=reason))
                for leg in self._with_job(run):
                    if self._put(leg, relayed if leg.id == run.id else None):
                        changed.append(leg)
        return changed

    def _with_job(self, run: Run) -> list[Run]:
        if not run.job:
            return [run]
        same_job = "WHERE robot = ? AND label = ? AND job = ? AND id != ?"
        return settle_job([*self.select(same_job, run.robot, run.label, run.job, run.id), run])

    def _put(self, run: Run, relayed: Relayed | None) -> bool:
        record = run_to_dict(run)
        drawn = {name: record.pop(name) for name in PLOT_FIELDS}
        text, plots = to_json(record), to_json(drawn) if any(drawn.values()) else None
        rows = self.query(
            "SELECT n, record, plots, ended_s, revision FROM runs WHERE id = ?", run.id
        )
        n, _, old_plots, ended_s, revision = rows[0] if rows else (None,) * 5
        plots = plots or old_plots
        if relayed:
            if not revision and relayed.ended_s is not None:
                ended_s = min(relayed.ended_s, time.time())
            revision = relayed.revision
        if rows and rows[0][1:] == (text, plots, ended_s, revision):
            return False
        if rows:
            self._uncount(*rows[0][:2])
        # A run keeps its first place in time, so that a late revision never makes it recent.
        ended_s = clock.ended_s(run, time.time()) if ended_s is None else ended_s
        self._tally(run.robot, run.label)  # an outdated one is rebuilt before this run is in
        started_s = run.started_at.timestamp() if run.started_at else None
        self.query(
            "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(n, run.id, self.touch(run.robot), revision, run.robot, run.label, run.job),
            *(started_s, ended_s, run.scored, text, plots),
        )
        self._count(run, self.query("SELECT last_insert_rowid()")[0][0], 1)
        new = not rows and not self.query("SELECT 1 FROM pruned WHERE id = ?", run.id)
        self.query(
            "UPDATE robots SET runs = runs + ?1, first_s = min(first_s, ?2), "
            "arrived_s = CASE WHEN ?3 THEN max(coalesce(arrived_s, ?2), ?2) ELSE arrived_s END "
            "WHERE robot = ?4",
            *(new, ended_s, run.arrived, run.robot),
        )
        self.query("DELETE FROM refusals WHERE robot = ? AND id = ?", run.robot, run.id)
        return True

    def touch(self, robot: str) -> int:
        """Note that this robot's runs changed. Returns the number of the change."""
        # By the clock where that is higher, so a store restored from a backup reuses no number.
        change = max(int(self.meta("change") or 0) + 1, round(time.time() * 1e6))
        self.set_meta("change", str(change))
        self.enrol(robot)
        self.query("UPDATE robots SET version = ? WHERE robot = ?", change, robot)
        return change

    def enrol(self, robot: str) -> None:
        self.query(
            "INSERT OR IGNORE INTO robots (robot, first_s) VALUES (?, ?)", robot, time.time()
        )

    def follow_clock(self) -> None:
        """When the clock was set, as NTP does late on a robot, move this boot's runs with it."""
        boot, booted_s = clock.boot()
        known_boot, known_s, after_n = json.loads(self.meta("boot") or "[null, 0, 0]")
        if boot != known_boot:
            ((after_n,),) = self.query("SELECT coalesce(max(n), 0) FROM runs")
        elif abs(step_s := booted_s - known_s) < clock.SLACK_S:
            return
        else:
            self.query("UPDATE runs SET ended_s = ended_s + ? WHERE n > ?", step_s, after_n)
            for column in ("first_s", "arrived_s"):
                self.query(
                    f"UPDATE robots SET {column} = {column} + ? WHERE {column} BETWEEN ? AND ?",
                    *(step_s, known_s, time.time() - step_s),
                )
            self.query("UPDATE robots SET version = version + 1")
        self.set_meta("boot", to_json([boot, booted_s, after_n]))

    def remove(self, run_id: str) -> None:
        """Delete a run and take it out of its tally. Its id is kept, so it stays deleted."""
        for n, record in self.query("SELECT n, record FROM runs WHERE id = ?", run_id):
            self._uncount(n, record)
            self.query("DELETE FROM runs WHERE n = ?", n)
            self.query("INSERT OR IGNORE INTO pruned VALUES (?)", run_id)

    def _uncount(self, n: int, record: str) -> None:
        run = self._run(record)
        self._count(run, n, -1)
        self.touch(run.robot)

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
