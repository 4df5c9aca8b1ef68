"""The runs that pass a filter, in memory, kept up to date by reading only those that changed."""

import logging

from navmetrics_ros.core.run import Run
from navmetrics_ros.store.history import History, RunFilter
from navmetrics_ros.store.recent import RecentRuns

_ALL = 1 << 62
_log = logging.getLogger(__name__)


class FollowedRuns:
    """`runs` and `ends_s` go by id.

    To `update` it later, make it with the `database` before the history to `load` is opened: a run
    that lands in between is then read again, and not missed.
    """

    def __init__(self, where: RunFilter, database: RecentRuns | None = None) -> None:
        self.runs: dict[str, Run] = {}
        self.ends_s: dict[str, float] = {}
        self._where = where
        # For each robot, its version, and that of each of its runs, whether it passes or not.
        self._seen: dict[str, tuple[object, dict[str, object]]] = {}
        if database:
            for info in database.robots():
                entries = database.latest(info.robot, _ALL)
                self._seen[info.robot] = info.version, {e.id: e.version for e in entries}

    def load(self, history: History) -> None:
        self.runs = {run.id: run for run in history.runs()}
        self.ends_s = history.ends_s(list(self.runs))

    def update(self, database: RecentRuns) -> None:
        """Changes nothing if the database fails halfway."""
        seen, changed = {}, []
        for info in database.robots():
            seen[info.robot] = version, known = self._seen.get(info.robot, (object(), {}))
            if version != info.version:
                entries = database.latest(info.robot, _ALL)
                changed += [e for e in entries if e.id not in known or known[e.id] != e.version]
                seen[info.robot] = info.version, {e.id: e.version for e in entries}
        read = []
        for entry, run in database.read(changed):
            if isinstance(run, Run):
                read.append(run)
            else:
                _log.warning("left out the unreadable run %r: %s", entry.id[:100], run)
        passing = {run.id: run for run in History(read, self._where).runs()}
        stale = {entry.id for entry in changed}
        for robot, (_, known) in self._seen.items():
            if (now := seen.get(robot, (None, {}))[1]) is not known:
                stale |= known.keys() - now.keys()
        for run_id in stale:
            self.runs.pop(run_id, None)
            self.ends_s.pop(run_id, None)
        self.runs |= passing
        self.ends_s |= {entry.id: entry.ended_s for entry in changed if entry.id in passing}
        self._seen = seen
