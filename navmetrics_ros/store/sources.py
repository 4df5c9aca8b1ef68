"""Runs from any SOURCE: a store, a PostgreSQL URL, a CSV or a JSON Lines file."""

import logging
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain
from pathlib import Path

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import StoreError
from navmetrics_ros.exchange.files import MAGIC, read_runs
from navmetrics_ros.store.aside import AsideHistory
from navmetrics_ros.store.history import ALL_RUNS, History, RunFilter, pages
from navmetrics_ros.store.pruning import Pruned
from navmetrics_ros.store.spool import Spool
from navmetrics_ros.store.sqlite import Store, housekeeping, pruner
from navmetrics_ros.store.sqlite.file import is_open
from navmetrics_ros.store.sqlite.writer import Relayed

Source = str | Path
STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_IMPORTED_AT_ONCE = 2000
_log = logging.getLogger(__name__)


def is_postgres(source: Source) -> bool:
    return str(source).startswith(("postgresql://", "postgres://"))


def is_store(source: Source) -> bool:
    if is_postgres(source):
        return False
    if "://" in str(source) or "password=" in str(source):  # not repeated: it may hold a password
        raise StoreError("a URL must start with postgresql://")
    if is_open(Path(source).expanduser()):
        return True
    try:
        with Path(source).expanduser().open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError as error:
        raise StoreError(f"cannot read {source}: {error.strerror}") from error


@contextmanager
def open_history(
    sources: Iterable[Source | History],
    where: RunFilter = ALL_RUNS,
    settings: Settings | None = None,
    *,
    plots: bool = False,
) -> Iterator[History]:
    """The runs of `sources`, one for each id, scored again under what `settings` was given.

    Nothing is written to a source. Without `plots`, a file's tracks are not even read.
    """
    overrides = settings.scoring() if settings else {}
    columns = settings.table.columns if settings else ()
    with ExitStack() as stack:
        opened = [part for source in sources for part in _opened(source, where, stack)]
        if len(opened) == 1 and isinstance(opened[0], History) and not overrides:
            history = opened[0]
        else:  # only one database alone has its jobs settled and its ids unique
            history = stack.enter_context(closing(Spool(where, overrides)))
            for source in opened:
                history.add(
                    source
                    if isinstance(source, History)
                    else read_runs(source, plots=plots, columns=columns)
                )
            history.settle_jobs()
        yield history
        for note in history.notes():
            _log.warning("%s", note)


def _opened(
    source: Source | History, where: RunFilter, stack: ExitStack
) -> Sequence[History | Path]:
    if isinstance(source, History):
        return [source]
    if is_postgres(source):
        from navmetrics_ros.store.postgres.history import postgres_history

        return [stack.enter_context(postgres_history(str(source), where))]
    if is_store(source):
        store = stack.enter_context(Store(source))
        aside = AsideHistory(store, where)
        return [store.history(where), aside] if aside else [store.history(where)]
    return [Path(source).expanduser()]


def load(
    sources: Iterable[Source],
    *,
    settings: Settings | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    labels: Collection[str] = (),
    plots: bool = True,
) -> list[Run]:
    """The runs of `open_history`, in memory."""
    where = RunFilter(since, until, labels or None)
    with open_history(sources, where, settings, plots=plots) as history:
        return list(history.runs(plots=plots))


def import_runs(history: History, path: Path) -> tuple[int, int]:
    """Add runs and their maps to a store. Returns how many it took, and how many it had pruned."""
    count, pruned, batches = 0, 0, pages(history.runs(plots=True), _IMPORTED_AT_ONCE)
    first = next(batches, [])  # a source that fails at once leaves no store behind
    with Store(path, create=True) as store:

        @cache
        def saved_map_id(key: Hashable) -> str | None:
            if grid := history.map_for(key):
                store.save_map(grid)
            return grid.id if grid else None

        store.expect_many()
        for page in chain([first], batches):
            ends_s = history.ends_s([run.id for run in page])
            with store.transaction():
                runs = [run for run in page if not store.was_pruned(run.id)]
                for index, run in enumerate(runs):
                    if (key := history.map_key(run)) and saved_map_id(key) and not run.map_id:
                        runs[index] = replace(run, map_id=saved_map_id(key))
                store.save(runs, relayed={key: Relayed(at, None) for key, at in ends_s.items()})
            count, pruned = count + len(runs), pruned + len(page) - len(runs)
    return count, pruned


def _writable(source: Source) -> Store:
    if not is_store(source):
        raise StoreError(f"{source} is neither a store nor a postgresql:// URL")
    return Store(source)


def exclude(source: Source, ids: Sequence[str], reason: str | None) -> None:
    """Leave runs out of every score, or with no reason count them again."""
    if is_postgres(source):
        from navmetrics_ros.store.postgres import database
        from navmetrics_ros.store.postgres import housekeeping as in_database

        with database.Database(str(source)) as opened:
            in_database.exclude(opened, ids, reason)
    else:
        with _writable(source) as store:
            housekeeping.exclude(store, ids, reason)


def prune(
    source: Source,
    *,
    runs_s: float,
    tracks_s: float,
    dry_run: bool,
    standalone: bool,
    forget: str | None,
) -> Pruned:
    """Delete the runs and the tracks that ended before these times."""
    if is_postgres(source):
        from navmetrics_ros.store.postgres import database
        from navmetrics_ros.store.postgres import housekeeping as in_database

        with database.Database(str(source)) as opened:
            return in_database.prune(opened, runs_s=runs_s, tracks_s=tracks_s, dry_run=dry_run)
    with _writable(source) as store:
        if forget:
            housekeeping.forget_target(store, forget)
        return pruner.prune(
            store, runs_s=runs_s, tracks_s=tracks_s, standalone=standalone, dry_run=dry_run
        )
