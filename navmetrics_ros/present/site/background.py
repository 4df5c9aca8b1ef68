"""Work that a page asks for and must not wait long for, with its results kept for a while."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from math import inf
from typing import Generic, TypeVar

from navmetrics_ros.errors import NavmetricsError

T = TypeVar("T")
# How long a request waits. Slower work is shown at one of the page's next updates.
WAIT_S = 2.0
# Slow work is kept for this many times as long as it took, so that it never fills a core.
_REST = 20
_RETRY_S = 1.0
# A browser lets a tab that is out of sight ask only once a minute.
_WATCHED_S = 90.0
_MOST_UNWATCHED = 16
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LastResult(Generic[T]):
    """The last result, if there is one yet, and why the last try gave no newer one."""

    value: T | None = None
    problem: str | None = None
    # When the work on `value` began, by `time.monotonic`.
    read_s: float | None = None


class Job(Generic[T]):
    """One piece of work, which may be done again and again."""

    def __init__(self, work: Callable[[], T], *, rested: bool) -> None:
        self.work, self.last, self._rested = work, LastResult[T](), rested
        self.version: object = None
        self.rank = 0
        self.asked_s = self.queued_s = self.ended_s = -inf
        self.rest_s = 0.0
        self.idle = threading.Event()
        self.idle.set()

    def answer(self) -> LastResult[T]:
        """Waits only while the work is new, so that no update of a page waits for slow work."""
        self.idle.wait(max(0.0, self.queued_s + WAIT_S - time.monotonic()))
        return self.last

    def is_due(self, keep_s: float, version: object) -> bool:
        age_s = time.monotonic() - self.ended_s
        if self.last.problem:
            return age_s > max(_RETRY_S, self.rest_s / _REST)
        return age_s > self.rest_s and (age_s > keep_s or version != self.version)

    def run(self) -> None:
        began_s = time.monotonic()
        try:
            self.last = LastResult(self.work(), None, began_s)
        except Exception as error:  # the page tells of it, and asks again
            problem = " ".join(str(error).split()) or type(error).__name__
            if problem != self.last.problem and not isinstance(error, NavmetricsError | OSError):
                _log.exception("cannot make a part of a page")
            self.last = replace(self.last, problem=problem)
        self.ended_s = time.monotonic()
        took_s = self.ended_s - began_s
        self.rest_s = _REST * took_s if self._rested and took_s > WAIT_S else 0.0


class Background(Generic[T]):
    """Does one job at a time, in a thread that lasts for as long as there are any.

    Work that is `rested` is not done again soon after it took long, whatever has changed.
    """

    def __init__(self, *, rested: bool) -> None:
        self._rested = rested
        self._jobs: dict[Hashable, Job[T]] = {}
        self._lock = threading.Lock()
        self._working = False

    def ask(
        self,
        key: Hashable,
        work: Callable[[], T],
        *,
        keep_s: float,
        version: object = None,
        rank: int = 0,
    ) -> Job[T]:
        """It is done again after `keep_s`, or for another `version`. The lowest rank goes first."""
        now_s = time.monotonic()
        with self._lock:
            job = self._jobs.pop(key) if key in self._jobs else Job(work, rested=self._rested)
            self._jobs[key] = job  # the last to be asked for is the last to be dropped
            if job.idle.is_set() and job.is_due(keep_s, version):
                if now_s - job.asked_s > _WATCHED_S:  # from an earlier visit, and maybe hours old
                    job.last = LastResult()
                job.work, job.version, job.queued_s = work, version, now_s
                job.idle.clear()
                if not self._working:
                    self._working = True
                    threading.Thread(target=self._work, name="site", daemon=True).start()
            job.asked_s, job.rank = now_s, rank
            left = [key for key, own in self._jobs.items() if now_s - own.asked_s > _WATCHED_S]
            for old in left[:-_MOST_UNWATCHED]:
                del self._jobs[old]
        return job

    def _work(self) -> None:
        while True:
            with self._lock:
                waiting = [job for job in self._jobs.values() if not job.idle.is_set()]
                if not waiting:
                    self._working = False
                    return
                job = min(waiting, key=lambda job: (job.rank, job.queued_s))
            if time.monotonic() - job.asked_s < _WATCHED_S:
                job.run()
            job.idle.set()
