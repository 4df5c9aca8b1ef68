"""Configurations or groups side by side: as tables to read, and as plain numbers."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from navmetrics_ros.analysis.summary.intervals import LEVEL, Estimate
from navmetrics_ros.core.groups import GroupKey
from navmetrics_ros.core.metrics import Metric, Unit, summed
from navmetrics_ros.exchange.csv_runs import csv_cell
from navmetrics_ros.present.formats import between, shown
from navmetrics_ros.present.series import (
    ALL,
    NO_MARKS,
    NONE,
    Estimates,
    Marks,
    MetricSeries,
    key_text,
    legend_of,
    main_metrics,
    mixes_currencies,
    reading_of,
    series_of,
)
from navmetrics_ros.present.tables import Table, as_text

TERMINAL_WIDTH = 110
_NUMBER = re.compile(r"\d[\d,.]*")
_INTERVALS = f"In brackets: the {LEVEL:.0%} interval."
_SHORTER = {
    "Success rate": "Success",
    "Collision rate": "Collided",
    "Time to arrive": "Time",
    "Cost per 1,000 runs": "Cost/1,000 runs",
}
# A value, its interval and its mark.
_Cell = tuple[str, str, str]


def configurations_table(
    names: Sequence[str],
    estimates: Estimates,
    marks: Marks = NO_MARKS,
    *,
    metrics: Sequence[Metric] | None = None,
) -> Table:
    """A column for each estimate, and a row for each of `metrics`, by default each known one."""
    series = series_of(estimates, metrics)
    columns = [
        _lined_up([_count(estimate), *(_cell(each, key, marks) for each in series)])
        for key, estimate in estimates.items()
    ]
    titles = ["Scored runs", *(each.title for each in series)]
    head = [", ".join(names), *map(key_text, estimates)]
    return Table(head, list(zip(titles, *columns, strict=True)), legend=_legend(series, estimates))


def groups_table(
    names: Sequence[str],
    estimates: Estimates,
    marks: Marks = NO_MARKS,
    *,
    metrics: Sequence[Metric] | None = None,
    whole: Estimate | None = None,
    width: int | None = TERMINAL_WIDTH,
) -> Table:
    """A row for each estimate, and one for `whole`.

    Each of `metrics` has its interval. By default it has the main metrics, and as many of their
    intervals as fit `width`.
    """
    every = dict(estimates)
    if whole:
        every[()] = whole
    series = series_of(every, metrics, main_metrics())
    keys = [[value or NONE for value in key] or [ALL] * len(names) for key in every]
    counts = [_count(estimate)[0] for estimate in every.values()]

    def with_intervals(count: int) -> Table:
        columns = [
            _lined_up([_cell(each, key, marks, interval=i < count) for key in every])
            for i, each in enumerate(series)
        ]
        rows = [[*key, *cells] for key, *cells in zip(keys, counts, *columns, strict=True)]
        head = [*names, "Scored", *map(_short_title, series)]
        return Table(head, rows, range(len(names)), _legend(series, every))

    for count in range(len(series), 1, -1):
        table = with_intervals(count)
        lines = as_text(replace(table, legend=())).splitlines()
        if metrics or not width or max(map(len, lines)) <= width:
            return table
    return with_intervals(1)


def _short_title(series: MetricSeries) -> str:
    if series.title.endswith("]"):  # one of several columns of money
        return series.title.replace(" per ", "/")
    for long, short in _SHORTER.items():
        if series.title.startswith(long):
            return short + series.title.removeprefix(long)
    return series.title


def _count(estimate: Estimate) -> _Cell:
    return f"{estimate.summary.scored:,}", "", ""


def _cell(series: MetricSeries, key: GroupKey, marks: Marks, *, interval: bool = True) -> _Cell:
    if key not in series.readings:
        return "-", "", ""
    value, low, high, incomplete = series.readings[key]
    ends = ""
    if interval and low is not None and high is not None:
        ends = f"({between(series.metric, low, high)})"
    text = shown(series.metric, value) + "*" * incomplete
    if series.metric.unit not in (Unit.PERCENT, Unit.SCORE):
        text, ends = (_NUMBER.sub(_three_digits, part) for part in (text, ends))
    return text, ends, marks.get((key, series.metric.name), "")


def _three_digits(number: re.Match[str]) -> str:
    """With the zeros that `shown` drops, so that 33.0 stands under 32.9."""
    text = number[0]
    digits = len(re.sub(r"\D", "", text).lstrip("0"))
    return text + "." * ("." not in text) + "0" * (3 - digits) if 0 < digits < 3 else text


def _lined_up(cells: Sequence[_Cell]) -> list[str]:
    """Padded so that the values stand under each other, whatever follows them."""
    tails = ["".join(f" {part}" for part in cell[1:] if part) for cell in cells]
    width = max(map(len, tails), default=0)
    return [cell[0] + tail.ljust(width) for cell, tail in zip(cells, tails, strict=True)]


def _legend(series: Sequence[MetricSeries], estimates: Estimates) -> list[str]:
    bracketed = any(r.low is not None for each in series for r in each.readings.values())
    return [_INTERVALS] * bracketed + legend_of(series, estimates)


def estimate_columns(
    names: Sequence[str],
    estimates: Estimates,
    marks: Marks = NO_MARKS,
    *,
    metrics: Sequence[Metric] | None = None,
) -> Mapping[str, Sequence[str | float | None]]:
    """Unrounded figures, with an entry for each estimate. None is unknown."""
    every = estimates.values()
    columns: dict[str, Sequence[str | float | None]] = {
        "runs": [e.summary.runs for e in every],
        "scored": [e.summary.scored for e in every],
    }
    for metric in metrics or summed():
        readings = [reading_of(metric, estimate) for estimate in every]
        columns[metric.name] = [reading.value for reading in readings]
        columns[f"{metric.name}_low"] = [reading.low for reading in readings]
        columns[f"{metric.name}_high"] = [reading.high for reading in readings]
        columns[f"{metric.name}_runs"] = [metric.runs(estimate.tally) for estimate in every]
        if marks:
            columns[f"{metric.name}_mark"] = [marks.get((key, metric.name)) for key in estimates]
    priced = [e.summary if e.summary.scored and not mixes_currencies(e) else None for e in every]
    columns["currency"] = [s.currency if s else None for s in priced]
    columns["cost_model"] = [s.cost_model if s else None for s in priced]
    columns["cost_lines"] = [" ".join(s.headline.lines) if s else None for s in priced]
    columns["cost_missing"] = [(s and " ".join(s.headline.incomplete)) or None for s in priced]
    keys = {
        f"by.{name}" if name in columns else name: [key[i] or None for key in estimates]
        for i, name in enumerate(names)
    }
    return {**keys, **columns}


def estimates_csv(
    names: Sequence[str],
    estimates: Estimates,
    marks: Marks = NO_MARKS,
    *,
    metrics: Sequence[Metric] | None = None,
) -> str:
    """A row for each estimate. Unknown is an empty cell."""
    columns, text = estimate_columns(names, estimates, marks, metrics=metrics), io.StringIO()
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(text).writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()
