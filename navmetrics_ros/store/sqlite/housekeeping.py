"""Excluding runs from the scores, and pruning old ones, in a store's file."""

from collections.abc import Sequence

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.pruning import SAME_JOB, Pruned, check_known
from navmetrics_ros.store.records import parsed
from navmetrics_ros.store.sqlite.history import RECORD
from navmetrics_ros.store.sqlite.store import Store
from navmetrics_ros.store.sqlite.writer import RunWriter

_PAGE = 200
_UNSYNCED = """(EXISTS (SELECT 1 FROM refusals WHERE robot = {0}.robot AND id = {0}.id)
    OR EXISTS (SELECT 1 FROM held WHERE id = {0}.id)
    OR EXISTS (SELECT 1 FROM forwards t WHERE t.robot IN ('', {0}.robot) AND {0}.change > coalesce(
        (SELECT change FROM forwards WHERE target = t.target AND robot = {0}.robot), 0))
    OR NOT (?2 OR EXISTS (SELECT 1 FROM forwards WHERE robot IN ('', {0}.robot))))"""
_UNUSED_MAPS = (
    """DELETE FROM maps_by_id WHERE id NOT IN (SELECT map_id FROM terms WHERE map_id NOTNULL)"""
)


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
    if target not in (targets := _targets(store)):
        raise StoreError(f"no such target; the store has: {', '.join(targets) or 'none'}")
    store.upgrade()
    with store.transaction():
        for table in ("forwards", "held"):
            store.query(f"DELETE FROM {table} WHERE target = ?", target)


def _targets(store: Store) -> tuple[str, ...]:
    return tuple(name for (name,) in store.query("SELECT DISTINCT target FROM forwards ORDER BY 1"))


def prune(
    store: Store, *, runs_s: float, tracks_s: float, standalone: bool, dry_run: bool
) -> Pruned:
    """Delete the runs and tracks from before these times that every target has confirmed.

    With `standalone`, a store that has no target is pruned too. An unreadable run is kept.
    """
    if not dry_run:
        store.upgrade()
        store.follow_clock()
    before_s, unreadable = max(runs_s, tracks_s), {}
    for n in list(store.outdated()):
        sql = f"SELECT id, {RECORD} FROM runs WHERE n = ? AND ended_s < ?"
        for run_id, record in store.query(sql, n, before_s):
            if not isinstance(run := parsed(record), Run):
                unreadable[n] = run_id, str(run)
    kept = f"({{0}}.n IN ({', '.join(map(str, unreadable))}) OR {_UNSYNCED})"
    old = f"ended_s < ?1 AND NOT {kept.format('runs')}"
    # A job goes whole or not at all: its fee and its deadline span its runs.
    old_runs = (
        f"{old} AND NOT EXISTS (SELECT 1 FROM runs leg "
        f"WHERE {SAME_JOB} AND (leg.ended_s >= ?1 OR {kept.format('leg')}))"
    )
    old_tracks = f"{old} AND plots IS NOT NULL"

    def numbers(where: str, before_s: float, among: Sequence[int] = ()) -> list[int]:
        where += f" AND n IN ({', '.join(map(str, among))})" if among else ""
        sql = f"SELECT n FROM runs WHERE {where} ORDER BY robot, label, job, n"
        return [n for (n,) in store.query(sql, before_s, standalone)]

    runs = numbers(old_runs, runs_s)
    tracks = sorted(set(numbers(old_tracks, tracks_s)) - set(runs))
    unsynced = numbers(f"ended_s < ?1 AND {_UNSYNCED.format('runs')}", before_s)
    # A page at a time, so that a running node is not locked out; it may revise a run meanwhile.
    for page in pages(() if dry_run else runs, _PAGE):
        with store.transaction():
            writer = RunWriter(store)
            for n in numbers(old_runs, runs_s, page):
                writer.remove(n)
            writer.finish()
    for page in pages(() if dry_run else tracks, _PAGE):
        with store.transaction():
            for n in numbers(old_tracks, tracks_s, page):
                store.query("UPDATE runs SET plots = NULL WHERE n = ?", n)
    if runs and not dry_run:
        store.query(_UNUSED_MAPS)
    return Pruned(len(runs), len(tracks), len(unsynced), _targets(store), dict(unreadable.values()))
