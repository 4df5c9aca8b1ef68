"""`navmetrics exclude --since --until`, in a store and in PostgreSQL."""

from dataclasses import replace
from datetime import timedelta

import pytest

from navmetrics_ros.core.record import run_to_json
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.replication.inbox import receive_run
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import read_rules
from navmetrics_ros.store.history import ALL_RUNS, RunFilter
from navmetrics_ros.store.sources import load, open_history
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.watched import WatchedSource
from support.fleet import fill
from support.postgres import Postgres
from support.runs import EPOCH, make_run

RULES = "min_runs: 1\nsilent_after: never\nrobot: {window: 3 runs, success_rate: 0.9}"


def at(hour, ending="arrived", **fields):
    """A run that starts at this hour of 1 March 2026."""
    return make_run(ending, started_at=EPOCH + timedelta(hours=hour), **fields)


def hours(since, until):
    return "--since", f"2026-03-01T{since:02}:00", "--until", f"2026-03-01T{until:02}:00"


def reasons(source):
    return [run.excluded for run in sorted(load([source]), key=lambda run: run.started_at)]


def scored(cli, *args):
    summary = cli.json("summary", *args)
    return summary["scored"], summary["success_rate"]


def test_a_span_covers_its_start_and_not_its_end_and_is_undone_exactly(cli, db, central):
    runs = [at(1), at(2, "aborted"), at(3, "aborted"), at(4)]
    fill(db, runs)
    source = central()
    assert "covers 2 runs" in cli("exclude", source, *hours(2, 4), "--reason", "fire drill")
    assert reasons(source) == [None, "fire drill", "fire drill", None]
    assert scored(cli, source) == scored(cli, source, "--set", "cost.fee=9") == (2, 1)
    assert scored(cli, source, "--since", "2026-03-01T02:00") == (1, 1)
    with open_history([source]) as history:
        (span,) = history.exclusions()
    assert [span.covers(run) for run in runs] == [False, True, True, False]
    cli("exclude", source, *hours(2, 4), "--undo")
    assert (load([source]), scored(cli, source)) == (runs, (4, 0.5))


def test_runs_that_arrive_or_change_later_are_covered_while_they_match(cli, db, central):
    fill(db, [at(1, tags={"site": "south"})])
    cli("exclude", central(), *hours(2, 4), "--where", "site=north", "--reason", "new floor")
    assert "warning: so far, no run has site 'north'" in cli.err
    late = at(2, "aborted", tags={"site": "north"})
    fill(db, [late, at(3, tags={"site": "south"})])
    assert (reasons(central()), scored(cli, central())) == ([None, "new floor", None], (2, 1))
    fill(db, [replace(late, recoveries=2)])
    assert reasons(central()) == [None, "new floor", None]
    fill(db, [replace(late, tags={"site": "south"})])
    assert reasons(central()) == [None, None, None]


def test_spans_and_ids_are_undone_independently(cli, db, central):
    runs = [at(1), at(2), at(3), at(3.5, excluded="same")]
    fill(db, runs)
    source = central()
    cli("exclude", source, *hours(1, 3), "--reason", "same")
    cli("exclude", source, *hours(2, 4), "--reason", "same")
    assert "Already excluded as span 2" in cli("exclude", source, *hours(2, 4), "--reason", "same")
    cli("exclude", source, "--reason", "same", runs[0].id, runs[2].id)
    listed = cli.json("exclude", source, "--list")
    assert [(span["number"], span["runs"]) for span in listed["spans"]] == [(1, 2), (2, 3)]
    assert [run["id"] for run in listed["runs"]] == [runs[0].id, runs[2].id, runs[3].id]
    assert "counted again: 0" in cli("exclude", source, runs[2].id, "--undo")
    assert "span 2 still excludes 1 run" in cli.err
    cli("exclude", source, "--undo", "--span", 1)
    assert reasons(source) == ["same"] * 4
    cli("exclude", source, "--undo", "--span", 2)
    assert reasons(source) == ["same", None, None, "same"]
    assert "as span 3" in cli("exclude", source, *hours(2, 4), "--reason", "same")


