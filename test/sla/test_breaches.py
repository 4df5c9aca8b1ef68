"""When breaches began and ended, and the runs that caused them."""

import json
import random
from datetime import timedelta
from math import inf

import pytest

from navmetrics_ros.exchange.files import write_runs
from navmetrics_ros.sla import monitor
from navmetrics_ros.sla.breaches import breach_history
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.rules import read_rules
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.watched import WatchedSource
from support.fleet import fill
from support.runs import EPOCH, make_run

SUCCESS = "window: 10\nmin_runs: 5\nrobot: {success_rate: 0.7}\n"


def at(minutes):
    return EPOCH + timedelta(minutes=minutes)


def runs_of(letters, robot="r1", **fields):
    """Run n has the id ROBOT-n, and ends at minute n."""
    return [
        make_run(
            {"A": "arrived", "X": "aborted"}[letter],
            id=f"{robot}-{n}",
            robot=robot,
            started_at=at(n - 0.5),
            **fields,
        )
        for n, letter in enumerate(letters)
    ]


def objective_of(cli, source, path, *more):
    return cli.json("sla", source, "--rules", path, *more, code=1)["robots"][0]["objectives"][0]


def test_a_breach_names_its_start_and_its_runs(cli, db, rules):
    """The sixth failure in 50 runs is one too many."""
    fill(db, runs_of("A" * 53 + "XA" * 7 + "A" * 33))
    path = rules("robot: {success_rate: 90%}")
    found = objective_of(cli, db, path)
    assert (found["since"], found["since_before"]) == (at(63).isoformat(), None)
    assert found["caused_by"] == [f"r1-{n}" for n in range(65, 52, -2)]
    said = "since 2026-03-01 01:03:00 UTC, caused by 7 runs: r1-65, r1-63, r1-61"
    assert f"breached; {said} and 4 more" in cli("sla", db, "--rules", path, code=1)


def test_a_held_breach_keeps_the_runs_that_made_it(cli, db, rules):
    found = objective_of(cli, fill(db, runs_of("A" * 10 + "XXXX" + "A" * 8)), rules(SUCCESS))
    assert (found["held"], found["value"], found["since"]) == (True, 0.8, at(13).isoformat())
    assert found["caused_by"] == ["r1-13", "r1-12", "r1-11", "r1-10"]
    said = cli("sla", db, "--rules", rules(SUCCESS), code=1)
    assert "breached; back on target, but not yet by a wide margin or for half a window" in said


def test_an_earlier_state_has_its_true_dates(cli, db, rules):
    args = ("--rules", rules(SUCCESS), "--until", "2026-03-01 01:15", "--timezone", "Europe/Berlin")
    said = cli("sla", fill(db, runs_of("A" * 10)), *args)
    assert said.startswith("SLA as of 2026-03-01 01:15:00 Europe/Berlin: ok")
    assert "2026-03-01 01:09:00" in said and " ago" not in said


@pytest.mark.parametrize("metric", ["duration_s", "duration_p95_s"])
def test_the_worst_runs_come_first_and_the_rest_are_counted(cli, db, rules, metric):
    seconds = random.Random(0).sample(range(11, 61), 50)
    runs = [make_run(id=f"took-{each}", duration_s=float(each)) for each in seconds]
    found = objective_of(cli, fill(db, runs), rules(f"robot: {{{metric}: 30}}"))
    assert found["caused_by"] == [f"took-{each}" for each in range(60, 40, -1)]
    assert found["caused_by_count"] == 30


@pytest.mark.parametrize(("failures", "told"), [(300, True), (600, False)])
def test_an_old_breach_is_traced_or_said_to_be_older(cli, db, rules, failures, told):
    path = rules(SUCCESS)
    found = objective_of(cli, fill(db, runs_of("A" * 10 + "X" * failures)), path)
    # Of the last 500 runs, the first 11 only fill the window.
    expected = (at(13).isoformat(), None) if told else (None, at(120).isoformat())
    assert (found["since"], found["since_before"]) == expected
    assert ("since before 2026-03-01 02:00" in cli("sla", db, "--rules", path, code=1)) != told


def test_the_history_of_robots_and_the_fleet(cli, db, rules):
    north = runs_of("A" * 10 + "X" * 5 + "A" * 15 + "XXXX", "a", tags={"site": "north"})
    fill(db, north + runs_of("A" * 34, "b") + runs_of("X" * 5, "sold"))
    path = rules(SUCCESS + "fleet: {window: 20, success_rate: 0.7}\nretired: [sold]")

    def shown(as_json=True, code=1, **where):
        flags = [f"--{name}={value}" for name, value in where.items()] + ["--json"] * as_json
        out = cli("sla", db, "--rules", path, "--history", *flags, code=code)
        return json.loads(out)["breaches"] if as_json else out

    fleet, first, second = shown()
    assert (fleet["robot"], fleet["began"]) == (None, at(1).isoformat())
    assert first == {
        "robot": "a",
        "metric": "success_rate",
        "bound": "min",
        "target": 0.7,
        "window": "10 runs",
        "began": at(13).isoformat(),
        "ended": at(23).isoformat(),  # one failure is left, which is under half of the budget
        "open": False,
        "worst": 0.5,
        "caused_by": [f"a-{n}" for n in (14, 13, 12, 11, 10)],
        "caused_by_count": 5,
    }
    assert (second["began"], second["ended"], second["open"]) == (at(33).isoformat(), None, True)
    assert shown(since=at(22), until=at(30), code=0) == [first]
    assert shown(since=at(23)) == [second]
    assert [b["ended"] for b in shown(since=at(22), until=at(22.9))] == [None]
    assert [b["worst"] for b in shown(where="site=north")][:2] == [
        0.5,
        round(2 / 3, 12),
    ]
    assert shown(False, since=at(22), until=at(30), code=0).splitlines() == [
        "Breaches from 2026-03-01 00:22:00 until 2026-03-01 00:30:00 UTC: 1, 0 still open",
        "",
        "robot  objective                 began                ended                lasted  worst  "
        "caused by",
        "a      success ≥ 70.0%, 10 runs  2026-03-01 00:13:00  2026-03-01 00:23:00  10 min  50.0%  "
        "5 runs: a-14 and 4 more",
    ]


