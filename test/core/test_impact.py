import math

import pytest
from pytest import approx

from navmetrics_ros.core.observations import Contact, ContactWatch, Sensor
from support.script import Script

MASS = {"robot.mass_kg": 10}


def approach(settings=MASS):
    robot = Script(settings)
    robot.feed(ContactWatch("bumper", True))
    robot.start((1, 0))
    robot.drive((1, 0), speed=0.4)
    return robot


def forces(robot, newtons, step_s, sensor, channel="bumper"):
    for index, force in enumerate(newtons):
        stamp_s = 50 + robot.time_s + index * step_s
        if force or sensor is Sensor.FORCE:
            robot.feed(Contact(channel, force > 1, stamp_s, sensor, (force,)))
    robot.wait(len(newtons) * step_s + 1.1)


@pytest.mark.parametrize("twist", [True, False])
def test_a_bumper_gives_mass_times_the_speed_before(twist):
    robot = Script(MASS)
    robot.twist = twist
    robot.feed(ContactWatch("bumper", True))
    robot.start((1, 0))
    robot.drive((1, 0), speed=0.4)
    robot.wait(0.1)  # the switch closes after the wheels have stopped
    robot.feed(Contact("bumper", True))
    run = robot.stop()
    assert (run.outcome, run.collisions, run.impulse_source) == ("collision", 1, "momentum")
    assert run.impulse_n_s == approx(4)
    assert run.impacts[0].position == approx((1, 0))
    assert run.cost.maintenance == approx(1e-5 * 4 * 11589)


def test_without_a_mass_the_collision_counts_and_the_impulse_is_unknown():
    robot = approach({})
    robot.feed(Contact("bumper", True))
    run = robot.stop()
    assert (run.collisions, run.impulse_n_s, run.cost.maintenance) == (1, None, None)
    assert any("robot.mass_kg" in warning for warning in run.warnings)


def test_many_messages_two_zones_two_topics_and_a_bounce_are_one_collision():
    robot = approach()
    for touching in (True, True, False, True, True, False):
        robot.feed(Contact("bumper", touching, zone=1), Contact("bumper", touching, zone=2))
        robot.feed(Contact("skirt", touching))
        robot.wait(0.1)
    assert robot.stop().collisions == 1


def test_silence_is_not_release():
    robot = approach()
    robot.feed(Contact("bumper", True, zone=1))
    robot.wait(20)
    robot.feed(Contact("bumper", True, zone=2), Contact("bumper", False, zone=1))
    robot.wait(2)
    robot.feed(Contact("bumper", False, zone=2))
    robot.wait(1)
    robot.feed(Contact("bumper", True, zone=2))
    assert robot.stop().collisions == 2


def test_no_sensor_is_unknown_and_a_quiet_one_is_none():
    assert Script().trip((1, 0)).collisions is None
    run = approach().stop()
    assert (run.collisions, run.impulse_n_s) == (0, 0)


def test_a_sensor_that_dies_or_falls_silent_vouches_for_nothing():
    robot = approach()
    robot.feed(ContactWatch("bumper", False))
    robot.wait(5)
    robot.feed(ContactWatch("bumper", True))
    assert robot.stop().collisions is None
    robot.start((1, 0))
    for _ in range(250):
        robot.feed(Contact("bumper", False))
        robot.wait(0.1)
    robot.wait(20)
    assert robot.stop().collisions is None


@pytest.mark.parametrize("step_s", [0.001, 0.004])
def test_pushing_a_simulated_wall_is_reported_apart(step_s):
    robot = approach()
    forces(robot, [4 / step_s + 90] + [90.0] * 1000, step_s, Sensor.PHYSICS)
    run = robot.stop()
    assert (run.collisions, run.impulse_source) == (1, "force")
    assert (run.impulse_n_s, run.push_n_s) == approx((4, 90 * 1001 * step_s))


def test_two_messages_tell_a_coarse_physics_step():
    robot = approach()
    forces(robot, [500.0, 500.0], 0.004, Sensor.PHYSICS)
    assert robot.stop().impulse_n_s == approx(4)


def test_a_busy_spell_does_not_make_an_on_change_bumper_a_stream():
    robot = approach()
    for _ in range(40):
        robot.feed(Contact("bumper", False))
        robot.wait(0.1)
    robot.wait(30)
    assert robot.stop().collisions == 0


def test_a_bumper_that_sends_only_presses():
    robot = approach()
    robot.feed(Contact("bumper", True))
    robot.drive((0, 0))
    robot.feed(Contact("bumper", True))
    assert robot.stop().collisions == 2


def test_a_gap_inside_a_hit_is_no_time_step():
    robot = approach()
    forces(robot, [3000.0, *[0.0] * 10, 1000.0], 0.001, Sensor.PHYSICS)
    run = robot.stop()
    assert (run.collisions, run.impulse_n_s) == (1, approx(4))


def test_simulated_contact_without_forces_falls_back_on_momentum():
    robot = approach()
    robot.feed(Contact("bumper", True, 5.0, Sensor.PHYSICS))
    run = robot.stop()
    assert (run.impulse_n_s, run.impulse_source) == (approx(4), "momentum")


@pytest.mark.parametrize(
    ("newtons", "impulse"),
    [
        ([100.0] * 10, 10),
        ([50.0] * 50, 25),
        ([200 * math.sin(math.pi * i / 20) for i in range(21)], 200 * 0.2 * 2 / math.pi),
        ([440.0] * 2 + [40.0] * 30, 8.8),
        ([440.0] * 2 + [40.0] * 300, 8.8),
        ([100.0] * 10 + [30.0] * 200, 10),
    ],
)
def test_a_force_sensor_at_100_hz(newtons, impulse):
    robot = approach()
    forces(robot, [0.0] * 5 + newtons + [0.0] * 5, 0.01, Sensor.FORCE)
    assert robot.stop().impulse_n_s == approx(impulse, rel=0.01)


def test_a_run_that_ends_inside_a_hit_is_revised():
    robot = approach()
    forces(robot, [0.0] * 5, 0.01, Sensor.FORCE)
    for index in range(10):
        robot.feed(Contact("bumper", True, 90 + index * 0.01, Sensor.FORCE, (100.0,)))
        if index == 1:
            assert robot.stop().impulse_n_s == approx(2)
    robot.wait(2)
    assert [run.impulse_n_s for run in robot.runs] == [approx(10)]


def test_a_light_brush_can_be_let_off():
    robot = approach({**MASS, "run.collision_min_impulse_n_s": 5})
    robot.feed(Contact("bumper", True))
    run = robot.stop()
    assert (run.outcome, run.collisions) == ("arrived", 1)
