"""Finds the steps in a metric: which runs changed, from which day or with which release.

Each run's value is the sum of what is usual for its place, its robot and its scenario, and of the
steps that it lies after. So a slow robot is no step, and a release is judged by the robots that
did not get it. Steps are taken one at a time, each the one that explains most of what is left.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from navmetrics_ros.analysis.run_table import Floats, Ints, Mask

_MOST_STEPS = 3
_FALSE_ALARM = 0.01  # over all that is tried
_LEAST_Z = 2.5
_AS_GOOD = 6.0  # a fit within so many variances of the best one cannot be told from it
_SWEEPS, _SETTLED = 50, 1e-7
_NOTHING_LEFT = 1e-4
_SMALLER_STEP = 0.15


class Split(NamedTuple):
    """Runs parted into groups: each run's number, and each number's values by name."""

    codes: Ints
    groups: Sequence[Mapping[str, str]]


class NewValue(NamedTuple):
    """Such as a release. With `onward`, also the values that came in after it."""

    name: str
    text: str
    onward: bool = False


class Switch(NamedTuple):
    """What a step can follow: each run's slot in time, or whether it has a new `value`."""

    slots: Ints
    value: NewValue | None = None


@dataclass(frozen=True, eq=False)
class Step:
    """The `runs` of a group that are in `slot` or later. Any of `slots` fits as well."""

    group: Mapping[str, str]
    value: NewValue | None
    slot: int
    slots: tuple[int, int]
    members: Mask
    runs: Mask


class Effect(NamedTuple):
    """What a step adds to each of its runs, and the standard error of that."""

    size: float
    error: float


class _Tried(NamedTuple):
    step: Step
    explained: float
    size: float
    z: float


class StepFit:
    """`values` less what is usual for each run's groups in `usual`, and less the steps taken."""

    def __init__(self, values: Floats, usual: Sequence[Ints]) -> None:
        self._usual = [(codes, np.maximum(1, np.bincount(codes))) for codes in usual]
        self._values = self._unusual(values)
        self._left = self._values.copy()
        self._columns: list[Floats] = []
        self._basis: list[Floats] = []
        self._freedom = max(1, len(values) - sum(len(counts) - 1 for _, counts in self._usual) - 1)
        self.steps: list[Step] = []
        # For each step, others that fit as well and are other runs, or have another cause.
        self.rivals: list[list[Step]] = []

    def _unusual(self, values: Floats) -> Floats:
        left: Floats = values - values.mean()
        for _ in range(_SWEEPS):
            before = float(left @ left)
            for codes, counts in self._usual:
                left -= (np.bincount(codes, left) / counts)[codes]
            if before - float(left @ left) <= _SETTLED * before:
                break
        return left

    def _new_part(self, runs: Mask) -> Floats | None:
        """What neither the usual nor the steps taken say about being among these runs."""
        part = self._unusual(runs.astype(float))
        for unit in self._basis:
            part -= unit * float(unit @ part)
        return part if part @ part > max(0.1, _NOTHING_LEFT * runs.sum()) else None

    def effect_of(self, runs: Mask) -> Effect | None:
        """Beside the steps taken. None where it cannot be told from them, or from the usual."""
        if (part := self._new_part(runs)) is None:
            return None
        size = float(part @ self._left / (part @ part))
        return Effect(size, self._error(part / (part @ part), self._left - size * part))

    def _error(self, weights: Floats, left: Floats) -> float:
        """White's, since slow runs also vary more."""
        return float(np.sqrt(weights**2 @ left**2 * len(left) / self._freedom))

    def effects(self) -> list[Effect]:
        """Of the steps taken, fitted together."""
        rows = np.linalg.pinv(np.column_stack(self._columns)) if self._columns else ()
        return [Effect(float(row @ self._values), self._error(row, self._left)) for row in rows]

    def take_steps(self, options: Sequence[tuple[Split, Switch]], least: float) -> None:
        """Of steps that fit alike, that of the earliest option wins. None is under `least`."""
        tries = sum(len(split.groups) * int(switch.slots.max()) for split, switch in options)
        sure_z, first = float(ndtri(1 - _FALSE_ALARM / 2 / max(1, tries))), 0.0
        while len(self.steps) < _MOST_STEPS:
            found = [
                tried
                for tried in self._tried(options)
                if tried.z >= _LEAST_Z and abs(tried.size) > least
                if abs(tried.size) * tried.step.runs.sum() >= _SMALLER_STEP * first
            ]
            if not any(tried.z >= sure_z for tried in found):
                return
            best = max(tried.explained for tried in found)
            doubt = _AS_GOOD * self._variance(best) + 1e-6 * best
            taken, *others = (tried for tried in found if tried.explained >= best - doubt)
            first = first or abs(taken.size) * int(taken.step.runs.sum())
            self._take(taken.step, [tried.step for tried in others])

    def _variance(self, explained: float) -> float:
        return max(0.0, float(self._left @ self._left) - explained) / self._freedom

    def _take(self, step: Step, others: Sequence[Step]) -> None:
        part = self._new_part(step.runs)
        if part is None:
            return
        self._basis.append(unit := part / np.linalg.norm(part))
        self._left -= unit * float(unit @ self._left)
        self._columns.append(self._unusual(step.runs.astype(float)))
        self.steps.append(step)
        distinct = {(other.value, other.runs.tobytes()): other for other in reversed(others)}
        distinct.pop((step.value, step.runs.tobytes()), None)
        self.rivals.append([other for other in others if other in distinct.values()])

    def _tried(self, options: Sequence[tuple[Split, Switch]]) -> Iterator[_Tried]:
        for split, switch in options:
            step = self._likeliest(split, switch)
            if step is None or (part := self._new_part(step.runs)) is None:
                continue
            along, length = float(part @ self._left), float(part @ part)
            # Scaled by the runs' own values, so that one wild run is never a step.
            scale = float(np.sqrt(part**2 @ self._left**2 * len(part) / self._freedom))
            if scale > 1e-12 * length:
                yield _Tried(step, along**2 / length, along / length, abs(along) / scale)

    def _likeliest(self, split: Split, switch: Switch) -> Step | None:
        """The group and the slot at which the runs before and after differ most."""
        shape = len(split.groups), int(switch.slots.max()) + 1
        cell = split.codes * shape[1] + switch.slots
        counts, sums = (
            np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape)[:, ::-1].cumsum(axis=1)
            for weights in (None, self._left)
        )
        counts, sums = counts[:, ::-1], sums[:, ::-1]
        every = np.maximum(1, counts[:, :1])
        spread = counts * (every - counts) / every
        gain = (sums - counts * sums[:, :1] / every) ** 2 / np.where(spread, spread, np.inf)
        # Of slots with no runs between them, the last is the first in which the step was seen.
        group, back = divmod(int(np.argmax(gain[:, ::-1])), shape[1])
        slot, best = shape[1] - 1 - back, float(gain.max())
        if not best:
            return None
        alike = np.flatnonzero(gain[group] >= best * (1 - 1e-9) - _AS_GOOD * self._variance(best))
        members = split.codes == group
        return Step(
            *(split.groups[group], switch.value, slot, (int(alike[0]), int(alike[-1]))),
            members=members,
            runs=members & (switch.slots >= slot),
        )
