"""The scored runs of many robots side by side, and what their windows held at each moment."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.metrics import HIGHER, Metric, Unit
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.sla.rules import Objective, Window
from navmetrics_ros.sla.window_runs import Column, Numbering, WindowRuns

# A breach is remembered for half a window, and for no more changes to the window than this.
HOLD_SHARE = 0.5
MAX_HOLD_STEPS = 1000


def beyond(objective: Objective) -> str:
    """For an objective on a percentile, the term that counts the runs beyond its target."""
    return f"beyond:{objective.metric.name} {objective.target}"


def figure_of(metric: Metric, tally: Tally) -> float | None:
    """Different currencies add up to nothing."""
    mixed = metric.unit is Unit.MONEY and len(tally.counts("currency")) > 1
    return None if mixed else metric.of(tally)


def percentile_of(metric: Metric, values: Column) -> float | None:
    """By nearest rank: the best value that 95 % of the known ones keep to."""
    known = np.sort(values[~np.isnan(values)])[:: -1 if metric.better == HIGHER else 1]
    return float(known[len(known) - len(known) // 20 - 1]) if len(known) else None


def reach(windows: Sequence[Window]) -> tuple[int, float]:
    """How many scored runs, and how many seconds, judging over these windows looks back.

    The run before a window tells which unscored legs are inside it.
    """
    runs = max(window.runs for window in windows)
    back_s = max(window.seconds for window in windows) * (1 + HOLD_SHARE)
    return runs + hold_steps(Window(runs)) + 1 if runs else 1, back_s


def hold_steps(window: Window) -> int:
    return min(MAX_HOLD_STEPS, int(window.runs * HOLD_SHARE)) if window.runs else MAX_HOLD_STEPS


class WindowSteps(NamedTuple):
    """From `at_s` on, a window held the rows from `low` up to `high` of a series.

    Each part of the series has the steps from its `first` to its `last`, which is the present.
    """

    at_s: Column
    low: Column
    high: Column
    first: Column
    last: Column
    # The parts whose first step stands for a past that is not known.
    cut: Column


class Series:
    """The scored runs of some parts, one after the other. Each is a robot's or a fleet's, in order.

    Judging all the parts at once is what makes a large fleet quick. No figure of one part depends
    on the others, not even by a rounding error.
    """

    def __init__(self, parts: Sequence[WindowRuns], numbering: Numbering) -> None:
        self.parts, self.numbering = parts, numbering
        self._runs = WindowRuns.joined(parts)
        self._rows = self._runs.scored.nonzero()[0]
        self._offsets = np.cumsum([0, *map(len, parts)])
        self._starts: list[int] = self._rows.searchsorted(self._offsets).tolist()
        self._ended_s, self._shapes = self._runs.ended_s[self._rows], self._runs.shapes[self._rows]
        self._terms: dict[str, Column | None] = {}
        self._tallies: dict[tuple[Window, float], list[Tally]] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def ids(self, rows: Column) -> tuple[str, ...]:
        return tuple(self._runs.ids[self._rows[rows]])

    def term(self, name: str) -> Column | None:
        """NaN where it is unknown. None only if it is so in every run."""
        if name not in self._terms:
            values = self._runs.values
            self._terms[name] = self.numbering.term(name, self._shapes, values, self._rows)
        return self._terms[name]

    def stretches(self, window: Window, now_s: float) -> list[tuple[int, int]]:
        """The rows that each part's window holds now, as in a slice."""
        if window.runs:
            return [(max(start, end - window.runs), end) for start, end in pairwise(self._starts)]
        gone = np.append(0, np.cumsum(self._ended_s <= now_s - window.seconds)).tolist()
        return [(start + gone[end] - gone[start], end) for start, end in pairwise(self._starts)]

    def inside(self, part: int, window: Window, low: int, now_s: float) -> slice:
        """The rows of the part itself, scored or not, in a window that now begins at `low`."""
        if not window.runs:
            return slice(
                self.parts[part].ended_s.searchsorted(now_s - window.seconds, "right"), None
            )
        if low == self._starts[part]:
            return slice(None)
        return slice(self._rows[low - 1] + 1 - self._offsets[part], None)

    def tallies(self, window: Window, now_s: float) -> list[Tally]:
        """Of what each part's window holds now."""
        if (window, now_s) not in self._tallies:
            self._tallies[window, now_s] = self._add_up(self.stretches(window, now_s))
        return self._tallies[window, now_s]

    def _add_up(self, stretches: Sequence[tuple[int, int]]) -> list[Tally]:
        part_of = np.full(len(self), -1)
        for part, (low, high) in enumerate(stretches):
            part_of[low:high] = part
        rows = (part_of >= 0).nonzero()[0]
        rows = rows[np.argsort(self._shapes[rows], kind="stable")]
        edges = [*np.diff(self._shapes[rows], prepend=-1).nonzero()[0].tolist(), len(rows)]
        alike = {
            self.numbering.shapes[self._shapes[rows[low]]]: rows[low:high]
            for low, high in pairwise(edges)
        }
        names = {name: n for n, name in enumerate({n for shape in alike for n in shape.names})}
        sums = np.zeros((len(stretches), len(names), 2))
        for shape in sorted(alike):  # their numbers would add up in the order that they were met
            own = alike[shape]
            firsts = np.diff(part_of[own], prepend=-1).nonzero()[0]
            totals = np.add.reduceat(self._runs.values[self._rows[own]], firsts)
            cells = part_of[own[firsts], None], [names[name] for name in shape.names]
            sums[(*cells, 0)] += totals[:, 1:2]
            sums[(*cells, 1)] += totals[:, shape.slots]
        tallies = [Tally() for _ in stretches]
        for tally, pairs in zip(tallies, sums, strict=True):
            tally.sums = {n: pair for n, pair in zip(names, pairs.tolist(), strict=True) if pair[0]}
        return tallies

    def percentile(self, metric: Metric, low: int, high: int) -> float | None:
        term = self.term(metric.name)
        return None if term is None else percentile_of(metric, term[low:high])

    def recent_steps(self, window: Window, now_s: float) -> WindowSteps:
        """Those on which the present state can rest."""
        parts = [self._steps(n, window, now_s, hold_steps(window)) for n in range(len(self.parts))]
        return _joined(parts, [True] * len(parts))

    def known_steps(self, window: Window, now_s: float, whole: Sequence[bool]) -> WindowSteps:
        """All that can be told. Unless a part is `whole`, older runs lay in its first windows."""
        parts = []
        for part, is_whole in enumerate(whole):
            at_s, low, high = self._steps(part, window, now_s, 2 * len(self))
            first = 0 if is_whole else low.searchsorted(self._starts[part], "right") - 1
            parts.append((at_s[first:], low[first:], high[first:]))
        return _joined(parts, [not is_whole for is_whole in whole])

    def _steps(self, part: int, window: Window, now_s: float, most: int) -> tuple[Column, ...]:
        """What the window held before its last `most` changes, and after each."""
        start, end = self._starts[part : part + 2]
        came_s = self._ended_s[max(start, end - most) : end]
        if window.runs:
            high = np.arange(end - len(came_s), end + 1)
            return np.concatenate(([0.0], came_s)), np.maximum(start, high - window.runs), high
        low = start + int(self._ended_s[start:end].searchsorted(now_s - window.seconds, "right"))
        left_s = self._ended_s[max(start, low - most) : low] + window.seconds
        at_s = np.concatenate((came_s, left_s))
        order = at_s.argsort(kind="stable")[-most:]  # at one moment, runs come before others leave
        came = np.concatenate(([0], (order < len(came_s)).cumsum()))
        left = np.arange(len(came)) - came
        return np.concatenate(([0.0], at_s[order])), low - left[-1] + left, end - came[-1] + came


def _joined(parts: Sequence[tuple[Column, ...]], cut: Sequence[bool]) -> WindowSteps:
    at_s, low, high = map(np.concatenate, zip(*parts, strict=True))
    edges = np.cumsum([0, *(len(part[0]) for part in parts)])
    at_s[edges[:-1]] = -np.inf
    return WindowSteps(at_s, low, high, edges[:-1], edges[1:] - 1, np.array(cut, bool))
