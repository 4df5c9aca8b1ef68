"""Pruning beside a node that writes, and pruning that is killed."""

import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import count

import pytest

from navmetrics_ros.core.terms import tally_of
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store, forwarding, pruner
from support.fleet import fill, history
from support.runs import make_run, room

DAY_S = 86400.0
TRACK = ((0.0, 0.0), (1.0, 2.0))


def prune_with(path, between_turns, monkeypatch):
    """Prune what is an hour old, an item a turn, and let another writer have the pauses."""
    monkeypatch.setattr(pruner, "_TURN_S", 0.0)
    turns, before_s = count(), time.time() - 3600
    with Store(path) as store, Store(path, wait_s=0) as node:
        monkeypatch.setattr(pruner.time, "sleep", lambda _: between_turns(node, next(turns)))
        return pruner.prune(
            store, runs_s=before_s, tracks_s=before_s, standalone=True, dry_run=False
        )


def test_what_a_node_writes_between_two_turns_is_spared(db, monkeypatch):
    grid = room(10)
    alone = history("AAA", age_s=2 * DAY_S, map_id=grid.id, track=TRACK)
    job = history("AA", age_s=DAY_S, job="tea")
    fill(db, alone + job + history("AA", age_s=DAY_S, job="over"), maps=[grid])
    revised, leg = replace(alone[2], recoveries=2), history("A", job="tea")[0]

    def write(node, turn):
        if turn == 0:
            node.save([revised, leg])

    assert prune_with(db, write, monkeypatch).runs == 4
    kept = load([db])
    assert [run.id for run in kept] == [run.id for run in (revised, *job, leg)]
    assert kept[0].track == TRACK
    with Store(db) as store:
        assert forwarding.map_ids(store) == [grid.id]


def test_a_map_that_a_new_run_names_meanwhile_stays(db, monkeypatch):
    grids = [room(10), room(20), room(30)]
    fill(db, [make_run(map_id=grid.id) for grid in grids], maps=grids)
    left = []

    def write(node, turn):
        if turn == 3:  # after the runs and the first map
            left.extend(forwarding.map_ids(node))
            node.save(history("A", map_id=left[0]))

    assert prune_with(db, write, monkeypatch).runs == 3
    with Store(db) as store:
        assert (len(left), forwarding.map_ids(store)) == (2, left[:1])


def test_a_target_that_appears_meanwhile_keeps_its_runs(db, monkeypatch):
    fill(db, history("AAA", age_s=DAY_S))
    pruned = prune_with(db, lambda node, _: forwarding.confirm(node, "db", "r1", 0), monkeypatch)
    assert (pruned.runs, len(load([db]))) == (1, 2)


# A job a turn, and a kill between the second job's runs, with changed pages already in the file.
KILLED = """
import os, sys
from navmetrics_ros.cli.main import main
from navmetrics_ros.store.sqlite import pruner, writer
pruner._TURN_S, remove = 0.0, writer.RunWriter.remove
def remove_or_die(self, n):
    self._file.query("PRAGMA cache_size = 1")
    remove(self, n)
    if n == 5:
        os.kill(os.getpid(), 9)
writer.RunWriter.remove = remove_or_die
main(sys.argv[1:])
"""


def test_a_kill_in_the_middle_leaves_whole_jobs_and_a_true_tally(cli, db):
    fill(db, [make_run(job=f"job-{number // 3}") for number in range(9)])
    prune = ("prune", db, "--runs-before", "1h", "--standalone")
    assert subprocess.run([sys.executable, "-c", KILLED, *prune]).returncode == -9
    left = load([db])
    assert Counter(run.job for run in left) == {"job-1": 3, "job-2": 3}
    with Store(db) as store:
        assert store.query("PRAGMA integrity_check") == [("ok",)]
        sums = store.tally("r1", "default").sums
    assert sums == {name: pytest.approx(pair) for name, pair in tally_of(left).sums.items()}
    assert cli.json(*prune)["runs"] == 6
