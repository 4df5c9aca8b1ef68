"""The evaluator's own SLA state."""

import socket
import subprocess
import sys
from contextlib import closing

import pytest

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.robot_watch import RobotWatch
from navmetrics_ros.store.sqlite import Store
from support.fleet import eventually, fill, get, history
from support.postgres import free_port


def test_diagnostics_and_metrics_follow_this_robots_runs(db, rules):
    port = free_port()
    path = rules("min_runs: 5\nrobot: {success_rate: 0.7}\nfleet: {spl: 0.99}")
    settings = Settings().updated({"sla.rules_file": str(path), "metrics.port": port})
    fill(db, history("X" * 9, "other") + history("AA", age_s=9000), alive={"r1": 9000})
    with Store(db) as store, closing(RobotWatch(settings, db, "r1")) as watch:
        assert watch.status()[:2] == (0, "not enough data: 2 of 5 runs")
        runs = store.save(history("AXX"))
        watch.update(summarise(runs), runs)
        eventually(lambda: watch.status()[0] == 2)
        assert watch.status()[1].startswith("breached: Success rate 60.0% (target ≥ 70.0%")
        text = get(f"http://127.0.0.1:{port}/metrics")
    assert 'navmetrics_robot_success_ratio{robot="r1"} 0.6\n' in text
    assert 'navmetrics_tally_runs{label="default",outcome="aborted",robot="r1"} 2.0' in text
    assert "other" not in text and "fleet" not in text


def test_time_alone_raises_no_arrival(db, rules):
    settings = Settings().updated({"sla.rules_file": str(rules("no_arrival_after: 1s"))})
    with closing(RobotWatch(settings, fill(db, history("A")), "r1")) as watch:
        eventually(lambda: watch.status()[1].startswith("breached: no arrival for"))


def test_a_busy_port_is_an_error(db):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings().updated({"metrics.port": taken.getsockname()[1]})
        with pytest.raises(NavmetricsError, match="in use"):
            RobotWatch(settings, db, "r1")


def test_it_loads_no_heavy_package():
    """The evaluator's engine has loaded numpy already."""
    code = "import sys, navmetrics_ros.present.robot_watch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "jinja2", "psycopg2"} & set(loaded)
