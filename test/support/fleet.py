"""Stores, rules and processes for the tests of fleet monitoring."""

import re
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone

from navmetrics_ros.store.sqlite import Store
from support.runs import make_run

NAVMETRICS = (sys.executable, "-m", "navmetrics_ros")
_KINDS = {
    "A": {},
    "X": {"ending": "aborted"},
    "C": {"impulse": 2.0},
    "P": {"ending": "preempted"},
}


def history(letters, robot="r1", *, age_s=0.0, every_s=60.0, **fields):
    """A run a letter, the last ending `age_s` ago: Arrived, X aborted, Collided, Preempted."""
    last = datetime.now(timezone.utc) - timedelta(seconds=age_s + fields.get("duration_s", 30.0))
    starts = (last - timedelta(seconds=every_s * back) for back in reversed(range(len(letters))))
    return [
        make_run(**_KINDS[letter] | fields, robot=robot, started_at=start)
        for letter, start in zip(letters, starts, strict=True)
    ]


def fill(path, runs=(), alive=None, maps=()):
    """Save runs, and heartbeats as {robot: seconds ago}."""
    with Store(path, create=True) as store:
        store.save(runs, maps)
        for robot, age_s in (alive or {}).items():
            store.heartbeat(robot, time.time() - age_s)
    return path


def by_robot(status):
    return {robot["robot"]: robot for robot in status["robots"]}


def eventually(condition, timeout_s=90.0):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return result


def get(url, timeout_s=30, **request):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, **request), timeout=timeout_s) as reply:
        return reply.read().decode()


@contextmanager
def running(*command, **options):
    with subprocess.Popen([str(part) for part in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def site_process(source, *args):
    """`navmetrics fleet`, as its process and its URL."""
    command = (*NAVMETRICS, "fleet", source, "--port", 0, "--refresh", 0.2, *args)
    with running(*command, stdout=subprocess.PIPE) as process:
        yield process, re.search(r"http://\S+", process.stdout.readline())[0]


@contextmanager
def serving(source, *args):
    """`navmetrics fleet`, by its URL. It must stop cleanly."""
    with site_process(source, *args) as (process, url):
        yield url
        process.terminate()
        assert process.wait(30) == 0
