"""The monitor reads stored terms in place of records, and finds the same."""

import json
import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import read_rules
from navmetrics_ros.store import records
from navmetrics_ros.store.watched import WatchedSource
from support.fleet import fill, history
from support.postgres import Postgres
from support.runs import RUNNING_PRICES

RULES = """
window: 12
min_runs: 5
robot: {success_rate: 0.7, spl: 0.6, p95: 80, cost_per_run: 0.1, wh_per_km: 60}
fleet: {window: 40, on_time: 0.7, collision_rate: {max: 0.1, window: 9h}}
"""


def edit(source, sql):
    if isinstance(source, str):
        Postgres.sql(source, f"SET search_path = navmetrics; {sql}")
    else:
        with closing(sqlite3.connect(source)) as file, file:
            file.execute(sql)


def status_of(source, path):
    with WatchedSource(source).open() as recent:
        status = Monitor(read_rules(path)).refresh(recent).to_dict()
    return json.loads(json.dumps([status["fleet"], *status["robots"]]))


@pytest.fixture
def parsed(monkeypatch):
    """The ids of the records that were read."""
    seen, parse = [], records.run_from_dict
    monkeypatch.setattr(records, "run_from_dict", lambda d: seen.append(d["id"]) or parse(d))
    return seen


def test_terms_give_what_records_give(cli, db, central, rules, parsed):
    chance, runs = random.Random(6), []
    for number in range(90):
        runs += history(
            chance.choices("AAAXCP", k=2),
            chance.choice("abc"),
            age_s=300.0 * number,
            job=chance.choice([None, f"job{number}"]),
            duration_s=chance.choice([1.0, chance.uniform(10, 100)]),
            energy_wh=chance.choice([None, 1.0, chance.random()]),
            settings=chance.choice([{}, RUNNING_PRICES]),
        )
    fill(db, runs)
    source = central()
    parsed.clear()
    from_terms = status_of(source, rules(RULES))
    assert parsed and set(parsed) <= {run.id for run in runs if run.job and not run.scored}
    cli("exclude", source, next(run.id for run in runs if run.job), "--reason", "a test")
    with_exclusion = status_of(source, rules(RULES))
    assert with_exclusion != from_terms
    edit(source, "DELETE FROM shapes")
    parsed.clear()
    assert status_of(source, rules(RULES)) == with_exclusion
    assert len(set(parsed)) > 100


def test_a_window_is_full_beyond_an_excluded_span(cli, db, central, rules):
    runs = history("X" * 10 + "A" * 50 + "X" * 200)
    fill(db, runs)
    source, path = central(), rules("robot: {success_rate: 0.5}\nfleet: {window: 55}")
    monitor = Monitor(read_rules(path))

    def figures():
        with WatchedSource(source).open() as recent:
            status = monitor.refresh(recent)
        both = status.robots[0].standing.figures, status.fleet.figures
        return [(each.runs, each.values["success_rate"]) for each in both]

    assert figures() == [(50, 0), (55, 0)]
    span = ("--since", runs[60].started_at.isoformat(), "--until", "2100-01-01")
    cli("exclude", source, *span, "--reason", "a flood")
    assert figures() == [(50, 1), (55, 50 / 55)]


def test_terms_that_do_not_fit_their_shape_are_not_used(cli, db, url, rules):
    runs = [replace(run, duration_s=10.0 + n) for n, run in enumerate(history("AAX" * 4))]
    cli("sync", fill(db, runs), url, "--once")
    before = status_of(url, rules(RULES))
    for run, terms in zip(
        runs, ("NULL", "'{}'", "terms[2:]", "terms[2:] || '{NULL}'"), strict=False
    ):
        edit(url, f"UPDATE runs SET terms = {terms} WHERE id = '{run.id}'")
    assert status_of(url, rules(RULES)) == before
