"""Queries in the database give what the runs themselves give, and read no more than they need."""

import logging
import random
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from pytest import approx

from navmetrics_ros.core.groups import Grouping
from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.terms import tally_of
from navmetrics_ros.store import records
from navmetrics_ros.store.history import History, RunFilter
from navmetrics_ros.store.sources import load, open_history
from navmetrics_ros.store.sqlite import Store
from support.first_release import holds
from support.fleet import fill, history
from support.mixed_runs import mixed_runs
from support.needs import need_bags
from support.postgres import Postgres
from support.runs import EPOCH, make_run, room

TRACK = ((1.0, 1.0), (2.0, 3.0))


def over_days(count):
    runs = enumerate(mixed_runs(count))
    return settle_jobs(
        replace(run, robot=f"r{n // 9 % 3}", started_at=EPOCH + timedelta(hours=n))
        for n, run in runs
    )


def alike(tally):
    return {name: approx(pair, abs=1e-9) for name, pair in tally.sums.items()}


@pytest.fixture
def parses(monkeypatch):
    """The id of each stored record that is parsed."""
    seen, parse = [], records.run_from_dict
    monkeypatch.setattr(records, "run_from_dict", lambda d: seen.append(d["id"]) or parse(d))
    return seen


def test_sums_filters_and_groups_need_no_record(db, central, parses):
    runs = over_days(200)
    fill(db, runs)
    source = central()
    parses.clear()
    since, until = runs[30].started_at, runs[150].started_at
    for where in (RunFilter(), RunFilter(since, until), RunFilter(None, until, ["a", "o'x %s ?"])):
        with open_history([source], where) as stored:
            for by in map(Grouping, [(), ("robot",), ("label",), ("day",)]):
                expected = History(runs, where).tallies(by)
                assert {k: t.sums for k, t in stored.tallies(by).items()} == {
                    k: alike(t) for k, t in expected.items()
                }
    assert not parses
    assert load([source], since=since, until=until) == runs[30:150]
    assert len(parses) == 120


def test_many_runs_have_the_same_intervals_from_a_database_and_a_file(cli, db, central, tmp_path):
    cli("export", fill(db, over_days(1300)), "-o", lines := tmp_path / "runs.jsonl")
    assert holds(cli.json("summary", central()), cli.json("summary", lines))


def test_new_prices_settle_a_job_that_began_before_the_filter(db, central, parses):
    legs = [make_run(job="tea", started_at=EPOCH + timedelta(minutes=20 * n)) for n in range(2)]
    fill(db, [make_run(started_at=EPOCH - timedelta(days=9)), *legs])
    source = central()
    parses.clear()
    prices = Settings().updated({"cost.fee": 7})
    (last,) = load([source], since=legs[1].started_at, settings=prices)
    assert (last.cost.revenue, last.on_time) == (7, False)
    assert set(parses) == {leg.id for leg in legs}


def test_runs_with_no_date_cannot_be_filtered_by_time(cli, db, central):
    fill(db, [make_run(), make_run(started_at=None)])
    assert "1 runs have no started_at" in cli.error("summary", central(), "--since", "2020-01-01")
    assert list(cli.json("summary", central(), "--by", "day")["groups"])[-1] == "unknown"


def test_a_report_reads_only_the_tracks_that_it_draws(cli, db, central, tmp_path, monkeypatch):
    places = {"start": TRACK[0], "end": TRACK[1], "frame": "map", "map_id": room().id}
    fill(db, history("AAAX" * 150, track=TRACK, **places), maps=[room()])
    source, read = central(), []
    monkeypatch.setattr(
        "navmetrics_ros.store.history.with_plots", lambda run, _: read.append(run) or run
    )
    monkeypatch.setattr("navmetrics_ros.present.report.page._PAGE_BYTES", 0)
    monkeypatch.setattr("navmetrics_ros.present.report.page._LEAST_FOR_RUNS", 0)
    cli("report", source, "-o", page := tmp_path / "r.html")
    assert 80 + 50 <= len(read) <= 166 + 100  # the pictures, and two batches of views
    assert "map overview gridded" in page.read_text() and "150 failures" in page.read_text()


