"""Tells which of a run's events are new, while later readings still change their times."""

from collections import OrderedDict

from navmetrics_ros.core.run import Event, EventKind, Run

_RUNS = 64
_SAME_S = 0.3
_SETTLED_S = 0.7  # until then a near miss may yet get nearer, or turn into a collision


class EventNews:
    """Remembers what was told of the latest runs."""

    def __init__(self) -> None:
        self._told: OrderedDict[str, list[Event]] = OrderedDict()

    def of(self, run: Run, *, finished: bool) -> list[Event]:
        """The events that were not told before, as they stand now."""
        told = self._told.setdefault(run.id, [])
        if len(self._told) > _RUNS:
            self._told.popitem(last=False)
        before, new = list(told), []
        for event in run.events or ():
            age_s = (run.duration_s or 0.0) - event.start_s
            if event.kind == EventKind.NEAR_MISS and not finished and age_s < _SETTLED_S:
                continue
            if known := next((old for old in before if _is_same(old, event)), None):
                before.remove(known)
                told[told.index(known)] = event
            else:
                new.append(event)
        told += new
        return new


def _is_same(a: Event, b: Event) -> bool:
    apart_s = max(a.start_s, b.start_s) - min(a.start_s + a.duration_s, b.start_s + b.duration_s)
    return a.kind == b.kind and apart_s < (5.0 if a.kind == EventKind.NEAR_MISS else _SAME_S)
