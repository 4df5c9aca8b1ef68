"""A thread that keeps a source's SLA state fresh, so that no reader waits for the database."""

import logging
import threading
import time
from dataclasses import dataclass, field, replace

from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.status import FleetStatus
from navmetrics_ros.store.listed_recent import ListedRecentRuns
from navmetrics_ros.store.recent import NotYetError
from navmetrics_ros.store.watched import WatchedSource

REFRESH_S = 5.0
_STUCK_S = 60.0
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    """The last state that could be worked out, and why there is no newer one."""

    status: FleetStatus
    problem: str | None = None
    # When it was worked out, by `time.monotonic`. None while the source has never been read.
    read_s: float | None = field(default_factory=time.monotonic)


class Service:
    """Refreshes a monitor from a thread.

    The first refresh is made at once, and raises if the source cannot be read.
    """

    def __init__(
        self, watched: WatchedSource, monitor: Monitor, *, period_s: float = REFRESH_S
    ) -> None:
        self.watched = watched
        self.period_s = period_s
        self.rules = monitor.rules
        self._monitor = monitor
        try:
            self._snapshot = self._refresh()
        except NotYetError as error:
            empty = monitor.refresh(ListedRecentRuns([], {}, None))
            self._snapshot = Snapshot(empty, str(error), None)
        self._tried_s = time.monotonic()
        self._wake = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="sla", daemon=True)
        self._thread.start()

    @property
    def snapshot(self) -> Snapshot:
        if time.monotonic() - self._tried_s > self.period_s + _STUCK_S:
            return replace(self._snapshot, problem="the source is not answering")
        return self._snapshot

    def _refresh(self) -> Snapshot:
        with self.watched.open() as recent:
            return Snapshot(self._monitor.refresh(recent))

    def _work(self) -> None:
        while True:
            self._wake.wait(self.period_s)
            self._wake.clear()
            if self._closed:
                return
            try:
                self._snapshot = self._refresh()
            except Exception as error:  # a dead thread would show an old state as the present one
                problem = " ".join(str(error).split()) or type(error).__name__
                if problem != self._snapshot.problem:
                    expected = isinstance(error, NavmetricsError | OSError)
                    _log.warning("cannot refresh the SLA state: %s", problem, exc_info=not expected)
                self._snapshot = replace(self._snapshot, problem=problem)
            self._tried_s = time.monotonic()

    def wake(self) -> None:
        """Refresh now, without waiting for it."""
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._thread.join(timeout=2.0)
