"""Notices when the whole process stood still, as it does on a computer that swaps."""

import time
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

_LATE_TICK_S = 0.7
_HOLE_NS = 500_000_000
_BURST_NS = 500_000_000  # what the sockets held is taken in at once
# What they dropped is sent again at a later heartbeat, and all behind it on its topic waits for it.
_RESENT_NS, _SLOW_NS = 8_000_000_000, 300_000_000


class Hole(NamedTuple):
    """A time in which not even DDS was receiving."""

    begin_ns: int
    end_ns: int

    @property
    def seconds(self) -> float:
        return (self.end_ns - self.begin_ns) * 1e-9

    def held_up(self, at_ns: int, sent_ns: int) -> bool:
        """Whether a message may have been delayed by it. A sender's clock may be ahead of ours."""
        since_ns = at_ns - self.end_ns
        return 0 <= since_ns < (_RESENT_NS if at_ns - sent_ns > _SLOW_NS else _BURST_NS)


class StallWatch:
    """A late tick alone loses nothing: DDS has threads of its own, and notes when it received."""

    def __init__(self) -> None:
        self.last: Hole | None = None
        self._ticked_s = time.monotonic()
        self._gap_s = 0.0

    def tick(self) -> None:
        now_s = time.monotonic()
        self._gap_s, self._ticked_s = now_s - self._ticked_s, now_s

    def find(self, before_ns: int, received_ns: Iterable[int], after_ns: int) -> Hole | None:
        """The stall between the last two ticks, if there was one."""
        if self._gap_s < _LATE_TICK_S:
            return None
        times = sorted((before_ns, after_ns, *(t for t in received_ns if t > before_ns)))
        begin_ns, end_ns = max(pairwise(times), key=lambda pair: pair[1] - pair[0])
        begin_ns = max(begin_ns, end_ns - round(self._gap_s * 1e9))  # the date may have been set
        if end_ns - begin_ns < _HOLE_NS:
            return None
        self.last = Hole(begin_ns, end_ns)
        return self.last
