"""The live node against Gazebo's own truth, at half speed, across a pause and a teleport."""

import contextlib
import itertools
import math
import time
from types import SimpleNamespace

import pytest
from gazebo.simulator import PROFILE, Simulator

from support.graph import until

MASS_KG, LOAD_W = 10.0, 36.0  # room.sdf
EAST_WALL_X, RADIUS_M = 4.0, 0.2
POSES = ("odom", "ground_truth")


class Session:
    """Two evaluators, one for each pose topic, that measure the same runs."""

    def __init__(self, sim):
        from geometry_msgs.msg import PoseStamped
        from std_msgs.msg import Empty

        self.sim, self.count = sim, 0
        self.listeners = {pose: sim.listen(f"/on_{pose}") for pose in POSES}
        self.start = sim.node.create_publisher(PoseStamped, "start", 1)
        self.stop = sim.node.create_publisher(Empty, "stop", 1)
        remaps = [f"navmetrics/{name}:=/{name}" for name in ("start", "stop")]
        inputs = {"topics.battery": "/battery_state", "topics.contact": "/contacts"}
        for pose in POSES:
            own = {"topics.odom": f"/{pose}", "store.path": sim.folder / f"{pose}.db"}
            settings = PROFILE | inputs | own | {"use_sim_time": "true"}
            sim.evaluator(settings, namespace=f"/on_{pose}", remaps=remaps)
        for topic in ("/start", "/stop", "/battery_state", "/contacts"):
            until(lambda topic=topic: sim.node.count_subscribers(topic) == 2, topic)
        sim.pass_time(1.0)

    def measure(self, action, edge=contextlib.nullcontext):
        """Both records of a run around `action`, and the truth from its start to its stop."""
        sim, goal = self.sim, self.start.msg_type()
        goal.header.frame_id = "map"
        sim.come_to_rest()
        with edge():
            began_s, first = time.monotonic(), len(sim.truth)
            self.start.publish(goal)
            self.start.wait_for_all_acked()
        sim.pass_time(0.3)
        action()
        sim.come_to_rest()
        with edge():
            self.stop.publish(self.stop.msg_type())
            truth, wall_s = sim.truth[first - 1 :], time.monotonic() - began_s
            runs = {pose: listener.run(self.count) for pose, listener in self.listeners.items()}
        self.count += 1
        return SimpleNamespace(runs=runs, truth=truth, wall_s=wall_s)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with Simulator(tmp_path_factory.mktemp("accuracy")) as sim:
        sim.run(real_time_factor=0.5)
        yield Session(sim)


@pytest.fixture(scope="module")
def tour(session):
    sim = session.sim

    def drive():
        sim.command(0.4, 1.0)  # circles, which stay clear of the walls however late a command is
        sim.pass_time(4)
        with sim.paused():
            time.sleep(2.5)
        sim.pass_time(2)
        sim.come_to_rest()
        sim.teleport(-1.0, -1.5)
        sim.command(0.3, -0.8)
        sim.pass_time(5)

    sim.teleport(0, -0.5)
    # Opened and closed in a pause, so that the span of the truth is exact on a busy machine.
    return session.measure(drive, edge=sim.paused)


@pytest.mark.parametrize("pose", POSES)
def test_path_is_within_1_percent(tour, pose):
    steps = [math.dist(a[:2], b[:2]) for (_, a), (_, b) in itertools.pairwise(tour.truth)]
    jump, *driven = sorted(steps, reverse=True)
    assert jump > 0.5 and driven[0] < 0.1 and sum(driven) > 3.5
    print("path", pose, tour.runs[pose]["path_length_m"] / sum(driven))
    assert tour.runs[pose]["path_length_m"] == pytest.approx(sum(driven), rel=0.01)


@pytest.mark.parametrize("pose", POSES)
def test_time_and_energy_are_within_2_percent(tour, pose):
    run, simulated_s = tour.runs[pose], tour.truth[-1][0] - tour.truth[0][0]
    assert simulated_s < 0.6 * tour.wall_s
    print("energy", pose, run["energy_wh"] / (LOAD_W * simulated_s / 3600))
    assert run["duration_s"] == pytest.approx(simulated_s, rel=0.02)
    assert run["energy_wh"] == pytest.approx(LOAD_W * simulated_s / 3600, rel=0.02)
    assert (run["energy_source"], run["simulated"], run["collisions"]) == ("battery", True, 0)


@pytest.mark.parametrize("speed", [0.2, 0.5, 0.9])
def test_impulse_is_within_15_percent_of_the_momentum_lost(session, speed):
    sim = session.sim

    def ram():
        sim.command(speed)
        until(lambda: sim.pose.x > EAST_WALL_X - RADIUS_M - 0.002, "the wall", 120)
        sim.pass_time(0.7)  # pushing on is not part of the impact

    sim.come_to_rest()
    sim.teleport(EAST_WALL_X - RADIUS_M - 0.1 - 0.6 * speed, 0)
    sim.pass_time(0.4)
    hit = session.measure(ram)
    steps = itertools.pairwise(hit.truth)
    fastest = max((b.x - a.x) / (then - now) for (now, a), (then, b) in steps)
    assert fastest == pytest.approx(speed, rel=0.05)
    for run in hit.runs.values():
        print("impulse", speed, run["impulse_n_s"] / (MASS_KG * fastest))
        assert (run["outcome"], run["collisions"], run["impulse_source"]) == (
            "collision",
            1,
            "force",
        )
        assert run["impulse_n_s"] == pytest.approx(MASS_KG * fastest, rel=0.15)
        assert "wall_east" in run["impacts"][0]["other"]
    # The wheels spun against the wall, and only ground truth knows it.
    driven_m = hit.truth[-1][1].x - hit.truth[0][1].x
    assert hit.runs["ground_truth"]["path_length_m"] == pytest.approx(driven_m, abs=0.02)
    assert hit.runs["odom"]["path_length_m"] > driven_m + 0.5 * speed