@pytest.mark.parametrize("damage", ['{"id": "x"}', "[]"])
def test_an_unreadable_row_is_named_and_skipped(cli, db, central, rules, tmp_path, caplog, damage):
    runs = history("AAXA", age_s=7200, track=TRACK)
    source = fill(db, runs) and central()
    if source == db:
        with Store(db) as store:
            text = damage if damage == "[]" else b"\xff{"
            store.query("UPDATE runs SET record = CAST(? AS TEXT) WHERE id = ?", text, runs[2].id)
    else:
        change = "UPDATE navmetrics.runs SET record = %s WHERE id = %s"
        Postgres.sql(source, change, [damage, runs[2].id])
    summary = cli.json("summary", source)
    assert summary["outcomes"] == {"arrived": 3} and runs[2].id in summary["warnings"][-1]
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        assert "Wrote 3 runs" in cli("export", source, "-o", tmp_path / "out.jsonl")
    assert runs[2].id in caplog.text
    caplog.clear()
    cli("sla", source, "--rules", rules("robot: {spl: 0}"))
    assert runs[2].id in caplog.text
    cli("report", source, "-o", page := tmp_path / "r.html")
    assert runs[2].id in page.read_text()
    pruned = cli.json("prune", source, "--runs-before", "1h", "--standalone")
    assert (pruned["runs"], list(pruned["unreadable"])) == (3, [runs[2].id])


def test_a_good_revision_replaces_an_unreadable_row_in_the_tally(db):
    with Store(fill(db, runs := history("AX"))) as store:
        store.query("UPDATE runs SET record = '' WHERE id = ?", runs[1].id)
        store.save(runs[1:])
        assert store.tally("r1", "default").sums == alike(tally_of(runs))


def test_a_pruned_run_stays_pruned_when_its_bag_is_scored_again(cli, db, public_data):
    need_bags()
    score_it = ("score", public_data / "bags" / "nav2_five_successes", "--store", db)
    cli(*score_it)
    assert cli.json("prune", db, "--runs-before", "0s", "--standalone")["runs"] == 5
    cli(*score_it)
    assert load([db]) == []


def test_export_imports_any_source_into_a_store(cli, db, central, tmp_path):
    runs = [replace(run, map_id=room().id, tags={"site": "Ulm"}) for run in over_days(40)]
    fill(db, runs, maps=[room()])
    (table := tmp_path / "t.csv").write_text("outcome;site\narrived;Ulm\nTime-out;Bonn\n")
    target = tmp_path / "all.db"
    for _ in range(2):
        assert "Wrote 42 runs" in cli("export", central(), table, "-o", target)
    assert load([target])[:40] == runs
    assert [run.extra["site"] for run in load([target])[40:]] == ["Ulm", "Bonn"]
    with Store(target) as store:
        assert store.history().map_for(room().id).id == room().id
    cli("prune", target, "--runs-before", "2026-03-10", "--standalone")
    assert "40 more stay pruned" in cli("export", central(), table, "-o", target)
    assert "not a database" in cli.error("export", db, "-o", table.rename(tmp_path / "t.db"))


def test_pruning_drops_the_maps_that_no_run_needs(cli, db, central):
    old, new = room(10), room(20)
    runs = history("A", age_s=7200, map_id=old.id) + history("A", map_id=new.id)
    fill(db, runs, maps=[old, new])
    source = central()
    cli("prune", source, "--runs-before", "1h", "--standalone")
    with open_history([source]) as stored:
        assert (stored.map_for(old.id), stored.map_for(new.id).id) == (None, new.id)


