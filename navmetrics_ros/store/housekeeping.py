"""Excluding runs from the scores, and pruning old ones, in a store or a database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from navmetrics_ros.core.scoring import score
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.ledger import parsed
from navmetrics_ros.store.sqlite import Store

if TYPE_CHECKING:  # psycopg2 is optional
    from navmetrics_ros.store.postgres import Database

_PAGE = 200
_UNSYNCED = """(EXISTS (SELECT 1 FROM refusals WHERE robot = {0}.robot AND id = {0}.id)
    OR EXISTS (SELECT 1 FROM forwards t WHERE t.robot IN ('', {0}.robot) AND {0}.change > coalesce(
        (SELECT change FROM forwards WHERE target = t.target AND robot = {0}.robot), 0))
    OR NOT (?2 OR EXISTS (SELECT 1 FROM forwards WHERE robot IN ('', {0}.robot))))"""
# A job goes whole or not at all: its fee and its deadline span its runs.
_SAME_JOB = "leg.robot = runs.robot AND leg.label = runs.label AND leg.job = runs.job"
_OLD_RUNS = f"""ended_s < ?1 AND NOT {_UNSYNCED.format("runs")} AND NOT EXISTS (
    SELECT 1 FROM runs leg
    WHERE {_SAME_JOB} AND (leg.ended_s >= ?1 OR {_UNSYNCED.format("leg")}))"""
_OLD_TRACKS = f"ended_s < ?1 AND plots IS NOT NULL AND NOT {_UNSYNCED.format('runs')}"


@dataclass(frozen=True)
class Pruned:
    """`unsynced` runs were old enough, but one of `targets` does not have them."""

    runs: int
    tracks: int
    unsynced: int = 0
    targets: tuple[str, ...] = ()


def _check_known(ids: Sequence[str], known: Collection[str], where: object) -> None:
    if unknown := [run_id for run_id in ids if run_id not in known]:
        raise StoreError(f"{where} has no run {unknown[0]!r}; nothing was changed")


def exclude_in_store(store: Store, ids: Sequence[str], reason: str | None) -> None:
    """Leave runs out of every score, or with no reason count them again."""
    with store.transaction():
        runs = {run.id: run for run in map(store.get, ids) if run}
        _check_known(ids, runs, store.path)
        for run in runs.values():
            store.query("DELETE FROM exclusions WHERE id = ?", run.id)
            if reason:
                store.query("INSERT INTO exclusions VALUES (?, ?)", run.id, reason)
            store.save([score(replace(run, excluded=reason))])


def exclude_in_database(database: "Database", ids: Sequence[str], reason: str | None) -> None:
    with database.transaction() as cursor:
        cursor.execute(
            "UPDATE navmetrics.runs SET excluded = %s, version = version + 1 "
            "WHERE id = ANY(%s) AND record IS NOT NULL RETURNING id, record::text",
            [reason, list(ids)],
        )
        records = dict(cursor.fetchall())
        _check_known(ids, records, database.name)
        for run_id, record in records.items():
            if not reason and getattr(parsed(record), "excluded", None):
                raise StoreError(f"run {run_id!r} was excluded in its robot's store; undo it there")
        cursor.execute(
            "UPDATE navmetrics.runs leg SET version = leg.version + 1 FROM navmetrics.runs "
            f"WHERE runs.id = ANY(%s) AND {_SAME_JOB};"
            "UPDATE navmetrics.meta SET edits = edits + 1",
            [list(ids)],
        )


def forget_target(store: Store, target: str) -> None:
    """Stop keeping runs for a database or a monitor that is gone."""
    if not store.query("SELECT 1 FROM forwards WHERE target = ?", target):
        raise StoreError(f"no such target; the store has: {', '.join(_targets(store)) or 'none'}")
    store.query("DELETE FROM forwards WHERE target = ?", target)


def _targets(store: Store) -> tuple[str, ...]:
    return tuple(name for (name,) in store.query("SELECT DISTINCT target FROM forwards ORDER BY 1"))


def prune_store(
    store: Store, *, runs_s: float, tracks_s: float, standalone: bool, dry_run: bool
) -> Pruned:
    """Delete the runs and tracks from before these times that every target has confirmed.

    With `standalone`, a store that has no target is pruned too.
    """

    def numbers(where: str, before_s: float) -> list[int]:
        sql = f"SELECT n FROM runs WHERE {where} ORDER BY robot, label, job, n"
        return [n for (n,) in store.query(sql, before_s, standalone)]

    with store.transaction():
        store.follow_clock()
    runs = numbers(_OLD_RUNS, runs_s)
    tracks = sorted(set(numbers(_OLD_TRACKS, tracks_s)) - set(runs))
    unsynced = numbers(f"ended_s < ?1 AND {_UNSYNCED.format('runs')}", max(runs_s, tracks_s))
    # A page at a time, so that a running node is not locked out; it may revise a run meanwhile.
    for start in range(0, 0 if dry_run else max(len(runs), len(tracks)), _PAGE):
        with store.transaction():
            for n in runs[start : start + _PAGE]:
                sql = f"SELECT id FROM runs WHERE n = ?3 AND {_OLD_RUNS}"
                for (run_id,) in store.query(sql, runs_s, standalone, n):
                    store.remove(run_id)
            for n in tracks[start : start + _PAGE]:
                sql = f"UPDATE runs SET plots = NULL WHERE n = ?3 AND {_OLD_TRACKS}"
                store.query(sql, tracks_s, standalone, n)
    return Pruned(len(runs), len(tracks), len(unsynced), _targets(store))


def prune_database(
    database: "Database", *, runs_s: float, tracks_s: float, dry_run: bool
) -> Pruned:
    old = (
        "ended_s < %(runs_s)s AND NOT EXISTS "
        f"(SELECT FROM navmetrics.runs leg WHERE {_SAME_JOB} AND leg.ended_s >= %(runs_s)s)"
    )
    drawn = f"ended_s < %(tracks_s)s AND plots IS NOT NULL AND NOT ({old})"
    emptied = "record = NULL, plots = NULL, ended_s = NULL, job = NULL, scored = false"
    counts = []
    with database.transaction() as cursor:
        for where, change in ((old, emptied), (drawn, "plots = NULL")):
            action = (
                "SELECT FROM navmetrics.runs" if dry_run else f"UPDATE navmetrics.runs SET {change}"
            )
            cursor.execute(f"{action} WHERE {where}", {"runs_s": runs_s, "tracks_s": tracks_s})
            counts.append(cursor.rowcount)
        if not dry_run:
            cursor.execute("UPDATE navmetrics.meta SET edits = edits + 1")
    return Pruned(counts[0], counts[1])