def test_a_span_over_a_jobs_last_run_moves_its_fee(cli, db, central):
    fill(db, [at(1, job="tea"), at(2, "aborted", job="tea")])
    source = central()
    before = load([source])
    cli("exclude", source, *hours(2, 3), "--reason", "sent by mistake")
    for more in ((), ("--until", "2026-03-01T02:00"), ("--set", "run.timeout_s=900")):
        assert cli.json("summary", source, *more)["sla_compliance"] == 1
    assert [run.cost.revenue > 0 for run in load([source])] == [True, False]
    cli("exclude", source, "--undo", "--span", 1)
    assert load([source]) == before


@pytest.mark.parametrize("where", [ALL_RUNS, RunFilter(labels=["default"])])
def test_a_running_monitor_follows_spans_and_keeps_its_windows_full(cli, db, central, rules, where):
    north = {"tags": {"site": "north"}}
    failures = [at(5 + number / 100, "aborted", **north) for number in range(20)]
    fill(db, [at(1), at(2), at(3, job="tea"), at(5, "aborted", job="tea", **north), *failures])
    source = central()
    watched = WatchedSource(source, where=where, followed=True)
    monitor = Monitor(read_rules(rules(RULES)))

    def figures():
        with watched.open() as recent:
            found = monitor.refresh(recent).to_dict()["robots"][0]["figures"]
        return found["runs"], found["success_rate"], found["jobs_done"]

    assert figures() == (3, 0, 0)
    cli("exclude", source, *hours(5, 7), "--where", "site=north", "--reason", "flood")
    assert figures() == (3, 1, 3)
    fill(db, [at(6, "aborted", **north), at(6.5)])
    central()
    assert figures() == (3, 1, 3)
    cli("exclude", source, "--undo", "--span", 1)
    assert figures() == (3, pytest.approx(1 / 3), 1)


def test_days_and_times_are_those_of_the_zone(cli, db, central):
    fill(db, [at(14), at(16), at(17, robot="r2")])
    where = ("--where", "day=2026-03-02", "--where", "robot!=r2", "--timezone", "Asia/Tokyo")
    span = ("--since", "2026-03-01", "--until", "2026-03-03", *where)
    cli("exclude", central(), *span, "--reason", "holiday")
    assert reasons(central()) == [None, "holiday", None]
    (listed,) = cli.json("exclude", central(), "--list")["spans"]
    assert (listed["since"], listed["timezone"]) == ("2026-02-28T15:00:00+00:00", "Asia/Tokyo")
    assert "2026-03-01 00:00:00+09:00" in cli("exclude", central(), "--list", *where[-2:])


def test_another_tools_figures_come_back(cli, db, central, tmp_path):
    table = tmp_path / "theirs.csv"
    table.write_text("robot,started_at,success,spl,on_time\nr1,2026-03-01T02:00Z,1,0.75,0\n")
    cli("export", table, "-o", db)
    source = central()
    before = load([source])
    cli("exclude", source, *hours(2, 3), "--reason", "a trial")
    assert cli.json("summary", source)["spl"] is None
    cli("exclude", source, *hours(2, 3), "--undo")
    assert (load([source]), before[0].spl, before[0].on_time) == (before, 0.75, False)


def test_the_nodes_tally_leaves_a_span_out(cli, db):
    fill(db, [at(1), at(2, "aborted")])
    cli("exclude", db, *hours(2, 4), "--reason", "service")
    with Store(db) as store:
        (saved,) = store.save([at(3, "aborted")])
        assert (saved.scored, store.tally("r1", "default").count("success_rate")) == (False, 1)
        store.save([saved])
        cli("exclude", db, *hours(2, 4), "--undo")
        assert store.tally("r1", "default").count("success_rate") == 3


def test_a_monitors_span_covers_what_robots_send_and_leaves_their_own_exclusions(cli, db):
    runs = [at(2), at(2.5)]
    cli("exclude", fill(db), *hours(2, 3), "--reason", "service")
    with Store(db) as store:
        for run in (*runs, with_exclusion(runs[1], "service")):
            assert receive_run(store, "r1", run_to_json(run)) is None
    assert reasons(db) == ["service", "service"]
    cli("exclude", db, "--undo", "--span", 1)
    assert reasons(db) == [None, "service"]


