"""A gate is green only where the runs say so."""

import random
from functools import cache

import pytest

from navmetrics_ros.analysis.compare import gates
from navmetrics_ros.analysis.compare.changes import Verdict
from navmetrics_ros.analysis.compare.comparison import compare
from navmetrics_ros.analysis.compare.margins import Margins
from navmetrics_ros.analysis.run_table import RunTable
from support.runs import make_run

GAVE_UP = {"duration_s": 2.0, "path_length_m": 0.5, "energy_wh": 0.01}


def course(n, *, fail=0, slower=1.0, repeats=1, first=0, **fields):
    """Scenario i takes 20 + i seconds. The first `fail` of them are given up at once."""
    return [
        make_run("aborted", scenario=f"s{i}", **GAVE_UP)
        if i < fail
        else make_run(scenario=f"s{i}", duration_s=(20 + i) * slower, **fields)
        for i in range(first, n)
        for _ in range(repeats)
    ]


def judged(a, b, rule="worse", **options):
    tables = RunTable.of(a), RunTable.of(b)
    at = cache(lambda confidence: compare(*tables, confidence=confidence, **options))
    return gates.check(gates.parse_gate(rule), at(0.95), at), at(0.95).measures


def result(*args, **options):
    return judged(*args, **options)[0].result


@pytest.mark.parametrize("pair", [True, False])
@pytest.mark.parametrize("n", [1, 2, 5, 6, 7, 8, 20])
def test_losing_every_goal_never_passes_and_equal_sides_always_do(n, pair):
    for rule in ("worse", "success:worse"):
        assert result(course(n), course(n), rule, pair=pair) == "passed"
        assert result(course(n, fail=n), course(n), rule, pair=pair) == "passed"
        found = result(course(n), course(n, fail=n), rule, pair=pair)
        assert found == "failed" if n >= 8 else found != "passed"
        assert found == "undecided" or n > 2


@pytest.mark.parametrize("n", range(1, 13))
def test_a_fifth_slower_in_every_scenario_never_passes(n):
    assert result(course(n), course(n, slower=1.2)) != "passed"


def test_five_pairs_can_never_fail_and_say_so():
    gate, _ = judged(course(5), course(5, fail=1), "success:worse")
    assert (gate.result, gate.failed) == ("undecided", False)
    assert "so few runs can never show it" in gate.reason


def test_repeats_of_few_scenarios_that_all_got_slower_do_not_pass():
    a = course(3, repeats=10)
    b = [
        make_run(scenario=f"s{i}", duration_s=seconds)
        for i, seconds in enumerate((21, 26, 40))
        for _ in range(10)
    ]
    assert result(a, b) == "undecided"


def test_one_scenario_that_now_always_fails_does_not_pass():
    assert result(course(20, repeats=10), course(20, fail=1, repeats=10)) == "undecided"


@pytest.mark.parametrize(
    ("n", "fail", "expected"),
    [(50, 1, "passed"), (20, 5, "undecided"), (50, 6, "undecided"), (50, 10, "failed")],
)
def test_lost_goals_pass_only_where_they_are_few(n, fail, expected):
    assert result(course(n), course(n, fail=fail)) == expected


@pytest.mark.parametrize("rule", ["worse", "spl:worse", "success<90%"])
@pytest.mark.parametrize("pair", [True, False])
@pytest.mark.parametrize(("lost", "expected"), [(2, "passed"), (3, "undecided"), (18, "undecided")])
def test_over_a_tenth_of_the_scenarios_may_not_be_missing(rule, pair, lost, expected):
    gate, _ = judged(course(20), course(20, first=lost), rule, pair=pair)
    assert gate.result == expected
    assert (f"{lost} of A's 20 scenarios are missing" in gate.reason) == (expected == "undecided")


def test_missing_scenarios_of_other_kinds():
    unscored = [make_run("interrupted", scenario=f"s{i}") for i in range(5)]
    assert result(course(20), unscored + course(20, first=5)) == "undecided"
    assert result(course(10), course(20)) == "passed"
    assert result(course(20), course(20, first=5, slower=1.5)) == "failed"
    renamed = [make_run(scenario=f"new{i}", duration_s=20.0 + i) for i in range(20)]
    assert result(course(20), renamed) == "undecided"
    assert result(course(20), renamed, pair=False) == "passed"


def test_a_bumper_that_went_silent_does_not_pass():
    gate, _ = judged(course(20), course(20, collisions=None))
    assert (gate.result, gate.reason) == ("undecided", "collisions: A has a figure, and B has none")
    assert result(course(20, collisions=None), course(20)) == "passed"
    gate, _ = judged(course(20), course(8) + course(20, first=8, collisions=None))
    assert gate.reason == "collisions: it is known in 40% of B's runs, against A's 100%"


@pytest.mark.parametrize("pair", [True, False])
@pytest.mark.parametrize(("n", "fail"), [(10, 4), (15, 6), (40, 16), (200, 6)])
def test_giving_up_is_never_better(n, fail, pair):
    thrifty = course(n, fail=fail, energy_wh=0.5 if n > 100 else 0.45)
    gate, measures = judged(course(n), thrifty, pair=pair)
    assert [name for name, change in measures.items() if change.verdict == "better"] == []
    assert gate.result != "passed" or n > 100


