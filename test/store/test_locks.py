"""A node's store while another process holds it, and the side files that it leaves."""

import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from navmetrics_ros.analysis.summary.figures import summary_of
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store import buffered, side_file, threaded
from navmetrics_ros.store.buffered import BufferedStore
from navmetrics_ros.store.changes import StoreChange
from navmetrics_ros.store.sources import is_store, load, open_history
from navmetrics_ros.store.sqlite import Store, forwarding
from support.fleet import fill, history
from support.graph import until
from support.locks import LOCKS, locked
from support.runs import make_run, room

TRACK = ((0.0, 0.0), (1.0, 2.0))


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(threaded, "LOCK_WAIT_S", 0.02)
    monkeypatch.setattr(buffered, "_RETRY_S", 0.02)


class Node:
    """Polls a store as the evaluator does, and keeps what it would publish."""

    def __init__(self, path, name="r1"):
        self.store = BufferedStore(Settings().updated({"store.path": str(path)}), name)
        self.published = []

    def until(self, condition):
        until(lambda: self.published.extend(self.store.poll()) or condition())
        return self

    def finish(self, *runs, maps=()):
        self.store.save(runs, maps)
        count = len(self.published)
        return self.until(lambda: runs[-1].id in [run.id for run in self.published[count:]])

    def catch_up(self):
        self.until(lambda: self.store.scores and not side_files(self.store.path))
        return self.until(lambda: self.store.waiting() == (0, 0))

    @property
    def summary(self):
        self.until(lambda: self.store.scores)
        return summary_of(self.store.scores.tallies()[0])

    def stop(self):
        self.published += self.store.close()
        self.store.check_kept()
        return self


def side_files(path):
    return [file.path for file in side_file.side_files(path)]


def stored(path):
    """Without the side files."""
    with Store(path) as store:
        return list(store.history().runs(plots=True))


def left_aside(path, *runs, maps=()):
    """The side file of a node that was stopped under a lock."""
    with locked(path, "write"):
        Node(path).finish(*runs, maps=maps).stop()
    return side_files(path)[-1]


@pytest.mark.parametrize("lock", LOCKS)
def test_runs_and_scores_go_on_and_each_run_is_published_and_stored_once(db, lock):
    old, runs = history("X"), history("AAX", track=TRACK)
    fill(db, old)
    with locked(db, lock):
        node = Node(db).finish(*runs)
        assert node.summary.outcomes == {"aborted": 2, "arrived": 2}
        assert node.store.waiting() == (3, 0)
        assert node.store.is_stored(old[0].id) and node.store.is_stored(runs[0].id)
        node.until(lambda: "locked" in (node.store.threaded.problem or ""))
    assert node.catch_up().stop().published == runs
    assert stored(db) == old + runs
    assert node.summary.outcomes == {"aborted": 2, "arrived": 2}


def test_a_run_in_an_excluded_span_is_not_scored_while_it_is_aside(cli, db):
    fill(db, history("A", age_s=7200))
    cli("exclude", db, "--since", "1h", "--until", "2999-01-01", "--reason", "in repair")
    with locked(db, "write"):
        node = Node(db).finish(*history("X"))
        assert (node.summary.runs, node.summary.success_rate) == (2, 1)
    node.catch_up().stop()


def test_a_node_with_no_runs_tells_of_a_lock_and_leaves_no_run(db, monkeypatch):
    monkeypatch.setattr(threaded, "_BRIEF_S", 0.0)
    with locked(fill(db), "read"):
        node = Node(db)
        node.until(lambda: node.store.threaded.trouble() == f"{db}: database is locked")
        node.stop()
    with open_history([db]) as found:
        assert (list(found.runs()), found.notes()) == ([], [])


def test_the_robot_keeps_its_name_through_an_exclusive_lock(db):
    with Store(db, create=True) as store:
        store.set_meta("host", "an-earlier-container")
    with locked(db, "exclusive"):
        assert Node(db, "").stop().store.robot == "an-earlier-container"


def test_a_store_that_is_locked_before_it_has_tables(db):
    db.touch()
    with locked(db, "exclusive"):
        node = Node(db).finish(*history("A"))
        assert node.summary.runs == 1
    node.catch_up().stop()
    assert stored(db) == node.published


