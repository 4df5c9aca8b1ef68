"""SLA refreshes and summaries on PostgreSQL, for a fleet of any size.

    python benchmarks/fleet.py [--robots N] [--runs N] [--days N]

It starts a server of its own with PostgreSQL's default settings, and needs about 3 kB of disk for
each run.
"""

import argparse
import resource
import statistics
import sys
from datetime import datetime, timedelta, timezone

from _fleet_database import Postgres, fill, reader_url
from _timing import median_s, timed

from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.config import shipped
from navmetrics_ros.sla.breaches import breach_history
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import read_rules
from navmetrics_ros.sla.status import FleetStatus
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.sources import open_history
from navmetrics_ros.store.watched import WatchedSource

MIN_TERMS_RATIO, MAX_SUMMARY_RATIO = 10.0, 3.0
RUNS_A_DAY = 48
ROUNDS = 3
NEWS = 100
# The newest run of some robots.
REVISE = f"""
UPDATE navmetrics.runs SET version = version + 1
WHERE id = ANY(ARRAY(SELECT md5(r || '/0') FROM generate_series(1, {NEWS}) r));
UPDATE navmetrics.senders SET version = version + 1 WHERE origin::int <= {NEWS}"""
RULES = read_rules(shipped("sla", "example.yaml"))


def refresh(url: str, monitor: Monitor) -> FleetStatus:
    with WatchedSource(url).open() as recent:
        return monitor.refresh(recent)


def later_refresh_s(url: str, owner: str) -> float:
    monitor, times = Monitor(RULES), []
    refresh(url, monitor)
    for _ in range(ROUNDS):
        Postgres.sql(owner, REVISE)
        times.append(timed(lambda: refresh(url, monitor)))
    return statistics.median(times)


def from_records_s(url: str, owner: str) -> float:
    """A first refresh while no shape is in force, as when another release wrote the runs."""
    Postgres.sql(owner, "UPDATE navmetrics.shapes SET id = -id")
    seconds = timed(lambda: refresh(url, Monitor(RULES)))
    Postgres.sql(owner, "UPDATE navmetrics.shapes SET id = -id")
    return seconds


def query_s(url: str) -> tuple[float, ...]:
    """A summary with its intervals, one of the last day, and reading the terms that they add up."""

    def summarise(since: datetime | None = None) -> None:
        with open_history([url], RunFilter(since)) as history:
            assert estimates(history)[0].summary.runs

    def bare() -> None:
        with Database(url) as database, database.transaction():
            for _ in database.rows("SELECT shape, block, terms FROM navmetrics.runs", many=True):
                pass

    day = datetime.now(timezone.utc) - timedelta(days=1)
    return tuple(map(median_s, (summarise, lambda: summarise(day), bare)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robots", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=200_000)
    parser.add_argument("--days", type=float, help=f"default: {RUNS_A_DAY} runs a robot and day")
    args = parser.parse_args()
    days = args.days or args.runs / args.robots / RUNS_A_DAY
    with Postgres() as server:
        owner = server.url("postgres")
        fill_s = timed(lambda: fill(owner, robots=args.robots, runs=args.runs, days=days))
        print(
            f"{args.robots:,} robots, {args.runs:,} runs, {days:.1f} days: {fill_s:.0f} s to fill"
        )
        ((size,),) = server.sql(owner, "SELECT pg_total_relation_size('navmetrics.runs')")
        print(f"size: {size / args.runs:,.0f} bytes a run, without its track")
        url = reader_url(server)
        first_s = median_s(lambda: refresh(url, Monitor(RULES)))
        print(f"first refresh: {first_s:.2f} s")
        print(f"later refresh, with news from {NEWS} robots: {later_refresh_s(url, owner):.2f} s")
        print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MB")
        records_s = from_records_s(url, owner)
        met = records_s / first_s >= MIN_TERMS_RATIO
        print(
            f"first refresh from the records: {records_s:.2f} s, {records_s / first_s:.1f} times "
            f"as long (at least {MIN_TERMS_RATIO:g})"
        )
        history_s = timed(lambda: breach_history(WatchedSource(url), RULES))
        print(f"history of breaches: {history_s:.2f} s")
        summary_s, day_s, bare_s = query_s(url)
        met &= summary_s / bare_s <= MAX_SUMMARY_RATIO
        print(
            f"summary: {summary_s:.2f} s, {summary_s / bare_s:.2f} times a bare read of the same "
            f"columns (at most {MAX_SUMMARY_RATIO:g}); of the last day: {day_s:.2f} s"
        )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
