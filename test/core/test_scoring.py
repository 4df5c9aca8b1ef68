from dataclasses import replace

import pytest

from navmetrics_ros.core.run import Bill, Impact, Kind, Outcome, Run
from navmetrics_ros.core.scoring import score
from support.runs import make_run


def imported(outcome="arrived", **fields):
    return Run(id="x", outcome=Outcome(outcome), **fields)


@pytest.mark.parametrize(
    ("optimal", "path", "spl"),
    [(10.0, 20.0, 0.5), (10.0, 10.0, 1.0), (10.0, 9.7, 1.0), (0.0, 0.0, 1.0), (0.0, 2.0, 0.0)],
)
def test_spl_of_an_arrival(optimal, path, spl):
    assert make_run(optimal=optimal, path_length_m=path).spl == spl


def test_a_failure_scores_zero_even_without_a_length_and_an_arrival_is_unknown():
    assert make_run("aborted", optimal=None).spl == 0
    unknown = make_run(optimal=None)
    assert (unknown.spl, unknown.warning_codes) == (None, ("no_length",))


def test_soft_spl_and_efficiency():
    run = make_run("aborted", path_length_m=20.0, remaining_m=5.0)
    assert (run.soft_spl, run.efficiency) == (0.25, 0.4)


@pytest.mark.parametrize(
    ("ending", "fields", "outcome", "scored"),
    [
        ("arrived", {"impulse": 1.0, "duration_s": 601.0}, "collision", True),
        ("arrived", {"duration_s": 601.0, "goal_distance_m": 3.0}, "timeout", True),
        ("arrived", {"duration_s": 600.0, "goal_distance_m": 0.5}, "arrived", True),
        ("arrived", {"goal_distance_m": 0.51}, "missed", True),
        ("preempted", {}, "preempted", False),
        ("preempted", {"impulse": 1.0}, "collision", True),
        ("preempted", {"settings": {"run.score_preempted": True}}, "preempted", True),
        ("canceled", {}, "canceled", True),
        ("canceled", {"settings": {"run.score_canceled": False}}, "canceled", False),
        ("interrupted", {}, "interrupted", False),
        ("no_goal", {"impulse": 1.0, "duration_s": 601.0}, "no_goal", False),
        ("arrived", {"excluded": "a test"}, "arrived", False),
    ],
)
def test_outcomes(ending, fields, outcome, scored):
    run = make_run(ending, **fields)
    assert (run.outcome, run.scored) == (outcome, scored)
    assert scored or (run.spl, run.on_time, run.cost.revenue) == (None, None, 0)
    assert score(run) == run


@pytest.mark.parametrize(
    "rule", [{"run.collision_fails": False}, {"run.collision_min_impulse_n_s": 5.1}]
)
def test_a_forgiven_collision_arrives_and_still_wears(rule):
    run = score(make_run(impulse=5.0), rule)
    assert (run.outcome, run.spl, run.collided) == ("arrived", 1, True)
    assert run.cost.maintenance == pytest.approx(0.57945)


def test_a_timeout_can_be_taken_back():
    late = score(make_run(), {"run.timeout_s": 20})
    assert late.outcome == "timeout"
    assert score(late, {"run.timeout_s": 40}).outcome == "arrived"


@pytest.mark.parametrize(
    ("rules", "deadline", "on_time"),
    [
        ({}, 600, True),
        ({"run.deadline_s": 29}, 29, False),
        ({"run.deadline_s": 10, "run.deadline_s_per_m": 2}, 30, True),
    ],
)
def test_deadlines(rules, deadline, on_time):
    run = make_run(settings=rules)
    assert (run.arrived, run.deadline_s, run.on_time) == (True, deadline, on_time)


def test_the_first_source_that_answered_is_the_optimal_length():
    run = make_run(lengths_m={"straight": 5.0, "plan": 10.0, "map": 8.0})
    assert (run.optimal_source, run.spl) == ("map", 0.8)
    assert score(run, {"reference.sources": ["straight"]}).spl == 0.5
    assert score(run, {"reference.sources": ["nav2"]}).spl is None
    assert score(run, {"reference.sources": ["plan"]}).warning_codes == ("length_from_plan",)


def test_a_route_through_unknown_poses_is_scored_against_its_plan():
    run = make_run(kind=Kind.THROUGH_POSES, lengths_m={"map": 2.0, "plan": 9.0})
    assert run.optimal_length_m == 9


def test_a_bump_has_an_impulse_once_the_mass_is_known():
    run = make_run(collisions=1, impacts=(Impact(1.0, speed_m_s=0.5),))
    assert (run.impulse_n_s, run.cost.missing) == (None, ("maintenance",))
    assert "no_mass" in run.warning_codes
    weighed = score(run, {"robot.mass_kg": 8})
    assert (weighed.impulse_n_s, weighed.impulse_source, weighed.warnings) == (4, "momentum", ())


def test_without_a_contact_topic_collisions_are_unknown():
    run = make_run(collisions=None)
    assert (run.collided, run.impulse_n_s, run.cost.maintenance) == (None, None, None)


def test_another_tools_verdict_stands_until_a_rule_is_set():
    run = imported(duration_s=700.0, collisions=1)
    assert (score(run).outcome, score(run).on_time) == ("arrived", False)
    assert score(run, {"run.timeout_s": 650}).outcome == "timeout"
    assert score(run, {"run.collision_fails": True}).outcome == "collision"


def test_another_tools_figures_stand_where_they_cannot_be_worked_out():
    run = score(imported(spl=0.7, on_time=False, cost=Bill(energy=0.25)))
    assert (run.spl, run.on_time, run.cost.energy) == (0.7, False, 0.25)


def test_another_tools_optimal_length_stands_until_sources_are_set():
    run = imported(path_length_m=10.0, optimal_length_m=8.0, lengths_m={"straight": 5.0})
    assert score(run).spl == 0.8
    assert score(run, {"reference.sources": ["straight"]}).spl == 0.5


def test_energy_and_power_follow_from_each_other():
    run = imported(duration_s=360.0)
    assert score(replace(run, mean_power_w=100.0)).energy_wh == 10
    assert score(replace(run, energy_wh=10.0)).mean_power_w == 100
