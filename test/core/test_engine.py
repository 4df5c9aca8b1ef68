import math

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.run import Kind, Source
from navmetrics_ros.core.tracking.queries import Answer, ResultQuery
from support.script import Script, context

THROUGH = Kind.THROUGH_POSES


def navigating(goal=(4, 0), settings=None, **options):
    robot = Script(settings, **options)
    robot.status(a="EXECUTING")
    robot.plan(goal)
    robot.drive((1, 0))
    return robot


@pytest.mark.parametrize(
    ("states", "outcome"),
    [(["ABORTED"], "aborted"), (["CANCELING", "CANCELED"], "canceled"), (["SUCCEEDED"], "missed")],
)
def test_how_a_goal_ends(states, outcome):
    robot = navigating(settings={})
    robot.feed(context(goal=[4, 0]))  # too late for this run
    for state in states:
        robot.status(a=state)
    (run,) = robot.runs
    assert (run.id, run.outcome, run.spl, run.nav_status) == ("a", outcome, 0, states[-1].lower())
    assert (run.soft_spl, run.efficiency) == approx((0.25, 1))


@pytest.mark.parametrize("last", ["SUCCEEDED", "ABORTED"])
def test_preemption_with_a_stale_plan(last):
    robot = navigating()
    robot.status(b="EXECUTING")
    robot.status(a="ABORTED")
    robot.plan((4, 0))
    robot.wait(0.8)
    robot.plan((1, 3))
    robot.drive((1, 3))
    robot.status(b=last)
    first, second = robot.runs
    assert (first.outcome, first.scored) == ("preempted", False)
    assert (second.goal, second.lengths_m["plan"], second.path_length_m) == ((1, 3), 3, approx(3))


def test_a_goal_for_the_other_navigator_is_refused_and_the_first_goes_on():
    robot = Script()
    robot.status(a="EXECUTING")
    robot.status(THROUGH, b="EXECUTING")
    robot.plan((4, 0))
    robot.status(THROUGH, b="ABORTED")
    robot.drive((4, 0))
    robot.status(a="SUCCEEDED")
    assert {r.id: (r.outcome, r.goal) for r in robot.runs} == {
        "a": ("arrived", (4, 0)),
        "b": ("aborted", None),
    }


def test_a_strangers_plan_is_no_goal():
    robot = Script()
    robot.status(a="EXECUTING")
    robot.plan((-9, 9))
    robot.plan((2, 0))
    robot.drive((2, 0))
    robot.status(a="SUCCEEDED")
    assert [(run.outcome, run.goal) for run in robot.runs] == [("arrived", (2, 0))]


def test_a_goal_that_the_planner_moved_is_missed_where_the_true_one_is_known():
    robot = Script()
    robot.feed(obs.GoalPose((2.6, 0), "map"))
    robot.status(a="EXECUTING")
    robot.plan((2, 0))
    robot.drive((2, 0))
    robot.status(a="SUCCEEDED")
    assert robot.outcomes == ["missed"]


def test_a_late_start_counts_no_finished_goal_and_does_not_score_the_active_one():
    robot = Script()
    robot.status(old="SUCCEEDED", a="EXECUTING", latched=True)
    robot.status(a="SUCCEEDED")
    robot.status(b="EXECUTING")
    robot.wait(0.1)
    robot.status(b="SUCCEEDED")
    assert {run.id: run.outcome for run in robot.runs} == {"a": "interrupted", "b": "arrived"}


def test_feedback_tells_a_late_start_that_clocks_did_not():
    robot = navigating()
    robot.feed(obs.Feedback("a", 3, 40.0, obs.Pose(0, 1, 0, frame="map")))
    robot.status(a="SUCCEEDED")
    assert [(run.outcome, run.recoveries) for run in robot.runs] == [("interrupted", 3)]


