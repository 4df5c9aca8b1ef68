"""Writes robots' runs, terms, maps and uptime into a PostgreSQL database."""

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import wait
from typing import Any, NamedTuple

import psycopg2.errors
from psycopg2.extensions import cursor as Cursor
from psycopg2.extras import execute_values

from navmetrics_ros.core.run import Run
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.history import block_of, pages
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.records import Indexed, Parcel, own_run, shapes_in_force, stored_shape
from navmetrics_ros.store.uptime import Stretch, placed
from navmetrics_ros.store.worker import Worker

# With their types, in the order of a Parcel's fields.
_RUN_COLUMNS = {"id": "text", "robot": "text", "revision": "bigint", "label": "text", "job": "text"}
_RUN_COLUMNS |= {"ended_s": "float8", "scored": "bool", "record": "json", "plots": "json"}
_RUN_COLUMNS |= {"store_id": "text"}
_TERM_COLUMNS = {"started_s": "float8", "map_id": "text", "shape": "bigint", "block": "smallint"}
_TERM_COLUMNS |= {"terms": "float8[]"}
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
RETURNING sent, {uptime_sent}, extract(epoch FROM clock_timestamp())::float8, EXISTS (
    SELECT FROM navmetrics.senders other WHERE other.robot = s.robot AND other.origin <> %(origin)s
        AND other.alive_s > extract(epoch FROM now()) - %(recent_s)s)"""
# A revision keeps its run's place in time, and never brings back one that was pruned.
_INSERT = """
INSERT INTO navmetrics.runs AS r ({names})
SELECT {typed} FROM unnest({lists}) page ({names}) OFFSET 1
ON CONFLICT (id) DO UPDATE SET
    robot = excluded.robot, store_id = excluded.store_id, revision = excluded.revision,
    version = r.version + 1, label = excluded.label, job = excluded.job, scored = excluded.scored,
    record = excluded.record, plots = coalesce(excluded.plots, r.plots) {updates}
WHERE r.record IS NOT NULL AND (excluded.revision >= r.revision OR excluded.robot <> r.robot)
RETURNING version = 0"""
_TERM_UPDATES = "".join(f", {name} = excluded.{name}" for name in _TERM_COLUMNS)
_TERM_UPDATES += ", terms_version = r.version + 1"
_SET_TERMS = """
UPDATE navmetrics.runs r SET started_s = t.started_s::float8, map_id = t.map_id, shape = t.shape,
    block = t.block, terms = t.terms::float8[]
FROM (VALUES %s) t (id, version, started_s, map_id, shape, block, terms)
WHERE r.id = t.id AND r.version = t.version AND r.record IS NOT NULL"""
_SET_UPTIME = """
INSERT INTO navmetrics.uptime AS u (robot, id, start_s, end_s) VALUES %s
ON CONFLICT (robot, id) DO UPDATE SET start_s = excluded.start_s, end_s = excluded.end_s
WHERE excluded.end_s > u.end_s OR excluded.start_s <> u.start_s"""
_END = """
UPDATE navmetrics.senders SET
    origin = %(origin)s, sent = %(sent)s, version = version + %(changed)s, runs = runs + %(new)s,
    refused = %(refused)s, refusal = %(refusal)s, pending = %(pending)s,
    first_s = least(first_s, %(first_s)s), arrived_s = greatest(arrived_s, %(arrived_s)s),
    clash_s = greatest(clash_s, %(clash_s)s), alive_s = greatest(alive_s, %(alive_s)s),
    clock_offset_s = %(clock_offset_s)s, synced_s = %(now_s)s {uptime_sent}
WHERE robot = %(robot)s AND store_id = %(store_id)s"""


class SyncProgress(NamedTuple):
    """The last changes that the database has from a sender, the server's time, and whether
    another store uses the robot's name. Format 1 takes no uptime."""

    sent: int
    uptime_sent: int | None
    now_s: float
    clash: bool


def begin_page(database: Database, sender: Mapping[str, Any]) -> SyncProgress:
    sql = _BEGIN.format(uptime_sent="uptime_sent" if database.format > 1 else "NULL")
    return SyncProgress(*database.query(sql, {**sender, "recent_s": SLACK_S})[0])


def end_page(database: Database, sender: Mapping[str, Any], *, has_runs: bool) -> None:
    uptime_sent = ", uptime_sent = %(uptime_sent)s" if database.format > 1 else ""
    # Only runs are pruned on the database's word. A heartbeat that a crash loses is sent again.
    hurry = "" if has_runs else "SET LOCAL synchronous_commit = off;"
    database.query(hurry + _END.format(uptime_sent=uptime_sent), sender)


