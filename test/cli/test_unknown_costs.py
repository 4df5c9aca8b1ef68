"""A cost that is unknown, or that lacks a part, is shown as that in every command."""

import csv
import html
import io
import re
import sys
from datetime import timedelta

import pytest
from pytest import approx

import navmetrics_ros as nm
from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.cli.main import main
from navmetrics_ros.exchange.files import write_runs
from navmetrics_ros.present.report import breakdown
from navmetrics_ros.present.text import runs_text
from navmetrics_ros.store.history import History
from support.runs import EPOCH, RUNNING_PRICES, make_run, priced_run

SET = [f"--set={key}={price}" for key, price in RUNNING_PRICES.items()]
TOTALS = ("cost_per_run", "profit_per_run", "break_even_runs")
OUTCOMES = "outcome\narrived\narrived\naborted\n"


@pytest.fixture
def source(tmp_path):
    def saved(runs, name="runs"):
        if isinstance(runs, str):
            (path := tmp_path / f"{name}.csv").write_text(runs, encoding="utf-8")
        else:
            write_runs(runs, path := tmp_path / f"{name}.jsonl")
        return path

    return saved


@pytest.fixture
def sla(tmp_path):
    (rules := tmp_path / "rules.yaml").write_text(
        "window: 100 runs\nmin_runs: 1\nsilent_after: never\nfleet:\n  cost_per_run: {max: 50}\n"
    )
    return "--rules", rules


@pytest.fixture
def report(cli, tmp_path):
    """The words of the page."""

    def text(*args):
        cli("report", *args, "-o", path := tmp_path / "report.html")
        return squeezed(html.unescape(re.sub(r"<[^>]*>", " ", path.read_text(encoding="utf-8"))))

    return text


def squeezed(text):
    return " ".join(text.split())


def unmetered():
    return [make_run(energy_wh=None) for _ in range(4)]


def partly_priced():
    """0.02 a run for three runs, and then 0.57. The price is set in the middle of day 1."""
    return [
        priced_run(
            started_at=EPOCH + timedelta(hours=12 * i), **({"settings": {}} if i < 3 else {})
        )
        for i in range(6)
    ]


def test_no_hit_and_no_energy_is_no_cost(cli, source, sla, report):
    path = source(unmetered())
    summary = cli.json("summary", path)
    for model in ("measured", "costnav", "itemised"):
        assert [summary[model][name] for name in TOTALS] == [None] * 3
    assert (summary["measured"]["maintenance"], summary["measured"]["missing"]) == (0, ["energy"])
    assert "costs are incomplete: energy is unknown" in summary["warnings"]
    (objective,) = cli.json("sla", path, *sla)["fleet"]["objectives"]
    assert (objective["state"], objective["value"]) == ("not_enough_data", None)
    page = report(path)
    assert "The cost is unknown" in page and "pays for itself" not in page and "0.00*" not in page
    assert nm.cost([True, True], energy_wh=[None, None], impulse_n_s=[0, 0]).cost_per_run is None


def test_such_a_run_stores_0_and_shows_unknown():
    run = make_run(energy_wh=None)
    assert (run.cost.total, run.cost.profit, run.cost.missing) == (0, 3.49, ("energy",))
    assert runs_text([run]).splitlines()[1].endswith("unknown")


def test_a_run_that_is_measured_to_be_free_costs_0():
    assert summarise([make_run(energy_wh=0.0)]).measured.cost_per_run == 0


@pytest.mark.parametrize("energy_wh", [None, 1.0])
def test_a_side_with_nothing_to_bill_is_not_compared(cli, source, energy_wh):
    a = source([make_run(energy_wh=energy_wh) for _ in range(4)], "a")
    b = source([make_run(energy_wh=None, impulse=10.0) for _ in range(4)], "b")
    cost = cli.json("compare", a, b)["measures"]["cost_per_run"]
    assert (cost["a"], cost["difference"]) == (None, None)


def test_resamples_with_nothing_to_bill_are_the_low_end(cli, source):
    path = source([*unmetered(), make_run(energy_wh=None, impulse=10.0)])
    assert cli.json("summary", path)["intervals"]["cost_per_run"]["low"] == 0


def test_a_price_makes_nothing_else_known_or_unknown(cli, source):
    def measured(text, *prices):
        return cli.json("summary", source(text), *prices)["measured"]

    rescued = measured(OUTCOMES, "--set=cost.rescue=8")
    assert (rescued["maintenance"], rescued["cost_per_run"]) == (None, approx(8 / 3))
    spared = measured("outcome\narrived\n", "--set=cost.rescue=8")
    assert (spared["rescue"], spared["cost_per_run"]) == (0, None)
    assert spared["missing"] == ["energy", "maintenance"]
    assert measured("outcome,duration_s\narrived,360\n", *SET)["maintenance"] is None


