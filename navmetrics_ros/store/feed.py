"""Opens the ledger of any SOURCE, afresh each time, so that an outage heals by itself."""

import copy
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.store.ledger import Ledger, StoreLedger
from navmetrics_ros.store.listed import ListedLedger
from navmetrics_ros.store.sources import is_postgres, is_store, load
from navmetrics_ros.store.sqlite import Store


@dataclass
class Feed:
    """A SOURCE with its filters. Files, filters and new scoring settings need every run read."""

    source: str | Path
    settings: Settings = field(default_factory=Settings)
    since: datetime | None = None
    until: datetime | None = None
    labels: Collection[str] = ()
    _listed: ListedLedger | None = field(default=None, init=False, repr=False)

    @contextmanager
    def open(self) -> Iterator[Ledger]:
        with self._database() as database:
            chosen = self.settings.scoring() or self.since or self.until or self.labels
            ahead = isinstance(database, StoreLedger) and database.is_ahead()
            yield database if database and not (chosen or ahead) else self._list(database)

    @contextmanager
    def _database(self) -> Iterator[Ledger | None]:
        if is_postgres(self.source):
            # psycopg2 is optional
            from navmetrics_ros.store.postgres import Database
            from navmetrics_ros.store.postgres_ledger import DatabaseLedger

            with Database(str(self.source)) as database:
                yield DatabaseLedger(database)
        elif is_store(self.source):
            with Store(self.source) as store:
                yield StoreLedger(store)
        else:
            yield None

    def _list(self, database: Ledger | None) -> Ledger:
        presences = database.robots() if database else []
        now_s = database.now_s() if database else time.time()
        version = hash(tuple(presence.version for presence in presences))
        if database is None:
            version = Path(self.source).expanduser().stat().st_mtime_ns
        if self._listed is None or self._listed.version != version:
            runs = load(
                [self.source],
                settings=self.settings,
                since=self.since,
                until=self.until,
                labels=self.labels,
                plots=False,
            )
            listed = ListedLedger(runs, database.times() if database else {}, version)
            listed.pull_back(now_s)
            self._listed = listed
        ledger = copy.copy(self._listed)
        ledger.as_of_s = min(now_s, self.until.timestamp()) if self.until else now_s
        # Today's heartbeats say nothing of an earlier day.
        ledger.presences = presences if ledger.as_of_s == now_s else ()
        return ledger
