"""The runs in a store's side files, for those who read the store."""

from typing import TYPE_CHECKING, Any

from navmetrics_ros.store.changes import ended
from navmetrics_ros.store.history import ALL_RUNS, History, RunFilter
from navmetrics_ros.store.side_file import not_taken, side_files, taken
from navmetrics_ros.store.sqlite import Store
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

    def __bool__(self) -> bool:
        return bool(self._runs or self.unreadable)

    def map_for(self, key: Any) -> "OccupancyMap | None":
        return self._maps.get(key)

    def notes(self) -> list[str]:
        note = (
            f"{len(self._runs)} runs were read from {self._path.name}-aside-*; "
            "their node moves them into the store when it can"
        )
        return [note] * bool(self._runs) + super().notes()
