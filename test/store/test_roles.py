"""The roles and the TLS of docs/fleet.md."""

import shutil
import subprocess

import pytest

from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import Rules, Scope
from navmetrics_ros.store.sources import load
from support.fleet import eventually, fill, history
from support.needs import need
from support.postgres import Postgres

sql = Postgres.sql


@pytest.fixture
def as_role(cli, url, add_roles):
    cli("sync", "--init", url)
    return add_roles()


def test_a_robot_writes_only_its_own_rows(cli, db, url, as_role, tmp_path):
    from psycopg2.errors import InsufficientPrivilege

    theirs = history("AA", "r2")
    cli("sync", fill(tmp_path / "r2.db", theirs), as_role("r2"), "--once")
    fill(db, history("XXX", "r1") + history("X", "r2") + history("X", "r1", id=theirs[0].id))
    assert "cannot write robot 'r2'" in cli.error("sync", db, as_role("r1"), "--once")
    for statement in (
        "INSERT INTO navmetrics.runs (id, robot, store_id, revision, label, scored) "
        "VALUES ('new', 'r2', '', 1, '', true)",
        "INSERT INTO navmetrics.senders (robot, store_id) VALUES ('r2', '')",
        "UPDATE navmetrics.runs SET robot = 'r2'",
        "UPDATE navmetrics.runs SET excluded = 'unlucky'",
        "DELETE FROM navmetrics.runs",
        "UPDATE navmetrics.meta SET format = 9",
        "CALL navmetrics.allow_robot(current_user, 'r2')",
    ):
        with pytest.raises(InsufficientPrivilege):
            sql(as_role("r1"), statement)
    change = "UPDATE navmetrics.runs SET scored = false WHERE robot = 'r2' RETURNING id"
    assert sql(as_role("r1"), change) == []
    assert {run.robot for run in load([as_role("r1")])} == {"r1"}
    assert [run for run in load([url]) if run.robot == "r2"] == theirs
    # The run that was denied is not lost: it goes once the role may write it.
    assert cli.json("sync", db, url, "--once")["sent"] == 1


def test_a_reader_reads_all_and_changes_nothing(cli, db, url, as_role, rules):
    runs = history("AA", "r1") + history("A", "r2")
    cli("sync", fill(db, runs), url, "--once")
    status = cli.json("sla", as_role("viewer"), "--rules", rules("robot: {spl: 0.5}"))
    assert status["fleet"]["figures"]["runs"] == cli.json("summary", as_role("viewer"))["runs"] == 3
    assert "permission denied" in cli.error("exclude", as_role("viewer"), runs[0].id, "--undo")
    assert "permission denied" in cli.error("sync", db, as_role("viewer"), "--once")


def test_the_password_comes_from_the_environment(cli, db, as_role, monkeypatch, tmp_path):
    monkeypatch.setenv("PGPASSWORD", "letmein")
    line = cli.error("sync", fill(db, history("A")), as_role("r1"), "--once")
    assert "authentication failed" in line and "letmein" not in line
    passfile = tmp_path / "pgpass"
    passfile.write_text("*:*:*:*:hunter2\n")
    passfile.chmod(0o600)
    monkeypatch.delenv("PGPASSWORD")
    monkeypatch.setenv("PGPASSFILE", str(passfile))
    assert cli.json("sync", db, as_role("r1"), "--once")["sent"] == 1
    assert b"hunter2" not in db.read_bytes()


def test_tls_settings_pass_through(cli, db, url, postgres, monkeypatch):
    need(shutil.which("openssl"), "needs openssl")
    assert "SSL" in cli.error("sync", fill(db, history("A")), f"{url}?sslmode=require", "--once")
    data = postgres.folder / "data"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=127.0.0.1 -keyout server.key"
    subprocess.run(
        [*request.split(), "-out", "server.crt"], cwd=data, check=True, capture_output=True
    )
    shutil.chown(data / "server.key", data.owner())
    sql(url, "ALTER SYSTEM SET ssl = on")
    sql(url, "SELECT pg_reload_conf()")
    eventually(lambda: sql(url, "SHOW ssl") == [("on",)])
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    assert "certificate" in cli.error("sync", db, url, "--once")
    assert cli.json("sync", db, f"{url}?sslrootcert={data}/server.crt", "--once")["sent"] == 1


def test_a_readers_refresh_touches_only_the_windows(cli, db, url, as_role):
    from navmetrics_ros.store.postgres.database import Database
    from navmetrics_ros.store.postgres.recent import PostgresRecentRuns

    cli("sync", fill(db, history("A" * 1000, every_s=3600)), url, "--once")
    counts = (
        "SELECT pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid) "
        "FROM pg_class WHERE relname LIKE 'runs%%'"
    )
    with Database(as_role("viewer")) as database:
        touched = []

        def counted(statement, values=None):
            with database.transaction() as cursor:
                cursor.execute(counts)
                before = sum(count for (count,) in cursor)
                cursor.execute(statement, values)
                rows = cursor.fetchall()
                cursor.execute(counts)
                touched.append(sum(count for (count,) in cursor) - before)
            return rows

        database.query = counted
        status = Monitor(Rules(fleet=Scope())).refresh(PostgresRecentRuns(database))
    assert status.fleet.figures.runs == 50
    assert 75 <= max(touched) < 500
