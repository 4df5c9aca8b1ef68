"""The runs taken apart: by outcome, over time, and by robot or label."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

import numpy as np

from navmetrics_ros.analysis.intervals import Interval, wilson
from navmetrics_ros.analysis.scores import collisions_per_km, wh_per_km
from navmetrics_ros.analysis.summary import Summary, grouped, summary_of
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.report import words

MOST_GROUPS = 50
_MOST_POINTS = 24
_MOST_DAYS = 60
_DAY_S = 86_400


def rate(tally: Tally, name: str) -> Interval | None:
    return wilson(round(tally.total(name)), tally.count(name))


def outcomes(runs: Sequence[Run]) -> list[tuple[str, bool, int]]:
    """(outcome, whether scored, count), the scored ones first."""
    counts = Counter(("excluded" if r.excluded else r.outcome.value, r.scored) for r in runs)
    rows = [(outcome, scored, count) for (outcome, scored), count in counts.most_common()]
    return sorted(rows, key=lambda row: (not row[1], row[0] != "arrived"))


def reasons(runs: Sequence[Run], most: int = 8) -> list[tuple[str, int]]:
    """Why scored runs failed, the commonest first."""
    counts = Counter(words.reason(run) for run in runs if run.scored and not run.arrived)
    rows = counts.most_common()
    rest = sum(count for _, count in rows[most:])
    return rows[:most] + [("Other reasons", rest)] * bool(rest)


@dataclass(frozen=True)
class Group:
    name: str
    summary: Summary
    success: Interval | None
    collisions_per_km: float | None
    wh_per_km: float | None


def groups(runs: Sequence[Run], by: str, cost_model: str) -> tuple[list[Group], int]:
    """A row for each of the largest robots or labels, and how many are left out."""
    parts = grouped(runs, by)
    rows = []
    for name in sorted(sorted(parts, key=lambda name: -len(parts[name]))[:MOST_GROUPS]):
        part = parts[name]
        tally = Tally.of(part)
        summary = summary_of(tally, cost_model=cost_model)
        rows.append(
            Group(name, summary, rate(tally, "arrived"), collisions_per_km(part), wh_per_km(part))
        )
    return rows, len(parts) - len(rows)


@dataclass(frozen=True)
class TrendPoint:
    """`figures` holds a value with the ends of its interval."""

    x: float
    figures: Mapping[str, tuple[float | None, float | None, float | None]]


@dataclass(frozen=True)
class Trend:
    series: Mapping[str, Sequence[TrendPoint]]
    ticks: Mapping[float, str]
    caption: str

    def has(self, key: str) -> bool:
        return any(p.figures[key][0] is not None for line in self.series.values() for p in line)


def trend(sides: Mapping[str, Sequence[Run]], cost_model: str) -> Trend | None:
    """By day where the runs span several, else by run number. None with under two points."""
    scored = {side: [run for run in runs if run.scored] for side, runs in sides.items()}
    everything = [run for runs in scored.values() for run in runs]
    days = {_seconds(run) // _DAY_S for run in everything}
    dated = all(run.started_at for run in everything)
    by_day = dated and len(days) > 2
    longest = max(map(len, scored.values()))
    if by_day:
        step = math.ceil((max(days) - min(days) + 1) / _MOST_DAYS)
        caption = f"Each point is {words.counted(step, 'day')} (UTC)."
    elif longest > 1:
        step = 1 if longest <= _MOST_POINTS else max(5, math.ceil(longest / _MOST_POINTS))
        order = "they started" if dated else "of the source, as some have no start time"
        caption = f"By run number, in the order {order}. Each point is {words.counted(step)}."
    else:
        return None
    series = {}
    for side, runs in scored.items():
        tallies: dict[float, Tally] = defaultdict(Tally)
        for number, run in enumerate(sorted(runs, key=_seconds) if dated else runs):
            x = _seconds(run) // _DAY_S // step * step if by_day else number // step * step + 1
            tallies[x].add(run)
        series[side] = [_point(x, tally, cost_model) for x, tally in tallies.items()]
    xs = [point.x for points in series.values() for point in points]
    stride = step * max(1, math.ceil((max(xs) - min(xs)) / step / 4))
    form = "%d %b" if max(days) - min(days) < 365 else "%b %Y"
    ticks = {
        x: datetime.fromtimestamp(x * _DAY_S, timezone.utc).strftime(form)
        if by_day
        else f"{x:,.0f}"
        for x in np.arange(min(xs), max(xs) + 0.5, stride).tolist()
    }
    return Trend(series, ticks, caption)


def _seconds(run: Run) -> float:
    return max(0.0, run.started_at.timestamp()) if run.started_at else 0.0


def _point(x: float, tally: Tally, cost_model: str) -> TrendPoint:
    summary = summary_of(tally, cost_model=cost_model)
    figures: dict[str, tuple[float | None, float | None, float | None]] = {
        "spl": (summary.spl, None, None),
        "cost_per_run": (summary.headline.cost_per_run, None, None),
    }
    for key, name in (("success_rate", "arrived"), ("collision_rate", "collided")):
        found = rate(tally, name) if summary.scored > 1 else None
        figures[key] = (
            getattr(summary, key),
            *((found.low, found.high) if found else (None, None)),
        )
    return TrendPoint(x, figures)
