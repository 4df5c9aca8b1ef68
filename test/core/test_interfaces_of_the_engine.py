"""A meter and a goal source that the engine has never heard of."""

from typing import NamedTuple

from pytest import approx

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.goals import GOAL_SOURCES
from navmetrics_ros.core.goals.source import Began, Ended, GoalSource, Target
from navmetrics_ros.core.meters import METERS
from navmetrics_ros.core.meters.meter import Meter, Span
from navmetrics_ros.core.run import Kind, Outcome, Source
from navmetrics_ros.core.tracking.queries import ResultQuery
from navmetrics_ros.core.warnings import RunWarning
from support.script import Script


class Range(NamedTuple):
    metres: float


class Least(Span):
    def __init__(self, run):
        self.run, self.least = run, None

    def take(self, event):
        if self.least is None or event < self.least[0]:
            self.least = (event, self.run.pin())

    def resume(self, later):
        self.least = min(filter(None, (self.least, later.least)), key=lambda item: item[0])

    def read(self, end, known):
        if self.least is None:
            return {}, [RunWarning("no_range", "nothing measured the range")]
        return {"extra": {"least": self.least[0], "at": self.least[1].point}}, []


class RangeMeter(Meter):
    def takes(self):
        return {Range: lambda sample: sample.metres}

    def open(self, run):
        return Least(run)


class SouthMeter(RangeMeter):
    def takes(self):
        return {obs.Pose: lambda pose: pose.y}


def test_a_minimum_belongs_to_the_run_that_it_fell_in():
    robot = Script(meters=(*METERS, RangeMeter))
    robot.feed(Range(0.1))
    robot.start((3, 0))
    for x, metres in ((1, 0.9), (2, 0.4), (3, 0.7)):
        robot.drive((x, 0))
        robot.feed(Range(metres))
    first = robot.stop()
    robot.feed(Range(0.0))
    second = robot.trip((4, 0))
    assert first.extra == {"least": 0.4, "at": (2, 0)}
    assert (second.extra, second.warning_codes[-1]) == ({}, "no_range")


def test_a_meter_of_poses_is_spared_the_wild_ones():
    robot = Script(meters=(*METERS, SouthMeter))
    robot.start((2, 0))
    robot.drive((1, -1))
    robot.feed(obs.Pose(robot.stamp(robot.time_s + 0.01), 1, -500, frame="map"))
    robot.drive((2, 0))
    assert robot.stop().extra["least"] == approx(-1)


def test_a_goal_sent_again_carries_its_spans_on():
    robot = Script({"run.resend_continues": True}, meters=(*METERS, RangeMeter))
    for goal, metres, state in (("a", 0.8, "ABORTED"), ("b", 0.3, "SUCCEEDED")):
        robot.feed(obs.GoalPose((2, 0), "map"))
        robot.status(**{goal: "EXECUTING"})
        robot.feed(Range(metres), obs.Contact("bumper", True), obs.Contact("bumper", False))
        robot.drive((robot.position[0] + 1, 0))
        robot.status(**{goal: state})
    (run,) = robot.runs
    assert (run.id, run.nav_status, run.path_length_m) == ("a", "succeeded", approx(2))
    assert run.extra == {"least": 0.3, "at": (1, 0)}
    assert [impact.position for impact in run.impacts] == [(0, 0), (1, 0)]


class Dock(NamedTuple):
    ticket: str
    done: bool


class DockGoals(GoalSource):
    has_unique_ids = True

    def takes(self):
        return {Dock: self.read}

    def read(self, dock):
        if dock.done:
            return [Ended(dock.ticket, Outcome.ARRIVED)]
        return [Began(dock.ticket, Kind.START, Target(((2, 0),), "map"))]


def test_a_new_goal_source_opens_and_ends_its_own_runs():
    robot = Script(goal_sources=(*GOAL_SOURCES, DockGoals), sources=[Source.NAV2])
    robot.feed(Dock("t1", done=False), obs.Stop())
    robot.drive((0, 1.5), (2, 0))
    robot.feed(Dock("t1", done=True))
    assert not any(isinstance(query, ResultQuery) for query in robot.engine.runs.queries())
    assert [(run.id, run.outcome, run.spl) for run in robot.runs] == [
        ("t1", "arrived", approx(0.5))
    ]


def test_an_arrival_needs_odometry_unless_its_source_checks_it():
    class Checked(DockGoals):
        checks_arrival = True

    for source, outcome in ((DockGoals, "interrupted"), (Checked, "arrived")):
        robot = Script(goal_sources=[source])
        robot.feed(Dock("t1", done=False))
        robot.drive((1, 0))
        robot.silent = True
        robot.drive((2, 0), speed=0.2)
        robot.feed(Dock("t1", done=True))
        assert robot.outcomes == [outcome]
