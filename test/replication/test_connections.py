"""More robots than the server has connections, directly and through PgBouncer."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from navmetrics_ros.errors import StoreError
from navmetrics_ros.replication import sync
from navmetrics_ros.store.postgres.database import Database
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.fleet import eventually, fill, get, history, serving
from support.locks import locked
from support.needs import need
from support.postgres import Postgres, pgbouncer_program
from support.runs import room
from support.uptime import uptime_of

RULES = "window: 1h\nmin_runs: 1\nrobot: {success_rate: 0.1}"
OURS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'navmetrics'"
SYNCED = "SELECT max(synced_s) FROM navmetrics.senders"
sql = Postgres.sql


@contextmanager
def syncing(urls, pace):
    """By its store's path, the URL of each sync."""
    stop = threading.Event()
    with ThreadPoolExecutor(len(urls)) as pool:
        syncs = [pool.submit(sync.keep_forwarding, *pair, pace, stop) for pair in urls.items()]
        try:
            yield
        finally:
            stop.set()
    for one in syncs:
        one.result()


def test_40_robots_share_15_connections_with_a_reader(cli, postgres, rules, tmp_path, monkeypatch):
    robots = [f"amr{number:02}" for number in range(40)]
    stores = {robot: fill(tmp_path / f"{robot}.db", history("A", robot)) for robot in robots}
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    with Postgres("fsync=off", "max_connections=15") as server:
        cli("sync", "--init", admin := server.url("postgres"))
        roles = [f"CREATE ROLE {r} LOGIN PASSWORD 'hunter2'" for r in (*robots, "viewer")]
        allow = [f"CALL navmetrics.allow_robot('{robot}', '{robot}')" for robot in robots]
        sql(admin, ";".join([*roles, *allow, "CALL navmetrics.allow_reader('viewer')"]))
        viewer = server.url("postgres", "viewer")
        urls = {path: server.url("postgres", robot) for robot, path in stores.items()}
        with syncing(urls, sync.Pace(0.5, 5.0)):
            eventually(lambda: len(load([viewer])) == 40)
            for robot, path in stores.items():
                fill(path, history("AX", robot), {robot: 0})
            eventually(lambda: len(load([viewer])) == 120)
            assert len(cli.json("sla", viewer, "--rules", rules(RULES))["robots"]) == 40
        assert sql(viewer, "SELECT count(DISTINCT robot) FROM navmetrics.uptime") == [(40,)]


def test_a_full_server_is_tried_again_within_a_bound(cli, db, url, postgres, add_roles):
    import psycopg2

    def refusals():
        return (postgres.folder / "log").read_text().count("too many connections")

    cli("sync", "--init", url)
    r1 = add_roles()("r1")
    sql(url, "ALTER ROLE r1 CONNECTION LIMIT 1")
    with ThreadPoolExecutor() as pool, closing(psycopg2.connect(r1)) as only:
        with pytest.raises(StoreError, match="too many connections"):
            Database(r1, wait_s=0.1)
        before = refusals()
        once = pool.submit(sync.forward_once, fill(db, history("AA")), r1)
        eventually(lambda: refusals() > before + 1)
        only.close()
        assert once.result().sent == 2


def test_an_idle_sync_has_no_connection_and_makes_none_until_there_is_news(db, url, monkeypatch):
    looks, news_mark = [], sync.forwarding.news_mark
    monkeypatch.setattr(sync.forwarding, "news_mark", lambda s: looks.append(1) or news_mark(s))
    sync.prepare(url)
    with syncing({fill(db, history("A")): url}, sync.Pace(0.02, 3600.0)):
        eventually(lambda: len(looks) > 1 and sql(url, OURS) == [(0,)])
        synced, count = sql(url, SYNCED), len(looks)
        with Store(db) as store:
            store.checkpoint("r1", history("A"))
        eventually(lambda: len(looks) > count + 3)
        assert sql(url, SYNCED) == synced != [(None,)]
        fill(db, history("X"))
        eventually(lambda: len(load([url])) == 2)
        fill(db, alive={"r1": 0})
        assert eventually(lambda: uptime_of(url))