@pytest.mark.parametrize("feedback", [True, False])
@pytest.mark.parametrize("states", [["ABORTED"], ["CANCELING", "CANCELED"], ["SUCCEEDED"]])
def test_a_goal_whose_first_status_is_its_end_was_seen_only_in_part(states, feedback):
    robot = Script()
    if feedback:
        robot.feed(obs.Feedback("a", 0, 30.0, obs.Pose(0, 0, 0, frame="map")))
    robot.drive((2, 0))
    for state in states:
        robot.status(old="SUCCEEDED", a=state)
    (run,) = robot.runs
    assert (run.id, run.outcome, run.path_length_m) == ("a", "interrupted", approx(2 * feedback))


def test_feedback_clears_a_goal_that_only_a_skewed_clock_called_late():
    robot = Script()
    robot.status(a="EXECUTING", latched=True)
    robot.feed(obs.Feedback("a", 0, 0.01, obs.Pose(0, 0, 0, frame="map")))
    robot.status(a="SUCCEEDED")
    assert robot.outcomes == ["arrived"]


def test_a_plan_that_overtakes_its_goal_is_kept():
    robot = Script()
    robot.plan((0, 1), (1, 1), (1, 0))
    robot.wait(0.04)
    assert robot.trip((1, 0)).lengths_m["plan"] == 3


def test_a_transform_that_stops_coming_does_not_freeze_the_robot():
    robot = Script(frame="odom")
    robot.feed(
        obs.Transforms(
            (obs.Transform("map", "odom", 1, 0, 0), obs.Transform("odom", "base", 0, 0, 0))
        )
    )
    robot.start((5, 0), "map")
    robot.drive((4, 0))
    assert robot.stop().end == approx((5, 0))


def test_a_stored_goal_is_not_counted_again():
    robot = navigating(is_stored=lambda goal: goal == "a")
    robot.status(a="SUCCEEDED")
    assert robot.runs == []


def test_a_goal_refused_between_two_lists_still_fails():
    robot = navigating((1, 0))
    robot.status(a="SUCCEEDED")
    robot.wait(1)
    robot.status(b="ABORTED")
    assert robot.outcomes == ["arrived", "aborted"]


def test_a_timeout_is_published_at_once_and_measuring_goes_on():
    robot = navigating(settings={"run.timeout_s": 3})
    robot.wait(1.1)
    assert [(r.outcome, r.nav_status) for r in robot.records] == [("timeout", "executing")]
    robot.drive((4, 0))
    robot.status(a="SUCCEEDED")
    (run,) = robot.runs
    assert (run.outcome, run.nav_status, run.path_length_m) == ("timeout", "succeeded", approx(4))


def test_a_run_times_out_while_odometry_is_silent():
    robot = navigating(settings={"run.timeout_s": 10})
    robot.silent = True
    robot.wait(9)
    assert robot.outcomes == ["timeout"]


def test_a_navigator_that_restarts_has_failed_its_goal():
    robot = navigating()
    robot.restart_navigator()
    robot.status(b="EXECUTING")
    assert robot.outcomes == ["aborted"]


def test_a_policy_that_never_stops_does_not_vanish():
    robot = Script()
    robot.start((4, 0))
    robot.wait(1)
    robot.trip((1, 0))
    assert robot.outcomes == ["aborted", "arrived"]


def test_resting_inside_the_radius_ends_a_run_but_passing_through_does_not():
    robot = Script({"run.stop_at_rest": True})
    robot.start((2, 0))
    robot.drive((4, 0))
    robot.wait(3)
    assert robot.runs == []
    robot.drive((2.2, 0))
    robot.wait(1.1)
    assert robot.outcomes == ["arrived"]


def test_a_route_through_unknown_poses_is_scored_against_its_plan():
    robot = Script(sources=[Source.MAP])
    robot.status(THROUGH, a="EXECUTING")
    robot.plan((0, 3), (1, 3), (1, 0))
    robot.drive((0, 3), (1, 3), (1, 0))
    robot.status(THROUGH, a="SUCCEEDED")
    assert robot.engine.runs.queries() == []
    assert [(r.optimal_source, r.optimal_length_m) for r in robot.runs] == [("plan", 7)]


