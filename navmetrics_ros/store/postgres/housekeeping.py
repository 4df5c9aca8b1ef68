"""Excluding runs from the scores, and pruning old ones, in a PostgreSQL database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.exclusions import COLUMNS, span_row, started_within
from navmetrics_ros.store.postgres.database import Database, DeniedError
from navmetrics_ros.store.postgres.history import SPANS, spans_in
from navmetrics_ros.store.postgres.intake import catch_up
from navmetrics_ros.store.pruning import Pruned, check_known
from navmetrics_ros.store.records import parsed

_UNUSED_MAPS = """DELETE FROM navmetrics.maps
WHERE NOT EXISTS (SELECT FROM navmetrics.runs WHERE map_id = maps.id)"""

_SAME_JOB = "leg.robot = runs.robot AND leg.label = runs.label AND leg.job = runs.job"
_ANNOUNCE = f"""
WITH inside AS (
    SELECT id, robot, label, job FROM navmetrics.runs
    WHERE record NOTNULL AND ({{}} OR started_s IS NULL) AND NOT xmin = %(by)s::xid
        AND (%(robots)s IS NULL OR robot = ANY(%(robots)s)) AND robot <> ALL(%(not_robots)s)
        AND (%(labels)s IS NULL OR label = ANY(%(labels)s)) AND label <> ALL(%(not_labels)s))
UPDATE navmetrics.runs SET version = version + 1 WHERE id IN (
    SELECT id FROM inside
    UNION SELECT leg.id FROM (SELECT DISTINCT robot, label, job FROM inside WHERE job NOTNULL) runs
        JOIN navmetrics.runs leg ON {_SAME_JOB})"""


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


def add_span(database: Database, span: Exclusion) -> tuple[int, bool]:
    """Returns its number, and whether it is new."""
    row = [*span_row(span), *_named(span).values()]
    with _changing(database, [span]):
        if known := span.among(spans_in(database)):
            return known.number, False
        ((number,),) = database.query(
            f"INSERT INTO {SPANS} ({COLUMNS}, {', '.join(_named(span))}) "
            f"VALUES ({', '.join(['%s'] * len(row))}) RETURNING number",
            row,
        )
    return number, True


def remove_spans(database: Database, spans: Sequence[Exclusion]) -> None:
    with _changing(database, spans):
        database.query(f"DELETE FROM {SPANS} WHERE number = ANY(%s)", [[s.number for s in spans]])


def _named(span: Exclusion) -> dict[str, list[str] | None]:
    """The columns that repeat its conditions on robots and labels."""
    columns: dict[str, list[str] | None] = {}
    for name in ("robot", "label"):
        values = span.values(name)
        columns[f"{name}s"] = None if values is None else sorted(values)
        columns[f"not_{name}s"] = sorted(span.spared(name))
    return columns


@contextmanager
def _changing(database: Database, spans: Sequence[Exclusion]) -> Iterator[None]:
    """A transaction that adds or removes these spans, and has monitors read their runs again."""
    if not database.owned:
        raise DeniedError(
            f"{database.name}: only the owner of the tables can add or undo a span; "
            "see Roles in docs/fleet.md"
        )
    catch_up(database)
    with database.transaction() as cursor:
        cursor.execute(f"LOCK {SPANS} IN SHARE ROW EXCLUSIVE MODE")
        yield
        first = _announce(database, spans, "0")
    # A monitor may have read, under the old spans, a run that arrived meanwhile.
    _announce(database, spans, first)


def _announce(database: Database, spans: Sequence[Exclusion], done_by: str) -> str:
    """Spares the rows that the transaction `done_by` wrote. Returns the id of its own."""
    with database.transaction() as cursor:
        for span in spans:
            cursor.execute(_ANNOUNCE.format(started_within(span)), {**_named(span), "by": done_by})
        cursor.execute("UPDATE navmetrics.meta SET edits = edits + 1 RETURNING xmin::text")
        return str(cursor.fetchall()[0][0])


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
