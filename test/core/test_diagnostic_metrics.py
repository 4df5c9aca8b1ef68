"""The figures that explain a run, in everything that shows or judges a metric."""

import random
import re

from pytest import approx

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.core.terms import packed_terms
from navmetrics_ros.present.prometheus import exposition
from navmetrics_ros.present.text import runs_text
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.sla.service import Snapshot
from navmetrics_ros.store.watched import WatchedSource
from support.explained import event, explained_run
from support.fleet import fill
from support.runs import make_run

DIAGNOSTIC = [metric for metric in METRICS.values() if metric.diagnostic]
EXPECTED = {
    **{"time_efficiency": 2 / 3, "events_per_run": 2, "near_misses_per_run": 1},
    **{"min_clearance_m": 0.4, "heading_change_rad": 3, "jerk_m_s3": 0.5},
    **{"localisation_jump_m": 0.02, "scan_fit": 0.9, "ideal_s": 20, "detour_s": 4, "slow_s": 1},
    **{"turning_s": 1, "stopped_s": 4, "recovery_s": 0, "unexplained_s": 0},
}


def test_each_is_in_summary_compare_gates_rules_and_prometheus(cli, db, central, rules):
    events = event("stop", lost_s=4.0), event("near_miss")
    fill(db, [explained_run(*events, label=label) for label in "ab" * 10])
    source = central()
    assert set(EXPECTED) == {metric.name for metric in DIAGNOSTIC}
    summary = cli.json("summary", source)
    assert {name: summary[name] for name in EXPECTED} == approx(EXPECTED)
    gates = [f"--fail-if={m.word}>{EXPECTED[m.name] + 0.01}" for m in DIAGNOSTIC]
    gates += [f"--fail-if={m.name}<{EXPECTED[m.name] + 0.01}" for m in DIAGNOSTIC]
    found = cli.json("compare", source, "--label-a", "a", "--label-b", "b", *gates, code=1)
    assert [gate["failed"] for gate in found["gates"]] == [False] * 15 + [True] * 15
    targets = ", ".join(f"{m.word}: {EXPECTED[m.name] + 0.01}" for m in DIAGNOSTIC)
    status = cli.json("sla", source, "--rules", rules(f"robot: {{{targets}}}"), code=1)
    objectives = status["robots"][0]["objectives"]
    assert {o["metric"]: o["value"] for o in objectives} == approx(EXPECTED)
    breached = {o["metric"] for o in objectives if o["state"] == "breached"}
    assert breached == {"time_efficiency", "min_clearance_m", "scan_fit"}
    with WatchedSource(source).open() as recent:
        text = exposition(Snapshot(Monitor(Rules()).refresh(recent))).decode()
    series = dict(re.findall(r'^navmetrics_robot_(\w+)\{robot="r1"\} (.*)', text, re.M))
    assert {m.name: float(series[m.series]) for m in DIAGNOSTIC} == approx(EXPECTED)


def test_older_runs_add_no_row_and_move_no_figure(cli, db):
    old = [make_run(ending, label=label) for ending in ("arrived", "aborted") for label in "ab"]
    fill(db, old)
    summary = cli.json("summary", db)
    assert {summary[name] for name in (*EXPECTED, "time_split_s")} == {None}
    for text in (cli("summary", db), cli("compare", db, "--label-a", "a", "--label-b", "b")):
        assert not [metric.title for metric in DIAGNOSTIC if metric.title in text]
    assert "Id" not in runs_text(old)
    mixed = summarise([*old, explained_run(event("stop"), event("near_miss"))]).metrics
    assert {name: mixed[name] for name in EXPECTED} == approx(EXPECTED)


def test_near_misses_are_unknown_without_clearance():
    metrics = summarise([explained_run(min_clearance_m=None)]).metrics
    assert (metrics["events_per_run"], metrics["near_misses_per_run"]) == (0, None)


def test_an_arrival_with_no_ideal_time_does_not_pull_time_efficiency_down():
    runs = [explained_run(), explained_run(optimal=None), explained_run(ending="aborted")]
    assert summarise(runs).metrics["time_efficiency"] == approx(2 / 3 * 2 / 3)


def test_the_mean_split_adds_up_to_the_mean_duration_of_the_same_runs(cli, db):
    runs = [explained_run(), explained_run(optimal=None, stopped=10.0, recovery=None)]
    runs += [explained_run(ending="aborted", recovery=15.0), explained_run(ending="preempted")]
    summary = cli.json("summary", fill(db, [*runs, make_run(duration_s=500.0)]))
    assert (summary["time_split_runs"], summary["time_split_duration_s"]) == (3, approx(37))
    assert sum(summary["time_split_s"].values()) == approx((30 + 36 + 45) / 3)
    assert summary["time_split_s"]["unexplained"] == approx(24 / 3)
    assert (summary["ideal_s"], summary["recovery_s"]) == (20, 7.5)
    assert re.search(r"Stopped +6.0 +16.2%\n.*\n.*\nDuration +37.0", cli("summary", db))
    assert "ideal in 1, detour in 1, recovery in 1" in cli.out


def test_the_table_of_runs_has_each_split_and_id():
    text = runs_text([explained_run(event("stop"), id="0123456789abcdef" * 2, recovery=None)])
    assert text.splitlines()[-1].split() == (
        ["1", "01234567", "30.0", "20.0", "4.0", "1.0", "1.0", "4.0", "unknown", "1"]
    )


def test_worse_does_not_look_at_them_unless_they_are_named(cli, db):
    before = [explained_run(label="a") for _ in range(10)]
    after = [explained_run(event("weave"), label="b", min_clearance_m=0.2) for _ in range(10)]
    sides = ("compare", fill(db, before + after), "--label-a", "a", "--label-b", "b")
    cli(*sides, "--fail-if", "worse")
    cli(*sides, "--fail-if", "clearance:worse", code=1)


def test_intervals(cli, db):
    fill(db, [explained_run(stopped=2.0 + 4 * (n % 2)) for n in range(100)])
    found = cli.json("summary", db)["intervals"]
    half = 1.984 * 2.01 / 10  # Student's t, for a deviation of 2
    assert (found["stopped_s"]["low"], found["stopped_s"]["high"]) == approx(
        (4 - half, 4 + half), abs=0.05
    )
    # A hundred arrivals do not rule out that 3.7 % fail.
    efficiency = found["time_efficiency"]
    assert efficiency["low"] == approx(efficiency["value"] * 0.963, abs=0.001)


def test_zeros_in_them_make_no_new_shape_of_terms():
    rng = random.Random(0)
    runs = [
        explained_run(
            *[event("near_miss")] * rng.randrange(3),
            recovery=rng.choice([0.0, 2.5]),
            stopped=rng.choice([0.0, 3.25]),
            localisation_jump_m=rng.choice([0.0, 0.1]),
            energy_wh=0.7,
        )
        for _ in range(100)
    ]
    assert len({packed_terms(run)[0] for run in runs}) == 1
