"""Is it the release or the site? A harmless release arrives on the day that a corridor closes."""

import csv
import math

import pytest

from navmetrics_ros.exchange.files import write_runs
from navmetrics_ros.store.sqlite import Store
from support.two_sites import CORRIDOR, THAT_FLOOR, THE_DAY, two_sites

RELEASES = ("--label-a", "v1", "--label-b", "v2")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    path = tmp_path_factory.mktemp("fleet") / "fleet.db"
    with Store(path, create=True) as store:
        store.save(two_sites(settings={"cost.upkeep_per_hour": 3.6}))
    return path


def test_compare_warns_and_does_not_blame_the_release(cli, fleet):
    found = cli.json("compare", fleet, *RELEASES, "--fail-if", "worse", code=1)
    assert found["differ_in"] == ["day", "robot"]
    assert "--within site,floor,day" in found["warnings"][-1]
    assert "worse" not in [measure["verdict"] for measure in found["measures"].values()]
    assert found["gates"][0]["result"] == "undecided"
    # 144 of B's 576 runs went round, and 36 of A's 1,104.
    expected_s = pytest.approx(15 * (144 / 576 - 36 / 1104))
    assert found["origins"]["time_split_s"]["detour"] == expected_s
    (place,) = found["origins"]["places"]
    assert (place["group"], place["kind"], place["difference"]) == (
        THAT_FLOOR,
        "detour",
        expected_s,
    )
    assert math.dist(place["position"], CORRIDOR) < 0.1


def test_within_floor_and_day_the_release_passes(cli, fleet):
    flags = ("--by", "site,floor,day", "--fail-if", "worse")
    found = cli.json("compare", fleet, *RELEASES, *flags)
    time = found["measures"]["duration_s"]
    assert time["low"] < 0 < time["high"] and time["verdict"] == "no change"
    assert len(found["groups"]) == 4 * 6


def test_by_site_shows_which_site_differs(cli, fleet):
    groups = cli.json("compare", fleet, *RELEASES, "--by", "site")["groups"]
    north, south = (groups[site]["measures"]["duration_s"] for site in ("north", "south"))
    assert north["low"] < 0 < north["high"] and south["low"] > 4
    text = cli("compare", fleet, *RELEASES, "--by", "site")
    assert "within each site" in text and "differ in period" in text


def test_a_release_that_is_slower_still_fails(cli, tmp_path):
    write_runs(two_sites(release_s=4.0, routes=True), path := tmp_path / "runs.jsonl")
    for within in ((), ("--by", "map,day")):
        found = cli.json("compare", path, *RELEASES, *within, "--fail-if", "time:worse", code=1)
        assert found["gates"][0]["result"] == "failed"
    assert found["measures"]["duration_s"]["difference"] == pytest.approx(4, abs=0.7)


@pytest.mark.parametrize(
    "when",
    [
        ["--change"],
        ["--periods", "2026-W45", "2026-w46"],
        ["--periods", "2026-11-10..", "..2026-11-10"],
        ["--periods", "2026-11-09", "Nov 10, 2026", "--timezone", "Europe/Berlin"],
    ],
)
def test_explain_names_the_floor_the_place_and_the_day(cli, fleet, when):
    (time,) = cli.json("explain", fleet, *when)["changes"]
    (cause,), (release,) = time["causes"], time["newcomers"]
    assert (cause["group"], cause["day"]) == (THAT_FLOOR, THE_DAY)
    assert math.dist(cause["origins"]["places"][0]["position"], CORRIDOR) < 0.1
    # A second costs 0.001 in upkeep, and a sixtieth of a Wh.
    assert cause["cost"] == pytest.approx(cause["effect"] * cause["runs"] * 0.0010033, rel=1e-3)
    assert release["new"] == {"label": "v2"} and release["low"] < 0 < release["high"]


def test_in_words(cli, fleet):
    text = cli("explain", fleet, "--change")
    assert "Cause: something at site=south, floor=2 from 2026-11-10." in text
    assert "at (12.0, 4.0) (map south2; site=south, floor=2), mostly detour" in text
    assert "Not the cause: label=v2" in text
    assert "No day stands out" in cli("explain", fleet, "--change", "--where", "site=north")


def test_a_spreadsheets_own_columns_will_do(cli, tmp_path):
    with (path := tmp_path / "log.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["Robot", "Started at", "Outcome", "Duration (s)", "Site", "Floor", "Build"])
        rows.writerows(
            [r.robot, r.started_at, r.outcome, r.duration_s, *r.tags.values(), r.label]
            for r in two_sites()
        )
    (time,) = cli.json("explain", path, "--change")["changes"]
    assert [(cause["group"], cause["day"]) for cause in time["causes"]] == [(THAT_FLOOR, THE_DAY)]
    assert [(new["new"], new["cleared"]) for new in time["newcomers"]] == [({"build": "v2"}, True)]
    found = cli.json("compare", path, "--where-a", "build=v1", "--where-b", "build=v2")
    assert found["measures"]["duration_s"]["verdict"] == "not comparable"


def test_more_runs_on_a_slow_floor_are_another_mix_and_no_cause(cli, tmp_path):
    runs = [
        run
        for run in two_sites(routes=True, held_back=10)
        if run.started_at.day >= 10 and (run.map_id != "south2" or run.started_at.day >= 13)
    ]
    write_runs(runs, path := tmp_path / "runs.jsonl")
    (time,) = cli.json("explain", path, "--periods", "..2026-11-13", "2026-11-13..")["changes"]
    assert (time["causes"], time["shift"]["group"]) == ([], THAT_FLOOR)
    assert (time["shift"]["share_before"], time["shift"]["share_after"]) == (0, 0.25)


def test_explain_by_gives_a_row_a_group(cli, fleet):
    groups = cli.json("explain", fleet, "--by", "site,floor")["groups"]
    detours = {name: group["time_split_s"]["detour"] for name, group in groups.items()}
    usual_s = 420 * 4
    assert list(detours.values()) == pytest.approx([usual_s] * 3 + [usual_s + 180 * 15])
    head, *rows = cli("explain", fleet, "--by", "site,floor").split("\n\n")[0].splitlines()
    assert head.startswith("site") and rows[3].endswith("detour at (12.0, 4.0), 2,700 s")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--periods", "2026-11", "2026-W46"], "overlap"),
        (["--periods", "2026-10", "2026-11"], "the earlier period has no scored runs"),
        (["--periods", "2026-13", "2026-11"], "is no period"),
        (["--periods", "2026-11-05..2026-11-01", "2026-12"], "is no period"),
        (["--change", "--where", "day=2026-11-10"], "all the runs are of 2026-11-10"),
        (["--change", "--by", "week"], "cannot be the group"),
        (["--change", "--metric", "grace"], "no metric"),
        (["--change", "--run", "0-02-0"], "one run has no groups or periods"),
    ],
)
def test_periods_that_cannot_be_explained(cli, fleet, flags, words):
    assert words in cli.error("explain", fleet, *flags)
