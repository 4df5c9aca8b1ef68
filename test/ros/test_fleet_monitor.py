"""The node `fleet_monitor` over DDS, with real evaluators and with a publisher of bad runs."""

import importlib.util
import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from navmetrics_ros.core.record import run_to_dict, run_to_json
from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.scoring import score
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.fleet import NAVMETRICS, by_robot, eventually, fill, get, history, running
from support.graph import own_domain
from support.later_release import later_record, plant
from support.needs import need
from support.postgres import free_port
from support.runs import room
from support.uptime import uptime_of

SCRIPT = Path(__file__).parents[2] / "scripts" / "fleet_monitor"
DAY_S = 86400


class Graph:
    def __init__(self, stack, node, folder):
        self._stack, self.node, self.folder = stack, node, folder
        self.store = folder / "fleet.db"
        self._status = {"robots": []}
        self.listen("String", "status", lambda m: setattr(self, "_status", json.loads(m.data)))

    def listen(self, kind, name, callback):
        import std_msgs.msg

        from navmetrics_ros.ros.outputs import latched

        message = getattr(std_msgs.msg, kind)
        self.node.create_subscription(message, f"/navmetrics/fleet/{name}", callback, latched())

    def until(self, condition):
        """Wait until the condition holds for the monitor's robots, by name."""
        import rclpy

        def holds():
            for _ in range(5):
                rclpy.spin_once(self.node, timeout_sec=0.01)
            try:
                return condition(by_robot(self._status))
            except KeyError:
                return False

        eventually(holds)
        return by_robot(self._status)

    def monitor(self, *args, **options):
        script = options["cwd"] / "scripts" / SCRIPT.name if options else SCRIPT
        command = (sys.executable, script, *args, "--ros-args", "-p", f"store.path:={self.store}")
        return self._stack.enter_context(running(*command, **options))

    def evaluator(self, namespace, robot, *, clock_off_s=0, **options):
        """A real evaluator on the store `namespace`.db."""
        code = (
            "import sys, time; from navmetrics_ros.cli.main import main; true = time.time;"
            f"time.time = lambda: true() + {clock_off_s}; sys.exit(main())"
        )
        settings = ("--set", f"robot.name={robot}", "--set", f"store.path={self.path(namespace)}")
        command = (sys.executable, "-c", code, "node", *settings)
        return self._stack.enter_context(
            running(*command, "--ros-args", "-r", f"__ns:=/{namespace}", **options)
        )

    def path(self, namespace):
        return self.folder / f"{namespace}.db"


@pytest.fixture
def graph(tmp_path, monkeypatch):
    need(importlib.util.find_spec("rclpy"), "needs ROS 2")
    import rclpy

    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(own_domain()))
    rclpy.init()
    with ExitStack() as stack:
        stack.callback(rclpy.shutdown)
        node = rclpy.create_node("tester")
        stack.callback(node.destroy_node)
        yield Graph(stack, node, tmp_path)


