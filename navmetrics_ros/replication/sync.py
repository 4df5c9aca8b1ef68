"""Forwards a store's runs and uptime to PostgreSQL, each exactly once.

A page of runs and the number of its last change are committed together, and a run's id is its
key. So whatever dies, and whenever, the next attempt goes on from a page that is whole.
A connection lasts for one pass over the store, so a fleet needs far fewer than it has robots.
"""

import hashlib
import logging
import random
import threading
import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from navmetrics_ros.errors import StoreError
from navmetrics_ros.replication import outbox
from navmetrics_ros.store import clock
from navmetrics_ros.store.maps import MAX_FORWARDED_BYTES
from navmetrics_ros.store.postgres import intake
from navmetrics_ros.store.postgres.database import FORMAT, Database, DeniedError, name_of
from navmetrics_ros.store.sqlite import Store, forwarding, stretches
from navmetrics_ros.store.sqlite.file import LockedError
from navmetrics_ros.store.uptime import UptimePage

# Small enough to get through between two dropouts of a poor link.
PAGE_RUNS = 500
PAGE_STRETCHES = 5000
PAGE_BYTES = 1 << 20
_OFFER_MAPS_EVERY_S = 600.0
_LOCK_WAIT_S, _CONNECTED_LOCK_WAIT_S, _LOCKED_TRIES = 10.0, 0.5, 10
_ONCE_WAIT_S = 60.0  # for a server that is full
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


class Pace(NamedTuple):
    """How often to look at the store, and the longest time without a contact."""

    look_s: float = 5.0
    # Longer than between an evaluator's heartbeats, each of which is news.
    quiet_s: float = 40.0


def announce(store: Store, target: str) -> None:
    """Tell pruning that the target is owed every run, even if it has never been reached."""
    for robot in ("", *forwarding.robots(store)):
        if forwarding.confirmed(store, target, robot) is None:
            forwarding.confirm(store, target, robot, 0)


def forward(
    store: Store,
    database: Database,
    offered_s: dict[str, float] | None = None,
    report: SyncPass | None = None,
) -> SyncPass:
    """Send a heartbeat for each robot, and every run that the database lacks, with its map.

    A map can reach the store after its run left, and a database can name a map only after an
    upgrade. So every map is offered now and then; `offered_s` notes when, between passes.
    """
    report = report or SyncPass()
    _Forwarder(store, database, report).send_all()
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


class _Forwarder:
    """One pass. While the server inserts a page, it confirms the last and reads the likely next."""

    def __init__(self, store: Store, database: Database, report: SyncPass) -> None:
        self._store, self._database, self._report = store, database, report
        self._behind = deque(forwarding.robots(store))
        self._ahead: dict[object, tuple[outbox.Page, intake.TermRows]] = {}
        self._delivered: dict[str, tuple[outbox.Page, list[tuple[str, str]]]] = {}

    def send_all(self) -> None:
        try:
            while self._behind:  # a page each in turn, so that one long backlog silences nobody
                robot = self._behind.popleft()
                try:
                    if len(robot.encode()) > outbox.MAX_NAME_BYTES:
                        raise DeniedError(f"its name is longer than {outbox.MAX_NAME_BYTES} bytes")
                    if self._send_page(robot):
                        self._behind.append(robot)
                except DeniedError as error:
                    self._report.denied[robot] = str(error)
        finally:
            self._confirm()

    def _confirm(self) -> None:
        delivered, self._delivered = self._delivered, {}
        for robot, (page, refused) in delivered.items():
            forwarding.confirm(self._store, self._database.name, robot, page.upto)
            self._report.sent += len(page.parcels) - len(refused)
            self._report.refused += page.refused + refused

    def _confirmed(self, robot: str) -> int:
        if robot in self._delivered:
            return self._delivered[robot][0].upto
        return forwarding.confirmed(self._store, self._database.name, robot) or 0

    def _read(self, robot: str, after: int) -> tuple[outbox.Page, intake.TermRows]:
        key = robot, after, self._store.meta("boot")  # setting the clock moves the runs
        if key not in self._ahead:
            page = outbox.next_page(self._store, robot, after, runs=PAGE_RUNS, size=PAGE_BYTES)
            self._ahead = {key: (page, intake.TermRows.of((p.id, p.indexed) for p in page.parcels))}
        return self._ahead[key]

    def _meanwhile(self, robot: str, page: outbox.Page) -> None:
        self._confirm()
        if self._behind:
            self._read(self._behind[0], self._confirmed(self._behind[0]))
        elif page.pending:
            self._read(robot, page.upto)

    def _send_page(self, robot: str) -> bool:
        """Returns whether more is to come."""
        store, database = self._store, self._database
        store.follow_clock()
        store_id = store.meta("store_id")
        origin = forwarding.robot_notes(store, robot).origin or store_id
        sender = {"robot": robot, "store_id": store_id, "origin": origin}
        with database.transaction():
            begun = intake.begin_page(database, sender | {"instance": _instance(store)})
            clocks = {"theirs_s": time.time(), "ours_s": begun.now_s}
            # The lower of the two, so that either side can be restored from a backup.
            after = min(begun.sent, self._confirmed(robot))
            page, terms = self._read(robot, after)
            runs, meanwhile = page.parcels, partial(self._meanwhile, robot, page)
            ends_s = [clock.translated(run.ended_s, **clocks) for run in runs]
            written, refused = intake.write_runs(database, store_id, runs, ends_s, terms, meanwhile)
            for run_id, reason in refused:
                forwarding.refuse(store, robot, run_id, reason)
            _forward_maps(store, database, {key for run in runs if (key := run.indexed.map_id)})
            uptime = UptimePage([], 0)
            if begun.uptime_sent is not None:
                uptime = stretches.changed(store, robot, begun.uptime_sent, PAGE_STRETCHES)
            intake.write_uptime(database, robot, uptime.stretches, **clocks)
            sent = {"sent": page.upto, "uptime_sent": uptime.upto}
            counts = {"changed": len(written), "new": sum(written)}
            notes = _on_server(forwarding.robot_notes(store, robot), page.pending, **clocks)
            intake.end_page(database, sender | sent | counts | notes, has_runs=page.upto != after)
        self._confirm()
        self._delivered[robot] = page, refused
        if begun.clash:
            self._report.clashes.add(robot)
        return page.pending > 0 or len(uptime.stretches) == PAGE_STRETCHES


