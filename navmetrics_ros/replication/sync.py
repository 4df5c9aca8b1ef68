"""Forwards a store's runs to PostgreSQL, each exactly once.

A page of runs and the number of its last change are committed together, and a run's id is its
key. So whatever dies, and whenever, the next attempt goes on from a page that is whole.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg2.errors
from psycopg2.extensions import cursor as Cursor
from psycopg2.extras import execute_values

from navmetrics_ros.errors import StoreError
from navmetrics_ros.replication import outbox
from navmetrics_ros.store import clock
from navmetrics_ros.store.postgres import Database, DeniedError, name_of
from navmetrics_ros.store.sqlite import ALIVE, Store

# Small enough to get through between two dropouts of a poor link.
PAGE_RUNS = 500
PAGE_BYTES = 1 << 20
_log = logging.getLogger(__name__)

# The timeout frees the rows that a robot had locked when it drove out of range.
_BEGIN = """
SET LOCAL idle_in_transaction_session_timeout = '2min';
INSERT INTO navmetrics.senders AS s (robot, store_id, instance)
VALUES (%(robot)s, %(store_id)s, %(instance)s)
ON CONFLICT (robot, store_id) DO UPDATE SET
    clash_s = CASE WHEN s.earlier_instance = excluded.instance
        THEN extract(epoch FROM now()) ELSE s.clash_s END,
    earlier_instance = coalesce(nullif(s.instance, excluded.instance), s.earlier_instance),
    instance = excluded.instance
RETURNING sent, extract(epoch FROM clock_timestamp())::float8, EXISTS (
    SELECT FROM navmetrics.senders other WHERE other.robot = s.robot AND other.origin <> %(origin)s
        AND other.alive_s > extract(epoch FROM now()) - %(recent_s)s)"""
# A revision keeps its run's place in time, and never brings back one that was pruned.
_INSERT = """
INSERT INTO navmetrics.runs AS r
    (robot, store_id, id, revision, label, job, ended_s, scored, record, plots)
VALUES %s
ON CONFLICT (id) DO UPDATE SET
    robot = excluded.robot, store_id = excluded.store_id, revision = excluded.revision,
    version = r.version + 1, label = excluded.label, job = excluded.job, scored = excluded.scored,
    record = excluded.record, plots = coalesce(excluded.plots, r.plots)
WHERE r.record IS NOT NULL AND (excluded.revision >= r.revision OR excluded.robot <> r.robot)
RETURNING version = 0"""
_END = """
UPDATE navmetrics.senders SET
    origin = %(origin)s, sent = %(sent)s, version = version + %(changed)s, runs = runs + %(new)s,
    refused = %(refused)s, refusal = %(refusal)s, pending = %(pending)s,
    first_s = least(first_s, %(first_s)s), arrived_s = greatest(arrived_s, %(arrived_s)s),
    clash_s = greatest(clash_s, %(clash_s)s), alive_s = greatest(alive_s, %(alive_s)s),
    clock_offset_s = %(clock_offset_s)s, synced_s = %(now_s)s
