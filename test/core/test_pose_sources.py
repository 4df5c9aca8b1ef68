"""Poses from tf, tilted sensors and receivers, and poses that the twist refutes."""

import math
import random

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from support.script import EPOCH_S, Script, context

SQUARE = ((3, 0), (3, 3), (0, 3))
METRES_PER_DEGREE_AT_45 = (78_846.8, 111_131.7)  # of longitude and latitude, on WGS 84


def tf(parent, child, x=0.0, y=0.0, yaw=0.0, *, tilted=None, static=False, stamp_s=0.0):
    return obs.Transforms((obs.Transform(parent, child, x, y, yaw, 0.0, tilted, stamp_s),), static)


def base_tf(robot):
    return tf("odom", "base_link", *robot.position, stamp_s=EPOCH_S + robot.time_s)


def odometry(robot, x, y, **more):
    fields = {"speed_m_s": robot.speed, "frame": "odom", "child_frame": "base_link", **more}
    return obs.Pose(EPOCH_S + robot.time_s, x, y, **fields)


def test_tf_alone_gives_the_path_and_the_place():
    robot = Script(emit=lambda r: [tf("map", "odom", 1, 1), base_tf(r)])
    run = robot.trip((6, 0), goal=(7, 1))
    assert (run.outcome, run.pose_source) == ("arrived", "/tf")
    assert (run.path_length_m, run.optimal_length_m, *run.end) == approx((6, 6, 7, 1))


def test_a_base_that_is_fixed_to_a_moving_frame_is_followed():
    def emit(robot):
        moving = tf("map", "body", *robot.position, stamp_s=EPOCH_S + robot.time_s)
        return [tf("body", "chassis", static=True), moving]

    run = Script({"frames.base": "chassis"}, emit=emit).trip((2, 0))
    assert run.path_length_m == approx(2)


def test_tf_replaces_a_pose_that_is_always_zero():
    robot = Script(emit=lambda r: [tf("map", "odom"), base_tf(r), odometry(r, 0.0, 0.0)])
    robot.wait(3)
    run = robot.trip(*SQUARE)
    assert (run.outcome, run.path_length_m, run.spl) == ("arrived", approx(9), approx(1 / 3))
    assert "pose_from_tf" in run.warning_codes and "odometry_gap" not in run.warning_codes


def test_tf_takes_over_from_odometry_that_dies():
    def emit(robot):
        alive = [odometry(robot, *robot.position)] if robot.position[0] < 1 else []
        return [tf("map", "odom"), base_tf(robot), *alive]

    assert Script(emit=emit).trip(*SQUARE).path_length_m == approx(9)


@pytest.mark.parametrize("tf_first_s", [0.02, 0.06, 0.14])
def test_tf_that_came_before_the_odometry_does_not_change_a_later_run(tf_first_s):
    """A live node may hear tf first, where its recording waits for the odometry."""

    def halting_run(lead_s):
        robot = Script(emit=lambda r: [base_tf(r)] if lead_s else [])
        robot.wait(lead_s)
        robot.emit = lambda r: [odometry(r, *r.position)]
        robot.wait(1)
        robot.start((4, 0), "odom")
        for x in (1.03, 2.01, 3.07):
            robot.drive((x, 0))
            robot.wait(2.26)
        robot.drive((4, 0))
        run = robot.stop()
        assert len(run.events) == 3
        return [seconds for event in run.events for seconds in (event.start_s, event.duration_s)]

    assert halting_run(tf_first_s) == approx(halting_run(0.0), abs=1e-3)


@pytest.mark.parametrize("freezes_at", [0.0, 1.0])
def test_a_frozen_pose_with_no_tf_gives_no_length_and_no_spl(freezes_at):
    robot = Script()
    robot.place = lambda position: (min(position[0], freezes_at), 0.0)
    robot.status(a="EXECUTING")
    robot.plan((4, 0))
    robot.drive((4, 0))
    robot.status(a="SUCCEEDED")
    (run,) = robot.runs
    assert (run.outcome, run.path_length_m, run.spl) == ("arrived", None, None)
    assert "pose_frozen" in run.warning_codes


