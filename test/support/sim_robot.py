"""A robot with limited acceleration and a lidar, in a hall of boxes, that feeds the engine.

A place is x + iy, and a box is (left, bottom, right, top).
"""

import cmath
import math

import numpy as np
from pytest import approx

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.run import Source
from navmetrics_ros.core.tracking.queries import Answer
from navmetrics_ros.reference.grid import OccupancyMap
from support.script import EPOCH_S, Script

RADIUS_M, CRUISE_M_S, ACCEL_M_S2, TURN_RAD_S, TURN_RAD_S2 = 0.2, 0.5, 1.0, 1.0, 3.0
# 14 by 6 m inside, with pillars so that no two places look alike.
HALL = (
    *((-2.2, -3.2, 12.2, -3.0), (-2.2, 3.0, 12.2, 3.2)),
    *((-2.2, -3.2, -2.0, 3.2), (12.0, -3.2, 12.2, 3.2)),
    *((1.0, -3.0, 1.6, -2.0), (3.5, 2.4, 4.7, 3.0), (6.0, -3.0, 6.4, -1.6), (8.5, 2.2, 9.0, 3.0)),
)


def map_of(boxes, resolution_m=0.05):
    cells = np.zeros((round(7 / resolution_m), round(15 / resolution_m)), np.int8)
    for box in boxes:
        left, bottom, right, top = np.rint((np.array(box) + (2.5, 3.5) * 2) / resolution_m)
        cells[int(bottom) : int(top), int(left) : int(right)] = 100
    return OccupancyMap(cells, resolution_m, (-2.5, -3.5))


