"""What a locked store does to a live node, and how long `prune` keeps a writer out.

    python benchmarks/locks.py [FOLDER]

It needs about 1 GB in FOLDER, by default the temporary one.
"""

import itertools
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from _process import verdict
from history import TO_FORMAT_1, fleet

from navmetrics_ros.store.history import pages
from navmetrics_ros.store.sqlite import Store
from support.fake_nav2 import Robot
from support.graph import STRAIGHT, Graph, until
from support.locks import LOCKS, locked
from support.runs import room

RUNS, WATCHED_S, TICK_S = 50_000, 15.0, 0.2


def longest_wait_s(path, *flags):
    """The longest that another writer cannot get the store while it is pruned."""
    command = [sys.executable, "-m", "navmetrics_ros", "prune", path, "--standalone", *flags]
    longest_s, began_s = 0.0, time.monotonic()
    with (
        closing(sqlite3.connect(path, timeout=600, isolation_level=None)) as db,
        subprocess.Popen(command, cwd=path.parent) as prune,
    ):
        while prune.poll() is None:
            asked_s = time.monotonic()
            db.executescript("BEGIN EXCLUSIVE; COMMIT")
            longest_s = max(longest_s, time.monotonic() - asked_s)
            time.sleep(0.02)
    return longest_s, time.monotonic() - began_s


def pruning(path):
    for flag in ("--runs-before", "--tracks-before"):
        copy = Path(shutil.copy(path, path.with_name("pruned.db")))
        wait_s, took_s = longest_wait_s(copy, flag, "1d")
        print(f"prune {flag}: a writer waits {wait_s:.2f} s at most, of {took_s:.1f} s")
        verdict("that wait over the whole", wait_s / took_s, most=0.1)
        copy.unlink()


def longest_gap_s(graph, robot):
    """In a live topic, over runs of 3 s that follow each other at once."""
    from std_msgs.msg import Float64

    heard_s, topic = [], "/navmetrics/current/path_length"
    listening = graph.node.create_subscription(
        Float64, topic, lambda _: heard_s.append(time.monotonic()), 100
    )
    until(lambda: graph.node.count_publishers(topic))
    robot.wait(0.5)
    began_s = time.monotonic()
    while time.monotonic() - began_s < WATCHED_S:
        robot.start((9, 0))
        robot.wait(2.8)
    moments_s = [began_s, *heard_s, time.monotonic()]
    robot.stop()
    graph.node.destroy_subscription(listening)
    return max(later - earlier for earlier, later in itertools.pairwise(moments_s))


def live(folder, name, *, lock=None, store=None):
    folder.mkdir()
    with Graph(folder, quiet=True) as graph:
        node = graph.evaluator({**STRAIGHT, "store.path": store or graph.store})
        robot = Robot(graph, speed_up=1).ready(graph.listen())
        with locked(store or graph.store, lock):
            gap_s = longest_gap_s(graph, robot)
        node.stop(signal.SIGTERM)
    print(f"{name}: the longest gap in a live topic is {gap_s:.2f} s")
    verdict("over its period", gap_s / TICK_S, most=2)


def main(folder):
    live(folder / "free", "no lock")
    for lock in LOCKS:
        live(folder / lock, f"{lock} lock", lock=lock)
    with Store(path := folder / "large.db", create=True) as store:
        store.expect_many()
        for page in pages(fleet(RUNS), 5000):
            store.save(page, [room(800)])
    pruning(path)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(TO_FORMAT_1)
    live(folder / "upgrade", "while upgrading", store=path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as made:
        main(Path(made))
