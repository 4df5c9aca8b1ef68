"""The ledger of a PostgreSQL database."""

from collections.abc import Iterator, Sequence
from typing import Any

from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.ledger import Entry, Presence
from navmetrics_ros.store.postgres import Database, run_of

NOW_S = "extract(epoch FROM now())::float8"
_PAGE = 5000
# Whatever the statistics say, any plan but a walk along an index grows with the history.
_PLAN = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off;"
_ENTRY = "ended_s, id, robot, version"
# Two stores that report one name clash for as long as the less recent of them is alive.
_ROBOTS = """
SELECT robot, ARRAY[sum(version), count(*), (SELECT max(edits) FROM navmetrics.meta)]::text,
    sum(runs)::float8, sum(refused)::float8,
    (array_agg(refusal ORDER BY synced_s DESC) FILTER (WHERE refusal IS NOT NULL))[1],
    (array_agg(pending ORDER BY synced_s DESC))[1], min(first_s), max(arrived_s),
    greatest(max(clash_s), max(alive_s) FILTER (WHERE origin <> latest_origin)),
    (array_agg(clock_offset_s ORDER BY synced_s DESC))[1], max(alive_s),
    (SELECT max(ended_s) FROM navmetrics.runs WHERE robot = s.robot), max(synced_s)
FROM (
    SELECT *, first_value(origin) OVER (PARTITION BY robot ORDER BY alive_s DESC) AS latest_origin
    FROM navmetrics.senders) s
GROUP BY robot"""
# OFFSET 0 keeps it to one scan a robot. Under row security, the lower bound reaches the index only
# as a subquery of its own.
_NEWEST = f"""
SELECT {_ENTRY} FROM navmetrics.runs
WHERE {{mine}} AND (scored OR job IS NOT NULL) AND excluded IS NULL
    AND ended_s >= (SELECT least(%(since)s::float8, coalesce((
        SELECT ended_s::float8 FROM navmetrics.runs WHERE {{mine}} AND scored AND excluded IS NULL
        ORDER BY runs.ended_s DESC LIMIT 1 OFFSET %(skip)s), '-infinity')))
OFFSET 0"""
_PAST = f"ended_s <= {NOW_S} + {SLACK_S}"
# An exclusion can move a job's fee and verdict to another of its runs, so those come too.
_RECORDS = """
WITH asked AS MATERIALIZED (
    SELECT id, robot, label, job, record, excluded FROM navmetrics.runs WHERE id = ANY(%s))
SELECT id, robot, record::text, excluded, false FROM asked WHERE record IS NOT NULL
UNION ALL
SELECT id, robot, record::text, excluded, true
FROM (SELECT DISTINCT robot, label, job FROM asked WHERE job IS NOT NULL) jobs,
LATERAL (
    SELECT id, record, excluded FROM navmetrics.runs
    WHERE (robot, label, job) = (jobs.robot, jobs.label, jobs.job) AND EXISTS (
        SELECT FROM navmetrics.runs
        WHERE (robot, label, job) = (jobs.robot, jobs.label, jobs.job) AND excluded IS NOT NULL)
    OFFSET 0) legs"""


class DatabaseLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _query(self, sql: str, values: object = None) -> list[Any]:
        return self._database.query(_PLAN + sql, values)

    def now_s(self) -> float:
        return float(self._query(f"SELECT {NOW_S}")[0][0])

    def robots(self) -> list[Presence]:
        return [
            Presence(robot, version, int(runs), int(refused), *rest)
            for robot, version, runs, refused, *rest in self._query(_ROBOTS)
        ]

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> list[Entry]:
        sql = _NEWEST.format(mine=_PAST)
        if robots is not None:
            each = _NEWEST.format(mine=f"robot = name AND {_PAST}")
            sql = f"SELECT found.* FROM unnest(%(robots)s::text[]) name, LATERAL ({each}) found"
        values = {"robots": list(robots or ()), "skip": max(0, count - 1), "since": since_s}
        return [Entry(*row) for row in self._query(sql, values)]

    def latest(self, robot: str, count: int) -> list[Entry]:
        rows = self._query(
            f"SELECT {_ENTRY} FROM navmetrics.runs WHERE robot = %s AND ended_s IS NOT NULL "
            "ORDER BY ended_s DESC LIMIT %s",
            [robot, count],
        )
        return [Entry(*row) for row in rows]

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        for start in range(0, len(entries), _PAGE):
            page = entries[start : start + _PAGE]
            runs, legs = {}, []
            for run_id, robot, record, excluded, is_leg in self._query(
                _RECORDS, [[entry.id for entry in page]]
            ):
                run = run_of(record, excluded)
                if isinstance(run, Run) and (run.id, run.robot) != (run_id, robot):
                    run = RecordError("its record names another run or robot")
                runs[run_id] = run
                if is_leg and isinstance(run, Run):
                    legs.append(run)
            runs.update((run.id, run) for run in settle_jobs(legs))
            yield from ((entry, runs[entry.id]) for entry in page if entry.id in runs)

    def times(self) -> dict[str, float]:
        return dict(
            self._database.query(
                "SELECT id, ended_s FROM navmetrics.runs WHERE ended_s IS NOT NULL"
            )
        )