@pytest.mark.parametrize("twist", [True, False])
def test_a_slow_fix_that_is_repeated_gives_the_whole_path(twist):
    robot, held = Script(hz=20), {}
    robot.twist = twist
    robot.place = lambda position: held.setdefault(int(robot.time_s - 0.025), position)
    robot.start((0, 3))
    robot.drive(*SQUARE)
    robot.wait(1.5)
    run = robot.stop()
    assert (run.outcome, run.optimal_length_m) == ("arrived", approx(3, abs=0.03))
    assert run.path_length_m == approx(9, rel=0.02)


@pytest.mark.parametrize("offset", [(0, 0.02), (0.12, 0), (0, 0.12), (0, -1.0), (5, 5)])
@pytest.mark.parametrize("every", [1, 3, 10])
def test_a_second_publisher_never_lengthens_the_path(offset, every):
    def emit(robot):
        (x, y), second = robot.position, round(robot.time_s * 50) % every == 0
        other = odometry(robot, x + offset[0], y + offset[1], frame="map")
        return [odometry(robot, x, y, frame="map"), *[other][:second]]

    robot = Script(emit=emit)
    robot.wait(1)
    run = robot.trip((3, 0))
    assert run.path_length_m in (None, approx(3, abs=0.15))
    assert run.path_length_m or every < 10


@pytest.mark.parametrize("seed", range(3))
def test_a_wandering_pose_yields_to_the_twist(seed):
    robot, rng, error = Script(hz=10), random.Random(seed), [0j]

    def place(position):
        error[0] += -error[0] / 300 + complex(rng.gauss(0, 0.03), rng.gauss(0, 0.03))
        return position[0] + error[0].real, position[1] + error[0].imag

    robot.place = place
    run = robot.trip((100, 0), (100, 100), speed=1.0)
    assert run.path_length_m == approx(200, rel=0.02)


def test_wheels_that_slip_under_a_localiser_give_no_length():
    def emit(robot):
        x = robot.position[0]
        wheels = odometry(robot, 1.5 * x, 0.0, speed_m_s=1.5 * robot.speed)
        return [tf("map", "odom", -0.5 * x), wheels]

    run = Script(emit=emit).trip((6, 0))
    assert (run.outcome, run.path_length_m, run.spl) == ("arrived", None, None)
    assert "odometry_disputed" in run.warning_codes


def test_a_twist_that_is_too_fast_is_named_and_the_poses_stand():
    robot = Script()
    robot.twist = 1.5
    run = robot.trip((4, 0))
    assert run.path_length_m == approx(4) and "twist_disagrees" in run.warning_codes


@pytest.mark.parametrize(("axis", "degrees"), [("y", 30), ("x", 180), ("x", -90)])
def test_odometry_in_a_tilted_frame_is_levelled(axis, degrees):
    angle = math.radians(degrees)
    cos, sin, half = math.cos(angle), math.sin(angle), math.sin(angle / 2)
    tilt = (half * (axis == "x"), half * (axis == "y"), 0.0, math.cos(angle / 2))

    def emit(robot):
        x, y = robot.position
        x, y, z = (x * cos, y, x * sin) if axis == "y" else (x, y * cos, -y * sin)
        mount = tf("map", "lidar_init", 1, 1, tilted=tilt, static=True)
        return [mount, odometry(robot, x, y, z=z, frame="lidar_init", child_frame="lidar")]

    run = Script(emit=emit).trip((6, 3), goal=(7, 4))
    assert run.outcome == "arrived"
    assert (run.path_length_m, *run.end) == approx((math.hypot(6, 3), 7, 4))


def test_bursts_of_noise_add_nothing():
    robot, rng = Script(hz=300), random.Random(1)
    robot.twist = False
    sigma = lambda: 0.001 if robot.time_s % 1 > 0.8 else 0.00002  # noqa: E731
    robot.place = lambda position: tuple(v + rng.gauss(0, sigma()) for v in position)
    assert robot.trip((1.7, 0), speed=0.17).path_length_m == approx(1.7, rel=0.02)


def degrees(east_m, north_m):
    return 45 + north_m / METRES_PER_DEGREE_AT_45[1], 9 + east_m / METRES_PER_DEGREE_AT_45[0]


def outdoors():
    return Script(hz=5, emit=lambda r: [obs.Fix(EPOCH_S + r.time_s, *degrees(*r.position))])


