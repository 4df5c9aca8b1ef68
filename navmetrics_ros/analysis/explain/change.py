"""What accounts for a change between two periods: the group, the day and the place."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from navmetrics_ros.analysis.circumstances import Mix, even_weights
from navmetrics_ros.analysis.compare.changes import Change
from navmetrics_ros.analysis.compare.columns import values_of
from navmetrics_ros.analysis.compare.comparison import CONFIDENCE
from navmetrics_ros.analysis.compare.judge import Judge
from navmetrics_ros.analysis.compare.margins import Margins
from navmetrics_ros.analysis.compare.matching import pooled
from navmetrics_ros.analysis.compare.mismatches import settings_used
from navmetrics_ros.analysis.explain.candidates import Candidates, candidates_of
from navmetrics_ros.analysis.explain.steps import Effect, Step, StepFit
from navmetrics_ros.analysis.origins import Origins, origins_of
from navmetrics_ros.analysis.run_table import Floats, Mask, RunTable
from navmetrics_ros.core.cost.lines import TIME_LINES
from navmetrics_ros.core.metrics import Metric

_Z = 1.96
_LEAST_MIX = 0.25  # of the change


@dataclass(frozen=True)
class Suspect:
    """The runs of `group` (empty: all runs) from `day` on, or those of it with a `new` value.

    `and_later` takes in the values that came after it. `days` are the first and the last day
    that fit as well.
    """

    group: Mapping[str, str]
    new: Mapping[str, str]
    and_later: bool
    day: str
    days: tuple[str, str]


@dataclass(frozen=True)
class Cause(Suspect):
    """A step. `effect` is what it adds to each of its `runs`, and `share` its part of the change.

    `cost` is that of the seconds that it added to them all.
    """

    effect: float
    low: float
    high: float
    runs: int
    share: float | None
    cost: float | None
    origins: Origins | None
    # Other accounts that the runs bear out as well.
    rivals: Sequence[Suspect]


@dataclass(frozen=True)
class Newcomer:
    """A release or other value that became more common, and is no cause that was found.

    It is `cleared` if, beside the causes, it cannot make half of what the main one does; or shows
    no effect, and cannot make as much.
    """

    new: Mapping[str, str]
    day: str
    share_before: float
    share_after: float
    effect: float | None
    low: float | None
    high: float | None
    cleared: bool


@dataclass(frozen=True)
class Shift:
    """A group that is as it was, and makes `share` of the change by having more or fewer runs."""

    group: Mapping[str, str]
    share_before: float
    share_after: float
    share: float


@dataclass(frozen=True)
class MetricChange:
    """One metric over two periods. In `change`, A is before and B is after."""

    metric: Metric
    change: Change
    causes: Sequence[Cause]
    newcomers: Sequence[Newcomer]
    shift: Shift | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "metric": self.metric.name,
            **{"before": self.change.a, "after": self.change.b},
            **{key: getattr(self.change, key) for key in ("difference", "low", "high", "verdict")},
            "causes": list(map(dataclasses.asdict, self.causes)),
            "newcomers": list(map(dataclasses.asdict, self.newcomers)),
            "shift": self.shift and dataclasses.asdict(self.shift),
        }


def _with_values(table: RunTable, metric: Metric) -> tuple[Mask, Floats]:
    values = values_of(metric, table)
    return ~np.isnan(values), values[~np.isnan(values)]


def _fitted(values: Floats, candidates: Candidates, metric: Metric) -> StepFit:
    fit = StepFit(values, candidates.usual)
    fit.take_steps(candidates.options, Margins().of(metric).of(float(values.mean())))
    return fit


def first_changed_day(table: RunTable, metric: Metric, also: Sequence[str]) -> str | None:
    """The day on which the metric changed most, if it did."""
    has, values = _with_values(table, metric)
    if not has.any():
        return None
    table = table.only(has)
    # The first and the last day tell what is new, whenever it came.
    days = np.array(table.column("day"))
    candidates = candidates_of(table, days == min(days.tolist()), days == max(days.tolist()), also)
    # Another mix of runs is no step in any group, and shows only where nothing counts as usual.
    for own in (candidates, replace(candidates, splits=(), usual=(), newcomers=())):
        for step in _fitted(values, own, metric).steps:
            if (day := _suspect(step, own).day) > own.days[0]:
                return day
    return None


def change_of(
    table: RunTable, after: Mask, metric: Metric, also: Sequence[str] = ()
) -> MetricChange | None:
    """`table` has the runs of both periods. None unless both have values."""
    has, values = _with_values(table, metric)
    table, after = table.only(has), after[has]
    if after.all() or not after.any():
        return None
    periods = table.only(~after), table.only(after)
    change = Judge(pooled(periods), CONFIDENCE, Margins()).change(metric)
    candidates = candidates_of(table, ~after, after, also)
    fit = _fitted(values, candidates, metric)
    effects = fit.effects()
    parts = [e.size * _growth(step.runs, after) for step, e in zip(fit.steps, effects, strict=True)]
    whole = change.difference if change.is_shown else None
    causes = [
        Cause(
            **vars(_suspect(step, candidates)),
            **_interval(effect),
            runs=int(step.runs.sum()),
            share=part / whole if whole else None,
            cost=_cost(table, step, effect) if metric.name == "duration_s" else None,
            origins=_origins(table, step),
            rivals=[_suspect(rival, candidates) for rival in rivals],
        )
        for step, effect, part, rivals in zip(fit.steps, effects, parts, fit.rivals, strict=True)
    ]
    left = values - sum(e.size * step.runs for step, e in zip(fit.steps, effects, strict=True))
    newcomers = _newcomers(fit, candidates, after, max(parts, key=abs, default=whole))
    shift = _shift(periods, left, after, candidates, whole) if whole else None
    return MetricChange(
        metric, change, sorted(causes, key=lambda cause: cause.day), list(newcomers), shift
    )


def _growth(runs: Mask, after: Mask) -> float:
    return float(runs[after].mean() - runs[~after].mean())


def _interval(effect: Effect | None) -> dict[str, Any]:
    if effect is None:
        return dict.fromkeys(("effect", "low", "high"))
    size, reach = effect.size, _Z * effect.error
    return {"effect": size, "low": size - reach, "high": size + reach}


def _suspect(step: Step, candidates: Candidates) -> Suspect:
    if step.value is None:
        first, last = (candidates.days[slot] for slot in step.slots)
        return Suspect(step.group, {}, False, candidates.days[step.slot], (first, last))
    day = _day_of_spread(step.runs, step.members, candidates)
    name, text, onward = step.value
    return Suspect(step.group, {name: text}, onward, day, (day, day))


def _day_of_spread(runs: Mask, among: Mask, candidates: Candidates) -> str:
    """The first day on which these runs had half of the share that they ever had."""
    slots = candidates.time.slots[among]
    shares = np.bincount(slots, runs[among]) / np.maximum(1, np.bincount(slots))
    return candidates.days[int(np.argmax(shares >= (shares.max() + shares[slots.min()]) / 2))]


def _origins(table: RunTable, step: Step) -> Origins | None:
    sides = table.only(step.members & ~step.runs), table.only(step.runs)
    return origins_of(sides, list(map(even_weights, sides)))


def _cost(table: RunTable, step: Step, effect: Effect) -> float | None:
    """At what those runs paid for a second."""
    lines = [table.values[name][step.runs] for name in TIME_LINES if name in table.values]
    known = [float(np.nanmean(line)) for line in lines if not np.isnan(line).all()]
    currencies = {settings.cost.currency for settings in settings_used(table.runs)}
    duration_s = float(table.values["duration_s"][step.runs].mean())
    if not known or len(currencies) > 1 or not duration_s:
        return None
    return sum(known) / duration_s * effect.size * int(step.runs.sum())


def _newcomers(
    fit: StepFit, candidates: Candidates, after: Mask, part: float | None
) -> Iterator[Newcomer]:
    """`part` is what there is to account for. With nothing, nothing needs clearing."""
    runs_of = {switch.value: switch.slots > 0 for switch in candidates.newcomers if switch.value}
    named = [step.value._replace(onward=False) for step in fit.steps if step.value]
    blamed = [runs for value, runs in runs_of.items() if value._replace(onward=False) in named]
    for value, runs in runs_of.items() if part else ():
        if value.onward or _growth(runs, after) <= 0 or any((runs == b).all() for b in blamed):
            continue
        # Those that came after it may carry its fault on, and are then no runs without it.
        ways = [runs_of[own] for own in (value, value._replace(onward=True)) if own in runs_of]
        effects = [(fit.effect_of(way), _growth(way, after) / (part or 1.0)) for way in ways]
        doubted = [effect for effect, scale in effects if not (effect and _is_small(effect, scale))]
        yield Newcomer(
            {value.name: value.text},
            _day_of_spread(runs, np.ones(len(runs), dtype=bool), candidates),
            float(runs[~after].mean()),
            float(runs[after].mean()),
            **_interval(doubted[0] if doubted else effects[0][0]),
            cleared=not doubted,
        )


def _is_small(effect: Effect, scale: float) -> bool:
    """`scale` turns an effect into its share of what there is to account for."""
    least, most = sorted(scale * (effect.size + side * _Z * effect.error) for side in (-1, 1))
    return most < (1.0 if least <= 0 else 0.5)


def _shift(
    periods: Sequence[RunTable], left: Floats, after: Mask, candidates: Candidates, whole: float
) -> Shift | None:
    """The names whose new mix of runs makes most of the change, and its group that does."""
    found, weights = [], list(map(even_weights, periods))
    for codes, groups in candidates.splits:
        if not any(Mix.of(name, periods, weights).beyond_chance for name in groups[0]):
            continue
        before, now = (np.bincount(codes[r], None, len(groups)) / r.sum() for r in (~after, after))
        usual = np.bincount(codes, left - left.mean()) / np.bincount(codes)
        parts = (now - before) * usual / whole
        most = int(np.argmax(np.where(now > before, parts, -np.inf)))
        found.append(Shift(groups[most], float(before[most]), float(now[most]), float(parts.sum())))
    best = max((shift.share for shift in found), default=0.0)
    return next((s for s in found if s.share >= max(_LEAST_MIX, 0.8 * best)), None)
