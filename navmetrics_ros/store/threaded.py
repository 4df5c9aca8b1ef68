"""A node's connection to its store, on a thread of its own."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.sqlite.file import LockedError
from navmetrics_ros.store.worker import Worker

T = TypeVar("T")
# Short, since a writer that waits for one reader keeps all others out.
LOCK_WAIT_S = 0.25
_SLOW_S = 2.0
_BRIEF_S = 1.0


class ThreadedStore:
    """Opens and upgrades the store when a task first needs it, and again after a fault.

    `problem` is why the last task failed, and `locked` whether that was a lock.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None
        self.locked = False
        self.worker = Worker("store")
        self._store: Store | None = None
        self._began_s: float | None = None
        self._upgrading = self._closing = False
        self._locked_s = 0.0

    def submit(self, task: Callable[[Store], T]) -> "Future[T]":
        return self.worker.submit(lambda: self._run(task))

    def trouble(self) -> str | None:
        """The `problem`, or why the task in hand takes long. A brief lock is no trouble."""
        now_s, began_s = time.monotonic(), self._began_s
        if began_s is not None and now_s - began_s > _SLOW_S:
            return f"{self.path}: {'being upgraded' if self._upgrading else 'slow to answer'}"
        return None if self.locked and now_s - self._locked_s < _BRIEF_S else self.problem

    def _run(self, task: Callable[[Store], T]) -> T:
        self._began_s = time.monotonic()
        try:
            result = task(self._connected())
        except LockedError as error:
            self._locked_s = self._locked_s if self.locked else time.monotonic()
            self.locked, self.problem = True, str(error)
            raise
        except StoreError as error:
            self.locked, self.problem = False, str(error)
            self._disconnect()  # a connection made to a read-only disk stays read-only
            raise
        finally:
            self._began_s = None
        self.problem, self.locked = None, False
        return result

    def _connected(self) -> Store:
        if self._store is None or not self.path.exists():
            self._disconnect()
            self._store = Store(self.path, create=True, upgrade=False, wait_s=LOCK_WAIT_S)
            self._upgrading = True
        if self.locked or self._upgrading:
            with self._store.transaction():
                pass  # a reader foils a transaction only at its end, when the work is done
        for _ in self._store.upgrade_in_steps() if self._upgrading else ():
            if self._closing:
                raise StoreError(f"{self.path}: its upgrade was cut short")
        self._upgrading = False
        return self._store

    def _disconnect(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    def close(self) -> None:
        self._closing = True
        self.worker.submit(self._disconnect)
        self.worker.close(wait_s=2.0)