@pytest.mark.parametrize("how", ["named", "pair", "start"])
def test_satellite_fixes_with_a_goal_in_degrees(how):
    robot, (latitude, longitude) = outdoors(), degrees(100, 100)
    if how != "start":
        named = {"latitude": latitude, "longitude": longitude}
        robot.feed(context(goal=named if how == "named" else [latitude, longitude]))
    robot.start((longitude, latitude) if how == "start" else (0, 0), "wgs84")
    robot.drive((100, 0), (100, 100), speed=1.0)
    run = robot.stop()
    assert run.outcome == "arrived"
    assert (run.path_length_m, run.optimal_length_m) == approx((200, 100 * 2**0.5), rel=0.003)


def test_a_goal_in_degrees_is_never_taken_for_metres():
    robot = Script()
    robot.start((9.0, 45.0), "wgs84")
    robot.drive((2, 0))
    run = robot.stop()
    assert (run.goal, run.spl) == (None, None) and "goal_in_degrees" in run.warning_codes


def test_a_twist_that_holds_a_teleport_is_no_frozen_pose():
    robot = Script()
    robot.trip((1, 0))
    robot.wait(1)
    robot.position, robot.speed = (0.0, 0.0), 5.0
    for _ in range(10):
        robot.tick()
    robot.wait(0.5)
    robot.start((0, 0))
    assert robot.stop().end == (0, 0)
    run = robot.trip((2, 0))
    assert run.path_length_m == approx(2) and not any("pose" in c for c in run.warning_codes)


@pytest.mark.parametrize("seed", range(3))
def test_smooth_wander_yields_to_the_twist(seed):
    robot, rng = Script(hz=10), random.Random(seed)
    waves = [(rng.uniform(0.3, 0.9), rng.uniform(0, 6)) for _ in range(6)]

    def place(position):
        swing = [0.35 * math.sin(rate * robot.time_s + phase) for rate, phase in waves]
        return position[0] + sum(swing[:3]), position[1] + sum(swing[3:])

    robot.place = place
    robot.wait(1)
    run = robot.trip((100, 0), (100, 100), speed=1.0)
    assert run.path_length_m == approx(200, rel=0.02)


@pytest.mark.parametrize("period_s", [2, 5])
def test_a_very_slow_fix_with_no_twist_is_no_row_of_jumps(period_s):
    robot, held = Script(hz=20), {}
    robot.twist = False
    robot.place = lambda position: held.setdefault((robot.time_s - 0.025) // period_s, position)
    robot.start((20, 0))
    robot.drive((20, 0))
    robot.wait(period_s + 0.5)
    run = robot.stop()
    assert run.outcome == "arrived"
    assert (run.path_length_m, run.optimal_length_m) == approx((20, 20), rel=0.02)


def test_a_frozen_pose_that_jitters_gives_no_length():
    robot, rng = Script(), random.Random(1)
    robot.place = lambda _: (rng.gauss(1, 1e-4), rng.gauss(0, 1e-4))
    robot.wait(1)
    run = robot.trip((4, 0))
    assert (run.path_length_m, run.spl) == (None, None)


def test_tf_replaces_a_frozen_pose_whose_twist_is_zero():
    def emit(robot):
        frozen = odometry(robot, min(1.0, robot.position[0]), 0.0, speed_m_s=0.0)
        return [tf("map", "odom"), base_tf(robot), frozen]

    run = Script(emit=emit).trip((6, 0))
    assert (run.outcome, run.path_length_m) == ("arrived", approx(6, abs=0.05))


@pytest.mark.parametrize("prefix", ["", "r1/"])
def test_a_base_that_bobs_above_its_footprint_is_followed_by_the_footprint(prefix):
    def emit(robot):
        stamp_s, footprint = EPOCH_S + robot.time_s, f"{prefix}base_footprint"
        return [
            tf("map", footprint, *robot.position, stamp_s=stamp_s),
            tf(footprint, f"{prefix}base_link", stamp_s=stamp_s),
        ]

    assert Script(emit=emit).trip((3, 0)).path_length_m == approx(3)


def test_coarse_fixes_give_no_length_where_they_cut_the_turns():
    rng = random.Random(1)

    def emit(robot):
        place = (value + rng.gauss(0, 0.5) for value in robot.position)
        return [obs.Fix(EPOCH_S + robot.time_s, *degrees(*place), 0.5)]

    robot = Script(hz=5, emit=emit)
    robot.wait(5)
    rows = [(x, 2 * row) for row in range(8) for x in ((0, 8) if row % 2 == 0 else (8, 0))]
    run = robot.trip(*rows, speed=1.0)
    assert run.path_length_m is None and "pose_coarse" in run.warning_codes
