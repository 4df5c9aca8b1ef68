"""`sla` and `fleet` with --where and --by."""

import json
from dataclasses import replace

import pytest

from navmetrics_ros.core.conditions import conditions
from navmetrics_ros.store import records
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.watched import WatchedSource
from support.fleet import by_robot, eventually, fill, get, history, serving

RULES = "window: 10 runs\nmin_runs: 4\nrobot: {success_rate: 70%}\n"
NORTH, SOUTH = {"site": "north"}, {"site": "south"}


def states(status):
    return {name: group["state"] for name, group in status["groups"].items()}


@pytest.fixture
def sites(db):
    runs = history("AAAA", "n1", tags=NORTH) + history("AAAA", "n2", tags=NORTH)
    return fill(db, runs + history("AXXA", "s1", tags=SOUTH))


def test_each_group_is_judged(cli, sites, central, rules):
    args = ("sla", central(), "--rules", rules(RULES), "--by", "site")
    assert states(cli.json(*args, code=1)) == {"north": "ok", "south": "breached"}
    first, _, head, north, south, _, note = cli(*args, code=1).splitlines()
    assert note.startswith("Note: the hardware price is")
    assert first == "SLA: breached. Groups: 1 breached, 1 ok"
    assert head.startswith("site") and north.split() == ["north", "ok", "2", "0"]
    assert "s1: Success rate 50.0%" in south
    assert states(cli.json(*args, "--where", "site=north")) == {"north": "ok"}


def test_a_mistyped_filter_is_never_green(cli, sites, rules):
    args = ("sla", sites, "--rules", rules(RULES))
    assert "the values are north, south" in cli.error(*args, "--where", "site=nroth")
    assert "the names are" in cli.error(*args, "--by", "sight")


def test_only_the_robots_of_the_chosen_runs_can_be_silent(cli, db, rules):
    runs = history("AAAA", "n1", tags=NORTH) + history("AAAA", "s1", tags=SOUTH, age_s=7200)
    fill(db, runs, alive={"n1": 0, "s1": 7200, "idle": 7200})
    args = ("sla", db, "--rules", rules(RULES + "expected: [n1, s1]"))
    for where in ("site=north", "robot=n1"):
        assert list(by_robot(cli.json(*args, "--where", where))) == ["n1"]
    status = cli.json(*args, "--where", "site=south", "--since", "1h", code=1)
    assert by_robot(status)["s1"]["alerts"] == ["silent"]
    status = cli.json(*args, "--by", "site", code=1)
    assert states(status) == {"north": "ok", "south": "breached"}
    assert [robot["robot"] for robot in status["ungrouped"]] == ["idle"]


def test_a_robot_that_moved_on_is_not_silent(cli, db, rules, tmp_path):
    old = history("AAAA", tags={"release": "1"}, age_s=86400)
    fill(db, old + history("AAAA", tags={"release": "2"}))
    cli("export", db, "-o", file := tmp_path / "runs.csv")
    args = ("sla", file, "--rules", rules(RULES + "silent_after: 1h\nno_arrival_after: 1h"))
    assert states(cli.json(*args, "--by", "release")) == {"1": "ok", "2": "ok"}
    assert cli.json(*args, "--where", "release=1")["state"] == "ok"


def test_a_past_period_is_judged_as_of_its_last_run(cli, db, rules):
    fill(db, history("XXXX", age_s=40 * 86400, every_s=0.001) + history("AAAA", every_s=0.001))
    path = rules("window: 1h\nmin_runs: 4\nfleet: {success_rate: 70%}")
    status = cli.json("sla", db, "--rules", path, "--by", "day", code=1)
    assert list(states(status).values()) == ["breached", "ok"]


def test_a_followed_source_reads_only_what_changed(cli, sites, central, monkeypatch):
    watched = WatchedSource(
        source := central(), where=RunFilter(conditions=conditions(["site=north"])), followed=True
    )

    def ids():
        with watched.open() as recent:
            return {entry.id for entry in recent.newest(None, 100, 0.0).entries}

    before = ids()
    assert len(before) == 8
    new = history("A", "n1", tags=NORTH) + history("A", "s1", tags=SOUTH)
    fill(sites, new)
    central()
    seen, parse = [], records.run_from_dict
    monkeypatch.setattr(records, "run_from_dict", lambda d: seen.append(d["id"]) or parse(d))
    assert ids() == before | {new[0].id}
    assert sorted(seen) == sorted(run.id for run in new)
    fill(sites, [replace(new[0], tags=SOUTH), replace(new[1], tags=NORTH)])
    central()
    assert ids() == before | {new[1].id}
    cli("prune", source, "--runs-before", "2100-01-01", "--standalone")
    assert not ids()


def test_the_page_waits_for_runs_that_match(cli, db):
    fill(db, history("A", "s1", tags=SOUTH))
    assert "sla --by" in cli.error("fleet", db, "--by", "site")
    with serving(db, "--where", "site=north") as url:
        assert not json.loads(get(f"{url}status.json"))["robots"]
        fill(db, history("A", "n1", tags=NORTH))
        robots = eventually(lambda: by_robot(json.loads(get(f"{url}status.json"))))
        assert list(robots) == ["n1"]


def test_a_filtered_page_says_so(cli, db, tmp_path):
    fill(db, history("AA", "r1", tags={"release": "2.0"}) + history("A", "r2"))
    with serving(db, "--where", "release=2.0") as site:
        assert "<h1>Fleet, release=2.0 " in get(site)
    cli("report", db, "--where", "release=2.0", "-o", page := tmp_path / "report.html")
    assert "only release=2.0" in page.read_text()
    assert list(cli.json("summary", db, "--by", "release")["groups"]) == ["2.0", ""]
