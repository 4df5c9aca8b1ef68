import json
import logging
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from datetime import timedelta

import pytest

from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.scoring import score
from navmetrics_ros.replication import sync
from navmetrics_ros.replication.sync import forward
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.sources import load, open_history
from navmetrics_ros.store.sqlite import Store
from support.fleet import NAVMETRICS, by_robot, eventually, fill, history, running
from support.postgres import Postgres, free_port
from support.runs import room

DAY_S = 86400.0
RULES = "window: 1h\nmin_runs: 1\nrobot: {success_rate: 0.1}"
TRACK = ((0.0, 0.0), (1.0, 2.0))
sql = Postgres.sql


def test_runs_arrive_whole_and_a_revision_replaces_its_run(cli, db, url):
    runs = history("AXC", "o'Brien %s 机器人", track=TRACK, extra={"note": "a\0\\b"})
    assert cli.json("sync", fill(db, runs), url, "--once") == {"sent": 3, "refused": 0}
    assert cli.json("sync", db, url, "--once")["sent"] == 0
    runs[0] = score(replace(runs[0], ending=Outcome.ABORTED))
    assert cli.json("sync", fill(db, runs[:1]), url, "--once")["sent"] == 1
    assert load([url]) == runs
    assert cli.json("summary", url) == cli.json("summary", db)


@pytest.mark.parametrize("label", ["", "NULL", '{a,"b"}|~', "%(null)s", "$$'\\$m"])
def test_a_run_that_is_alone_on_its_page_keeps_its_label(cli, db, url, label):
    cli("sync", fill(db, history("A", label=label, job=label or None)), url, "--once")
    assert sql(url, "SELECT label, job, plots FROM navmetrics.runs") == [
        (label, label or None, None)
    ]


def test_pages_that_are_read_ahead_bring_each_run_once(cli, db, url, monkeypatch):
    monkeypatch.setattr(sync, "PAGE_RUNS", 2)
    cli("sync", fill(db, history("AAA", "r2")), url, "--once")
    sql(url, "DELETE FROM navmetrics.runs; UPDATE navmetrics.senders SET sent = 0")
    fill(db, history("A" * 9) + history("X", "r2") + history("X", "r3"))
    assert cli.json("sync", db, url, "--once")["sent"] == 14
    assert {run.id: run for run in load([url])} == {run.id: run for run in load([db])}
    assert sql(url, "SELECT max(version) FROM navmetrics.runs") == [(0,)]


def test_either_side_can_be_restored_from_a_backup(cli, db, url, tmp_path):
    shutil.copy(fill(db, history("AA")), tmp_path / "backup")
    cli("sync", fill(db, history("AAAA")), url, "--once")
    shutil.copy(tmp_path / "backup", db)
    cli("sync", fill(db, history("X")), url, "--once")
    assert cli.json("summary", url)["outcomes"] == {"arrived": 6, "aborted": 1}
    sql(url, "DROP SCHEMA navmetrics CASCADE")
    cli("sync", db, url, "--once")
    assert cli.json("summary", url)["runs"] == 3


def test_bad_runs_are_refused_and_counted_and_the_rest_go_on(cli, db, url, rules, tmp_path):
    runs = history("A" * 9)
    runs[1] = replace(runs[1], extra={"blob": "x" * 2_000_000})
    cli("sync", fill(tmp_path / "other.db", [replace(runs[7], robot="other")]), url, "--once")
    with Store(fill(db, runs)) as store:
        store.query("UPDATE runs SET record = '{\"id\":' WHERE id = ?", runs[3].id)
        store.query("UPDATE runs SET plots = '[[' WHERE id = ?", runs[5].id)
        store.query("UPDATE runs SET plots = ? WHERE id = ?", "{}\0", runs[6].id)
    assert cli.json("sync", db, url, "--once") == {"sent": 4, "refused": 5}
    assert "larger than" in cli.err
    sql(url, "UPDATE navmetrics.senders SET sent = 0")
    cli("sync", db, url, "--once")
    robots = by_robot(cli.json("sla", url, "--rules", rules(RULES)))
    assert (robots["r1"]["runs_received"], robots["r1"]["runs_refused"]) == (4, 5)
    assert robots["other"]["figures"]["runs"] == 1
    assert cli.json("prune", db, "--runs-before", "0s")["unsynced"] == 5


def test_a_row_written_by_another_program_does_not_stop_readers(cli, db, url, rules, caplog):
    runs = history("AAA")
    cli("sync", fill(db, runs), url, "--once")
    wrong = json.dumps({"id": runs[0].id, "outcome": "teleported"})
    sql(url, "UPDATE navmetrics.runs SET record = %s WHERE id = %s", [wrong, runs[0].id])
    with caplog.at_level(logging.WARNING):
        assert cli.json("summary", url)["runs"] == 2
    assert f"left out the unreadable run {runs[0].id!r}" in caplog.text
    (robot,) = cli.json("sla", url, "--rules", rules(RULES))["robots"]
    assert (robot["figures"]["runs"], robot["runs_unreadable"]) == (2, 1)


