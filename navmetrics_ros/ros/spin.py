"""Starting and stopping rclpy around a node's own loop."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.ros.rclpy_private import RequestWait


class StopFlag:
    """A request to stop. A threading.Event would deadlock when a second signal interrupts `set`."""

    def __init__(self) -> None:
        self._asked = False

    def set(self) -> None:
        self._asked = True

    def is_set(self) -> bool:
        return self._asked

    def wait(self, seconds: float) -> bool:
        """Sleep for up to this long. Returns whether it is set."""
        deadline = time.monotonic() + seconds
        while not self._asked and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
        return self._asked


@contextmanager
def ros_session(ros_args: Sequence[str] = ()) -> Iterator[StopFlag]:
    """rclpy for the length of a block. SIGINT and SIGTERM only set the flag that it yields.

    rclpy's own handlers would close the context under a node that still has to save and publish.
    """
    stop = StopFlag()
    signals = (signal.SIGINT, signal.SIGTERM)
    earlier = [signal.signal(number, lambda *_: stop.set()) for number in signals]
    try:
        try:
            rclpy.init(
                args=["navmetrics", *ros_args], signal_handler_options=SignalHandlerOptions.NO
            )
        except RuntimeError as error:
            raise NavmetricsError(f"ROS did not accept its arguments: {error}") from error
        try:
            yield stop
        finally:
            rclpy.try_shutdown()
    finally:
        for number, handler in zip(signals, earlier, strict=True):
            # `ros2 launch` sends a second SIGINT after the terminal's own.
            signal.signal(number, signal.SIG_IGN if stop.is_set() else handler)


class Spinner:
    """Serves a node's callbacks between the ticks of a loop."""

    def __init__(self, node: Any) -> None:
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._node, self._requests = node, RequestWait(node)

    def spin_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._executor.spin_once(timeout_sec=max(0.0, seconds))
        while (left := deadline - time.monotonic()) > 0.002:
            self._executor.spin_once(timeout_sec=left)

    def serve_for(self, seconds: float) -> None:
        """Cheaper than `spin_for`, for a node that has no timer and is waiting for no response."""
        deadline = time.monotonic() + seconds
        if self._requests.is_outdated:
            self._requests = RequestWait(self._node)
        while self._requests.wait(deadline - time.monotonic()):
            self._executor.spin_once(timeout_sec=0.0)
            if time.monotonic() >= deadline:
                return
