import importlib.util
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

# The checkout, and the tests' own packages. Humble's pytest 6.2 has no `pythonpath` setting.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parent))

from navmetrics_ros.cli.main import main
from support import standins
from support.first_release import FirstRelease
from support.graph import Graph, need_ros
from support.needs import need
from support.postgres import Postgres, binaries

ROOT = Path(__file__).resolve().parent.parent
_SLOW = re.compile(r"test/(ros|nav2|gazebo)/|test_outages")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="collect all, and run a sample")
    parser.addoption("--no-browser", action="store_true", help="leave out what needs Chromium")


def pytest_collection_modifyitems(config, items):
    if config.getoption("no_browser"):
        config.hook.pytest_deselected(items=[i for i in items if "browser" in i.fixturenames])
        items[:] = [item for item in items if "browser" not in item.fixturenames]
    if config.getoption("quick"):
        # Tests on a ROS graph take long, so one file's stands for them all.
        fast = [i for i in items if not _SLOW.search(i.nodeid) or "test_evaluator.py" in i.nodeid]
        firsts = set({item.nodeid.partition("::")[0]: item for item in reversed(fast)}.values())
        config.hook.pytest_deselected(items=[item for item in items if item not in firsts])
        items[:] = [item for item in items if item in firsts]


@pytest.fixture(scope="session")
def public_data():
    """The folder of public recordings and maps, which is not part of this repository."""
    folder = Path(os.environ.get("NAVMETRICS_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("no public data: set NAVMETRICS_DATA to its folder")
    return folder


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "xdg"))


class Cli:
    """The `navmetrics` command, in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *args, code=0):
        """Its standard output, once the exit code is as expected."""
        result = main([str(arg) for arg in args])
        self.out, self.err = self._capsys.readouterr()
        assert result == code, self.err
        return self.out

    def json(self, *args, code=0):
        return json.loads(self(*args, "--json", code=code))

    def error(self, *args):
        """The one line with which it refuses."""
        self(*args, code=2)
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture
def graph(tmp_path):
    """A ROS graph of this test's own."""
    need_ros(nav2_msgs=standins.available())
    with Graph(tmp_path) as own:
        yield own


@pytest.fixture(scope="session")
def postgres():
    need(binaries() and importlib.util.find_spec("psycopg2"), "needs PostgreSQL and psycopg2")
    with Postgres("fsync=off") as server:  # the tests kill processes, never the computer
        yield server


@pytest.fixture
def url(postgres):
    """An empty database."""
    url = postgres.url("postgres")
    postgres.sql(url, "DROP SCHEMA IF EXISTS navmetrics CASCADE")
    return url


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright keeps an event loop running, so it ends with each file of tests."""
    need(importlib.util.find_spec("playwright"), "needs the Python package playwright")
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def rules(tmp_path):
    def write(text):
        path = tmp_path / "rules.yaml"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture(params=["store", "postgres"])
def central(request, cli, db):
    """Gives the SOURCE that holds the runs of `db`: itself, or a database brought up to date."""
    if request.param == "store":
        return lambda: db
    url = request.getfixturevalue("url")
    return lambda: cli("sync", db, url, "--once") and url


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return FirstRelease(tmp_path_factory.mktemp("first_release"))


@pytest.fixture
def add_roles(url, postgres, monkeypatch):
    """Makes r1 and r2 robots and viewer a reader, and returns what gives a role's URL."""

    def add():
        for role in ("r1", "r2", "viewer"):
            create = f"CREATE ROLE {role} LOGIN PASSWORD 'hunter2'"
            postgres.sql(url, f"DROP ROLE IF EXISTS {role}; {create}")
        postgres.sql(url, "CALL navmetrics.allow_robot('r1', 'r1')")
        postgres.sql(url, "CALL navmetrics.allow_robot('r2', 'r2')")
        postgres.sql(url, "CALL navmetrics.allow_reader('viewer')")
        monkeypatch.setenv("PGPASSWORD", "hunter2")
        return lambda role: postgres.url("postgres", role)

    return add
