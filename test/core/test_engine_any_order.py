"""The engine on seeded random observations, in any order and with absurd values."""

import math
import random

import numpy as np
import pytest
from pytest import approx

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.record import run_from_json, run_to_json
from navmetrics_ros.core.run import Kind, Outcome, Source
from navmetrics_ros.core.tracking.queries import Answer
from navmetrics_ros.core.warnings import Warn
from support.script import Script, context
from support.sim_robot import HALL, map_of

GRID = map_of(HALL, 0.1)


def _anything(rng):
    def number():
        wild = [math.nan, math.inf, -math.inf, 1e300, -1e30, 0.0, 1e-300, 9e7]
        return rng.choice(wild) if rng.random() < 0.1 else rng.uniform(-3, 30)

    def point():
        return number(), number()

    def frame():
        return rng.choice(["map", "odom", "base", ""])

    def pose():
        return obs.Pose(abs(rng.gauss(50, 1)), *point(), rng.gauss(0, 3), abs(number()), frame())

    def goal():
        return obs.GoalStatus(f"g{rng.randrange(6)}", rng.choice(list(obs.GoalState)), rng.random())

    def contact():
        forces = tuple(number() for _ in range(rng.randrange(3)))
        sensor = rng.choice(list(obs.Sensor))
        return obs.Contact(sensor.value, rng.random() < 0.5, rng.random() / 50, sensor, forces)

    def scan():
        ranges = np.array([number() for _ in range(rng.choice([0, 2, 40, 40]))])
        ranges = ranges.clip(-1e30, 1e30).astype(np.float32)
        layout = rng.choice([(-3.0, 0.15, 0.1, 12.0), (number(), number(), number(), number())])
        return obs.Scan(abs(rng.gauss(50, 1)), frame(), *layout, ranges)

    def change():
        node = rng.choice(["Spin", "Wait", "FollowPath", "ComputePathToPose", ""])
        return node, *rng.choices(["IDLE", "RUNNING", "FAILURE", "SUCCESS", ""], k=2)

    makers = [
        *[scan] * 2,
        lambda: obs.Map("map", lambda: GRID),
        lambda: obs.Command(number(), number()),
        lambda: obs.Behaviour(rng.choice(["spin", "wait"]), rng.choice([None, (), (goal(),)])),
        lambda: obs.TreeLog(tuple(change() for _ in range(rng.randrange(4)))),
        lambda: obs.SafetyState(rng.randrange(6), frame()),
        lambda: obs.SpeedLimit(number(), rng.random() < 0.5),
        *[pose] * 5,
        contact,
        obs.Stop,
        lambda: obs.Transforms((obs.Transform(frame(), frame(), *point(), rng.gauss(0, 3)),)),
        lambda: obs.Battery(rng.random(), number(), number(), number(), rng.choice([None, True])),
        lambda: obs.Voltage(number()),
        lambda: obs.ContactWatch("switch", rng.random() < 0.5),
        lambda: obs.Statuses(
            rng.choice([Kind.TO_POSE, Kind.THROUGH_POSES]), (goal(), goal(), goal())
        ),
        lambda: obs.Feedback(goal().id, rng.randrange(-1, 4), rng.random() * 9, pose()),
        lambda: obs.Plan(tuple(point() for _ in range(rng.randrange(3))), frame()),
        lambda: obs.GoalPose(point(), frame()),
        lambda: obs.Start(point(), frame()),
        lambda: context(goal=point(), via=[point()], optimal_length_m=number(), job="j"),
    ]
    return rng.choice(makers)()


@pytest.mark.parametrize("seed", range(60))
def test_any_order_of_any_observations_gives_valid_runs(seed):
    rng = random.Random(seed)
    settings = {"robot.mass_kg": 5, "run.timeout_s": 20, "run.stop_at_rest": seed % 3 == 0}
    robot = Script(settings | {"run.resend_continues": seed % 2}, sources=list(Source))
    tracker, unanswered = robot.engine.runs, []
    for _ in range(700):
        robot.time_s += rng.choice([0, 0.001, 0.05, 0.05, 3])
        driven_m = robot.engine.motion.odometer.summed_m
        robot.feed(_anything(rng))
        assert robot.engine.motion.odometer.summed_m >= driven_m
        tracker.ask_left()
        unanswered += tracker.queries()
        while unanswered and rng.random() < 0.5:
            query = unanswered.pop(rng.randrange(len(unanswered)))
            tracker.answer(Answer(query.token, rng.choice([None, 0.0, 5.0]), reason="none"))
        robot.records += tracker.poll()
    robot.engine.runs.end_all(Outcome.INTERRUPTED, Warn.BAG_ENDED())
    assert robot.runs
    for run in robot.records:
        # Reading checks each range: ratios from 0 to 1, no negative amount, nothing infinite.
        assert run_from_json(run_to_json(run)).outcome is run.outcome
        if run.time_split_s:
            assert sum(filter(None, run.time_split_s.values())) == approx(run.duration_s, abs=1e-3)
    assert 0 <= (summarise(robot.runs).spl or 0) <= 1
