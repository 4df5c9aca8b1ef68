"""Which runs are set against which: by label, by scenario, and within groups."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from navmetrics_ros.analysis.compare.columns import Column
from navmetrics_ros.analysis.compare.difference import SideValues, run_weights
from navmetrics_ros.analysis.compare.mismatches import some
from navmetrics_ros.analysis.run_table import (
    Conditions,
    Floats,
    Ints,
    Mask,
    Sides,
    keys_of,
    numbered,
)


@dataclass(frozen=True)
class Matching:
    """The runs that are compared. Only those of one `cell` are set against each other.

    `cell`, `scenario` and `robot` number the runs of A, then those of B.
    """

    sides: Sides
    paired: bool
    labels: frozenset[str]
    scenarios: Sequence[str]
    cell: Ints
    scenario: Ints
    robot: Ints

    def of_side(self, numbers: Ints) -> list[Ints]:
        return np.split(numbers, [len(self.sides[0])])

    def values(
        self, columns: Sequence[Column], among: Sequence[Mask] | None = None
    ) -> tuple[SideValues, SideValues]:
        """The runs that have a value, of all or only `among` some."""
        cells, groups, robots = map(self.of_side, (self.cell, self.scenario, self.robot))

        def side(i: int) -> SideValues:
            values, neutral, doubt = columns[i]
            has = ~np.isnan(values) & (True if among is None else among[i])
            return SideValues(
                values[has], cells[i][has], groups[i][has], neutral[has], doubt, robots[i][has]
            )

        return side(0), side(1)

    def weights(self) -> tuple[Floats, Floats]:
        """Of each run in its side's mean."""
        zeros = [np.zeros(len(side)) for side in self.sides]
        return run_weights(*self.values([Column(z, z) for z in zeros]), paired=self.paired)

    def within(self, keys: Sequence[Hashable]) -> "Matching | None":
        """With cells parted by each run's key, and without the runs that then have no partner."""
        _, cell = numbered(zip(self.cell.tolist(), keys, strict=True))
        ours, theirs = self.of_side(cell)
        kept = np.isin(cell, np.intersect1d(ours, theirs))
        if not kept.any():
            return None
        of_a, of_b = np.split(kept, [len(self.sides[0])])
        return replace(
            self,
            sides=(self.sides[0].only(of_a), self.sides[1].only(of_b)),
            cell=cell[kept],
            scenario=self.scenario[kept],
            robot=self.robot[kept],
        )

    def within_names(self, names: Sequence[str]) -> "Matching | None":
        return self.within([key for side in self.sides for key in keys_of(side, names)])


def match(sides: Sides, pair: bool, warnings: list[str]) -> Matching:
    sides, labels = _same_labels(sides, warnings)
    shared = _shared_scenarios(sides, bool(labels), warnings) if pair else None
    return _numbered(shared or sides, bool(shared), labels)


def pooled(sides: Sides) -> Matching:
    """All of A against all of B, as runs that happened and not as samples of their scenarios."""
    matching = _numbered(sides, False, set())
    return replace(matching, scenario=np.arange(len(matching.cell)))


def _numbered(sides: Sides, paired: bool, labels: set[str]) -> Matching:
    runs = sides[0].runs + sides[1].runs
    _, cell = numbered((paired and run.scenario, bool(labels) and run.label) for run in runs)
    names, scenario = numbered(run.scenario or "" for run in runs)
    if not names[0]:  # a run with no scenario is a group of its own
        scenario = np.where(scenario, scenario, len(names) + np.arange(len(runs)))
    _, robot = numbered(name for side in sides for name in side.column("robot"))
    return Matching(sides, paired, frozenset(labels), names, cell, scenario, robot)


def _same_labels(sides: Sides, warnings: list[str]) -> tuple[Sides, set[str]]:
    """Where the sides share labels, each is set against itself, so that the mix cannot decide."""
    ours, theirs = ({run.label for run in side.runs} for side in sides)
    shared = ours & theirs
    if not shared:
        if len(ours) + len(theirs) > 2:
            warnings.append(
                f"the sides share no label, so each is pooled (A: {some(ours)}; "
                f"B: {some(theirs)}); --label-a and --label-b pick one"
            )
        return sides, shared
    if ours != theirs:
        warnings.append(
            f"labels on one side only are left out: {some(ours ^ theirs)}; "
            "--label-a and --label-b set one label against another"
        )
    a, b = (side.where(lambda run: run.label in shared) for side in sides)
    return (a, b), shared


def _shared_scenarios(sides: Sides, by_label: bool, warnings: list[str]) -> Sides | None:
    """The runs that have a partner on the other side, or None to compare unpaired."""

    def key(run: Conditions) -> Hashable:
        return run.scenario, by_label and run.label

    named = [[run for run in side.runs if run.scenario] for side in sides]
    shared = set(map(key, named[0])) & set(map(key, named[1]))
    if not shared:
        if any(named):
            warnings.append("no scenario is on both sides, so the runs are not paired")
        return None
    if all(2 * len(part) < len(runs) for part, runs in zip(named, sides, strict=True)):
        warnings.append("most runs have no scenario, so the runs are not paired")
        return None
    a, b = (side.where(lambda run: key(run) in shared) for side in sides)
    if len(a) + len(b) < len(sides[0]) + len(sides[1]):
        warnings.append(
            f"{len(sides[0]) - len(a)} runs of A and {len(sides[1]) - len(b)} of B have no "
            "partner on the other side and are left out; --unpaired uses them"
        )
    return a, b
