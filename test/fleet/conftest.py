import importlib.util

import pytest

from support.needs import need
from support.postgres import Postgres, binaries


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
