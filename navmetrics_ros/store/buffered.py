"""Buffers a node's runs, so that it never waits for its store."""

import itertools
import os
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from navmetrics_ros.config import default_store
from navmetrics_ros.core.jobs import start_s
from navmetrics_ros.core.record import run_to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.uptime import HEARTBEAT_S
from navmetrics_ros.errors import StoreError
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.batch import Batch, Written
from navmetrics_ros.store.changes import StoreChange, without_repeats
from navmetrics_ros.store.scores import Scores
from navmetrics_ros.store.side_writer import SideWriter
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.startup import check_store, glance, is_blank, past_of
from navmetrics_ros.store.threaded import ThreadedStore
from navmetrics_ros.store.uptime import Beats

MAX_BACKLOG = 5000
_MAX_WAITING_MAPS = 4
_AT_ONCE = 50
_PATIENCE_S = 0.3  # then a change goes to the side file
_SCORES_WAIT_S = 1.0  # for their runs, which go first where the disk allows
_RETRY_S = 0.5
_CLOSE_S = 2.0
_CLOSE_SLOW_S = 6.0  # `ros2 launch` kills after 10 s


class UnstoredRuns(NamedTuple):
    """How many runs the store lacks: those in a side file, and those only in memory."""

    aside: int
    unsaved: int


