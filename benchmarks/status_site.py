"""How long the status site takes to answer, for a fleet of any size on PostgreSQL.

    python benchmarks/status_site.py [--robots N] [--runs N]

`navmetrics fleet` runs in a process of its own, and refreshes at its default rate meanwhile.
"""

import argparse
import hashlib
import re
import statistics
import subprocess
import sys
import time
from datetime import datetime, timezone
from functools import partial

from _fleet_database import Postgres, fill, reader_url
from _timing import timed

from navmetrics_ros.config import shipped
from support.fleet import NAVMETRICS, get, running

MAX_PAGE_RATIO = 0.25
RUNS_A_DAY = 48
ROUNDS = 15
PAGES = (
    "",
    "?sort=spl&page=20",
    "?q=amr1&tag.site=site3",
    "robot?name=amr1",
    f"run?id={hashlib.md5(b'1/0').hexdigest()}",
)


def times_s(url: str, rounds: int = ROUNDS) -> list[float]:
    """Spread out, so that some fall into a refresh."""
    return [(time.sleep(0.3), timed(partial(get, url, timeout_s=300)))[1] for _ in range(rounds)]


def while_waiting_s(site: str, path: str, waiting: str) -> tuple[float, list[float]]:
    """How long until a page no longer says `waiting`, and the fleet's page's times meanwhile."""
    began_s, meanwhile = time.perf_counter(), times_s(site, 1)
    while waiting in get(site + path):
        meanwhile += times_s(site, 2)
    return time.perf_counter() - began_s, meanwhile


def show(what: str, times: list[float]) -> float:
    print(f"{what}: median {statistics.median(times):.3f} s, at most {max(times):.2f} s")
    return statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robots", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=500_000)
    args = parser.parse_args()
    with Postgres() as server:
        days = args.runs / args.robots / RUNS_A_DAY
        fill(server.url("postgres"), robots=args.robots, runs=args.runs, days=days)
        rules = shipped("sla", "example.yaml")
        command = (*NAVMETRICS, "fleet", reader_url(server), "--rules", rules, "--port", 0)
        with running(*command, stdout=subprocess.PIPE) as process:
            site = re.search(r"http://\S+", process.stdout.readline())[0]
            print(f"{args.robots:,} robots, {args.runs:,} runs")
            print(f"tags read in {while_waiting_s(site, PAGES[2], 'are being read')[0]:.1f} s")
            pages_s = [show(f"/{path}", times_s(site + path)) for path in PAGES]
            json_s = show("/status.json", times_s(f"{site}status.json", 5))
            show("/metrics", times_s(f"{site}metrics", 3))
            month = f"?period={datetime.now(timezone.utc):%Y-%m}"
            for path, waiting in ((month, "being judged"), (f"statement{month}", "being worked")):
                took_s, meanwhile = while_waiting_s(site, path, waiting)
                show(f"/{path} is ready after {took_s:.1f} s; / meanwhile", meanwhile)
                pages_s.append(show(f"/{path}", times_s(site + path, 5)))
            sizes = (len(get(site + p, timeout_s=300)) for p in ("", "status.json", "metrics"))
            print("/, /status.json and /metrics:", *(f"{size / 1e6:.2f} MB" for size in sizes))
    ratio = max(pages_s) / json_s
    print(f"the slowest page takes {ratio:.2f} times /status.json (at most {MAX_PAGE_RATIO:g})")
    return int(ratio > MAX_PAGE_RATIO)


if __name__ == "__main__":
    sys.exit(main())
