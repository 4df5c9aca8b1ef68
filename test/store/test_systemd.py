"""The shipped units, and their commands on a robot that has this package in a colcon workspace."""

import configparser
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from navmetrics_ros.config import shipped
from navmetrics_ros.store.sources import load
from support.fleet import fill
from support.graph import Process, until
from support.needs import need
from support.runs import make_run

ROOT = Path(__file__).resolve().parents[2]
SYSTEMD_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def test_systemd_accepts_the_units():
    need(shutil.which("systemd-analyze"), "needs systemd-analyze")
    units = list(shipped("systemd").iterdir())
    result = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (len(units), result.returncode) == (3, 0), result.stderr
    assert "navmetrics" not in result.stderr


@pytest.fixture
def home(tmp_path):
    colcon = shutil.which("colcon", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    need(colcon, "needs colcon")
    ignore = shutil.ignore_patterns(".*", "test", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, tmp_path / "ros2_ws" / "src" / "navmetrics_ros", ignore=ignore)
    subprocess.run([colcon, "build"], cwd=tmp_path / "ros2_ws", check=True, capture_output=True)
    return tmp_path


def start(unit, home, url=""):
    """The unit's command, with no more of an environment than systemd gives it."""
    parser = configparser.ConfigParser()
    parser.read_string(shipped("systemd", unit).read_text().replace("\\\n", " "))
    line = parser["Service"]["ExecStart"]
    assert "$" not in line  # which systemd would expand
    line = line.replace("postgresql://amr7@db.example.com/fleet?sslmode=verify-full", url)
    return Process(shlex.split(line), home / f"{unit}.log", {"HOME": home, "PATH": SYSTEMD_PATH})


def test_the_units_forward_and_then_prune_the_default_store(url, home, cli):
    db = home / ".local" / "share" / "navmetrics" / "runs.db"
    db.parent.mkdir(parents=True)
    began = {f"{days} d": datetime.now(timezone.utc) - timedelta(days) for days in (400, 1)}
    fill(db, [replace(make_run("arrived", id=name), started_at=at) for name, at in began.items()])
    cli("sync", "--init", url)
    sync = start("navmetrics-sync.service", home, url)
    try:
        until(lambda: cli.json("summary", url)["runs"] == 2, lambda: sync.output)
    finally:
        sync.stop(signal.SIGTERM)
    prune = start("navmetrics-prune.service", home)
    assert prune.wait() == 0, prune.output
    assert [run.id for run in load([db])] == ["1 d"]
