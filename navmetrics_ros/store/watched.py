"""Opens any SOURCE for the SLA monitor, afresh each time, so that an outage heals by itself."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.history import ALL_RUNS, RunFilter
from navmetrics_ros.store.listed_recent import ListedRecentRuns
from navmetrics_ros.store.recent import NotYetError, RecentRuns
from navmetrics_ros.store.sources import is_postgres, is_store, open_history
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.sqlite.recent import SqliteRecentRuns


@dataclass
class WatchedSource:
    """A SOURCE to watch. A file, a filter or new scoring settings put its runs in memory.

    A node's `own` store may be unreadable at first, and its start does not wait for that.
    """

    source: str | Path
    settings: Settings = field(default_factory=Settings)
    where: RunFilter = ALL_RUNS
    own: bool = False
    _opened: bool = field(default=False, init=False, repr=False)
    _listed: ListedRecentRuns | None = field(default=None, init=False, repr=False)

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

    def _list(self, database: RecentRuns | None) -> RecentRuns:
        infos = database.robots() if database else []
        now_s = database.now_s() if database else time.time()
        version = hash(tuple(info.version for info in infos))
        if database is None:
            version = Path(self.source).expanduser().stat().st_mtime_ns
        if self._listed is None or self._listed.version != version:
            with open_history([self.source], self.where, self.settings) as history:
                runs = list(history.runs())
                listed = ListedRecentRuns(runs, history.ends_s([run.id for run in runs]), version)
            listed.pull_back(now_s)
            self._listed = listed
        recent = copy.copy(self._listed)
        recent.as_of_s = min(now_s, self.where.until.timestamp()) if self.where.until else now_s
        # Today's heartbeats say nothing of an earlier day.
        recent.infos = infos if recent.as_of_s == now_s else ()
        return recent