def test_until_its_start_shows_a_breach_and_until_its_end_does_not(cli, db, central, rules):
    fill(db, runs_of("A" * 60 + "X" * 40 + "A" * 10, duration_s=30.0004))
    source, path = central(), rules(SUCCESS)
    (breach,) = breach_history(WatchedSource(source), read_rules(path)).to_dict()["breaches"]
    assert objective_of(cli, source, path, "--until", breach["began"])["since"] == breach["began"]
    cli("sla", source, "--rules", path, "--until", breach["ended"])


RANDOM_RULES = """
min_runs: 4
robot:
  success_rate: [{min: 0.7, window: 8}, {min: 0.7, window: 20m}]
  duration_p95_s: {max: 100, window: 22}
  cost_per_run: {max: 0.00011, window: 12m}
fleet:
  success_rate: {min: 0.75, window: 15m}
  spl: {min: 0.7, window: 12}
"""


@pytest.mark.parametrize("seed", range(2))
def test_the_history_agrees_with_the_state_at_any_time(tmp_path, rules, monkeypatch, seed):
    """Runs end on whole minutes, so many come and go at one moment."""
    monkeypatch.setattr(monitor, "ROBOT_TRACE_RUNS", 20)
    monkeypatch.setattr(monitor, "FLEET_TRACE_RUNS", 20)
    monkeypatch.setattr(monitor, "_TRACE_REACHES", 2)
    chance, runs = random.Random(seed), []
    for robot in "ab":
        minute, share = 0, 1
        for number in range(100):
            share = chance.choice([0.4, 0.75, 1]) if number % 15 == 0 else share
            minute += chance.choices([0, 1, 2, 14], [6, 12, 6, 1])[0]
            duration_s = float(chance.randrange(10, 106))
            runs.append(
                make_run(
                    "arrived" if chance.random() < share else "aborted",
                    robot=robot,
                    started_at=at(minute) - timedelta(seconds=duration_s),
                    duration_s=duration_s,
                    energy_wh=chance.choice([None, chance.random()]),
                )
            )
    write_runs(runs, path := tmp_path / "runs.jsonl")
    read, watched = read_rules(rules(RANDOM_RULES)), WatchedSource(path)
    breaches, values, kinds = breach_history(watched, read).breaches, {}, set()
    with watched.open():  # so that the file is read once
        pass
    for minutes in (
        half / 2 for half in range(0, 2 * minute + 80) if half % 2 == 0 or half % 7 == 0
    ):
        now_s = at(minutes).timestamp()
        watched.where = RunFilter(until=at(minutes))
        with watched.open() as recent:
            status = monitor.Monitor(read).refresh(recent)
        standings = {None: status.fleet} | {robot.name: robot.standing for robot in status.robots}
        breached = {
            (owner, verdict.metric, verdict.window): verdict
            for owner, standing in standings.items()
            for verdict in standing.objectives
            if verdict.state is SlaState.BREACHED
        }
        lasting = {
            (each.robot, each.objective.metric.name, str(each.objective.window)): each
            for each in breaches
            if each.began_s <= now_s < (each.ended_s or inf)
        }
        assert breached.keys() == lasting.keys(), minutes
        for key, verdict in breached.items():
            breach = lasting[key]
            if verdict.since_s is None:
                assert breach.began_s <= verdict.since_before_s <= now_s
            else:
                assert verdict.since_s == breach.began_s
            assert 0 < verdict.caused_by_count <= breach.caused_by_count
            if not verdict.held:
                values.setdefault(breach, []).append(verdict.value)
            kinds.add((verdict.held, verdict.since_s is None))
    assert len(breaches) > 10 and len(kinds) >= 3
    for breach, seen in values.items():
        if breach.ended_s and breach.ended_s <= now_s:
            assert breach.worst == (min if breach.objective.metric.better > 0 else max)(seen)


def test_a_run_under_way_does_not_count_yet(cli, db, rules):
    fill(db, runs_of("AAAXX"))
    command = ("sla", db, "--rules", rules(SUCCESS), "--until")
    assert cli.json(*command, at(3.9).isoformat())["robots"][0]["figures"]["runs"] == 4
    cli(*command, at(4).isoformat(), code=1)


def test_rows_without_dates_have_causes_and_no_times(cli, tmp_path, rules):
    path = tmp_path / "runs.csv"
    path.write_text("id,outcome\n" + "".join(f"run{n},aborted\n" for n in range(5)))
    found = objective_of(cli, path, rules(SUCCESS))
    assert (found["since"], found["since_before"], found["caused_by_count"]) == (None, None, 5)
    history = breach_history(WatchedSource(path), read_rules(rules(SUCCESS)))
    (breach,) = history.to_dict()["breaches"]
    assert (breach["began"], breach["open"]) == (None, True)
