import pytest

from navmetrics_ros.core.robot.nav2_parameters import nav2_setup
from support.gap import FOOTPRINT


@pytest.mark.parametrize(
    ("values", "radius_m", "corners"),
    [
        ({"footprint": "[]", "robot_radius": 0.3}, 0.3, 0),
        ({"footprint": str(FOOTPRINT), "robot_radius": 0.1, "footprint_padding": 0.2}, 0.35, 4),
        ({"footprint": "[ [0.5, 0.3], [.5,-0.3],\n[-0.1, -0.3], [-1e-1, 0.3] ]"}, 0.1, 4),
        ({"footprint": "[[0.3, 0.3], [0.3, -0.3]]", "robot_radius": "0.25"}, 0.25, 0),
        ({"footprint": "[[0,3, 0,3], [0,3, -0,3], [-0,3, 0]]", "robot_radius": 0.25}, 0.25, 0),
    ],
)
def test_a_valid_footprint_outranks_the_radius_and_is_not_padded(values, radius_m, corners):
    footprint = nav2_setup({"global_costmap": values}).footprints["global_costmap"]
    assert (footprint.radius_m, len(footprint.corners)) == (radius_m, corners)


def test_a_footprint_that_launch_fills_in_leaves_the_size_unknown():
    costmap = {"footprint": "$(var footprint)", "robot_radius": 0.2}
    assert nav2_setup({"global_costmap": costmap}).footprints == {}


@pytest.mark.parametrize("radius", [None, "nan", -1.0, "$(var radius)", [0.2], 1e9])
def test_a_radius_that_is_none_stays_unknown(radius):
    assert nav2_setup({"global_costmap": {"robot_radius": radius}}).footprints == {}


@pytest.mark.parametrize(
    ("controller", "smoother", "speed_m_s"),
    [
        ({"FollowPath.max_vel_x": 0.26, "FollowPath.max_speed_xy": 0.0}, None, 0.26),
        ({"FollowPath.max_vel_x": 0.8, "FollowPath.max_speed_xy": 0.6}, None, 0.6),
        ({"FollowPath.vx_max": 0.9}, [0.7, 0.0, 2.0], 0.7),
        ({"FollowPath.desired_linear_vel": 0.3}, ["0.5", "0", "2"], 0.3),
        ({"FollowPath.primary_controller.max_linear_vel": 0.4}, None, 0.4),
        ({"FollowPath.plugin": "nav2_mppi_controller::MPPIController"}, [1.0, 0, 2], 0.5),
        ({"controller_plugins": ["a", "b"], "a.vx_max": 0.2, "b.v_linear_max": 0.6}, None, 0.6),
        ({"controller_plugins": ["a"], "a.vx_max": 0.2, "unused.vx_max": 0.6}, None, 0.2),
        (
            {"FollowPath.plugin": "a::MPPI", "FollowPath.vx_max": 1, "FollowPath.max_vel_x": 0.2},
            None,
            1.0,
        ),
        ({"FollowPath.plugin": "acme::Own"}, [0.7, 0.0, 2.0], 0.7),
        ({"controller_plugins": ["a", "own"], "a.vx_max": 0.2}, None, None),
    ],
)
def test_the_top_speed(controller, smoother, speed_m_s):
    nodes = {"controller_server": controller, "velocity_smoother": {"max_velocity": smoother}}
    assert nav2_setup(nodes).top_speed_m_s == speed_m_s


@pytest.mark.parametrize(
    ("controller", "tolerance_m"),
    [
        ({"goal_checker.xy_goal_tolerance": 0.1, "FollowPath.xy_goal_tolerance": 2.0}, 0.1),
        ({"goal_checker_plugins": ["a", "b"], "a.xy_goal_tolerance": 1, "b.plugin": "x"}, 1.0),
        ({"goal_checker_plugins": ["a"], "a.plugin": "nav2_controller::SimpleGoalChecker"}, 0.25),
        ({"goal_checker.along_path_tolerance": 0.8, "goal_checker.cross_track_tolerance": 0.6}, 1),
        ({"goal_checker_plugins": ["a"]}, None),  # not configured yet
    ],
)
def test_the_goal_tolerance_is_the_widest_checkers(controller, tolerance_m):
    assert nav2_setup({"controller_server": controller}).goal_tolerance_m == tolerance_m
