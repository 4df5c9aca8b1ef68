"""Runs in a recording that holds goal poses and plans, but no action status."""

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.goals.inferred import InferredGoals
from navmetrics_ros.core.run import Outcome
from support.script import Script


def inferring(settings=None, **options):
    robot = Script(settings, hz=20, goal_sources=(InferredGoals,), **options)
    robot.wait(1)
    return robot


def head_for(robot, goal, *points, sent=True):
    if sent:
        robot.feed(obs.GoalPose(goal, "map"))
    for point in points:
        robot.plan(goal)
        robot.drive(point)


@pytest.mark.parametrize("sent", [True, False])
def test_goals_are_inferred_from_goal_poses_or_plans(sent):
    robot = inferring()
    head_for(robot, (3, 0), (1, 0), (2, 0), (3, 0), sent=sent)
    robot.wait(60)
    head_for(robot, (3, 4), (3, 1), sent=sent)
    head_for(robot, (6, 1), (4, 1), sent=sent)
    robot.wait(60)
    robot.engine.inference.conclude(Outcome.INTERRUPTED)
    assert robot.outcomes == ["arrived", "preempted", "aborted"]
    assert [run.duration_s for run in robot.runs] == approx([6, 2, 2], abs=0.1)
    assert [run.goal for run in robot.runs] == [(3, 0), (3, 4), (6, 1)]
    assert all("goal_inferred" in run.warning_codes for run in robot.runs)


def test_an_inferred_goal_that_is_repeated_counts_once():
    robot = inferring()
    for x in range(1, 5):
        head_for(robot, (4, 0), (x, 0))
    for _ in range(8):
        robot.wait(1)
        head_for(robot, (4, 0))
        robot.plan((4, 0))
    robot.wait(5)
    assert [(run.outcome, run.path_length_m) for run in robot.runs] == [("arrived", approx(4))]
    assert robot.runs[0].duration_s == approx(8, abs=0.2)


def along_x(start, end):
    return [(x / 2, 0) for x in range(round(2 * start) + 1, round(2 * end) + 1)]


def ended(robot, after_s=60):
    robot.wait(after_s)
    robot.engine.inference.conclude(Outcome.INTERRUPTED)
    return [(run.outcome, approx(run.path_length_m, abs=0.1)) for run in robot.runs]


@pytest.mark.parametrize("pause_s", [0.5, 2, 10])
def test_driving_by_hand_after_an_arrival_is_no_part_of_the_run(pause_s):
    robot = inferring()
    head_for(robot, (4, 0), *along_x(0, 4))
    robot.wait(pause_s)
    robot.drive((4, 5))
    assert ended(robot) == [("arrived", 4)]
    assert (robot.runs[0].duration_s, *robot.runs[0].end) == approx((8, 4, 0), abs=0.1)


def test_driving_by_hand_to_the_goal_after_a_failure_is_no_arrival():
    robot = inferring()
    head_for(robot, (6, 0), *along_x(0, 2))
    robot.wait(10)
    robot.drive((6, 0))
    assert ended(robot) == [("aborted", 2)]


@pytest.mark.parametrize(("sent", "pause_s"), [(True, 8), (False, 25)])
def test_a_goal_that_is_tried_again_after_a_failure_is_a_new_run(sent, pause_s):
    robot = inferring()
    head_for(robot, (6, 0), *along_x(0, 2), sent=sent)
    robot.wait(pause_s)
    head_for(robot, (6, 0), *along_x(2, 6), sent=sent)
    assert ended(robot) == [("aborted", 2), ("arrived", 4)]


def test_a_long_wait_with_plans_is_one_run():
    robot = inferring()
    head_for(robot, (4, 0), *along_x(0, 2))
    for _ in range(60):
        robot.plan((4, 0))
        robot.wait(1)
    head_for(robot, (4, 0), *along_x(2, 4), sent=False)
    assert ended(robot) == [("arrived", 4)]


def test_a_loop_does_not_arrive_as_it_sets_out():
    robot, loop = inferring({"reference.sources": ["straight", "plan"]}), [(3, 0), (3, 4), (0, 0)]
    while loop:
        robot.plan(*loop)
        robot.drive(loop.pop(0))
    assert ended(robot) == [("arrived", 12)]
    assert robot.runs[0].spl == approx(1, abs=0.01)


def test_a_goal_that_the_planner_moved_is_one_run():
    robot = inferring()
    robot.feed(obs.GoalPose((4.7, 0), "map"))
    head_for(robot, (4, 0), *along_x(0, 4), sent=False)
    assert ended(robot) == [("missed", 4)]


def test_without_tf_the_plans_show_the_end():
    robot = inferring(frame="odom")
    head_for(robot, (4, 0), *along_x(0, 4))
    assert ended(robot) == [("arrived", 4)]
