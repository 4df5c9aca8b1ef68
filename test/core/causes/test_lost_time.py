"""The time split and the events that lose time, on a robot whose motion has closed forms."""

import math

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.scoring import score
from support.script import context
from support.sim_robot import HALL, Lidar, SimRobot, kinds, only, parts

ODOMETRIES = {
    "exact": {},
    "5 Hz": {"hz": 5},
    "200 Hz": {"hz": 200, "noise": 0.002},
    "noisy": {"hz": 30, "noise": 0.01},
    "noisy, no twist": {"hz": 30, "noise": 0.01, "twist": False},
    "odometry alone": {"localised": False, "cmd_vel": False},
}


@pytest.fixture(params=ODOMETRIES)
def robot(request):
    return SimRobot(**ODOMETRIES[request.param])


def test_an_ordinary_run_has_no_event_and_loses_only_its_ramps(robot):
    robot.start((5, 0))
    robot.go(5)
    run = robot.stop()
    assert run.events == ()
    found = parts(run, "ideal", "slow", "stopped", "turning", "detour")
    assert found == approx([10, 0.5, 0.2, 0, 0], abs=0.3)
    assert run.time_efficiency == approx(10 / run.duration_s, abs=0.01)
    assert run.heading_change_rad == approx(0, abs=0.12)


def test_a_stop_has_its_time_and_place(robot):
    robot.start((5, 0))
    robot.go(2)
    robot.wait(6)
    robot.go(3)
    run = robot.stop()
    (stop,) = run.events
    assert stop.kind == "stop"
    assert (stop.start_s, stop.duration_s, stop.lost_s) == approx((4.5, 6, 6), abs=0.3)
    assert stop.position == approx((2, 0), abs=0.05)
    assert parts(run, "stopped", "ideal") == approx([run.duration_s - 11, 10], abs=0.3)


def test_a_turn_on_the_spot_has_its_angle(robot):
    robot.start((-1.5, 0))
    robot.turn(math.pi)
    robot.go(1.5)
    run = robot.stop()
    (turn,) = run.events
    assert turn.kind == "turn"
    assert (turn.lost_s, *parts(run, "turning")) == approx([math.pi + 1 / 3] * 2, abs=0.3)
    assert run.heading_change_rad == approx(math.pi, rel=0.1)


def test_turning_a_corner_on_the_spot_is_counted_but_is_no_event(robot):
    robot.path = ((2, 0),)
    robot.start((2, 2))
    robot.go(2)
    robot.turn(math.pi / 2)
    robot.go(2)
    run = robot.stop()
    assert run.events == ()
    assert parts(run, "turning") == approx([math.pi / 2 + 1 / 3], abs=0.3)


@pytest.mark.parametrize("rate", [0.4, 0.75])
def test_a_quarter_turn_is_ordinary_at_any_usual_rate(rate):
    robot = SimRobot()
    robot.start((2, 0))
    robot.go(2)
    robot.move(math.pi / 2 / rate, turn=lambda _: rate)
    assert robot.stop().events == ()


def test_stop_and_go_adds_up_to_one_stop():
    robot = SimRobot()
    robot.start((8, 0))
    robot.go(2)
    for _ in range(6):
        robot.wait(0.7)
        robot.go(1)
    stop = only(robot.stop(), "stop")
    assert stop.detail == "6 brief stops; in the longest, nothing was commanded"
    assert stop.lost_s == approx(6 * 0.74, abs=0.3)


def test_dithering_at_one_spot_is_a_turn_to_and_fro():
    robot = SimRobot()
    robot.start((4, 0))
    robot.go(2)
    for side in (1, -1) * 4:
        robot.turn(0.4 * side)
        robot.wait(0.7)
    robot.go(2)
    assert only(robot.stop(), "turn").detail == "turned 3.2 rad (183°) on the spot, to and fro"


def test_shuttling_back_and_forth_adds_up_to_one_detour():
    robot = SimRobot()
    robot.start((4, 0))
    robot.go(2)
    for side in (-1, 1) * 5:
        robot.go(0.4, towards=side)
    robot.go(2)
    detour = only(robot.stop(), "detour")
    assert detour.lost_s == approx(10 * 0.4 / 0.5, abs=0.6)
    assert detour.position == approx((2, 0), abs=0.3)


