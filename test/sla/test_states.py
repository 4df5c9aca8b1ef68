"""Objectives, judged on runs in memory."""

import itertools
import math
import random
from bisect import bisect_right
from dataclasses import replace

import numpy as np
import pytest

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.cost import models
from navmetrics_ros.core.metrics import METRICS, summed
from navmetrics_ros.core.terms import tally_of
from navmetrics_ros.sla import stretches
from navmetrics_ros.sla.objectives import SlaState, judge
from navmetrics_ros.sla.rules import Objective, Window
from navmetrics_ros.sla.window_runs import Numbering, WindowRun, WindowRuns
from navmetrics_ros.sla.windows import Series, figure_of, reach
from support.fleet import history
from support.runs import RUNNING_PRICES, make_run

SUCCESS = Objective(METRICS["success_rate"], 0.8, Window(runs=20), 10)


NUMBERING = Numbering()


def samples_of(runs, times_s=None):
    """By default one a minute, from time 0."""
    times_s = times_s or [60.0 * number for number in range(len(runs))]
    return WindowRuns.of(list(map(WindowRun.of, runs, times_s)), NUMBERING)


def judged(samples, objective, now_s=0.0):
    return judge(Series([samples], NUMBERING), [objective], now_s)[0][0]


def verdict(runs, objective):
    return judged(samples_of(runs), objective, 60.0 * len(runs))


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
    verdicts = [judged(samples[:n], SUCCESS) for n in range(20, len(samples))]
    assert len(list(itertools.groupby(v.value < 0.8 for v in verdicts))) > 15
    assert {v.state for v in verdicts} == {SlaState.BREACHED}
    assert all(v.held == (v.value >= 0.8) for v in verdicts)


def test_a_breach_clears_step_by_step():
    samples = samples_of(history("A" * 14 + "X" * 6 + "A" * 25))
    states = [judged(samples[:n], SUCCESS).state for n in range(20, len(samples))]
    assert [state for state, _ in itertools.groupby(states)] == [SlaState.BREACHED, SlaState.OK]
    assert states.index(SlaState.OK) == 18  # when 2 failures are left: half of the budget


def test_runs_leaving_a_time_window_do_not_make_it_flap():
    objective = Objective(METRICS["success_rate"], 0.5, Window(seconds=2400), 10)
    samples = samples_of(history("AX" * 20))
    verdicts = [judged(samples, objective, 2400.0 + 30 * step) for step in range(90)]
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
        needed = samples[:n].newest(count, now_s - back_s)
        assert len(needed) < 35
        assert judged(needed, objective, now_s) == judged(samples[:n], objective, now_s)


def plain_state(ends_s, arrived, objective, now_s):
    """The rules of docs/sla.md for a success rate, a run at a time, going back from now."""
    window, high = objective.window, len(ends_s)
    low = bisect_right(ends_s, now_s - window.seconds)
    worst, cleared = SlaState.NO_DATA, False
    for _ in range(1 + (window.runs // 2 if window.runs else 1000)):
        inside = arrived[max(0, high - window.runs) if window.runs else low : high]
        if 2 * len(inside) < objective.min_runs:
            break
        if len(inside) >= objective.min_runs:
            used, rate = (
                round(part.count(False) / len(part) / (1 - objective.target), 9)
                for part in (inside, inside[-max(5, math.ceil(len(inside) / 4)) :])
            )
            cleared |= used <= 0.5
            if used > 1 and not cleared:
                return SlaState.BREACHED
            if used >= 0.9 or rate >= 2:
                worst = SlaState.AT_RISK
            worst = SlaState.OK if worst is SlaState.NO_DATA else worst
            if used <= 0.5 and rate < 1:
                break
        came_s = ends_s[high - 1]
        left_s = ends_s[low - 1] + window.seconds if low and window.seconds else -math.inf
        if window.seconds and max(came_s, left_s) <= now_s - window.seconds / 2:
            break
        low, high = (low, high - 1) if came_s > left_s else (low - 1, high)
    return worst


@pytest.mark.parametrize("window", [Window(runs=20), Window(seconds=1200)])
def test_many_robots_at_once_get_the_states_of_the_plain_rules(window):
    chance, objective = random.Random(4), replace(SUCCESS, window=window)
    kinds, robots = {True: make_run(), False: make_run("aborted")}, []
    for _ in range(300):
        share, count = chance.uniform(0.6, 1), chance.randrange(80)
        ends_s = sorted(60.0 * chance.randrange(chance.choice([45, 60])) for _ in range(count))
        robots.append((ends_s, [chance.random() < share for _ in ends_s]))
    parts = [samples_of([kinds[each] for each in arrived], ends_s) for ends_s, arrived in robots]
    found = [verdict for (verdict,) in judge(Series(parts, NUMBERING), [objective], 3600.0)]
    assert [v.state for v in found] == [plain_state(*robot, objective, 3600.0) for robot in robots]
    assert {(v.state, v.held) for v in found} >= {(state, False) for state in SlaState} | {
        (SlaState.AT_RISK, True),
        (SlaState.BREACHED, True),
    }


def test_one_robots_absurd_value_does_not_touch_anothers():
    objective = Objective(METRICS["duration_s"], 40.0, Window(runs=20))
    sane = samples_of(history("A" * 20, duration_s=30.1))
    absurd = samples_of([replace(run, duration_s=1e30) for run in history("A" * 20)])
    both = judge(Series([absurd, sane], NUMBERING), [objective], 0.0)
    assert (both[0][0].value, both[1][0]) == (pytest.approx(1e30), judged(sane, objective))


def test_the_figures_of_stretches_are_those_of_tallies():
    assert list(stretches.MODELS) == list(models.MODELS)
    chance, runs = random.Random(5), []
    for model, prices in itertools.product(models.MODELS, ({}, RUNNING_PRICES)):
        for _ in range(25):
            odd = chance.choice([{}] * 9 + [{"cost.currency": "€"}, {"cost.model": "measured"}])
            unknown = ("energy_wh", "collisions", "optimal", "duration_s", "path_length_m")
            fields = {name: None for name in unknown if chance.random() < 0.2}
            if "collisions" not in fields and chance.random() < 0.3:
                fields |= chance.choice([{"impulse": chance.uniform(1, 300)}, {"collisions": 1}])
            settings = {"cost.model": model} | prices | odd
            runs.append(
                make_run(chance.choice(["arrived", "aborted"]), settings=settings, **fields)
            )
    pairs = [(low, low + size) for size in (0, 1, 2, 3, 13) for low in range(len(runs) - size)]
    each = stretches.Stretches(Series([samples_of(runs)], NUMBERING), *np.array(pairs).T)
    tallies = [tally_of(runs[low:high]) for low, high in pairs]
    for metric in summed():
        expected = np.array([figure_of(metric, tally) for tally in tallies], float)
        np.testing.assert_allclose(each.figures(metric), expected, 1e-9, 1e-12, err_msg=metric.name)
        assert each.runs(metric).tolist() == [metric.runs(tally) for tally in tallies]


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
