"""Ingest and SLA refresh on PostgreSQL, for 1,000 robots and a million runs.

    python benchmarks/fleet.py [--robots N] [--runs N]

It starts a server of its own with PostgreSQL's default settings, and needs about 4 GB of disk.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path

from psycopg2.extras import execute_values

from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.sources import open_history

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from navmetrics_ros.config import shipped
from navmetrics_ros.replication.sync import PAGE_RUNS, forward
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import read_rules
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.watched import WatchedSource
from support.postgres import Postgres
from support.runs import make_run

MAX_INGEST_RATIO, MAX_REFRESH_RATIO = 3.0, 2.0
EVERY_S = 1800.0  # so that a tenth of the history already fills every window
MAX_SUMMARY_RATIO = 3.0
ROUNDS = 3
BATCH_ROBOTS, BATCH_RUNS = 10, 500
TRACK_POINTS = 50

# History comes from copies of a hundred stored runs: forwarding a million would take too long.
GROW = """
INSERT INTO navmetrics.runs (id, robot, store_id, revision, label, ended_s, scored, record,
    started_s, shape, block, terms)
SELECT new_id, name, 'store', 1, label, %(now_s)s - k * %(every_s)s - r, scored,
    replace(replace(record::text, '"' || id || '"', '"' || new_id || '"'),
        '"pattern"', '"' || name || '"')::json,
    %(now_s)s - k * %(every_s)s - r, shape, floor(random() * 1000), terms
FROM generate_series(%(oldest)s - 1, %(newest)s, -1) k, generate_series(1, %(robots)s) r,
    LATERAL (SELECT md5(r || '/' || k) AS new_id, 'amr' || r AS name) names, patterns
WHERE patterns.number = (k + 7 * r) %% 100;
INSERT INTO navmetrics.senders (robot, store_id, origin, alive_s, synced_s, first_s, arrived_s)
SELECT 'amr' || r, 'store', r::text, %(now_s)s, %(now_s)s, 0, %(now_s)s
FROM generate_series(1, %(robots)s) r ON CONFLICT DO NOTHING;
ANALYZE navmetrics.runs, navmetrics.senders"""
# The newest run of every tenth robot.
REVISE = """
UPDATE navmetrics.runs SET version = version + 1
WHERE id = ANY(ARRAY(SELECT md5(origin || '/0') FROM navmetrics.senders WHERE robot LIKE '%0'));
UPDATE navmetrics.senders SET version = version + 1 WHERE robot LIKE '%0'"""


def runs_of(robot: str, count: int, chance: random.Random, *, points: int = 0) -> list:
    """3 in 100 fail."""
    now = datetime.now(timezone.utc)
    return [
        make_run(
            "aborted" if number % 33 == 32 else "arrived",
            id=f"{chance.getrandbits(128):032x}",
            robot=robot,
            started_at=now - timedelta(days=30, seconds=number),
            duration_s=chance.uniform(20, 200),
            path_length_m=chance.uniform(10, 12),
            track=tuple((round(i * 0.2, 3), round(chance.random(), 3)) for i in range(points)),
        )
        for number in range(count)
    ]


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def refresh_s(urls: list[str]) -> dict[str, list[float]]:
    """For each database in turn: a new monitor's refresh, and one after a revision of some runs."""
    rules, times = read_rules(shipped("sla", "example.yaml")), defaultdict(list)

    def refresh(kind: str, url: str, monitor: Monitor) -> None:
        began = time.perf_counter()
        with WatchedSource(url).open() as recent:
            status = monitor.refresh(recent)
        times[kind, url].append(time.perf_counter() - began)
        assert {robot.standing.figures.runs for robot in status.robots} == {rules.robot.window.runs}

    for _ in range(ROUNDS):
        monitors = {url: Monitor(rules) for url in urls}
        for kind in ("first", *["later"] * ROUNDS):
            for url, monitor in monitors.items():
                Postgres.sql(url.replace("viewer@", "admin@"), REVISE)
                refresh(kind, url, monitor)
    return {kind: [statistics.median(times[kind, url]) for url in urls] for kind, _ in times}


def query_s(url: str) -> tuple[float, float, float]:
    """A summary with its intervals, one of the last day, and reading the terms that they add up."""

    def summarise(since: datetime | None = None) -> None:
        with open_history([url], RunFilter(since)) as history:
            assert estimates(history)[0].summary.runs

    def bare() -> None:
        with Database(url) as database, database.transaction():
            for _ in database.rows("SELECT shape, block, terms FROM navmetrics.runs", many=True):
                pass

    day = datetime.now(timezone.utc) - timedelta(days=1)
    actions = (summarise, lambda: summarise(day), bare)
    return tuple(statistics.median(timed(action) for _ in range(ROUNDS)) for action in actions)


