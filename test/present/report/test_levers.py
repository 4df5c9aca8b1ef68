import pytest
from pytest import approx

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.run import Impact
from navmetrics_ros.core.terms import tally_of
from navmetrics_ros.present.report.money_levers import levers
from support.runs import make_run

PRICES = {"cost.life_hours": 1000, "cost.battery_per_kwh": 0.3, "cost.rescue": 8}


def gains(runs):
    return {lever.name: lever.gain for lever in levers(tally_of(runs), summarise(runs))}


@pytest.mark.parametrize("prices", [{}, PRICES])
@pytest.mark.parametrize("model", ["measured", "costnav", "itemised"])
def test_a_lever_gains_what_halving_its_problem_does(model, prices):
    def fleet(hits=4, failures=8, energy_wh=2000.0):
        settings = {"cost.model": model, "robot.mass_kg": 50, **prices}
        same = {"energy_wh": energy_wh, "duration_s": 500.0, "settings": settings}
        bollard = {"collisions": 1, "impacts": (Impact(1, None, 1, 200, "force", other="bollard"),)}
        return (
            [make_run(**same | bollard) for _ in range(hits)]
            + [make_run("aborted", **same) for _ in range(failures)]
            + [make_run(**same) for _ in range(20 - hits - failures)]
        )

    def gain(**change):
        after, before = (summarise(fleet(**c)).headline.profit_per_run for c in (change, {}))
        return after - before

    expected = {
        "Collisions": gain(hits=2),
        "Success": gain(failures=4),
        "Power": gain(energy_wh=1e3),
    }
    unknown = {"Time": None} if prices and model == "measured" else {}  # they have no time split
    assert gains(fleet()) == approx(expected | unknown)
    assert list(gains(fleet())) == [*sorted(expected, key=expected.get, reverse=True), *unknown]


def test_a_light_collision_costs_its_fee():
    assert gains([make_run(impulse=0.0), make_run()]) == approx({"Collisions": 3.49 / 4})


def test_lost_time_is_a_lever_once_an_hour_has_a_price():
    stood = {"time_split_s": {"stopped": 20.0}, "cruise_speed_m_s": 1.0, "remaining_m": 0.0}
    run = make_run(**stood, energy_wh=0.0, settings={"cost.upkeep_per_hour": 36})
    assert gains([run]) == approx({"Time": 0.1})


@pytest.mark.parametrize("fee", [0, 3.49])
def test_a_trivial_lever_is_not_named(fee):
    assert gains([make_run(settings={"cost.fee": fee})]) == {}
