"""A robot's heartbeat history on its way to a monitor and a database."""

import shutil
import time
from functools import partial

import pytest

from navmetrics_ros.errors import RecordError
from navmetrics_ros.replication import outbox, sync
from navmetrics_ros.replication.inbox import receive_page
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.sqlite.forwarding import note_alive
from support.fleet import fill, history
from support.postgres import Postgres
from support.relay import relay
from support.uptime import Computer, uptime_of

DAY_S = 86400
NOW_S = DAY_S  # on the robot's time line
sql = Postgres.sql


@pytest.fixture
def robot(monkeypatch, db):
    monkeypatch.setattr(sync, "PAGE_STRETCHES", 2)
    monkeypatch.setattr(outbox, "_MONITOR_STRETCHES", 2)
    return Computer(monkeypatch, db, ago_s=NOW_S)


@pytest.fixture(params=["direct", "monitor", "both"])
def forward(request, robot, url, tmp_path):
    """Brings the database up to date, and gives its rows on the robot's time line."""
    on_robot, monitor = partial(robot.running, now=True), tmp_path / "fleet.db"

    def forward():
        if request.param != "monitor":
            with on_robot():
                sync.forward_once(robot.path, url)
        if request.param != "direct":
            relay(robot.path, monitor, on_robot=on_robot)
            sync.forward_once(monitor, url)
        rows = sql(url, "SELECT start_s, end_s FROM navmetrics.uptime ORDER BY 1")
        # A reading of a clock is late by as long as a busy computer takes.
        return [pytest.approx((a - robot.zero_s, b - robot.zero_s), abs=4) for a, b in rows]

    return forward


@pytest.mark.parametrize("off_s", [0, 3 * DAY_S, "1970"])
def test_a_robot_that_was_offline_catches_up_on_the_servers_clock(robot, forward, url, off_s):
    robot.off_s = 20 - robot.zero_s if off_s == "1970" else off_s
    robot.beat(0, 30)
    assert forward() == [(0, 60)]
    robot.beat(*range(60, 3001, 30), 4000, 5000, 6000)
    expected = [(0, 3030), (4000, 4030), (5000, 5030), (6000, 6030)]
    assert forward() == expected

    written = "SELECT xmin::text FROM navmetrics.uptime ORDER BY start_s"
    before = sql(url, written)
    robot.beat(6030)
    assert forward() == [*expected[:3], (6000, 6060)]
    assert sql(url, written)[:3] == before[:3]
    robot.off_s = 0
    robot.beat(6060)
    assert forward() == [*expected[:3], (6000, 6090)]


@pytest.mark.parametrize("first_off_s, then_off_s", [(0, -9000), (9000, 0), ("1970", "1970")])
def test_the_end_of_an_earlier_boot_keeps_to_its_start(robot, forward, first_off_s, then_off_s):
    robot.off_s = 20 - robot.zero_s if first_off_s == "1970" else first_off_s
    robot.beat(0, 30)
    forward()
    robot.beat(60, 90)
    robot.reboot(20000, -19980 - robot.zero_s if then_off_s == "1970" else then_off_s)
    robot.beat(20000)
    assert forward() == [(0, 120), (20000, 20030)]


def test_an_earlier_boot_is_never_placed_in_the_future_or_in_1970(robot, forward):
    robot.off_s = 20 - robot.zero_s
    robot.beat(0)
    robot.reboot(1000, off_s=3 * DAY_S)
    robot.beat(1000)
    robot.reboot(2000)
    robot.beat(2000)
    assert forward() == [(2000, 2030)]


def test_either_side_can_be_restored_from_a_backup(robot, db, forward, url, tmp_path):
    robot.beat(0, 30)
    shutil.copy(db, tmp_path / "backup")
    forward()
    sql(url, "CREATE TABLE navmetrics.old_senders AS TABLE navmetrics.senders")
    sql(url, "CREATE TABLE navmetrics.old_uptime AS TABLE navmetrics.uptime")
    robot.beat(60, 90, 1000)
    forward()
    for table in ("senders", "uptime"):
        restore = "TRUNCATE navmetrics.{0}; INSERT INTO navmetrics.{0} TABLE navmetrics.old_{0}"
        sql(url, restore.format(table))
    assert forward() == [(0, 120), (1000, 1030)]
    shutil.copy(tmp_path / "backup", db)
    robot.reboot(2000, off_s=-1900)
    robot.beat(2000)
    assert forward() == [(0, 120), (1000, 1030), (2000, 2030)]


def test_a_sync_without_an_evaluator_is_no_uptime(cli, db, url):
    cli("sync", fill(db, history("A")), url, "--once")
    assert uptime_of(url) is None


def test_a_monitor_that_hears_a_robot_only_adds_to_the_robots_own_history(db, tmp_path):
    monitor, now_s = tmp_path / "fleet.db", time.time()
    relay(fill(db, alive={"r1": 200}), monitor)
    with Store(monitor) as store:
        for ago_s in (160, 120, 0):
            note_alive(store, dict.fromkeys(("r1", "old"), now_s - ago_s), {})
    assert uptime_of(monitor, zero_s=now_s) == [pytest.approx((-200, -90), abs=4)]
    assert uptime_of(monitor, "old") is None


@pytest.mark.parametrize("stretch", [[1, 2], [1, "x", 3, True], [1, 2, -3, True], [-1, 2, 3, 1], 7])
def test_a_malformed_stretch_is_refused_with_its_page(db, tmp_path, stretch):
    page = relay(fill(db, alive={"r1": 0}), tmp_path / "fleet.db")[0]
    page["uptime"]["stretches"].append(stretch)
    with Store(tmp_path / "other.db", create=True) as store, pytest.raises(RecordError):
        receive_page(store, "r1", page)
    assert uptime_of(tmp_path / "other.db") is None


def test_it_follows_the_upgrade_of_the_database(cli, robot, db, url, first_release, add_roles):
    first_release("sync", "--init", url)
    as_role = add_roles()
    robot.beat(0, 30, 1000)
    cli("sync", db, as_role("r1"), "--once")
    assert robot.uptime(url) is None
    cli("sync", "--init", url)
    cli("sync", db, as_role("r1"), "--once")
    assert robot.uptime(as_role("viewer")) == [(0, 60), (1000, 1030)]
    assert robot.uptime(as_role("r2")) is None
