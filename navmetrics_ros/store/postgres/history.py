"""Queries on the runs of a PostgreSQL database."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.exclusions import Exclusion, with_spans
from navmetrics_ros.core.groups import CALENDAR, FIELDS
from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.core.uptime import Uptime
from navmetrics_ros.store.exclusions import HistoryWithSpans, read_spans
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.maps import unpacked_map
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.records import own_run, parsed
from navmetrics_ros.store.sql_history import Place, StoredRun
from navmetrics_ros.store.uptime import read_uptime

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap
    from navmetrics_ros.store.term_table import TermTable

SPANS = "navmetrics.excluded_spans"
# Whether more of some spans have begun than ended by a run's start.
_IN_TIME = " > ".join(
    f"width_bucket(started_s, ARRAY(SELECT {edge} FROM {SPANS} WHERE {{0}} ORDER BY 1))"
    for edge in ("since_s", "until_s")
)
# Whether a span may cover a row of the runs; only its record can tell for sure. The first part
# spares most rows the call.
MAY_BE_COVERED = f"""(CASE WHEN started_s IS NULL THEN EXISTS (SELECT FROM {SPANS})
    ELSE {_IN_TIME.format("robots IS NULL")} OR {_IN_TIME.format("robots NOTNULL")}
        AND robot = ANY(ARRAY(SELECT DISTINCT unnest(robots) FROM {SPANS})) END
    AND navmetrics.may_be_covered(robot, label, started_s))"""
# Stored terms know nothing of what was excluded here. These rows, and those that a span may cover,
# get the shape 0, and so are read from their records.
_UNSETTLED = """excluded IS NOT NULL
    OR job IS NOT NULL AND (robot, label, job) IN (SELECT * FROM navmetrics.unsettled_jobs())"""
_SHAPED = """(
SELECT id, robot, label, ended_s, started_s, map_id, record, block, terms,
    CASE WHEN {} THEN 0 ELSE shape END AS shape
FROM navmetrics.runs {} WHERE record IS NOT NULL) runs"""
TERMS = _SHAPED.format(f"{_UNSETTLED} OR {MAY_BE_COVERED}", "")
# The same rows, for adding up. From a shape that depends on `started_s` the planner would expect a
# group for each run, and sort them all in one process.
_TERMS_WITHOUT_SPANS = _SHAPED.format(_UNSETTLED, "")
_TERMS_WITH_SPANS = _SHAPED.format(
    "unread",
    f"JOIN (VALUES (TRUE), (FALSE)) kinds (unread) ON unread = ({_UNSETTLED} OR {MAY_BE_COVERED})",
)
_NO_TERMS = """(
SELECT id, robot, label, ended_s, NULL::float8 AS started_s, 0 AS block, 0 AS shape
FROM navmetrics.runs WHERE record IS NOT NULL) runs"""
# PostgreSQL looks into no JSON that escapes a NUL, half a character, or one not in its encoding.
_ODD_ESCAPES = """strpos(record::text, chr(92) || 'u') > 0 AND (
    getdatabaseencoding() <> 'UTF8' OR lower(record::text) ~ (repeat(chr(92), 2) || 'u(0000|d)'))"""
# A value that JSON does not escape, and that no other spelling stands for.
_STORED_AS_TYPED = re.compile(r"(?!true$|false$)[\w .-]+", re.ASCII)
_OF_JOB = "FROM navmetrics.runs WHERE (robot, label, job) = (jobs.robot, jobs.label, jobs.job)"
_REPLACED = "SELECT robot FROM navmetrics.senders GROUP BY robot HAVING min(origin) <> max(origin)"
# The runs, and then the legs of those of their jobs that `unsettled_jobs` would name.
_RECORDS = f"""
WITH asked AS MATERIALIZED (
    SELECT id, robot, label, job, record, excluded, plots IS NOT NULL AS drawn
    FROM navmetrics.runs WHERE id = ANY(%s))
SELECT id, robot, record::text, excluded, drawn FROM asked WHERE record IS NOT NULL
UNION ALL
SELECT id, robot, record::text, excluded, NULL
FROM (SELECT DISTINCT robot, label, job FROM asked WHERE job IS NOT NULL) jobs,
LATERAL (
    SELECT id, record, excluded {_OF_JOB} AND (
        EXISTS (SELECT {_OF_JOB} AND (excluded IS NOT NULL OR {{covered}}))
        OR jobs.robot IN ({_REPLACED}) AND (SELECT min(store_id) <> max(store_id) {_OF_JOB}))
    ORDER BY ended_s OFFSET 0) legs"""


def spans_in(database: Database, runs: Iterable[Run] | None = None) -> list[Exclusion]:
    """As `read_spans` gives them."""
    if database.format == 1:
        return []
    return read_spans(
        lambda sql, values: database.query(sql.replace("?", "%s"), values), SPANS, runs
    )


def read_runs(database: Database, ids: Sequence[str]) -> Iterator[StoredRun]:
    """These runs without their plots, with the operator's exclusions applied."""
    runs, has_plots, legs = {}, {}, []
    sql = _RECORDS.format(covered=MAY_BE_COVERED if database.format > 1 else "FALSE")
    rows = database.by_index(sql, [list(ids)])
    records = [own_run(*row[:3]) for row in rows]
    spans = spans_in(database, (run for run in records if isinstance(run, Run)))
    for (run_id, _, _, excluded, drawn), stored in zip(rows, records, strict=True):
        run = stored
        if isinstance(stored, Run):
            run = with_exclusion(stored, excluded) if excluded else with_spans(stored, spans)
        if drawn is not None:
            runs[run_id], has_plots[run_id] = run, drawn
        elif isinstance(run, Run):
            legs.append(run)
    runs.update((run.id, run) for run in settle_jobs(legs))
    return ((key, runs[key], has_plots[key]) for key in ids if key in has_plots)


