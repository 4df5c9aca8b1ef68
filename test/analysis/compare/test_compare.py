import random
from dataclasses import replace
from datetime import timedelta

import pytest

from navmetrics_ros.analysis.compare import comparison, gates
from navmetrics_ros.analysis.compare.changes import Verdict
from navmetrics_ros.analysis.compare.transfer import mmrv, srcc
from navmetrics_ros.analysis.run_table import RunTable
from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.cost.lines import ALWAYS
from navmetrics_ros.core.metrics import METRICS
from support.mixed_runs import mixed_runs
from support.runs import EPOCH, make_run

SIM = [0.787, 0.857, 0.710, 0.567, 0.027, 0.170]
REAL = [0.907, 0.853, 0.920, 0.760, 0.133, 0.293]


def compare(a, b, **options):
    return comparison.compare(RunTable.of(a), RunTable.of(b), **options)


def course(n=10, ending="arrived", **fields):
    return [make_run(ending, scenario=f"s{i}", **fields) for i in range(n)]


def verdicts(found):
    return {key: change.verdict for key, change in scores(found).items()}


def scores(found):
    """Without the measures that explain a run, which these runs lack."""
    return {key: change for key, change in found.measures.items() if not METRICS[key].diagnostic}


def test_srcc_and_mmrv_match_simpler_env():
    found = srcc(SIM, REAL)
    assert found.value == pytest.approx(0.975434, abs=1e-6)
    assert (found.low, found.high) == pytest.approx((0.7864, 0.9974), abs=1e-4)  # Fisher's z
    assert mmrv(SIM, REAL) == pytest.approx(0.031333, abs=1e-6)


def test_srcc_at_its_edges():
    assert srcc(SIM[:2], REAL[:2]) is None
    assert srcc([0.1 + 0.2, 0.3, 0.3], REAL[:3]) is None
    three = srcc(SIM[:3], REAL[:3])
    assert (three.low, three.high) == (-1, 1)
    assert srcc(SIM, SIM).low == pytest.approx(1)


def test_mmrv_takes_the_real_side_as_the_truth_in_either_order():
    sim, real = (
        [
            make_run(label=str(i), path_length_m=10 / score, simulated=scores is SIM)
            for i, score in enumerate(scores)
        ]
        for scores in (SIM, REAL)
    )
    for found in (compare(sim, real), compare(real, sim)):
        assert found.mmrv["spl"] == pytest.approx(0.031333, abs=1e-6)
        assert found.srcc["success_rate"] is None


def test_each_measure_has_its_own_direction():
    slow = course(path_length_m=12.5, duration_s=40.0, energy_wh=0.4)
    found = compare(course(), slow)
    assert found.paired
    assert found.measures["spl"].difference == pytest.approx(-0.2)
    assert verdicts(found) == {
        "spl": Verdict.WORSE,
        "success_rate": Verdict.UNCLEAR,
        "collision_rate": Verdict.UNCLEAR,
        "sla_compliance": Verdict.UNCLEAR,
        "duration_s": Verdict.WORSE,
        "speed_m_s": Verdict.WORSE,
        "recoveries": Verdict.UNKNOWN,
        "energy_wh": Verdict.BETTER,
        "cost_per_run": Verdict.BETTER,
        "profit_per_run": Verdict.SAME,  # by 0.00002 of a fee of 3.49
        "barn_score": Verdict.UNKNOWN,
    }
    assert compare(course(), course(impulse=5.0)).measures["collision_rate"].verdict == "worse"


def test_giving_up_early_is_neither_fast_nor_simply_cheap():
    found = compare(course(), course(ending="aborted", duration_s=1.0, energy_wh=0.01))
    assert found.measures["duration_s"].verdict is Verdict.UNKNOWN
    assert found.measures["energy_wh"].words == "not comparable (B arrives less often)"
    assert any("arrives less often" in warning for warning in found.warnings)


def test_a_side_against_itself_shows_no_difference_in_any_order():
    runs = course(7, path_length_m=11.0) + course(3, "aborted") + course(9, impulse=3.0)
    runs = [replace(run, recoveries=1, settings={"cost.top_speed_m_s": 1}) for run in runs]
    for change in scores(compare(runs, runs[::-1])).values():
        assert change.verdict in (Verdict.SAME, Verdict.UNCLEAR)
        assert change.difference == 0
        assert not change.most_different


def test_each_scenario_counts_once_however_often_it_ran():
    a = course(2) + [make_run(scenario="s0") for _ in range(50)]
    b = [make_run(scenario="s0"), make_run("aborted", scenario="s1"), make_run(scenario="new")]
    found = compare(a, b)
    assert found.measures["success_rate"].difference == -0.5
    assert [pair.scenario for pair in found.measures["spl"].most_different] == ["s1"]
    assert "0 runs of A and 1 of B have no partner" in found.warnings[0]


def test_one_scenario_repeated_is_enough():
    a, b = ([make_run(end, scenario="door") for _ in range(10)] for end in ("arrived", "aborted"))
    assert compare(a, b).measures["success_rate"].verdict is Verdict.WORSE


@pytest.mark.parametrize("pair", [True, False])
def test_another_mix_of_labels_is_no_change(pair):
    good, bad = course(20, label="good"), course(20, "aborted", label="bad")
    a, b = good * 5 + bad, good + bad * 5 + course(20, label="new")
    found = compare(a, b, pair=pair)
    assert found.measures["success_rate"].difference == 0
    assert "left out: new" in found.warnings[0]


def test_a_few_stray_scenarios_do_not_discard_the_other_runs():
    a, b = (course(1) + [make_run() for _ in range(9)] for _ in "ab")
    found = compare(a, b)
    assert (found.paired, found.measures["spl"].runs_a) == (False, 10)


