"""Clearance, near misses and localisation, in a hall whose geometry is known."""

import math
from collections import deque

import numpy as np
import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from support.sim_robot import HALL, RADIUS_M, Lidar, SimRobot, kinds, map_of, only

MAST = ((-0.30, 0.10, -0.26, 0.14), (-0.30, -0.14, -0.26, -0.10))  # outside the robot's disc
LIDARS = {
    "central": {},
    "ahead, 270°": {"at": 0.15 + 0j, "sweep": 1.5 * math.pi, "beams": 720},
    "on a corner, turned": {"at": 0.12 - 0.1j, "yaw": -2.2},
    "upside down": {"at": 0.1 + 0.05j, "yaw": 0.5, "upside_down": True},
    "beside its own posts": {"at": 0.05 + 0j, "body": ((0.0, 0.08, 0.03, 0.11), *MAST)},
}
PILLAR_M = math.hypot(1, 1.6) - RADIUS_M  # the nearest thing in the hall, on the first 5 m
NO_SENSORS = {"no_contact_topic", "no_battery"}


def post(clearance_m):
    return (2.9, RADIUS_M + clearance_m, 3.1, RADIUS_M + clearance_m + 0.2)


def drive_past(robot, *obstacles):
    robot.obstacles += obstacles
    robot.start((5, 0))
    robot.go(5)
    return robot.stop()


@pytest.mark.parametrize("mount", LIDARS)
class TestAnyMount:
    def test_a_clear_way_has_no_event_and_fits_the_map(self, mount):
        run = drive_past(SimRobot(lidar=Lidar(**LIDARS[mount])))
        assert run.events == ()
        assert run.clearance_source == "lidar"
        assert run.min_clearance_m == approx(PILLAR_M, abs=0.04)
        assert run.scan_fit > 0.98

    def test_a_near_miss_is_measured_from_the_edge(self, mount):
        run = drive_past(SimRobot(lidar=Lidar(**LIDARS[mount])), post(0.08))
        (miss,) = run.events
        assert miss.kind == "near_miss"
        assert run.min_clearance_m == approx(0.08, abs=0.02)
        assert miss.position == approx((3, 0), abs=0.15)
        assert miss.start_s == approx(6.25, abs=0.3)
        assert min(run.timeline["clearance_m"]) == approx(0.08, abs=0.02)


def test_the_near_miss_distance_is_a_setting():
    assert drive_past(SimRobot(lidar=Lidar()), post(0.25)).events == ()
    robot = SimRobot({"run.near_miss_m": 0.3}, lidar=Lidar())
    assert kinds(drive_past(robot, post(0.25))) == ["near_miss"]


def test_a_wall_that_it_hugs_from_the_start_is_not_its_own_body():
    run = drive_past(SimRobot(lidar=Lidar()), (-1.9, 0.4, 11, 0.5))
    assert run.min_clearance_m == approx(0.2, abs=0.02)


@pytest.mark.parametrize("invalid", [0.0, math.nan, math.inf, -math.inf, 12.0, 0.01])
def test_ranges_that_mean_no_return_are_no_obstacle(invalid):
    lidar = Lidar()
    lidar.spoil = lambda ranges: np.where(np.arange(len(ranges)) % 40 < 3, invalid, ranges)
    run = drive_past(SimRobot(lidar=lidar))
    assert (run.events, run.min_clearance_m) == ((), approx(PILLAR_M, abs=0.04))


def test_specks_of_dust_are_no_obstacle():
    lidar, rng = Lidar(), np.random.default_rng(3)

    lidar.spoil = lambda ranges: np.where(rng.random(360) < 0.01, rng.uniform(0.1, 1, 360), ranges)
    run = drive_past(SimRobot(lidar=lidar))
    assert (run.events, run.min_clearance_m) == ((), approx(PILLAR_M, abs=0.04))


