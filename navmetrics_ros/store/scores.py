"""A node's tally in memory, so that its scores go on while its store does not."""

from dataclasses import dataclass, field

from navmetrics_ros.core.exclusions import Exclusion, with_spans
from navmetrics_ros.core.jobs import job_key, settle_job
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import tally_of, terms_of
from navmetrics_ros.store.changes import StoreChange
from navmetrics_ros.store.side_file import taken
from navmetrics_ros.store.sqlite import Store

_REVISABLE = 20  # a node revises only its last few runs


@dataclass
class Scores:
    """One robot's and label's tally as the store had it, and the changes since.

    `latest` are the tally's last runs, oldest first. `ids` are the robot's last, in it or not.
    """

    label: str
    recent: int
    store_id: str | None = None
    tally: Tally = field(default_factory=Tally)
    latest: dict[str, Run] = field(default_factory=dict)
    ids: set[str] = field(default_factory=set)
    taken: dict[str, int] = field(default_factory=dict)
    exclusions: list[Exclusion] = field(default_factory=list)

    @classmethod
    def read(cls, store: Store, robot: str, label: str, recent: int) -> "Scores":
        with store.transaction(write=False):
            runs = store.recent(robot, label, max(recent, _REVISABLE))
            runs += store.recent(robot, label, _REVISABLE, scored=False)
            return cls(
                label,
                recent,
                store.meta("store_id"),
                store.tally(robot, label),
                {run.id: run for run in reversed(runs)},
                set(store.last_ids(robot)),
                taken(store),
                store.history().exclusions(),
            )

    def apply(self, change: StoreChange) -> None:
        if change.number <= self.taken.get(change.writer, 0):
            return
        if change.reset == self.label:
            self.tally, self.latest = Tally(), {}
        for run in change.runs:
            self.add(run)

    def add(self, run: Run) -> None:
        before_reset = run.id in self.ids and run.id not in self.latest
        if run.label != self.label or before_reset:
            return
        run = with_spans(run, self.exclusions)
        runs = [run]
        if job := job_key(run):  # only a job's last run earns the fee
            legs = [leg for leg in self.latest.values() if job_key(leg) == job and leg.id != run.id]
            runs = settle_job([*legs[-_REVISABLE:], run])
        for new in runs:
            if old := self.latest.get(new.id):
                self.tally.add(terms_of(old).items(), sign=-1)
            self.tally.add(terms_of(new).items())
            self.latest[new.id] = new
        self.ids.add(run.id)

    def tallies(self) -> tuple[Tally, Tally]:
        """Of all the runs, and of the last few that are scored."""
        scored = [run for run in self.latest.values() if run.scored]
        return self.tally, tally_of(scored[-self.recent :])
