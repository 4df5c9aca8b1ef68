"""The evaluator under kills, bad disks, rivals and bad input."""

import json
import math
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
import threading
import time

import pytest
from pytest import approx

from navmetrics_ros import load_runs, summarise
from navmetrics_ros.store.sqlite import Store
from support.fake_nav2 import Robot, heard, path_of, pose_stamped
from support.graph import STRAIGHT, need_ros, qos, until
from support.needs import need

# Forks a fresh evaluator whenever the last one dies, which saves importing it a hundred times.
RESPAWNER = """
    import os, sys
    from navmetrics_ros.ros.evaluator import run_evaluator
    while True:
        if (pid := os.fork()) == 0:
            run_evaluator([], {"store.path": sys.argv[1], "reference.sources": "straight"})
            os._exit(0)
        os.write(1, b"pid %d\\n" % pid)  # one write, so the line is never read in part
        if not os.WIFSIGNALED(os.waitpid(pid, 0)[1]):
            break
"""


def test_sigkill_at_100_random_moments_loses_no_published_run(graph):
    from std_msgs.msg import Empty

    listener, robot, done = graph.listen(), Robot(graph, speed_up=2), threading.Event()

    def work():
        while not done.is_set():
            robot.starts.publish(pose_stamped(robot.position))
            robot.step()
            robot.stops.publish(Empty())

    respawner = graph.start(sys.executable, "-c", textwrap.dedent(RESPAWNER), graph.store)
    worker, rng = threading.Thread(target=work, daemon=True), random.Random(8)
    worker.start()

    def pids():
        return [int(line[4:]) for line in respawner.output.splitlines() if line.startswith("pid ")]

    for kill in range(100):
        until(lambda kill=kill: len(pids()) > kill, "the next evaluator")
        if kill % 2:  # the rest die while starting up and recovering
            logged = respawner.output.count(": arrived")
            until(lambda n=logged: respawner.output.count(": arrived") > n, "it to save runs")
        time.sleep(rng.uniform(0, 0.25))  # the random moment
        os.kill(pids()[kill], signal.SIGKILL)
    until(lambda: respawner.output.rpartition("pid ")[2].count(": arrived") and len(pids()) > 100)
    done.set()
    worker.join()
    os.kill(pids()[100], signal.SIGINT)
    respawner.wait()

    stored = load_runs(graph.store)
    assert len(listener.runs) > 50
    assert {run["id"] for run in listener.runs} <= {run.id for run in stored}
    with Store(graph.store) as store:
        assert store.query("PRAGMA integrity_check") == [("ok",)]
        tally = store.tally(stored[0].robot, "default")
    assert tally.counts("outcome") == summarise(stored).outcomes