class BufferedStore:
    """A node's store. Its methods only queue changes, and `poll` tells what has reached the disk.

    One thread writes to the store. What that cannot write at once, another keeps in a side file.
    """

    def __init__(self, settings: Settings, name: str) -> None:
        self.path = Path(settings.store.path or default_store()).expanduser()
        check_store(self.path)
        self.robot, last_started_s, ids = past_of(self.path, name)
        self.side = SideWriter(self.path, self.robot)
        self.threaded = ThreadedStore(self.path)
        self.scores: Scores | None = None  # until the store has been read
        self._label, self._recent = settings.label, settings.run.recent
        self._waiting, self.side.left = self.side.left, []
        left = self._runs(self._waiting)
        self.last_started_s = max([last_started_s, *map(start_s, left.values())])
        self._known = {*ids, *left}
        self._unchecked: set[str] = set()
        self._counted: set[str] = set()
        self._told: dict[str, Run] = {}  # as published, of the runs that the store has yet to take
        self._numbers = itertools.count(1)
        self._writing: tuple[Future[Written], Batch] | None = None
        self._glancing: Future[Scores | None] | None = None
        self._first, self._has_map, self._dropped = True, False, 0
        self._began_s = self._scores_s = self._retry_s = 0.0
        self._beat(Beats.at(time.time()))
        self._write()

    def save(self, runs: Sequence[Run], maps: Iterable[OccupancyMap] = ()) -> None:
        if not (runs := [run for run in runs if run.id not in self._counted]):
            return
        for grid in maps:
            self._queue_map(grid)
        for run in runs:
            self._queue(runs=(run,))
        in_memory = [c for c in self._waiting if c.runs and not self.side.holds(c)]
        for change in in_memory[:-MAX_BACKLOG]:
            self._waiting.remove(change)
            self._dropped += 1
        self._scores_s = min(self._scores_s, time.monotonic() + _SCORES_WAIT_S)

    def checkpoint(self, runs: Sequence[Run], grid: OccupancyMap | None = None) -> None:
        """Only the first `grid` is kept: a robot that is still mapping has a new one each time."""
        if grid and not self._has_map:
            self._queue_map(grid)
            self._has_map = True
        self._waiting = [change for change in self._waiting if change.checkpoint is None]
        self._queue(checkpoint=tuple(run for run in runs if run.id not in self._counted))

    def reset(self) -> bool:
        """Begin a new tally, unless there is nowhere to note that."""
        if self.threaded.problem and (self.side.problem or not self.threaded.locked):
            return False
        self._queue(reset=self._label)
        self._scores_s = 0.0
        return True

    def is_stored(self, run_id: str) -> bool:
        """Knows the last runs. If the store has an older one with this id, it drops the new."""
        lately = self.scores.ids if self.scores else ()
        if run_id in self._known or run_id in lately or run_id in self._runs(self._waiting):
            return True
        self._unchecked.add(run_id)
        return False

    def _beat(self, beats: Beats) -> None:
        self._beats = beats
        self._queue(alive=(self.robot, beats))
        self._waiting = without_repeats(self._waiting)

    def _queue_map(self, grid: OccupancyMap) -> None:
        maps = {change.grid.id: change for change in self._waiting if change.grid}
        if grid.id not in maps:
            if len(maps) >= _MAX_WAITING_MAPS:
                self._waiting.remove(next(iter(maps.values())))
            self._queue(grid=grid)

    def _queue(self, **what: Any) -> None:
        change = StoreChange(self.side.writer, next(self._numbers), os.getpid(), **what)
        self._waiting.append(change)
        if self.scores:
            self.scores.apply(change)

    @staticmethod
    def _runs(changes: Iterable[StoreChange]) -> dict[str, Run]:
        return {run.id: run for change in changes for run in change.runs}

    def poll(self) -> list[Run]:
        """Move the changes on. Returns the records that are now on disk and were not before.

        Being polled is the node's heartbeat.
        """
        beats = self._beats.with_another()
        if not 0 <= beats.last_s - self._beats.last_s < HEARTBEAT_S:
            self._beat(beats)
        saved = self._take_written()
        kept = self._runs(change for change in self.side.poll() if change in self._waiting)
        self._told |= kept
        self._take_glance()
        self._write()
        late = time.monotonic() - self._began_s > _PATIENCE_S or len(self._waiting) > _AT_ONCE
        if late or self.threaded.problem:
            self.side.keep(self._waiting)
        if saved or kept:
            self._scores_s = 0.0
        return [*saved, *kept.values()]

    def new_scores(self) -> Scores | None:
        """The scores, once after each change."""
        if self.scores is None or time.monotonic() < self._scores_s:
            return None
        self._scores_s = inf
        return self.scores

    @property
    def hurried(self) -> bool:
        """Whether a poll within moments is likely to bring news."""
        return self._scores_s < inf and self.scores is not None

    def _write(self) -> None:
        now_s = time.monotonic()
        due = self._waiting or self._unchecked or self.threaded.problem
        if self._writing or not due or now_s < self._retry_s:
            return
        batch = Batch(
            *(self.robot, self._label, self._recent),
            changes=self._waiting[:_AT_ONCE],
            goals=frozenset(self._unchecked),
            first=self._first,
        )
        self._writing, self._began_s = (self.threaded.submit(batch.write), batch), now_s

    def _take_written(self) -> list[Run]:
        if not (self._writing and self._writing[0].done()):
            return []
        (future, batch), self._writing = self._writing, None
        try:
            saved, counted, scores = future.result()
        except StoreError:
            self._retry_s = time.monotonic() + _RETRY_S
            if not (self.scores or self._glancing):
                self._glancing = self.threaded.worker.submit(self._glance)
            return []
        self._first = False
        self._unchecked.difference_update(batch.goals)
        self._counted |= counted
        self._waiting = [
            change
            for change in self._waiting
            if change not in batch.changes and not any(r.id in counted for r in change.runs)
        ]
        self.side.remove_all_but({change.writer for change in self._waiting})
        if scores and (not self.scores or len(self._waiting) <= _AT_ONCE):
            self._use(scores)
        later = self._runs(self._waiting)
        saved = [run for run in saved if run.id not in later and run != self._told.get(run.id)]
        self._told = {key: run for key, run in self._told.items() if key in later}
        return saved

    def _glance(self) -> Scores | None:
        """In the store's thread: the scores of a store that cannot be written."""

        def read(store: Store) -> Scores:
            scores = Scores.read(store, self.robot, self._label, self._recent)
            for run in store.left_open(self.robot):
                scores.add(run)
            return scores

        return Scores(self._label, self._recent) if is_blank(self.path) else glance(self.path, read)

    def _take_glance(self) -> None:
        if self._glancing and self._glancing.done():
            scores, self._glancing = self._glancing.result(), None
            if scores and not self.scores:
                self._use(scores)

    def _use(self, scores: Scores) -> None:
        for change in self._waiting:
            scores.apply(change)
        self.scores, self._scores_s = scores, 0.0

    def waiting(self) -> UnstoredRuns:
        unsaved = len(self._in_memory())
        return UnstoredRuns(len(self._runs(self._waiting)) - unsaved, unsaved)

    def _in_memory(self) -> list[Run]:
        return list(self._runs(c for c in self._waiting if not self.side.holds(c)).values())

    def close(self) -> list[Run]:
        """Wait a few seconds at most for the disk. Returns what `poll` would."""
        self.checkpoint([])
        saved, began_s, self._retry_s = self.poll(), time.monotonic(), 0.0
        while self._waiting or self.side.writing:
            slow = self._in_memory() and (self.side.writing or not self.threaded.problem)
            if time.monotonic() - began_s > (_CLOSE_SLOW_S if slow else _CLOSE_S):
                break
            beats = any(c.alive and not self.side.holds(c) for c in self._waiting)
            to_keep = self._in_memory() or self.side.writing or (beats and not self.side.problem)
            if self.threaded.problem and not to_keep:
                break
            time.sleep(0.01)
            saved += self.poll()
        self.threaded.close()
        saved += self._take_written()
        self.side.close()
        return saved

    def check_kept(self) -> None:
        """After `close`. Raises if runs are lost, and leaves those at hand in a temporary file."""
        runs = self._in_memory()
        if not (runs or self._dropped):
            return
        cause = self.side.problem or self.threaded.problem or "the disk is too slow or was full"
        text = f"{len(runs) + self._dropped} runs could not be saved: {cause}"
        if runs and (path := _rescue(runs)):
            text += f"; add {len(runs)} of them with: navmetrics export {path} -o {self.path}"
        raise StoreError(text)


def _rescue(runs: Iterable[Run]) -> str | None:
    try:
        descriptor, path = tempfile.mkstemp(".jsonl", "navmetrics-")
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.writelines(f"{run_to_json(run)}\n" for run in runs)
    except OSError:
        return None
    return path
