"""Fills a PostgreSQL database with a fleet's history, for the benchmarks.

Forwarding millions of runs would take hours, so the server copies a thousand forwarded ones. Each
copy has its own id, robot, site and times, in its record as in its columns.
"""

import os
import random
import sys
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from navmetrics_ros.core.run import Event, Run
from navmetrics_ros.replication.sync import forward
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.sqlite import Store
from support.postgres import Postgres
from support.runs import make_run

TEMPLATES, SITES = 1000, 10
_START = datetime(2001, 2, 3, 4, 5, 6, 789000, timezone.utc)
_TEMPLATES = """
CREATE TABLE templates AS
SELECT (row_number() OVER (ORDER BY id) - 1)::int AS number, id, label, scored, shape, terms,
    record::text, record ->> 'started_at' AS start, (record ->> 'duration_s')::float8 AS duration_s
FROM navmetrics.runs;
TRUNCATE navmetrics.runs, navmetrics.senders, navmetrics.uptime"""
# Oldest first, as they would have arrived. Robot r's k-th newest run has the id md5('r/k').
_RUNS = f"""
INSERT INTO navmetrics.runs (id, robot, store_id, revision, label, ended_s, scored, record,
    started_s, shape, block, terms)
SELECT new_id, name, 'store', 1, label, end_s, scored,
    replace(replace(replace(replace(record, id, new_id), '@robot', name),
        '@site', 'site' || r %% {SITES}), start,
        to_char(to_timestamp(end_s - duration_s) AT TIME ZONE 'UTC',
            'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"'))::json,
    end_s - duration_s, shape, abs(hashtext(new_id) %% 1000), terms
FROM (
    SELECT r, md5(r || '/' || k) AS new_id, 'amr' || r AS name,
        %(now_s)s - (k + r::float8 / %(robots)s) * %(every_s)s AS end_s
    FROM generate_series(%(oldest)s, %(newest)s, -1) k, generate_series(1, %(robots)s) r
    ORDER BY end_s) copies
JOIN templates ON number = abs(hashtext(new_id || 'template') %% {TEMPLATES})"""
_ROBOTS = """
INSERT INTO navmetrics.senders
    (robot, store_id, origin, runs, alive_s, synced_s, first_s, arrived_s)
SELECT 'amr' || r, 'store', r::text, %(each)s, %(now_s)s, %(now_s)s, %(first_s)s, %(now_s)s
FROM generate_series(1, %(robots)s) r;
INSERT INTO navmetrics.uptime (robot, start_s, end_s)
SELECT robot, first_s, alive_s FROM navmetrics.senders;
DROP TABLE templates"""
_RUNS_AT_ONCE = 100_000


def realistic_run(chance: random.Random, **fields: object) -> Run:
    """2 in 100 are aborted, 1 is preempted, and 1 in 200 hits something."""
    (ending,) = chance.choices(("arrived", "aborted", "preempted"), (97, 2, 1))
    optimal_m = chance.uniform(10, 60)
    length_m = optimal_m * chance.uniform(1.01, 1.25)
    split = {"ideal": optimal_m / 0.8, "detour": (length_m - optimal_m) / 0.8}
    split |= {part: chance.uniform(0, 6) for part in ("slow", "turning", "stopped")}
    stop = Event("stop", 5.0, split["stopped"], (1.0, 2.0), split["stopped"], "held")
    own = {
        "id": f"{chance.getrandbits(128):032x}",
        "duration_s": sum(split.values()),
        "path_length_m": length_m,
        "energy_wh": length_m * chance.uniform(0.02, 0.03),
        "recoveries": 0,
        "time_split_s": split | {"recovery": 0.0},
        "cruise_speed_m_s": 0.8,
        "events": (stop,) * (stop.duration_s > 5),
        "min_clearance_m": chance.uniform(0.2, 0.9),
        "heading_change_rad": chance.uniform(1, 12),
    }
    impulse = chance.uniform(1, 5) if chance.random() < 0.005 else None
    return make_run(ending, impulse=impulse, optimal=optimal_m, **own | fields)


def fill(url: str, *, robots: int, runs: int, days: float, now_s: float | None = None) -> None:
    """Into an empty database, `runs` in all, evenly over the `days` that end at `now_s`.

    The robots are amr1, amr2, ..., alive throughout, with the tag `site` from site0 to site9.
    """
    now_s, each, chance = now_s or time.time(), runs // robots, random.Random(0)
    marks = {"robot": "@robot", "tags": {"site": "@site"}, "started_at": _START}
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "a.db"), create=True) as store:
        store.save([realistic_run(chance, **marks) for _ in range(TEMPLATES)])
        with Database(url, create=True) as database:
            forward(store, database)
    Postgres.sql(url, _TEMPLATES)
    values = {"now_s": now_s, "robots": robots, "each": each, "every_s": days * 86400 / each}
    step = max(1, _RUNS_AT_ONCE // robots)
    for oldest in range(each - 1, -1, -step):
        Postgres.sql(url, _RUNS, values | {"oldest": oldest, "newest": max(0, oldest - step + 1)})
    Postgres.sql(url, _ROBOTS, values | {"first_s": now_s - days * 86400})
    Postgres.sql(url, "VACUUM ANALYZE")
    Postgres.sql(url, "CHECKPOINT")


def reader_url(server: Postgres, database: str = "postgres") -> str:
    """Makes the role `viewer`, whose queries run under row security. That limits the planner."""
    url = server.url(database)
    if not server.sql(url, "SELECT 1 FROM pg_roles WHERE rolname = 'viewer'"):
        server.sql(url, "CREATE ROLE viewer LOGIN PASSWORD 'viewer'")
    server.sql(url, "CALL navmetrics.allow_reader('viewer')")
    os.environ["PGPASSWORD"] = "viewer"
    return server.url(database, "viewer")
