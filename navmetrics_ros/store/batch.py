"""One transaction of a node on its store."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from navmetrics_ros.core.run import Run
from navmetrics_ros.store.changes import StoreChange
from navmetrics_ros.store.scores import Scores
from navmetrics_ros.store.side_file import forget_gone_writers, not_taken, note_taken, taken
from navmetrics_ros.store.sqlite import Store


class Written(NamedTuple):
    """The runs that a batch changed, the goals that were `counted` before it, and fresh scores."""

    runs: list[Run]
    counted: set[str]
    scores: Scores | None


@dataclass(frozen=True)
class Batch:
    """Changes in their order, and what a node asks of its store meanwhile.

    The store may already have a run for any of `goals`. The `first` batch saves what the robot's
    last node left open.
    """

    robot: str
    label: str
    recent: int
    changes: Sequence[StoreChange]
    goals: Collection[str]
    first: bool

    def write(self, store: Store) -> Written:
        with store.transaction():
            saved = []
            if self.first:
                saved = store.recover(self.robot)
                forget_gone_writers(store)
            counted = set(filter(store.has_had, self.goals))
            changes = not_taken(self.changes, taken(store)) if self.changes else []
            for change in changes:
                saved += self._write(store, change, counted)
            note_taken(store, changes)
            scores = None
            if self.first or any(c.runs or c.reset is not None for c in self.changes):
                scores = Scores.read(store, self.robot, self.label, self.recent)
        return Written(list({run.id: run for run in saved}.values()), counted, scores)

    def _write(self, store: Store, change: StoreChange, counted: Collection[str]) -> list[Run]:
        if change.alive:
            store.add_beats(*change.alive)
        if change.grid:
            store.save_map(change.grid)
        if change.checkpoint is not None:
            store.checkpoint(self.robot, [r for r in change.checkpoint if r.id not in counted])
        if change.reset is not None:
            store.reset_tally(self.robot, change.reset)
        runs = [run for run in change.runs if run.id not in counted]
        return store.save(runs) if runs else []
