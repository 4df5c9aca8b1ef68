"""`navmetrics explain`, as a user types it."""

import json

import pytest
from pytest import approx

from navmetrics_ros.exchange.files import write_runs
from support.explained import PRICE_OF_A_SECOND, event, explained_run
from support.fleet import fill
from support.needs import need_bags
from support.runs import make_run

NO_WAY = "the planner found no way through"
DOOR = (12.6, 4.4)
BLOCKED, CLEAN = "7e4c9849" + "0" * 24, "7e4c0000" + "1" * 24


def runs():
    at_the_door = (
        event("blocked", DOOR, 1.5, NO_WAY, start_s=4.0),
        event("recovery", DOOR, 1.8, f"spin, after {NO_WAY}", start_s=5.5),
        event("recovery", DOOR, 5.0, "wait", start_s=7.3),
        event("recovery", (12.6, 4.2), 2.1, f"backup, after {NO_WAY}", start_s=12.3),
        event("near_miss", (3.0, -0.01), 0.0, "0.08 m of clearance", start_s=20.0),
    )
    return [
        explained_run(*at_the_door, id=BLOCKED, recovery=8.9, min_clearance_m=0.08),
        explained_run(id=CLEAN, label="other"),
        make_run(id="7e4c"),
    ]


def test_one_run_in_a_few_lines(cli, db, central):
    fill(db, runs())
    assert cli("explain", central(), "7e4c98").splitlines()[1:] == [
        "38.9 s, against an ideal 20.0.",
        f"Lost 8.9 s in recoveries at (12.6, 4.4): {NO_WAY} "
        "(4.0 s in; spin, wait, backup; 1.5 s more lost while blocked).",
        "A near miss at (3.0, 0.0): 0.08 m of clearance (20.0 s in).",
        "Its seconds, at a cruise speed of 0.50 m/s: "
        "ideal 20.0, detour 4.0, slow 1.0, turning 1.0, stopped 4.0, recovery 8.9.",
        "Its least clearance was 0.08 m, by the lidar.",
        "It cost 7.78 $ per 1,000 such runs, 2.08 of it in these events. "
        "That covers energy and wear only.",
    ]
    found = cli.json("explain", central(), BLOCKED)
    assert (found["id"], len(found["events"]), found["unknown"]) == (BLOCKED, 5, {})
    assert [f["kind"] for f in found["findings"]] == ["recovery", "near_miss"]
    assert found["cost_per_s"] == approx(PRICE_OF_A_SECOND)
    assert "No events" in cli("explain", central(), "7e4c0")


@pytest.mark.parametrize("name", ["runs.db", "runs.db3", "runs.csv", "runs.jsonl"])
def test_every_source_gives_the_same_places(cli, tmp_path, name):
    path = tmp_path / name
    fill(path, runs()) if ".db" in name else write_runs(runs(), path)
    found = cli.json("explain", path)
    assert found["time_split_s"]["recovery"] == approx(8.9)
    assert sum(found["time_split_s"].values()) == approx(38.9 + 30)
    assert [(p["kind"], p["runs"], p["lost_s"]) for p in found["places"]] == [
        ("recovery", 1, approx(8.9)),
        ("blocked", 1, 1.5),
        ("near_miss", 1, 0),
    ]
    assert "(3.0, 0.0)   near_miss  7e4c9849" in cli("explain", path)
    assert cli.json("explain", path, "7e4c")["id"] == "7e4c"
    assert cli.json("explain", path, "--label", "other")["places"] == []


def test_set_scores_again(cli, db):
    fill(db, runs())
    changes = ("--set", "cost.electricity_per_kwh=2", "--set", "robot.cruise_speed_m_s=1")
    found = cli.json("explain", db, *changes)
    assert found["places"][0]["cost"] == approx(8.9 * 10 * PRICE_OF_A_SECOND)
    assert found["time_split_s"]["ideal"] == 20
    assert cli.json("explain", db, "7e4c9", *changes)["time_split_s"]["ideal"] == 10


