"""Runs from any SOURCE: a store, a PostgreSQL URL, a CSV or a JSON Lines file."""

import logging
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime, timezone, tzinfo
from pathlib import Path

from navmetrics_ros.core.conditions import Conditions
from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import StoreError
from navmetrics_ros.exchange.files import MAGIC, read_runs
from navmetrics_ros.store.aside import AsideHistory
from navmetrics_ros.store.exclusions import HistoryWithSpans
from navmetrics_ros.store.history import ALL_RUNS, History, RunFilter
from navmetrics_ros.store.pruning import Pruned
from navmetrics_ros.store.spool import Spool
from navmetrics_ros.store.sqlite import Store, housekeeping, pruner
from navmetrics_ros.store.sqlite.file import is_open

Source = str | Path
STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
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
    check: bool = True,
) -> Iterator[History]:
    """The runs of `sources`, one for each id, scored again under what `settings` was given.

    Nothing is written to a source. Without `plots`, a file's tracks are not even read.
    With `check`, a condition that no run can meet is an error.
    """
    overrides = settings.scoring() if settings else {}
    columns = settings.table.columns if settings else ()
    # New settings can change an outcome, so the stored one must not decide.
    lasting = tuple(c for c in where.conditions if not (overrides and c.name == "outcome"))
    stored = replace(where, conditions=lasting)
    with ExitStack() as stack:
        opened = [part for source in sources for part in _opened(source, stored, stack)]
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
        if check:
            history.check(where.conditions)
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
    conditions: Conditions = (),
    zone: tzinfo = timezone.utc,
    plots: bool = True,
) -> list[Run]:
    """The runs of `open_history`, in memory."""
    where = RunFilter(since, until, labels or None, conditions, zone)
    with open_history(sources, where, settings, plots=plots) as history:
        return list(history.runs(plots=plots))


def _writable(source: Source) -> Store:
    if not is_store(source):
        raise StoreError(
            f"{source} is neither a store nor a postgresql:// URL; "
            f"make a store of it with: navmetrics export {shlex.quote(str(source))} -o runs.db"
        )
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


def add_span(source: Source, span: Exclusion) -> tuple[int, bool]:
    """Leave a span out of every score. Returns the number that it gets, and whether it is new."""
    if is_postgres(source):
        from navmetrics_ros.store.postgres import database
        from navmetrics_ros.store.postgres import housekeeping as in_database

        with database.Database(str(source)) as opened:
            return in_database.add_span(opened, span)
    with _writable(source) as store:
        return housekeeping.add_span(store, span)


def remove_spans(source: Source, spans: Sequence[Exclusion]) -> None:
    """Undo some of the source's own spans."""
    if is_postgres(source):
        from navmetrics_ros.store.postgres import database
        from navmetrics_ros.store.postgres import housekeeping as in_database

        with database.Database(str(source)) as opened:
            in_database.remove_spans(opened, spans)
    else:
        with _writable(source) as store:
            housekeeping.remove_spans(store, spans)


@contextmanager
def stored_history(source: Source, zone: tzinfo = timezone.utc) -> Iterator[HistoryWithSpans]:
    """All the runs that a store or a database has saved."""
    if is_postgres(source):
        from navmetrics_ros.store.postgres.history import postgres_history

        with postgres_history(str(source), RunFilter(zone=zone)) as history:
            yield history
    else:
        with _writable(source) as store:
            yield store.history(RunFilter(zone=zone))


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
