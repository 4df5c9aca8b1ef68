"""Objectives, judged on runs in memory."""

import itertools
import random

import pytest

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.sla.objectives import SlaState, judge
from navmetrics_ros.sla.rules import Objective, Scope, Window
from navmetrics_ros.sla.status import standing_of
from navmetrics_ros.sla.windows import Series, WindowRun, reach
from support.fleet import history
from support.runs import make_run

SUCCESS = Objective(METRICS["success_rate"], 0.8, Window(runs=20), 10)


def samples_of(runs):
    """One a minute, from time 0."""
    return [WindowRun.of(run, 60.0 * number) for number, run in enumerate(runs)]


def verdict(runs, objective):
    scope = Scope(objective.window, (objective,))
    return standing_of(samples_of(runs), scope, 60.0 * len(runs), 0.0).objectives[0]


@pytest.mark.parametrize(
    ("letters", "state", "used", "burn"),
    [
        ("X" * 9, SlaState.NO_DATA, 5.0, 5.0),
        ("A" * 20, SlaState.OK, 0.0, 0.0),
        ("A" * 5 + "XX" + "A" * 13, SlaState.OK, 0.5, 0.0),
        ("A" * 18 + "XX", SlaState.AT_RISK, 0.5, 2.0),  # the same budget, spent just now
        ("AAAAX" * 4, SlaState.AT_RISK, 1.0, 1.0),  # exactly on target is no breach
        ("AAAX" * 5, SlaState.BREACHED, 1.25, 2.0),
        ("A" * 10 + "P" * 30, SlaState.OK, 0.0, 0.0),
        ("X" * 20 + "A" * 20, SlaState.OK, 0.0, 0.0),
    ],
)
def test_state_and_budget(letters, state, used, burn):
    found = verdict(history(letters), SUCCESS)
    assert (found.state, found.budget_used, found.burn_rate) == (state, used, burn)


def test_a_robot_on_the_line_does_not_flap():
    """Every ninth run pair fails, so the last 20 hold now 4 failures and now 5 or 6."""
    samples = samples_of(history("AAAAAAAXX" * 12))
    verdicts = [judge(Series(samples[:n]), SUCCESS, 0.0) for n in range(20, len(samples))]
    assert len(list(itertools.groupby(v.value < 0.8 for v in verdicts))) > 15
    assert {v.state for v in verdicts} == {SlaState.BREACHED}
    assert all(v.held == (v.value >= 0.8) for v in verdicts)


def test_a_breach_clears_step_by_step():
    samples = samples_of(history("A" * 14 + "X" * 6 + "A" * 25))
    states = [judge(Series(samples[:n]), SUCCESS, 0.0).state for n in range(20, len(samples))]
    assert [state for state, _ in itertools.groupby(states)] == [SlaState.BREACHED, SlaState.OK]
    assert states.index(SlaState.OK) == 18  # when 2 failures are left: half of the budget


def test_runs_leaving_a_time_window_do_not_make_it_flap():
    objective = Objective(METRICS["success_rate"], 0.5, Window(seconds=2400), 10)
    series = Series(samples_of(history("AX" * 20)))
    verdicts = [judge(series, objective, 2400.0 + 30 * step) for step in range(90)]
    assert len(list(itertools.groupby((v.value or 0) < 0.5 for v in verdicts))) > 15
    assert [s for s, _ in itertools.groupby(v.state for v in verdicts)] == [
        SlaState.BREACHED,
        SlaState.NO_DATA,
    ]


@pytest.mark.parametrize("window", [Window(runs=20), Window(seconds=1230)])
def test_older_runs_than_the_reach_never_matter(window):
    chance = random.Random(1)
    samples = samples_of(history(chance.choices("AAAAX", k=200)))
    objective = Objective(METRICS["success_rate"], 0.8, window, 10)
    count, back_s = reach([window])
    for n in range(40, 200):
        now_s = 60.0 * n
        needed = (
            samples[n - count : n]
            if count
            else [s for s in samples[:n] if s.ended_s >= now_s - back_s]
        )
        assert judge(Series(needed), objective, now_s) == judge(
            Series(samples[:n]), objective, now_s
        )


@pytest.mark.parametrize(("slow", "value", "breached"), [(2, 30.0, False), (3, 90.0, True)])
def test_the_95th_percentile_lets_one_run_in_twenty_be_slow(slow, value, breached):
    runs = history("A" * (40 - slow)) + history("A" * slow, duration_s=90.0)
    found = verdict(runs, Objective(METRICS["duration_p95_s"], 60.0, Window(runs=40)))
    assert (found.value, found.state is SlaState.BREACHED) == (value, breached)


def test_a_target_of_none_has_no_budget():
    found = verdict(history("A" * 19 + "C"), Objective(METRICS["collision_rate"], 0.0))
    assert (found.state, found.value, found.budget_used) == (SlaState.BREACHED, 0.05, None)
    assert (
        verdict(history("A" * 20), Objective(METRICS["collision_rate"], 0.0)).state is SlaState.OK
    )


@pytest.mark.parametrize("metric", ["collision_rate", "cost_per_run", "spl"])
def test_what_was_not_measured_is_not_ok(metric):
    runs = history("A" * 20, collisions=None, energy_wh=None, optimal=None)
    found = verdict(runs, Objective(METRICS[metric], 0.5))
    assert (found.state, found.value, found.runs) == (SlaState.NO_DATA, None, 0)


def test_two_currencies_make_no_cost():
    runs = history("A" * 10) + history("A" * 10, settings={"cost.currency": "€"})
    assert verdict(runs, Objective(METRICS["cost_per_run"], 1.0)).state is SlaState.NO_DATA


@pytest.mark.parametrize("model", ["measured", "costnav"])
def test_values_are_those_of_a_summary(model):
    chance = random.Random(2)
    runs = [
        make_run(
            chance.choice(["arrived", "arrived", "aborted", "preempted"]),
            impulse=chance.choice([None, None, 3.0]),
            optimal=chance.choice([None, 7.0, 9.0]),
            energy_wh=chance.choice([None, 0.4, 0.9]),
            settings={"cost.model": model, "run.deadline_s": chance.choice([10, 60])},
        )
        for _ in range(90)
    ]
    summary = summarise([run for run in runs if run.scored][-50:])
    figures = summary.metrics
    for metric in ("sla_compliance", "success_rate", "spl", "collision_rate", "cost_per_run"):
        assert verdict(runs, Objective(METRICS[metric], 0.5)).value == pytest.approx(
            figures[metric]
        )
