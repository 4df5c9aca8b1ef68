"""`navmetrics sla` and the monitor behind it, on a store and on PostgreSQL alike."""

import random
import time
from dataclasses import replace

import pytest

from navmetrics_ros.config import shipped
from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.scoring import score
from navmetrics_ros.present.prometheus import exposition
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import read_rules
from navmetrics_ros.sla.service import Snapshot
from navmetrics_ros.store.watched import WatchedSource
from support.fleet import by_robot, fill, history

DAY_S = 86400.0
SUCCESS = "window: 10\nmin_runs: 5\nrobot: {success_rate: 0.7}\n"
HOURLY = "window: 1h\nmin_runs: 5\nrobot: {success_rate: 0.7}\nfleet: {success_rate: 0.4}\n"


def test_robots_come_worst_first_and_a_breach_exits_with_1(cli, db, central, rules):
    fill(db, history("A" * 10, "good") + history("AAA", "new"))
    assert cli.json("sla", central(), "--rules", rules(SUCCESS))["state"] == "ok"
    fill(db, history("A" * 30 + "AX" * 5, "bad") + history("A" * 7 + "XXX", "shaky"))
    status = cli.json("sla", central(), "--rules", rules(SUCCESS), code=1)
    assert [(r["robot"], r["state"], r["figures"]["success_rate"]) for r in status["robots"]] == [
        ("bad", "breached", 0.5),
        ("shaky", "at_risk", 0.7),
        ("new", "not_enough_data", 1.0),
        ("good", "ok", 1.0),
    ]
    text = cli("sla", central(), "--rules", rules(SUCCESS), code=1)
    assert "bad: Success rate 50.0% (target ≥ 70.0% over 10 runs): breached" in text


@pytest.mark.parametrize("by", [(), ("--by", "robot"), ("--by", "label")])
def test_a_new_robot_does_not_hide_that_the_rest_are_ok(cli, db, rules, by):
    fill(db, history("A", "new"))
    assert cli("sla", db, "--rules", rules(SUCCESS), *by).startswith("SLA: not enough data.")
    fill(db, history("A" * 10, "good"))
    headline = cli("sla", db, "--rules", rules(SUCCESS), *by).splitlines()[0]
    assert headline.startswith("SLA: ok.")
    assert ("1 not enough data, 1 ok" in headline) == ("label" not in by)


@pytest.mark.parametrize(("runs", "state"), [(3, "not_enough_data"), (10, "ok")])
def test_robots_lack_no_data_for_objectives_that_they_do_not_have(cli, db, rules, runs, state):
    path = rules("fleet: {success_rate: 0.7}")
    status = cli.json("sla", fill(db, history("A" * runs)), "--rules", path)
    assert (status["state"], status["robots"][0]["state"]) == (state, "ok")
    with WatchedSource(db).open() as recent:
        metrics = exposition(Snapshot(Monitor(read_rules(path)).refresh(recent))).decode()
    assert 'navmetrics_robot_sla_state{robot="r1"} 0.0' in metrics


def test_a_half_written_last_line_counts_once_it_is_whole(cli, tmp_path, rules, caplog):
    path, monitor = tmp_path / "runs.jsonl", Monitor(read_rules(rules(SUCCESS)))
    line = '{"robot": "Zoë 机", "outcome": "arrived", "duration_s": 1.5}'.encode()
    watched = WatchedSource(path, followed=True)
    for whole in (0, 2):
        for cut in range(1, len(line) + 1):
            path.write_bytes((line + b"\n") * whole + line[:cut])
            caplog.clear()
            with watched.open() as recent:
                runs = sum(robot.info.runs for robot in monitor.refresh(recent).robots)
            assert runs == whole + (cut == len(line))
            assert (f"line {whole + 1} is half written" in caplog.text) == (cut < len(line))
    for broken in (line[:20] + b"\n", line[:14] + b"\n" + line, line + b"\xe6", b"oops"):
        path.write_bytes(line + b"\n" + broken)
        assert str(path) in cli.error("sla", path, "--rules", rules(SUCCESS))


def test_the_fleets_last_runs_may_all_be_one_robots(cli, db, central, rules):
    fill(db, history("A" * 50, "idle", age_s=DAY_S) + history("XA" * 30, "busy"))
    text = "robot: {window: 5}\nfleet: {window: 40, success_rate: 0.6}"
    (objective,) = cli.json("sla", central(), "--rules", rules(text), code=1)["fleet"]["objectives"]
    assert (objective["runs"], objective["value"]) == (40, 0.5)


@pytest.mark.parametrize("text", [SUCCESS, HOURLY])
def test_old_runs_that_arrive_late_stay_old(cli, db, central, rules, text):
    fill(db, history("A" * 20))
    central()
    fill(db, history("X" * 20, age_s=3 * DAY_S))
    (robot,) = cli.json("sla", central(), "--rules", rules(text))["robots"]
    assert (robot["state"], robot["figures"]["success_rate"], robot["runs_received"]) == (
        "ok",
        1,
        40,
    )


def test_runs_dated_days_ahead_do_not_stay_the_newest(cli, db, central, rules):
    fill(db, history("X" * 10, age_s=-3 * DAY_S))
    assert cli.json("sla", central(), "--rules", rules(SUCCESS), code=1)["state"] == "breached"
    fill(db, history("A" * 10, every_s=0))
    assert cli.json("sla", central(), "--rules", rules(SUCCESS))["state"] == "ok"


