"""Figures that the other evidence refutes."""

import numpy as np
import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.run import Kind, Source
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.reference.grid import OccupancyMap
from support.script import Script, battery, context


def localise(robot, x, y=0.0):
    robot.feed(obs.Transforms((obs.Transform("map", "odom", x, y, 0.0),)))


def localised_trip(start_error, *jumps, to_x=4.0):
    """A straight drive to a goal at x = 4. The localiser's error changes after each metre."""
    robot = Script(frame="odom")
    localise(robot, start_error)
    robot.wait(0.1)
    robot.status(a="EXECUTING")
    robot.feed(obs.Plan(((start_error, 0), (4, 0)), "map"))
    for metres, error in enumerate(jumps, 1):
        robot.drive((metres, 0))
        localise(robot, error)
    robot.drive((to_x, 0))
    robot.status(a="SUCCEEDED")
    return robot.runs[0]


@pytest.mark.parametrize("drive", [(0.0, 2.0, 2.0), (1.5, 0.0, 4.0), (-1.5, 0.0, 4.0)])
def test_a_localiser_that_jumps_gives_no_spl(drive):
    run = localised_trip(*drive[:2], to_x=drive[2])
    assert (run.spl, run.path_length_m) == (None, approx(drive[2]))
    assert "localiser_jumped" in run.warning_codes


@pytest.mark.parametrize("jumps", [(0.3,), (0.3, 0.0), (2.0, 0.0)])
def test_a_small_jump_or_one_that_is_taken_back_changes_nothing(jumps):
    run, clean = localised_trip(0.0, *jumps), localised_trip(0.0)
    assert (run.spl, run.warning_codes) == (approx(1), clean.warning_codes)


def test_a_start_that_is_corrected_before_setting_off_is_the_start():
    robot = Script(frame="odom")
    localise(robot, 1.5)
    robot.start((4, 0), "map")
    robot.wait(1)
    localise(robot, 0.0)
    robot.wait(0.1)
    robot.drive((4, 0))
    assert (robot.stop().optimal_length_m, robot.runs[0].spl) == approx((4, 1))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("driven", [True, False])
def test_a_loop_arrives_only_if_it_is_driven(named, driven):
    robot, loop = Script({"reference.sources": ["straight", "plan"]}), ((3, 0), (3, 2), (0, 0))
    if named:
        robot.feed(context(via=loop[:2], goal=loop[2]))
    robot.status(Kind.THROUGH_POSES, a="EXECUTING")
    robot.plan(*loop)
    robot.drive(*loop) if driven else robot.wait(0.1)
    robot.status(Kind.THROUGH_POSES, a="SUCCEEDED")
    (run,) = robot.runs
    assert (run.outcome, run.spl) == (("arrived", approx(1)) if driven else ("missed", 0))


def test_an_impossibly_short_path_earns_no_spl():
    robot = Script()
    robot.feed(context(optimal_length_m=10))
    run = robot.trip((3, 0))
    assert (run.outcome, run.spl) == ("arrived", None) and "path_too_short" in run.warning_codes


def floor(wall_column, explored_rows=40):
    cells = np.full((40, 40), -1, np.int8)
    cells[:explored_rows], cells[:explored_rows, wall_column] = 0, 100
    grid = OccupancyMap(cells, 0.25, (-2.0, -2.0))
    return obs.Map("map", lambda: grid)


@pytest.mark.parametrize(
    ("new", "kept"), [(floor(30, 20), True), (floor(30), True), (floor(2), False)]
)
def test_another_map_on_the_way_voids_the_length_and_a_grown_one_does_not(new, kept):
    robot = Script()
    robot.feed(floor(30, 20))
    robot.start((1, 0))
    robot.drive((4, 0))
    robot.feed(new)
    robot.drive((1, 0))
    run = robot.stop()
    assert run.optimal_length_m == (approx(1) if kept else None)
    assert ("map_replaced" in run.warning_codes) != kept


