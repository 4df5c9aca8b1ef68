"""The newest runs of a store's file."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from navmetrics_ros.core.exclusions import with_spans
from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.record import run_to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.aside import AsideHistory
from navmetrics_ros.store.clock import SLACK_S, ended_s
from navmetrics_ros.store.history import History
from navmetrics_ros.store.recent import Entry, Newest, RobotInfo, StoredTerms, scored_shapes
from navmetrics_ros.store.records import parsed
from navmetrics_ros.store.sqlite.history import RECORD
from navmetrics_ros.store.sqlite.store import ALIVE, Store


class SqliteRecentRuns:
    """What the SLA monitor asks of a store's file and its side files."""

    _ENTRIES = "SELECT ended_s, id, robot, change FROM runs"

    def __init__(self, store: Store) -> None:
        self._store = store
        self._aside = {run.id: run for run in settle_jobs(AsideHistory(store).runs())}
        stored_s = store.history().ends_s(list(self._aside)) if self._aside else {}
        self._entries = [
            Entry(stored_s.get(key) or ended_s(run, time.time()), key, run.robot, run_to_json(run))
            for key, run in self._aside.items()
        ]
        self._stored_s = stored_s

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
        infos = {row[0]: RobotInfo(*row) for row in rows}
        for entry in self._entries:
            infos[entry.robot] = self._counting(entry, infos.get(entry.robot))
        return list(infos.values())

    def _counting(self, entry: Entry, info: RobotInfo | None) -> RobotInfo:
        """The robot, with a run from a side file."""
        info, at_s = info or RobotInfo(entry.robot), entry.ended_s
        arrived = self._aside[entry.id].arrived
        return replace(
            info,
            version=hash((info.version, entry)),
            runs=info.runs + (entry.id not in self._stored_s),
            first_s=min(at_s, info.first_s or at_s),
            ended_s=max(at_s, info.ended_s or at_s),
            arrived_s=max(at_s, info.arrived_s or at_s) if arrived else info.arrived_s,
        )

    def _with_aside(self, rows: Iterable[Any], robots: Sequence[str] | None) -> list[Entry]:
        stored = [Entry(*row) for row in rows if row[1] not in self._aside]
        return stored + [e for e in self._entries if robots is None or e.robot in robots]

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> Newest:
        shapes = scored_shapes(self._store.query("SELECT id, shape FROM shapes"))
        width = max((shape.width for shape in shapes.values()), default=0)
        # Runs from the future were stored before the clock was set back, and would never leave.
        mine = "ended_s <= ?1" + ("" if robots is None else " AND runs.robot = ?4")
        nth = f"SELECT ended_s FROM runs WHERE {mine} AND scored ORDER BY 1 DESC LIMIT 1 OFFSET ?2"
        columns = "".join(f", v{index}" for index in range(width))
        sql = (
            f"SELECT ended_s, id, runs.robot, change, shape{columns} "
            f"FROM runs LEFT JOIN terms USING (n) WHERE {mine} AND (scored OR job IS NOT NULL) "
            f"AND ended_s >= min(?3, coalesce(({nth}), -1e18))"
        )
        values = (time.time() + SLACK_S, max(0, count - 1) + len(self._aside), since_s)
        scopes = [()] if robots is None else [(robot,) for robot in robots]
        rows = [row for scope in scopes for row in self._store.query(sql, *values, *scope)]
        judged = self._with_aside((row[:4] for row in rows if row[4] not in shapes), robots)
        entries = [e for e in judged if not (run := self._aside.get(e.id)) or run.scored or run.job]
        if not (summed := [row for row in rows if row[4] in shapes and row[1] not in self._aside]):
            return Newest(entries)
        ended_s, ids, names, shape_ids = ([row[n] for row in summed] for n in (0, 1, 2, 4))
        numbers = np.nan_to_num(np.array([row[5:] for row in summed], float))
        return Newest(entries, StoredTerms(ended_s, ids, names, shape_ids, numbers, shapes))

    def history(self) -> AbstractContextManager[History]:
        return nullcontext(self._store.history())

    def latest(self, robot: str, count: int) -> list[Entry]:
        sql = f"{self._ENTRIES} WHERE robot = ? ORDER BY ended_s DESC LIMIT ?"
        entries = self._with_aside(self._store.query(sql, robot, count), [robot])
        return sorted(entries, key=lambda entry: -entry.ended_s)[:count]

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        spans = self._store.history().exclusions() if entries else []
        for entry in entries:
            if entry.id in self._aside:
                yield entry, self._aside[entry.id]
                continue
            for (record,) in self._store.query(f"SELECT {RECORD} FROM runs WHERE id = ?", entry.id):
                run = parsed(record)  # a node of format 1 saves it without the spans
                yield entry, with_spans(run, spans) if isinstance(run, Run) else run