def test_a_locked_store_of_format_1_is_upgraded_later(db, first_release):
    first_release.fill(db, 10)
    before, (run,) = len(load([db])), history("A")
    for lock in LOCKS:
        with locked(db, lock):
            node = Node(db).finish(replace(run, id=lock))
            assert node.summary.outcomes["interrupted"] == 1  # the one that was left open
            node.stop()
    assert len(load([db])) == before + 3
    Node(db).catch_up().stop()
    with Store(db) as store:
        assert (store.value("PRAGMA user_version"), list(store.outdated())) == (2, [])
    assert len(stored(db)) == before + 3


def test_a_write_that_hangs_holds_nothing_back(db, monkeypatch):
    monkeypatch.setattr(threaded, "_SLOW_S", 0.0)
    node, disk, runs = Node(db).catch_up(), threading.Event(), history("AX")
    node.store.threaded.submit(lambda _: disk.wait(30))
    assert node.finish(*runs).summary.success_rate == 0.5
    assert node.store.threaded.trouble() == f"{db}: slow to answer"
    disk.set()
    assert node.catch_up().stop().published == stored(db) == runs


def test_a_reset_keeps_its_place_among_the_runs_and_outlives_the_node(db):
    before, after = history("XX"), history("A")
    with locked(fill(db, history("X")), "write"):
        node = Node(db).finish(*before)
        assert node.store.reset()
        node.finish(*after).finish(replace(before[1], recoveries=1))
        assert node.summary.outcomes == {"arrived": 1}
        node.stop()
        assert Node(db).stop().summary.outcomes == {"arrived": 1}
    assert Node(db).catch_up().stop().summary.outcomes == {"arrived": 1}
    assert len(stored(db)) == 4


def test_a_job_earns_one_fee_though_its_runs_are_in_two_places(cli, db):
    first, second = history("AA", job="tea")
    with locked(fill(db, [first]), "write"):
        node = Node(db).finish(second)
        live, read = node.summary.measured.profit_per_run, cli.json("summary", db)
    node.catch_up().stop()
    settled = cli.json("summary", db)["measured"]["profit_per_run"]
    assert [live, read["measured"]["profit_per_run"]] == pytest.approx([settled] * 2)
    assert [run.cost.revenue > 0 for run in stored(db)] == [False, True]
    assert node.published == [second, stored(db)[0]]


def test_a_goal_from_long_ago_is_not_counted_again(db):
    old = history("A" * 201)
    with locked(fill(db, old), "write"):
        node = Node(db)
        assert not node.store.is_stored(old[0].id)
        node.finish(make_run("aborted", id=old[0].id))
    assert node.catch_up().stop().summary.outcomes == {"arrived": 201}
    assert stored(db)[0] == old[0]


def test_every_command_reads_the_runs_that_are_aside(cli, db, rules, tmp_path):
    grid, (revised, excluded) = room(10), history("AX")
    cli("exclude", fill(db, [revised, excluded]), excluded.id, "--reason", "a test")
    new = history("XX", map_id=grid.id, track=TRACK)
    left_aside(db, replace(revised, recoveries=4), excluded, *new, maps=[grid])
    summary = cli.json("summary", db)
    assert (summary["runs"], summary["scored"]) == (4, 3)
    assert summary["success_rate"] == pytest.approx(1 / 3)
    assert "4 runs were read from runs.db-aside-*" in str(summary["warnings"])
    sla = cli.json("sla", db, "--rules", rules("min_runs: 1\nrobot: {success_rate: 0.9}"), code=1)
    assert sla["robots"][0]["figures"]["success_rate"] == pytest.approx(1 / 3)
    assert sla["robots"][0]["runs_received"] == 4
    cli("export", db, "-o", copy := tmp_path / "copy.db")
    assert (stored(copy)[0].recoveries, stored(copy)[2:]) == (4, new)
    Node(db).catch_up().stop()
    for path in (db, copy):
        with Store(path) as store:
            assert forwarding.map_ids(store) == [grid.id]
    assert stored(db) == stored(copy)


