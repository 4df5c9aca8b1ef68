from dataclasses import replace

import pytest

from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.fleet import fill, history
from support.postgres import Postgres, free_port

DAY_S = 86400.0
TRACK = ((0.0, 0.0), (1.0, 2.0))
RULES = "min_runs: 1\nrobot: {sla_compliance: 0.9}"


def test_an_exclusion_keeps_the_run_and_outlives_a_revision(cli, db, central, rules):
    runs = history("AAC")
    fill(db, runs)
    cli("exclude", central(), runs[2].id, "--reason", "hit by a forklift")
    fill(db, [replace(runs[2], recoveries=3)])
    found = load([central()])[2]
    assert (found.excluded, found.scored, found.recoveries) == ("hit by a forklift", False, 3)
    summary = cli.json("summary", central())
    assert (summary["runs"], summary["scored"], summary["success_rate"]) == (3, 2, 1)
    cli("sla", central(), "--rules", rules(RULES))
    cli("exclude", central(), runs[2].id, "--undo")
    cli("sla", central(), "--rules", rules(RULES), code=1)


def test_excluding_a_jobs_last_run_moves_its_fee(cli, db, central, rules):
    runs = history("AX", job="tea")
    fill(db, runs)
    cli("exclude", central(), runs[1].id, "--reason", "sent by mistake")
    figures = cli.json("sla", central(), "--rules", rules(RULES))["fleet"]["figures"]
    assert (figures["jobs_done"], figures["profit_per_run"]) == (1, pytest.approx(3.4899))


def test_an_unknown_id_changes_nothing(cli, db, central):
    runs = history("A")
    fill(db, runs)
    assert "no run 'typo'" in cli.error("exclude", central(), runs[0].id, "typo", "--reason", "x")
    assert "say why" in cli.error("exclude", central(), runs[0].id, "--reason", " ")
    assert load([central()]) == runs


def test_only_synced_runs_are_pruned(cli, db, url):
    fill(
        db,
        history("AA", age_s=400 * DAY_S, track=TRACK) + history("A", age_s=40 * DAY_S, track=TRACK),
    )
    prune = ("prune", db, "--tracks-before", "30d", "--runs-before", "365d")
    assert "--standalone" in cli(*prune)
    cli("sync", db, url, "--once")
    late = history("X", age_s=400 * DAY_S, track=TRACK) + history("X", "r2", age_s=400 * DAY_S)
    fill(db, late)
    planned = cli.json(*prune, "--dry-run")
    assert len(load([db])) == 5
    assert cli.json(*prune, "--standalone") == planned
    assert (planned["runs"], planned["tracks"], planned["unsynced"]) == (2, 1, 2)
    kept = load([db])
    assert (kept[0].track, kept[1:]) == ((), late)
    with Store(db) as store:
        assert store.tally("r1", "default").count("success_rate") == 2
    # An exclusion on the robot reaches the database, which keeps the track.
    cli("exclude", db, kept[0].id, "--reason", "a test drive")
    cli("sync", db, url, "--once")
    central = {run.id: run for run in load([url])}
    assert len(central) == 5
    assert (central[kept[0].id].excluded, central[kept[0].id].track) == ("a test drive", TRACK)
    assert "undo it there" in cli.error("exclude", url, kept[0].id, "--undo")


def test_a_database_that_was_never_reached_holds_runs_back_until_it_is_forgotten(cli, db):
    pytest.importorskip("psycopg2")
    nowhere = f"postgresql://127.0.0.1:{free_port()}/fleet"
    cli.error("sync", fill(db, history("AA", age_s=DAY_S)), nowhere, "--once")
    prune = ("prune", db, "--runs-before", "1h", "--standalone")
    assert nowhere in cli(*prune)
    assert cli.json(*prune, "--forget", nowhere)["runs"] == 2


def test_a_job_is_pruned_whole_or_not_at_all(cli, db, central):
    fill(db, history("AA", every_s=DAY_S, job="long") + history("AA", age_s=DAY_S, job="old"))
    source = central()
    assert cli.json("prune", source, "--runs-before", "1h", "--standalone")["runs"] == 2
    assert [run.job for run in load([source])] == ["long", "long"]


def test_a_pruned_run_does_not_come_back_to_the_database(cli, db, url, rules):
    cli("sync", fill(db, history("XX", age_s=DAY_S) + history("A", track=TRACK)), url, "--once")
    pruned = cli.json("prune", url, "--runs-before", "1h", "--tracks-before", "0s")
    assert (pruned["runs"], pruned["tracks"], load([url])[0].track) == (2, 1, ())
    Postgres.sql(url, "UPDATE navmetrics.senders SET sent = 0")
    assert cli.json("sync", db, url, "--once")["sent"] == 3
    (robot,) = cli.json("sla", url, "--rules", rules(RULES))["robots"]
    assert (robot["figures"]["runs"], robot["runs_received"]) == (1, 3)