def test_unknown_values_are_estimated_as_a_summary_does():
    a = [make_run(path_length_m=20.0), make_run(optimal=None), make_run(impulse=10.0)]
    a.append(make_run(collisions=1))
    found, summary = compare(a, course(4), pair=False).measures, summarise(a)
    assert found["spl"].a == summary.spl == 0.25
    assert found["cost_per_run"].a == pytest.approx(summary.measured.cost_per_run)


def failed(rule, found):
    return gates.check(gates.parse_gate(rule), found, lambda _: found).failed


@pytest.mark.parametrize("pair", [True, False])
def test_a_hit_counts_where_its_runs_energy_is_unknown(pair):
    hit = [make_run(scenario=f"s{i}", impulse=20.0, energy_wh=None) for i in range(5, 10)]
    b = course(5) + hit
    found = compare(course(), b, pair=pair)
    assert found.measures["cost_per_run"].b == pytest.approx(0.0001 + 20 * 0.11589 / 2)
    assert failed("cost>0.5", found)


def test_a_gate_on_cost_sees_the_lines_that_only_b_has():
    found = compare(course(collisions=None), course(impulse=10.0))
    assert found.measures["cost_per_run"].difference == 0
    assert failed("cost>1.15", found) and not failed("cost>1.16", found)


@pytest.mark.parametrize("seed", range(5))
def test_every_mean_is_the_summarys(seed):
    a, b = (
        [replace(run, label="x") for run in mixed_runs(80, s, **{"cost.top_speed_m_s": 1})]
        for s in (seed, seed + 10)
    )
    found, summary = compare(a, b).measures, summarise(b).metrics
    assert {name: change.b for name, change in found.items()} == pytest.approx(
        {name: summary[name] for name in found}
    )


def test_a_shorter_path_in_the_same_time_is_slower_and_no_regression():
    found = compare(course(path_length_m=12.0), course())
    assert failed("speed:worse", found) and not failed("worse", found)


def test_a_side_with_no_bumper_does_not_look_cheaper():
    found = compare(course(impulse=50.0), course(collisions=None))
    assert found.measures["collision_rate"].verdict is Verdict.UNKNOWN
    assert found.measures["cost_per_run"].difference == 0
    assert any("leaves out maintenance" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"lengths_m": {"plan": 10.0}}, "reference sources (A: map; B: plan)"),
        ({"pose_source": "truth"}, "pose sources (A: odom; B: truth)"),
        ({"settings": {"cost.fee": 5}}, "prices: cost.fee (A: 3.49; B: 5)"),
        ({"settings": {"run.timeout_s": 90}}, "timeouts: run.timeout_s (A: 600; B: 90)"),
        ({"robot_setup": {"radius_m": {"value": 0.35}}}, "optimal length (A: 0.22; B: 0.35)"),
        ({"tags": {"site": "south"}}, "differ in site (A: north; B: south)"),
        ({"map_id": "yard"}, "differ in map (A: hall; B: yard)"),
        ({"robot": "r2"}, "differ in robots (A: r1; B: r2)"),
        ({"started_at": EPOCH + timedelta(days=7)}, "period (A: 2026-03-01; B: 2026-03-08)"),
        ({"goal": (9.0, 9.0)}, "another goal on each side: s0"),
    ],
)
def test_sides_that_were_not_scored_alike_are_named(fields, words):
    usual = {"pose_source": "odom", "goal": (1.0, 1.0), "map_id": "hall", "started_at": EPOCH}
    usual |= {"tags": {"site": "north"}, "robot_setup": {"radius_m": {"value": 0.22}}}
    assert not compare(course(**usual), course(**usual, settings={"cost.fee": 3.49})).warnings
    (warning,) = compare(course(**usual), course(**usual | fields)).warnings
    assert words in warning


def test_a_side_with_no_running_prices_does_not_look_cheaper():
    priced = {"settings": {"cost.upkeep_per_hour": 3.6}}
    found = compare(course(**priced), course())
    assert (found.measures["cost_per_run"].difference, found.cost_lines) == (0, list(ALWAYS))
    assert any("leaves out upkeep" in warning for warning in found.warnings)
    slower = compare(course(**priced), course(duration_s=40.0, **priced))
    assert slower.measures["cost_per_run"].difference == pytest.approx(0.01)
    assert (slower.cost_lines[-1], slower.warnings) == ("upkeep", ())


def test_two_currencies_are_not_compared():
    found = compare(course(), course(settings={"cost.currency": "EUR"}))
    assert found.measures["cost_per_run"].difference is None


def test_equal_robots_get_a_verdict_or_fail_the_gate_no_more_often_than_stated():
    chance = random.Random(5)
    pool = [
        make_run(
            "arrived" if chance.random() < 0.85 else "aborted",
            impulse=chance.expovariate(0.1) if chance.random() < 0.1 else None,
            optimal=10.0 if chance.random() < 0.5 else None,
            path_length_m=chance.uniform(10, 14),
            duration_s=chance.lognormvariate(3, 0.5),
            energy_wh=chance.uniform(0.3, 0.7),
        )
        for _ in range(500)
    ]
    trials, called, alarms = 400, [], 0
    for _ in range(trials):
        a, b = ([replace(chance.choice(pool), scenario=f"s{i}") for i in range(15)] for _ in "ab")
        found = compare(a, b)
        called += [
            key for key, verdict in verdicts(found).items() if verdict in ("better", "worse")
        ]
        again = lambda level, a=a, b=b: compare(a, b, confidence=level)  # noqa: E731
        alarms += gates.check(gates.parse_gate("worse"), found, again).failed
    assert called
    assert max(map(called.count, called)) <= 0.05 * trials
    assert alarms <= 0.05 * trials
