"""Prunes a store's file in short turns, between which a running node can write."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import Any, TypeVar

from navmetrics_ros.core.jobs import JobKey
from navmetrics_ros.core.run import Run
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.pruning import Pruned
from navmetrics_ros.store.records import marks, parsed
from navmetrics_ros.store.sqlite.history import RECORD
from navmetrics_ros.store.sqlite.housekeeping import targets
from navmetrics_ros.store.sqlite.store import Store
from navmetrics_ros.store.sqlite.writer import RunWriter

T = TypeVar("T")
_TURN_S = 0.08
# SQLite has no queue: whoever waits for the lock looks again every 0.1 s.
_PAUSE_S = 0.11
_READ_AT_ONCE = 2000
_LEGS_AT_ONCE = 500
_UNSYNCED = """(EXISTS (SELECT 1 FROM refusals WHERE robot = runs.robot AND id = runs.id)
    OR EXISTS (SELECT 1 FROM held WHERE id = runs.id)
    OR EXISTS (SELECT 1 FROM forwards t WHERE t.robot IN ('', runs.robot)
        AND runs.change > coalesce(
            (SELECT change FROM forwards WHERE target = t.target AND robot = runs.robot), 0))
    OR NOT (? OR EXISTS (SELECT 1 FROM forwards WHERE robot IN ('', runs.robot))))"""
_CHANGED = "runs INDEXED BY runs_by_change"


def prune(
    store: Store, *, runs_s: float, tracks_s: float, standalone: bool, dry_run: bool
) -> Pruned:
    """Delete the runs and tracks from before these times that every target has confirmed.

    With `standalone`, a store that has no target is pruned too. An unreadable run is kept.
    """
    if not dry_run:
        store.upgrade()
        store.follow_clock()
    pruner = _Pruner(store, runs_s, tracks_s, standalone)
    return pruner.count() if dry_run else pruner.delete()


class _Pruner:
    """Chooses what goes, a page at a time. What a node has changed by its turn is spared."""

    def __init__(self, store: Store, runs_s: float, tracks_s: float, standalone: bool) -> None:
        self._store, self._standalone = store, standalone
        self._change = int(store.meta("change") or 0)
        before_s = max(runs_s, tracks_s)
        self._unreadable = dict(self._unreadable_runs(before_s))
        self._unsynced = 0
        self._groups: list[tuple[JobKey | None, list[int]]] = []
        self._tracks: set[int] = set()
        jobs, kept_jobs = defaultdict(list), set()
        for ended_s, _, n, robot, label, job, has_plots, unsynced in self._rows(before_s):
            self._unsynced += unsynced
            if unsynced or n in self._unreadable:
                kept_jobs.add((robot, label, job))
                continue
            if has_plots and ended_s < tracks_s:
                self._tracks.add(n)
            if ended_s < runs_s and job is None:
                self._groups.append((None, [n]))
            elif ended_s < runs_s:
                jobs[robot, label, job].append(n)
        # A job goes whole or not at all: its fee and its deadline span its runs.
        size = "SELECT count(*) FROM runs WHERE robot = ? AND label = ? AND job = ?"
        for key, legs in jobs.items():
            if key not in kept_jobs and store.value(size, *key) == len(legs):
                self._groups += [(key, page) for page in pages(legs, _LEGS_AT_ONCE)]
        self._tracks.difference_update(n for _, numbers in self._groups for n in numbers)

    def _unreadable_runs(self, before_s: float) -> Iterator[tuple[int, tuple[str, str]]]:
        sql = f"SELECT id, {RECORD} FROM runs WHERE n = ? AND ended_s < ?"
        for n in list(self._store.outdated()):
            for run_id, record in self._store.query(sql, n, before_s):
                if not isinstance(run := parsed(record), Run):
                    yield n, (run_id, str(run))

    def _rows(self, before_s: float) -> Iterator[Any]:
        """The old runs, oldest first. A reader too keeps a node from writing."""
        sql = (
            "SELECT ended_s, scored, n, robot, label, job, typeof(plots) != 'null', "
            f"{_UNSYNCED} FROM runs INDEXED BY runs_of_fleet "
            "WHERE (ended_s, scored, n) > (?, ?, ?) AND ended_s < ? ORDER BY 1, 2, 3 LIMIT ?"
        )
        last = (-inf, 0, 0)
        while page := self._store.query(sql, self._standalone, *last, before_s, _READ_AT_ONCE):
            yield from page
            last = page[-1][:3]

    def count(self) -> Pruned:
        return self._pruned(sum(len(numbers) for _, numbers in self._groups), len(self._tracks))

    def delete(self) -> Pruned:
        runs = self._in_turns(self._groups, self._delete_runs)
        tracks = self._in_turns(pages(sorted(self._tracks), 20), self._delete_tracks)
        if runs:
            self._in_turns(self._unused_maps(), self._delete_map)
        return self._pruned(runs, tracks)

    def _pruned(self, runs: int, tracks: int) -> Pruned:
        unreadable = dict(self._unreadable.values())
        return Pruned(runs, tracks, self._unsynced, targets(self._store), unreadable)

    def _in_turns(self, items: Iterable[T], delete: Callable[[RunWriter, T], int]) -> int:
        """As many items a transaction as its time allows. Returns how much was deleted."""
        left, deleted = deque(items), 0
        while left:
            with self._store.transaction():
                writer, end_s = RunWriter(self._store), time.monotonic() + _TURN_S
                deleted += delete(writer, left.popleft())
                while left and time.monotonic() < end_s:
                    deleted += delete(writer, left.popleft())
                writer.finish()
            time.sleep(_PAUSE_S)
        return deleted

    def _as_chosen(self, numbers: Sequence[int]) -> list[int]:
        """Those that were not revised since, and that no new target waits for."""
        sql = f"SELECT n FROM runs WHERE n IN ({marks(numbers)}) AND change <= ? AND NOT "
        rows = self._store.query(sql + _UNSYNCED, *numbers, self._change, self._standalone)
        return [n for (n,) in rows]

    def _delete_runs(self, writer: RunWriter, group: tuple[JobKey | None, list[int]]) -> int:
        job, numbers = group
        news = f"SELECT 1 FROM {_CHANGED} WHERE robot = ? AND label = ? AND job = ? AND change > ?"
        if job and self._store.value(news, *job, self._change):
            return 0
        if len(self._as_chosen(numbers)) < len(numbers):
            return 0
        for n in numbers:
            writer.remove(n)
        return len(numbers)

    def _delete_tracks(self, _: RunWriter, page: Sequence[int]) -> int:
        numbers = self._as_chosen(page)
        self._store.query(f"UPDATE runs SET plots = NULL WHERE n IN ({marks(numbers)})", *numbers)
        return len(numbers)

    def _unused_maps(self) -> set[str]:
        unused, last = {map_id for (map_id,) in self._store.query("SELECT id FROM maps_by_id")}, 0
        sql = "SELECT n, map_id FROM terms WHERE n > ? ORDER BY n LIMIT ?"
        while unused and (page := self._store.query(sql, last, _READ_AT_ONCE)):
            unused.difference_update(map_id for _, map_id in page)
            last = page[-1][0]
        return unused

    def _delete_map(self, _: RunWriter, map_id: str) -> int:
        self._store.query(
            f"DELETE FROM maps_by_id WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM {_CHANGED} "
            "CROSS JOIN terms USING (n) WHERE runs.robot IN (SELECT robot FROM robots) "
            "AND change > ?2 AND map_id = ?1)",
            *(map_id, self._change),
        )
        return 1
