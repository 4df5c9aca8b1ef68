"""The runs and heartbeats in a store's side files, for those who read the store."""

from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.spans import Span, overlap
from navmetrics_ros.core.uptime import Uptime, joined_uptime
from navmetrics_ros.store.changes import ended
from navmetrics_ros.store.history import ALL_RUNS, History, RunFilter
from navmetrics_ros.store.side_file import not_taken, side_files, taken
from navmetrics_ros.store.sqlite import Store, stretches
from navmetrics_ros.store.sqlite.history import is_measuring

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap


class AsideHistory(History):
    """The runs that a store has yet to take, as it would take them.

    Read it before the store, so that a run which moves meanwhile is not missed in both.
    """

    def __init__(self, store: Store, where: RunFilter = ALL_RUNS) -> None:
        super().__init__(where=where)
        self._path, changes = store.path, []
        for file in side_files(store.path):
            found, unreadable = file.read()
            self.unreadable |= unreadable
            if found and is_measuring(found[-1].pid, file.written_s):
                found = [change for change in found if change.checkpoint is None]
            changes += ended(found)
        changes = not_taken(changes, taken(store)) if changes else []
        runs = {run.id: run for change in changes for run in change.runs}
        self._runs = list(filter(None, map(store.as_kept, runs.values())))
        self._maps = {change.grid.id: change.grid for change in changes if change.grid}
        self._spans: dict[str, list[Span]] = {}
        for robot, beats in (change.alive for change in changes if change.alive):
            span = beats.by_clock_now().span
            if not stretches.is_doubtful(store, robot, beats.boot, span[1]):
                self._spans.setdefault(robot, []).append(span)

    def __bool__(self) -> bool:
        return bool(self._runs or self._spans or self.unreadable)

    def uptime(self, since_s: float, until_s: float) -> dict[str, Uptime]:
        asked = [(since_s, until_s)]
        return joined_uptime(
            {robot: Uptime(*span, tuple(overlap([span], asked)))}
            for robot, spans in self._spans.items()
            for span in spans
        )

    def map_for(self, key: Any) -> "OccupancyMap | None":
        return self._maps.get(key)

    def notes(self) -> list[str]:
        note = (
            f"{len(self._runs)} runs were read from {self._path.name}-aside-*; "
            "their node moves them into the store when it can"
        )
        return [note] * bool(self._runs) + super().notes()
