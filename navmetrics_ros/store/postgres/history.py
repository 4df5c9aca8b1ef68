"""Queries on the runs of a PostgreSQL database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.maps import unpacked_map
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.records import own_run
from navmetrics_ros.store.sql_history import SqlHistory, StoredRun

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap

# A store settles the jobs that it holds. Here a job is settled again, from its records, where an
# operator excluded one of its runs, or where its robot's store was replaced in the middle of it.
_REPLACED = "SELECT robot FROM navmetrics.senders GROUP BY robot HAVING min(origin) <> max(origin)"
_TERMS = f"""(
SELECT id, robot, label, ended_s, started_s, block, terms, CASE
    WHEN excluded IS NOT NULL OR job IS NOT NULL AND (robot, label, job) IN (
        SELECT robot, label, job FROM navmetrics.runs WHERE excluded NOTNULL AND job NOTNULL
        UNION ALL
        SELECT robot, label, job FROM navmetrics.runs
        WHERE robot = ANY(ARRAY({_REPLACED})) AND job NOTNULL
        GROUP BY robot, label, job HAVING min(store_id) <> max(store_id))
    THEN 0 ELSE shape END AS shape
FROM navmetrics.runs WHERE record IS NOT NULL) runs"""
_NO_TERMS = """(
SELECT id, robot, label, ended_s, NULL::float8 AS started_s, 0 AS block, 0 AS shape
FROM navmetrics.runs WHERE record IS NOT NULL) runs"""
_OF_JOB = "FROM navmetrics.runs WHERE (robot, label, job) = (jobs.robot, jobs.label, jobs.job)"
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
        EXISTS (SELECT {_OF_JOB} AND excluded IS NOT NULL)
        OR jobs.robot IN ({_REPLACED}) AND (SELECT min(store_id) <> max(store_id) {_OF_JOB}))
    ORDER BY ended_s OFFSET 0) legs"""


def read_runs(database: Database, ids: Sequence[str]) -> Iterator[StoredRun]:
    """These runs without their plots, with the operator's exclusions applied."""
    runs, has_plots, legs = {}, {}, []
    for run_id, robot, record, excluded, drawn in database.by_index(_RECORDS, [list(ids)]):
        run = own_run(run_id, robot, record)
        if isinstance(run, Run) and excluded:
            run = with_exclusion(run, excluded)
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


class PostgresHistory(SqlHistory):
    """A database's runs, oldest first."""

    _runs_table, _key, _order = "navmetrics.runs", "id", "ended_s, id"
    _sum, _day = "coalesce(sum(terms[{0} + 1]), 0)", "floor(started_s / 86400)"

    def __init__(self, database: Database, where: RunFilter) -> None:
        super().__init__(where=where)
        self._database = database
        self._terms, self._shapes = _TERMS, "navmetrics.shapes"
        if database.format == 1:
            self._terms, self._shapes = _NO_TERMS, "(SELECT 0 AS id, '' AS shape LIMIT 0) shapes"

    def _rows(self, sql: str, values: Sequence[object] = ()) -> Iterable[Any]:
        return self._database.rows(sql.replace("?", "%s"), values)

    def _keys(self, sql: str, values: Sequence[object]) -> Iterable[str]:
        return (key for (key,) in self._database.rows(sql.replace("?", "%s"), values, many=True))

    def _read(self, keys: Sequence[str]) -> Iterator[StoredRun]:
        return read_runs(self._database, keys)

    def _snapshot(self) -> AbstractContextManager[Any]:
        return self._database.transaction()

    def _plots(self, ids: Sequence[str]) -> Mapping[str, str]:
        sql = "SELECT id, plots::text FROM navmetrics.runs WHERE id = ANY(%s) AND plots IS NOT NULL"
        return dict(self._database.query(sql, [list(ids)])) if ids else {}

    def map_for(self, key: Any) -> "OccupancyMap | None":
        sql = "SELECT packed FROM navmetrics.maps WHERE id = %s"
        rows = self._database.query(sql, [key]) if self._database.format > 1 else []
        return unpacked_map(key, bytes(rows[0][0])) if rows else None
