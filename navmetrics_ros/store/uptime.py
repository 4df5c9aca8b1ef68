"""Heartbeat histories, as both databases keep them: a row for each unbroken stretch."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from navmetrics_ros.core.spans import Span, merged, overlap
from navmetrics_ros.core.uptime import GRACE_S, HEARTBEAT_S, Uptime
from navmetrics_ros.store import clock

_DRIFT = 1e-4  # of a poor quartz: 9 s a day


class Beats(NamedTuple):
    """An unbroken series of heartbeats, in seconds since a boot, which no setting of the clock
    changes. `booted_s` is when that boot began, by the clock at the last of them."""

    boot: str
    booted_s: float
    first_s: float
    last_s: float

    @classmethod
    def at(cls, moment_s: float) -> "Beats":
        boot, booted_s = clock.boot()
        return cls(boot, booted_s, moment_s - booted_s, moment_s - booted_s)

    def with_another(self) -> "Beats":
        """With a heartbeat now. After a silence, as of a suspended process, it stands alone."""
        new = self.at(time.time())
        unbroken = 0 <= new.last_s - self.last_s <= HEARTBEAT_S + GRACE_S
        return new._replace(first_s=self.first_s) if unbroken else new

    def by_clock_now(self) -> "Beats":
        boot, booted_s = clock.boot()
        return self._replace(booted_s=booted_s) if boot == self.boot else self

    @property
    def alive_s(self) -> float:
        return self.booted_s + self.last_s

    @property
    def span(self) -> Span:
        return round(self.booted_s + self.first_s, 3), round(self.alive_s + GRACE_S, 3)


class Stretch(NamedTuple):
    """A stretch on its way to another store. Its `id` stays the same as it grows.

    Only one of the sender's present boot is sure to be by the clock that it has now. One whose
    clock was never set has no start.
    """

    id: int
    start_s: float | None
    length_s: float
    this_boot: bool


class UptimePage(NamedTuple):
    """A robot's stretches that changed, up to change number `upto`."""

    stretches: list[Stretch]
    upto: int


def placed(stretch: Stretch, known: Span | None, *, theirs_s: float, ours_s: float) -> Span | None:
    """Where a stretch lies on our clock, given what both clocks read now. None if that is no news.

    One that is `known` keeps its start, since each reading of the other clock differs a little.
    """
    start_s, length_s = stretch.start_s, stretch.length_s
    # What lies ahead of the sender's clock is from before a boot that lost the time.
    by_their_clock = start_s is not None and start_s <= theirs_s + clock.SLACK_S
    if start_s is not None and by_their_clock and abs(ours_s - theirs_s) > clock.JITTER_S:
        start_s += ours_s - theirs_s
    if known and not stretch.this_boot:
        start_s = known[0]
    if start_s is None or start_s > ours_s + clock.JITTER_S or start_s < clock.EARLIEST_S < ours_s:
        return None
    end_s = min(start_s + length_s, ours_s + GRACE_S)
    if known and abs(start_s - known[0]) <= clock.SLACK_S + _DRIFT * length_s:
        return (known[0], end_s) if end_s > known[1] + 1e-3 else None
    return start_s, end_s


def read_uptime(
    rows: Callable[[str, Sequence[object]], Iterable[Any]],
    table: str,
    since_s: float,
    until_s: float,
) -> dict[str, Uptime]:
    """`rows` runs a query whose values are marked by `?`."""
    spans: dict[str, list[Span]] = defaultdict(list)
    inside = f"SELECT robot, start_s, end_s FROM {table} WHERE end_s > ? AND start_s < ?"
    for robot, start_s, end_s in rows(inside, [since_s, until_s]):
        spans[robot].append((start_s, end_s))
    ends = f"SELECT robot, min(start_s), max(end_s) FROM {table} GROUP BY robot"
    return {
        robot: Uptime(first_s, last_s, tuple(overlap(merged(spans[robot]), [(since_s, until_s)])))
        for robot, first_s, last_s in rows(ends, [])
    }