def stop(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0


def test_runs_on_the_topic_count_once_and_bad_ones_are_refused(graph, cli, rules):
    from std_msgs.msg import String

    from navmetrics_ros.ros.outputs import latched

    port, rates = free_port(), []
    graph.listen("Float64", "success_rate", lambda message: rates.append(message.data))
    monitor = graph.monitor(
        "--rules", rules("min_runs: 3\nrobot: {success_rate: 0.9}"), "--port", port
    )
    publisher = graph.node.create_publisher(String, "/amr/navmetrics/run", latched(100))
    runs = history("AAAA", "amr", every_s=3600)
    revised = score(replace(runs[2], ending=Outcome.ABORTED))
    huge = replace(runs[0], id="huge", extra={"blob": "x" * 1_100_000})
    texts = [run_to_json(run) for run in (*runs, huge, runs[1], revised)]
    for text in ("not JSON", '{"id": "x", "outcome": "arrived", "spl": NaN}', *texts):
        publisher.publish(String(data=text))
    robot = graph.until(lambda robots: robots["amr"]["state"] == "breached")["amr"]
    assert (robot["runs_received"], robot["runs_refused"]) == (4, 3)
    graph.until(lambda _: rates[-1:] == [0.75])
    assert 'navmetrics_robot_runs_total{robot="amr"} 4.0' in get(f"http://127.0.0.1:{port}/metrics")
    stop(monitor)

    # A restarted monitor is sent all of that again.
    cli("exclude", graph.store, revised.id, "--reason", "a blocked door")
    assert cli.json("prune", graph.store, "--runs-before", "2.5h", "--standalone")["runs"] == 1
    graph.monitor()
    publisher.publish(String(data=run_to_json(history("A", "amr")[0])))
    robot = graph.until(lambda robots: robots["amr"]["runs_received"] == 5)["amr"]
    assert robot["runs_refused"] == 3
    assert [run.excluded for run in load([graph.store])] == [None, "a blocked door", None, None]


def test_it_finds_late_evaluators_and_fetches_what_it_missed(graph, cli, rules, url, monkeypatch):
    arguments, began_s = ("--rules", rules("window: 1h\nsilent_after: 8s")), time.time()
    first = history("A" * 130, "one", every_s=1, track=((0.0, 0.0), (1.0, 1.0)))
    fill(graph.path("a"), first)
    one = graph.evaluator("a", "one")
    monitor = graph.monitor(*arguments)
    graph.until(lambda robots: robots["one"]["runs_received"] == 130)

    true_time = time.time
    with monkeypatch.context() as robot:
        robot.setattr(time, "time", lambda: true_time() - 3 * DAY_S)
        second = history("X", "two", age_s=4 * DAY_S) + history("AA", "two", age_s=3 * DAY_S)
        fill(graph.path("b"), second)
    graph.evaluator("b", "two", clock_off_s=-3 * DAY_S)
    two = graph.until(lambda robots: robots["two"]["runs_received"] == 3)["two"]
    assert (two["figures"]["runs"], two["figures"]["success_rate"]) == (2, 1)
    assert two["clock_offset_s"] == pytest.approx(-3 * DAY_S, abs=35)

    eventually(lambda: uptime_of(graph.store, "two"))
    monitor.kill()
    killed_s = time.time()
    missed = history("X" * 120, "one", every_s=1)
    fill(graph.path("a"), missed)
    cli("exclude", graph.path("a"), first[0].id, "--reason", "a test drive")
    assert cli.json("prune", graph.path("a"), "--runs-before", "0s", "--dry-run")["unsynced"] == 121
    graph.monitor(*arguments)
    graph.until(lambda robots: robots["one"]["figures"]["runs"] == 249)
    assert load([graph.store], labels=["default"])[:130] == load([graph.path("a")])[:130]

    # Through the monitor and straight from the robot, each run is still one run of one robot.
    for store in (graph.store, graph.path("a")):
        cli("sync", store, url, "--once")
    central = by_robot(cli.json("sla", url, "--rules", rules("silent_after: 1h")))
    assert (central["one"]["runs_received"], len(load([url]))) == (250, 253)
    # Each robot has one stretch up to now, though the monitor was down and one clock is days off.
    for source in (graph.store, url):
        for robot in ("one", "two"):
            ((start_s, end_s),) = uptime_of(source, robot)
            assert began_s - 5 < start_s < killed_s < end_s < time.time() + 35

    stop(one)
    graph.evaluator("c", "two")
    graph.until(lambda r: (r["one"]["alerts"], r["two"]["alerts"]) == (["silent"], ["name_clash"]))


def prunable(cli, path):
    """How many runs may go, and how many some monitor lacks."""
    pruned = cli.json("prune", path, "--runs-before", "0s", "--dry-run")
    return pruned["runs"], pruned["unsynced"]


def test_a_robot_keeps_what_an_old_monitor_cannot_take_until_that_is_upgraded(
    graph, cli, first_release
):
    path, record = graph.path("a"), later_record(*history("C", "one"))
    tagged = history("A", "one", tags={"site": "Ulm"})
    fill(path, history("AAA", "one", map_id=room().id) + tagged, maps=[room()])
    plant(path, record)
    graph.evaluator("a", "one")
    old = graph.monitor(**first_release.options())
    robot = graph.until(lambda robots: robots["one"]["runs_received"] == 4)["one"]
    eventually(lambda: prunable(cli, path) == (3, 2))
    assert robot["runs_refused"] == 1
    stop(old)

    graph.monitor()
    eventually(lambda: prunable(cli, path) == (5, 0))
    *_, with_tags, later = load([graph.store])
    assert (with_tags, run_to_dict(later)) == (tagged[0], record)
    with Store(graph.store) as store:
        assert eventually(lambda: store.history().map_for(room().id)).id == room().id


def test_an_old_robot_syncs_to_the_new_monitor_and_keeps_what_that_refuses(
    graph, cli, first_release
):
    path = first_release.fill(graph.path("a"), 120)
    runs = load([path])
    fill(graph.store, [replace(runs[110], robot="other", job=None)])
    graph.evaluator("a", "r1", **first_release.options())
    graph.monitor()
    robot = graph.until(lambda robots: robots["r1"]["runs_received"] == 120)["r1"]
    assert robot["runs_refused"] == 1 and uptime_of(graph.store) is None
    eventually(lambda: prunable(cli, path)[0] >= 98)
    first_release("prune", path, "--runs-before", "0s")
    assert runs[110] in load([path])


def test_bad_rules_stop_it_with_one_line(graph, rules):
    command = (*NAVMETRICS, "fleet", "--node", "--rules", rules("robot: {sql: 1}"))
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].endswith("the nearest is spl")
