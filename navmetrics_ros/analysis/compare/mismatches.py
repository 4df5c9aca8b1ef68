"""Ways in which two sides were not measured or scored alike."""

import json
import math
from collections.abc import Collection, Iterator, Sequence

from navmetrics_ros.analysis.run_table import Conditions
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.settings import SPECS, Settings

_SOURCES = {
    "optimal_source": "reference sources",
    "pose_source": "pose sources",
    "energy_source": "energy sources",
    "impulse_source": "impulse sources",
    "radius_m": "radii for the optimal length",
}
_SAME_PLACE_M = 1.0


def some(names: Collection[object], most: int = 4) -> str:
    """A list for a sentence, cut short where it is long."""
    texts = sorted(f"{name:g}" if isinstance(name, float) else str(name) for name in names)
    listed = ", ".join(text[:60] or "(none)" for text in texts[:most])
    return listed + (f" and {len(texts) - most} more" if len(texts) > most else "")


def settings_used(runs: Sequence[Conditions]) -> list[Settings]:
    """Each set of rules and prices that the runs were scored under."""
    distinct = dict.fromkeys(run.settings_json for run in runs)
    return [settings_with(json.loads(text)) for text in distinct]


def mismatches(a: Sequence[Conditions], b: Sequence[Conditions]) -> Iterator[str]:
    """A line for each source, price and rule that differs between the sides."""
    for field, what in _SOURCES.items():
        ours, theirs = ({getattr(run, field) for run in runs} - {None} for runs in (a, b))
        if ours and theirs and ours != theirs:
            yield f"the sides used different {what} (A: {some(ours)}; B: {some(theirs)})"
    used = settings_used(a), settings_used(b)
    for key, spec in SPECS.items():
        if not spec.scoring or key == "reference.sources":  # the sources that answered count
            continue
        ours, theirs = ({settings.value(key) for settings in side} for side in used)
        if ours != theirs:
            what = "prices" if key.startswith("cost.") else "rules"
            what = "timeouts" if key == "run.timeout_s" else what
            yield (
                f"the sides used different {what}: {key} (A: {some(ours)}; B: {some(theirs)}); "
                f"--set {key}=VALUE scores both alike"
            )


def moved_scenarios(a: Sequence[Conditions], b: Sequence[Conditions]) -> Iterator[str]:
    """Two scenario files can give one name to different goals."""
    goals = {(run.scenario, run.frame): run.goal for run in a if run.goal}
    moved = {
        run.scenario
        for run in b
        if run.goal
        and math.dist(run.goal, goals.get((run.scenario, run.frame), run.goal)) > _SAME_PLACE_M
    }
    if moved:
        yield f"these scenarios have another goal on each side: {some(moved)}"
