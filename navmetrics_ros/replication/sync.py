"""Forwards a store's runs to PostgreSQL, each exactly once.

A page of runs and the number of its last change are committed together, and a run's id is its
key. So whatever dies, and whenever, the next attempt goes on from a page that is whole.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from navmetrics_ros.errors import StoreError
from navmetrics_ros.replication import outbox
from navmetrics_ros.store import clock
from navmetrics_ros.store.maps import MAX_FORWARDED_BYTES
from navmetrics_ros.store.postgres import intake
from navmetrics_ros.store.postgres.database import FORMAT, Database, DeniedError, name_of
from navmetrics_ros.store.sqlite import Store, forwarding

# Small enough to get through between two dropouts of a poor link.
PAGE_RUNS = 500
PAGE_BYTES = 1 << 20
_OFFER_MAPS_EVERY_S = 600.0
_log = logging.getLogger(__name__)


@dataclass
class SyncPass:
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
    for robot in ("", *forwarding.robots(store)):
        if forwarding.confirmed(store, target, robot) is None:
            forwarding.confirm(store, target, robot, 0)


def forward(
    store: Store, database: Database, offered_s: dict[str, float] | None = None
) -> SyncPass:
    """Send a heartbeat for each robot, and every run that the database lacks, with its map.

    A map can reach the store after its run left, and a database can name a map only after an
    upgrade. So every map is offered now and then; `offered_s` notes when, between passes.
    """
    report = SyncPass()
    behind = forwarding.robots(store)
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
    if not report.denied:
        offered_s, now_s = {} if offered_s is None else offered_s, time.monotonic()
        since_s = now_s - _OFFER_MAPS_EVERY_S
        due = [key for key in forwarding.map_ids(store) if offered_s.get(key, since_s) <= since_s]
        _forward_maps(store, database, due)
        offered_s |= dict.fromkeys(due, now_s)
    return report


def _forward_maps(store: Store, database: Database, ids: Collection[str]) -> None:
    for map_id in intake.missing_maps(database, ids):
        if packed := forwarding.packed_map_of(store, map_id, MAX_FORWARDED_BYTES):
            intake.write_map(database, map_id, packed)


def _instance(store: Store) -> str:
    """Differs between copies of a store, as on cloned SD cards. A reboot never goes back to one."""
    return hashlib.sha256(f"{clock.boot()[0]} {store.path.resolve()}".encode()).hexdigest()[:16]


def _forward_page(store: Store, database: Database, robot: str, report: SyncPass) -> bool:
    """Returns whether more is to come."""
    store.follow_clock()
    store_id = store.meta("store_id")
    origin = forwarding.robot_notes(store, robot).origin or store_id
    sender = {"robot": robot, "store_id": store_id, "origin": origin, "instance": _instance(store)}
    with database.transaction():
        sent, now_s, clash = intake.begin_page(database, sender)
        local_s = time.time()

        def on_server(moment_s: float | None) -> float | None:
            if moment_s is None:
                return None
            return clock.translated(moment_s, theirs_s=local_s, ours_s=now_s)

        # The lower of the two, so that either side can be restored from a backup.
        after = min(sent, forwarding.confirmed(store, database.name, robot) or 0)
        page = outbox.next_page(store, robot, after, runs=PAGE_RUNS, size=PAGE_BYTES)
        rows = [row._replace(ended_s=on_server(row.ended_s) or 0.0) for row in page.parcels]
        written, refused = intake.write_runs(database, store_id, rows)
        for run_id, reason in refused:
            forwarding.refuse(store, robot, run_id, reason)
        _forward_maps(store, database, {key for row in rows if (key := row.indexed.map_id)})
        notes = forwarding.robot_notes(store, robot)
        # Where no evaluator writes to the store, this process is the robot's sign of life.
        alive_s = notes.alive_s or local_s
        intake.end_page(
            database,
            {
                **sender,
                **{"sent": page.upto, "changed": len(written), "new": sum(written)},
                **{"refused": notes.refused, "refusal": notes.refusal, "now_s": now_s},
                **{"first_s": on_server(notes.first_s), "arrived_s": on_server(notes.arrived_s)},
                **{"clash_s": on_server(notes.clash_s), "alive_s": on_server(alive_s)},
                "pending": notes.pending + page.pending,
                "clock_offset_s": round((notes.clock_offset_s or 0.0) + local_s - now_s),
            },
        )
    forwarding.confirm(store, database.name, robot, page.upto)
    report.sent += len(rows) - len(refused)
    report.refused += page.refused + refused
    if clash:
        report.clashes.add(robot)
    return page.pending > 0


def forward_once(path: Path, url: str) -> SyncPass:
    with Store(path) as store:
        announce(store, name_of(url))
        with Database(url, create=True) as database:
            return forward(store, database)


def prepare(url: str) -> None:
    """Create or upgrade the tables, and work out the terms that older robots left out."""
    with Database(url, create=True) as database:
        if database.format < FORMAT:
            raise DeniedError(f"{database.name}: only the owner of the tables can upgrade them")
        intake.catch_up(database)


def keep_forwarding(path: Path, url: str, interval_s: float, stop: threading.Event) -> None:
    """Forward until `stop` is set, and once more. Each problem is logged once, and waited out."""
    database, told, last = None, ["starting"], False
    offered_s: dict[str, float] = {}
    while not last:
        last = stop.is_set()
        try:
            with Store(path) as store:
                announce(store, name_of(url))
                if database is None:
                    database, offered_s = Database(url, create=True), {}
                problems = forward(store, database, offered_s).problems()
            stays = database.format >= FORMAT  # or the owner's upgrade would go unnoticed
        except StoreError as error:
            problems = [f"{error}; trying again every {interval_s:g} s"]
            stays = False
        if database and not stays:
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
