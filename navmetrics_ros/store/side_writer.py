"""Keeps a node's side files, on a thread that waits for no lock."""

import time
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from pathlib import Path

from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.changes import StoreChange, ended
from navmetrics_ros.store.side_file import new_side_file, side_files
from navmetrics_ros.store.worker import Worker

_RETRY_S = 1.0
_AT_ONCE = 50


class SideWriter:
    """Adds to this node's side file. `left` is what the robot's earlier nodes put in theirs."""

    def __init__(self, store: Path, robot: str) -> None:
        self.problem: str | None = None
        self.left: list[StoreChange] = []
        self.unreadable: dict[str, str] = {}
        self._on_disk = side_files(store, robot)
        for file in self._on_disk:
            changes, unreadable = file.read()
            self.left += ended(changes)
            self.unreadable |= unreadable
        self._own = new_side_file(store, robot, self._on_disk)
        self.writer = self._own.writer
        self._worker = Worker("side file")
        self._writing: tuple[Future[None], Sequence[StoreChange]] | None = None
        self._number, self._retry_s = 0, 0.0

    @property
    def writing(self) -> bool:
        return self._writing is not None

    def holds(self, change: StoreChange) -> bool:
        return change.writer != self.writer or change.number <= self._number

    def keep(self, changes: Sequence[StoreChange]) -> None:
        """Begin to write those that it does not hold."""
        if self._writing or time.monotonic() < self._retry_s:
            return
        new = [change for change in changes if not self.holds(change)][:_AT_ONCE]
        worth_a_file = any(change.checkpoint != () for change in new)
        if worth_a_file or (new and self._own in self._on_disk):
            self._writing = self._worker.submit(lambda: self._own.append(new)), new

    def poll(self) -> Sequence[StoreChange]:
        """The changes that have reached the disk since the last call."""
        if not (self._writing and self._writing[0].done()):
            return ()
        (future, changes), self._writing = self._writing, None
        try:
            future.result()
        except StoreError as error:
            self.problem, self._retry_s = str(error), time.monotonic() + _RETRY_S
            return ()
        self.problem, self._number = None, changes[-1].number
        self._on_disk += [self._own] * (self._own not in self._on_disk)
        return changes

    def remove_all_but(self, writers: Collection[str]) -> None:
        """Remove the files that the store has taken."""
        for file in self._on_disk:
            if file.writer not in writers:
                self._worker.submit(file.remove)
        self._on_disk = [file for file in self._on_disk if file.writer in writers]
        if self.writer not in writers:
            self.problem = None

    def close(self) -> None:
        self._worker.close(wait_s=1.0)
