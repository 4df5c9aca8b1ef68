"""Excluding runs from the scores, and forgetting targets, in a store's file."""

from collections.abc import Sequence

from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.exclusions import COLUMNS, span_row, started_within
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.pruning import check_known
from navmetrics_ros.store.records import marks, parsed
from navmetrics_ros.store.sqlite.history import RECORD
from navmetrics_ros.store.sqlite.store import Store


def exclude(store: Store, ids: Sequence[str], reason: str | None) -> None:
    """Leave runs out of every score, or with no reason count them again."""
    check_known(ids, [run_id for run_id in ids if store.get(run_id)], store.path)
    store.upgrade()
    with store.transaction():
        runs = list(filter(None, map(store.get, ids)))
        for run in runs:
            store.query("DELETE FROM exclusions WHERE id = ?", run.id)
            if reason:
                store.query("INSERT INTO exclusions VALUES (?, ?)", run.id, reason)
        store.save(with_exclusion(run, reason) for run in runs)


def add_span(store: Store, span: Exclusion) -> tuple[int, bool]:
    """Returns its number, and whether it is new."""
    store.upgrade()
    with store.transaction():
        if known := span.among(store.history().exclusions()):
            return known.number, False
        row = span_row(span)
        store.query(f"INSERT INTO excluded_spans ({COLUMNS}) VALUES ({marks(row)})", *row)
        number = store.value("SELECT last_insert_rowid()")
        _save_again(store, span)
    return number, True


def remove_spans(store: Store, spans: Sequence[Exclusion]) -> None:
    store.upgrade()
    with store.transaction():
        for span in spans:
            store.query("DELETE FROM excluded_spans WHERE number = ?", span.number)
            _save_again(store, span)


def _save_again(store: Store, span: Exclusion) -> None:
    """Saving applies the spans that there are now."""
    store.expect_many()
    inside = store.query(f"SELECT n FROM terms WHERE {started_within(span)} ORDER BY +n")
    for page in pages(n for (n,) in inside):
        rows = store.query(f"SELECT {RECORD} FROM runs WHERE n IN ({marks(page)})", *page)
        runs = (parsed(record) for (record,) in rows)
        store.save(run for run in runs if isinstance(run, Run) and span.covers(run))


def forget_target(store: Store, target: str) -> None:
    """Stop keeping runs for a database or a monitor that is gone."""
    if target not in (known := targets(store)):
        raise StoreError(f"no such target; the store has: {', '.join(known) or 'none'}")
    store.upgrade()
    with store.transaction():
        for table in ("forwards", "held"):
            store.query(f"DELETE FROM {table} WHERE target = ?", target)


def targets(store: Store) -> tuple[str, ...]:
    return tuple(name for (name,) in store.query("SELECT DISTINCT target FROM forwards ORDER BY 1"))
