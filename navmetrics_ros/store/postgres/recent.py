"""The newest runs of a PostgreSQL database."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.terms import Shape
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.history import ALL_RUNS, History, pages
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.postgres.history import TERMS, PostgresHistory, read_runs
from navmetrics_ros.store.postgres.term_rows import NUMBER
from navmetrics_ros.store.recent import Entry, Newest, RobotInfo, StoredTerms, scored_shapes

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
_IN_WINDOWS = """{mine} AND ended_s >= (SELECT least(%(since)s::float8, coalesce((
    SELECT ended_s::float8 FROM navmetrics.runs WHERE {mine} AND scored AND excluded IS NULL
    ORDER BY runs.ended_s DESC LIMIT 1 OFFSET %(skip)s), '-infinity')))"""
_JUDGED = "(scored OR job IS NOT NULL) AND excluded IS NULL"
_WITHOUT_TERMS = f"""
SELECT ended_s, id, robot, 0, NULL, version FROM navmetrics.runs
WHERE {_JUDGED} AND {{}} OFFSET 0"""
# Printing and parsing the numbers would take longer than all the rest of a refresh.
_WITH_TERMS = f"""
SELECT ended_s, id, robot, shape, encode(array_send(terms), 'hex'),
    CASE WHEN shape <> ALL(%(shapes)s::bigint[]) THEN (
        SELECT version FROM navmetrics.runs WHERE id = inside.id AND {_JUDGED}) END
FROM (SELECT ended_s, id, robot, shape, terms FROM {TERMS} WHERE {{}} OFFSET 0) inside"""
# An array as PostgreSQL sends it: a header, and then each number after its length.
_HEADER = 20
_PAST = f"ended_s <= {NOW_S} + {SLACK_S}"


class PostgresRecentRuns:
    """What the SLA monitor asks of a PostgreSQL database."""

    def __init__(self, database: Database) -> None:
        self._database, self._query = database, database.by_index
        self._shapes: dict[int, Shape] | None = None

    def now_s(self) -> float:
        return float(self._query(f"SELECT {NOW_S}")[0][0])

    def robots(self) -> list[RobotInfo]:
        return [
            RobotInfo(robot, version, int(runs), int(refused), *rest)
            for robot, version, runs, refused, *rest in self._query(_ROBOTS)
        ]

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> Newest:
        old = self._database.format == 1
        if self._shapes is None:
            sql = "SELECT id, shape FROM navmetrics.shapes"
            self._shapes = scored_shapes([] if old else self._database.query(sql))
        mine = _PAST if robots is None else f"robot = name AND {_PAST}"
        sql = (_WITHOUT_TERMS if old else _WITH_TERMS).format(_IN_WINDOWS.format(mine=mine))
        if robots is not None:
            sql = f"SELECT found.* FROM unnest(%(robots)s::text[]) name, LATERAL ({sql}) found"
        values = {"robots": list(robots or ()), "skip": max(0, count - 1), "since": since_s}
        return _newest(self._query(sql, values | {"shapes": list(self._shapes)}), self._shapes)

    @contextmanager
    def history(self) -> Iterator[History]:
        with self._database.transaction():
            yield PostgresHistory(self._database, ALL_RUNS)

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


def _newest(rows: Sequence[Any], shapes: Mapping[int, Shape]) -> Newest:
    digits = {key: 2 * (_HEADER + NUMBER.itemsize * shape.width) for key, shape in shapes.items()}
    entries, summed = [], []
    for row in rows:
        if digits.get(row[3]) == len(row[4] or ""):
            summed.append(row)
        elif row[3] in shapes:  # terms that do not fit their shape
            entries.append(Entry._make((*row[:3], object())))
        elif row[5] is not None:
            entries.append(Entry._make((*row[:3], row[5])))
    if not summed:
        return Newest(entries)
    ended_s, ids, robots, shape_ids, arrays = ([row[n] for row in summed] for n in range(5))
    longest = max(map(len, arrays))
    sent = bytes.fromhex("".join([text.ljust(longest, "0") for text in arrays]))
    width = (longest // 2 - _HEADER) // NUMBER.itemsize
    numbers = np.frombuffer(sent, [("header", "u1", (_HEADER,)), ("numbers", NUMBER, (width,))])
    values = numbers["numbers"]["value"]
    return Newest(entries, StoredTerms(ended_s, ids, robots, shape_ids, values, shapes))
