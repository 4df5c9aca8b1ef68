"""Excluding runs from the scores, and forgetting targets, in a store's file."""

from collections.abc import Sequence

from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.pruning import check_known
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
