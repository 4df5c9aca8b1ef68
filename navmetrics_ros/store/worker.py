"""A thread for work that may wait on a lock or a disk."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Worker:
    """Does its tasks in order. Unlike an executor's, its thread cannot keep a process alive."""

    def __init__(self, name: str) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def submit(self, task: Callable[[], T]) -> "Future[T]":
        future: Future[T] = Future()
        self._tasks.put((task, future))
        return future

    def _work(self) -> None:
        for task, future in iter(self._tasks.get, None):
            try:
                future.set_result(task())
            except Exception as error:  # raised again where the result is taken
                future.set_exception(error)

    def close(self, wait_s: float) -> None:
        self._tasks.put(None)
        self._thread.join(wait_s)