@contextmanager
def postgres_history(url: str, where: RunFilter) -> Iterator["PostgresHistory"]:
    """The runs as they are now, however long it stays open."""
    with Database(url) as database, database.transaction():
        database.query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL jit = off")
        yield PostgresHistory(database, where)


class PostgresHistory(HistoryWithSpans):
    """A database's runs, oldest first."""

    _runs_table, _key, _order = "navmetrics.runs", "id", "ended_s, id"
    _newest_first, _slot = "ended_s DESC", "floor(started_s / {0})"
    _value, _sum = "coalesce(terms[{0} + 1], 0)", "coalesce(sum(terms[{0} + 1]), 0)"
    _robots, _pruned = "navmetrics.senders", "navmetrics.runs WHERE ended_s IS NULL"

    def __init__(self, database: Database, where: RunFilter) -> None:
        super().__init__(where=where)
        self._database = database
        self._terms, self._shapes = _TERMS_WITHOUT_SPANS, "navmetrics.shapes"
        self._spans = SPANS if database.format > 1 else None
        if database.format == 1:
            self._terms, self._shapes = _NO_TERMS, "(SELECT 0 AS id, '' AS shape LIMIT 0) shapes"
        elif database.query(f"SELECT FROM {SPANS} LIMIT 1"):
            self._terms = _TERMS_WITH_SPANS

    def _rows(self, sql: str, values: Sequence[object] = ()) -> Iterable[Any]:
        return self._database.rows(sql.replace("?", "%s"), values)

    def _many(self, sql: str, values: Sequence[object] = ()) -> Iterable[Any]:
        return self._database.rows(sql.replace("?", "%s"), values, many=True)

    def _kept(self, keys: Iterable[str]) -> Iterable[str]:
        return keys

    def _filter(self) -> tuple[str, str, list[object]]:
        """Searching a record's text for a tag's value takes a tenth of the time of parsing it."""
        time, rest, values = super()._filter()
        for each in self.where.conditions if self._database.format > 1 else ():
            own = each.name not in FIELDS and each.name not in CALENDAR
            if own and not each.negated and all(map(_STORED_AS_TYPED.fullmatch, each.values)):
                rest += f" AND (shape = 0{' OR strpos(record::text, ?) > 0' * len(each.values)})"
                values += each.values
        return time, rest, values

    def _in_record(self, fields: Sequence[str]) -> str:
        found = ", ".join(f"record -> '{name}'" for name in fields)
        return f"CASE WHEN {_ODD_ESCAPES} THEN record ELSE json_build_array({found}) END::text"

    def _read(self, keys: Sequence[str]) -> Iterator[StoredRun]:
        return read_runs(self._database, keys)

    def excluded_by_id(self, ids: Sequence[str]) -> set[str]:
        sql = "SELECT id, excluded, record::text FROM navmetrics.runs WHERE id = ANY(%s)"
        return {
            run_id
            for run_id, excluded, record in self._database.by_index(sql, [list(ids)])
            if excluded or getattr(parsed(record or ""), "excluded", None)
        }

    def _fetch(
        self,
        table: "TermTable",
        numbers: Sequence[str],
        texts: Sequence[str],
        source: str,
        values: Sequence[object],
        place: Place,
    ) -> None:
        from navmetrics_ros.store.postgres.term_rows import Receiver  # loads numpy

        receiver: Any = Receiver(table, len(numbers), place)
        columns = [f"({number})::float8" for number in numbers]
        columns += ["shape::int8", *(f"({text})::text" for text in texts)]
        sql = f"COPY (SELECT {', '.join(columns)} {source}) TO STDOUT (FORMAT binary)"
        with self._database.transaction() as cursor:
            cursor.copy_expert(cursor.mogrify(sql.replace("?", "%s"), values), receiver)
        receiver.flush()

    def misdated(self, since_s: float, until_s: float) -> dict[str, int]:
        return super().misdated(since_s, until_s) if self._database.format > 1 else {}

    def _snapshot(self) -> AbstractContextManager[Any]:
        return self._database.transaction()

    def _plots(self, ids: Sequence[str]) -> Mapping[str, str]:
        sql = "SELECT id, plots::text FROM navmetrics.runs WHERE id = ANY(%s) AND plots IS NOT NULL"
        return dict(self._database.query(sql, [list(ids)])) if ids else {}

    def uptime(self, since_s: float, until_s: float) -> dict[str, Uptime]:
        if self._database.format == 1:
            return {}
        return read_uptime(self._rows, "navmetrics.uptime", since_s, until_s)

    def map_for(self, key: Any) -> "OccupancyMap | None":
        sql = "SELECT packed FROM navmetrics.maps WHERE id = %s"
        rows = self._database.query(sql, [key]) if self._database.format > 1 else []
        return unpacked_map(key, bytes(rows[0][0])) if rows else None
