import math

import pytest

from navmetrics_ros.config import shipped
from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.sla.rules import Objective, Window, read_rules
from support.fleet import fill


def test_the_nearest_window_and_minimum_apply(rules):
    read = read_rules(
        rules("""
        window: 40 runs
        min_runs: 8
        silent_after: 2 minutes
        expected: [amr1, 007]
        robot:
          success_rate: 95 %
          duration_p95_s: {max: 2m, window: 1 week}
          collision_rate: [{max: 0.1}, {max: 0, window: 5, min_runs: 1}]
        fleet:
          window: 24h
          cost_per_run: {max: 1e-2}
        """)
    )
    assert read.robot.objectives == (
        Objective(METRICS["success_rate"], 0.95, Window(runs=40), 8),
        Objective(METRICS["duration_p95_s"], 120.0, Window(seconds=604800), 8),
        Objective(METRICS["collision_rate"], 0.1, Window(runs=40), 8),
        Objective(METRICS["collision_rate"], 0.0, Window(runs=5), 1),
    )
    assert read.fleet.objectives == (
        Objective(METRICS["cost_per_run"], 0.01, Window(seconds=86400), 8),
    )
    assert (read.silent_after_s, read.no_arrival_after_s) == (120, math.inf)
    assert read.expected == {"amr1", "007"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no objectives"),
        ("- spl", "`key: value` lines"),
        ("spl: 0.5", "put it under `robot:`"),
        ("robot: {sucess_rate: 0.9}", "the nearest is success_rate"),
        ("robot: {success_rate: 95}", "write 0.95 or 95%"),
        ("robot:\n  spl: 0,7", "decimal point"),
        ("robot: {spl: .nan}", "must be a number"),
        ("robot: {spl: -0.1}", "from 0 to 1"),
        ("robot: {spl: {max: 0.7}}", "as `min`"),
        ("robot: {spl: [0.5, 0.6]}", "two objectives"),
        ("robot: {spl: {min: 0.7, window: 0}}", "from 1 to 100000 runs"),
        ("robot: {spl: {min: 0.7, window: 3 months}}", "like `50 runs` or `24h`"),
        ("robot: {spl: {min: 0.7, window: 5, min_runs: 6}}", "from 1 to 5"),
        ("silent_after: 300", "such as 90s"),
        ("expected: {a: b}", "list of robots"),
        ("robot: {spl: 0.7", "not valid YAML"),
    ],
)
def test_a_mistake_is_one_line(cli, db, rules, text, message):
    assert message in cli.error("sla", fill(db), "--rules", rules(text))


def test_the_shipped_example_uses_every_objective():
    assert len(read_rules(shipped("sla", "example.yaml")).robot.objectives) == 6
