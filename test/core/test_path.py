import math
import random

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from support.script import EPOCH_S, Script


def noisy(robot, sigma, seed, axes=(1, 1)):
    gauss = random.Random(seed).gauss
    robot.place = lambda p: (p[0] + axes[0] * gauss(0, sigma), p[1] + axes[1] * gauss(0, sigma))
    robot.twist = False


def test_twice_the_optimum_scores_a_half():
    run = Script().trip((0, 2), (4, 2), (4, 0))
    assert (run.path_length_m, run.optimal_length_m, run.spl) == approx((8, 4, 0.5))
    assert run.duration_s == approx(16)


def test_a_goal_where_the_robot_stands_scores_one():
    robot = Script()
    robot.start((0, 0))
    run = robot.stop()
    assert (run.outcome, run.path_length_m, run.spl, run.soft_spl) == ("arrived", 0, 1, 1)


def test_odometry_far_from_zero_and_then_reset():
    robot = Script(at=(5000.0, 0.0))
    robot.start((2, 0))
    robot.drive((5003, 0))
    robot.position = (0.0, 0.0)
    robot.drive((2, 0))
    run = robot.stop()
    assert run.path_length_m == approx(5, abs=0.02)
    assert run.odom_dropped == 1


def test_a_driver_that_restarts_at_zero_after_a_silence_adds_nothing():
    robot = Script()
    robot.start((1, 0))
    robot.drive((4, 0))
    robot.silent = True
    robot.wait(3)
    robot.silent, robot.position = False, (0.0, 0.0)
    robot.wait(0.1)
    robot.drive((1, 0))
    assert robot.stop().path_length_m == approx(5)


def test_one_wild_sample_is_dropped_and_counted():
    robot = Script()
    robot.start((4, 0))
    robot.drive((2, 0))
    robot.place = lambda _: (50.0, -20.0)
    robot.drive((2.01, 0))
    robot.place = lambda position: position
    robot.drive((4, 0))
    run = robot.stop()
    assert (run.path_length_m, run.odom_dropped) == (approx(4), 1)
    assert max(x for x, _ in run.track) == 4


def test_a_step_across_a_gap_counts_though_it_arrives_in_a_burst():
    robot = Script(hz=20)
    robot.start((2, 0))
    robot.drive((1, 0))
    stamp_s = EPOCH_S + robot.time_s + 4
    robot.time_s += 5.16
    for step in range(30):
        robot.time_s += 2e-6
        robot.feed(obs.Pose(stamp_s + step * 0.05, 1.42 + step * 0.02, 0.0, frame="map"))
    run = robot.stop()
    assert (run.path_length_m, run.odom_dropped) == (approx(2), 0)


@pytest.mark.parametrize("axes", [(1, 1), (1, 0)])
@pytest.mark.parametrize("seed", range(5))
def test_parked_with_2_mm_of_noise_adds_under_5_cm(seed, axes):
    robot = Script()
    noisy(robot, 0.002, seed, axes)
    robot.start((0, 0))
    robot.wait(40)
    assert robot.stop().path_length_m < 0.05


@pytest.mark.parametrize("speed", [0.2, 0.5, 1.5])
@pytest.mark.parametrize("seed", range(3))
def test_20_m_with_10_mm_of_noise_is_within_2_percent(seed, speed):
    robot = Script()
    noisy(robot, 0.01, seed)
    assert robot.trip((20, 0), speed=speed).path_length_m == approx(20, rel=0.02)


@pytest.mark.parametrize("hz", [10, 50])
def test_a_clean_tight_circle_is_within_1_percent(hz):
    robot = Script(hz=hz, at=(0.3, 0.0))
    steps = round(2 * math.pi * 0.3 / 0.5 * hz)
    turns = (2 * math.pi * step / steps for step in range(1, steps + 1))
    run = robot.trip(*((0.3 * math.cos(a), 0.3 * math.sin(a)) for a in turns))
    assert run.path_length_m == approx(2 * math.pi * 0.3, rel=0.01)


def test_uneven_timing_is_not_taken_for_noise():
    robot, rng = Script(hz=10), random.Random(1)
    robot.start((0, 0))
    angle = 0.0
    while angle < 6 * math.pi:
        angle += rng.uniform(0.02, 0.16)
        robot.position = (0.3 * math.sin(angle), 0.3 - 0.3 * math.cos(angle))
        robot.tick()
    assert robot.stop().path_length_m == approx(0.3 * angle, rel=0.005)


def test_the_localiser_jumping_changes_no_length():
    robot = Script(frame="odom")
    robot.feed(obs.Transforms((obs.Transform("map", "odom", 10, 0, math.pi / 2),)))
    robot.start((10, 4), "map")
    for step in range(1, 9):
        robot.drive((step / 2, 0))
        robot.feed(
            obs.Transforms((obs.Transform("map", "odom", 10 + 0.2 * (step % 2), 0, math.pi / 2),))
        )
    run = robot.stop()
    assert (run.outcome, run.path_length_m) == ("arrived", approx(4))
    assert (*run.start, *run.end) == approx((10, 0, 10, 4))