def test_a_store_copied_from_a_robot_whose_clock_is_ahead(cli, db, rules, monkeypatch):
    runs, true_time = history("X" * 10, age_s=-3.5 * DAY_S), time.time
    with monkeypatch.context() as robot:
        robot.setattr(time, "time", lambda: true_time() + 3.5 * DAY_S)
        fill(db, runs, alive={"r1": 0})
    text = cli("sla", db, "--rules", rules(HOURLY), code=1)
    assert "r1: Success rate 0.0%" in text and "its clock is 3 d ahead" in text


def test_a_cost_that_lacks_a_line_says_so(cli, db, rules):
    fill(db, history("C" * 10, energy_wh=None))
    text = cli("sla", db, "--rules", rules("robot: {cost_per_run: 0.1}"), code=1)
    assert "breached, on incomplete costs" in text and "0.232*" in text


def test_silent_stuck_missing_and_retired_robots(cli, db, central, rules):
    runs = (
        history("A", "fine") + history("A", "dead", age_s=DAY_S) + history("A", "sold", age_s=DAY_S)
    )
    runs += history("A", "stuck", age_s=DAY_S) + history("X", "stuck")
    fill(db, runs, alive={"fine": 5, "dead": 900, "stuck": 5, "sold": DAY_S, "booted": 0})
    text = "silent_after: 10m\nno_arrival_after: 2h\nexpected: [absent]\nretired: [sold]"
    status = cli.json("sla", central(), "--rules", rules(text), code=1)
    assert {name: robot["alerts"] for name, robot in by_robot(status).items()} == {
        "fine": [],
        "booted": [],
        "dead": ["silent"],
        "absent": ["silent"],
        "stuck": ["no_arrival"],
    }


def test_jobs_have_one_deadline_and_their_own_cost(cli, db, central, rules):
    """Each run costs 0.5 Wh × 0.2 $/kWh. Five runs end 300 s after the first one starts."""
    jobs = ["tea", "tea", "tea", "soup", "soup"]
    runs = history("APAAX", every_s=67.5, settings={"run.deadline_s": 120})
    fill(db, [replace(run, job=job) for run, job in zip(runs, jobs, strict=True)])
    (robot,) = cli.json("sla", central(), "--rules", rules(SUCCESS))["robots"]
    figures = robot["figures"]
    assert (figures["jobs"], figures["jobs_done"], figures["sla_compliance"]) == (2, 1, 0.0)
    assert figures["jobs_per_hour"] == pytest.approx(12, rel=1e-3)
    assert figures["cost_per_job"] == pytest.approx(5 * 0.0001 / 2)
    assert figures["profit_per_run"] == pytest.approx(3.49 / 4 - 0.0001)


def test_filters_and_new_deadlines(cli, db, central, rules):
    fill(db, history("A" * 10, age_s=1200) + history("X" * 10, label="trial"))
    command = ("sla", central(), "--rules", rules("min_runs: 5\nrobot: {sla_compliance: 0.9}"))
    cli(*command, code=1)
    cli(*command, "--until", "15m")
    cli(*command, "--label", "default")
    scaled = ("--label", "default", "--set", "run.deadline_s=5", "--set")
    cli(*command, *scaled, "run.deadline_s_per_m=2.6")  # 30 s for 10 m
    cli(*command, *scaled, "run.deadline_s_per_m=2.4", code=1)


def test_a_long_running_monitor_agrees_with_a_new_one(cli, db, central, rules):
    chance = random.Random(3)
    read = read_rules(rules(SUCCESS + "fleet: {window: 12, spl: [0.5, {min: 0.5, window: 9h}]}"))
    monitor, runs = Monitor(read), []
    for step in range(25):
        robot, age_s = chance.choice("abc"), chance.uniform(0, 8 * 3600)
        runs += history(
            chance.choices("AAXCP", k=4), robot, age_s=age_s, job=chance.choice([None, "j"])
        )
        fill(db, [*runs[-4:], score(replace(chance.choice(runs), ending=Outcome.ABORTED))])
        source = central()
        if step % 3 == 0:
            cli("exclude", source, chance.choice(runs).id, "--reason", "test")
        with WatchedSource(source).open() as recent:
            kept, new = monitor.refresh(recent).to_dict(), Monitor(read).refresh(recent).to_dict()
        assert (kept["robots"], kept["fleet"]) == (new["robots"], new["fleet"])
    assert sum(robot["runs_received"] for robot in kept["robots"]) == 100


def test_a_csv_file_has_no_heartbeats_and_may_have_no_dates(cli, tmp_path, rules):
    path = tmp_path / "runs.csv"
    path.write_text("robot,outcome\n" + "a,aborted\n" * 12 + "a,arrived\n" * 10)
    (robot,) = cli.json("sla", path, "--rules", rules(SUCCESS))["robots"]
    assert (robot["state"], robot["last_seen"], robot["figures"]["jobs_per_hour"]) == (
        "ok",
        None,
        None,
    )
    assert "no started_at" in cli.error("sla", path, "--rules", rules(HOURLY))


def test_the_demos_rules(cli, db):
    """Wherever the collision falls, four arrivals are ok; two are not."""
    kinds = ["CAAAA", "AAAAC", "AACAA", "AAXXC"]
    fill(db, [run for kind in kinds for run in history(kind, kind, optimal=8.5)])
    status = cli.json("sla", db, "--rules", shipped("sla", "demo.yaml"), code=1)
    assert status["counts"] == {"breached": 1, "at_risk": 0, "not_enough_data": 0, "ok": 3}
