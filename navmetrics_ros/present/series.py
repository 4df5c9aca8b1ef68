"""A metric across configurations or groups, as tables and figures both show it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from navmetrics_ros.analysis.summary.intervals import Estimate
from navmetrics_ros.core.groups import GroupKey
from navmetrics_ros.core.metrics import METRICS, Metric, Unit, summed
from navmetrics_ros.present.formats import (
    MIXED_CURRENCIES,
    Per,
    cost_scope,
    heading,
    incomplete_note,
)

Estimates = Mapping[GroupKey, Estimate]
# A word such as "worse", by configuration and the metric's name.
Marks = Mapping[tuple[GroupKey, str], str]
NO_MARKS: Marks = MappingProxyType({})
ALL, NONE = "(all)", "(none)"
_MAIN = ("spl", "success_rate", "collision_rate", "duration_s", "cost_per_run")


class Reading(NamedTuple):
    """A figure with its interval, in the unit that its series' title names."""

    value: float | None
    low: float | None = None
    high: float | None = None
    incomplete: bool = False

    def times(self, per: Per) -> "Reading":
        value, low, high = map(per.scaled, (self.value, self.low, self.high))
        return Reading(value, low, high, self.incomplete)


class _KindOfMoney(NamedTuple):
    """What must be the same for two amounts to be alike. `lines` are those billed."""

    currency: str
    model: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class MetricSeries:
    """Figures that can stand under one title. Money of another kind has a series of its own."""

    metric: Metric
    title: str
    readings: Mapping[GroupKey, Reading]
    # Of money: a sentence on what it covers, where a model's name in the title does not tell.
    covers: str = ""


def key_text(key: GroupKey) -> str:
    return ", ".join(value or NONE for value in key) or ALL


def main_metrics() -> list[Metric]:
    return [METRICS[name] for name in _MAIN]


def mixes_currencies(estimate: Estimate) -> bool:
    return estimate.summary.mixes_currencies


def reading_of(metric: Metric, estimate: Estimate) -> Reading:
    """A sum over several currencies is no amount, and so is unknown."""
    value, found = estimate.summary.metrics[metric.name], estimate.intervals.get(metric.name)
    is_money = metric.unit is Unit.MONEY
    if value is None or (is_money and mixes_currencies(estimate)):
        return Reading(None)
    low, high = (found.low, found.high) if found else (None, None)
    return Reading(value, low, high, is_money and bool(estimate.summary.headline.incomplete))


def series_of(
    estimates: Estimates, chosen: Sequence[Metric] | None, usual: Iterable[Metric] | None = None
) -> list[MetricSeries]:
    """Those of the `chosen` metrics, else of the `usual` (by default all) that any estimate has."""
    found: list[MetricSeries] = []
    for metric in {m.name: m for m in chosen or usual or summed()}.values():
        readings = {key: reading_of(metric, estimate) for key, estimate in estimates.items()}
        known = _known(readings)
        if known and metric.unit is Unit.MONEY:
            found += _money_series(metric, estimates, readings)
        elif known or chosen:
            found.append(MetricSeries(metric, heading(metric, ""), readings))
    return found


def legend_of(series: Sequence[MetricSeries], estimates: Estimates) -> list[str]:
    """What a reader must know of the money among `series`."""
    money = [each for each in series if each.metric.unit is Unit.MONEY]
    lines = list(dict.fromkeys(each.covers for each in money if each.covers))
    if money and any(map(mixes_currencies, estimates.values())):
        lines.append(MIXED_CURRENCIES)
    starred = [key for each in money for key, r in each.readings.items() if r.incomplete]
    if starred:
        partly = any(estimates[key].summary.headline.partly_priced for key in starred)
        lines.append(incomplete_note(partly))
    return lines


def _known(readings: Mapping[GroupKey, Reading]) -> list[GroupKey]:
    return [key for key, reading in readings.items() if reading.value is not None]


def _money_of(estimate: Estimate) -> _KindOfMoney:
    summary = estimate.summary
    return _KindOfMoney(summary.currency, summary.cost_model, tuple(summary.headline.lines))


def _money_series(
    metric: Metric, estimates: Estimates, readings: Mapping[GroupKey, Reading]
) -> Iterator[MetricSeries]:
    """One for each kind of money. An unknown amount is in all of them."""
    kinds = {key: _money_of(estimates[key]) for key in _known(readings)}
    name_model = any(kind.model != "measured" for kind in kinds.values())
    covered: dict[tuple[str, ...], dict[str, None]] = {}
    for key, kind in kinds.items():
        known = estimates[key].summary.headline.known_lines
        covered.setdefault(kind.lines, {}).update(dict.fromkeys(known))
    # A model's name says what it covers, unless the prices that are set differ.
    numbered = list(dict.fromkeys(k.lines for k in kinds.values() if k.model == "measured"))
    for kind in dict.fromkeys(kinds.values()):
        own = {key: r for key, r in readings.items() if kinds.get(key, kind) == kind}
        per = Per.fitting(*(reading.value for reading in own.values()))
        title = per.title(heading(metric, kind.currency)) + f" ({kind.model})" * name_model
        number, covers = "", ""
        if len(covered) > 1 and kind.model == "measured":
            number = f" [{numbered.index(kind.lines) + 1}]"
        if number or len(covered) == 1:
            covers = f"Cost{number} covers {cost_scope(covered[kind.lines])}."
        scaled = {key: reading.times(per) for key, reading in own.items()}
        yield MetricSeries(metric, title + number, scaled, covers)
