"""Buffers runs while the store cannot be written."""

import os
import socket
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from navmetrics_ros.config import default_store
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import tally_of, terms_of
from navmetrics_ros.errors import StoreError
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.sqlite import Store

T = TypeVar("T")
MAX_BACKLOG = 5000
_LOCK_WAIT_S = 0.1
_LONGEST_PAUSE_S = 2.0
_MAX_WAITING_MAPS = 4
_FULL_BYTES = 1 << 20


class BufferedStore:
    """A node's store, which writes later what it cannot write now.

    `name` is the robot's, where the settings or the namespace give one.
    """

    def __init__(self, settings: Settings, name: str) -> None:
        self.path = Path(settings.store.path or default_store()).expanduser()
        self.problem: str | None = None
        self.backlog: dict[str, Run] = {}
        self.store: Store | None = None
        self._label, self._recent = settings.label, settings.run.recent
        self._retry_s = self._pause_s = 0.0
        self._maps: dict[str, OccupancyMap] = {}
        try:
            self.store = Store(self.path, create=True, wait_s=_LOCK_WAIT_S)
        except StoreError as error:
            if not _is_disk_at_fault(self.path):
                raise
            self.problem = str(error)
        host = self.store.meta("host") if self.store else None
        self.robot = name or host or socket.gethostname()
        self._recovered = self._has_map = False

    def read(self, action: Callable[[Store], T]) -> T | None:
        try:
            return action(self.store) if self.store else None
        except StoreError:
            return None

    def _write(self, action: Callable[[Store], T]) -> T | None:
        if self.problem and time.monotonic() < self._retry_s:
            return None
        try:
            if self.problem or self.store is None or not self.path.exists():
                # A connection made to a read-only disk stays read-only.
                self.store = Store(self.path, create=True, wait_s=_LOCK_WAIT_S)
            result = action(self.store)
        except StoreError as error:
            # A lock is soon gone, and a full disk is not.
            self.problem, self._retry_s = str(error), time.monotonic() + self._pause_s
            self._pause_s = min(_LONGEST_PAUSE_S, 2 * self._pause_s or _LOCK_WAIT_S)
            return None
        self.problem, self._pause_s = None, 0.0
        return result

    def save(self, runs: Sequence[Run], maps: Iterable[OccupancyMap] = ()) -> list[Run]:
        """Returns the records that are now on disk and were not before."""
        self._maps = dict([*self._maps.items(), *((m.id, m) for m in maps)][-_MAX_WAITING_MAPS:])
        self.backlog |= {run.id: run for run in runs}
        while len(self.backlog) > MAX_BACKLOG:
            del self.backlog[next(iter(self.backlog))]
        saved: list[Run] = []
        if not self._recovered:
            recovered = self._write(lambda store: store.recover(self.robot))
            if recovered is None:
                return []
            saved, self._recovered = recovered, True
        if self.backlog:
            written = self._write(
                lambda store: store.save(self.backlog.values(), self._maps.values())
            )
            if written is not None:
                saved, self.backlog, self._maps = saved + written, {}, {}
        return saved

    def checkpoint(self, runs: Sequence[Run], grid: OccupancyMap | None = None) -> None:
        """Only the first `grid` is kept: a robot that is still mapping has a new one each time."""
        if self._recovered and not self.backlog:  # or the last trace of an unsaved run would go
            if grid and not self._has_map:
                self._write(lambda store: store.save_map(grid))
                self._has_map = not self.problem
            self._write(lambda store: store.checkpoint(self.robot, runs))

    def heartbeat(self) -> None:
        self._write(lambda store: store.heartbeat(self.robot, time.time()))

    def reset(self) -> bool:
        self._retry_s = 0.0
        if not self.backlog:
            self._write(lambda store: store.reset_tally(self.robot, self._label))
        return not (self.problem or self.backlog)

    def is_stored(self, run_id: str) -> bool:
        return run_id in self.backlog or bool(
            self.read(lambda store: store.was_pruned(run_id) or store.get(run_id))
        )

    def tallies(self) -> tuple[Tally, Tally] | None:
        """Of all this label's runs and of its last few, with the backlog. None if unreadable."""
        return self.read(self._tallies) if self.store else self._tallies(None)

    def _tallies(self, store: Store | None) -> tuple[Tally, Tally]:
        tally = store.tally(self.robot, self._label) if store else Tally()
        stored = store.recent(self.robot, self._label, self._recent) if store else []
        latest = {run.id: run for run in reversed(stored)}
        for run in self.backlog.values():
            if run.label == self._label:
                if store and (earlier := store.get(run.id)):
                    tally.add(terms_of(earlier).items(), sign=-1)
                tally.add(terms_of(run).items())
                latest[run.id] = run
        return tally, tally_of([run for run in latest.values() if run.scored][-self._recent :])

    def close(self) -> None:
        self._retry_s = 0.0
        self.save([])
        self.checkpoint([])
        if self.store:
            self.store.close()


def _is_disk_at_fault(path: Path) -> bool:
    """A full or read-only disk passes. A wrong path or a foreign file does not."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    disk = os.statvfs(folder)
    full = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _FULL_BYTES
    empty = not path.exists() or path.stat().st_size == 0
    return empty and folder.is_dir() and (full or bool(disk.f_flag & os.ST_RDONLY))