def test_the_map_tells_of_a_wall_behind_a_lidar_that_looks_ahead():
    robot = SimRobot(lidar=Lidar(0.15 + 0j, sweep=math.pi))
    robot.start((-1.74, 0))
    robot.go(1.74, towards=-1)
    run = robot.stop()
    assert (run.clearance_source, run.min_clearance_m) == ("map", approx(0.06, abs=0.02))
    assert kinds(run) == ["near_miss"]


@pytest.mark.parametrize("sweep", [math.tau, math.pi])
def test_the_localisers_error_does_not_overrule_what_the_lidar_measured(sweep):
    robot = SimRobot(lidar=Lidar(sweep=sweep), walls=(*HALL, post(0.2)))
    robot.error = 0.12j
    robot.wait(1)
    run = drive_past(robot)
    assert (run.events, run.min_clearance_m) == ((), approx(0.2, abs=0.02))


def test_what_is_near_a_robot_that_never_moves_may_be_its_body_so_clearance_is_unknown():
    robot = SimRobot(lidar=Lidar(body=MAST))
    robot.obstacles.append((0.3, -0.5, 0.6, 0.5))
    robot.start((5, 0))
    robot.wait(5)
    assert robot.stop().min_clearance_m is None


@pytest.mark.parametrize("late_s", [0.4, 0.8])
def test_scans_that_come_late_are_no_lost_robot(late_s):
    robot = SimRobot(lidar=Lidar())
    scans, scan = deque(maxlen=1 + round(late_s * 10)), robot.lidar.scan
    robot.lidar.scan = lambda robot: scans.append(scan(robot)) or scans[0]
    robot.start((5, 0))
    robot.cruise(10, 0.5, turn=lambda t: 0.4 * math.cos(t))
    run = robot.stop()
    assert "mislocalised" not in kinds(run)
    assert run.scan_fit is None or run.scan_fit > 0.9


def test_a_chair_leg_that_one_beam_sees_is_an_obstacle():
    run = drive_past(SimRobot(lidar=Lidar(beams=180)), (2.993, 0.3, 3.007, 0.314))
    assert run.min_clearance_m == approx(0.1, abs=0.04)


def test_with_no_lidar_the_map_tells():
    run = drive_past(SimRobot(walls=(*HALL, post(0.1))))
    assert (run.clearance_source, run.min_clearance_m) == ("map", approx(0.1, abs=0.04))
    assert only(run, "near_miss").detail.endswith("by the map")
    assert run.scan_fit is None


def test_with_neither_clearance_is_unknown():
    run = drive_past(SimRobot(localised=False))
    assert (run.min_clearance_m, run.clearance_source, run.localisation_jump_m) == (None,) * 3


def test_a_lidar_that_falls_silent_with_no_map_leaves_it_unknown():
    robot = SimRobot(lidar=Lidar(), localised=False)
    robot.start((5, 0))
    robot.go(1)
    robot.lidar = None
    robot.go(4)
    assert robot.stop().min_clearance_m is None


def test_a_lidar_that_tf_does_not_place_is_not_taken_to_be_central():
    robot = SimRobot()
    robot.lidar = Lidar(0.15 + 0j)
    assert drive_past(robot, post(0.05)).clearance_source == "map"


@pytest.mark.parametrize("hz", [5, 50])
def test_ordinary_corrections_raise_nothing(hz):
    robot, rng = SimRobot(hz=hz, lidar=Lidar()), np.random.default_rng(2)
    robot.start((8, 0))
    for _ in range(16):
        robot.error = complex(*rng.normal(0, 0.04, 2))
        robot.cruise(1)
    robot.brake()
    run = robot.stop()
    assert (run.events, set(run.warning_codes)) == ((), NO_SENSORS)
    assert 0.05 < run.localisation_jump_m < 0.25
    assert run.scan_fit > 0.9


