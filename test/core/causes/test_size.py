"""What a run's causes take in a store and in memory, and which of them are news."""

import math
from dataclasses import replace

import numpy as np
from pytest import approx

from navmetrics_ros.core.causes import delays
from navmetrics_ros.core.causes.account import Account, Trace
from navmetrics_ros.core.causes.budget import Budget
from navmetrics_ros.core.causes.news import EventNews
from navmetrics_ros.core.meters.series import Claims, TimeSeries, least_of_each
from navmetrics_ros.core.record import run_to_json
from navmetrics_ros.core.robot.learner import SetupLearner
from navmetrics_ros.core.run import Event
from navmetrics_ros.core.settings import Settings
from support.runs import make_run
from support.sim_robot import Lidar, SimRobot, kinds


def test_a_usual_run_is_under_12_kb():
    robot = SimRobot(lidar=Lidar(), noise=0.002)
    robot.start((10, 0))
    for _ in range(5):
        robot.cruise(6, 0.3, turn=lambda t: 0.2 * math.cos(t * math.tau / 6))
        robot.brake()
        robot.wait(4)
    run = robot.stop()
    assert len(run.events) >= 9
    assert len(run_to_json(run)) < 12_000


def test_an_hour_of_trouble_is_under_100_kb_and_loses_no_second():
    robot = SimRobot({"run.timeout_s": 7200}, hz=10)
    robot.start((5, 0))
    while robot.run_s < 3590:
        robot.go(2)
        robot.wait(3)
        robot.turn(math.pi)
    run = robot.stop()
    legs = round(run.path_length_m / 2)
    assert len(run_to_json(run)) < 100_000
    assert len(run.events) == 200
    assert "events_left_out" in run.warning_codes
    assert {"stop", "turn"} <= set(kinds(run))
    assert run.time_split_s["stopped"] == approx(3 * legs, rel=0.03)
    assert run.heading_change_rad == approx(math.pi * legs, rel=0.01)


def test_the_timeline_follows_the_robot_and_shows_a_stop_from_end_to_end():
    robot = SimRobot(lidar=Lidar())
    robot.start((5, 0))
    robot.go(2)
    robot.wait(3)
    robot.go(3)
    timeline = {name: np.array(column) for name, column in robot.stop().timeline.items()}
    times_s, speed = timeline["time_s"], timeline["speed_m_s"]
    assert (times_s[0], times_s[-1]) == approx((0, 14.2), abs=0.1)
    assert speed[(times_s > 4.5) & (times_s < 7.5)].max() == 0
    cruising = (times_s > 0.7) & (times_s < 3.9)
    assert speed[cruising] == approx(0.5, abs=0.01)
    assert timeline["x"][cruising] == approx(0.5 * times_s[cruising] - 0.125, abs=0.03)
    assert np.abs([timeline["y"], timeline["yaw"]]).max() < 0.02


def test_a_series_forgets_what_no_run_claims():
    series = TimeSeries(2, Claims())
    for time_s in range(10_000):
        series.add((time_s, 0))
    assert len(series) < 400


def test_a_series_of_days_is_thinned_but_keeps_its_least():
    claims = Claims()
    claim, series = claims.since(0.0), TimeSeries(2, claims, least_of_each)
    times_s = np.arange(0, 3 * 86400, 0.1)
    rows = np.column_stack((times_s, np.where(times_s == 500, 0.05, 1.0)))
    for block in np.array_split(rows, 1000):
        series.extend(block)
    assert len(series) < 100_000
    kept = series.between(claim.begin_s, math.inf)
    assert tuple(kept[kept[:, 1].argmin()]) == (500, 0.05)


def test_an_event_is_news_once_though_it_grows():
    robot = SimRobot()
    robot.start((1, 0))
    robot.go(1)
    run, news = replace(robot.stop(), duration_s=20.0), EventNews()

    def told(*events, finished=False):
        return news.of(replace(run, events=events), finished=finished)

    first, longer, second = Event("stop", 3, 1), Event("stop", 2.9, 4), Event("stop", 9, 2)
    assert told(first) == [first]
    assert told(longer) == []
    assert told(longer, second) == [second]
    miss = Event("near_miss", 19.8)
    assert told(longer, second, miss) == []  # it may yet get nearer
    assert told(longer, second, miss, finished=True) == [miss]


def test_a_stop_that_fills_half_of_one_thinned_step_still_has_a_duration():
    edges_s, none = np.arange(4) * 10.0, np.zeros(3)
    stopped = np.array([0.0, 0.495, 0.0])
    trace = Trace(edges_s, edges_s + 0j, 0 * edges_s, 0 * edges_s, 1 - stopped, *[none] * 4)
    account = Account(
        make_run(), SetupLearner(Settings()).setup, 0.0, 30.0, None, False, False, trace
    )
    (stop,) = delays.stops(account, Budget(account, trace, stopped, none), [])
    assert (stop.duration_s, stop.lost_s) == approx((4.95, 4.95))