def test_a_fast_robots_slow_zone_and_long_weave_are_named():
    robot = SimRobot({"robot.cruise_speed_m_s": 1.5}, localised=False)
    robot.start((34, 0))
    robot.cruise(4, 1.5)
    robot.cruise(4, 0.75)
    robot.cruise(3, 1.5)
    robot.cruise(12, 1.5, turn=lambda t: 0.4 * math.tau / 4 * math.cos(t * math.tau / 4))
    robot.cruise(2, 1.5)
    robot.brake()
    assert kinds(robot.stop()) == ["slow", "weave"]


def test_crawling_loses_the_difference(robot):
    robot.start((7.2, 0))
    robot.cruise(6)
    robot.cruise(8, 0.15)
    robot.cruise(6)
    robot.brake()
    run = robot.stop()
    (slow,) = run.events
    assert slow.kind == "slow"
    assert (slow.start_s, slow.duration_s) == approx((6.14, 8.07), abs=0.3)
    assert slow.lost_s == approx(8 * (1 - 0.15 / 0.5), abs=0.3)
    assert slow.position == approx((2.93, 0), abs=0.15)
    assert "against 0.50" in slow.detail


def weaving(time_s):
    """The yaw swings ±0.4 rad, every 2 s."""
    return 0.4 * math.pi * math.cos(math.pi * time_s)


def test_weaving_is_named_and_its_heading_change_summed(robot):
    robot.start((7.8, 0))
    robot.cruise(4)
    robot.cruise(8, turn=weaving)
    robot.cruise(4)
    robot.brake()
    run = robot.stop()
    (weave,) = run.events
    assert weave.kind == "weave"
    assert (weave.start_s, weave.start_s + weave.duration_s) == approx((4, 12), abs=0.3)
    assert run.heading_change_rad == approx(16 * 0.4, rel=0.1)


def round_a_box(robot, aside_m=1.5):
    robot.go(2)
    for angle, metres in ((1, aside_m), (-1, 3), (-1, aside_m), (1, 2)):
        robot.turn(angle * math.pi / 2)
        robot.go(metres)


def test_a_detour_loses_its_extra_length(robot):
    robot.start((7, 0))
    round_a_box(robot)
    run = robot.stop()
    (detour,) = run.events
    assert detour.kind == "detour"
    assert parts(run, "ideal", "detour") == approx([14, 6], abs=0.3)
    assert detour.lost_s == approx(6, abs=0.4)
    assert detour.position == approx((2, 0), abs=0.3)


def test_a_detour_names_what_the_lidar_saw_in_the_way():
    robot = SimRobot(lidar=Lidar())
    robot.obstacles.append((3.2, -0.6, 3.8, 0.6))
    robot.start((7, 0))
    round_a_box(robot)
    detour = only(robot.stop(), "detour")
    assert detour.obstacle == approx((3.2, 0), abs=0.3)
    assert "that the map lacks" in detour.detail


def test_the_middle_of_a_wide_aisle_round_a_corner_is_no_detour():
    robot = SimRobot(walls=(*HALL[:4], (-2, 1.25, 6, 1.35)))
    robot.path = ((6.2, 1.1), (6.2, 1.5))
    robot.start((3, 2.6))
    robot.cruise(12.25)
    robot.cruise(1.3 * math.pi / 0.5, turn=lambda _: 0.5 / 1.3)
    robot.cruise(5.75)
    robot.brake()
    run = robot.stop()
    assert run.events == ()
    assert run.time_split_s["detour"] > 5


def test_an_optimal_length_alone_places_a_detour_from_a_straight_way():
    robot = SimRobot({"reference.sources": ["plan"]}, localised=False)
    robot.feed(context(optimal_length_m=7))
    robot.start((7, 0))
    round_a_box(robot)
    detour = only(robot.stop(), "detour")
    assert (detour.lost_s, *detour.position) == approx((6, 2, 0), abs=0.3)


def test_with_no_optimal_length_a_loop_is_still_a_detour():
    robot = SimRobot({"reference.sources": ["plan"]}, localised=False)
    robot.start((6, 0))
    robot.cruise(6.25)
    robot.cruise(math.tau / 0.5, turn=lambda _: 0.5)
    robot.cruise(5.75)
    robot.brake()
    run = robot.stop()
    assert run.optimal_length_m is None
    assert only(run, "detour").lost_s == approx(math.tau / 0.5, abs=0.6)


def test_keeping_to_a_shortest_way_that_winds_is_no_event():
    robot = SimRobot()
    robot.path = ((2, 0), (2, 1.5), (5, 1.5), (5, 0))
    robot.start((7, 0))
    round_a_box(robot)
    assert robot.stop().events == ()