def write_uptime(
    database: Database, robot: str, stretches: Sequence[Stretch], *, theirs_s: float, ours_s: float
) -> None:
    """Add a store's stretches, given what its clock and the server's read now."""
    if not stretches:
        return
    sql = "SELECT id, start_s, end_s FROM navmetrics.uptime WHERE robot = %s AND id = ANY(%s)"
    known = {row[0]: row[1:] for row in database.query(sql, [robot, [s.id for s in stretches]])}
    spans = {s.id: placed(s, known.get(s.id), theirs_s=theirs_s, ours_s=ours_s) for s in stretches}
    # In one order, as a robot and its monitor may send the same ones at once.
    if rows := sorted((robot, key, *span) for key, span in spans.items() if span):
        with database.transaction() as cursor:
            execute_values(cursor, _SET_UPTIME, rows, page_size=len(rows))


class TermRows(NamedTuple):
    """Runs' _TERM_COLUMNS, and the text of each of their shapes by its id."""

    rows: list[tuple[Any, ...]]
    shapes: dict[int, str]

    @classmethod
    def of(cls, runs: Iterable[tuple[str, Indexed]]) -> "TermRows":
        terms, last, shape_id = cls([], {}), None, 0
        for run_id, (started_s, map_id, shape, values) in runs:
            if shape is not last:  # most runs have one shape, and looking it up is slow
                last, (shape_id, text) = shape, stored_shape(shape)
                terms.shapes[shape_id] = text
            array = "{" + ",".join(map(repr, values)) + "}"
            terms.rows.append((started_s, map_id, shape_id, block_of(run_id), array))
        return terms

    def add_shapes(self, cursor: Cursor) -> None:
        """In one order for all, so that two robots never wait for each other."""
        sql = "INSERT INTO navmetrics.shapes VALUES %s ON CONFLICT DO NOTHING"
        execute_values(cursor, sql, sorted(self.shapes.items()))


def write_runs(
    database: Database,
    store_id: str | None,
    runs: Sequence[Parcel],
    ends_s: Sequence[float],
    terms: TermRows,
    meanwhile: Callable[[], None],
) -> tuple[list[bool], list[tuple[str, str]]]:
    """Whether each run that was written is new, and the id and reason of each that was refused.

    `ends_s` are by the server's clock. `meanwhile` is called while the server inserts.
    """
    rows: list[tuple[Any, ...]] = [
        (*run[:5], end_s, *run[6:-1], store_id) for run, end_s in zip(runs, ends_s, strict=True)
    ]
    with database.transaction() as cursor:
        if database.format > 1:
            terms.add_shapes(cursor)
            rows = [row + own for row, own in zip(rows, terms.rows, strict=True)]
        return _insert(cursor, rows, meanwhile)


def _statement(rows: Sequence[tuple[Any, ...]]) -> bytes:
    """Inserts these rows, with their terms if they have them.

    Each column is one text, as the server takes half as long again over a VALUES list. The mark
    that quotes and splits them is random, so no run can hold it, and nothing needs escaping.
    """
    with_terms = len(rows[0]) > len(_RUN_COLUMNS)
    columns = _RUN_COLUMNS | _TERM_COLUMNS if with_terms else _RUN_COLUMNS
    mark = f"m{secrets.token_hex(6)}"
    quote, between, null, lists = f"${mark}$", f"|{mark}", f"~{mark}", []
    for values in zip(*rows, strict=True):
        # The first null is skipped. Without it, a lone empty text would be an empty list.
        text = between.join([null, *[null if value is None else str(value) for value in values]])
        if "\0" in text:
            raise ValueError("it holds a NUL character")
        lists.append(f"string_to_array({quote}{text}{quote}, '{between}', '{null}')")
    return _INSERT.format(
        names=", ".join(columns),
        typed=", ".join(f"{name}::{kind}" for name, kind in columns.items()),
        lists=", ".join(lists),
        updates=_TERM_UPDATES if with_terms else "",
    ).encode()


def _execute(cursor: Cursor, statement: bytes, meanwhile: Callable[[], None]) -> None:
    worker = Worker("insert")
    done = worker.submit(lambda: cursor.execute(statement))
    try:
        meanwhile()
    finally:
        wait([done])
        worker.close(wait_s=0.0)
    done.result()


def _insert(
    cursor: Cursor,
    rows: Sequence[tuple[Any, ...]],
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[list[bool], list[tuple[str, str]]]:
    """Whether each written row is new, and the refusals. Halving finds a row that fails a batch."""
    if not rows:
        return [], []
    cursor.execute("SAVEPOINT page")
    try:
        _execute(cursor, _statement(rows), meanwhile)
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
            _insert(cursor, rows[: len(rows) // 2]),
            _insert(cursor, rows[len(rows) // 2 :]),
        )
        return first[0] + second[0], first[1] + second[1]
    return [new for (new,) in cursor.fetchall()], []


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
                terms = TermRows.of((run.id, Indexed.of(run)) for run, _ in found)
                terms.add_shapes(cursor)
                rows = [(r.id, v, *own) for (r, v), own in zip(found, terms.rows, strict=True)]
                execute_values(cursor, _SET_TERMS, rows, page_size=len(rows))
    return unreadable
