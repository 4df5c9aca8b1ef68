"""Goals of other actions, nested goals, goals sent again, and navigators that die."""

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.run import Kind
from support.script import Script


def follow_in_pieces(robot, *points):
    """As a navigator does: a new follow_path goal for each new plan."""
    for index, point in enumerate(points):
        robot.plan(points[-1])
        before = {f"f{index - 1}": "ABORTED"} if index else {}
        robot.status(Kind.FOLLOW_PATH, **before, **{f"f{index}": "EXECUTING"})
        robot.drive(point)
    robot.status(Kind.FOLLOW_PATH, **{f"f{index}": "SUCCEEDED"})


def test_follow_path_alone_is_one_run_however_often_its_path_is_renewed():
    robot = Script()
    follow_in_pieces(robot, *((x / 2, 0) for x in range(1, 13)))
    (run,) = robot.runs
    assert (run.kind, run.outcome) == ("follow_path", "arrived")
    assert (run.path_length_m, run.optimal_length_m) == approx((6, 6))


@pytest.mark.parametrize("outer", [Kind.TO_POSE, Kind.THROUGH_POSES, Kind.DOCK])
@pytest.mark.parametrize("inner_first", [False, True])
def test_follow_path_under_another_goal_is_no_run(outer, inner_first):
    robot = Script()
    if inner_first:
        robot.status(Kind.FOLLOW_PATH, f0="EXECUTING")
    robot.status(outer, a="EXECUTING")
    follow_in_pieces(robot, (1, 0), (2, 0))
    robot.status(outer, a="SUCCEEDED")
    robot.status(Kind.FOLLOW_PATH, last="EXECUTING")
    robot.status(Kind.FOLLOW_PATH, last="CANCELED")
    assert [(run.kind, run.path_length_m) for run in robot.runs] == [(outer, approx(2))]


def test_follow_path_under_a_stored_goal_is_no_run():
    robot = Script(is_stored=lambda goal_id: goal_id == "a")
    robot.status(a="EXECUTING", latched=True)
    follow_in_pieces(robot, (1, 0), (2, 0))
    assert robot.runs == []


def test_docking_with_its_staging_goal_is_one_run_to_the_dock():
    robot = Script()
    robot.status(Kind.DOCK, dock="EXECUTING")
    robot.status(staging="EXECUTING")
    follow_in_pieces(robot, (3, 0))
    robot.status(staging="SUCCEEDED")
    robot.drive((3.7, 0), speed=0.1)
    robot.status(Kind.DOCK, dock="SUCCEEDED")
    (run,) = robot.runs
    assert (run.kind, run.outcome) == ("dock_robot", "arrived")
    assert (run.path_length_m, *run.goal) == approx((3.7, 3.7, 0))


def test_one_goal_sent_each_second_is_one_paid_arrival():
    robot = Script({"cost.fee": 2.0})
    for n in range(4):
        robot.status(**{f"g{n}": "EXECUTING"}, **({f"g{n - 1}": "ABORTED"} if n else {}))
        robot.plan((2, 0))
        robot.drive(((n + 1) / 2, 0))
    robot.status(g3="SUCCEEDED")
    for n in range(4, 7):
        robot.wait(0.9)
        robot.status(**{f"g{n}": "EXECUTING"})
        robot.plan((2, 0))
        robot.wait(0.1)
        robot.status(**{f"g{n}": "SUCCEEDED"})
    (scored,) = [run for run in robot.runs if run.scored]
    assert (scored.outcome, scored.path_length_m, scored.spl) == ("arrived", approx(2), approx(1))
    assert sum(run.cost.revenue for run in robot.runs) == 2.0


def under_way(robot, to_x):
    for step in range(round(robot.position[0] * 10) + 1, round(to_x * 10) + 1):
        robot.drive((step / 10, 0))
        robot.feed(obs.Feedback("a", 0, robot.time_s, obs.Pose(0.0, step / 10, 0.0, frame="map")))


