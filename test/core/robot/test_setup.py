import cmath
import math

import numpy as np
import pytest
from pytest import approx

from navmetrics_ros.config import load_settings
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.record import run_from_json, run_to_json
from navmetrics_ros.core.robot.learner import SetupLearner
from navmetrics_ros.core.scoring import score
from support.gap import FOOTPRINT, published
from support.script import EPOCH_S, Script
from support.sim_robot import HALL, Lidar, SimRobot, kinds, only

LONG = [[0.6, 0.25], [0.6, -0.25], [-0.3, -0.25], [-0.3, 0.25]]
UNSET = {"robot.radius_m": None, "robot.cruise_speed_m_s": None}


def nav2(footprint=FOOTPRINT, *, from_file=False, **controller):
    shape = "robot_radius" if isinstance(footprint, float) else "footprint"
    costmap = {shape: str(footprint)}
    return obs.Nav2Parameters(
        {"global_costmap": costmap, "controller_server": controller}, from_file
    )


def radius_of(*told, **settings):
    learner = SetupLearner(load_settings(**settings))
    for parameters in told:
        learner.on_parameters(parameters)
    setup = learner.setup
    return (*setup.as_field()["radius_m"].values(), *(doubt.code for doubt in setup.doubts()))


def test_who_outranks_whom():
    own, from_file = {"overrides": {"robot.radius_m": 0.22}}, nav2(0.3, from_file=True)
    assert radius_of() == (0.22, "assumed", "radius_assumed")
    assert radius_of(robot="husky") == (0.34, "assumed", "radius_assumed")
    assert radius_of(robot="turtlebot4") == (0.175, "profile")
    assert radius_of(from_file, robot="turtlebot4") == (0.3, "params_file")
    assert radius_of(nav2(), from_file) == (0.35, "nav2")
    assert radius_of(**own) == (0.22, "setting")
    assert radius_of(nav2(), robot="turtlebot4", **own) == (0.22, "setting", "radius_disagrees")
    assert radius_of(overrides={"robot.footprint": str(LONG)}) == (0.25, "setting")


def test_paths_obey_the_wider_costmap_and_clearance_the_one_with_corners():
    learner = SetupLearner(load_settings())
    costmaps = {"global_costmap": {"robot_radius": 0.4}, "local_costmap": {"footprint": str(LONG)}}
    learner.on_parameters(obs.Nav2Parameters(costmaps))
    field = learner.setup.as_field()
    assert (field["radius_m"]["value"], field["footprint"]["value"]) == (0.4, LONG)


@pytest.mark.parametrize(
    ("tolerance_m", "settings", "short_m", "outcome"),
    [
        (1.0, {}, 0.95, "arrived"),
        (1.0, {}, 1.3, "missed"),
        (1.0, {"run.success_radius_m": 0.5}, 0.95, "missed"),
        (0.1, {}, 0.45, "arrived"),
        (0.25, {}, 0.55, "missed"),
    ],
)
def test_a_success_inside_nav2s_tolerance_is_no_miss(tolerance_m, settings, short_m, outcome):
    robot = Script(settings)
    robot.feed(nav2(**{"goal_checker.xy_goal_tolerance": tolerance_m}))
    robot.status(a="EXECUTING")
    robot.plan((4, 0))
    robot.drive((4 - short_m, 0))
    robot.status(a="SUCCEEDED")
    (run,) = robot.runs
    assert run.outcome == outcome
    assert run.robot_setup["goal_tolerance_m"] == {"value": tolerance_m, "source": "nav2"}
    assert score(run_from_json(run_to_json(run))) == run
    assert score(run, {"run.success_radius_m": 0.3}).outcome == "missed"


@pytest.mark.parametrize(("setting", "speed_m_s"), [(None, 0.8), (0.6, 0.6)])
def test_the_cruise_speed_is_nav2s_top_speed(setting, speed_m_s):
    robot = SimRobot({"robot.cruise_speed_m_s": setting})
    robot.feed(nav2(0.2, **{"FollowPath.vx_max": 0.8}))
    robot.start((4, 0))
    robot.go(4)
    run = robot.stop()
    assert (run.cruise_speed_m_s, run.time_split_s["ideal"]) == approx(
        (speed_m_s, 4 / speed_m_s), abs=0.02
    )


@pytest.mark.parametrize("lidar", [None, Lidar(), Lidar(0.5 + 0.1j, 2.0, upside_down=True)])
def test_clearance_is_from_the_true_footprint(lidar):
    robot = SimRobot(UNSET, lidar=lidar, walls=(*HALL, (2.0, 0.55, 3.0, 1.0), (5.0, -1, 5.2, 1)))
    robot.feed(nav2(LONG))
    robot.start((3.5, 0))
    robot.go(3.5)
    beside = robot.stop()
    assert (beside.min_clearance_m, kinds(beside)) == (approx(0.3, abs=0.02), [])
    robot.start((4.3, 0))
    robot.go(0.8)
    ahead = robot.stop()  # a disc of the inscribed radius would be 0.45 m clear
    assert ahead.min_clearance_m == approx(0.1, abs=0.02)
    assert only(ahead, "near_miss").position == approx((4.3, 0), abs=0.1)
    assert ahead.clearance_source == ("lidar" if lidar else "map")


