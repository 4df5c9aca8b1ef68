"""The running costs give one answer in every command and every kind of source."""

import csv

import pytest
from pytest import approx

from navmetrics_ros.core.run import Outcome
from navmetrics_ros.exchange.files import write_runs
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.runs import RUNNING_PRICES, make_run, priced_run

SET = [f"--set={key}={price}" for key, price in RUNNING_PRICES.items()]
LINES = {"depreciation": 0.2, "upkeep": 0.3, "battery": 0.05, "rescue": 2, "cost_per_run": 2.57}
ENDINGS = ["arrived"] * 3 + ["aborted"]


@pytest.fixture
def sla(tmp_path):
    (rules := tmp_path / "rules.yaml").write_text(
        "window: 4 runs\nmin_runs: 4\nsilent_after: never\nrobot:\n  cost_per_run: {max: 1}\n"
    )
    return "--rules", rules


def saved(path, runs):
    write_runs(runs, path)
    return path


def unpriced():
    return [priced_run(ending, settings={}) for ending in ENDINGS]


def lines(summary):
    return {name: summary["measured"][name] for name in LINES}


def squeezed(text):
    return " ".join(text.split())


def test_stored_bills_and_stored_runs_priced_afterwards(cli, db, central):
    with Store(db, create=True) as store:
        store.save([*(priced_run(ending, label="priced") for ending in ENDINGS), *unpriced()])
    source = central()
    summary = cli.json("summary", source, "--label=priced")
    assert lines(summary) == approx(LINES)
    assert summary["intervals"]["cost_per_run"]["high"] > 2.57 + 2
    assert cli.json("summary", source)["cost_per_run"] == approx((2.57 + 0.02) / 2)
    assert lines(cli.json("summary", source, *SET)) == approx(LINES)


def test_a_store_of_the_first_release_is_priced_afterwards(cli, first_release, db):
    runs = [run for run in load([first_release.fill(db)]) if run.scored]
    failed = sum(run.outcome in (Outcome.ABORTED, Outcome.COLLISION) for run in runs)
    found = cli.json("summary", db, *SET)["measured"]
    assert found["upkeep"] == approx(sum(run.duration_s for run in runs) / len(runs) / 1200)
    assert found["rescue"] == approx(8 * failed / len(runs))


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl"])
def test_files_keep_the_lines(tmp_path, name):
    runs = [priced_run("aborted"), priced_run(energy_wh=None), make_run()]
    assert load([saved(tmp_path / name, runs)]) == runs


def test_their_columns_come_last(tmp_path):
    with saved(tmp_path / "runs.csv", [priced_run("aborted")]).open() as file:
        head, row = csv.reader(file)
    assert head[-4:] == ["cost.depreciation", "cost.upkeep", "cost.battery", "cost.rescue"]
    assert list(map(float, row[-4:])) == approx([0.2, 0.3, 0.05, 8])


def test_a_users_own_column_of_such_a_name_is_kept_and_not_billed(tmp_path):
    (path := tmp_path / "a.csv").write_text("outcome,energy_wh,cost_upkeep\narrived,100,high\n")
    (run,) = load([path])
    assert (run.extra, run.cost.total) == ({"cost_upkeep": "high"}, approx(0.02))


def test_compare_and_sla_agree_with_the_summary(cli, sla, tmp_path):
    a, b = (saved(tmp_path / name, unpriced()) for name in ("a.jsonl", "b.jsonl"))
    for options, cost in (([], 0.02), (["--set=cost.rescue=8"], 2.02), (SET, 2.57)):
        found = cli.json("compare", a, b, *options)
        assert found["measures"]["cost_per_run"]["b"] == approx(cost)
        assert not any("incomplete" in warning for warning in found["warnings"])
    assert "Cost per run 2.57 (target ≤ 1.00" in cli("sla", a, *sla, *SET, code=1)


def test_ten_arrivals_rule_out_no_rescue(cli, tmp_path):
    path = saved(tmp_path / "a.jsonl", [priced_run() for _ in range(10)])
    found, failing = cli.json("summary", path)["intervals"], 0.27753  # Wilson's, for 0 of 10
    assert found["cost_per_run"]["high"] == approx(0.57 + 8 * failing, abs=1e-3)
    assert found["profit_per_run"]["low"] == approx(2.92 - (8 + 3.49) * failing, abs=1e-3)


def test_setting_a_price_does_not_make_a_side_worse(cli, tmp_path):
    a = saved(tmp_path / "a.jsonl", unpriced())
    b = saved(tmp_path / "b.jsonl", [priced_run(ending) for ending in ENDINGS])
    cost = cli.json("compare", a, b)["measures"]["cost_per_run"]
    assert (cost["a"], cost["b"], cost["b_left_out"]) == approx((0.02, 0.02, 2.55))


def test_the_headline_says_what_it_covers(cli, sla, tmp_path):
    path = saved(tmp_path / "a.jsonl", [make_run(energy_wh=0.1)])
    text = squeezed(cli("summary", path))
    assert "Cost per 1,000 runs 0.02 $ (measured; energy and wear only)" in text
    assert "Per 1,000 runs, $ measured Energy 0.02 " in text
    assert cli.json("summary", path)["cost_per_run"] == approx(0.00002)
    text = cli("sla", path, *sla)
    assert "cost/1,000 runs" in text and "Cost covers energy and wear only." in text
    text = squeezed(cli("summary", path, *SET))
    assert "Cost per run 0.0417 $ (measured)" in text and "energy and wear only" not in text


def test_a_table_of_outcomes_has_no_cost(cli, sla, tmp_path):
    (path := tmp_path / "a.csv").write_text("outcome\narrived\naborted\n")
    summary = cli.json("summary", path)
    for model in ("measured", "costnav", "itemised"):
        totals = [summary[model][n] for n in ("cost_per_run", "profit_per_run", "break_even_runs")]
        assert totals == [None] * 3
    assert summary["intervals"]["profit_per_run"] is None
    assert "Break-even, runs unknown" in squeezed(cli("summary", path))
    assert cli.json("sla", path, *sla)["fleet"]["figures"]["cost_per_run"] is None
    cli("report", path, "-o", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "The cost is unknown" in page and "pays for itself" not in page
