"""What the robot with a lidar really did, from its own file and the logs of Nav2's servers."""

import os
import re
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

FILE = "truth.csv"
# `believed` is AMCL's place for the robot, and `correction` how far that has just moved it.
COLUMNS = "time,x,y,yaw,speed,turn_rate,clearance,believed_x,believed_y,correction"
STILL_M_S, STILL_RAD_S = 0.02, 0.05


def rows(folder: Path) -> np.recarray:
    """Return every step so far."""
    return _parsed((folder / FILE).read_text().split("\n")[:-1])  # The last may be half written.


def latest(folder: Path) -> np.record:
    """Return the last step."""
    with (folder / FILE).open("rb") as file:
        file.seek(-500, os.SEEK_END)
        return _parsed([file.read().decode().split("\n")[-2]])[0]


def _parsed(lines: list[str]) -> np.recarray:
    return np.rec.fromarrays(np.loadtxt(lines, delimiter=",", ndmin=2).T, names=COLUMNS)


def _logged(folder: Path, server: str) -> list[tuple[float, str]]:
    (log,) = folder.glob(f"*{server}.log")
    lines = re.findall(rf"\[(\d+\.\d+)\] \[[\w.]*{server}\]: (.*)", log.read_text())
    return [(float(stamp), text) for stamp, text in lines]


def behaviours(folder: Path) -> list[tuple[str, float, float]]:
    """Return the name, start and end of each behaviour. One that is running ends at infinity."""
    found = []
    for stamp, text in _logged(folder, "behavior_server"):
        if began := re.fullmatch(r"Running (\w+)", text):
            found.append((began[1], stamp, np.inf))
        elif re.fullmatch(r"\w+ (completed successfully|failed.*)|Canceling \w+", text):
            found[-1] = (*found[-1][:2], stamp)
    return found


def failures(folder: Path) -> list[float]:
    """Return when the planner or the controller gave up on a request."""
    lines = [*_logged(folder, "planner_server"), *_logged(folder, "controller_server")]
    return sorted(stamp for stamp, text in lines if "Aborting handle" in text)


class Spell(NamedTuple):
    """A time in which something held, and the angle that the robot turned meanwhile."""

    start: float
    end: float
    turned: float

    @property
    def seconds(self) -> float:
        """Return its length."""
        return self.end - self.start


class Truth:
    """The truth over the time of one of the evaluator's runs. Times count from its start.

    ``recovering``, ``stopped``, ``turning`` and ``driving`` say what it did in each of ``steps``.
    """

    def __init__(self, folder: Path, run: dict) -> None:
        """Read the folder of a ``Nav2Stack``."""
        self.begin = datetime.fromisoformat(run["started_at"].replace("Z", "+00:00")).timestamp()
        steps, duration = rows(folder), run["duration_s"]
        steps.time -= self.begin
        self.steps = steps = steps[(steps.time > 0) & (steps.time <= duration)]
        self._seconds = np.diff(steps.time, prepend=0.0)
        self.behaviours = [
            (name, start - self.begin, min(end - self.begin, duration))
            for name, start, end in behaviours(folder)
            if 0 <= start - self.begin < duration
        ]
        self.failures = [t - self.begin for t in failures(folder) if 0 <= t - self.begin < duration]

        self.recovering = np.zeros(len(steps), bool)
        for _, start, end in self.behaviours:
            self.recovering |= (steps.time > start) & (steps.time <= end)
        self.driving = (np.abs(steps.speed) >= STILL_M_S) & ~self.recovering
        standing = ~self.driving & ~self.recovering
        self.turning = standing & (np.abs(steps.turn_rate) >= STILL_RAD_S)
        self.stopped = standing & ~self.turning

        self.length = float(np.abs(steps.speed) @ self._seconds)
        self.heading_change = float(np.abs(steps.turn_rate) @ self._seconds)
        self.pose_error = np.hypot(steps.x - steps.believed_x, steps.y - steps.believed_y)

    def seconds(self, holds: np.ndarray) -> float:
        """Return how long these steps last in all."""
        return float(self._seconds @ holds)

    def spells(self, holds: np.ndarray) -> list[Spell]:
        """Return each unbroken series of these steps."""
        edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
        times, turned = self.steps.time, np.abs(self.steps.turn_rate) * self._seconds
        return [
            Spell(float(times[a] - self._seconds[a]), float(times[b - 1]), float(turned[a:b].sum()))
            for a, b in edges.reshape(-1, 2)
        ]

    def longest(self, holds: np.ndarray) -> Spell:
        """Return the longest of those spells."""
        return max(self.spells(holds), key=lambda spell: spell.seconds)

    def swings(self, start: float, end: float) -> list[Spell]:
        """Return this time, cut where the yaw turns back by 0.1 rad or more."""
        steps = self.steps[(self.steps.time >= start) & (self.steps.time <= end)]
        peaks = [at for sign in (1, -1) for at in find_peaks(sign * steps.yaw, prominence=0.1)[0]]
        cuts = steps[sorted({0, *peaks, len(steps) - 1})]
        return [Spell(a.time, b.time, abs(b.yaw - a.yaw)) for a, b in pairwise(cuts)]

    def place(self, time: float) -> tuple[float, float]:
        """Return where the robot was."""
        step = self.steps[np.abs(self.steps.time - time).argmin()]
        return float(step.x), float(step.y)
