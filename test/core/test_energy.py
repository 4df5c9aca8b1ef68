import math
from dataclasses import replace

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from support.script import EPOCH_S, Script, battery


def ten_seconds(source, settings=None, period_s=0.1):
    robot = Script(settings)
    robot.battery, robot.battery_period_s = source, period_s
    robot.wait(1)
    return robot.trip((5, 0))


@pytest.mark.parametrize("amps", [-2.0, 2.0])
@pytest.mark.parametrize("charging", [None, False])
def test_either_sign_of_current(amps, charging):
    run = ten_seconds(battery(amps, charging=charging))
    assert (run.mean_power_w, run.energy_wh) == approx((48, 48 * 10 / 3600))
    assert run.energy_source == "battery"


def test_a_ramp_is_integrated_between_slow_samples():
    run = ten_seconds(battery(lambda robot: -robot.time_s), period_s=1.0)
    assert run.mean_power_w == approx(24 * 6, rel=0.015)


@pytest.mark.parametrize("offset_s", [-3e5, None])
def test_a_battery_with_a_clock_of_its_own(offset_s):
    def source(robot):
        return obs.Battery(EPOCH_S + robot.time_s + offset_s if offset_s else 0.0, 24.0, -2.0)

    assert ten_seconds(source).mean_power_w == approx(48)


@pytest.mark.parametrize("amps", [0.0, math.nan, math.inf])
def test_no_current_is_unknown_or_modelled_and_never_zero(amps):
    run = ten_seconds(battery(amps))
    assert (run.energy_wh, run.cost.energy, run.cost.missing[0]) == (None, None, "energy")
    run = ten_seconds(battery(amps), {"energy.idle_power_w": 10, "energy.drive_j_per_m": 4})
    assert (run.energy_source, run.energy_wh) == ("model", approx((100 + 20) / 3600))


@pytest.mark.parametrize("sign", [-1, 1])
def test_charging_at_a_dock_is_not_consumption(sign):
    robot = Script()
    robot.battery = battery(lambda robot: sign * (2.0 if robot.speed else -5.0))
    robot.wait(60)
    robot.start((5, 0))
    robot.drive((5, 0))
    robot.wait(10)
    assert robot.stop().energy_wh == approx(48 * 10 / 3600, rel=0.01)


def test_a_positive_current_at_rest_is_unknown_until_the_sign_is():
    for settings, watts in (({}, None), ({"energy.discharge_sign": "positive"}, approx(24))):
        robot = Script(settings)
        robot.battery = battery(1.0)
        robot.start((0, 0))
        robot.wait(2)
        assert robot.stop().mean_power_w == watts


def test_a_sign_that_flips_after_start_up():
    def source(robot):
        settled = robot.time_s > 4
        return obs.Battery(robot.time_s, 24.0, -2.0 if settled else 2.0, charging=False)

    assert ten_seconds(source).mean_power_w == approx(48)


@pytest.mark.parametrize("bad", [{"voltage_v": 0.0, "current_a": 0.0}, {"voltage_v": 65.535}])
def test_unset_registers_are_missing_samples(bad):
    def source(robot):
        sample = battery(-2.0)(robot)
        return replace(sample, **bad) if robot.time_s < 0.5 or 3 < robot.time_s < 6 else sample

    assert ten_seconds(source).mean_power_w == approx(48)


def test_a_run_between_two_samples_has_energy():
    robot = Script()
    robot.battery, robot.battery_period_s = battery(-2.0), 5.0
    robot.wait(1)
    runs = [robot.trip((x, 0)) for x in (1, 2, 3, 4)]
    assert [run.energy_wh for run in runs] == approx([48 * 2 / 3600] * 4)


def test_a_measured_zero_at_rest_is_zero():
    robot = Script()
    robot.battery = battery(lambda robot: -4 * robot.speed)
    robot.start((4, 0))
    robot.drive((4, 0))
    robot.wait(10)
    assert robot.stop().energy_wh == approx(48 * 8 / 3600, rel=0.02)


def test_a_reading_from_the_dock_does_not_make_a_drive_free():
    robot = Script({"energy.discharge_sign": "negative"})
    robot.battery, robot.battery_period_s = battery(2.0), 5.0
    robot.wait(0.5)
    assert robot.trip((2, 0)).energy_wh is None


def test_a_battery_that_dies_gives_no_energy():
    robot = Script({"energy.hold_s": 2})
    robot.battery = battery(-2.0)
    robot.wait(1)
    robot.battery = None
    assert robot.trip((10, 0)).energy_wh is None


def test_the_drop_in_charge_serves_without_a_current():
    def source(robot):
        return obs.Battery(robot.time_s, 24.0, math.nan, 5 - robot.time_s * 2 / 3600)

    run = ten_seconds(source, period_s=1.0)
    assert (run.energy_source, run.mean_power_w) == ("charge", approx(48))


def test_one_step_of_a_coarse_gauge_is_not_enough():
    def source(robot):
        return obs.Battery(robot.time_s, 24.0, math.nan, 5.0 if robot.time_s < 5 else 4.95)

    assert ten_seconds(source).energy_wh is None


def test_voltage_and_current_on_topics_of_their_own():
    def source(robot):
        robot.feed(obs.Voltage(14.0))
        return obs.Battery(0.0, math.nan, -1.5)

    assert ten_seconds(source).mean_power_w == approx(21)
