"""Stores and databases that the first release wrote."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from navmetrics_ros.replication.outbox import answer_monitor
from navmetrics_ros.store.sources import load, open_history
from navmetrics_ros.store.sqlite import Store
from support.first_release import holds
from support.fleet import fill, history, running
from support.postgres import Postgres
from support.runs import room

sql = Postgres.sql
# Upgrades a store, and dies just before the statement with this number.
KILLED = """
import os, sys
from navmetrics_ros.store.sqlite import Store
left, query = [int(sys.argv[2])], Store.query
def counted(*args):
    left[0] -= 1
    return query(*args) if left[0] else os.kill(os.getpid(), 9)
Store.query = counted
Store(sys.argv[1], create=True)
"""
OLD_NODE = """
import sys
from dataclasses import replace
from navmetrics_ros.store.sqlite import Store
from support.runs import make_run
with Store(sys.argv[1]) as store:
    print(flush=True)
    input()
    store.save([make_run(id="late", label="a"), replace(store.get("old-run-3"), recoveries=77)])
"""
OLD_MONITOR = """
import json, sys
from navmetrics_ros.store import inbox
from navmetrics_ros.store.sqlite import Store
with Store(sys.argv[1], create=True) as store:
    inbox.receive_page(store, "r1", "cursor", json.loads(sys.argv[2]))
