"""Writes robots' runs, terms and maps into a PostgreSQL database."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import psycopg2.errors
from psycopg2.extensions import cursor as Cursor
from psycopg2.extras import execute_values

from navmetrics_ros.core.run import Run
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.history import block_of, pages
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.records import Indexed, Parcel, own_run, shapes_in_force, stored_shape

_TERM_COLUMNS = ("started_s", "map_id", "shape", "block", "terms")
# The timeout frees the rows that a robot had locked when it drove out of range.
_BEGIN = """
SET LOCAL idle_in_transaction_session_timeout = '2min';
INSERT INTO navmetrics.senders AS s (robot, store_id, instance)
VALUES (%(robot)s, %(store_id)s, %(instance)s)
ON CONFLICT (robot, store_id) DO UPDATE SET
    clash_s = CASE WHEN s.earlier_instance = excluded.instance
        THEN extract(epoch FROM now()) ELSE s.clash_s END,
    earlier_instance = coalesce(nullif(s.instance, excluded.instance), s.earlier_instance),
    instance = excluded.instance
RETURNING sent, extract(epoch FROM clock_timestamp())::float8, EXISTS (
    SELECT FROM navmetrics.senders other WHERE other.robot = s.robot AND other.origin <> %(origin)s
        AND other.alive_s > extract(epoch FROM now()) - %(recent_s)s)"""
# A revision keeps its run's place in time, and never brings back one that was pruned.
_INSERT = """
INSERT INTO navmetrics.runs AS r
    (id, robot, revision, label, job, ended_s, scored, record, plots, store_id {columns})
VALUES %s
ON CONFLICT (id) DO UPDATE SET
    robot = excluded.robot, store_id = excluded.store_id, revision = excluded.revision,
    version = r.version + 1, label = excluded.label, job = excluded.job, scored = excluded.scored,
    record = excluded.record, plots = coalesce(excluded.plots, r.plots) {updates}
WHERE r.record IS NOT NULL AND (excluded.revision >= r.revision OR excluded.robot <> r.robot)
RETURNING version = 0"""
_INSERT_WITH_TERMS = _INSERT.format(
    columns="".join(f", {column}" for column in _TERM_COLUMNS),
    updates="".join(f", {c} = excluded.{c}" for c in _TERM_COLUMNS)
    + ", terms_version = r.version + 1",
)
_SET_TERMS = """
UPDATE navmetrics.runs r SET started_s = t.started_s::float8, map_id = t.map_id, shape = t.shape,
    block = t.block, terms = t.terms::float8[]
FROM (VALUES %s) t (id, version, started_s, map_id, shape, block, terms)
WHERE r.id = t.id AND r.version = t.version AND r.record IS NOT NULL"""
_END = """
UPDATE navmetrics.senders SET
    origin = %(origin)s, sent = %(sent)s, version = version + %(changed)s, runs = runs + %(new)s,
    refused = %(refused)s, refusal = %(refusal)s, pending = %(pending)s,
    first_s = least(first_s, %(first_s)s), arrived_s = greatest(arrived_s, %(arrived_s)s),
    clash_s = greatest(clash_s, %(clash_s)s), alive_s = greatest(alive_s, %(alive_s)s),
    clock_offset_s = %(clock_offset_s)s, synced_s = %(now_s)s
WHERE robot = %(robot)s AND store_id = %(store_id)s"""


def begin_page(database: Database, sender: Mapping[str, Any]) -> tuple[int, float, bool]:
    """The last change that the database has from this sender, the server's time, and whether
    another store uses the robot's name."""
    ((sent, now_s, clash),) = database.query(_BEGIN, {**sender, "recent_s": SLACK_S})
    return sent, now_s, clash


def end_page(database: Database, sender: Mapping[str, Any]) -> None:
    database.query(_END, sender)


def write_runs(
    database: Database, store_id: str | None, runs: Sequence[Parcel]
) -> tuple[list[bool], list[tuple[str, str]]]:
    """Whether each run that was written is new, and the id and reason of each that was refused."""
    rows = [(*parcel[:-1], store_id) for parcel in runs]
    with database.transaction() as cursor:
        if database.format == 1:
            return _insert(cursor, _INSERT.format(columns="", updates=""), rows)
        terms = _terms(cursor, ((parcel.id, parcel.indexed) for parcel in runs))
        return _insert(
            cursor, _INSERT_WITH_TERMS, [a + b for a, b in zip(rows, terms, strict=True)]
        )


