"""The nodes while another process holds their store."""

import json
import signal

from pytest import approx

from navmetrics_ros import load_runs
from navmetrics_ros.store.side_file import side_files
from navmetrics_ros.store.sqlite import Store
from support.fake_nav2 import Robot
from support.fleet import fill, history
from support.graph import STRAIGHT, call, qos, until
from support.locks import locked

R1 = {**STRAIGHT, "robot.name": "r1"}


def test_all_goes_on_under_a_lock_from_the_start_and_the_monitor_catches_up(graph, rules):
    from std_msgs.msg import String

    reset, statuses = graph.trigger_client("navmetrics/reset"), []
    keep = lambda message: statuses.append(json.loads(message.data))  # noqa: E731
    graph.node.create_subscription(String, "navmetrics/fleet/status", keep, qos(1, latched=True))
    fleet, path = fill(graph.folder / "fleet.db"), rules("min_runs: 1\nrobot: {success_rate: 0.4}")
    with locked(fill(graph.store, history("X")), "exclusive"), locked(fleet, "exclusive"):
        graph.navmetrics("fleet", "--node", "--port", 0, "--ros-args", "-p", f"store.path:={fleet}")
        graph.evaluator({**R1, "sla.rules_file": path})
        listener = graph.listen()
        live = listener.floats("current/path_length")
        Robot(graph).ready(listener).trip((2, 0))
        assert listener.run(0)["spl"] == approx(1)
        until(lambda: listener.summaries[-1]["outcomes"] == {"aborted": 1, "arrived": 1})
        assert any(0 < length_m < 2 for length_m in live)
        assert listener.diagnostic("store", "locked; 1 runs are kept beside it").level == b"\x01"
        listener.diagnostic("sla", "out of date")
        listener.diagnostic("fleet store", "locked")
        assert "locked" in until(lambda: statuses)[-1]["problem"]
        assert call(reset).success
        until(lambda: listener.summaries[-1]["runs"] == 0, "the new tally")
    listener.diagnostic("store", "saving")
    until(lambda: len(load_runs(fleet)) == 2 and not side_files(graph.store), "the monitor")
    with Store(graph.store) as store:
        assert (store.history().tally().count("success_rate"), len(listener.records)) == (2, 1)
        assert store.tally("r1", "default").sums == {}


def test_runs_outlive_sigterm_and_sigkill_under_a_reader(graph, cli):
    node, listener = graph.evaluator(R1), graph.listen()
    robot, live = Robot(graph).ready(listener), listener.floats("current/path_length")
    with locked(graph.store, "read"):
        robot.trip((1, 0))
        robot.start((9, 0))
        robot.drive((3, 0))
        until(lambda: robot.step() or live[-1:] == [approx(2)], "the second run")
        assert node.stop(signal.SIGTERM) == 0
        assert "2 runs are kept in" in node.output
        assert cli.json("summary", graph.store)["outcomes"] == {"arrived": 1, "interrupted": 1}

        node = graph.restart(node, R1)
        robot.ready(listener).start((9, 0))

        def checkpointed():
            files = side_files(graph.store)[1:]
            return any(change.checkpoint for file in files for change in file.read().changes)

        until(lambda: robot.step() or checkpointed(), "the third run to be kept")
        node.stop(signal.SIGKILL)
    graph.evaluator(R1)
    until(lambda: not side_files(graph.store), "their recovery")
    until(lambda: listener.summaries[-1]["outcomes"] == {"arrived": 1, "interrupted": 2})
    runs = load_runs(graph.store)
    assert [run.path_length_m for run in runs] == approx([1, 2, 0])
    assert listener.run(2)["id"] == runs[2].id


def test_the_exit_code_tells_of_runs_that_fit_nowhere(graph, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(graph.folder))
    (folder := graph.folder / "disk").mkdir()
    node, listener = graph.evaluator({**R1, "store.path": folder / "runs.db"}), graph.listen()
    robot = Robot(graph).ready(listener)
    folder.rename(graph.folder / "gone")
    folder.touch()
    robot.trip((1, 0))
    assert listener.diagnostic("store", "runs wait in memory").level == b"\x02"
    assert node.stop(signal.SIGTERM) == 2
    assert "1 runs could not be saved" in node.output.splitlines()[-1]
    (run,) = load_runs(*graph.folder.glob("navmetrics-*.jsonl"))
    assert (run.spl, listener.records) == (approx(1), [])
