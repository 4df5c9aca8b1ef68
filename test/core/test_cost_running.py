"""Depreciation, upkeep, battery wear and rescues, against sums worked out by hand."""

import pytest
from pytest import approx

import navmetrics_ros as nm
from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.record import run_from_json, run_to_json
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.settings.cost import EXAMPLE_PRICES
from support.runs import RUNNING_PRICES as PRICES
from support.runs import make_run, priced_run


def running(cost):
    return cost.depreciation, cost.upkeep, cost.battery, cost.rescue


def warned(runs, text):
    return any(text in warning for warning in summarise(runs).warnings)


def test_a_runs_bill():
    run = priced_run()
    assert running(run.cost) == approx((0.2, 0.3, 0.05, 0))
    assert (run.cost.total, run.cost.profit, run.cost.missing) == (approx(0.57), approx(2.92), ())
    assert run_from_json(run_to_json(run)) == run


@pytest.mark.parametrize(
    ("ending", "rescue"),
    [("aborted", 8), ("timeout", 8), ("collision", 8), ("missed", 0), ("canceled", 0)],
)
def test_who_needs_a_rescue(ending, rescue):
    assert priced_run(ending).cost.rescue == rescue


def test_a_line_with_no_price_is_null_and_not_missing():
    run = make_run()
    for cost in (run.cost, summarise([run]).measured):
        assert (running(cost), cost.missing) == ((None,) * 4, ())
    assert running(score(run, {"cost.rescue": 0}).cost) == (None, None, None, 0)
    assert score(priced_run(), dict.fromkeys(EXAMPLE_PRICES)).cost.total == approx(0.02)


def test_a_priced_line_that_was_not_measured_is_missing():
    run = priced_run(energy_wh=None, duration_s=None)
    for cost in (run.cost, summarise([run]).measured):
        assert cost.missing == ("energy", "depreciation", "upkeep", "battery")


def test_a_run_with_no_duration_counts_as_the_mean_priced_run():
    runs = [priced_run(), priced_run(duration_s=None)]
    assert summarise(runs).measured.upkeep == approx(0.3)
    assert warned(runs, "upkeep is estimated from 1 of 2")


def test_a_run_with_no_price_is_billed_nothing_and_the_summary_says_so():
    runs = [priced_run(), make_run(energy_wh=100.0)]
    assert summarise(runs).measured.cost_per_run == approx((0.57 + 0.02) / 2)
    assert warned(runs, "only 1 of 2 scored runs have a price for depreciation, upkeep")


def test_break_even_leaves_depreciation_out():
    assert summarise([priced_run()]).measured.break_even_runs == approx(10000 / 3.12)
    losing = summarise([score(priced_run(), {"cost.fee": 0.47})]).measured
    assert (losing.profit_per_run, losing.break_even_runs) == approx((-0.1, 100000))
    assert summarise([score(priced_run(), {"cost.fee": 0.37})]).measured.never_pays


def test_the_published_models_do_not_move():
    runs = [make_run("aborted"), make_run(impulse=300.0)]
    before = summarise(score(run, {"cost.hardware": 10000}) for run in runs)
    after = summarise(score(run, PRICES) for run in runs)
    assert (after.costnav, after.itemised) == (before.costnav, before.itemised)
    assert warned([score(priced_run(), {"cost.model": "costnav"})], "leaves out depreciation")


def test_a_delivery_scales_the_hours_and_keeps_the_rate_of_rescues():
    real = {"cost.delivery_hours": 1, "cost.delivery_km": 6}
    summary = summarise(score(priced_run(ending), real) for ending in ("arrived", "aborted"))
    assert running(summary.delivery) == approx((2, 3, 0.5, 4))


def test_prices_that_are_not_the_users_own_are_named():
    examples = make_run(settings=EXAMPLE_PRICES)
    assert warned([examples], "(11,589 $), not your robot's, and depreciation rests on it")
    assert warned([examples], "the running prices are examples")
    assert summarise([priced_run()]).warnings == ()


@pytest.mark.parametrize(
    ("currency", "fee", "expected"),
    [("€", {}, True), ("€", {"cost.fee": 3.49}, False), ("USD", {}, False), ("$", {}, False)],
)
def test_costnavs_fee_is_in_dollars(currency, fee, expected):
    run = make_run(settings={"cost.currency": currency, **fee})
    assert warned([run], "the fee is still CostNav's 3.49 dollars") is expected


@pytest.mark.parametrize(
    "settings", [{}, PRICES, {"cost.model": "costnav"}, {"cost.model": "itemised"}]
)
def test_with_nothing_to_bill_the_cost_is_unknown(settings):
    money = nm.cost([True], energy_wh=[None], impulse_n_s=[None], settings=settings)
    assert (money.cost_per_run, money.profit_per_run, money.break_even_runs) == (None,) * 3
    assert money.revenue == 3.49