@pytest.mark.parametrize("leaves_the_graph", [False, True])
def test_a_dead_navigator_ends_its_run_when_it_went(leaves_the_graph):
    robot = Script()
    robot.status(a="EXECUTING")
    robot.plan((4, 0))
    under_way(robot, 1.5)
    robot.wait(2 if leaves_the_graph else 700)
    if leaves_the_graph:
        robot.feed(obs.ServerGone(Kind.TO_POSE))
    (run,) = robot.runs
    assert (run.outcome, run.duration_s) == ("aborted", approx(3, abs=0.1))
    assert "navigator_gone" in run.warning_codes


def test_a_navigator_that_was_only_silent_carries_on():
    robot = Script()
    robot.status(a="EXECUTING")
    robot.plan((4, 0))
    under_way(robot, 1.5)
    robot.wait(20)
    robot.feed(obs.Feedback("a", 0, robot.time_s, obs.Pose(0.0, 1.5, 0.0, frame="map")))
    under_way(robot, 4)
    robot.status(a="SUCCEEDED")
    (run,) = robot.runs
    assert (run.outcome, run.path_length_m, run.duration_s) == ("arrived", approx(4), approx(28))
    assert "navigator_gone" not in run.warning_codes


def test_a_turn_on_the_spot_after_an_arrival_is_a_run():
    yaw = [0.0]
    robot = Script(emit=lambda r: [obs.Pose(r.time_s + 1, *r.position, yaw[0], r.speed, "map")])
    for name in "ab":
        robot.status(**{name: "EXECUTING"})
        robot.plan((2, 0))
        robot.drive((2, 0))
        yaw[0] += 1.0
        robot.wait(0.5)
        robot.status(**{name: "SUCCEEDED"})
    assert robot.outcomes == ["arrived", "arrived"]


def test_a_path_that_is_planned_early_and_tried_twice_keeps_its_goal():
    robot = Script()
    robot.plan((4, 0))
    robot.wait(20)
    robot.status(Kind.FOLLOW_PATH, a="EXECUTING")
    robot.drive((1, 0))
    robot.status(Kind.FOLLOW_PATH, a="ABORTED")
    robot.wait(8)
    robot.plan((4, 0))
    robot.wait(0.5)
    robot.status(Kind.FOLLOW_PATH, b="EXECUTING")
    robot.drive((4, 0))
    robot.status(Kind.FOLLOW_PATH, b="SUCCEEDED")
    assert robot.outcomes == ["aborted", "arrived"]
    assert [run.optimal_length_m for run in robot.runs] == approx([4, 3])


def test_a_closed_path_is_measured_against_itself():
    robot, loop = Script({"reference.sources": ["straight", "plan"]}), ((3, 0), (3, 4), (0, 0))
    robot.status(Kind.FOLLOW_PATH, a="EXECUTING")
    robot.plan(*loop)
    robot.drive(*loop)
    robot.status(Kind.FOLLOW_PATH, a="SUCCEEDED")
    (run,) = robot.runs
    assert (run.outcome, run.optimal_length_m, run.spl) == ("arrived", approx(12), approx(1))


ROUTE, FIRST_MILE, LAST_MILE = ((2, 0), (10, 0)), ((0, 0), (2, 0)), ((10, 0), (10, 3))


@pytest.mark.parametrize("pieces", [(ROUTE, FIRST_MILE, LAST_MILE), (FIRST_MILE, ROUTE, LAST_MILE)])
def test_a_route_with_its_first_and_last_mile_is_one_plan(pieces):
    robot = Script({"reference.sources": ["plan"]})
    robot.status(a="EXECUTING")
    robot.feed(*(obs.Plan(piece, "map") for piece in pieces))
    robot.drive((10, 0))
    robot.status(a="ABORTED")
    (run,) = robot.runs
    assert (run.goal, run.optimal_length_m, run.remaining_m) == ((10, 3), approx(13), approx(3))
