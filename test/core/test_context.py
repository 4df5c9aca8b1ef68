"""What a context says of a run, and which run it is for."""

from dataclasses import replace

import pytest
from pytest import approx

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import context_from_json
from navmetrics_ros.core.run import Kind
from support.script import EPOCH_S, Script, context

THROUGH = Kind.THROUGH_POSES


def test_context_applies_to_one_run():
    robot = Script()
    goals = [[9, 9], {"x": 3, "y": 4}]
    robot.feed(context(goals=goals, via=[[3, 0]], scenario=7, label="b", fee=5, extra={"seed": 1}))
    robot.status(THROUGH, a="EXECUTING")
    robot.drive((3, 0), (3, 4))
    robot.status(THROUGH, a="SUCCEEDED")
    robot.wait(1)
    plain = robot.trip((3, 5))
    run = robot.runs[0]
    assert (run.goal, run.optimal_length_m, run.spl) == ((3, 4), 7, approx(1))
    assert (run.scenario, run.label, run.cost.revenue, run.extra) == ("7", "b", 5, {"seed": 1})
    assert (plain.scenario, plain.label, plain.cost.revenue) == (None, "default", 3.49)


def fetched(robot, **fields):
    """A latched context that is sent now, to be fed later."""
    late = replace(context(**fields), due_wall_s=EPOCH_S + robot.time_s)
    robot.wait(0.1)
    return late


def test_a_latched_context_that_its_goal_overtook_applies_to_that_run():
    robot = Script()
    older, newer = fetched(robot, scenario="old"), fetched(robot, scenario="a", goal=[3, 4])
    robot.start((9, 9))
    robot.drive((1.5, 0))
    robot.feed(older, newer)
    robot.drive((3, 0), (3, 4))
    run = robot.stop()
    assert (run.scenario, run.goal, run.spl) == ("a", (3, 4), approx(5 / 7, abs=0.01))
    assert robot.trip((3, 5)).scenario is None


@pytest.mark.parametrize("next_has_begun", [False, True])
def test_a_latched_context_that_comes_after_its_run_labels_no_other(next_has_begun):
    robot = Script()
    late = fetched(robot, scenario="a")
    robot.trip((1, 0))
    start = obs.Start((2, 0), "map")
    robot.feed(*((start, late) if next_has_begun else (late, start)))
    robot.drive((2, 0))
    robot.stop()
    assert [run.scenario for run in robot.runs] == [None, None]


def test_a_latched_context_that_was_sent_during_a_run_waits_for_the_next():
    robot = Script()
    robot.start((1, 0))
    robot.drive((1, 0))
    robot.feed(fetched(robot, scenario="b"))
    robot.stop()
    robot.trip((2, 0))
    assert [run.scenario for run in robot.runs] == [None, "b"]


def test_context_can_give_the_length_a_deadline_or_no_score():
    robot = Script()
    robot.feed(context(optimal_length_m=1, deadline_s=3))
    run = robot.trip((2, 0))
    assert (run.optimal_source, run.spl, run.on_time) == ("context", approx(0.5), False)
    robot.feed(context(score=False))
    assert not robot.trip((3, 0)).scored
    assert "1 of the runs are excluded" in summarise(robot.runs).warnings[0]


@pytest.mark.parametrize("text", ["{", "[1]", '{"fee": -1}', '{"gaol": 1}', '{"goal": [NaN, 1]}'])
def test_a_bad_context_is_named_and_the_run_goes_on(text):
    robot = Script()
    robot.feed(context_from_json(text))
    run = robot.trip((1, 0))
    assert run.arrived
    assert any("navmetrics/context" in warning for warning in run.warnings)
