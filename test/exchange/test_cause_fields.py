"""The time split, events and timeline in files, and users' own columns of those names."""

import json
from dataclasses import replace

import pytest

from navmetrics_ros.core.record import RUN_FIELDS, run_to_dict
from navmetrics_ros.exchange.cause_fields import CAUSE_FIELDS
from navmetrics_ros.exchange.csv_runs import COLUMNS
from navmetrics_ros.exchange.files import write_runs
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.explained import event, explained_run
from support.fleet import fill
from support.runs import make_run

RELEASED = """
schema id robot label scenario job tags kind outcome scored ending nav_status error_code recoveries
started_at duration_s deadline_s on_time frame map_id start via goal end goal_distance_m remaining_m
path_length_m optimal_length_m optimal_source lengths_m spl soft_spl efficiency collisions
impulse_n_s impulse_source push_n_s energy_wh energy_source mean_power_w cost.energy
cost.maintenance cost.total cost.revenue cost.profit cost.missing warnings warning_codes
odom_samples odom_dropped pose_source simulated excluded extra settings impacts
"""
USERS = {
    "events": ["3", 3, "door, lift", ["door"], [{"type": "door"}], {"door": 1}],
    "timeline": ["Q3", [1, 2], {"speed": [1, 2]}],
    "time_split_s": [12.5, "1/2/3", {"planning": 1, "driving": 2}],
    "min_clearance_m": [-0.1, "tight", True],
    "time_efficiency": [85, "85%"],
    "scan_fit": ["good"],
    "jerk_m_s3": [[0.1, 0.2]],
}


def csv_cell(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return text, '"' + text.replace('"', '""') + '"'


def test_released_columns_keep_their_places():
    assert list(COLUMNS[: len(RELEASED.split())]) == RELEASED.split()
    assert set(CAUSE_FIELDS) <= set(RUN_FIELDS)


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl"])
def test_they_come_back_and_no_events_differs_from_unknown(tmp_path, name):
    events = (
        event("detour", lost_s=2.0, detail='=a;=1 "b"', obstacle=(3.0, 4.0)),
        event("new", None),
    )
    runs = [explained_run(*events, recovery=None), explained_run(), make_run()]
    write_runs(runs, tmp_path / name)
    expected = [replace(run, timeline={}) for run in runs] if "csv" in name else runs
    assert load([tmp_path / name]) == expected
    assert [run.events for run in expected] == [events, (), None]


@pytest.mark.parametrize("plots", [False, True])
@pytest.mark.parametrize(("name", "value"), [(n, v) for n in USERS for v in USERS[n]])
def test_a_users_own_column_of_that_name_stays_in_extra(tmp_path, name, value, plots):
    export = {k: v for k, v in run_to_dict(make_run()).items() if k not in CAUSE_FIELDS}
    for row in ({"outcome": "arrived"}, {"success": True}, export):
        (path := tmp_path / "a.jsonl").write_text(json.dumps(row | {name: value}))
        (run,) = load([path], plots=plots)
        assert (run.extra[name], getattr(run, name) or None) == (value, None)
    text, cell = csv_cell(value)
    for head, row in (("outcome", "arrived"), ("success", "1"), ("schema,outcome", "1,arrived")):
        (path := tmp_path / "a.csv").write_text(f"{head},{name}\n{row},{cell}\n")
        (run,) = load([path], plots=plots)
        assert (run.extra[name], getattr(run, name) or None) == (text, None)


def test_another_tools_clearance_is_scored_and_a_partly_fitting_column_is_pointed_out(
    cli, tmp_path
):
    path = tmp_path / "a.csv"
    path.write_text("outcome;Min clearance (m);scan_fit\narrived;0,2;0,5\narrived;0,4;7\n")
    summary = cli.json("summary", path)
    assert summary["min_clearance_m"] == pytest.approx(0.3)
    assert "--column scan_fit=" in " ".join(summary["warnings"])
    assert cli.json("summary", path, "--column", "scan_fit=")["scan_fit"] is None


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl"])
def test_a_bad_value_in_an_export_that_has_them_is_refused(cli, tmp_path, name):
    write_runs([explained_run(min_clearance_m=0.4321)], path := tmp_path / name)
    path.write_text(path.read_text().replace("0.4321", "-1"))
    assert "min_clearance_m" in cli.error("summary", path)


def test_a_users_key_that_an_earlier_release_stored_leaves_the_run_readable(db):
    run = make_run()
    record = {k: v for k, v in run_to_dict(run).items() if k not in CAUSE_FIELDS}
    with Store(fill(db, [run])) as store:
        store.query("UPDATE runs SET record = ?", json.dumps(record | {"events": "door"}))
    assert load([db]) == [replace(run, extra={"events": "door"})]


def test_decimal_commas_beside_exponents_that_kept_their_point(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text(
        "outcome;duration_s;energy_wh;heading_change_rad\narrived;7,81;2.5e-05;2,066\n",
        encoding="utf-8",
    )
    (run,) = load([path])
    assert (run.duration_s, run.energy_wh, run.heading_change_rad) == (7.81, 2.5e-05, 2.066)
