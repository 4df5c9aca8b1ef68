"""`navmetrics benchmark` on real Nav2, where that is installed."""

import math
import signal
from importlib.util import find_spec

import pytest

from support.benchmarking import Benchmark, launch, verdicts
from support.graph import Graph, qos, until
from support.real_nav2 import Nav2Stack, available, room

pytestmark = pytest.mark.skipif(
    not (available() and find_spec("nav2_simple_commander") and find_spec("tf_transformations")),
    reason="Nav2, nav2_simple_commander and tf_transformations are not installed",
)
IN_NAMESPACE = ("--ros-args", "-r", "__ns:=/robot1")
HOME, NEAR = [0, 0, 1.57], [0, 1.2, 1.57]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    from geometry_msgs.msg import PoseWithCovarianceStamped

    folder = tmp_path_factory.mktemp("nav2")
    with Nav2Stack(folder / "nav2", "robot1") as nav2, Graph(folder, nav2.domain_id) as graph:
        graph.nav2, graph.listener, initial_poses = nav2, graph.listen("/robot1"), []
        graph.node.create_subscription(
            PoseWithCovarianceStamped, "/robot1/initialpose", initial_poses.append, qos()
        )
        settings = {"reference.sources": "map", "run.success_radius_m": 0.35}
        graph.node_process = graph.evaluator(settings, namespace="/robot1")
        yield graph
        assert initial_poses == []


def test_the_true_goal_shows_a_miss_and_a_start_out_of_reach_gives_no_run(graph):
    scenarios = [
        {"id": "plain", "start": [0, 0.6, 1.57], "goal": [*room.NORTH_WEST]},
        # NavFn moves this goal out of the wall, and Nav2 reports success there.
        {"id": "in the wall", "goal": [1.48, 0.9, 0]},
        {"id": "off the map", "start": [*room.NORTH_WEST], "goal": [*room.OFF_MAP]},
        {"id": "no way there", "goal": HOME},
        {"id": "slow", "start": [*room.NORTH_WEST], "goal": [*room.NORTH_EAST], "timeout_s": 2},
    ]
    benchmark = Benchmark(graph, scenarios, *IN_NAMESPACE)
    result = benchmark.start().finish(2)
    assert verdicts(result["runs"]) == [
        ("plain", "arrived"),
        ("in the wall", "missed"),
        ("off the map", "aborted"),
        ("slow", "timeout"),
    ]
    assert result["remaining"] == [{"scenario": "no way there", "repeat": 1}]
    plain, missed, _, slow = result["runs"]
    assert math.dist(plain["start"], (0, 0.6)) < 0.35
    assert plain["optimal_length_m"] == pytest.approx(math.dist(plain["start"], (0, 2.2)), abs=0.01)
    assert (missed["nav_status"], slow["nav_status"]) == ("succeeded", "canceled")
    assert sum(run["scored"] for run in benchmark.seen_by(graph.listener)) == 4


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_it_is_stopped_and_resumes(graph, number, code):
    scenarios = [{"id": "a", "start": NEAR, "goal": [0, 2.2, 0]}, {"id": "b", "goal": [3.5, 2.2]}]
    benchmark, sender = Benchmark(graph, scenarios, *IN_NAMESPACE).start(), graph.nav2.sender
    benchmark.wait_for(lambda: "[1/2]" in benchmark.said and sender.true_position[0] > 0.5, "b")
    benchmark.process.send_signal(number)
    benchmark.finish(code)
    if number == signal.SIGINT:
        until(lambda: benchmark.seen_by(graph.listener)[-1]["nav_status"] == "canceled", "a cancel")
    else:  # Nav2 drives on, and the run that it completes is taken from the latched topic
        until(lambda: benchmark.seen_by(graph.listener)[-1]["scenario"] == "b", "the end", 120)

    runs = benchmark.start().finish()["runs"]
    assert verdicts(runs) == [("a", "arrived"), ("b", "arrived")]
    assert math.dist(runs[1]["start"], (0, 2.2)) < 0.35
    attempts = [run for run in benchmark.seen_by(graph.listener) if run["scenario"] == "b"]
    assert len(attempts) == (2 if number == signal.SIGINT else 1)


def test_it_yields_to_a_goal_from_someone_else(graph):
    sender = graph.nav2.sender
    benchmark = Benchmark(graph, [{"start": HOME, "goal": NEAR}], *IN_NAMESPACE).start()
    driven_m = sender.true_length
    benchmark.wait_for(lambda: sender.true_length > driven_m + 0.3, "the trip to the start")
    assert sender.to_pose(room.NORTH_WEST).wait().status == "SUCCEEDED"
    assert benchmark.finish(2) is None
    assert "preempted from outside" in benchmark.said


def test_the_launch_file(graph, cli, tmp_path):
    graph.node_process.stop()
    file = tmp_path / "s.yaml"
    file.write_text("- {id: east, start: [0, 2.2], goal: [1.5, 2.2]}")
    arguments = {"scenarios": file, "namespace": "robot1", "label": "1.10"}
    arguments |= {"runs": tmp_path / "own.db", "store": tmp_path / "all.db"}
    unasked = launch(graph, "benchmark.launch.py", **arguments)
    assert unasked.wait() == 1 and "yes:=true" in unasked.output

    started = launch(graph, "benchmark.launch.py", yes=True, **arguments)
    assert started.popen.wait(200) == 0, started.output
    for store in ("own.db", "all.db"):
        summary = cli.json("summary", tmp_path / store, "--label", "1.10")
        assert (summary["scored"], summary["success_rate"]) == (1, 1.0)

    broken = launch(graph, "benchmark.launch.py", yes=True, **arguments | {"repeats": 0})
    assert broken.wait() == 1 and "--repeats must be" in broken.output
