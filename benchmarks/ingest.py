"""What robots' syncs cost PostgreSQL: forwarding runs, and connecting with nothing new.

    python benchmarks/ingest.py [--robots N] [--runs N]

It starts a server of its own with PostgreSQL's default settings, and first fills it with the
history of that many robots. A million runs need about 4 GB of disk.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from _fleet_database import fill, realistic_run
from _timing import timed
from psycopg2.extras import execute_values

from navmetrics_ros.core.uptime import HEARTBEAT_S
from navmetrics_ros.replication.sync import PAGE_RUNS, forward, forward_once
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.sqlite import Store
from support.postgres import Postgres

MAX_RATIO = 1.5
ROUNDS, ROBOTS, TRACK_POINTS = 7, 10, 50
CONTACTS = 200
PASSWORD = "robot"
COLUMNS = "id, robot, store_id, revision, label, job, ended_s, scored, record, plots"
BARE = "SELECT 'b' || id, robot, 'bare', change, label, job, ended_s, scored, record, plots"


def role_url(server: Postgres, role: str, robots: list[str]) -> str:
    server.sql(server.url("postgres"), f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    for robot in robots:
        server.sql(server.url("postgres"), "CALL navmetrics.allow_robot(%s, %s)", [role, robot])
    return server.url("postgres", role)


def ingest_s(server: Postgres, folder: Path, turn: int, points: int) -> tuple[float, float]:
    """Forwarding a store, and inserting the same records from memory with nothing else.

    Both are as a robot's role, under row security.
    """
    chance, robots = random.Random(turn + 1), [f"late{turn}-{n}" for n in range(ROBOTS)]
    track = tuple((round(i * 0.2, 3), round(chance.random(), 3)) for i in range(points))
    url = role_url(server, f"site{turn}", robots)
    with Store(folder / f"{turn}.db", create=True) as store, Database(url) as database:
        for robot in robots:
            store.save(realistic_run(chance, robot=robot, track=track) for _ in range(PAGE_RUNS))
        stored = store.query(f"{BARE} FROM runs")
        # Reversed, their ids lie all over the index too.
        rows = [(row[0][::-1], *row[1:7], bool(row[7]), *row[8:]) for row in stored]

        def bare() -> None:
            sql = f"INSERT INTO navmetrics.runs ({COLUMNS}) VALUES %s"
            for at in range(0, len(rows), PAGE_RUNS):
                with database.transaction() as cursor:
                    execute_values(cursor, sql, rows[at : at + PAGE_RUNS], page_size=PAGE_RUNS)

        def ours() -> None:
            assert forward(store, database).sent == len(rows)

        times = {action: timed(action) for action in ([ours, bare], [bare, ours])[turn % 2]}
    return times[ours], times[bare]


def contact_s(server: Postgres, folder: Path) -> tuple[float, float]:
    """The server's CPU time for a sync that brings one heartbeat, and for a bare login."""
    url = role_url(server, "idle", ["idle"])

    def ours() -> None:
        with Store(folder / "idle.db", create=True) as store:
            store.heartbeat("idle", time.time())
        forward_once(folder / "idle.db", url)

    def cpu_s(action: Callable[[], object]) -> float:
        before_s = server.cpu_s()
        for _ in range(CONTACTS):
            action()
        return (server.cpu_s() - before_s) / CONTACTS

    return cpu_s(ours), cpu_s(lambda: server.sql(url, "SELECT 1"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robots", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=200_000)
    args = parser.parse_args()
    if not 0 < args.robots <= args.runs:
        parser.error("there must be a robot, and a run for each")
    met, os.environ["PGPASSWORD"] = True, PASSWORD
    with Postgres() as server, tempfile.TemporaryDirectory() as folder:
        fill(server.url("postgres"), robots=args.robots, runs=args.runs, days=30)
        # Each robot has a role of its own, which row security has to look up.
        access = "INSERT INTO navmetrics.access SELECT robot, robot FROM navmetrics.senders"
        server.sql(server.url("postgres"), f"{access}; ANALYZE navmetrics.access")
        # First, while no autovacuum adds to the server's time.
        ours_s, bare_s = contact_s(server, Path(folder))
        print(
            f"a contact: {ours_s * 1000:.1f} ms of the server's CPU, {ours_s / bare_s:.2f} times a "
            f"bare login; one core serves {HEARTBEAT_S / ours_s:,.0f} idle robots"
        )
        for first, points in ((0, TRACK_POINTS), (ROUNDS, 0)):
            pairs = [ingest_s(server, Path(folder), first + n, points) for n in range(ROUNDS)]
            ratio = statistics.median(ours / bare for ours, bare in pairs)
            rate = ROBOTS * PAGE_RUNS / statistics.median(ours for ours, _ in pairs)
            met &= ratio <= MAX_RATIO
            print(
                f"ingest, tracks of {points} points: {rate:,.0f} runs/s, {ratio:.2f} times a bare "
                f"insert (at most {MAX_RATIO:g})"
            )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
