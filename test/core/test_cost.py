"""The measured and costnav models, against the example in Seong et al. 2025."""

import pytest
from pytest import approx

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.run import Impact
from navmetrics_ros.core.scoring import score
from support.runs import make_run

TRAINING = {"cost.training_episodes": 534, "cost.training_collision_rate": 0.523}


def paper(arrived, collided, **settings):
    """100 runs at a mean of 501.7 N·s and 551.7 W."""
    common = {"energy_wh": None, "mean_power_w": 551.7, "settings": settings}
    return summarise(
        [make_run(**common) for _ in range(arrived)]
        + [make_run(impulse=50170 / collided, **common) for _ in range(collided)]
        + [make_run("timeout", **common) for _ in range(100 - arrived - collided)]
    )


def test_the_papers_example():
    summary = paper(43, 54, **TRAINING)
    money = summary.costnav
    assert (money.energy, money.maintenance) == approx((0.11034, 31.39669), abs=5e-6)
    assert (money.cost_per_run, money.revenue) == approx((31.50703, 1.5007), abs=5e-6)
    assert money.profit_per_run == approx(-30.00633, abs=5e-6)
    assert money.training == approx(16238.02, abs=0.005)
    assert (money.break_even_runs, money.missing) == (None, ())
    assert summary.measured.maintenance == approx(58.14, abs=0.005)
    assert summary.headline == summary.measured


def test_the_papers_break_even_includes_training():
    assert paper(90, 5, **TRAINING).costnav.break_even_runs == approx(225212, abs=0.5)
    assert paper(90, 5).costnav.break_even_runs == approx(11589 / 0.123559, rel=1e-5)


def test_a_runs_own_bill():
    cost = make_run(impulse=100.0, energy_wh=500.0, settings={"run.collision_fails": False}).cost
    assert (cost.energy, cost.maintenance, cost.revenue) == approx((0.1, 11.589, 3.49))
    assert (cost.total, cost.profit) == approx((11.689, -8.199))


def test_unknown_lines_are_null_and_named():
    summary = summarise([make_run(energy_wh=None, collisions=None)])
    for model in (summary.measured, summary.costnav, summary.itemised):
        assert (model.cost_per_run, model.profit_per_run, model.break_even_runs) == (None,) * 3
        assert model.missing == model.LINES
    assert "costs are incomplete: energy and maintenance are unknown" in summary.warnings


def test_a_hit_without_an_impulse_counts_as_the_mean_hit():
    unweighed = make_run(collisions=1, impacts=(Impact(1.0),))
    summary = summarise([make_run(), make_run(), make_run(impulse=100.0), unweighed])
    assert summary.measured.maintenance == approx(11.589 / 2)
    assert summarise([make_run(), unweighed]).measured.maintenance is None


@pytest.mark.parametrize(
    ("delivery", "energy", "wear"),
    [
        ({"cost.delivery_km": 6}, 600, 600),
        ({"cost.delivery_hours": 1}, 120, 120),
        ({"cost.delivery_km": 6, "cost.delivery_hours": 1}, 120, 600),
    ],
)
def test_scaling_10_m_and_30_s_to_a_delivery(delivery, energy, wear):
    runs = [make_run(), make_run(impulse=1.0)]
    plain, scaled = summarise(runs), summarise(score(run, delivery) for run in runs)
    assert (plain.delivery, scaled.measured) == (None, plain.measured)
    assert scaled.delivery.energy == approx(0.0001 * energy)
    assert scaled.delivery.maintenance == approx(0.11589 / 2 * wear)
    assert scaled.delivery.revenue == 3.49 / 2


def test_a_robot_that_never_moved_cannot_be_scaled():
    run = make_run(path_length_m=0.0, settings={"cost.delivery_km": 6})
    assert summarise([run]).delivery.cost_per_run is None


def test_the_recipe_bills_a_deliverys_hours_unless_its_own_are_set():
    run = make_run(settings={"cost.delivery_hours": 0.5})  # 60 W
    assert summarise([run]).costnav.energy == approx(0.006)
    assert summarise([score(run, {"cost.billed_hours": 2})]).costnav.energy == approx(0.024)


def test_currencies_are_labels_and_a_mix_is_flagged():
    euro = make_run(settings={"cost.currency": "€"})
    assert summarise([euro]).currency == "€"
    assert "this adds up different currencies: $, €" in summarise([euro, make_run()]).warnings