def test_a_run_never_waits_for_a_slow_source_and_is_revised_by_it():
    robot = Script(sources=[Source.NAV2, Source.MAP])
    robot.start((2, 0))
    queries = {query.source: query for query in robot.engine.runs.queries()}
    robot.drive((0, 2), (2, 2), (2, 0))
    robot.feed(obs.Stop())
    robot.wait(0.2)
    robot.engine.runs.answer(Answer(queries[Source.MAP].token, 3.0))
    robot.engine.runs.answer(Answer(queries[Source.NAV2].token, reason="there is no path"))
    robot.wait(0.1)
    first, revised = robot.records
    assert (first.id, first.optimal_source) == (revised.id, "straight")
    assert (revised.lengths_m, revised.spl) == ({"map": 3, "straight": 2}, approx(0.5))
    assert "no optimal length from nav2: there is no path" in revised.warnings


def test_no_path_is_never_a_silent_straight_line():
    run = Script({"reference.sources": "map"}).trip((2, 0))
    assert (run.optimal_length_m, run.spl, run.lengths_m) == (None, None, {"straight": 2})


def test_an_error_code_tells_a_failure_from_a_preemption():
    robot = navigating(sources=[Source.NAV2])
    robot.status(a="ABORTED", b="EXECUTING")
    (query,) = [q for q in robot.engine.runs.queries() if isinstance(q, ResultQuery)]
    robot.engine.runs.answer(Answer(query.token, error_code=208))
    assert [(run.outcome, run.error_code) for run in robot.runs] == [("aborted", 208)]


def test_without_tf_the_navigators_feedback_places_the_robot():
    robot = Script(frame="odom")
    robot.status(a="EXECUTING")
    robot.feed(obs.Feedback("a", 0, 0.0, obs.Pose(0, 5, 5, math.pi / 2, frame="map")))
    robot.feed(obs.Plan(((5, 5), (5, 7)), "map"))
    robot.drive((2, 0))
    robot.status(a="SUCCEEDED")
    (run,) = robot.runs
    assert (run.outcome, run.end, run.spl) == ("arrived", approx((5, 7)), approx(1))


def test_frames_that_nothing_links_are_not_taken_for_the_same():
    robot = Script(frame="odom")
    robot.start((9, 9), "map")
    robot.drive((1, 0))
    run = robot.stop()
    assert (run.outcome, run.goal, run.spl) == ("arrived", None, None)
    assert any("frames.map" in warning for warning in run.warnings)


def test_the_base_in_tf_outranks_a_drifting_wheel_odometry():
    robot = Script(frame="odom", at=(3.0, 3.0))
    robot.feed(
        obs.Transforms(
            (obs.Transform("map", "odom", 1, 0, 0), obs.Transform("odom", "base", 0, 0, 0))
        )
    )
    robot.start((1, 0), "map")
    assert robot.stop().start == approx((1, 0))


@pytest.mark.parametrize("period_s", [0.4, 4.0])
def test_a_goal_sent_again_and_again_continues_its_run_and_times_out(period_s):
    robot = navigating(settings={"run.resend_continues": True, "run.timeout_s": 10})
    previous = "a"
    for number in range(round(12 / period_s)):
        robot.status(**{f"g{number}": "EXECUTING"})
        robot.status(**{previous: "ABORTED"})
        previous = f"g{number}"
        for _ in range(2):
            robot.plan((4, 0))
            robot.wait(period_s / 2)
    assert {(run.id, run.outcome) for run in robot.records} == {("a", "timeout")}
    robot.status(other="EXECUTING")
    robot.status(**{previous: "ABORTED"})
    robot.plan((1, 2))
    robot.drive((1, 2))
    robot.status(other="SUCCEEDED")
    assert [(r.id, r.outcome) for r in robot.runs] == [("a", "timeout"), ("other", "arrived")]
    assert robot.runs[0].duration_s == approx(14)
