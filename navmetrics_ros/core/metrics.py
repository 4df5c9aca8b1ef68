"""Every metric, declared once.

A line in `METRICS` reaches the tally, the store's sums, summaries and their intervals, comparisons,
gates, SLA objectives, the score topics, Prometheus and the tables.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial
from typing import NamedTuple

from navmetrics_ros.core.cost import models
from navmetrics_ros.core.cost.lines import RUNNING
from navmetrics_ros.core.run import EventKind, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.tally import Tally, Term, term_of_kind
from navmetrics_ros.core.time_split import PARTS, UNEXPLAINED

HIGHER, LOWER = 1, -1
SHARE, AMOUNT = (0.0, 1.0), (0.0, math.inf)
_SHORTEST_TIMED_S = 1.0  # over less, a few millimetres of noise would read as speed
_ROUNDING_S = 1e-5  # the parts of a split are stored to the microsecond


class Unit(Enum):
    """The symbol, and how the name of a Prometheus series ends."""

    NONE = "", ""
    SCORE = "", "_ratio"
    PERCENT = "%", "_ratio"
    MONEY = "money", ""
    SECONDS = "s", "_seconds"
    METRES = "m", "_meters"
    RADIANS = "rad", "_radians"
    SPEED = "m/s", "_meters_per_second"
    JERK = "m/s³", "_meters_per_second_cubed"
    WATT_HOURS = "Wh", "_wh"

    def __init__(self, symbol: str, series: str) -> None:
        self.symbol, self.series = symbol, series


class Aggregate(Enum):
    """How the values of many runs become one figure."""

    MEAN = "the mean over scored runs"
    RATE = "the share of scored runs"
    PER_KM = "the sum over the distance driven, scored or not"
    P95 = "the 95th percentile in an SLA window"


class Part(NamedTuple):
    """One summand of a metric. An unknown value counts as the mean of the runs of its `kind`."""

    name: str
    value: Callable[[Run], float | None]
    kind: Callable[[Run], bool | None] = lambda _: None
    sign: int = 1


@dataclass(frozen=True)
class Figure:
    """How a number is named: in JSON, as a title, in a sentence, and in short."""

    name: str
    title: str
    meaning: str
    unit: Unit
    # In gates, rules and narrow tables. Either name is accepted wherever one is typed.
    word: str
    # Prometheus's name, where it is not the word and the unit.
    series_name: str = ""

    @property
    def series(self) -> str:
        return self.series_name or self.word + self.unit.series


@dataclass(frozen=True, kw_only=True)
class Metric(Figure):
    """A figure of a run, and how it adds up over many."""

    better: int
    # A run's value, or the parts that add up to it.
    value: Callable[[Run], float | None] | tuple[Part, ...]
    aggregate: Aggregate = Aggregate.MEAN
    limits: tuple[float, float] = (-math.inf, math.inf)
    # The figure of many runs, where a cost model gives it in place of the mean.
    model: Callable[[Tally], float | None] | None = None
    # Other names to type.
    aliases: tuple[str, ...] = ()
    # Wide tables and trends leave out a minor metric.
    minor: bool = False
    # Whether it can fail the gate `worse`. Those that follow from other metrics do not.
    gated: bool = True
    # It tells why the scores are what they are, and no cost model reads it.
    diagnostic: bool = False

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return self.value if isinstance(self.value, tuple) else (Part(self.name, self.value),)

    def terms(self, run: Run) -> Iterator[Term]:
        """What a run adds to a tally."""
        if self.aggregate is Aggregate.PER_KM:
            value = self.parts[0].value(run)
            if not run.excluded and value is not None and run.path_length_m is not None:
                yield self.name, value
                yield f"{self.name}/m", run.path_length_m
        elif run.scored:
            for name, value_of, kind_of, _ in self.parts:
                yield term_of_kind(name, kind_of(run), value_of(run))

    def of(self, tally: Tally) -> float | None:
        """The figure of a tally's runs. Sums do not give a percentile."""
        if self.model:
            return self.model(tally)
        if self.aggregate is Aggregate.PER_KM:
            length_m = tally.total(f"{self.name}/m")
            return 1000 * tally.total(self.name) / length_m if length_m >= 0.001 else None
        known = [p.sign * mean for p in self.parts if (mean := tally.estimate(p.name)) is not None]
        if self.aggregate is Aggregate.P95 or len(known) < len(self.parts):
            return None
        return min(max(sum(known), self.limits[0]), self.limits[1])  # rounding can pass a limit

    def runs(self, tally: Tally) -> int:
        """How many of a tally's runs the figure rests on."""
        return tally.count("billed") if self.model else tally.known(self.parts[0].name)


def _arrived(run: Run) -> bool:
    return run.arrived