def test_nor_is_arriving_worse_for_the_energy_that_it_takes():
    gate, measures = judged(course(30, fail=12), course(30))
    assert gate.result == "passed"
    assert measures["energy_wh"].words == "not comparable (A arrives less often)"
    assert result(course(30, fail=12), course(30, energy_wh=0.6)) == "failed"


def test_a_real_saving_stands_beside_one_more_failure():
    _, measures = judged(course(50), course(50, fail=1, energy_wh=0.4))
    assert measures["energy_wh"].verdict is Verdict.BETTER


@pytest.mark.parametrize(
    ("slower", "margins", "expected"),
    [
        (1.002, [], "passed"),
        (1.02, [], "failed"),
        (1.002, ["0"], "failed"),
        (1.02, ["5%"], "passed"),
        (1.02, ["time=1"], "passed"),
        (1.02, ["5%", "Time = 0.5"], "failed"),
    ],
)
def test_a_margin_says_what_is_too_small_to_matter(slower, margins, expected):
    gate, measures = judged(course(20), course(20, slower=slower), margins=Margins.parse(margins))
    assert gate.result == expected
    assert measures["duration_s"].verdict == {"passed": "no change", "failed": "worse"}[expected]


def test_a_tiny_slowdown_on_few_runs_passes_too():
    assert result(course(5), course(5, slower=1.002)) == "passed"


def noisy(chance, n, **fields):
    return [
        make_run(
            "arrived" if chance.random() < 0.9 else "aborted",
            path_length_m=chance.uniform(10, 12),
            duration_s=chance.gauss(30, 3),
            energy_wh=chance.gauss(0.5, 0.05),
            **{name: make(i) for name, make in fields.items()},
        )
        for i in range(n)
    ]


def test_thousands_of_runs_give_a_bound():
    chance = random.Random(1)
    gate, measures = judged(noisy(chance, 4000), noisy(chance, 4000))
    assert gate.result == "passed"
    assert "too few runs to tell" not in [change.verdict for change in measures.values()]
    spl = measures["spl"]
    # Its standard deviation is 0.277, so 1.96 · 0.277 · √(2 / 4000) either way.
    assert (spl.high - spl.low) / 2 == pytest.approx(0.0121, abs=0.0005)
    stated = float(spl.words.removeprefix("no change beyond ±"))
    assert spl.bound <= stated < spl.bound + 0.001


def test_equal_noisy_robots_nearly_always_pass():
    chance = random.Random(2)
    sides = [noisy(chance, 20, scenario="s{}".format) for _ in range(200)]
    results = [result(a, b) for a, b in zip(sides[::2], sides[1::2], strict=True)]
    assert results.count("passed") >= 92


def test_a_few_slow_robots_are_a_few_cases_however_many_runs_they_drove():
    chance, alarms = random.Random(3), 0

    def fleet(name):
        paces = [chance.gauss(30, 3) for _ in range(5)]
        return [
            make_run(robot=f"{name}{i % 5}", duration_s=chance.gauss(paces[i % 5], 1))
            for i in range(100)
        ]

    for _ in range(40):
        alarms += judged(fleet("a"), fleet("b"))[1]["duration_s"].is_shown
    assert alarms <= 5  # as 200 independent runs, about 27 of the 40 would differ


@pytest.mark.parametrize("n", [20, 100])
def test_a_few_new_collisions_beside_none_do_not_pass(n):
    def hitting(hits):
        return course(hits, impulse=5.0) + course(n, first=hits)

    assert result(course(n), hitting(1)) == "passed"
    assert result(course(n), hitting(3)) == "undecided"


def test_a_few_scenarios_that_take_four_times_as_long_do_not_pass():
    assert result(course(20), course(4, slower=4) + course(20, first=4)) == "undecided"


def test_runs_that_were_cut_off_or_lost_their_scenario_do_not_pass():
    for lost in (make_run("interrupted", scenario="s0"), make_run("aborted")):
        assert result(course(20), course(20) + [lost] * 10) == "undecided"
        assert result(course(20) + [lost] * 9, course(20) + [lost] * 10) == "passed"
        assert result(course(20), [*course(20), lost]) == "passed"


def test_a_label_that_b_lacks_does_not_pass():
    dwb, mppi = course(20, label="dwb"), course(20, label="mppi")
    gate, _ = judged(dwb + mppi, dwb)
    assert (gate.result, gate.reason) == (
        "undecided",
        "1 of A's 2 labels are missing from B (mppi)",
    )
    assert result(dwb, dwb + mppi) == "passed"


def test_a_limit_sees_the_runs_of_b_that_have_no_partner():
    b = course(10) + course(20, first=10, impulse=5.0)
    assert judged(course(10), b, "success<90%")[0].reason == "Success rate: B's value is 50%"
    assert result(course(10), b, "collisions>0") == "failed"


def test_no_recoveries_on_either_side_is_no_change():
    none = course(10, recoveries=0)
    assert result(none, none, "recoveries.change>10%") == "passed"


def test_five_equal_but_noisy_scenarios_mostly_pass():
    chance = random.Random(4)

    def side():
        return [
            make_run(
                scenario=f"s{i}",
                duration_s=chance.gauss(30, 1),
                path_length_m=chance.gauss(11, 0.3),
                energy_wh=chance.gauss(0.5, 0.02),
            )
            for i in range(5)
        ]

    assert [result(side(), side()) for _ in range(60)].count("passed") >= 48
