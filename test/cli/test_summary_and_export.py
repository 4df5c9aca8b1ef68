import pytest
from pytest import approx

from navmetrics_ros.store.sqlite import Store
from support.mixed_runs import mixed_runs
from support.runs import make_run


def stored(path, runs):
    with Store(path, create=True) as store:
        store.save(runs)
    return path


@pytest.fixture(params=["runs.db", "runs.csv", "runs.jsonl"])
def source(request, cli, tmp_path):
    """Two arrivals and a run that arrived after a hit: in a store, or exported from it."""
    common = {"lengths_m": {"map": 10.0, "straight": 5.0}, "label": "ours"}
    runs = [
        make_run(**common | {"label": "expert"}),
        make_run(**common, duration_s=90.0, path_length_m=20.0),
        make_run(**common, impulse=3.0),
    ]
    store = stored(tmp_path / "runs.db", runs)
    if request.param != store.name:
        assert "Wrote 3 runs" in cli("export", store, "-o", tmp_path / request.param)
    return tmp_path / request.param


def test_what_if(cli, source):
    def under(setting):
        return cli.json("summary", source, "--set", setting)

    before = source.read_bytes()
    assert cli.json("summary", source)["spl"] == 0.5
    assert under("cost.fee=6")["measured"]["revenue"] == 4
    assert under("cost.hardware=1000")["measured"]["maintenance"] == approx(0.01)
    assert under("cost.electricity_per_kwh=2")["measured"]["energy"] == approx(0.001)
    assert under("run.timeout_s=60")["outcomes"] == {"arrived": 1, "collision": 1, "timeout": 1}
    assert under("run.collision_fails=false")["success_rate"] == 1
    assert under("reference.sources=straight")["spl"] == 0.25
    assert under("cost.top_speed_m_s=1")["barn_score"] == approx((1 / 3 + 1 / 8) / 3)
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    "setting",
    [
        "label=unused",
        "cost.model=itemised",
        "run.timeout_s=50",
        "run.collision_min_impulse_n_s=150",
        "reference.sources=straight",
    ],
)
def test_an_export_has_the_stores_summary(cli, tmp_path, setting):
    store = stored(tmp_path / "runs.db", mixed_runs(40))
    expected = cli.json("summary", store, "--set", setting)
    for name in ("runs.csv", "runs.jsonl"):
        cli("export", store, "-o", tmp_path / name)
        assert cli.json("summary", tmp_path / name, "--set", setting) == expected
        cli("export", store, "-o", tmp_path / name, "--set", setting)
        assert cli.json("summary", tmp_path / name) == expected


def test_groups_intervals_and_baselines(cli, source):
    found = cli.json("summary", source, "--by=label", "--baseline=ours", "--reference=expert")
    assert {label: group["spl"] for label, group in found["groups"].items()} == {
        "expert": 1,
        "ours": 0.25,
    }
    assert found["intervals"]["success_rate"] == approx(
        {"value": 2 / 3, "low": 0.20766, "high": 0.93851}, abs=1e-5
    )
    assert (found["collisions_per_km"], found["wh_per_km"]) == (25, 37.5)
    assert found["normalised"]["expert"]["spl"] == 1


def test_text(cli, source):
    text = cli("summary", source, "--set=cost.model=itemised", "--set=cost.currency=€")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "Success rate 66.7% 20.8% to 93.9%" in lines
    assert "Per 1,000 runs, € itemised" in lines
    assert any(line.startswith("Collisions per km 25 ") for line in lines)


def test_the_papers_example_from_a_spreadsheet(cli, tmp_path):
    rows = ["Arrive"] * 43 + ["Collision"] * 54 + ["Time-out"] * 3
    path = tmp_path / "paper.csv"
    path.write_text(
        "Outcome;Impulse (N·s);Mean power (W)\n" + "".join(f"{r};501,7;551,7\n" for r in rows),
        encoding="utf-8-sig",
    )
    assert cli.json("summary", path)["costnav"]["cost_per_run"] == approx(31.50703, abs=5e-6)


def test_the_barn_challenges_dwa_runs(cli, tmp_path, public_data):
    lines = (public_data / "episodes" / "barn_dwa.txt").read_text().splitlines()
    words = ("arrived", "collision", "timeout")
    rows = [f"{r[0]},{words[r[1:4].index('1')]},{r[4]}" for r in map(str.split, lines)]
    (path := tmp_path / "barn.csv").write_text("\n".join(["id,outcome,duration_s", *rows]))
    found = cli.json("summary", path)
    assert (found["runs"], found["success_rate"], found["collision_rate"]) == (500, 0.85, 0.056)
    assert (found["outcomes"]["timeout"] / 500, found["spl"]) == (0.094, None)


def test_a_column_that_is_nearly_ours_is_pointed_out(cli, tmp_path):
    (path := tmp_path / "runs.csv").write_text("outcome,path_length,seed\narrived,5,1\n")
    hints = [w for w in cli.json("summary", path)["warnings"] if "column" in w]
    assert len(hints) == 1
    assert "path_length_m" in hints[0]


def test_labels_cannot_drive_the_terminal(cli, tmp_path):
    store = stored(tmp_path / "runs.db", [make_run(label="\x1b[2J")])
    assert cli("summary", store, "--by=label").splitlines()[1].startswith("\\x1b[2J ")


def test_no_runs(cli, tmp_path):
    assert cli("summary", stored(tmp_path / "runs.db", [])) == "Runs: 0, scored: 0\n"


def test_refusals(cli, tmp_path):
    store = stored(tmp_path / "runs.db", [make_run()])
    assert "give both" in cli.error("summary", store, "--baseline=a")
    assert "is an input" in cli.error("export", store, "-o", store)
    assert ".csv, .jsonl or .db" in cli.error("export", store, "-o", tmp_path / "runs.xlsx")
    assert "cannot write" in cli.error("export", store, "-o", tmp_path / "no" / "runs.csv")


def test_before_the_first_run_it_says_what_to_do(cli):
    assert "no runs yet" in cli.error("summary")
