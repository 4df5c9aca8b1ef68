"""Records from a later release pass through whole, and a refused run never counts as delivered."""

import json
from dataclasses import replace

import pytest

from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.record import run_from_json, run_to_dict
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.explained import event, explained_run
from support.fleet import fill, history
from support.later_release import later_record, plant
from support.relay import relay
from support.runs import make_run, room


def exported(cli, source, folder):
    cli("export", source, "-o", folder / "out.jsonl")
    return [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("job", [None, "tea"])
def test_it_arrives_whole_by_every_route(cli, db, url, tmp_path, job):
    record = later_record(*history("C", job=job))
    plant(db, record)
    relay(db, monitor := tmp_path / "fleet.db")
    cli("sync", monitor, url, "--once")
    (lines := tmp_path / "later.jsonl").write_text(json.dumps(record))
    cli("export", lines, "-o", imported := tmp_path / "imported.db")
    for source in (db, monitor, url, lines, imported):
        assert exported(cli, source, tmp_path) == [record]
        assert "from a later release" in " ".join(cli.json("summary", source)["warnings"])
    assert cli.json("prune", db, "--runs-before", "0s")["runs"] == 1


def test_an_exclusion_keeps_what_it_does_not_know(cli, db, central, tmp_path):
    plant(db, record := later_record(*history("C")))
    cli("exclude", central(), record["id"], "--reason", "a test")
    (found,) = exported(cli, central(), tmp_path)
    assert (found["excluded"], found["scored"]) == ("a test", False)
    for name in ("kind", "settings", "time_split_s", "floors", "impacts", "costmap"):
        assert found[name] == record[name]
    assert (found["cost"]["toll"], found["cost"]["total"]) == (0.5, record["cost"]["total"])


def test_a_users_own_table_is_still_checked(cli, tmp_path):
    (table := tmp_path / "t.csv").write_text("outcome,kind\narrived,dock\n")
    assert "kind" in cli.error("summary", table)


def test_a_field_added_to_an_old_export_is_still_in_extra(tmp_path):
    record = run_to_dict(*history("A")) | {"site": "Ulm"}
    del record["warning_codes"]
    (lines := tmp_path / "t.jsonl").write_text(json.dumps(record))
    assert load([lines])[0].extra == {"site": "Ulm"}


def test_what_a_monitor_refuses_is_not_pruned(cli, db, tmp_path):
    runs = history("A" * 120, every_s=1)
    monitor = fill(tmp_path / "fleet.db", [replace(runs[0], robot="other")])
    with Store(fill(db, runs)) as store:
        store.query("UPDATE runs SET plots = '[[' WHERE id = ?", runs[-1].id)
    relay(db, monitor)
    pruned = cli.json("prune", db, "--runs-before", "0s")
    assert (pruned["runs"], pruned["unsynced"]) == (118, 2)
    assert [run.id for run in load([db])] == [runs[0].id, runs[-1].id]


def test_each_map_reaches_a_monitor_once(db, tmp_path):
    maps, monitor = [room(10), room(20)], tmp_path / "fleet.db"
    fill(db, [run for m in maps for run in history("AAA", map_id=m.id)], maps=maps)
    fill(db, history("A", map_id="no longer kept"))
    assert sum(bool(page["map"]) for page in relay(db, monitor)) == 2
    other = fill(tmp_path / "r2.db", history("A", "r2", map_id=maps[0].id), maps=maps)
    assert not any(page["map"] for page in relay(other, monitor, "r2"))
    with Store(monitor) as store:
        assert [store.history().map_for(m.id).id for m in maps] == [m.id for m in maps]


@pytest.mark.parametrize("release", ["first", "this"])
def test_a_users_key_in_an_export_does_not_stop_the_scoring(tmp_path, release):
    legs = settle_jobs(history("AA", job="tea", every_s=1200))
    records = [run_to_dict(leg) | {"note": "x", "spoiled": True, "energy_wh": 7.0} for leg in legs]
    for record in records if release == "first" else ():
        del record["warning_codes"], record["spoiled"]
    (lines := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, records)))
    last = load([lines])[-1]
    assert (last.on_time, last.extra.get("spoiled")) == (False, release == "this" or None)
    assert last.cost.energy == score(replace(legs[1], energy_wh=7.0)).cost.energy


def test_its_job_keeps_one_deadline_under_new_prices_and_after_an_exclusion(cli, db):
    for leg in settle_jobs(history("AA", job="tea", every_s=1200)):
        plant(db, later_record(leg))
    prices = Settings().updated({"cost.fee": 7})
    assert [run.on_time for run in load([db], settings=prices)] == [None, False]
    cli("exclude", db, leg.id, "--reason", "x")
    cli("exclude", db, leg.id, "--undo")
    assert [run.on_time for run in load([db])] == [None, False]


@pytest.mark.parametrize("depth", [400, 5000])
def test_a_field_that_is_nested_too_deep_is_refused(depth):
    text = f'{{"schema": 1, "id": "a", "outcome": "arrived", "new": {"[" * depth}{"]" * depth}}}'
    with pytest.raises(RecordError):
        run_from_json(text)


def test_events_and_timelines_arrive_by_every_route_and_only_timelines_are_pruned(
    cli, db, url, tmp_path
):
    runs = [explained_run(event("stop", lost_s=4.0)), explained_run(), make_run()]
    relay(fill(db, runs), monitor := tmp_path / "fleet.db")
    cli("sync", monitor, url, "--once")
    cli("export", url, "-o", lines := tmp_path / "runs.jsonl")
    cli("export", lines, "-o", imported := tmp_path / "imported.db")
    for source in (db, monitor, url, imported):
        assert load([source]) == runs
        alone = ["--standalone"] * (source is imported)
        assert cli.json("prune", source, "--tracks-before", "0s", *alone)["tracks"] == 2
        assert load([source]) == [replace(run, timeline={}) for run in runs]
