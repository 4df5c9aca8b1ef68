"""Whether B did all that A did. If not, what is left of it proves nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from navmetrics_ros.analysis.compare.changes import Change, Verdict
from navmetrics_ros.analysis.compare.matching import Matching
from navmetrics_ros.analysis.compare.mismatches import some
from navmetrics_ros.analysis.run_table import RunTable, Sides
from navmetrics_ros.core.groups import CALENDAR
from navmetrics_ros.core.metrics import METRICS, Unit

_MOST_MISSING = 0.1 + 1e-9
_MOST_UNMEASURED = 0.5


class Coverage(NamedTuple):
    """How many scenarios A has, those that B lacks, and each way in which B falls far short."""

    scenarios: int
    missing: list[str]
    gaps: list[str]


def coverage_of(sides: Sides, matching: Matching, pair: bool, within: Sequence[str]) -> Coverage:
    names, missing = _scenarios(sides, matching, pair)
    gaps = [
        *_lacking("scenarios", names, missing),
        *_labels(sides, matching),
        *_groups(sides, within),
        *_unjudged(sides, matching),
    ]
    return Coverage(len(names), sorted(missing), gaps)


def _lacking(what: str, ours: set[str], missing: set[str]) -> Iterator[str]:
    if len(missing) > _MOST_MISSING * len(ours):
        yield f"{len(missing):,} of A's {len(ours):,} {what} are missing from B ({some(missing)})"


def _scenarios(sides: Sides, matching: Matching, pair: bool) -> tuple[set[str], set[str]]:
    """A few stray names are no list of scenarios, and unpaired sides may each have their own."""
    if 2 * sum(bool(run.scenario) for run in sides[0].runs) < len(sides[0]):
        return set(), set()
    wanted, found = (
        {(run.scenario, run.label * bool(matching.labels)) for run in side.runs if run.scenario}
        for side in sides
    )
    names, in_b = ({name for name, _ in keys} for keys in (wanted, found))
    if not pair and not names & in_b:
        return set(), set()
    if matching.paired:  # its runs may lie in other groups than A's
        in_b = {run.scenario or "" for run in matching.sides[1].runs}
    lost = {name for name, label in wanted - found if label in matching.labels}
    return names, lost | (names - in_b)


def _labels(sides: Sides, matching: Matching) -> Iterator[str]:
    ours = {run.label for run in sides[0].runs}
    left_out = sum(run.label not in matching.labels for run in sides[0].runs)
    if matching.labels and left_out > _MOST_MISSING * len(sides[0]):
        yield from _lacking("labels", ours, ours - matching.labels)


def _groups(sides: Sides, within: Sequence[str]) -> Iterator[str]:
    """B is not meant to have A's days, nor the robots that were held back."""
    kept = [i for i, name in enumerate(within) if name not in CALENDAR and name != "robot"]
    ours, theirs = ({", ".join(run.group[i] for i in kept) for run in s.runs} for s in sides)
    return _lacking("groups", ours, ours - theirs)


def _unjudged(sides: Sides, matching: Matching) -> Iterator[str]:
    """Runs that were cut off, or that lost their scenario, may be just the ones that went wrong."""

    def count(side: RunTable) -> tuple[int, int]:
        nameless = matching.paired * sum(not run.scenario for run in side.runs)
        return side.unscored + nameless, side.unscored + len(side)

    (lost_a, all_a), (lost_b, all_b) = map(count, sides)
    if lost_b > 1 and lost_b / all_b - lost_a / all_a > _MOST_MISSING:
        nameless = " or have no scenario" * (lost_b > sides[1].unscored)
        yield f"{lost_b:,} of B's {all_b:,} runs are not scored{nameless}, against A's {lost_a:,}"


def unmeasured(measures: Mapping[str, Change], sides: Sides) -> Iterator[tuple[str, Change]]:
    """The measures of a sensor that went silent in B, which must not turn a job green."""
    for name, change in measures.items():
        if METRICS[name].unit is Unit.MONEY or change.verdict is Verdict.WORSE:
            continue
        ours, theirs = (_share_known(name, side) for side in sides)
        if ours and not theirs:
            yield name, replace(change, undecided="A has a figure, and B has none")
        elif ours - theirs > _MOST_UNMEASURED:
            doubt = f"it is known in {theirs:.0%} of B's runs, against A's {ours:.0%}"
            yield name, replace(change, undecided=doubt)


def _share_known(name: str, side: RunTable) -> float:
    known = ~np.isnan(side.values[name])
    known = known[side.arrived] if name == "duration_s" else known  # only arrivals have one
    return float(known.mean()) if len(known) else 0.0
