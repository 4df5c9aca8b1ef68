"""Opens any SOURCE for the SLA monitor, afresh each time, so that an outage heals by itself."""

import copy
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from navmetrics_ros.core.conditions import Condition
from navmetrics_ros.core.groups import UNGROUPED, Grouping
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import NoSuchRunsError, StoreError
from navmetrics_ros.exchange.files import read_runs
from navmetrics_ros.store.followed import FollowedRuns
from navmetrics_ros.store.history import ALL_RUNS, History, RunFilter
from navmetrics_ros.store.listed_recent import ListedRecentRuns
from navmetrics_ros.store.recent import NotYetError, RecentRuns
from navmetrics_ros.store.sources import is_postgres, is_store, open_history
from navmetrics_ros.store.spool import Spool
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.sqlite.recent import SqliteRecentRuns

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap

_log = logging.getLogger(__name__)


@dataclass
class WatchedSource:
    """A SOURCE to watch. A file, a filter or new scoring settings put its runs in memory.

    A node's `own` store may be unreadable at first, and its start does not wait for that.
    A `followed` one is opened again and again, and may yet get the runs that `where` asks for.
    """

    source: str | Path
    settings: Settings = field(default_factory=Settings)
    where: RunFilter = ALL_RUNS
    own: bool = False
    followed: bool = False
    _opened: bool = field(default=False, init=False, repr=False)
    _listed: ListedRecentRuns | None = field(default=None, init=False, repr=False)
    _runs: FollowedRuns | None = field(default=None, init=False, repr=False)
    _members: set[str] = field(default_factory=set, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @property
    def is_database(self) -> bool:
        """A store or PostgreSQL, and not a file of runs."""
        return is_postgres(self.source) or is_store(self.source)

    @contextmanager
    def open(self) -> Iterator[RecentRuns]:
        try:
            with self._database() as database:
                chosen = self.settings.scoring() or self.where != ALL_RUNS
                ahead = isinstance(database, SqliteRecentRuns) and database.is_ahead()
                yield database if database and not (chosen or ahead) else self._list(database)
        except StoreError as error:
            if self.own:
                raise NotYetError(str(error)) from error
            raise

    def listed(self, by: Grouping) -> ListedRecentRuns:
        """Its runs in memory, once the names to group them `by` are checked."""
        with self._database() as database:
            return self._list(database, by)

    @contextmanager
    def history(self, where: RunFilter, *, drawing: str | None = None) -> Iterator[History]:
        """As from `open_history`, unchecked, except that a file may end in half a line.

        For `drawing` the run with that id, a file gives only it, with its plots, and the jobs.
        """
        if self.is_database:
            with open_history([self.source], where, self.settings, check=False) as history:
                yield history
            return
        path, columns = Path(self.source).expanduser(), self.settings.table.columns
        with closing(Spool(where, self.settings.scoring())) as spool:

            def on_cut(number: int) -> None:
                spool.unreadable[f"at the end of {path.name}"] = f"line {number} is half written"

            runs = read_runs(path, plots=drawing is not None, columns=columns, on_cut=on_cut)
            spool.add(run for run in runs if drawing in (None, run.id) or run.job)
            spool.settle_jobs()
            with open_history([spool], where, check=False) as history:
                yield history

    def has_ended(self, now_s: float) -> bool:
        """Whether the filter ends by then, so that a state is that of its end and not of today."""
        return self.where.until is not None and self.where.until.timestamp() <= now_s

    def of_robot(self, robot: str) -> RunFilter:
        """The filter, narrowed to one robot."""
        return replace(
            self.where, conditions=(*self.where.conditions, Condition("robot", (robot,)))
        )

    def drawn(self, run_id: str) -> "tuple[Run, OccupancyMap | None] | None":
        """A run with its plots, and its map. None unless there is one that passes the filter."""
        where = self.where
        if self.settings.scoring() and self.is_database:
            with open_history([self.source]) as stored:  # score one robot's runs again, not all
                robots = [run.robot for run, _ in stored.find([run_id])]
            if not robots:
                return None
            where = self.of_robot(robots[0])
        with self.history(where, drawing=run_id) as history:
            for run in history.drawn(list(history.with_ids([run_id]))):
                key = history.map_key(run)
                return run, history.map_for(key) if key else None
        return None

    @contextmanager
    def _database(self) -> Iterator[RecentRuns | None]:
        if is_postgres(self.source):
            # psycopg2 is optional
            from navmetrics_ros.store.postgres.database import Database
            from navmetrics_ros.store.postgres.recent import PostgresRecentRuns

            with Database(str(self.source)) as database:
                yield PostgresRecentRuns(database)
        elif self.own or is_store(self.source):
            starting, self._opened = self.own and not self._opened, True
            with Store(self.source, wait_s=0.1 if starting else 10.0) as store:
                yield SqliteRecentRuns(store)
        else:
            yield None

    def _list(self, database: RecentRuns | None, by: Grouping = UNGROUPED) -> ListedRecentRuns:
        infos = database.robots() if database else []
        now_s = database.now_s() if database else time.time()
        version = hash(tuple(info.version for info in infos))
        if database is None:
            file = Path(self.source).expanduser().stat()
            version = hash((file.st_mtime_ns, file.st_size))  # two writes may share a clock tick
        with self._lock:  # a robot's page is made in another thread
            if self._listed is None or self._listed.version != version:
                runs = self._read(database, by)
                self._listed = ListedRecentRuns(runs.runs.values(), runs.ends_s, version)
                self._listed.pull_back(now_s)
            recent = copy.copy(self._listed)
        if database:
            recent.open_history = lambda: open_history([self.source])
        recent.as_of_s = min(now_s, self.where.until.timestamp()) if self.where.until else now_s
        # Today's heartbeats say nothing of an earlier day.
        recent.infos = infos if recent.as_of_s == now_s else ()
        if recent.as_of_s < now_s:
            recent.end_at(recent.as_of_s)
        if not self.where.conditions:
            return recent
        named = {info.robot for info in infos if self.where.is_met_by_robot(info.robot)}
        by_name = all(condition.name == "robot" for condition in self.where.conditions)
        return recent.only(self.where.is_met_by, named if by_name else self._members)

    def _read(self, database: RecentRuns | None, by: Grouping) -> FollowedRuns:
        if database and self._runs:
            self._runs.update(database)
            return self._runs
        # Where no heartbeats count, the runs that a condition leaves out are signs of life.
        beating = database and not self.where.until
        where = self.where if beating else replace(self.where, conditions=())
        # Under new settings, one changed run may settle its whole job anew.
        follow = database if self.followed and not self.settings.scoring() else None
        runs = FollowedRuns(where, follow)
        with self.history(where) as history:
            if self._listed is None:
                self._check(history, by)
            runs.load(history)
        if where.conditions and where.since:  # a robot with no run since then may be silent
            ever = replace(where, since=None)
            with self.history(ever) as history:
                self._members = set(history.tallies_by("robot"))
        self._runs = runs if follow else None
        return runs

    def _check(self, history: History, by: Grouping) -> None:
        try:
            history.check(self.where.conditions)
        except NoSuchRunsError as error:
            if not self.followed:
                raise
            _log.warning("so far, %s", error)
        history.check_grouping(by)