@pytest.mark.parametrize("off_s", [-3 * DAY_S, 3 * DAY_S])
@pytest.mark.parametrize("set_right", [False, True])
def test_a_clock_that_is_days_off(cli, db, url, rules, monkeypatch, off_s, set_right):
    """Five runs are fresh and four are a day old, whether or not the clock is set before sync."""
    runs = history("XXXX", age_s=DAY_S) + history("AAAAA")
    true_time = time.time
    with monkeypatch.context() as robot:
        robot.setattr(time, "time", lambda: true_time() + off_s)
        shift = timedelta(seconds=off_s)
        fill(db, [replace(run, started_at=run.started_at + shift) for run in runs], {"r1": 0})
        if set_right:
            robot.undo()
            fill(db, alive={"r1": 0})
        cli("sync", db, url, "--once")
    for source in [url, db] if set_right else [url]:
        text = RULES + "\nno_arrival_after: 1h"
        (found,) = cli.json("sla", source, "--rules", rules(text))["robots"]
        assert (found["figures"]["runs"], found["figures"]["success_rate"]) == (5, 1)
    assert sql(url, "SELECT clock_offset_s FROM navmetrics.senders")[0][0] == pytest.approx(
        0 if set_right else off_s, abs=30
    )


def test_two_robots_with_one_name(cli, db, url, rules, tmp_path):
    cli("sync", fill(db, history("AA"), {"r1": 0}), url, "--once")
    cli("sync", fill(tmp_path / "twin.db", history("AAA"), {"r1": 0}), url, "--once")
    assert "another robot also calls itself 'r1'" in cli.err
    (robot,) = cli.json("sla", url, "--rules", rules(RULES), code=1)["robots"]
    assert (robot["alerts"], robot["figures"]["runs"]) == (["name_clash"], 5)


def test_a_replaced_store_is_no_clash(cli, db, url, rules, tmp_path):
    cli("sync", fill(db, history("AA", age_s=900), {"r1": 900}), url, "--once")
    cli("sync", fill(tmp_path / "new.db", history("A"), {"r1": 0}), url, "--once")
    assert cli.json("sla", url, "--rules", rules(RULES))["state"] == "ok"


def test_clones_of_one_store_are_noticed_and_lose_nothing(cli, db, url, rules, tmp_path):
    clone = shutil.copy(fill(db, history("A")), tmp_path / "clone.db")
    for _ in range(2):
        fill(db, history("AA")), fill(clone, history("AAA"))
        for store in (clone, db):
            cli("sync", store, url, "--once")
    (robot,) = cli.json("sla", url, "--rules", rules(RULES), code=1)["robots"]
    assert (robot["alerts"], robot["runs_received"]) == (["name_clash"], 11)


def test_a_dead_evaluator_is_silent_though_its_sync_lives(cli, db, url, rules):
    cli("sync", fill(db, history("A", age_s=900), {"r1": 900}), url, "--once")
    assert "its evaluator is not running" in cli("sla", url, "--rules", rules(RULES), code=1)


def test_it_waits_for_its_store_and_sends_the_last_run_on_stopping(db, url):
    command = (*NAVMETRICS, "sync", db, url, "--interval", 0.2)
    with running(*command, stderr=subprocess.PIPE) as process:
        assert "no such file" in process.stderr.readline()
        fill(db, history("A"))
        while "in step" not in (line := process.stderr.readline()):
            assert line
        beat = "SELECT max(synced_s) FROM navmetrics.senders"
        first = eventually(lambda: sql(url, beat)[0][0])
        eventually(lambda: sql(url, beat)[0][0] > first)
        fill(db, history("X"))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    assert len(load([url])) == 2


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://r1:hunter2@127.0.0.1:{}/fleet",
        "postgresql://r1:hun/ter2@127.0.0.1:{}/fleet",
        "postgres://127.0.0.1:{}/fleet?password=hunter2",
        "postgresql://127.0.0.1:{}/fleet?pass%77ord=hunter2",
        "postgresql://127.0.0.1:{}/fleet?pasword=hunter2",
        "postgresq://r1:hunter2@127.0.0.1:{}/fleet",
    ],
)
def test_a_password_in_a_url_is_refused_and_never_repeated(cli, db, rules, postgres, form):
    url = form.format(postgres.port)
    for command in (
        ("sync", fill(db), url),
        ("sync", url, db),
        ("summary", url),
        ("fleet", url),
        ("sla", url, "--rules", rules(RULES)),
        ("exclude", url, "id", "--undo"),
    ):
        assert "ter2" not in cli.error(*command)


def test_an_unreachable_empty_or_newer_database_is_one_line(cli, db, url):
    nowhere = f"postgresql://127.0.0.1:{free_port()}/fleet"
    assert "refused" in cli.error("sync", fill(db, history("A")), nowhere, "--once")
    assert "nothing was synced" in cli.error("summary", url)
    cli("sync", "--init", url)
    sql(url, "UPDATE navmetrics.meta SET format = 3")
    assert "newer navmetrics" in cli.error("sync", db, url, "--once")


def test_a_map_that_reaches_the_store_after_its_run_left_follows_it(db, url):
    def stored_map():
        with open_history([url]) as stored:
            return stored.map_for(room().id)

    offered_s = {}
    with Store(fill(db, history("A", map_id=room().id))) as store, Database(url, create=True) as to:
        assert forward(store, to, offered_s).sent == 1 and stored_map() is None
        store.save_map(room())
        forward(store, to, offered_s)
    assert stored_map().id == room().id
