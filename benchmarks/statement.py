"""A month's statement from PostgreSQL, against a bare SQL aggregate of the same rows.

    python benchmarks/statement.py [--robots N] [--runs N]

It starts a server of its own with PostgreSQL's default settings. All the runs lie in the month.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import datetime, timezone

from _fleet_database import Postgres, fill, reader_url
from _process import verdict
from _timing import median_s

from navmetrics_ros.config import shipped

MAX_RATIO = 3.0
SINCE, UNTIL = (datetime(2026, month, 1, tzinfo=timezone.utc).timestamp() for month in (9, 10))


def aggregate(url: str) -> Callable[[], object]:
    """Each robot's sums of the numbers that are stored beside the records: no JSON is parsed."""
    ((width,),) = Postgres.sql(url, "SELECT max(cardinality(terms)) FROM navmetrics.runs")
    sums = ", ".join(f"sum(terms[{index + 1}])" for index in range(width))
    sql = f"""SELECT robot, count(*), {sums} FROM navmetrics.runs
        WHERE started_s >= {SINCE} AND started_s < {UNTIL} GROUP BY robot"""
    return lambda: Postgres.sql(url, sql)


def command(url: str, *args: str) -> Callable[[], object]:
    """The whole command, from Python's start."""
    words = [sys.executable, "-m", "navmetrics_ros", "sla", url, "--period", "2026-09", *args]
    words += ["--rules", str(shipped("sla", "contract.yaml")), "--timezone", "UTC"]

    def run() -> None:
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1) and done.stdout, done.stderr

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robots", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=2_000_000)
    args = parser.parse_args()
    with Postgres() as server, tempfile.TemporaryDirectory() as folder:
        fill(server.url("postgres"), robots=args.robots, runs=args.runs, days=30, now_s=UNTIL)
        url, page = reader_url(server), ("-o", f"{folder}/statement.html")
        bare_s, whole_s = median_s(aggregate(url)), median_s(command(url, *page))
        print(f"{args.robots:,} robots, {args.runs:,} runs")
        print(f"  bare aggregate: {bare_s:.2f} s; statement: {whole_s:.2f} s")
        verdict("the statement over the aggregate", whole_s / bare_s, most=MAX_RATIO)
        for name, more in (
            ("of one site", (*page, "--where", "site=site3")),
            ("JSON", ("--json",)),
        ):
            print(f"  {name}: {median_s(command(url, *more)):.2f} s", flush=True)


if __name__ == "__main__":
    main()
