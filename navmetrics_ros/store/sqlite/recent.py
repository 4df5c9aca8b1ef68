"""The newest runs of a store's file."""

import time
from collections.abc import Iterator, Sequence
from math import inf

from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.recent import Entry, RobotInfo
from navmetrics_ros.store.records import parsed
from navmetrics_ros.store.sqlite.history import RECORD
from navmetrics_ros.store.sqlite.store import ALIVE, Store


class SqliteRecentRuns:
    """What the SLA monitor asks of a store's file."""

    _ENTRIES = "SELECT ended_s, id, robot, change FROM runs"

    def __init__(self, store: Store) -> None:
        self._store = store

    def now_s(self) -> float:
        return time.time()

    def is_ahead(self) -> bool:
        """Whether it was last written by a clock ahead of ours, as a copy from a robot may be."""
        now_s = time.time() + SLACK_S
        return any((p.ended_s or 0.0) > now_s and (p.alive_s or inf) > now_s for p in self.robots())

    def robots(self) -> list[RobotInfo]:
        rows = self._store.query(
            "SELECT robot, version, runs, refused, refusal, pending, first_s, arrived_s, clash_s, "
            "clock_offset_s, (SELECT CAST(value AS REAL) FROM meta WHERE key = ? || robot), "
            "(SELECT max(ended_s) FROM runs WHERE robot = robots.robot) FROM robots",
            ALIVE,
        )
        return [RobotInfo(*row) for row in rows]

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
            for (record,) in self._store.query(f"SELECT {RECORD} FROM runs WHERE id = ?", entry.id):
                yield entry, parsed(record)