def ranges_to(boxes, origin, directions):
    """Along each direction, to the first box. Infinite where there is none."""
    boxes = np.array(boxes, float).reshape(-1, 4, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        x = (boxes[:, ::2] - origin.real) / directions.real
        y = (boxes[:, 1::2] - origin.imag) / directions.imag
    enters = np.maximum(x.min(axis=1), y.min(axis=1))
    leaves = np.minimum(x.max(axis=1), y.max(axis=1))
    return np.where((enters < leaves) & (enters > 0), enters, np.inf).min(axis=0, initial=np.inf)


class Lidar:
    """Mounted at `at` on the base. It also sees the robot's `body`: boxes in the base's frame."""

    def __init__(self, at=0j, yaw=0.0, *, upside_down=False, beams=360, sweep=math.tau, body=()):
        self.at, self.yaw, self.upside_down, self.body = at, yaw, upside_down, body
        self.first, self.step = -sweep / 2, sweep / beams
        angles = self.first + self.step * np.arange(beams)
        self.directions = np.exp(1j * (yaw + (-angles if upside_down else angles)))
        self.spoil = lambda ranges: ranges

    def mount(self):
        rolled = (math.cos(self.yaw / 2), math.sin(self.yaw / 2), 0.0, 0.0)
        tilted = rolled if self.upside_down else None
        link = obs.Transform("base", "laser", self.at.real, self.at.imag, self.yaw, 0.2, tilted)
        return obs.Transforms((link,), static=True)

    def scan(self, robot):
        turn = cmath.rect(1, robot.yaw)
        boxes = (*robot.walls, *robot.obstacles)
        ranges = ranges_to(boxes, robot.at + turn * self.at, turn * self.directions)
        ranges = np.minimum(ranges, ranges_to(self.body, self.at, self.directions))
        ranges = self.spoil(ranges + robot.rng.normal(0, 0.008, len(ranges))).astype(np.float32)
        return obs.Scan(EPOCH_S + robot.time_s, "laser", self.first, self.step, 0.05, 12.0, ranges)


class SimRobot(Script):
    """Its odometry has white `noise` in metres and radians, and a frame that is turned on the map.

    The localiser adds `error` and `error_rad` to its true pose. `obstacles` are not on the map.
    `path` holds the corners of the shortest way from the origin.
    """

    def __init__(self, settings=None, *, hz=20, noise=0.0, twist=True, lidar=None, **options):
        self.walls, self.obstacles = options.pop("walls", HALL), []
        self.localised, self.commands = options.pop("localised", True), options.pop("cmd_vel", True)
        self.at, self.yaw, self.error, self.error_rad = 0j, 0.0, 0j, 0.0
        self.velocity, self.turn_rad_s, self.told = 0j, 0.0, None
        self.noise, self.lidar, self.rng = noise, lidar, np.random.default_rng(1)
        self.odom = (3 - 2j, 0.7) if self.localised else (0j, 0.0)  # that frame's pose on the map
        self._twist, self._due_s, self.path = twist, 0.0, ()
        values = {"robot.radius_m": RADIUS_M, "robot.cruise_speed_m_s": CRUISE_M_S}
        values |= {"reference.sources": ["map", "straight"], **(settings or {})}
        values = {name: value for name, value in values.items() if value is not None}
        frame = "map" if self.localised else "odom"
        super().__init__(
            values, hz=hz, frame=frame, emit=SimRobot._messages, sources=[Source.MAP], **options
        )
        if lidar:
            self.feed(lidar.mount())
        if self.localised and self.walls:
            grid = map_of(self.walls)
            self.feed(obs.Map("map", lambda: grid))
        self.wait(1.0)

    def _messages(self):
        shift, yaw = self.odom
        dx, dy, turn = self.rng.normal(0, self.noise, 3)
        place = (self.at - shift) / cmath.rect(1, yaw) + complex(dx, dy)
        heading = math.remainder(self.yaw - yaw + turn, math.tau)
        stamp_s, speed = EPOCH_S + self.time_s, abs(self.velocity) * self._twist
        yield obs.Pose(stamp_s, place.real, place.imag, heading, speed, "odom", "base")
        if self.time_s < self._due_s - 1e-9:
            return
        self._due_s = self.time_s + 0.1
        if self.localised:
            shift = self.at + self.error + (shift - self.at) * cmath.rect(1, self.error_rad)
            yaw += self.error_rad
            link = obs.Transform("map", "odom", shift.real, shift.imag, yaw, stamp_s=stamp_s)
            yield obs.Transforms((link,))
        if self.lidar:
            yield self.lidar.scan(self)
        if self.commands and (self.told or self.velocity or self.turn_rad_s):
            yield self.told or obs.Command(abs(self.velocity), self.turn_rad_s)

    def move(self, seconds, velocity=lambda _: 0j, turn=lambda _: 0.0):
        """At a velocity in its own frame and a turn rate, both functions of the time from now."""
        for step in range(round(seconds / self.step_s)):
            middle_s = (step + 0.5) * self.step_s
            turned = turn(middle_s) * self.step_s
            self.at += velocity(middle_s) * cmath.rect(self.step_s, self.yaw + turned / 2)
            self.yaw += turned
            end_s = middle_s + self.step_s / 2
            self.velocity, self.turn_rad_s = velocity(end_s), turn(end_s)
            self.tick()
            self._answer()

    def _answer(self):
        for query in self.engine.runs.queries():
            start, *_, goal = query.routes[0]
            points = (start, *(self.path if math.hypot(*start) < 0.5 else ()), goal)
            length_m = sum(map(math.dist, points, points[1:]))
            self.engine.runs.answer(Answer(query.token, length_m, path=points))

    def wait(self, seconds, *, told=None):
        self.told = told
        self.move(seconds)
        self.told = None

    def go(self, metres, speed=CRUISE_M_S, *, towards=1 + 0j):
        """From rest to rest. It takes metres / speed + speed / ACCEL_M_S2."""
        seconds, profile = _trapezoid(metres, speed, ACCEL_M_S2)
        self.move(seconds + self.step_s / 2, lambda time_s: profile(time_s) * towards)

    def turn(self, angle):
        """On the spot. It takes |angle| / TURN_RAD_S + TURN_RAD_S / TURN_RAD_S2."""
        seconds, profile = _trapezoid(abs(angle), TURN_RAD_S, TURN_RAD_S2)
        self.move(seconds + self.step_s / 2, turn=lambda t: math.copysign(profile(t), angle))

    def cruise(self, seconds, speed=CRUISE_M_S, *, turn=lambda _: 0.0, sideways=lambda _: 0.0):
        """From its present speed to this one, and on."""
        was = self.velocity.real

        def velocity(time_s):
            gained = math.copysign(min(ACCEL_M_S2 * time_s, abs(speed - was)), speed - was)
            return complex(was + gained, sideways(time_s))

        self.move(seconds, velocity, turn)

    def brake(self):
        self.cruise(abs(self.velocity) / ACCEL_M_S2 + self.step_s / 2, 0.0)

    def start(self, goal, frame=None):
        super().start(goal, frame)
        self.began_s = self.time_s

    @property
    def run_s(self):
        return self.time_s - self.began_s

    def stop(self):
        self.wait(0.2)
        self.feed(obs.Stop())
        self.wait(1.0)
        return self.runs[-1]


def _trapezoid(amount, top, acceleration):
    seconds = amount / top + top / acceleration
    return seconds, lambda t: max(0.0, min(top, acceleration * t, acceleration * (seconds - t)))


def kinds(run):
    return [event.kind for event in run.events]


def only(run, kind):
    (event,) = (event for event in run.events if event.kind == kind)
    return event


def parts(run, *names):
    assert sum(filter(None, run.time_split_s.values())) == approx(run.duration_s, abs=1e-4)
    assert min(filter(None, run.time_split_s.values())) > 0
    return [run.time_split_s[name] for name in names]