def test_a_small_edit_of_the_map_on_the_way_keeps_the_length():
    robot, edited = Script(), floor(30).grid().cells.copy()
    edited[35, 5:8] = 100
    robot.feed(floor(30))
    robot.start((4, 0))
    robot.drive((2, 0))
    robot.feed(obs.Map("map", lambda: OccupancyMap(edited, 0.25, (-2.0, -2.0))))
    robot.drive((4, 0))
    assert robot.stop().spl == approx(1)


def test_poses_that_only_jump_onto_the_goal_earn_no_spl():
    robot = Script()
    robot.start((4, 0))
    robot.wait(2)
    robot.position = (4.0, 0.0)
    robot.wait(2)
    assert robot.stop().spl is None


def answered_trip(planner_m, map_m, *waypoints, clearance_m=None):
    """`planner_m` gives the reference planner's answer at each time."""
    robot = Script(sources=(Source.NAV2, Source.MAP))

    def answer(_):
        for query in robot.engine.runs.queries():
            whole = isinstance(query, RouteQuery) and query.routes[0][0] == (0, 0)
            length_m = whole and (map_m if query.source is Source.MAP else planner_m(robot.time_s))
            robot.engine.runs.answer(
                Answer(query.token, length_m + 0.0, goal_clearance_m=clearance_m)
            )

    robot.battery, robot.battery_period_s = answer, 0.0
    robot.status(a="EXECUTING")
    robot.plan(*waypoints)
    robot.drive(*waypoints)
    robot.status(a="SUCCEEDED")
    robot.wait(10)
    return robot.runs[0]


def test_a_planner_that_still_held_the_old_map_is_asked_again():
    run = answered_trip(lambda time_s: 2.0 if time_s < 1.5 else 8.05, 8.0, (3, 0), (3, 2), (0, 2))
    assert (run.optimal_source, run.optimal_length_m) == ("nav2", 8.05)
    assert "lengths_disagree" not in run.warning_codes


@pytest.mark.parametrize(
    ("planner_m", "map_m", "used_m"), [(2.0, 8.0, 8.0), (7.9, 2.0, 7.9), (20.0, 8.0, 8.0)]
)
def test_sources_that_go_on_disagreeing_are_named(planner_m, map_m, used_m):
    run = answered_trip(lambda _: planner_m, map_m, (3, 0), (3, 2), (0, 2))
    assert run.optimal_length_m == used_m and "lengths_disagree" in run.warning_codes


@pytest.mark.parametrize(("clearance_m", "said"), [(0.25, True), (0.6, False), (None, False)])
def test_a_plan_that_ends_against_an_obstacle_may_have_been_moved(clearance_m, said):
    run = answered_trip(lambda _: 3.0, 3.0, (3, 0), clearance_m=clearance_m)
    assert ("goal_maybe_moved" in run.warning_codes) == said


def powered(settings, amps, volts=12.0):
    robot = Script(settings)
    robot.battery = battery(amps, volts=volts)
    robot.wait(0.5)
    return robot.trip((3, 0))


@pytest.mark.parametrize("settings", [{}, {"robot.mass_kg": 4.0}])
@pytest.mark.parametrize("amps", [-1500.0, -9000.0, lambda robot: -900.0 if robot.speed else -9.0])
def test_milliamps_give_no_energy_and_name_the_setting(settings, amps):
    run = powered(settings, amps)
    assert run.energy_wh is None and "power_implausible" in run.warning_codes
    assert any("energy.current_scale" in text for text in run.warnings)


def test_the_scales_mend_milliamps_and_millivolts():
    assert "voltage_implausible" in powered({}, -1.5, 12000.0).warning_codes
    scales = {"energy.current_scale": 0.001, "energy.voltage_scale": 0.001}
    assert powered(scales, -1500.0, 12000.0).mean_power_w == approx(18)


@pytest.mark.parametrize("settings", [{"robot.mass_kg": 2000.0}, {"energy.current_scale": 1}])
def test_a_large_robot_may_draw_much(settings):
    assert powered(settings, -200.0, 48.0).mean_power_w == approx(9600)
