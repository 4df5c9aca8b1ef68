"""--by, --where and --timezone in the commands."""

import json
from datetime import datetime, timezone

import pytest
from pytest import approx

from navmetrics_ros.cli.times import moment, zone_named
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.fleet import fill
from support.needs import need_bags
from support.runs import make_run, room

TABLE = """outcome,Site Name,Floor,Day,spl
arrived,North,2,Mon,1
arrived,North,10,Tue,0.5
aborted,South,2.0,Wed,0
arrived,,2,Mon,0.8
"""


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "trials.csv").write_text(TABLE, encoding="utf-8")
    return path


def test_a_files_own_columns(cli, table):
    groups = cli.json("summary", table, "--by", "Site Name", "--where", "floor=2")["groups"]
    assert {name: group["spl"] for name, group in groups.items()} == {
        "North": 1,
        "South": 0,
        "": 0.8,
    }
    assert cli.json("summary", table, "--by", "day")["groups"]["Mon"]["spl"] == approx(0.9)
    assert "none has a started_at" in cli.error("summary", table, "--by", "week")
    assert "is empty" in cli.error("summary", table, "--by", "floor,")
    assert "once for each" in cli.error("summary", table, "--where", "site_name=North,South")


def test_a_hidden_column_is_pointed_out(cli, table):
    table.write_text("outcome,started_at,day\narrived,2026-03-02,Mon\n", encoding="utf-8")
    found = cli.json("summary", table, "--by", "day")
    assert list(found["groups"]) == ["2026-03-02"] and "extra.day" in found["warnings"][-1]
    assert "extra.day" in cli.error("summary", table, "--where", "day=Mon")
    assert cli.json("summary", table, "--where", "extra.day=Mon")["runs"] == 1


def test_too_many_groups_are_refused(cli, table, tmp_path):
    table.write_text("outcome,n\n" + "".join(f"arrived,{n}\n" for n in range(1001)))
    for command in (["summary"], ["export", "-o", tmp_path / "out.csv"]):
        assert "over 1,000 groups" in cli.error(*command, table, "--by", "n")
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        *((text, "2026-03-13T23:00") for text in ("2026-03-14", "20260314", "14.03.2026")),
        ("2026-07-14 10:00", "2026-07-14T08:00"),
        ("2026-10-25T02:30", "2026-10-25T00:30"),
        *((t, "2026-03-14T09:20") for t in ("1773480000", "1773480000000", "2026-03-14T09:20Z")),
        ("14 March 2026 11:20 UTC+2", "2026-03-14T09:20"),
    ],
)
def test_only_a_time_with_no_zone_is_in_the_chosen_one(text, utc):
    expected = datetime.fromisoformat(utc).replace(tzinfo=timezone.utc)
    assert moment(text, zone_named("europe/berlin")).timestamp() == expected.timestamp()


@pytest.mark.parametrize("zone", ["Tokyo", "Europe", "+02:00", ""])
def test_an_unknown_zone_is_refused(cli, table, zone):
    assert "is no time zone" in cli.error("summary", table, "--timezone", zone)


def test_export_writes_a_file_for_each_group(cli, db, tmp_path):
    sites = ["north", "north", "a/b", "a b", "West", "west", None]
    fill(db, [make_run(tags={"site": s} if s else {}, track=((0.0, 0.0),)) for s in sites])
    (out := tmp_path / "out").mkdir()
    cli("export", db, "--by", "site", "-o", out / "runs.jsonl")
    found = {path.name: load([path]) for path in out.iterdir()}
    assert len({name.lower() for name in found}) == 6
    assert [run.tags["site"] for run in found["runs-north.jsonl"]] == ["north", "north"]
    assert [run.track for run in found["runs-none.jsonl"]] == [((0, 0),)]


def test_export_gives_each_groups_store_its_maps(cli, db, tmp_path):
    fill(db, [make_run(robot="a", map_id=room().id), make_run(robot="b")], maps=[room()])
    cli("export", db, "--by", "robot", "-o", tmp_path / "of.db")
    for robot, has_map in (("a", True), ("b", False)):
        with Store(tmp_path / f"of-{robot}.db") as store:
            assert [run.robot for run in store.history().runs()] == [robot]
            assert bool(store.history().map_for(room().id)) == has_map
    args = ("export", tmp_path / "of-a.db", "--by", "robot", "-o", tmp_path / "of.db")
    assert "is an input" in cli.error(*args)


def test_export_warns_of_a_job_without_its_end(cli, db, tmp_path):
    fill(db, [make_run(job="tea"), make_run("aborted", job="tea")])
    cli("export", db, "--where", "outcome=arrived", "-o", tmp_path / "a.csv")
    assert "lacks the last run of 1 job" in cli.err
    cli("export", db, "-o", tmp_path / "a.csv")
    assert not cli.err


def test_a_report_has_a_table_of_the_groups(cli, table, tmp_path):
    page = tmp_path / "r.html"
    assert "runs: 3" in cli(
        "report", table, "--by", "floor,site_name", "--where", "day!=Wed", "-o", page
    )
    rows = page.read_text().partition('id="by-floor-site_name"')[2].partition("</table>")[0]
    cells = [cell.partition("<")[0] for cell in rows.split('<span class="name">')[1:]]
    assert cells == ["2", "North", "2", "(none)", "10", "North"]
    cli("report", table, "-o", page)  # Mon, Tue and Wed are no dates for a trend
    assert "no run has 'site'" in cli.error("report", table, "--by", "site", "-o", page)


def test_score_prints_the_chosen_runs_and_stores_all(cli, db, tmp_path):
    need_bags()
    from support.bags import Recording

    bag = Recording().drive(1, 0)
    for goal_x, seconds in ((2, 4), (5, 6), (9, 1)):
        pose = {"position": {"x": goal_x}}
        bag.add("/goal_pose", "geometry_msgs/msg/PoseStamped", header=bag.header(), pose=pose)
        bag.drive(seconds).drive(1, 0)
    args = ("score", bag.mcap(tmp_path / "a.mcap"))
    assert len(cli.json(*args, "--where", "outcome=arrived", "--store", db)["runs"]) == 2
    assert len(load([db])) == 3 and "relabels" not in cli.err
    cli(*args, "--label", "second", "--store", db)
    assert "relabels 3 runs that the store had under 'default'" in cli.err
    groups = json.loads(cli(*args, "--by", "outcome", "--json"))["summary"]["groups"]
    assert {name: g["runs"] for name, g in groups.items()} == {"arrived": 2, "interrupted": 1}
    assert "interrupted" in cli(*args, "--by", "outcome")