def test_ids_that_name_no_run_or_several(cli, db, central):
    fill(db, runs())
    assert "several runs' ids start with '7e'" in cli.error("explain", central(), "7e")
    assert cli.json("explain", central(), "7e", "--label", "other")["id"] == CLEAN
    for typed in ("abc", "", "%", "7e4c_", "typo.db", "x" * 5000, "\udcff"):
        assert "neither a file nor the start of a run's id" in cli.error(
            "explain", central(), typed
        )
    assert "pass the filters" in cli.error("explain", central(), BLOCKED, "--label", "other")
    assert "cannot read" in cli.error("explain", "typo.db")
    assert "hunter2" not in cli.error("explain", db, "postgre://u:hunter2@host/db")


def test_an_id_alone_is_looked_up_in_the_nodes_store(cli, db):
    fill(db, runs())
    assert cli.json("explain", "7e4c9849", "--set", f"store.path={db}")["id"] == BLOCKED


def test_it_says_what_is_unknown_and_what_would_tell(cli, db):
    blind = {"min_clearance_m": None, "scan_fit": None, "energy_wh": None}
    fill(db, [explained_run(id="a", optimal=None, recovery=None, **blind), make_run(id="b")])
    unknown = cli.json("explain", db, "a")["unknown"]
    assert list(unknown) == ["recovery", "ideal", "min_clearance_m", "scan_fit"]
    assert "topics.scan" in unknown["min_clearance_m"]
    assert "Its cost is unknown: energy is unknown." in cli("explain", db, "a")
    assert "earlier release" in cli("explain", db, "b")
    assert "No events" not in cli.out


def test_users_text_stays_text(cli, db):
    evil = "\x1b[2J\nx"
    events = [event(evil, lost_s=1.0, detail=evil), event("recovery", lost_s=1.0, detail=evil)]
    names = dict.fromkeys(("id", "robot", "label", "scenario", "frame", "clearance_source"), evil)
    fill(db, [explained_run(*events, **names, map_id=None)])
    for text in (cli("explain", db), cli("explain", db, evil)):
        assert "\x1b" not in text and "\nx" not in text


def test_a_run_with_very_many_events_still_takes_a_few_lines(cli, db):
    stops = [event("stop", (3.0 * n, 0.0), 1.0, start_s=n) for n in range(300)]
    fill(db, [explained_run(*stops, id="a", stopped=300.0)])
    assert len(cli("explain", db, "a").splitlines()) < 20
    assert "288 more events (stop) lost 288.0 s" in cli.out


def test_a_bag_of_real_nav2_is_explained_without_a_store(cli, public_data):
    need_bags()
    bag = public_data / "bags" / "nav2_causes"
    goals = json.loads((bag / "truth.json").read_text())["goals"]
    found = cli.json("explain", bag)
    assert found["duration_s"] == approx(sum(goal["duration_s"] for goal in goals), abs=0.5)
    door = found["places"][0]
    blocked = {goal["uuid"] for goal in goals if goal["cause"].startswith("blocked")}
    assert (door["kind"], set(door["run_ids"])) == ("recovery", blocked)
    assert {"near_miss", "localisation_jump"} <= {place["kind"] for place in found["places"]}
    (held,) = (goal for goal in goals if goal["cause"] == "held")
    assert "motion was commanded" in cli("explain", bag / "causes_0.mcap", held["uuid"][:8])
    assert cli.json("explain", bag, "--label", "other")["runs"] == 0


def test_a_folder_that_is_no_bag_and_a_map_with_no_bag(cli, db, tmp_path):
    need_bags()
    assert "is not a bag" in cli.error("explain", tmp_path)
    assert "for a bag" in cli.error("explain", fill(db), "--map", "site.yaml")


def test_no_runs(cli, db):
    assert cli("explain", fill(db)) == "No runs to explain.\n"
    assert cli.json("explain", db)["places"] == []