@pytest.mark.parametrize("stamp", [lambda t: 0.0, lambda t: t + 3e5, lambda t: 1234.5])
def test_stamps_that_are_zero_days_off_or_stuck_give_the_clean_result(stamp):
    robot = Script()
    robot.stamp = stamp
    robot.engine.poses.use_topic("/odom")
    robot.wait(0.1)
    run = robot.trip((3, 0))
    assert (run.path_length_m, run.duration_s) == approx((3, 6))


@pytest.mark.parametrize("step_s", [900, 9e5])
def test_a_clock_that_is_set_mid_run_is_no_timeout(step_s):
    robot = Script()
    robot.start((2, 0))
    robot.drive((1, 0))
    robot.stamp = lambda time_s: EPOCH_S + step_s + time_s
    robot.drive((2, 0))
    assert robot.stop().duration_s == approx(4)


def test_simulated_time_is_right_at_any_real_time_factor():
    robot = Script()
    robot.stamp = lambda time_s: EPOCH_S + 5 * time_s
    robot.wait(2)
    assert robot.trip((1, 0)).duration_s == approx(10)


def test_time_running_backwards_interrupts_clears_tf_and_goes_on():
    robot = Script(frame="odom")
    robot.feed(obs.Transforms((obs.Transform("map", "odom", 10, 0, 0),)))
    robot.start((5, 0))
    robot.drive((1, 0))
    robot.stamp, robot.position = (lambda time_s: time_s), (0.0, 0.0)
    robot.wait(0.1)
    run = robot.trip((2, 0))
    assert robot.outcomes == ["interrupted", "arrived"]
    assert (run.path_length_m, run.frame) == (approx(2), "odom")


def test_a_fast_robot_is_believed_when_its_twist_agrees():
    robot = Script(hz=20)
    robot.drive((1, 0), speed=2)
    robot.drive((2, 0), speed=8)
    assert robot.trip((42, 0), speed=8).path_length_m == approx(40)


def test_a_path_that_is_mostly_jumps_is_unknown():
    robot = Script(hz=20)
    robot.twist = False
    run = robot.trip((40, 0), speed=8)
    assert (run.path_length_m, run.spl) == (None, None)
    assert any("robot.max_speed_m_s" in warning for warning in run.warnings)


def test_odometry_that_dies_gives_no_length_and_no_false_miss():
    robot = Script()
    robot.start((6, 0))
    robot.status(a="EXECUTING")
    robot.feed(obs.GoalPose((6, 0), "map"))
    robot.drive((1, 0))
    robot.silent = True
    robot.drive((6, 0))
    robot.status(a="SUCCEEDED")
    robot.stop()
    assert {run.kind: (run.outcome, run.path_length_m, run.spl) for run in robot.runs} == {
        "navigate_to_pose": ("arrived", None, None),
        "start": ("interrupted", None, None),
    }
    assert robot.runs[0].duration_s == approx(12)


def test_a_robot_that_parks_short_and_goes_quiet_has_missed():
    robot = Script()
    robot.start((5, 0))
    robot.drive((2, 0))
    robot.wait(0.1)
    robot.silent = True
    robot.wait(3)
    run = robot.stop()
    assert (run.outcome, run.path_length_m) == ("missed", approx(2))


@pytest.mark.parametrize("pause_s", [0, 3])
def test_an_episode_whose_first_pose_comes_after_its_start(pause_s):
    robot = Script(at=(1.0, 1.0))
    robot.trip((5, 1))
    robot.silent = True
    robot.wait(pause_s)
    robot.start((5, 1))
    robot.silent, robot.position = False, (1.0, 1.0)
    robot.wait(0.1)
    robot.drive((5, 1))
    run = robot.stop()
    assert (run.start, run.path_length_m, run.spl) == ((1, 1), approx(4), approx(1))


def test_a_wild_sample_at_either_edge_of_a_run_moves_neither():
    robot = Script()
    wild = obs.Pose(EPOCH_S + robot.time_s, 50.0, 50.0, frame="map")
    robot.feed(wild)
    robot.start((2, 0))
    robot.drive((2, 0))
    robot.feed(wild._replace(stamp_s=EPOCH_S + robot.time_s))
    run = robot.stop()
    assert (run.outcome, run.optimal_length_m) == ("arrived", 2)


def test_a_reset_to_a_stamp_of_exactly_zero_interrupts():
    robot = Script()
    robot.start((4, 0))
    robot.drive((2, 0))
    zero_s = robot.time_s + robot.step_s
    robot.stamp = lambda time_s: round(time_s - zero_s, 6)
    robot.wait(0.1)
    assert robot.outcomes == ["interrupted"]


def test_slow_noisy_poses_are_filtered_too():
    robot = Script(hz=1)
    noisy(robot, 0.01, 0)
    robot.start((5, 0))
    robot.wait(60)
    robot.drive((5, 0))
    assert robot.stop().path_length_m == approx(5, rel=0.02)