def test_a_file_that_outlives_its_recovery_undoes_no_later_revision(db, tmp_path):
    (run,) = history("A")
    path = left_aside(fill(db), run)
    shutil.copy(path, tmp_path / "kept")
    revised = Node(db).catch_up().finish(replace(run, recoveries=2)).stop().published[-1]
    shutil.copy(tmp_path / "kept", path)
    assert load([db]) == [revised]
    node = Node(db).catch_up().stop()
    assert (stored(db), node.published, node.summary.runs) == ([revised], [], 1)


def test_a_last_line_cut_anywhere_costs_only_that_line(db):
    runs = history("AX")
    path = left_aside(fill(db), *runs)
    beat, first, second = path.read_bytes().splitlines(keepends=True)[:3]
    for size in range(0, len(second) - 1, 97):
        path.write_bytes(beat + first + second[:size])
        with open_history([db]) as found:
            assert (list(found.runs()), len(found.notes())) == (runs[:1], 1)
    later = history("A")
    left_aside(db, *later)
    Node(db).catch_up().stop()
    assert stored(db) == runs[:1] + later
    assert [path.name for path in db.parent.glob("runs.db*")] == ["runs.db"]


def test_a_damaged_line_is_named_and_its_file_is_kept(cli, db):
    runs = history("AXA")
    path = left_aside(fill(db), *runs)
    path.write_bytes(path.read_bytes().replace(b'"aborted"', b"\xff"))
    assert f"{path.name}:3" in str(cli.json("summary", db)["warnings"])
    node = Node(db).catch_up().stop()
    assert (stored(db), list(node.store.side.unreadable)) == (runs[::2], [f"{path.name}:3"])
    assert path.with_name(f"{path.name}.damaged").exists()


def test_another_robots_file_is_left_to_it(db):
    path = left_aside(fill(db), *history("A"))
    Node(db, "r2").finish(*history("X", "r2")).stop()
    assert (len(stored(db)), len(load([db])), side_files(db)) == (1, 2, [path])


def test_checkpoints_do_not_pile_up_and_only_the_last_is_recovered(db, monkeypatch):
    monkeypatch.setattr(side_file, "_STALE_BYTES", 0)
    file, (done,) = side_file.new_side_file(fill(db), "r1", []), history("A")
    file.append([StoreChange(file.writer, 1, os.getpid(), runs=(done,))])
    for number in range(2, 40):
        under_way = make_run("interrupted", id="open", path_length_m=float(number))
        file.append([StoreChange(file.writer, number, os.getpid(), checkpoint=(under_way,))])
    assert len(file.read().changes) < 6
    assert load([db]) == [done]  # its node is alive
    assert Node(db).catch_up().stop().published == stored(db) == [done, under_way]


def test_a_long_backlog_is_taken_in_order(db):
    runs = history("AX" * 60)
    with locked(fill(db), "write"):
        node = Node(db).finish(*runs)
    assert node.catch_up().stop().published == stored(db) == runs
    assert node.summary.outcomes == {"arrived": 60, "aborted": 60}


def test_runs_that_fit_nowhere_are_an_error_and_go_to_a_temporary_file(cli, db, monkeypatch):
    monkeypatch.setattr(buffered, "_CLOSE_S", 0.1)
    monkeypatch.setattr(buffered, "MAX_BACKLOG", 2)
    monkeypatch.setattr(buffered.tempfile, "tempdir", str(db.parent))
    runs = history("AXA")
    with locked(fill(db), "write"):
        node = Node(db)
        db.with_name(f"runs.db-aside-{node.store.side.writer}").mkdir()
        node.store.save(runs)
        node.until(lambda: node.store.side.problem and node.store.threaded.problem)
        assert not node.store.reset()
        with pytest.raises(StoreError, match=r"3 runs could not be saved.*add 2 of them") as error:
            node.stop()
    assert node.published == []
    cli(*str(error.value).partition("with: navmetrics ")[2].split())
    assert stored(db) == runs[1:]


def test_asking_what_a_file_is_does_not_drop_a_lock(db):
    code = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
    with Store(db, create=True) as store, store.transaction():
        assert is_store(db)
        rival = subprocess.run([sys.executable, "-c", code, db], capture_output=True, text=True)
    assert "database is locked" in rival.stderr