@pytest.mark.parametrize("odometry", ["exact", "5 Hz", "200 Hz", "noisy"])
class TestHolonomic:
    def test_driving_sideways_and_backwards_is_ordinary(self, odometry):
        robot = SimRobot(**ODOMETRIES[odometry])
        robot.path = ((0, 2),)
        robot.yaw = math.pi
        robot.wait(1)
        robot.start((3, 2))
        robot.go(2, towards=-1j)
        robot.go(3, towards=-1 + 0j)
        run = robot.stop()
        assert run.events == ()
        assert parts(run, "ideal", "turning") == approx([10, 0], abs=0.3)
        assert run.heading_change_rad == approx(0, abs=0.12)

    def test_spinning_under_way_is_no_turn_on_the_spot(self, odometry):
        robot = SimRobot(**ODOMETRIES[odometry])
        robot.start((4, 0))
        robot.move(8, lambda t: 0.5 * complex(math.cos(t / 2), -math.sin(t / 2)), lambda _: 0.5)
        run = robot.stop()
        assert run.events == ()
        assert parts(run, "turning") == approx([0], abs=0.3)
        assert run.heading_change_rad == approx(4, rel=0.1)

    def test_swaying_at_a_steady_yaw_is_a_weave(self, odometry):
        robot = SimRobot(**ODOMETRIES[odometry])
        robot.start((8, 0))
        robot.cruise(4)
        robot.cruise(9, 0.45, sideways=lambda t: 0.25 * math.sin(t * math.tau / 3))
        robot.cruise(4)
        robot.brake()
        assert kinds(robot.stop()) == ["weave"]


def test_a_blind_spell_is_unexplained_and_no_stop():
    robot = SimRobot()
    robot.start((6, 0))
    robot.cruise(4)
    messages, robot.emit = robot.emit, lambda _: ()
    robot.cruise(4)
    robot.emit = messages
    robot.cruise(4)
    robot.brake()
    run = robot.stop()
    assert not run.events
    assert parts(run, "stopped", "slow") == [None, None]
    assert run.time_split_s["unexplained"] > 0


@pytest.mark.parametrize("odometry", ["exact", "5 Hz", "noisy, no twist"])
def test_unset_the_cruise_speed_is_the_most_that_was_sustained(odometry):
    robot = SimRobot({"robot.cruise_speed_m_s": None}, **ODOMETRIES[odometry])
    for goal, speed in ((2, 0.3), (6, 0.6), (10, 0.3)):
        robot.start((goal, 0))
        robot.go(goal - robot.at.real, speed)
        robot.stop()
    assert [run.cruise_speed_m_s for run in robot.runs] == approx([0.3, 0.6, 0.6], rel=0.05)
    assert [kinds(run) for run in robot.runs] == [[], [], ["slow"]]


def test_another_cruise_speed_moves_time_between_ideal_and_slow():
    robot = SimRobot()
    robot.start((5, 0))
    robot.go(5)
    run = score(robot.stop(), {"robot.cruise_speed_m_s": 1.0})
    assert parts(run, "ideal", "slow") == approx([5, 5.5], abs=0.1)
    assert run.time_efficiency == approx(5 / run.duration_s, abs=0.005)


def test_a_run_that_fails_has_no_time_efficiency_but_keeps_its_split():
    robot = SimRobot()
    robot.start((8, 0))
    robot.go(3)
    run = robot.stop()
    assert run.time_efficiency == 0
    assert parts(run, "ideal", "detour") == approx([6, 0], abs=0.1)


@pytest.mark.parametrize("hz", [10, 50, 200])
def test_jerk_is_that_of_a_speed_that_swings(hz):
    robot, rate = SimRobot(hz=hz), math.tau / 6
    robot.move(6, lambda t: 0.4 + 0.1 * math.sin(rate * t))
    robot.start((12, 0))
    robot.move(24, lambda t: 0.4 + 0.1 * math.sin(rate * t))
    robot.feed(obs.Stop())
    robot.move(6, lambda t: 0.4 + 0.1 * math.sin(rate * t))
    assert robot.runs[-1].jerk_m_s3 == approx(0.1 * rate**2 * 2 / math.pi, rel=0.1)


def test_pose_noise_is_never_taken_for_jerk(robot):
    robot.cruise(3)
    robot.start((8, 0))
    robot.cruise(12)
    robot.feed(obs.Stop())
    robot.cruise(3)
    assert (robot.runs[-1].jerk_m_s3 or 0.0) < 0.05
