"""Excluding runs from the scores, and pruning old ones, in a PostgreSQL database."""

from collections.abc import Sequence

from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.postgres.intake import catch_up
from navmetrics_ros.store.pruning import Pruned, check_known
from navmetrics_ros.store.records import parsed

_UNUSED_MAPS = """DELETE FROM navmetrics.maps
WHERE NOT EXISTS (SELECT FROM navmetrics.runs WHERE map_id = maps.id)"""

_SAME_JOB = "leg.robot = runs.robot AND leg.label = runs.label AND leg.job = runs.job"


def exclude(database: Database, ids: Sequence[str], reason: str | None) -> None:
    """Leave runs out of every score, or with no reason count them again."""
    with database.transaction() as cursor:
        cursor.execute(
            "UPDATE navmetrics.runs SET excluded = %s, version = version + 1 "
            "WHERE id = ANY(%s) AND record IS NOT NULL RETURNING id, record::text",
            [reason, list(ids)],
        )
        records = dict(cursor.fetchall())
        check_known(ids, records, database.name)
        for run_id, record in records.items():
            if not reason and getattr(parsed(record), "excluded", None):
                raise StoreError(f"run {run_id!r} was excluded in its robot's store; undo it there")
        cursor.execute(
            "UPDATE navmetrics.runs leg SET version = leg.version + 1 FROM navmetrics.runs "
            f"WHERE runs.id = ANY(%s) AND {_SAME_JOB};"
            "UPDATE navmetrics.meta SET edits = edits + 1",
            [list(ids)],
        )
    catch_up(database)


def prune(database: Database, *, runs_s: float, tracks_s: float, dry_run: bool) -> Pruned:
    """Empty the rows and tracks from before these times. An unreadable run is kept."""
    unreadable = catch_up(database, dry_run=dry_run)
    old = (
        "ended_s < %(runs_s)s AND id <> ALL(%(kept)s) AND NOT EXISTS (SELECT FROM navmetrics.runs "
        f"leg WHERE {_SAME_JOB} AND (leg.ended_s >= %(runs_s)s OR leg.id = ANY(%(kept)s)))"
    )
    drawn = f"ended_s < %(tracks_s)s AND plots IS NOT NULL AND id <> ALL(%(kept)s) AND NOT ({old})"
    emptied = "record = NULL, plots = NULL, ended_s = NULL, job = NULL, scored = false"
    values, counts = {"runs_s": runs_s, "tracks_s": tracks_s, "kept": list(unreadable)}, []
    with database.transaction() as cursor:
        for where, change in ((old, emptied), (drawn, "plots = NULL")):
            action = (
                "SELECT FROM navmetrics.runs" if dry_run else f"UPDATE navmetrics.runs SET {change}"
            )
            cursor.execute(f"{action} WHERE {where}", values)
            counts.append(cursor.rowcount)
        if not dry_run:
            cursor.execute("UPDATE navmetrics.meta SET edits = edits + 1")
        if not dry_run and database.owned:
            cursor.execute(_UNUSED_MAPS)
    return Pruned(counts[0], counts[1], unreadable=unreadable)
