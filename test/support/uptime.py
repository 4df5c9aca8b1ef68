"""Heartbeat histories, and a computer whose clock a test sets."""

import time
from contextlib import contextmanager

from navmetrics_ros.store import clock
from navmetrics_ros.store.sources import open_history
from navmetrics_ros.store.sqlite import Store


def uptime_of(source, robot="r1", zero_s=0.0):
    """Its spans in seconds after `zero_s`, or None if it has no history."""
    with open_history([source]) as history:
        found = history.uptime(-1e10, 1e11).get(robot)
    if found is None:
        return None
    assert (found.first_s, found.last_s) == (found.spans[0][0], found.spans[-1][1])
    return [(round(start_s - zero_s), round(end_s - zero_s)) for start_s, end_s in found.spans]


class Computer:
    """A robot's computer. True time is `at_s` after `zero_s`, and its clock is `off_s` ahead."""

    def __init__(self, monkeypatch, path, ago_s):
        self._monkeypatch, self.path, self._true = monkeypatch, path, time.time
        self.zero_s = time.time() - ago_s
        self.at_s = self.off_s = 0.0
        self._boots, self._booted_s = 0, -20.0

    def reboot(self, at_s, off_s=0.0):
        self._boots, self._booted_s, self.at_s, self.off_s = self._boots + 1, at_s - 20, at_s, off_s

    @contextmanager
    def running(self, *, now=False):
        """With `now`, time runs as it truly does."""

        def read_s():
            return (self._true() if now else self.zero_s + self.at_s) + self.off_s

        def boot():
            return f"boot {self._boots}", self.zero_s + self._booted_s + self.off_s

        with self._monkeypatch.context() as patch:
            patch.setattr(time, "time", read_s)
            patch.setattr(clock, "boot", boot)
            yield

    def beat(self, *times_s):
        with self.running(), Store(self.path, create=True) as store, store.transaction():
            for self.at_s in times_s:
                store.heartbeat("r1", time.time())

    def uptime(self, source=None):
        return uptime_of(source or self.path, zero_s=self.zero_s)
