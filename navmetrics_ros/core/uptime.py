"""When a robot was up, by its heartbeats."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from navmetrics_ros.core.spans import Span, merged

HEARTBEAT_S = 30.0
# A heartbeat covers the time until the next, if that is at most this late. The last one before
# a silence covers this long.
GRACE_S = 30.0


class Uptime(NamedTuple):
    """A robot's heartbeat history, on its source's clock."""

    # When the history begins. Nothing is known of the time before.
    first_s: float
    # When the last grace ends. Later time is down, unless the robot is yet to report it.
    last_s: float
    # The times that heartbeats and their grace cover: in order, apart, and cut to what was asked.
    spans: tuple[Span, ...]


def joined_uptime(sources: Iterable[Mapping[str, Uptime]]) -> dict[str, Uptime]:
    """A robot was up when any of the sources says so."""
    found: dict[str, Uptime] = {}
    for source in sources:
        for robot, new in source.items():
            old = found.get(robot, new)
            spans = tuple(merged((*old.spans, *new.spans)))
            found[robot] = Uptime(min(old.first_s, new.first_s), max(old.last_s, new.last_s), spans)
    return found