def test_a_robots_span_forwards_its_runs_and_stays_behind(cli, db, url):
    fill(db, [at(1), at(2)])
    cli("exclude", db, *hours(2, 3), "--reason", "on the bench")
    cli("sync", db, url, "--once")
    assert (reasons(url), cli.json("exclude", url, "--list")["spans"]) == (reasons(db), [])
    cli("exclude", db, "--undo", "--span", 1)
    cli("sync", db, url, "--once")
    assert reasons(url) == [None, None]


def test_roles_from_before_the_upgrade_read_spans_and_change_none(
    cli, db, url, first_release, add_roles
):
    first_release("sync", "--init", url)
    role = add_roles()
    assert cli("exclude", role("viewer"), "--list") == "Nothing is excluded.\n"
    cli("exclude", url, *hours(2, 3), "--reason", "power cut")
    cli("exclude", url, *hours(1, 3), "--where", "robot=r2", "--reason", "r2 hit someone")
    cli("sync", fill(db, [at(1), at(2, "aborted")]), role("r1"), "--once")
    assert scored(cli, role("r1")) == scored(cli, role("viewer")) == (1, 1)
    for who, count in (("r1", 1), ("r2", 2), ("viewer", 2)):
        assert len(cli.json("exclude", role(who), "--list")["spans"]) == count
        assert "only the owner" in cli.error("exclude", role(who), *hours(5, 6), "--reason", "x")
        assert "only the owner" in cli.error("exclude", role(who), "--undo", "--span", 1)
    for change in (
        "DELETE FROM {}",
        "UPDATE {} SET until_s = 2e9",
        "INSERT INTO {} DEFAULT VALUES",
    ):
        with pytest.raises(Exception, match="permission denied"):
            Postgres.sql(role("r1"), change.format("navmetrics.excluded_spans"))


def test_the_first_releases_runs_are_covered(cli, db, url, first_release):
    old = first_release.fill(db, 30)
    runs, content = sorted(load([old]), key=lambda run: run.started_at), old.read_bytes()
    assert len(cli.json("exclude", old, "--list")["runs"]) == 1
    assert old.read_bytes() == content
    span = ("--since", runs[8].started_at, "--until", runs[20].started_at, "--reason", "flood")
    cli("sync", "--init", url)
    cli("exclude", url, *span)
    first_release("sync", old, url, "--once")
    cli("exclude", old, *span)
    saved = {run.id: run for run in load([old]) if run.id != "left open"}
    assert {run.id: run for run in load([url])} == saved
    assert reasons(url).count("flood") == 12
    assert scored(cli, url) == scored(cli, old)


def test_a_run_that_an_older_node_saves_is_covered(cli, db):
    run = at(2, "aborted")
    fill(db, [at(1), run])
    with Store(db) as store:
        record = store.value("SELECT record FROM runs WHERE id = ?", run.id)
        cli("exclude", db, *hours(2, 3), "--reason", "service")
        store.query("UPDATE runs SET record = ?, scored = 1 WHERE id = ?", record, run.id)
        store.query("UPDATE tallies SET version = 0")
    assert scored(cli, db) == (1, 1)
    with Store(db, create=True) as store:
        assert store.get(run.id).excluded == "service"
        assert store.tally("r1", "default").count("success_rate") == 1


def test_among_several_sources_a_span_keeps_to_its_own_robots(cli, db, tmp_path):
    fill(db, [at(1)])
    cli("exclude", db, *hours(2, 3), "--reason", "service")
    other = fill(tmp_path / "other.db", [at(2, "aborted"), at(2.5, robot="r2")])
    with open_history([db, other]) as history:
        (span,) = history.exclusions()
        assert [(span.covers(run), run.excluded) for run in history.runs()] == [
            (False, None),
            (True, "service"),
            (False, None),
        ]


