"""Runs and groups for pandas."""

from datetime import date, timedelta

import pytest
from pytest import approx

import navmetrics_ros as nm
from support.explained import explained_run
from support.fleet import fill
from support.needs import need_pandas
from support.runs import EPOCH, make_run

need_pandas()


def test_a_row_for_each_run(tmp_path):
    runs = [
        explained_run(started_at=EPOCH, goal=(1.0, 2.0), tags={"site": "north", "spl": "x"}),
        make_run("interrupted", started_at=None, collisions=None, energy_wh=None),
    ]
    frame = nm.dataframe(fill(tmp_path / "runs.db", runs), settings={"cost.upkeep_per_hour": 120})
    known, unknown = (frame.set_index("id").loc[run.id] for run in runs)
    assert list(known[["outcome", "site", "tags.spl", "currency"]]) == [
        "arrived",
        "north",
        "x",
        "$",
    ]
    numbers = ["spl", "goal_y", "time_split_s.detour", "cost.energy", "cost.upkeep", "cost.total"]
    assert list(known[numbers]) == approx([10 / 12, 2, 4, 0.006, 1, 1.006])
    assert (known.started_at, known.events, known.arrived) == (EPOCH, 0, True)
    absent = ["started_at", "collisions", "arrived", "events", "site", "cost.rescue", *numbers[:4]]
    assert unknown[absent].isna().all()


@pytest.mark.parametrize("runs", [[], [make_run(started_at=None)], [explained_run()]])
def test_types_do_not_depend_on_what_is_known(runs):
    types = nm.dataframe(runs).dtypes
    names = ["spl", "jerk_m_s3", "recoveries", "on_time", "scenario"]
    assert list(map(str, types[names])) == ["float64", "float64", "Int64", "boolean", "string"]
    assert str(types["started_at"].tz) == "UTC"
    assert "object" not in map(str, types)


def test_a_files_own_columns_lose_nothing(tmp_path):
    (path := tmp_path / "runs.csv").write_text(
        "outcome,Seed,gain,wet,door,release\narrived,1,0.50,TRUE,007,1.9\naborted,,-0.25,false,12,1.10\n"
    )
    frame = nm.dataframe(path)
    assert (frame.seed[0], frame.seed.isna()[1], str(frame.seed.dtype)) == (1, True, "Int64")
    assert frame[["gain", "wet", "door", "release"]].to_dict("list") == {
        "gain": [0.5, -0.25],
        "wet": [True, False],
        "door": ["007", "12"],
        "release": ["1.9", "1.10"],
    }


def test_runs_in_memory_are_filtered_and_scored_again(tmp_path):
    runs = [
        make_run(started_at=EPOCH + timedelta(days=day), tags={"floor": str(day % 2)})
        for day in range(4)
    ]
    store = fill(tmp_path / "runs.db", runs[2:])
    for sources in ([runs], runs, [iter(runs)], [runs[:3], store]):
        frame = nm.dataframe(*sources, where={"floor": 1}, since=date(2026, 3, 3))
        assert list(frame.id) == [runs[3].id]
    frame = nm.dataframe(runs, where={"outcome": "timeout"}, settings={"run.timeout_s": 20})
    assert len(frame) == 4


def test_a_row_for_each_group():
    runs = [make_run("arrived" if i < 43 else "aborted", tags={"site": "a"}) for i in range(100)]
    frame = nm.dataframe(runs, make_run(), by="site,robot")
    assert (list(frame.robot), list(frame.site.isna())) == (["r1", "r1"], [False, True])
    rate = frame.loc[0, [f"success_rate{end}" for end in ("", "_low", "_high", "_runs")]]
    assert list(rate) == approx([0.43, 0.33733, 0.52785, 100], abs=1e-5)
    assert (str(frame.jerk_m_s3.dtype), frame.jerk_m_s3.isna().all()) == ("float64", True)
    assert any("hardware price" in note for note in frame.attrs["warnings"])
    assert list(nm.dataframe(runs, by=[]).scored) == [100]


@pytest.mark.parametrize(("source", "by"), [(3, None), ([{}], None), ([make_run()], "sight")])
def test_refusals(source, by):
    with pytest.raises(nm.NavmetricsError):
        nm.dataframe(source, by=by)
