"""The runs taken apart: by outcome, over time, and in groups."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from navmetrics_ros.analysis.summary.figures import Summary, summary_of
from navmetrics_ros.analysis.summary.intervals import Estimate, Interval, rate_interval
from navmetrics_ros.core.groups import MAX_GROUPS, UNKNOWN_DATE, GroupKey, value_of
from navmetrics_ros.core.metrics import Aggregate, Unit, averaged, summed
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import terms_of
from navmetrics_ros.present.formats import counted
from navmetrics_ros.present.series import MetricSeries, legend_of, series_of
from navmetrics_ros.present.web import words
from navmetrics_ros.store.history import History

MOST_GROUPS = 50
_MOST_POINTS = 24
_MOST_DAYS = 60
_MOST_TEXTS = 10_000  # sentences with a number in them can differ from run to run
_MOST_SHOWN = 8


class RunCounts:
    """What the report counts of single runs, as they pass."""

    def __init__(self) -> None:
        self.period: tuple[datetime, datetime] | None = None
        self.distance_m = 0.0
        self._outcomes: Counter[tuple[str, bool]] = Counter()
        self._reasons: Counter[str] = Counter()
        self._warnings: Counter[str] = Counter()
        self._estimates: Counter[str] = Counter()

    def add(self, run: Run) -> None:
        if start := run.started_at:
            first, last = self.period or (start, start)
            self.period = min(first, start), max(last, start)
        self.distance_m += 0.0 if run.excluded else run.path_length_m or 0.0
        self._outcomes["excluded" if run.excluded else run.outcome.value, run.scored] += 1
        for warning in run.warnings:
            if warning in self._warnings or len(self._warnings) < _MOST_TEXTS:
                self._warnings[warning] += 1
        if not run.scored:
            return
        if not run.arrived:
            self._reasons[words.reason(run)] += 1
        if run.collided and run.impulse_source == "momentum":
            self._estimates["impulse is estimated as mass × speed"] += 1
        if run.energy_source == "charge":
            self._estimates["energy is estimated from the drop in charge"] += 1
        if run.optimal_source == "straight":
            self._estimates["the optimal length is a straight line, so SPL reads low,"] += 1

    def outcomes(self) -> list[tuple[str, bool, int]]:
        """(outcome, whether scored, count), the scored ones first."""
        rows = [(*kind, count) for kind, count in self._outcomes.most_common()]
        return sorted(rows, key=lambda row: (not row[1], row[0] != "arrived"))

    def reasons(self) -> list[tuple[str, int]]:
        """Why scored runs failed, the commonest first."""
        rows = self._reasons.most_common()
        rest = sum(count for _, count in rows[_MOST_SHOWN:])
        return rows[:_MOST_SHOWN] + [("Other reasons", rest)] * bool(rest)

    def warnings(self) -> list[tuple[str, int]]:
        return self._warnings.most_common(_MOST_SHOWN)

    def estimates(self) -> list[str]:
        """What was estimated, beyond what a summary warns of."""
        return [f"{text} in {counted(count)}" for text, count in self._estimates.items()]


@dataclass(frozen=True)
class Group:
    """The runs of one robot, label or other group."""

    key: GroupKey
    summary: Summary
    success: Interval | None


class GroupTable(NamedTuple):
    """`legend` explains the money among `columns`, and `left_out` counts the smallest groups."""

    rows: Sequence[Group]
    columns: Sequence[MetricSeries]
    legend: Sequence[str]
    left_out: int


def groups(
    tallies: Mapping[GroupKey, Tally], cost_model: str, *, every: bool = False
) -> GroupTable:
    """A row for each of the largest groups, in the order given."""
    largest = sorted(tallies, key=lambda key: -sum(tallies[key].counts("outcome").values()))
    shown = set(largest[: MAX_GROUPS if every else MOST_GROUPS])
    rows = [
        Group(key, summary_of(tally, cost_model=cost_model), rate_interval(tally, "success_rate"))
        for key, tally in tallies.items()
        if key in shown
    ]
    estimates = {row.key: Estimate(tallies[row.key], row.summary, {}) for row in rows}
    columns = series_of(estimates, None, [metric for metric in summed() if not metric.diagnostic])
    return GroupTable(rows, columns, legend_of(columns, estimates), len(tallies) - len(rows))


def days(history: History) -> dict[str, Tally]:
    """The tallies by day. A file's own `day` need not be a date, so it is no axis for a trend."""
    undated = (run for run in history.outlines(["day"]) if run.started_at is None)
    if any(value_of(run, "day") != UNKNOWN_DATE for run in undated):
        return {UNKNOWN_DATE: history.tally()}
    return history.tallies_by("day")