def _speed_m_s(run: Run) -> float | None:
    if run.path_length_m is None or (run.duration_s or 0.0) < _SHORTEST_TIMED_S:
        return None
    return run.path_length_m / (run.duration_s or 1.0)


def _barn_score(run: Run) -> float | None:
    """The BARN challenge's S · T / clip(time, 2T, 8T), with T = l / top speed."""
    top_speed_m_s = settings_with(run.settings).cost.top_speed_m_s
    if top_speed_m_s and not run.arrived:
        return 0.0
    if not top_speed_m_s or run.optimal_length_m is None or run.duration_s is None:
        return None
    optimal_s = run.optimal_length_m / top_speed_m_s
    return 1 / min(max(run.duration_s / optimal_s, 2), 8) if optimal_s else 0.5


def seconds_in(part: str, run: Run) -> float | None:
    """A part of a run's time split. Whatever the parts known here leave over is unexplained."""
    if not run.time_split_s or run.duration_s is None:
        return None
    if part != UNEXPLAINED:
        return run.time_split_s.get(part)
    left_s = run.duration_s - sum(filter(None, map(run.time_split_s.get, PARTS)))
    return left_s if left_s > _ROUNDING_S else 0.0


def _timed_arrival(run: Run) -> bool | None:
    """None for a run from before the measure: it is left out, and not estimated."""
    return None if run.time_efficiency is None and not run.time_split_s else run.arrived


def _near_misses(run: Run) -> int | None:
    if run.events is None:
        return None
    count = sum(event.kind == EventKind.NEAR_MISS for event in run.events)
    return None if run.min_clearance_m is None and not count else count


# None is gated: `worse` would fail a change that arrives sooner by turning more.
_diagnostic = partial(Metric, limits=AMOUNT, minor=True, gated=False, diagnostic=True)


def _time_part(part: str, title: str, meaning: str) -> tuple[str, Metric]:
    value = partial(seconds_in, part)
    return part, _diagnostic(
        f"{part}_s", title, meaning, Unit.SECONDS, f"{part}_time", f"{part}_seconds",
        better=LOWER, value=value,
    )  # fmt: skip


# By their names in a run's `time_split_s`, in the order in which they are shown.
TIME_PARTS = dict(
    _time_part(*row)
    for row in (
        ("ideal", "Ideal time", "The mean time that a run's progress takes at cruise speed."),
        ("detour", "Time on detours", "The mean time spent on distance that gained nothing."),
        ("slow", "Time lost to slowness", "The mean time lost by driving below cruise speed."),
        ("turning", "Time turning", "The mean time spent turning on the spot."),
        ("stopped", "Time stopped", "The mean time spent standing still."),
        ("recovery", "Time in recoveries", "The mean time spent in recovery behaviours."),
        (UNEXPLAINED, "Time unexplained", "The mean time in parts that could not be known."),
    )
)

# A run's own bill. The cost model `measured` adds up the same terms.
_BILL = (
    Part("energy", lambda run: run.cost.energy),
    Part("maintenance", models.wear, lambda run: run.collided),
    *(Part(n, partial(models.running_line, n), partial(models.is_priced, n)) for n in RUNNING),
)
_PROFIT = (Part("revenue", lambda run: run.cost.revenue), *(p._replace(sign=-1) for p in _BILL))