def _terms(cursor: Cursor, runs: Iterable[tuple[str, Indexed]]) -> list[tuple[Any, ...]]:
    """Each run's _TERM_COLUMNS. Their shapes are added to the database."""
    rows, shapes = [], {}
    for run_id, (started_s, map_id, shape, values) in runs:
        shape_id, shapes[shape_id] = stored_shape(shape)
        array = "{" + ",".join(map(repr, values)) + "}"
        rows.append((started_s, map_id, shape_id, block_of(run_id), array))
    if shapes:  # in one order for all, so that two robots never wait for each other
        sql = "INSERT INTO navmetrics.shapes VALUES %s ON CONFLICT DO NOTHING"
        execute_values(cursor, sql, sorted(shapes.items()))
    return rows


def _insert(
    cursor: Cursor, sql: str, rows: Sequence[tuple[Any, ...]]
) -> tuple[list[bool], list[tuple[str, str]]]:
    """Whether each written row is new, and the refusals. Halving finds a row that fails a batch."""
    if not rows:
        return [], []
    cursor.execute("SAVEPOINT page")
    try:
        written = execute_values(cursor, sql, rows, page_size=len(rows), fetch=True)
    except (
        psycopg2.DataError,
        psycopg2.IntegrityError,
        psycopg2.errors.InsufficientPrivilege,
        ValueError,
    ) as error:
        cursor.execute("ROLLBACK TO page")
        # Row security fails a row with this robot's name only if its id is another robot's.
        if (
            isinstance(error, psycopg2.errors.InsufficientPrivilege)
            and error.diag.source_function != "ExecWithCheckOptions"
        ):
            raise
        if len(rows) == 1:
            return [], [(rows[0][0], str(error).partition("\n")[0])]
        first, second = (
            _insert(cursor, sql, rows[: len(rows) // 2]),
            _insert(cursor, sql, rows[len(rows) // 2 :]),
        )
        return first[0] + second[0], first[1] + second[1]
    return [new for (new,) in written], []


def missing_maps(database: Database, ids: Collection[str]) -> list[str]:
    """Those of these maps that the database's runs name and that it does not hold."""
    if database.format == 1 or not ids:
        return []
    rows = database.by_index(
        "SELECT wanted FROM unnest(%s::text[]) wanted "
        "WHERE EXISTS (SELECT FROM navmetrics.runs WHERE map_id = wanted OFFSET 0) "
        "AND NOT EXISTS (SELECT FROM navmetrics.maps WHERE id = wanted) ORDER BY 1",
        [list(ids)],
    )
    return [map_id for (map_id,) in rows]


def write_map(database: Database, map_id: str, packed: bytes) -> None:
    sql = "INSERT INTO navmetrics.maps VALUES (%s, %s) ON CONFLICT DO NOTHING"
    database.query(sql, [map_id, packed])


def catch_up(database: Database, *, dry_run: bool = False) -> dict[str, str]:
    """As the owner, upgrade the tables and work out the terms that robots of other releases left
    out. Returns the reason for each run that cannot be read, by its id."""
    if not dry_run:
        database.upgrade()
    outdated = "TRUE"
    if database.format > 1:
        shapes = shapes_in_force(database.query("SELECT id, shape FROM navmetrics.shapes"))
        outdated = f"shape <> ALL('{{{','.join(map(str, shapes))}}}')"
    ids = database.query(f"SELECT id FROM navmetrics.runs WHERE record IS NOT NULL AND {outdated}")
    unreadable = {}
    for page in pages(run_id for (run_id,) in ids):
        found = []
        for run_id, robot, version, record in database.by_index(
            "SELECT id, robot, version, record::text FROM navmetrics.runs "
            "WHERE id = ANY(%s) AND record IS NOT NULL",
            [page],
        ):
            if isinstance(run := own_run(run_id, robot, record), Run):
                found.append((run, version))
            else:
                unreadable[run_id] = str(run)
        if found and database.owned and not dry_run:
            with database.transaction() as cursor:
                terms = _terms(cursor, ((run.id, Indexed.of(run)) for run, _ in found))
                rows = [(r.id, v, *own) for (r, v), own in zip(found, terms, strict=True)]
                execute_values(cursor, _SET_TERMS, rows, page_size=len(rows))
    return unreadable
