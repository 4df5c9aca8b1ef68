import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from navmetrics_ros.analysis.summary.figures import summary_of
from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.scoring import score
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.sqlite import Store, pruner
from support.runs import make_run


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "runs.db", create=True) as opened:
        yield opened


def stored(store):
    return list(store.history().runs(plots=True))


def prune(store, run):
    store.query("UPDATE runs SET ended_s = 0 WHERE id = ?", run.id)
    pruner.prune(store, runs_s=1, tracks_s=1, standalone=True, dry_run=False)


def outcomes(store):
    return summary_of(store.tally("r1", "default")).outcomes


def test_a_revision_replaces_its_run_in_the_tally(store):
    first, second = make_run(track=((0.0, 1.0),)), make_run()
    assert store.save([first, second]) == [first, second]
    assert store.save([first]) == []
    revised = score(replace(first, ending=Outcome.ABORTED))
    store.save([revised])
    assert stored(store) == [revised, second]
    assert outcomes(store) == {"aborted": 1, "arrived": 1}


def test_a_reset_deletes_nothing_and_ignores_later_changes_to_earlier_runs(store):
    old, pruned = store.save([make_run(), make_run()])
    store.reset_tally("r1", "default")
    (new,) = store.save([make_run("aborted")])
    assert len(stored(store)) == 3
    store.save([replace(old, recoveries=2)])
    prune(store, pruned)
    assert (outcomes(store), store.recent("r1", "default", 5)) == ({"aborted": 1}, [new])


def test_a_pruned_run_stays_pruned_when_its_node_revises_it(store):
    (run,) = store.save([make_run()])
    prune(store, run)
    assert store.save([replace(run, recoveries=1)]) == stored(store) == []
    assert (outcomes(store), store.query("SELECT runs FROM robots")) == ({}, [(1,)])


def test_a_tally_from_another_version_is_rebuilt(store):
    store.save([make_run(), make_run("aborted")])
    store.query("UPDATE tallies SET version = 0, sums = '{}'")
    store.save([make_run()])
    assert outcomes(store) == {"arrived": 2, "aborted": 1}


def test_a_save_is_all_or_nothing(store):
    with pytest.raises(ValueError, match="JSON"):
        store.save([make_run(), replace(make_run(), duration_s=float("nan"))])
    assert (stored(store), outcomes(store)) == ([], {})


def test_an_open_run_is_recovered_once(store):
    run = make_run("interrupted")
    store.checkpoint("r1", [run])
    assert stored(store) == []
    assert (store.recover("r1"), store.recover("r1")) == ([run], [])


def test_other_and_newer_databases_are_left_alone(store, tmp_path):
    store.query("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer navmetrics"):
        Store(store.path, create=True)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE messages (id)")
    with pytest.raises(StoreError, match="not a navmetrics store"):
        Store(tmp_path / "other.db", create=True)