def test_an_interval_holds_no_second_rescue(cli, source):
    found = cli.json("summary", source(OUTCOMES), "--set=cost.rescue=8")["intervals"]
    assert (found["cost_per_run"]["low"], found["cost_per_run"]["high"]) == approx((0, 8))
    assert found["profit_per_run"]["low"] == approx(-8)
    path = source([priced_run(ending) for ending in ("arrived", "aborted")])
    cost = cli.json("summary", path)["intervals"]["cost_per_run"]
    assert (cost["low"], cost["high"]) == approx((0.57, 8.57))


def test_the_scope_names_only_known_lines(cli, source, sla):
    path = source(OUTCOMES)
    for command, *options in (["summary"], ["summary", "--by=outcome"], ["sla", *sla]):
        assert "ost covers rescues only." in cli(command, path, *options, *SET)
    assert "Cost is rescues." in cli("explain", path, *SET)


def test_a_partly_priced_cost_is_incomplete(cli, source, sla, report):
    path, lines = source(partly_priced()), ["depreciation", "upkeep", "battery", "rescue"]
    found = cli.json("summary", path)["measured"]
    assert (found["missing"], found["partly_priced"]) == ([], lines)
    assert "0.295 $ (measured, incomplete)" in cli("summary", path)
    days = cli("summary", path, "--by=day")
    assert days.count("0.295*") == 2 and max(map(len, days.splitlines()[:5])) <= 110
    (row,) = csv.DictReader(io.StringIO(cli("summary", path, "--csv")))
    assert row["cost_missing"].split() == lines
    assert cli.json("sla", path, *sla)["fleet"]["objectives"][0]["incomplete"]
    assert "only some runs have its price" in cli("sla", path, *sla)
    page = report(path)
    assert "so the cost is incomplete" in page and "Cost per run incomplete" in page
    assert "incomplete" not in cli("summary", path, *SET)


def test_the_trend_does_not_jump_when_prices_are_set():
    history = History(runs := partly_priced())
    trend = breakdown.trend({"": history}, {"": breakdown.days(history)}, summarise(runs))
    costs = [point.figures["cost_per_run"][0] for point in trend.series[""]]
    assert costs == [None, None, approx(0.57)]


def test_currencies_are_not_added_up_for_a_reader(cli, source, report):
    euros = priced_run(robot="eu", settings={"cost.currency": "€"})
    path = source([priced_run(robot="us"), euros])
    assert cli.json("summary", path)["cost_per_run"] == approx(0.295)
    text = squeezed(cli("summary", path))
    assert "Cost per run unknown" in text and "0.295" not in text
    page = report(path)
    assert "Cost per run, € [1]" in page and "Cost per run, $ [2]" in page
    assert "0.02 – " in page and "– 0.57 " in page and "0.295" not in page
    assert "Cost [1] covers energy and wear only." in page
    assert "cost.currency is changed" in page


def test_a_rows_collisions_cost_their_wear(cli, source):
    path = source("id,outcome,collisions,impulse_n_s\na,collision,2,30\nb,collision,1,10\n")
    hits = cli.json("explain", path, *SET)["kinds"]["collision"]
    assert (hits["events"], hits["runs"], hits["cost"]) == (3, 2, approx(4))
    assert "A collision (at an unknown time; 2 times)." in cli("explain", path, "a")


def test_groups_of_an_sla_say_what_their_costs_cover(cli, source, sla):
    path = source([priced_run(label="new"), make_run(label="old")])
    text = cli("sla", path, *sla, "--by=label")
    assert "old: Cost covers energy and wear only." in text
    assert "new: Cost covers energy, wear, depreciation" in text
    assert "old: Note: the hardware price is CostNav's" in text


def test_a_report_on_runs_with_no_time_split(source, report):
    page = report(source([priced_run(settings=RUNNING_PRICES | {"cost.fee": 0.47})]))
    assert "The strongest known lever on profit is power" in page
    assert "What lost time costs is unknown" in page and "more than its life" in page


def test_one_small_line_does_not_scale_the_table(cli, source):
    text = squeezed(cli("summary", source([priced_run(energy_wh=1.0)])))
    assert "Per run, $ measured Energy 0.0002 " in text and "1,000 runs" not in text


@pytest.mark.parametrize(("fee", "late"), [(0.47, True), (0.6, False)])
def test_a_break_even_beyond_the_robots_life(cli, source, fee, late):
    text = cli("summary", source([priced_run()]), f"--set=cost.fee={fee}")
    assert ("beyond the robot's life" in text) is late


def test_csv_is_utf_8_in_any_locale(source, monkeypatch):
    path = source("outcome,site\narrived,Süd\n")
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["summary", str(path), "--by=site", "--csv"]) == 0
    out.flush()
    assert "Süd".encode() in out.buffer.getvalue()