@pytest.mark.parametrize("more", [(), ("--set", "run.timeout_s=900")])
def test_an_export_carries_spans_that_can_be_undone(cli, db, central, tmp_path, more):
    runs = [at(1, job="tea"), at(2, job="tea"), at(2.5), at(3)]
    fill(db, runs)
    source, copy = central(), tmp_path / "copy.db"
    cli("exclude", source, runs[2].id, "--reason", "service")
    cli("export", source, "-o", tmp_path / "before.db", *more)
    cli("exclude", source, *hours(2, 3), "--reason", "service")
    assert "4 runs and 1 excluded span" in cli("export", source, "-o", copy, *more)
    with Store(copy) as store:
        change = store.meta("change")
        assert "span" not in cli("export", source, "-o", copy, *more).replace(str(copy), "")
        assert store.meta("change") == change
    assert cli.json("exclude", copy, "--list") == cli.json("exclude", source, "--list")
    assert reasons(copy) == [None, "service", "service", None]
    cli("exclude", copy, *hours(2, 3), "--undo")
    assert load([copy]) == load([tmp_path / "before.db"])


def test_an_export_leaves_other_robots_and_their_spans_alone(cli, db, tmp_path):
    fill(db, [at(2, tags={"site": "north"})])
    for number, more in enumerate((hours(2, 3), hours(5, 6), (*hours(1, 3), "--where", "site=x"))):
        cli("exclude", db, *more, "--reason", f"reason {number}")
    fleet = fill(tmp_path / "fleet.db", [at(2.5, robot="r2")])
    cli("export", db, "-o", fleet, "--where", "site=north", "--until", "2026-03-01T04:00")
    assert reasons(fleet) == ["reason 0", None]
    assert [span["where"] for span in cli.json("exclude", fleet, "--list")["spans"]] == [
        ["robot=r1"]
    ]
    cli("export", fleet, "-o", db)
    assert "excludes 1 run that counted in the source" in cli.err


def test_an_export_carries_the_heartbeats_that_its_filter_asks_for(cli, db, tmp_path):
    def second(hour):
        return EPOCH.timestamp() + 3600 * hour

    up = {"r1": [(0, 3), (4, 9)], "dead": [(0, 1)], "r2": [(0, 9)]}
    fill(
        db, [at(0, robot=name, tags={"site": "south" if name == "r2" else "north"}) for name in up]
    )
    with Store(db) as store:
        for robot, spans in up.items():
            store.add_uptime(robot, [(second(start), second(end)) for start, end in spans])
    for _ in range(2):
        cli("export", db, "-o", tmp_path / "all.db")
    cli("export", db, "-o", tmp_path / "north.db", "--where", "site=north", *hours(2, 5))
    found = []
    for path in (db, tmp_path / "all.db", tmp_path / "north.db"):
        with open_history([path]) as history:
            found.append(history.uptime(second(0), second(24)))
    assert found[1] == found[0] and found[2].keys() == {"r1", "dead"}
    assert found[2]["r1"].spans == ((second(2), second(3)), (second(4), second(5)))
    assert found[2]["dead"].last_s == second(2) > found[2]["dead"].first_s


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((*hours(3, 3), "--reason", "x"), "must be before"),
        (("--since", "2026-03-01", "--reason", "x"), "both --since and --until"),
        (("--where", "robot=r1", "--undo"), "both --since and --until"),
        (("--since", "2026-03-01", "--until", "9999-12-31", "--reason", "x"), "years"),
        ((*hours(2, 3), "--reason", " "), "say why"),
        ((*hours(2, 3), "--where", "site=\udcff", "--reason", "x"), "not text"),
        (("run-1", *hours(2, 3), "--reason", "x"), "not both"),
        (("--list", *hours(2, 3)), "not both"),
        (("--reason", "x"), "say which runs"),
        (("--span", 1, "--reason", "x"), "goes with --undo"),
        (("--undo", "--span", 1, "--span", 7), "no span 7"),
        ((*hours(1, 2), "--where", "robot=r1", "--undo"), "no span with just these"),
    ],
)
def test_bad_input_changes_nothing(cli, db, args, words):
    cli("exclude", fill(db, [at(1)]), *hours(1, 2), "--reason", "kept")
    content = db.read_bytes()
    assert words in cli.error("exclude", db, *args)
    assert db.read_bytes() == content


def test_a_file_is_no_place_for_a_span(cli, db, tmp_path):
    cli("export", fill(db, [at(1)]), "-o", tmp_path / "runs.csv")
    problem = cli.error("exclude", tmp_path / "runs.csv", *hours(1, 2), "--reason", "x")
    assert f"navmetrics export {tmp_path}/runs.csv -o" in problem