def ingest_s(url: str, folder: Path, turn: int, points: int) -> tuple[float, float]:
    """Forwarding a store, and inserting the same rows into the same table with nothing else."""
    chance = random.Random(turn)
    columns = "id, robot, store_id, revision, label, job, ended_s, scored, record, plots"
    with Store(folder / f"{turn}.db", create=True) as store, Database(url) as database:
        for number in range(BATCH_ROBOTS):
            store.save(runs_of(f"late{turn}-{number}", BATCH_RUNS, chance, points=points))
        stored = store.query(
            "SELECT id, robot, change, label, job, ended_s, scored, record, plots FROM runs"
        )
        rows = [(r[0][::-1], r[1], "bare", *r[2:6], bool(r[6]), *r[7:]) for r in stored]

        def bare() -> None:
            for start in range(0, len(rows), PAGE_RUNS):
                with database.transaction() as cursor:
                    sql = f"INSERT INTO navmetrics.runs ({columns}) VALUES %s"
                    execute_values(
                        cursor, sql, rows[start : start + PAGE_RUNS], page_size=PAGE_RUNS
                    )

        def ours() -> None:
            assert forward(store, database).sent == len(rows)

        times = {action: timed(action) for action in ([ours, bare], [bare, ours])[turn % 2]}
    return times[ours], times[bare]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robots", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=1_000_000)
    args = parser.parse_args()
    each, met = args.runs // args.robots, True
    with Postgres() as server, tempfile.TemporaryDirectory() as folder:
        url = server.url("postgres")
        with Store(Path(folder, "patterns.db"), create=True) as store:
            store.save(runs_of("pattern", 100, random.Random(0)))
            with Database(url, create=True) as database:
                forward(store, database)
        server.sql(
            url,
            "CREATE TABLE patterns AS SELECT row_number() OVER (ORDER BY revision) - 1 number, * "
            "FROM navmetrics.runs; TRUNCATE navmetrics.runs, navmetrics.senders",
        )
        # Refreshing is timed under row security, which limits the planner.
        server.sql(url, "CREATE ROLE viewer LOGIN PASSWORD 'viewer'")
        server.sql(url, "CALL navmetrics.allow_reader('viewer')")
        os.environ["PGPASSWORD"] = "viewer"
        grow = {"now_s": time.time(), "every_s": EVERY_S, "robots": args.robots}
        server.sql(url, GROW, grow | {"newest": 0, "oldest": each // 10})
        server.sql(server.url("template1"), "CREATE DATABASE tenth TEMPLATE postgres")
        server.sql(url, GROW, grow | {"newest": each // 10, "oldest": each})
        server.sql(url, "CHECKPOINT")
        urls = [server.url(name, "viewer") for name in ("tenth", "postgres")]
        for kind, (tenth, whole) in refresh_s(urls).items():
            met &= whole / tenth <= MAX_REFRESH_RATIO
            print(
                f"{kind} refresh: {tenth:.2f} s at {args.runs // 10:,} runs, {whole:.2f} s at "
                f"{args.runs:,}: {whole / tenth:.2f} times (at most {MAX_REFRESH_RATIO:g})"
            )
        summary_s, day_s, bare_s = query_s(urls[1])
        met &= summary_s / bare_s <= MAX_SUMMARY_RATIO
        print(
            f"summary: {summary_s:.2f} s, {summary_s / bare_s:.2f} times a bare read of the same "
            f"columns (at most {MAX_SUMMARY_RATIO:g}); of the last day: {day_s:.2f} s"
        )
        ((size,),) = server.sql(url, "SELECT pg_total_relation_size('navmetrics.runs')")
        print(f"size: {size / args.runs:,.0f} bytes a run, without its track")
        for first_turn, points in ((0, TRACK_POINTS), (10, 0)):
            pairs = [ingest_s(url, Path(folder), first_turn + turn, points) for turn in range(5)]
            ratio = statistics.median(ours / bare for ours, bare in pairs)
            rate = BATCH_ROBOTS * BATCH_RUNS / statistics.median(ours for ours, _ in pairs)
            met &= ratio <= MAX_INGEST_RATIO
            print(
                f"ingest, tracks of {points} points: {rate:,.0f} runs/s, {ratio:.2f} times a bare "
                f"insert (at most {MAX_INGEST_RATIO:g})"
            )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