@dataclass(frozen=True)
class TrendPoint:
    """One day or batch. `figures` holds a value with the ends of its interval."""

    x: float
    figures: Mapping[str, tuple[float | None, float | None, float | None]]


@dataclass(frozen=True)
class Trend:
    """Each side's points, and the labels of the time axis."""

    series: Mapping[str, Sequence[TrendPoint]]
    ticks: Mapping[float, str]
    caption: str

    def has(self, key: str) -> bool:
        return any(p.figures[key][0] is not None for line in self.series.values() for p in line)


def trend(
    sides: Mapping[str, History], days: Mapping[str, Mapping[str, Tally]], whole: Summary
) -> Trend | None:
    """By day where the runs span several, else in equal batches. None with under two points.

    `days` has each side's tallies by day.
    """
    scored = {
        side: {day: tally for day, tally in found.items() if tally.count("success_rate")}
        for side, found in days.items()
    }
    longest = max(sum(t.count("success_rate") for t in found.values()) for found in scored.values())
    if longest < 2:
        return None
    names = {day for found in scored.values() for day in found}
    dated = UNKNOWN_DATE not in names
    points: dict[str, dict[int, Tally]] = {side: defaultdict(Tally) for side in sides}
    labels: dict[int, str] = {}
    zone = next(iter(sides.values())).where.zone
    if dated and len(names) > 2:
        first, last = date.fromisoformat(min(names)), date.fromisoformat(max(names))
        step = math.ceil(((last - first).days + 1) / _MOST_DAYS)
        caption = f"Each point is {counted(step, 'day')} ({zone})."
        for side, found in scored.items():
            for day, tally in zip(map(date.fromisoformat, found), found.values(), strict=True):
                points[side][x := (day - first).days // step].merge(tally)
                labels.setdefault(x, f"{day:{'%d %b' if (last - first).days < 365 else '%b %Y'}}")
    else:
        step = 1 if longest <= _MOST_POINTS / 2 else max(4, math.ceil(longest / _MOST_POINTS))
        order = "they started" if dated else "of the source, as not all have a start time"
        caption = f"Each point is {counted(step, 'scored run')}, in the order {order}."
        # Batches of two sides started at different times, so they can only share a count.
        by_clock = dated and len(sides) == 1 and step > 1
        for side, history in sides.items():
            for number, run in enumerate(r for r, _ in history.listed(by_start=dated) if r.scored):
                points[side][x := number // step].add(terms_of(run).items())
                if x not in labels:
                    start = run.started_at if by_clock else None
                    labels[x] = f"{start:%d %b}\n{start:%H:%M}" if start else f"{number + 1:,}"
    ticks: dict[float, str] = {}
    for x in sorted(labels):
        if x >= max(ticks, default=-math.inf) + max(labels) / 5:
            ticks[x] = labels[x]
    series = {side: [_point(*p, whole) for p in found.items()] for side, found in points.items()}
    if whole.headline.partly_priced:
        caption += " Cost is drawn only where every run has all the prices."
    return Trend(series, ticks, caption)


def _point(x: float, tally: Tally, whole: Summary) -> TrendPoint:
    summary = summary_of(tally, cost_model=whole.cost_model)
    # A point that adds up other cost lines than the rest would show a change that is none.
    own, usual = summary.headline, whole.headline
    alike = own.known_lines == usual.known_lines and not own.partly_priced
    alike = alike and not whole.mixes_currencies
    figures = {}
    for metric in averaged():
        value = summary.metrics[metric.name] if alike or metric.unit is not Unit.MONEY else None
        banded = metric.aggregate is Aggregate.RATE and summary.scored > 1
        band = rate_interval(tally, metric.name) if banded else None
        figures[metric.name] = (value, band.low, band.high) if band else (value, None, None)
    return TrendPoint(x, figures)
