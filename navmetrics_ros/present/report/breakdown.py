"""The runs taken apart: by outcome, over time, and by robot or label."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from navmetrics_ros.analysis.summary.figures import Summary, grouped, summary_of
from navmetrics_ros.analysis.summary.intervals import Interval, wilson
from navmetrics_ros.analysis.summary.scores import collisions_per_km, wh_per_km
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.present.report import words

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


def trend(sides: Mapping[str, Sequence[Run]], whole: Summary) -> Trend | None:
    """By day where the runs span several, else in equal batches. None with under two points."""
    scored = {side: [run for run in runs if run.scored] for side, runs in sides.items()}
    longest = max(map(len, scored.values()))
    if longest < 2:
        return None
    dated = all(run.started_at for runs in scored.values() for run in runs)
    if dated:
        scored = {side: sorted(runs, key=_seconds) for side, runs in scored.items()}
    days = {int(_seconds(run) // _DAY_S) for runs in scored.values() for run in runs}
    by_day = dated and len(days) > 2
    if by_day:
        step = math.ceil((max(days) - min(days) + 1) / _MOST_DAYS)
        caption = f"Each point is {words.counted(step, 'day')} (UTC)."
    else:
        step = 1 if longest <= _MOST_POINTS / 2 else max(4, math.ceil(longest / _MOST_POINTS))
        order = "they started" if dated else "of the source, as not all have a start time"
        caption = f"Each point is {words.counted(step, 'scored run')}, in the order {order}."
    # Batches of two sides started at different times, so they can only share a count.
    by_clock = dated and len(sides) == 1 and step > 1
    form = ("%d %b" if max(days) - min(days) < 365 else "%b %Y") if by_day else "%d %b\n%H:%M"
    series, names = {}, {}
    for side, runs in scored.items():
        tallies: dict[int, Tally] = defaultdict(Tally)
        for number, run in enumerate(runs):
            x = (int(_seconds(run) // _DAY_S) - min(days) if by_day else number) // step
            tallies[x].add(run)
            if x not in names:
                names[x] = f"{run.started_at:{form}}" if by_day or by_clock else f"{number + 1:,}"
        series[side] = [_point(x, tally, whole) for x, tally in tallies.items()]
    ticks: dict[float, str] = {}
    for x in sorted(names):
        if x >= max(ticks, default=-math.inf) + max(names) / 5:
            ticks[x] = names[x]
    return Trend(series, ticks, caption)


def _seconds(run: Run) -> float:
    return run.started_at.timestamp() if run.started_at else 0.0


def _point(x: float, tally: Tally, whole: Summary) -> TrendPoint:
    summary = summary_of(tally, cost_model=whole.cost_model)
    # A point that adds up other cost lines than the rest would show a change that is none.
    alike = summary.headline.missing == whole.headline.missing
    figures: dict[str, tuple[float | None, float | None, float | None]] = {
        "spl": (summary.spl, None, None),
        "cost_per_run": (summary.headline.cost_per_run if alike else None, None, None),
    }
    for key, name in (("success_rate", "arrived"), ("collision_rate", "collided")):
        found = rate(tally, name) if summary.scored > 1 else None
        figures[key] = (
            getattr(summary, key),
            *((found.low, found.high) if found else (None, None)),
        )
    return TrendPoint(x, figures)
