"""An evaluator that is stopped for a while gives the true figure, null or `interrupted`."""

import os
import random
import signal
import time

from pytest import approx

from support.fake_nav2 import Robot, heard
from support.graph import STRAIGHT, until

LENGTH_M = 2.0
SPEED = 1.0
RESENT_S = 8.0


def test_a_seeded_series_of_stalls(graph):
    from std_msgs.msg import Bool

    process = graph.evaluator({**STRAIGHT, "run.collision_fails": "false"})
    listener, robot = graph.listen(), Robot(graph, speed_up=1, reliable=False)
    bumper = robot.publisher(Bool, "bumper")
    robot.ready(listener)
    heard(bumper)
    rng, timeline = random.Random(12), {}

    def on_step():
        if number := timeline.pop(robot.sent, None):
            os.killpg(process.popen.pid, number)

    def trip():
        """It takes 50 steps, and has one hit half way."""
        x, y = robot.position
        robot.start((x + LENGTH_M / 2, y + LENGTH_M / 2))
        robot.drive((x + LENGTH_M / 2, y), speed=SPEED)
        for touching in (True, False):
            bumper.publish(Bool(data=touching))
            time.sleep(0.02)
        robot.drive((x + LENGTH_M / 2, y + LENGTH_M / 2), speed=SPEED)
        robot.stop()

    robot.on_step = on_step
    # Over the start, over the hit and the corner, over the end, over all of it, and anywhere.
    stalls = [(-8, 30), (14, 25), (35, 30), (-8, 70)]
    stalls += [(rng.randrange(-8, 45), rng.randrange(20, 60)) for _ in range(3)]
    try:
        for begin, steps in stalls:
            stop = robot.sent + 10 + begin
            timeline |= {stop: signal.SIGSTOP, stop + steps: signal.SIGCONT}
            robot.wait(0.5)
            trip()
            robot.wait(max(0, stop + steps - robot.sent) * 0.05 + 1.0)
    finally:
        os.killpg(process.popen.pid, signal.SIGCONT)
    # Until DDS has sent again what the stalls dropped, later messages wait behind it.
    until(lambda: robot.step() or len(listener.runs) == len(stalls), "the stalled runs")
    robot.wait(RESENT_S)
    trip()

    last = listener.run(len(stalls))
    assert (last["outcome"], last["collisions"]) == ("arrived", 1)
    assert last["path_length_m"] == approx(LENGTH_M) and "node_stalled" not in last["warning_codes"]
    for run in listener.runs[:-1]:
        assert "node_stalled" in run["warning_codes"]
        assert run["outcome"] in ("arrived", "interrupted")
        assert run["collisions"] in (None, 1)
        assert run["path_length_m"] in (None, approx(LENGTH_M, abs=0.06))
        assert run["spl"] in (None, approx(0.5**0.5, abs=0.03))