@pytest.mark.parametrize("lock", ["read", "exclusive"])
def test_it_lets_go_of_the_server_when_its_store_is_locked(db, url, monkeypatch, lock):
    import psycopg2

    monkeypatch.setattr(sync, "_CONNECTED_LOCK_WAIT_S", 0.02)
    monkeypatch.setattr(sync, "_LOCK_WAIT_S", 120.0)
    sync.prepare(url)
    with ThreadPoolExecutor() as pool, closing(psycopg2.connect(url)) as other:
        other.cursor().execute("LOCK navmetrics.senders")
        once = pool.submit(sync.forward_once, fill(db, history("AA")), url)
        eventually(lambda: sql(url, f"{OURS} AND wait_event_type = 'Lock'") == [(1,)])
        with locked(db, lock):
            other.rollback()
            eventually(lambda: sql(url, OURS) == [(0,)])
            assert not once.done()
        assert once.result().sent == 2


@pytest.fixture
def pooled(cli, url, postgres, add_roles, monkeypatch):
    """Makes a role's URL. No transaction finds anything that an earlier one left in its session."""
    need(pgbouncer_program(), "needs PgBouncer")
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    passwords = dict.fromkeys(("admin", "r1", "r2", "viewer"), "hunter2")
    settings = ("max_db_connections = 2", "server_reset_query_always = 1")
    with postgres.pgbouncer(passwords, *settings) as as_role:
        cli("sync", "--init", as_role("admin"))
        add_roles()
        yield as_role


def test_every_command_works_through_pgbouncer(cli, db, pooled, rules, tmp_path):
    runs = history("X", age_s=7200) + history("AAX", map_id=room().id)
    cli("sync", fill(db, runs, {"r1": 0}, [room()]), pooled("r1"), "--once")
    cli("sync", fill(tmp_path / "r2.db", history("A", "r2")), pooled("r2"), "--once")
    owner, viewer = pooled("admin"), pooled("viewer")
    cli("exclude", owner, runs[-1].id, "--reason", "a test")
    cli("exclude", owner, "--since", "2020-01-01", "--until", "2020-01-02", "--reason", "a flood")
    assert cli.json("prune", owner, "--runs-before", "1h")["runs"] == 1
    assert cli.json("summary", viewer)["success_rate"] == 1
    assert cli.json("sla", viewer, "--rules", rules(RULES))["fleet"]["figures"]["runs"] == 3
    cli("export", viewer, "-o", copy := tmp_path / "copy.db")
    assert len(load([copy])) == 4 and uptime_of(viewer)
    with serving(viewer, "--rules", rules(RULES)) as page:
        assert eventually(lambda: '"r2"' in get(f"{page}status.json"))


def test_a_robot_cannot_read_or_write_anothers_rows_through_pgbouncer(cli, url, pooled, tmp_path):
    from psycopg2.errors import InsufficientPrivilege

    for robot in ("r1", "r2"):
        path = fill(tmp_path / f"{robot}.db", history("AA", robot), {robot: 0})
        cli("sync", path, pooled(robot), "--once")
    assert "cannot write robot 'r2'" in cli.error("sync", path, pooled("r1"), "--once")
    for table, change in (("runs", "scored = false"), ("uptime", "end_s = start_s")):
        assert set(sql(pooled("r1"), f"SELECT robot FROM navmetrics.{table}")) == {("r1",)}
        update = f"UPDATE navmetrics.{table} SET {change} WHERE robot = 'r2' RETURNING robot"
        assert sql(pooled("r1"), update) == []
        for statement in ("UPDATE navmetrics.{} SET robot = 'r2'", "DELETE FROM navmetrics.{}"):
            with pytest.raises(InsufficientPrivilege):
                sql(pooled("r1"), statement.format(table))
    for role in ("r1", "viewer"):
        with pytest.raises(InsufficientPrivilege):
            sql(pooled(role), "INSERT INTO navmetrics.uptime VALUES ('r2', 0, 1)")
    assert uptime_of(pooled("viewer"), "r2") == uptime_of(path, "r2")