"""


@pytest.fixture(scope="module")
def written(first_release, tmp_path_factory):
    """A store of format 1, with what the first release says of it."""
    folder = tmp_path_factory.mktemp("format1")
    path = first_release.fill(folder / "runs.db")
    first_release("export", path, "-o", folder / "runs.jsonl")
    summary = first_release.json("summary", path)
    del summary["intervals"]  # they are drawn at random
    return path, lines_of(folder / "runs.jsonl"), summary


@pytest.fixture
def old(written, db):
    return shutil.copy(written[0], db)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def version(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def assert_whole(cli, source, written, folder):
    cli("export", source, "-o", folder / "now.jsonl")
    assert holds(lines_of(folder / "now.jsonl"), written[1])
    assert holds(cli.json("summary", source), written[2])
    cli("report", source, "-o", folder / "r.html")
    assert "map overview gridded" in (folder / "r.html").read_text()


def test_commands_that_only_read_leave_it_as_it_is(cli, old, written, rules, tmp_path):
    assert_whole(cli, old, written, tmp_path)
    cli("sla", old, "--rules", rules("robot: {spl: 0}"))
    cli("compare", old, "--label-a", "a", "--label-b", "b", "--since", "2026-03-01")
    assert cli.json("prune", old, "--runs-before", "0s", "--standalone", "--dry-run")["runs"] == 60
    cli.error("exclude", old, "typo", "--undo")
    cli("export", old, "-o", tmp_path / "copy.db")
    assert old.read_bytes() == written[0].read_bytes()
    assert_whole(cli, tmp_path / "copy.db", written, tmp_path)


def test_the_first_write_upgrades_it_whole(cli, old, written, first_release, tmp_path):
    cli("prune", old, "--runs-before", "2000-01-01")
    assert version(old) == 2
    assert_whole(cli, old, written, tmp_path)
    with Store(old) as store:
        assert not list(store.outdated())
        scored = sum(run["scored"] for run in written[1] if run["label"] == "a")
        assert store.tally("r1", "a").count("success_rate") == scored
    assert "newer navmetrics" in first_release("summary", old, code=2)


def test_a_kill_at_any_point_loses_nothing(cli, old, written, first_release):
    expected, versions = load([old]), set()
    for statement in (5, 9, 12, 16, 20, 24, 28, 32, 40, 90):
        shutil.copy(written[0], old)
        assert subprocess.run([sys.executable, "-c", KILLED, old, str(statement)]).returncode == -9
        assert load([old]) == expected and holds(cli.json("summary", old), written[2])
        versions.add(version(old))
        if statement == 20:
            assert first_release.json("summary", old)["runs"] == 61
        Store(old, create=True).close()
        assert load([old]) == expected and holds(cli.json("summary", old), written[2])
    assert versions == {1, 2}


def test_an_old_node_that_has_it_open_goes_on_writing(cli, old, first_release):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(sys.executable, "-c", OLD_NODE, old, **pipes, **first_release.options()) as node:
        node.stdout.readline()
        Store(old, create=True).close()
        node.communicate("\n")
        assert node.returncode == 0
    recoveries = [run.recoveries for run in load([old]) if run.scored and run.recoveries]
    assert (recoveries, cli.json("summary", old)["runs"]) == ([77], 62)
    assert cli.json("summary", old)["recoveries"] == 77


def test_a_fleet_upgrades_piecemeal(cli, old, url, first_release, add_roles, tmp_path):
    def tables():
        return sql(url, "SELECT to_json(meta) FROM navmetrics.meta")[0][0].get("tables_format", 1)

    first_release("sync", "--init", url)
    as_role = add_roles()
    first_release("sync", old, as_role("r1"), "--once")
    # A new robot, and new readers, on the old database.
    new = fill(tmp_path / "r2.db", history("AX", "r2", map_id=room().id), maps=[room()])
    cli("sync", new, as_role("r2"), "--once")
    expected = first_release.json("summary", url)
    del expected["intervals"]
    assert holds(cli.json("summary", url), expected) and tables() == 1
    assert "only the owner" in cli.error("sync", "--init", as_role("r2"))
    before = load([url])

    cli("sync", "--init", url)
    assert tables() == 2 and load([as_role("viewer")]) == before
    assert sql(url, "SELECT count(*) FROM navmetrics.runs WHERE shape = 0") == [(0,)]
    assert holds(cli.json("summary", as_role("viewer")), expected)

    # The old robot revises a run, and the new one's map follows its runs.
    first_release("exclude", old, next(run.id for run in before if run.scored), "--reason", "x")
    assert first_release.json("sync", old, as_role("r1"), "--once")["refused"] == 0
    fill(new, history("A", "r2", map_id=room().id), maps=[room()])
    cli("sync", new, as_role("r2"), "--once")
    expected = first_release.json("summary", as_role("viewer"))
    del expected["intervals"]
    assert expected["runs"] == 63 and holds(cli.json("summary", as_role("viewer")), expected)
    for role, sees in (("viewer", True), ("r2", True), ("r1", False)):
        with open_history([as_role(role)]) as stored:
            assert bool(stored.map_for(room().id)) is sees


def test_a_new_sync_leaves_an_old_robots_store_at_its_format(cli, old, url, first_release):
    assert cli.json("sync", old, url, "--once")["sent"] == 60
    assert version(old) == 1 and first_release.json("summary", url)["runs"] == 60


def test_an_upgrade_of_a_database_that_fails_changes_nothing(cli, old, url, first_release):
    first_release("sync", old, url, "--once")
    sql(url, "CREATE TABLE navmetrics.maps (mine integer)")
    assert "already exists" in cli.error("sync", "--init", url)
    assert sql(url, "SELECT to_regclass('navmetrics.shapes')") == [(None,)]
    assert cli.json("summary", url)["runs"] == 60


def test_an_old_monitors_copy_does_not_replace_the_whole_run(cli, db, url, first_release, tmp_path):
    runs = history("A", map_id=room().id, tags={"site": "Ulm"})
    cli("sync", fill(db, runs, maps=[room()]), url, "--once")
    with Store(db) as store:
        page = answer_monitor(store, {"robot": "r1", "monitor": "m", "after": 0})
    first_release.python("-c", OLD_MONITOR, monitor := tmp_path / "fleet.db", json.dumps(page))
    assert [run.tags for run in load([monitor])] == [{}]
    first_release("sync", monitor, url, "--once")
    assert load([url]) == runs