@pytest.mark.parametrize("lidar", [None, Lidar()])
def test_a_corner_that_swings_past_a_wall(lidar):
    robot = SimRobot(UNSET, lidar=lidar, walls=(*HALL, (-1.0, 0.75, 4.0, 1.0)))
    robot.feed(nav2(LONG))
    robot.start((2, 0))
    robot.go(2)
    robot.turn(math.pi)
    assert robot.stop().min_clearance_m == approx(0.75 - math.hypot(0.6, 0.25), abs=0.02)


def show(robot, footprint, frame, *, lag_s=0.0, padding_m=0.01):
    place = robot.at - robot.velocity * cmath.rect(lag_s, robot.yaw)
    yaw = robot.yaw - robot.turn_rad_s * lag_s
    if frame == "odom":
        place, yaw = (place - robot.odom[0]) / cmath.rect(1, robot.odom[1]), yaw - robot.odom[1]
    corners = published(footprint, place, yaw, padding_m)
    costmap = "local_costmap" if frame == "odom" else "global_costmap"
    robot.feed(obs.PublishedFootprint(costmap, EPOCH_S + robot.time_s - lag_s, frame, corners))
    return robot.engine.robot.setup


@pytest.mark.parametrize("frame", ["map", "odom"])
def test_a_published_footprint_loses_its_pose_and_padding_even_under_way(frame):
    robot = SimRobot(UNSET, noise=0.002)
    robot.cruise(1.0)
    for _ in range(10):
        robot.cruise(0.2, turn=lambda _: 0.4)
        setup = show(robot, LONG, frame, lag_s=0.12)
    assert np.array(setup.footprint.corners) == approx(np.array(LONG), abs=0.01)
    assert setup.as_field()["radius_m"]["source"] == "published_footprint"


@pytest.mark.parametrize("padding_m", [0.0, 0.01, 0.1])
def test_a_published_disc_tells_its_radius_whatever_the_padding(padding_m):
    robot = SimRobot(UNSET)
    robot.at, robot.yaw = 312 - 77j, 2.0
    footprint = show(robot, 0.3, "map", padding_m=padding_m).footprint
    assert (footprint.radius_m, footprint.corners) == (0.3, ())


def test_a_footprint_that_was_changed_by_topic_outranks_the_parameter():
    robot = SimRobot(UNSET)
    robot.feed(nav2(LONG))
    assert show(robot, LONG, "map").as_field()["radius_m"] == {"value": 0.25, "source": "nav2"}
    assert show(robot, FOOTPRINT, "map").paths.radius_m == approx(0.35, abs=0.001)
    assert show(robot, LONG, "map").paths.radius_m == 0.25


def test_a_run_takes_what_is_learnt_late_but_not_a_later_change():
    robot = SimRobot(UNSET, lidar=Lidar(), walls=(*HALL, (-1.0, 0.3, 0.5, 1.0)))
    robot.start((8, 0))
    robot.cruise(7)
    robot.feed(nav2(0.1))
    assert [query.rules.radius_m for query in robot.engine.runs.queries()] == [0.1]
    robot.cruise(2)
    robot.feed(nav2(0.4))
    robot.brake()
    run = robot.stop()
    assert run.robot_setup["radius_m"]["value"] == 0.1
    assert run.min_clearance_m == approx(0.2, abs=0.02)  # and not 0.08, as for the assumed disc
    assert "radius_assumed" not in run.warning_codes


def test_a_shelf_that_is_picked_up_late_does_not_change_the_way_behind():
    robot = SimRobot(UNSET, walls=(*HALL, (0.5, 0.45, 1.0, 1.0)))
    robot.feed(nav2(0.2))
    robot.start((4, 0))
    robot.go(4)
    show(robot, FOOTPRINT, "map")
    run = robot.stop()
    assert (run.robot_setup["radius_m"]["value"], kinds(run)) == (0.2, [])
    assert run.min_clearance_m == approx(0.25, abs=0.02)


def test_an_off_centre_footprint_is_a_warning_until_the_radius_is_set():
    told = nav2([[0.62, 0.35], [0.62, -0.35], [-0.1, -0.35], [-0.1, 0.35]])
    assert radius_of(told) == (0.1, "nav2", "footprint_off_centre")
    assert radius_of(told, overrides={"robot.radius_m": 0.35}) == (0.35, "setting")


def test_of_two_discs_clearance_is_from_the_local_one():
    learner = SetupLearner(load_settings())
    costmaps = {"global_costmap": {"robot_radius": 0.4}, "local_costmap": {"robot_radius": 0.22}}
    learner.on_parameters(obs.Nav2Parameters(costmaps))
    assert (learner.setup.paths.radius_m, learner.setup.footprint.radius_m) == (0.4, 0.22)
    assert learner.setup.as_field()["clearance_radius_m"]["value"] == 0.22


def test_a_published_footprint_lies_where_tf_has_the_robot_and_not_where_it_truly_is():
    robot = Script(at=(1.0, 0.0))
    robot.wait(0.5)
    robot.feed(obs.Transforms((obs.Transform("map", "base", 1.0, 0.12, 0.0),)))
    corners = published(FOOTPRINT, 1 + 0.12j)
    robot.feed(obs.PublishedFootprint("global_costmap", EPOCH_S + robot.time_s, "map", corners))
    assert robot.engine.robot.setup.paths.radius_m == approx(0.35, abs=0.001)


def test_a_new_parameter_outranks_what_was_published_before_it():
    robot = SimRobot(UNSET)
    robot.feed(nav2(0.4))
    show(robot, 0.4, "map")
    robot.feed(nav2(0.2))
    assert robot.engine.robot.setup.paths.radius_m == 0.2