def _on_server(
    notes: forwarding.RobotNotes, pending: int, *, theirs_s: float, ours_s: float
) -> dict[str, Any]:
    """A robot's notes, given what the store's clock and the server's read now."""
    # Where no evaluator writes to the store, this process is the robot's sign of life.
    moments = {
        "alive_s": notes.alive_s or theirs_s,
        "first_s": notes.first_s,
        "arrived_s": notes.arrived_s,
        "clash_s": notes.clash_s,
    }
    return {
        **{"refused": notes.refused, "refusal": notes.refusal, "now_s": ours_s},
        "pending": notes.pending + pending,
        "clock_offset_s": round((notes.clock_offset_s or 0.0) + theirs_s - ours_s),
        **{
            name: None if at_s is None else clock.translated(at_s, theirs_s=theirs_s, ours_s=ours_s)
            for name, at_s in moments.items()
        },
    }


def _contact(store: Store, url: str, offered_s: dict[str, float], wait_s: float) -> SyncPass:
    """One pass. It waits for a locked store only while it has no connection."""
    report, tries = SyncPass(), 0
    while True:
        store.wait_for_locks(_LOCK_WAIT_S)
        announce(store, name_of(url))
        store.follow_clock()  # which any lock holds up
        store.wait_for_locks(_CONNECTED_LOCK_WAIT_S)
        sent = report.sent
        try:
            with Database(url, create=True, wait_s=wait_s) as database:
                return forward(store, database, offered_s, report)
        except LockedError:
            tries = 0 if report.sent > sent else tries + 1
            if tries == _LOCKED_TRIES:
                raise


def forward_once(path: Path, url: str) -> SyncPass:
    with Store(path) as store:
        return _contact(store, url, {}, _ONCE_WAIT_S)


def prepare(url: str) -> None:
    """Create or upgrade the tables, and work out the terms that older robots left out."""
    with Database(url, create=True, wait_s=_ONCE_WAIT_S) as database:
        if database.format < FORMAT:
            raise DeniedError(f"{database.name}: only the owner of the tables can upgrade them")
        intake.catch_up(database)


def keep_forwarding(path: Path, url: str, pace: Pace, stop: threading.Event) -> None:
    """Forward until `stop` is set, and once more. Each problem is logged once, and waited out."""
    told, last, sent_mark, contact_s, pause_s = ["starting"], False, None, 0.0, pace.look_s
    offered_s: dict[str, float] = {}
    while not last:
        last, problems, mark = stop.is_set(), told, None
        try:
            with Store(path) as store:
                mark = forwarding.news_mark(store)
                if mark != sent_mark or time.monotonic() - contact_s >= pace.quiet_s - pace.look_s:
                    problems = _contact(store, url, offered_s, pace.quiet_s).problems()
                    sent_mark, contact_s = mark, time.monotonic()
            pause_s = pace.look_s
        except StoreError as error:
            problems = [f"{error}; trying again at least every {pace.quiet_s:g} s"]
            sent_mark, offered_s = None, {}
            # A server that comes back must not meet its whole fleet at once.
            spare_it = mark is not None and not isinstance(error, LockedError)
            pause_s = min(2 * pause_s, pace.quiet_s) if spare_it else pace.look_s
        for problem in problems:
            if problem not in told:
                _log.warning("%s", problem)
        if told and not problems:
            _log.info("%s is in step with %s", name_of(url), path)
        told = problems
        stop.wait(pause_s * random.uniform(0.5, 1.0))  # so that a fleet falls out of step