WHERE robot = %(robot)s AND store_id = %(store_id)s"""


@dataclass
class Report:
    """One pass over a store. `denied` holds the robots that this role may not write."""

    sent: int = 0
    refused: list[tuple[str, str]] = field(default_factory=list)
    denied: dict[str, str] = field(default_factory=dict)
    clashes: set[str] = field(default_factory=set)

    def problems(self) -> list[str]:
        return [
            *(f"refused run {run_id[:80]!r}: {reason}" for run_id, reason in self.refused),
            *(f"cannot write robot {robot[:80]!r}: {why}" for robot, why in self.denied.items()),
            *(f"another robot also calls itself {r!r}; set robot.name" for r in self.clashes),
        ]


def announce(store: Store, target: str) -> None:
    """Tell pruning that the target is owed every run, even if it has never been reached."""
    for (robot,) in store.query("SELECT robot FROM robots UNION SELECT ''"):
        if outbox.confirmed(store, target, robot) is None:
            outbox.confirm(store, target, robot, 0)


def forward(store: Store, database: Database) -> Report:
    """Send a heartbeat for each robot, and every run that the database lacks."""
    report = Report()
    behind = [robot for (robot,) in store.query("SELECT robot FROM robots ORDER BY robot")]
    while behind:  # a page each in turn, so that one long backlog silences nobody
        robots, behind = behind, []
        for robot in robots:
            try:
                if len(robot.encode()) > outbox.MAX_NAME_BYTES:
                    raise DeniedError(f"its name is longer than {outbox.MAX_NAME_BYTES} bytes")
                if _forward_page(store, database, robot, report):
                    behind.append(robot)
            except DeniedError as error:
                report.denied[robot] = str(error)
    return report


def _instance(store: Store) -> str:
    """Differs between copies of a store, as on cloned SD cards. A reboot never goes back to one."""
    return hashlib.sha256(f"{clock.boot()[0]} {store.path.resolve()}".encode()).hexdigest()[:16]


def _forward_page(store: Store, database: Database, robot: str, report: Report) -> bool:
    """Returns whether more is to come."""
    with store.transaction():
        store.follow_clock()
    store_id = store.meta("store_id")
    ((origin,),) = store.query("SELECT origin FROM robots WHERE robot = ?", robot)
    who = {"robot": robot, "store_id": store_id, "origin": origin or store_id}
    with database.transaction() as cursor:
        cursor.execute(_BEGIN, who | {"instance": _instance(store), "recent_s": clock.SLACK_S})
        ((sent, now_s, clash),) = cursor.fetchall()
        local_s = time.time()

        def on_server(moment_s: float | None) -> float | None:
            if moment_s is None:
                return None
            return clock.translated(moment_s, theirs_s=local_s, ours_s=now_s)

        # The lower of the two, so that either side can be restored from a backup.
        after = min(sent, outbox.confirmed(store, database.name, robot) or 0)
        page = outbox.next_page(store, robot, after, runs=PAGE_RUNS, size=PAGE_BYTES)
        rows = [
            (
                robot,
                store_id,
                *parcel[:4],
                on_server(parcel.ended_s),
                bool(parcel.scored),
                *parcel[6:],
            )
            for parcel in page.parcels
        ]
        written, refused = _insert(cursor, rows)
        for run_id, reason in refused:
            outbox.refuse(store, robot, run_id, reason)
        ((count, refusal, pending, offset_s, *moments),) = store.query(
            "SELECT refused, refusal, pending, clock_offset_s, first_s, arrived_s, clash_s "
            "FROM robots WHERE robot = ?",
            robot,
        )
        # Where no evaluator writes to the store, this process is the robot's sign of life.
        moments.append(float(store.meta(ALIVE + robot) or local_s))
        names = ("first_s", "arrived_s", "clash_s", "alive_s")
        cursor.execute(
            _END,
            {
                **who,
                **dict(zip(names, map(on_server, moments), strict=True)),
                **{"sent": page.upto, "changed": len(written), "new": sum(written)},
                **{"refused": count, "refusal": refusal, "pending": pending + page.pending},
                "clock_offset_s": round((offset_s or 0.0) + local_s - now_s),
                "now_s": now_s,
            },
        )
    outbox.confirm(store, database.name, robot, page.upto)
    report.sent += len(rows) - len(refused)
    report.refused += page.refused + refused
    if clash:
        report.clashes.add(robot)
    return page.pending > 0


def _insert(
    cursor: Cursor, rows: Sequence[tuple[Any, ...]]
) -> tuple[list[bool], list[tuple[str, str]]]:
    """Whether each written row is new, and the refusals. Halving finds a row that fails a batch."""
    if not rows:
        return [], []
    cursor.execute("SAVEPOINT page")
    try:
        written = execute_values(cursor, _INSERT, rows, page_size=len(rows), fetch=True)
    except (
        psycopg2.DataError,
        psycopg2.IntegrityError,
        psycopg2.errors.InsufficientPrivilege,
        ValueError,
    ) as error:
        cursor.execute("ROLLBACK TO page")
        # Row security fails a row with this robot's name only if its id is another robot's.
        if (
            isinstance(error, psycopg2.errors.InsufficientPrivilege)
            and error.diag.source_function != "ExecWithCheckOptions"
        ):
            raise
        if len(rows) == 1:
            return [], [(rows[0][2], str(error).partition("\n")[0])]
        first, second = (
            _insert(cursor, rows[: len(rows) // 2]),
            _insert(cursor, rows[len(rows) // 2 :]),
        )
        return first[0] + second[0], first[1] + second[1]
    return [new for (new,) in written], []


def keep_forwarding(path: Path, url: str, interval_s: float, stop: threading.Event) -> None:
    """Forward until `stop` is set, and once more. Each problem is logged once, and waited out."""
    database, told, last = None, ["starting"], False
    while not last:
        last = stop.is_set()
        try:
            with Store(path) as store:
                announce(store, name_of(url))
                database = database or Database(url, create=True)
                problems = forward(store, database).problems()
        except StoreError as error:
            problems = [f"{error}; trying again every {interval_s:g} s"]
            if database:
                database.close()
                database = None
        for problem in problems:
            if problem not in told:
                _log.warning("%s", problem)
        if told and not problems:
            _log.info("%s is in step with %s", name_of(url), path)
        told = problems
        stop.wait(interval_s)
    if database:
        database.close()