@pytest.mark.parametrize("seed", range(6))
def test_jobs_saved_in_any_order_are_settled_as_a_whole(db, seed):
    chance, latest = random.Random(seed), {}
    with Store(db, create=True) as store:
        for _ in range(60):
            batch = [
                make_run(
                    chance.choice(["arrived", "arrived", "aborted", "preempted"]),
                    id=(name := str(chance.randrange(25))),
                    job=chance.choice(["tea"] * 6 + ["soup", None]),
                    started_at=EPOCH
                    + timedelta(seconds=40 * (int(name) // (1 + seed)) + chance.choice([0, 0, 85])),
                    simulated=seed % 2 == 0,
                    excluded=chance.choice([None] * 5 + ["x"]),
                    settings={"run.deadline_s_per_m": 4.0},
                )
                for _ in range(chance.choice([1, 1, 3]))
            ]
            store.save(batch)
            latest |= {run.id: run for run in batch}
            expected = settle_jobs(latest.values())
            assert list(store.history().runs()) == expected
        assert store.tally("r1", "default").sums == alike(tally_of(expected))


@pytest.mark.parametrize("ending", ["arrived", "preempted"])
def test_one_more_run_of_a_long_job_reads_no_more_than_the_second(db, parses, ending):
    with Store(fill(db, [make_run(job="round")])) as store:
        store.save(make_run(ending, job="round") for _ in range(300))
        parses.clear()
        store.save([run := make_run(ending, job="round")])
        store.save([score(replace(run, recoveries=1))])
        assert len(parses) <= 5
        store.save([score(replace(run, ending=Outcome.INTERRUPTED))])
        assert sum(leg.on_time is not None for leg in store.history().runs()) == 1


def test_a_later_source_wins_whatever_the_filter(db, central, tmp_path):
    legs = [make_run(job="tea", started_at=EPOCH + timedelta(minutes=20 * n)) for n in range(2)]
    runs = [make_run(label="a", started_at=EPOCH) for _ in range(2)]
    earlier = fill(tmp_path / "earlier.db", legs + runs)
    fill(db, [replace(legs[0], excluded="x"), legs[1], replace(runs[0], label="b")])
    later = central()
    assert load([earlier, later], labels=["a"]) == runs[1:]
    assert len(load([later, earlier], labels=["a"])) == 2
    for sources, on_time in (([earlier, later], True), ([later, earlier], False)):
        assert [run.on_time for run in load(sources, since=legs[1].started_at)] == [on_time]


def test_a_job_that_outlives_its_robots_store_is_paid_once(cli, url, tmp_path):
    legs = [make_run(job="tea", started_at=EPOCH + timedelta(minutes=20 * n)) for n in range(2)]
    for number, leg in enumerate(legs):
        cli("sync", fill(tmp_path / f"{number}.db", [leg]), url, "--once")
    assert load([url]) == settle_jobs(legs)
    with open_history([url]) as stored:
        assert stored.tally().sums == alike(tally_of(settle_jobs(legs)))


def test_an_import_keeps_the_time_that_its_source_gave_a_run(cli, db, central, tmp_path):
    with Store(fill(db, [make_run(), make_run(started_at=None)])) as store:
        store.query("UPDATE runs SET ended_s = ?", time.time() - 3 * 3600)
    (table := tmp_path / "t.csv").write_text("outcome\narrived\n")
    cli("export", central(), table, "-o", target := tmp_path / "all.db")
    for age, runs in (("4h", 0), ("2h", 2)):
        assert cli.json("prune", target, "--runs-before", age, "--standalone")["runs"] == runs


def test_an_import_that_fails_at_once_leaves_no_store(cli, db, tmp_path):
    (table := tmp_path / "t.csv").write_text("outcome\narrived\n")
    assert "no started_at" in cli.error("export", table, "--since", "1d", "-o", db)
    assert not db.exists()


def test_a_label_that_is_not_text_matches_nothing(db, central):
    fill(db, [make_run()])
    assert load([central()], labels=["\udcff"]) == []
