"""What a store makes of a robot's heartbeats."""

import pytest

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.store import buffered, threaded
from navmetrics_ros.store.buffered import BufferedStore
from navmetrics_ros.store.side_file import side_files
from navmetrics_ros.store.sqlite import Store
from support.fleet import fill, history
from support.graph import until
from support.locks import locked
from support.uptime import Computer, uptime_of

DAY_S = 86400


@pytest.fixture
def robot(monkeypatch, db):
    monkeypatch.setattr(threaded, "LOCK_WAIT_S", 0.02)
    monkeypatch.setattr(buffered, "_RETRY_S", 0.02)
    return Computer(monkeypatch, db, ago_s=10 * DAY_S)


def rows(path):
    with Store(path) as store:
        return store.value("SELECT count(*) FROM stretches")


def node_on(path):
    return BufferedStore(Settings().updated({"store.path": str(path)}), "r1")


def poll(robot, node, times_s):
    for robot.at_s in times_s:
        node.poll()


def test_a_late_beat_makes_no_hole_and_a_silence_is_covered_for_30_s(robot, db):
    robot.beat(0, 30.2, 61, 120, 150, 211, 241)
    assert (robot.uptime(), rows(db)) == ([(0, 180), (211, 271)], 2)


@pytest.mark.parametrize("off_s", [45, -45, 3 * DAY_S, -3 * DAY_S, "1970"])
def test_setting_the_clock_moves_this_boots_beats_and_no_others(robot, db, off_s):
    robot.beat(0, 30)
    robot.reboot(1000, -robot.zero_s - 980 if off_s == "1970" else off_s)
    robot.beat(1000, 1030, 1200)
    robot.off_s = 0
    robot.beat(1230)
    assert (robot.uptime(), rows(db)) == ([(0, 60), (1000, 1060), (1200, 1260)], 3)


def test_a_clock_that_resumes_where_it_stopped_does_not_join_two_boots(robot):
    robot.beat(0, 30)
    robot.reboot(9000, off_s=40 - 9000)
    robot.beat(9000)
    robot.off_s = 0
    robot.beat(9030)
    assert robot.uptime() == [(0, 60), (9000, 9060)]


def test_a_clock_that_is_never_set_does_not_begin_the_history(robot):
    robot.off_s = 20 - robot.zero_s
    robot.beat(0, 30)
    assert robot.uptime() is None
    robot.reboot(1000)
    robot.beat(1000)
    robot.reboot(2000, off_s=-200 * DAY_S)  # the date on which its system was built
    robot.beat(2000)
    assert robot.uptime() == [(1000, 1030)]


def test_a_suspended_node_is_down(robot, db):
    with robot.running():
        node = node_on(db)
        poll(robot, node, [*range(0, 100, 7), *range(500, 540, 7)])
        until(lambda: node.poll() or (rows(db) == 2 and robot.uptime()[-1] == (500, 565)))
        node.close()
    assert (robot.uptime(), rows(db)) == ([(0, 100), (500, 565)], 2)


@pytest.mark.parametrize("end", ["lock ends", "node stops", "robot reboots"])
def test_a_robot_that_works_through_a_lock_was_up(robot, db, end):
    expected = [(0, 650)] if end == "lock ends" else [(0, 650), (2000, 2030)]
    with robot.running():
        node = node_on(db)
        until(lambda: node.poll() or node.scores)
        with locked(db, "write"):
            poll(robot, node, range(0, 310, 31))
            robot.off_s = 0 if end == "robot reboots" else DAY_S
            poll(robot, node, range(310, 621, 31))
            robot.off_s = 0
            until(lambda: node.poll() or side_files(db))
            if end != "lock ends":
                node.close()
                assert robot.uptime() == [(0, 650)]
        if end != "lock ends":
            robot.at_s = 2000
            if end == "robot reboots":
                robot.reboot(2000)
            node = node_on(db)
        until(lambda: node.poll() or (not side_files(db) and robot.uptime() == expected))
        node.close()
    assert (robot.uptime(), rows(db)) == (expected, len(expected))


def test_spans_are_added_once_and_outlive_the_runs(cli, db):
    assert uptime_of(fill(db, history("A"))) is None
    for end_s in (300, 300, 400, 350):
        with Store(db) as store:
            store.add_uptime("r1", [(200, end_s), (0, 60), (50, 100)])
    assert cli.json("prune", db, "--runs-before", "0s", "--standalone")["runs"] == 1
    assert (uptime_of(db), rows(db)) == ([(0, 100), (200, 400)], 2)
