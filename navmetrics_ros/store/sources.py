"""Runs from any SOURCE: a store, a PostgreSQL URL, a CSV or a JSON Lines file."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import StoreError
from navmetrics_ros.exchange.files import read_runs
from navmetrics_ros.store.sqlite import MAGIC, Store

if TYPE_CHECKING:
    from navmetrics_ros.store.postgres import Database


def is_postgres(source: str | Path) -> bool:
    return str(source).startswith(("postgresql://", "postgres://"))


def is_store(source: str | Path) -> bool:
    if is_postgres(source):
        return False
    if "://" in str(source) or "password=" in str(source):  # not repeated: it may hold a password
        raise StoreError("a URL must start with postgresql://")
    try:
        with Path(source).expanduser().open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError as error:
        raise StoreError(f"cannot read {source}: {error.strerror}") from error


def opened(source: str | Path) -> "Store | Database":
    """A source that can be changed."""
    if is_postgres(source):
        from navmetrics_ros.store.postgres import Database  # psycopg2 is optional

        return Database(str(source))
    if not is_store(source):
        raise StoreError(f"{source} is neither a store nor a postgresql:// URL")
    return Store(source)


def _read(source: str | Path, plots: bool) -> Iterator[Run]:
    if is_postgres(source):
        from navmetrics_ros.store.postgres import read_postgres  # psycopg2 is optional

        yield from read_postgres(str(source), plots=plots)
    elif is_store(source):
        with Store(source) as store:
            yield from store.runs(plots=plots)
    else:
        yield from read_runs(Path(source).expanduser(), plots=plots)


def load(
    sources: Iterable[str | Path],
    *,
    settings: Settings | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    labels: Collection[str] = (),
    plots: bool = True,
) -> list[Run]:
    """The runs of `sources`, one for each id, scored again under what `settings` was given."""
    overrides = settings.scoring() if settings else {}
    latest = {run.id: run for source in sources for run in _read(source, plots)}
    runs = [run for run in latest.values() if not labels or run.label in labels]
    runs = settle_jobs(score(run, overrides) if overrides else run for run in runs)
    if since is None and until is None:
        return runs
    if undated := sum(run.started_at is None for run in runs):
        raise StoreError(f"cannot filter by time: {undated} runs have no started_at")
    return [
        run
        for run in runs
        if run.started_at
        and (since is None or run.started_at >= since)
        and (until is None or run.started_at < until)
    ]
