"""One line in the table of metrics reaches everything that shows or judges a figure."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.present.prometheus import exposition
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.sla.service import Snapshot
from navmetrics_ros.store.watched import WatchedSource
from support.fleet import fill, get, history, running

# A metric that is negative, and has no limits.
WITH_SLACK = """
import sys
from navmetrics_ros.core.metrics import HIGHER, METRICS, Metric, Unit
METRICS["slack_s"] = Metric("slack_s", "Slack", "Time to spare.", Unit.SECONDS, "slack",
                            better=HIGHER, value=lambda run: 20 - run.duration_s)
from navmetrics_ros.cli.main import main
sys.exit(main())
"""


def drives(label, duration_s, recoveries):
    return [
        run
        for late_s in (-1, 0, 1) * 4
        for run in history("A", label=label, duration_s=duration_s + late_s, recoveries=recoveries)
    ]


@pytest.fixture
def store(db):
    return fill(db, drives("before", 25.0, 0) + drives("after", 40.0, 2))


def test_duration_recoveries_and_speed_are_everywhere(cli, store, central, rules, tmp_path):
    source = central()
    speed = (10 / 39 + 10 / 40 + 10 / 41) / 3
    expected = {"duration_s": 40, "recoveries": 2, "speed_m_s": speed}
    summary = cli.json("summary", source, "--label", "after")
    assert {name: summary[name] for name in expected} == approx(expected)
    assert 39 < summary["intervals"]["duration_s"]["low"] < 40
    sides = ("compare", source, "--label-a", "before", "--label-b", "after")
    for rule in ("duration>39", "recoveries:worse", "speed.change<-30%"):
        found = cli.json(*sides, "--fail-if", rule, code=1)["measures"]
    assert {name: found[name]["verdict"] for name in expected} == dict.fromkeys(expected, "worse")
    text = "window: 12\nrobot: {duration_s: 1m, recoveries: 1.5, speed: 0.3}"
    status = cli.json("sla", source, "--label", "after", "--rules", rules(text), code=1)
    states = {o["metric"]: o["state"] for o in status["robots"][0]["objectives"]}
    assert states == {"duration_s": "ok", "recoveries": "breached", "speed_m_s": "breached"}
    with WatchedSource(source).open() as recent:
        series = exposition(Snapshot(Monitor(Rules()).refresh(recent))).decode()
    for name, value in (("duration_seconds", 32.5), ("recoveries", 1.0)):
        assert f'navmetrics_robot_{name}{{robot="r1"}} {value}' in series
    assert "navmetrics_fleet_speed_meters_per_second 0.32" in series
    cli("report", source, "-o", page := tmp_path / "r.html")
    for text in (page.read_text(), cli("summary", source), cli(*sides)):
        assert all(METRICS[name].title in text for name in expected)


def test_a_new_metric_costs_one_line_and_may_be_negative(store, rules, tmp_path):
    """The store was written without it."""
    command = (sys.executable, "-c", WITH_SLACK)

    def run(*args, code=0):
        done = subprocess.run([*command, *map(str, args)], capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout) if "--json" in args else done.stdout

    run("export", store, "-o", tmp_path / "summed.db")
    for source in (store, tmp_path / "summed.db"):
        slack = run("summary", source, "--json")["intervals"]["slack_s"]
        assert slack["low"] < slack["value"] == -12.5 < slack["high"] < 0
    sides = ("compare", store, "--label-a", "before", "--label-b", "after")
    gates = ("--fail-if", "slack<-19", "--fail-if", "slack.change<-250%", "--fail-if", "slack<-21")
    found = run(*sides, *gates, "--json", code=1)
    assert [gate["failed"] for gate in found["gates"]] == [True, True, False]
    assert (
        found["measures"]["slack_s"]["difference"],
        found["measures"]["slack_s"]["verdict"],
    ) == (-15, "worse")
    assert re.search(
        r"slack .*\n.* -12.5 s", run("sla", store, "--rules", rules("robot: {slack: -30}"))
    )
    assert "breached" in run("sla", store, "--rules", rules("robot: {slack_s: -10}"), code=1)
    run("report", store, "-o", page := tmp_path / "r.html")
    assert page.read_text().count("Slack") >= 5  # headline, trend, two groupings, runs
    with running(*command, "fleet", store, "--port", 0, stdout=subprocess.PIPE) as process:
        site = re.search(r"http://\S+", process.stdout.readline())[0]
        assert "navmetrics_fleet_slack_seconds -12.5" in get(site + "metrics")
        assert "Slack" in get(site) and "Slack, s" in get(site + "robot?name=r1")


def test_the_manual_lists_every_metric():
    page = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text(encoding="utf-8")
    for metric in METRICS.values():
        assert re.search(rf"\| `{metric.name}` \| `{metric.word}`.*`{metric.series}` \|", page)
