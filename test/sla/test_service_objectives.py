"""Objectives on availability and rescues, over rolling windows."""

import time
from datetime import datetime, timezone

import pytest

from navmetrics_ros.store.sqlite import Store
from support.fleet import by_robot, fill, get, history, serving
from support.october import at, hourly, store_of

RULES = "robot: {availability: {min: 90%, window: 10h}}\nfleet: {availability: 90%}\n"
NORTH = {"site": "north"}


def ago(hours):
    return datetime.fromtimestamp(time.time() - 3600 * hours, timezone.utc)


@pytest.fixture
def fleet(db):
    """r1 was down from 5 to 3 hours ago, and r2 is an hour old."""
    fill(db, history("AA", tags=NORTH, age_s=6 * 3600) + history("A", "r2"))
    hours = {"r1": [(20, 5), (3, -0.008)], "r2": [(1, -0.008)]}
    with Store(db) as store:
        for robot, spans in hours.items():
            store.add_uptime(robot, [(ago(a).timestamp(), ago(b).timestamp()) for a, b in spans])
    return db


def values(status):
    standings = by_robot(status) | {None: status["fleet"]}
    return {name: standing["objectives"][0]["value"] for name, standing in standings.items()}


def test_availability_follows_heartbeats_and_exclusions(cli, fleet, central, rules):
    source = central()
    args = ("sla", source, "--rules", rules(RULES + "silent_after: never"))
    status = cli.json(*args, code=1)
    assert values(status) == pytest.approx({"r1": 0.8, "r2": 1, None: 19 / 21}, abs=0.005)
    assert status["counts"] == {"breached": 1, "at_risk": 0, "not_enough_data": 0, "ok": 1}
    assert "(target ≥ 90% over 10h): breached" in cli(*args, code=1)
    north = cli.json(*args, "--where", "site=north", code=1)
    assert values(north) == pytest.approx({"r1": 0.8, None: 0.9}, abs=0.005)
    assert cli.json(*args, "--by", "site", code=1)["groups"]["north"]["state"] == "breached"
    span = ("--since", ago(5.5), "--until", ago(2.5), "--where", "site=north")
    cli("exclude", source, *span, "--reason", "planned")
    assert values(cli.json(*args))["r1"] == pytest.approx(1)


def test_the_site_and_prometheus_show_it(fleet, rules):
    with serving(fleet, "--rules", rules(RULES)) as url:
        assert "Availability" in get(f"{url}/robot?name=r1")
        line = (
            'navmetrics_robot_objective_state{objective="availability",robot="r1",window="10h"} 3'
        )
        assert line in get(f"{url}/metrics")


def test_a_file_has_no_availability(cli, fleet, rules, tmp_path):
    cli("export", fleet, "-o", tmp_path / "runs.csv")
    text = cli("sla", tmp_path / "runs.csv", "--rules", rules(RULES))
    assert text.startswith("SLA: not enough data") and "too little was observed" in text


def test_rescues_over_a_window(cli, db, rules):
    fill(db, history("XXXX" + "AAXA") + history("AAAA", "r2") + history("AXXA", "r3"))
    text = "window: 4 runs\nrobot: {distance_between_rescues_m: 30, utilisation: 10%}"
    status = cli.json("sla", db, "--rules", rules(text), code=1)
    verdicts = {name: robot["objectives"] for name, robot in by_robot(status).items()}
    assert {name: (v["value"], v["state"]) for name, (v,) in verdicts.items()} == {
        "r1": (40, "ok"),
        "r2": (None, "ok"),
        "r3": (20, "breached"),
    }
    assert [v["caused_by_count"] for (v,) in verdicts.values()] == [2, 0, 0]
    assert "--period" in status["notes"][0]


def test_availability_takes_no_window_of_runs(cli, db, rules):
    path = rules("robot: {availability: {min: 9%, window: 50 runs}}")
    assert "must be a time" in cli.error("sla", fill(db), "--rules", path)


def test_the_history_does_not_hide_a_breach_that_it_cannot_list(cli, fleet, rules):
    path = rules(RULES.replace("robot: {", "robot: {spl: 0.1, "))
    assert "In breach on those at the end: 1" in cli(
        "sla", fleet, "--rules", path, "--history", code=1
    )


def test_service_hours_follow_the_command_lines_zone(cli, db, rules):
    store_of(db, hourly("A"), r1=[(at(day, -1), at(day, 7)) for day in range(1, 9)])
    args = ("--rules", rules("service_hours: 08:00-16:00\nrobot: {availability: 99%}"))
    args += ("--until", "2026-10-08", "--timezone", "Asia/Tokyo")
    assert cli.json("sla", db, *args)["robots"][0]["objectives"][0]["value"] == 1
