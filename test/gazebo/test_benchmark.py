"""Whole benchmarks with the topic driver, in Gazebo at up to twice real time."""

import math
import signal

import pytest
from gazebo.policy import Policy
from gazebo.simulator import MAP, PROFILE, Simulator

from navmetrics_ros.benchmark.scenarios import read_scenarios
from support.benchmarking import Benchmark, verdicts
from support.graph import until

TELEPORT = ("--teleport", "gazebo")
SHORT = {"id": "short", "start": [0, 0, 0], "goal": [1, 0]}
LONG = {"id": "long", "start": [-3, -0.6, 0], "goal": [-1.5, -0.6]}
STALLED = (-1.5, -0.6)
SETTINGS = PROFILE | {
    "topics.odom": "ground_truth",
    "run.stop_at_rest": "true",
    "use_sim_time": "true",
}


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    with Simulator(tmp_path_factory.mktemp("benchmark")) as sim:
        sim.run(real_time_factor=2, step_s=0.005)  # a fifth of the work; no force is checked
        sim.policy, sim.listener = Policy(sim), sim.listen()
        sim.node_process = sim.evaluator(SETTINGS)
        yield sim


@pytest.fixture
def benchmark(sim):
    made = []

    def make(scenarios, *options):
        made.append(Benchmark(sim, scenarios, "--driver", "topic", "--settle", 0.5, *options))
        return made[-1]

    sim.policy.goals.clear()
    sim.policy.goal, sim.policy.stalls_on = None, STALLED
    sim.come_to_rest()
    yield make
    for one in made:
        one.process.kill()


def test_drawn_scenarios_with_repeats(sim, benchmark, cli):
    limits = ("--max-detour", 1, "--max-length", 1.5, "--min-length", 1, "--radius", 0.45)
    drawn = benchmark(
        cli("scenarios", MAP, "-n", 2, "--no-chain", *limits), *TELEPORT, "--repeats", 2
    )
    result = drawn.start("--yes", answer="").finish()

    scenarios = read_scenarios(drawn.file) * 2
    assert verdicts(result["runs"]) == [(s.id, "arrived") for s in scenarios]
    for run, scenario in zip(result["runs"], scenarios, strict=True):
        assert run["start"] == pytest.approx(scenario.start[:2], abs=0.02)
        straight_m = math.dist(scenario.start[:2], scenario.goal[:2])
        assert run["optimal_length_m"] == pytest.approx(straight_m, abs=0.02)
        assert run["path_length_m"] > straight_m - 0.5
        assert run["energy_wh"] == pytest.approx(36 * run["duration_s"] / 3600, rel=0.02)
    assert result["summary"]["spl"] > 0.8
    for store in (drawn.store, sim.store):
        summary = cli.json("summary", store, "--label", drawn.label)
        assert (summary["scored"], summary["spl"]) == (4, pytest.approx(result["summary"]["spl"]))
    assert drawn.start().finish() == result
    assert "already" in drawn.said and len(sim.policy.goals) == 4


def test_a_collision_and_a_timeout_end_their_runs_and_no_other(sim, benchmark):
    crash = {"id": "crash", "start": [2, 0, 1.57], "goal": [2, 2.6]}
    scenarios = [crash, LONG | {"timeout_s": 2}, SHORT]
    runs = benchmark(scenarios, *TELEPORT, "--stop-on-collision").start().finish()["runs"]
    assert verdicts(runs) == [("crash", "collision"), ("long", "timeout"), ("short", "arrived")]
    assert [run["ending"] for run in runs] == ["canceled", "canceled", "arrived"]
    assert [run["collisions"] > 0 for run in runs] == [True, False, False]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_it_resumes_with_nothing_lost_or_doubled(sim, benchmark, cli, number, code):
    stopped = benchmark([SHORT, LONG], *TELEPORT).start()
    stopped.wait_for(lambda: sim.policy.goal == STALLED, "the second run")
    stopped.process.send_signal(number)
    partial = stopped.finish(code)
    if number == signal.SIGINT:
        until(lambda: sim.policy.goal is None, "the cancel")
        assert partial["remaining"] == [{"scenario": "long", "repeat": 1}]
        assert "incomplete" in partial["summary"]["warnings"][0]

    stopped.start()
    stopped.wait_for(lambda: sim.policy.goals.count(STALLED) == 2, "the second attempt")
    sim.policy.stalls_on = None
    result = stopped.finish()
    assert verdicts(result["runs"]) == [("short", "arrived"), ("long", "arrived")]
    assert result["runs"][1]["start"] == pytest.approx([-3, -0.6], abs=0.02)
    assert sim.policy.goals.count((1, 0)) == 1
    assert cli.json("summary", stopped.store)["scored"] == 2


def test_without_a_hook_travel_to_a_start_is_driven_and_not_scored(sim, benchmark):
    sim.teleport(0, -1)
    chain = benchmark([SHORT, {"id": "back", "goal": [0, 0]}])
    assert verdicts(chain.start().finish()["runs"]) == [("short", "arrived"), ("back", "arrived")]
    assert sim.policy.goals == [(0, 0), (1, 0), (0, 0)]
    assert [run["scenario"] for run in chain.seen_by(sim.listener) if run["scored"]] == [
        "short",
        "back",
    ]


def test_a_policy_that_cannot_be_cancelled_is_held_at_its_start(sim, benchmark, request):
    sim.policy.heed_cancels(False)
    request.addfinalizer(lambda: sim.policy.heed_cancels(True))
    sim.policy.goal = (3, 0)  # left from an earlier run
    deaf = benchmark([SHORT], *TELEPORT).start()
    assert verdicts(deaf.finish()["runs"]) == [("short", "arrived")]
    assert sim.policy.goals[-2:] == [(0, 0), (1, 0)]
    assert "Ctrl-C will not stop the robot" in deaf.said


def test_a_teleport_that_does_nothing_gives_no_run(sim, benchmark):
    sim.teleport(0, 0)
    lost = benchmark([LONG, SHORT], "--teleport", "gazebo:room/no_such_robot")
    result = lost.start().finish(2)
    assert verdicts(result["runs"]) == [("short", "arrived")]
    assert "long: not driven" in lost.said and "3.06 m from the start" in lost.said
    assert sum(run["scored"] for run in lost.seen_by(sim.listener)) == 1


@pytest.mark.parametrize(
    ("scenarios", "options", "answer", "cause"),
    [
        ([SHORT], (), "\n", "was not moved"),
        ([SHORT], ("--wait", 1, "--ros-args", "-r", "__ns:=/other"), "y\n", "no evaluator"),
        ([SHORT], ("--wait", 8, "--goal-topic", "nobody"), "y\n", "no policy listens on /nobody"),
        ({"frame": "site", "scenarios": [SHORT]}, ("--wait", 8), "y\n", "frame site"),
    ],
)
def test_it_refuses_to_move_the_robot(sim, benchmark, scenarios, options, answer, cause):
    refused = benchmark(scenarios, *options).start(answer=answer)
    assert refused.finish(2) is None
    assert cause in refused.said.splitlines()[-1]
    assert sim.policy.goals == []


def test_the_robot_is_stopped_when_the_evaluator_dies(sim, benchmark):
    orphan = benchmark([LONG, SHORT], *TELEPORT, "--wait", 8).start()
    orphan.wait_for(lambda: sim.policy.goal == STALLED, "the run")
    sim.node_process.stop(signal.SIGKILL)
    assert orphan.finish(2) is None
    assert (sim.policy.goal, sim.policy.goals) == (None, [STALLED])
    assert "the evaluator reports no run" in orphan.said
