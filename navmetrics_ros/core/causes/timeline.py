"""A run's pose, speed and clearance against time, thinned for storing."""

import math
from collections.abc import Sequence

import numpy as np

from navmetrics_ros.core.causes.account import Trace
from navmetrics_ros.core.causes.hazards import Clearance
from navmetrics_ros.core.filters import Signal
from navmetrics_ros.core.run import Event

_EVERY_S, _USUAL = 0.25, 70
_LONG_EVERY_S, MOST = 5.0, 500
_MOST_EVENTS = 50


def timeline_of(
    trace: Trace, clearance: Clearance | None, events: Sequence[Event]
) -> dict[str, tuple[float | None, ...]]:
    """Evenly spaced, and at the costliest events' edges. A clearance is the least near its time."""
    duration_s = trace.edges_s[-1]
    count = max(min(_USUAL, duration_s / _EVERY_S), min(MOST, duration_s / _LONG_EVERY_S))
    costliest = sorted(events, key=lambda event: -(event.lost_s or 0.0))[:_MOST_EVENTS]
    marks_s = [e.start_s + share * e.duration_s for e in costliest for share in (0, 1)]
    wanted_s = np.append(np.linspace(0.0, duration_s, 2 + int(count)), marks_s)
    at = np.unique(np.minimum(np.searchsorted(trace.edges_s, wanted_s), len(trace.edges_s) - 1))
    times_s, steps = trace.edges_s[at], len(trace.speed_m_s)
    # The slower side of an edge, so that a stop reads zero from end to end.
    speed = np.minimum(
        trace.speed_m_s[np.maximum(at - 1, 0)], trace.speed_m_s[np.minimum(at, steps - 1)]
    )
    unplaced = 0.0 if trace.placed else math.nan
    return {
        "time_s": _rounded(times_s, 2),
        "x": _rounded(trace.place[at].real + unplaced, 2),
        "y": _rounded(trace.place[at].imag + unplaced, 2),
        "yaw": _rounded(
            ((trace.yaw + trace.map_yaw)[at] + math.pi) % math.tau - math.pi + unplaced, 2
        ),
        "speed_m_s": _rounded(speed + (math.nan if trace.stopped is None else 0.0), 2),
        "clearance_m": _rounded(_least(clearance, times_s), 2),
    }


def _least(clearance: Clearance | None, times_s: Signal) -> Signal:
    if clearance is None:
        return times_s * math.nan
    before = np.maximum(0, np.searchsorted(clearance.times_s, times_s, side="right") - 1)
    least: Signal = clearance.metres[before]
    nearest = np.searchsorted((times_s[1:] + times_s[:-1]) / 2, clearance.times_s)
    np.minimum.at(least, nearest, clearance.metres)
    return least


def _rounded(values: Signal, digits: int) -> tuple[float | None, ...]:
    return tuple(v + 0.0 if math.isfinite(v) else None for v in values.round(digits).tolist())