def test_a_wrong_jump_is_named_and_the_scan_shows_it_was_wrong():
    robot = SimRobot(lidar=Lidar())
    robot.start((6, 0))
    robot.cruise(4)
    robot.error = 0.6 + 0.8j
    robot.cruise(4)
    robot.error = 0j
    robot.cruise(4)
    robot.brake()
    run = robot.stop()
    assert sorted(kinds(run)) == ["localisation_jump", "localisation_jump", "mislocalised"]
    lost = only(run, "mislocalised")
    assert (lost.start_s, lost.duration_s) == approx((4, 4), abs=0.3)
    assert lost.position == approx((1.9, 0), abs=0.3)
    assert run.localisation_jump_m == approx(1, abs=0.01)
    assert run.goal_distance_m == approx(0, abs=0.05)


def test_a_localiser_that_is_steadily_wrong_cannot_claim_the_goal_distance():
    robot = SimRobot(lidar=Lidar())
    robot.error = 0.7 + 0.7j
    robot.wait(2)
    robot.start((4.7, 0.7))
    robot.go(4)
    run = robot.stop()
    assert (kinds(run), run.localisation_jump_m) == (["mislocalised"], 0)
    assert "mislocalised" in run.warning_codes
    assert run.goal_distance_m is None
    assert run.scan_fit < 0.4


def test_clutter_that_hides_the_walls_is_no_lost_robot():
    pallets = [(x, y, x + 1.0, y + 0.4) for x in np.arange(-1, 7, 1.3) for y in (0.9, -1.3)]
    run = drive_past(SimRobot(lidar=Lidar()), *pallets)
    assert run.scan_fit < 0.5
    assert (run.events, set(run.warning_codes)) == ((), NO_SENSORS)


def test_a_rack_that_could_pass_for_the_wall_behind_it_is_no_lost_robot():
    robot = SimRobot(lidar=Lidar(0.15 + 0j, sweep=math.pi))
    robot.obstacles.append((11, -1.5, 11.9, 1.5))
    robot.start((10.3, 0))
    robot.go(10.3)
    robot.wait(1.5)
    run = robot.stop()
    assert (run.events, run.goal_distance_m) == ((), approx(0, abs=0.05))


@pytest.mark.parametrize(("error", "error_rad"), [(0.5, 0), (2 + 0j, 0), (0j, 0.3), (0j, math.pi)])
def test_a_lasting_error_of_place_or_heading_is_mislocalised_to_the_end(error, error_rad):
    robot = SimRobot(lidar=Lidar())
    robot.start((9, 0))
    robot.cruise(4)
    robot.error, robot.error_rad = error, error_rad
    robot.cruise(14)
    robot.brake()
    run = robot.stop()
    lost = only(run, "mislocalised")
    assert lost.start_s + lost.duration_s == approx(run.duration_s, abs=0.05)
    assert "detour" not in kinds(run)


@pytest.mark.parametrize("resolution_m", [0.01, 0.025, 0.1])
def test_the_fit_does_not_depend_on_the_maps_resolution(resolution_m):
    robot, grid = SimRobot(lidar=Lidar(), walls=()), map_of(HALL, resolution_m)
    robot.feed(obs.Map("map", lambda: grid))
    robot.walls, robot.error = HALL, 0.1 + 0.1j
    robot.wait(1)
    assert drive_past(robot).scan_fit > 0.98


def test_a_correction_of_the_yaw_is_measured_at_the_robot():
    """Far from the odom frame's origin, a small turn moves that origin by metres."""
    robot = SimRobot()
    robot.start((4, 0))
    robot.cruise(4)
    robot.error_rad = 0.2
    robot.cruise(2)
    robot.brake()
    run = robot.stop()
    assert run.localisation_jump_m < 0.05
    assert "localisation_jump" not in kinds(run)


def test_a_reset_of_the_odometry_that_the_localiser_makes_up_for_is_no_jump():
    robot = SimRobot(lidar=Lidar())
    robot.start((6, 0))
    robot.cruise(6)
    robot.odom = (robot.at, 0.0)
    robot.cruise(6)
    robot.brake()
    run = robot.stop()
    assert not run.events
    assert run.localisation_jump_m < 0.1
