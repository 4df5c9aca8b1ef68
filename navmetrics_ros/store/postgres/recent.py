"""The newest runs of a PostgreSQL database."""

from collections.abc import Iterator, Sequence

from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.postgres.history import read_runs
from navmetrics_ros.store.recent import Entry, RobotInfo

NOW_S = "extract(epoch FROM now())::float8"
_PAGE = 5000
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


class PostgresRecentRuns:
    """What the SLA monitor asks of a PostgreSQL database."""

    def __init__(self, database: Database) -> None:
        self._database, self._query = database, database.by_index

    def now_s(self) -> float:
        return float(self._query(f"SELECT {NOW_S}")[0][0])

    def robots(self) -> list[RobotInfo]:
        return [
            RobotInfo(robot, version, int(runs), int(refused), *rest)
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
        for page in pages(entries, _PAGE):
            runs = {key: run for key, run, _ in read_runs(self._database, [e.id for e in page])}
            yield from ((entry, runs[entry.id]) for entry in page if entry.id in runs)
