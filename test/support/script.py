"""A scripted robot that talks straight to the engine."""

import json
import math

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import context_from_json
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.pose.sources import Origin
from navmetrics_ros.core.run import Kind
from navmetrics_ros.core.settings import Settings

EPOCH_S = 1.8e9


def context(**fields):
    return context_from_json(json.dumps(fields))


class Script:
    """`battery` maps the robot to a Battery; `place` maps its true position to the reported one.

    `emit` maps the robot to what it publishes at each step, in place of its usual odometry.
    """

    def __init__(self, settings=None, *, hz=50, frame="map", sources=(), at=(0.0, 0.0), **options):
        self.emit = options.pop("emit", None)
        values = {"reference.sources": ["nav2", "map", "straight"], **(settings or {})}
        self.engine = Engine(Settings().updated(values), Origin("r1"), sources=sources, **options)
        self.time_s, self.step_s, self.frame = 0.0, 1 / hz, frame
        self.position, self.speed = at, 0.0
        self.stamp = lambda time_s: EPOCH_S + time_s
        self.place = lambda position: position
        self.battery, self.battery_period_s, self._battery_due_s = None, 0.1, 0.0
        self.silent, self.twist = False, True
        self.records, self._goals = [], {kind: {} for kind in Kind}
        self.tick()

    def feed(self, *observations):
        self.engine.advance(self.time_s, EPOCH_S + self.time_s)
        for observation in observations:
            self.engine.feed(observation)

    def tick(self):
        self.time_s += self.step_s
        self.feed()
        if self.emit:
            self.feed(*self.emit(self))
        elif not self.silent:
            speed = self.speed * self.twist
            place = self.place(self.position)
            self.feed(obs.Pose(self.stamp(self.time_s), *place, 0.0, speed, self.frame, "base"))
        if self.battery and self.time_s >= self._battery_due_s - 1e-9:
            self._battery_due_s = self.time_s + self.battery_period_s
            self.feed(self.battery(self))
        self.records += self.engine.runs.poll()

    def wait(self, seconds):
        self.speed = 0.0
        for _ in range(round(seconds / self.step_s)):
            self.tick()

    def drive(self, *waypoints, speed=0.5):
        self.speed = speed
        for x, y in waypoints:
            x0, y0 = self.position
            steps = max(1, round(math.hypot(x - x0, y - y0) / (speed * self.step_s)))
            for step in range(1, steps + 1):
                self.position = (x0 + (x - x0) * step / steps, y0 + (y - y0) * step / steps)
                self.tick()

    def start(self, goal, frame=None):
        self.feed(obs.Start(goal, frame or self.frame))

    def stop(self):
        self.feed(obs.Stop())
        return self.runs[-1]

    def trip(self, *waypoints, goal=None, **options):
        self.start(goal or waypoints[-1])
        self.drive(*waypoints, **options)
        return self.stop()

    def status(self, kind=Kind.TO_POSE, *, latched=False, **states):
        """Publish the action's whole list, with these goals in these states."""
        goals = self._goals[kind]
        goals |= {name: obs.GoalState[state] for name, state in states.items()}
        listed = (obs.GoalStatus(name, state, n) for n, (name, state) in enumerate(goals.items()))
        self.feed(obs.Statuses(kind, tuple(listed), latched))

    def restart_navigator(self):
        self._goals = {kind: {} for kind in Kind}

    def plan(self, *points):
        self.feed(obs.Plan((self.position, *points), "map"))

    @property
    def runs(self):
        """The latest record of each run."""
        self.records += self.engine.runs.poll(flush=True)
        return sorted({r.id: r for r in self.records}.values(), key=lambda run: run.started_at)

    @property
    def outcomes(self):
        return [run.outcome.value for run in self.runs]


def battery(amps, *, volts=24.0, **fields):
    """A battery whose current is a number or a function of the robot."""

    def sample(robot):
        current = amps(robot) if callable(amps) else amps
        return obs.Battery(EPOCH_S + robot.time_s, volts, current, **fields)

    return sample