# fmt: off
_TABLE = (
    Metric("spl", "SPL", "Success weighted by path length.", Unit.SCORE, "spl",
           better=HIGHER, limits=SHARE, value=(Part("spl", lambda run: run.spl, _arrived),)),
    Metric("success_rate", "Success rate", "The share of scored runs that arrived.",
           Unit.PERCENT, "success",
           better=HIGHER, limits=SHARE, aggregate=Aggregate.RATE, value=_arrived),
    Metric("collision_rate", "Collision rate", "The share of scored runs with a collision.",
           Unit.PERCENT, "collisions", "collision_ratio",
           better=LOWER, limits=SHARE, aggregate=Aggregate.RATE, value=lambda run: run.collided),
    Metric("sla_compliance", "SLA compliance", "The share of jobs done by their deadline.",
           Unit.PERCENT, "on_time", "sla_compliance_ratio", gated=False,
           better=HIGHER, limits=SHARE, aggregate=Aggregate.RATE, value=lambda run: run.on_time),
    Metric("duration_s", "Time to arrive", "The mean duration of the runs that arrived.",
           Unit.SECONDS, "time", "duration_seconds", aliases=("duration",),
           # Giving up early is not being fast.
           better=LOWER, limits=AMOUNT, value=lambda run: run.duration_s if run.arrived else None),
    Metric("duration_p95_s", "Duration p95", "The 95th percentile of run duration.",
           Unit.SECONDS, "p95", "run_duration_p95_seconds",
           better=LOWER, limits=AMOUNT, aggregate=Aggregate.P95, value=lambda run: run.duration_s),
    Metric("speed_m_s", "Speed", "The mean of each run's path length over its duration.",
           Unit.SPEED, "speed", gated=False,
           better=HIGHER, limits=AMOUNT, value=_speed_m_s),
    Metric("recoveries", "Recoveries", "The mean number of recovery behaviours in a run.",
           Unit.NONE, "recoveries",
           better=LOWER, limits=AMOUNT, value=lambda run: run.recoveries),
    Metric("energy_wh", "Energy per run", "The mean energy of a scored run.",
           Unit.WATT_HOURS, "energy", minor=True,
           better=LOWER, limits=AMOUNT, value=lambda run: run.energy_wh),
    Metric("cost_per_run", "Cost per run", "The mean cost of a scored run.",
           Unit.MONEY, "cost", "cost_per_run",
           better=LOWER, limits=AMOUNT, value=_BILL,
           model=lambda tally: models.headline(tally).cost_per_run),
    Metric("profit_per_run", "Profit per run", "The mean profit of a scored run.",
           Unit.MONEY, "profit", "profit_per_run", minor=True, gated=False,
           better=HIGHER, value=_PROFIT, model=lambda tally: models.headline(tally).profit_per_run),
    Metric("barn_score", "BARN score", "The score of the BARN challenge, at most 0.5.",
           Unit.SCORE, "barn", "barn_score", minor=True, gated=False,
           better=HIGHER, limits=(0.0, 0.5), value=(Part("barn_score", _barn_score, _arrived),)),
    Metric("collisions_per_km", "Collisions per km", "Collisions over the distance watched.",
           Unit.NONE, "collisions_per_km", minor=True,
           better=LOWER, limits=AMOUNT, aggregate=Aggregate.PER_KM,
           # Another tool's `collision` counts one.
           value=lambda run: run.collided if run.collisions is None else run.collisions),
    Metric("wh_per_km", "Wh per km", "Energy over the distance metered.",
           Unit.NONE, "wh_per_km", minor=True,
           better=LOWER, limits=AMOUNT, aggregate=Aggregate.PER_KM,
           value=lambda run: run.energy_wh),
    _diagnostic("time_efficiency", "Time efficiency", "Success weighted by time.",
                Unit.SCORE, "time_efficiency", better=HIGHER, limits=SHARE,
                value=(Part("time_efficiency", lambda run: run.time_efficiency, _timed_arrival),)),
    _diagnostic("events_per_run", "Events per run", "The mean number of events in a run.",
                Unit.NONE, "events", "events_per_run",
                better=LOWER, value=lambda run: None if run.events is None else len(run.events)),
    _diagnostic("near_misses_per_run", "Near misses per run",
                "The mean number of near misses in a run.",
                Unit.NONE, "near_misses", "near_misses_per_run", better=LOWER, value=_near_misses),
    _diagnostic("min_clearance_m", "Least clearance", "The mean of each run's least clearance.",
                Unit.METRES, "clearance", "min_clearance_meters",
                better=HIGHER, value=lambda run: run.min_clearance_m),
    _diagnostic("heading_change_rad", "Heading change", "The mean of all the turning in a run.",
                Unit.RADIANS, "heading_change",
                better=LOWER, value=lambda run: run.heading_change_rad),
    _diagnostic("jerk_m_s3", "Jerk", "The mean of each run's filtered jerk.",
                Unit.JERK, "jerk", better=LOWER, value=lambda run: run.jerk_m_s3),
    _diagnostic("localisation_jump_m", "Localisation jump",
                "The mean of each run's largest localisation jump.",
                Unit.METRES, "localisation_jump",
                better=LOWER, value=lambda run: run.localisation_jump_m),
    _diagnostic("scan_fit", "Scan fit", "The mean of how well each run's scans fit the map.",
                Unit.SCORE, "scan_fit",
                better=HIGHER, limits=SHARE, value=lambda run: run.scan_fit),
    *TIME_PARTS.values(),
)
# fmt: on
METRICS = {metric.name: metric for metric in _TABLE}


def summed() -> list[Metric]:
    """The metrics that a tally gives."""
    return [metric for metric in METRICS.values() if metric.aggregate is not Aggregate.P95]


def averaged() -> list[Metric]:
    """The metrics that are a mean of one value a run, and so can be compared."""
    return [m for m in METRICS.values() if m.aggregate in (Aggregate.MEAN, Aggregate.RATE)]


def by_any_name(metrics: Iterable[Metric]) -> dict[str, Metric]:
    """These metrics, by every name that can be typed for them."""
    return {name: m for m in metrics for name in (m.name, m.word, *m.aliases)}
