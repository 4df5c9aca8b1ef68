"""What SLA monitoring reads from a source: its robots, and their newest runs."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple, Protocol

from navmetrics_ros.core.record import run_from_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError, StoreError
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.sqlite import ALIVE, Store


class NotYetError(StoreError):
    """A database that no robot has written to yet."""


@dataclass(frozen=True)
class Presence:
    """A robot as its source knows it. Times are on the source's clock."""

    robot: str
    # Differs whenever its runs do.
    version: object = None
    runs: int = 0
    refused: int = 0
    refusal: str | None = None
    # Runs that the robot has and has not yet forwarded.
    pending: int = 0
    first_s: float | None = None
    arrived_s: float | None = None
    # When two robots last used this name at once.
    clash_s: float | None = None
    # The robot's clock less the source's.
    clock_offset_s: float | None = None
    alive_s: float | None = None
    ended_s: float | None = None
    synced_s: float | None = None
    # Rows of a file that have no date.
    undated: int = 0


class Entry(NamedTuple):
    """A stored run, without its record. A revised run is another entry."""

    ended_s: float
    id: str
    robot: str
    version: object


class Ledger(Protocol):
    """No method but `times` costs more as the history grows."""

    def now_s(self) -> float: ...

    def robots(self) -> list[Presence]: ...

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> list[Entry]:
        """Each robot's, or with None the fleet's, last `count` scored runs and those since then.

        The unscored legs of jobs among them come too.
        """

    def latest(self, robot: str, count: int) -> list[Entry]:
        """A robot's last runs, scored or not, newest first."""

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        """The runs without their tracks. One that was pruned meanwhile is left out."""

    def times(self) -> dict[str, float]:
        """When every run ended, by id."""


def parsed(record: str | bytes) -> Run | RecordError:
    try:
        return run_from_json(record)
    except RecordError as error:
        return error


class StoreLedger:
    """The ledger of an SQLite store."""

    _ENTRIES = "SELECT ended_s, id, robot, change FROM runs"

    def __init__(self, store: Store) -> None:
        self._store = store

    def now_s(self) -> float:
        return time.time()

    def is_ahead(self) -> bool:
        """Whether it was last written by a clock ahead of ours, as a copy from a robot may be."""
        now_s = time.time() + SLACK_S
        return any((p.ended_s or 0.0) > now_s and (p.alive_s or inf) > now_s for p in self.robots())

    def robots(self) -> list[Presence]:
        rows = self._store.query(
            "SELECT robot, version, runs, refused, refusal, pending, first_s, arrived_s, clash_s, "
            "clock_offset_s, (SELECT CAST(value AS REAL) FROM meta WHERE key = ? || robot), "
            "(SELECT max(ended_s) FROM runs WHERE robot = robots.robot) FROM robots",
            ALIVE,
        )
        return [Presence(*row) for row in rows]

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> list[Entry]:
        # Runs from the future were stored before the clock was set back, and would never leave.
        mine = "ended_s <= ?1" + ("" if robots is None else " AND robot = ?4")
        nth = f"SELECT ended_s FROM runs WHERE {mine} AND scored ORDER BY 1 DESC LIMIT 1 OFFSET ?2"
        sql = (
            f"{self._ENTRIES} WHERE {mine} AND (scored OR job IS NOT NULL) "
            f"AND ended_s >= min(?3, coalesce(({nth}), -1e18))"
        )
        values = (time.time() + SLACK_S, max(0, count - 1), since_s)
        scopes = [()] if robots is None else [(robot,) for robot in robots]
        return [Entry(*row) for scope in scopes for row in self._store.query(sql, *values, *scope)]

    def latest(self, robot: str, count: int) -> list[Entry]:
        sql = f"{self._ENTRIES} WHERE robot = ? ORDER BY ended_s DESC LIMIT ?"
        return [Entry(*row) for row in self._store.query(sql, robot, count)]

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        for entry in entries:
            for (record,) in self._store.query("SELECT record FROM runs WHERE id = ?", entry.id):
                yield entry, parsed(record)

    def times(self) -> dict[str, float]:
        return dict(self._store.query("SELECT id, ended_s FROM runs"))
