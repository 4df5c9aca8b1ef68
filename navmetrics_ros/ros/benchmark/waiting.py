"""Spinning one node on one thread, with a deadline on every wait."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType

from navmetrics_ros.benchmark.progress import BenchmarkError
from navmetrics_ros.ros.spin import StopFlag

_TICK_S = 0.05


class Waiter:
    """Spins a node while it waits. Another node has `patience_s` to appear or to answer.

    Ctrl-C only sets `stop`, which the next wait raises. So it never lands between a goal and its
    handle, where the goal could not be cancelled.
    """

    def __init__(self, node: Any, patience_s: float, stop: StopFlag) -> None:
        self.node, self.patience_s = node, patience_s
        self._stop = stop
        self._overdue: tuple[float, str] | None = None
        node.create_timer(0.25, self._check_deadline, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def until(
        self,
        condition: Callable[[], object],
        timeout_s: float | None = None,
        *,
        shield: bool = False,
    ) -> bool:
        """Whether the condition came true in time. With `shield`, Ctrl-C does not end the wait."""
        deadline = time.monotonic() + (self.patience_s if timeout_s is None else timeout_s)
        while True:
            if self._stop.is_set() and not shield:
                raise KeyboardInterrupt
            if condition():
                return True
            if time.monotonic() >= deadline:
                return False
            rclpy.spin_once(self.node, timeout_sec=_TICK_S)

    def pause(self, seconds: float) -> None:
        self.until(lambda: False, seconds)

    def forever(self, condition: Callable[[], object]) -> None:
        self.until(condition, math.inf)

    @contextmanager
    def bounded(self, problem: str) -> Iterator[None]:
        """End a call that spins this node with no timeout of its own, as BasicNavigator's do."""
        self._overdue = (time.monotonic() + self.patience_s, problem)
        try:
            yield
        finally:
            self._overdue = None

    def _check_deadline(self) -> None:
        if self._overdue and time.monotonic() > self._overdue[0]:
            raise BenchmarkError(self._overdue[1])
