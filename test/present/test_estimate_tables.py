"""Configurations and groups side by side. Wilson's interval of 43 in 100 is 0.337 to 0.528."""

import csv
import io

from pytest import approx

from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.present.estimate_tables import configurations_table, estimates_csv, groups_table
from navmetrics_ros.present.tables import as_text
from support.estimated import estimate_of, estimates_of
from support.runs import make_run

COST = [METRICS["cost_per_run"]]


def paper():
    return [make_run("arrived" if i < 43 else "aborted") for i in range(100)]


def cells(table):
    return {row[0]: [cell.strip() for cell in row[1:]] for row in table.rows}


def priced(**prices):
    """A run of 1 kWh, at 0.20 unless `prices` says."""
    return [make_run(energy_wh=1000.0, settings={f"cost.{k}": v for k, v in prices.items()})]


def test_a_column_for_each_configuration():
    found = estimates_of(old=paper(), new=[make_run(recoveries=2)])
    table = configurations_table(["label"], found, {(("old",), "success_rate"): "worse"})
    rows = cells(table)
    assert table.head == ["label", "old", "new"]
    assert rows["Scored runs"] == ["100", "1"]
    assert rows["Success rate"] == ["43.0% (33.7% to 52.8%) worse", "100.0% (20.7% to 100.0%)"]
    assert rows["Time to arrive, s"] == ["30.0", "30.0"]
    assert rows["Recoveries"] == ["unknown", "2.00"]
    assert "Jerk, m/s³" not in rows


def test_chosen_metrics_keep_their_order_even_if_unknown():
    chosen = [METRICS[name] for name in ("jerk_m_s3", "spl", "jerk_m_s3")]
    rows = cells(configurations_table(["label"], estimates_of(a=paper()), metrics=chosen))
    assert list(rows) == ["Scored runs", "Jerk, m/s³", "SPL"]
    assert rows["Jerk, m/s³"] == ["unknown"]


def test_small_sums_are_per_thousand_runs_and_say_what_they_cover():
    runs = {"a": [make_run(energy_wh=0.5)], "b": [make_run(energy_wh=1.0, collisions=None)]}
    table = configurations_table(["label"], estimates_of(**runs), metrics=COST)
    assert cells(table)["Cost per 1,000 runs, $"] == ["0.100", "0.200*"]
    assert table.legend == [
        "Cost covers energy and wear only.",
        "* incomplete: a line of the cost is unknown",
    ]


def test_unlike_money_is_never_under_one_heading():
    found = estimates_of(
        a=priced(),
        b=priced(currency="€"),
        c=priced(model="costnav"),
        d=priced(currency="€") + priced(),
    )
    table = configurations_table(["label"], found, metrics=COST)
    rows = cells(table)
    assert rows["Cost per run, $ (measured)"] == ["0.200", "-", "-", "unknown"]
    assert rows["Cost per run, € (measured)"] == ["-", "0.200", "-", "unknown"]
    assert rows["Cost per run, $ (costnav)"][:2] == ["-", "-"]
    assert "Money in mixed currencies is unknown." in table.legend
    *_, mixed = csv.DictReader(io.StringIO(estimates_csv(["label"], found)))
    assert [mixed[name] for name in ("cost_per_run", "profit_per_run", "currency")] == [""] * 3


def test_a_cost_with_more_lines_has_its_own_heading():
    found = estimates_of(a=priced(), b=priced(upkeep_per_hour=120))
    rows = cells(table := configurations_table(["label"], found, metrics=COST))
    assert rows["Cost per run, $ [1]"] == ["0.200", "-"]
    assert rows["Cost per run, $ [2]"] == ["-", "1.20"]
    assert list(table.legend) == [
        "Cost [1] covers energy and wear only.",
        "Cost [2] covers energy, wear and upkeep.",
    ]


def test_groups_keep_the_intervals_that_fit():
    runs = paper()

    def table(name, **options):
        return groups_table(
            ["site"], {(name,): estimate_of(runs)}, whole=estimate_of(runs), **options
        )

    assert cells(table(""))["(none)"][2:4] == ["43.0% (33.7% to 52.8%)", "0.0%"]
    assert cells(table("x" * 25))["(all)"][2:4] == ["43.0%", "0.0%"]
    assert cells(table("x" * 25, width=None))["(all)"][3] == "0.0% (0.0% to 3.7%)"
    for name in ("", "x" * 25):
        assert max(map(len, as_text(table(name)).splitlines())) <= 110


def test_csv_has_plain_numbers_and_no_formula():
    found = {("=1+1", "x"): estimate_of(paper())}
    text = estimates_csv(["label", "runs"], found, {(("=1+1", "x"), "spl"): "worse"})
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["label"], row["by.runs"], row["runs"]) == ("'=1+1", "x", "100")
    rate = [float(row[f"success_rate{end}"]) for end in ("", "_low", "_high", "_runs")]
    assert rate == approx([0.43, 0.33733, 0.52785, 100], abs=1e-5)
    assert (row["duration_s_runs"], row["duration_s_low"], row["jerk_m_s3"]) == ("43", "", "")
    assert (row["spl_mark"], row["duration_s_mark"]) == ("worse", "")
    assert float(row["cost_per_run"]) == approx(0.0001)