@pytest.fixture
def disk(tmp_path):
    """A real file system of 2 MB."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder]
    mounted = shutil.which("mount") and subprocess.run(mount, capture_output=True).returncode == 0
    need(mounted, "mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("fault", ["full", "read-only", "read-only, with no store yet"])
def test_a_bad_disk_holds_back_only_the_runs_and_they_are_written_later(disk, graph, fault):
    path = disk / "runs.db"
    if fault == "read-only":
        Store(path, create=True).close()
    if fault != "full":
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    graph.evaluator({**STRAIGHT, "store.path": path})
    listener = graph.listen()
    robot = Robot(graph).ready(listener)
    if fault == "full":
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(3 << 20))
    robot.trip((1, 0))
    robot.trip((1, 1), (2, 1), (2, 0))
    until(lambda: listener.floats("spl")[-1:] == [approx(2 / 3)], "the scores to go on")
    assert listener.diagnostic("store", "value='2'").level == b"\x02"
    assert listener.records == []

    if fault == "full":
        (disk / "filler").unlink()
    else:
        subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    listener.run(1)
    listener.diagnostic("store", "saving")
    assert [run.spl for run in load_runs(path)] == approx([1, 1 / 3])
    assert listener.summaries[-1]["runs"] == 2


def test_two_nodes_on_one_store(graph, cli):
    names = ("/a", "/b")
    for name in names:
        graph.evaluator(STRAIGHT, namespace=name, ready=False)
    listeners = [graph.listen(name) for name in names]
    robots = [Robot(graph, name) for name in names]
    for robot, listener in zip(robots, listeners, strict=True):
        until(lambda listener=listener: listener.summaries)
        heard(robot.odom, robot.starts, robot.stops)
    for _ in range(15):
        for robot in robots:
            robot.start((0, 0))
        for robot in robots:
            robot.stop()
    until(lambda: [listener.summaries[-1]["runs"] for listener in listeners] == [15, 15])
    until(lambda: [len(listener.runs) for listener in listeners] == [15, 15])
    assert cli.json("summary", graph.store)["runs"] == 30


def test_a_store_from_a_newer_version_is_refused_and_untouched(graph):
    Store(graph.store, create=True).close()
    sqlite3.connect(graph.store).execute("PRAGMA user_version = 99").connection.close()
    before = graph.store.read_bytes()
    node = graph.evaluator(ready=False)
    assert node.wait() == 2
    (line,) = node.output.splitlines()
    assert "from a newer navmetrics" in line
    assert graph.store.read_bytes() == before


def test_sensors_that_die_and_come_back_mid_run(graph):
    from nav_msgs.msg import Odometry
    from std_msgs.msg import Bool

    graph.evaluator(STRAIGHT)
    listener, robot = graph.listen(), Robot(graph)
    bumper = robot.publisher(Bool, "bumper")
    heard(bumper)
    robot.ready(listener).start((4, 0))
    robot.drive((1, 0))
    graph.node.destroy_publisher(robot.odom)
    graph.node.destroy_publisher(bumper)
    listener.diagnostic("odom", "lost its publisher")
    listener.diagnostic("contact", "lost its publisher")
    robot.time_s, robot.position = robot.time_s + 10, (3.0, 0.0)
    robot.odom = robot.publisher(Odometry, "odom", qos(200))
    heard(robot.odom)
    driven = listener.floats("current/path_length")
    until(lambda: robot.step() or driven[-1:] == [approx(3)], "odometry to be heard again")
    robot.publisher(Bool, "bumper")
    listener.diagnostic("contact", "listening")
    robot.drive((4, 0))
    robot.stop()
    run = listener.run(0)
    assert (run["path_length_m"], run["mean_power_w"]) == approx((4, 48))
    assert run["collisions"] is None
    assert "odometry was silent for 10 s" in str(run["warnings"])


def test_nan_infinity_and_absurd_values_in_every_input(graph):
    need_ros(nav2_msgs=True)
    from geometry_msgs.msg import PoseStamped, TransformStamped, WrenchStamped
    from nav_msgs.msg import OccupancyGrid, Odometry, Path
    from sensor_msgs.msg import BatteryState
    from std_msgs.msg import String
    from tf2_msgs.msg import TFMessage

    node = graph.evaluator({"reference.sources": "[map, straight]", "robot.mass_kg": 5})
    listener, robot = graph.listen(), Robot(graph)
    kinds = {"tf": TFMessage, "plan": Path, "goal_pose": PoseStamped, "contact": WrenchStamped}
    out = {name: robot.publisher(kind, name) for name, kind in kinds.items()}
    out["map"] = robot.publisher(OccupancyGrid, "map", qos(1, latched=True))
    out["context"] = robot.publisher(String, "navmetrics/context")
    heard(*out.values())
    robot.ready(listener)
    for bad in (math.nan, math.inf, -math.inf, 3e38):
        robot.start((bad, 0))
        robot.stop()
    robot.start((2, 0))
    robot.drive((1, 0))
    for bad in (math.nan, math.inf, -math.inf, 3e38):
        odometry, link, wrench = Odometry(), TransformStamped(child_frame_id="x"), WrenchStamped()
        odometry.pose.pose.position.x = odometry.twist.twist.linear.x = bad
        link.transform.translation.x = link.transform.rotation.w = wrench.wrench.force.x = bad
        grid = OccupancyGrid()
        grid.info.resolution, grid.info.width, grid.info.height = bad, 4_000_000_000, 9
        robot.odom.publish(odometry)
        robot.battery.publish(BatteryState(voltage=bad, current=bad, charge=bad, percentage=bad))
        out["tf"].publish(TFMessage(transforms=[link]))
        out["plan"].publish(path_of([(0, 0), (bad, bad)]))
        out["goal_pose"].publish(pose_stamped((bad, bad)))
        out["contact"].publish(wrench)
        out["map"].publish(grid)
        out["context"].publish(String(data=json.dumps({"fee": bad, "extra": {"x": bad}})))
        robot.wait(0.1)
    robot.drive((2, 0))
    robot.stop()
    run = listener.run(4)
    assert (run["outcome"], run["collisions"], run["odom_dropped"]) == ("arrived", 0, 4)
    assert (run["path_length_m"], run["spl"], run["mean_power_w"]) == approx((2, 1, 48))
    assert "NaN" not in json.dumps([listener.records, listener.summaries])
    assert node.stop() == 0
