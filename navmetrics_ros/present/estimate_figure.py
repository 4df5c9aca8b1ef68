"""Configurations or groups as a figure for a paper: a panel for each metric."""

import math
import textwrap
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np
from matplotlib.font_manager import findfont, get_font

from navmetrics_ros.analysis.summary.intervals import LEVEL
from navmetrics_ros.core.groups import CALENDAR, UNKNOWN_DATE, GroupKey, in_order
from navmetrics_ros.core.metrics import Metric
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present import plotting
from navmetrics_ros.present.formats import counted
from navmetrics_ros.present.plotting import BLUE, GREEN, GREY, MARKERS, RED, literal
from navmetrics_ros.present.series import (
    NO_MARKS,
    Estimates,
    Marks,
    MetricSeries,
    Reading,
    key_text,
    legend_of,
    main_metrics,
    series_of,
)

_WIDTH_IN = 7.0  # both columns of a paper
_FONT = "DejaVu Sans"  # it comes with matplotlib
_STYLE = {
    "font.size": 8,
    "font.sans-serif": [_FONT, "Verdana"],
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "savefig.dpi": 200,
}
_MOST_ROWS = 100
_LONGEST_NAME = 28
_COLOURS = {"worse": RED, "better": GREEN}
_Label = Callable[[str], str]


def estimates_figure(
    names: Sequence[str],
    estimates: Estimates,
    marks: Marks = NO_MARKS,
    *,
    metrics: Sequence[Metric] | None = None,
    form: str = "svg",
) -> bytes:
    """A point with its interval for each estimate, or lines where a name is a calendar period."""
    series = series_of(estimates, metrics, main_metrics())
    if not (estimates and series):
        raise NavmetricsError("there are no scored runs to draw")
    notes = [f"Bars: the {LEVEL:.0%} interval.", *legend_of(series, estimates)]
    dated = (i for i, name in enumerate(names) if _are_periods(name, [k[i] for k in estimates]))
    period = next(dated, None)
    with plotting.styled_figure((_WIDTH_IN, 1), _STYLE) as figure:
        label = _labeller(form)
        if period is None or marks:
            _draw_points(figure, series, names, list(estimates), marks, label)
        else:
            _draw_lines(figure, series, list(estimates), period, names[period], label)
            if others := [*names[:period], *names[period + 1 :]]:
                notes.append(f"A line for each {' and '.join(others)}.")
            undated = sum(e.summary.runs for k, e in estimates.items() if k[period] == UNKNOWN_DATE)
            notes += [f"Left out: {counted(undated)} with no date."] * bool(undated)
        letters = round(17 * figure.get_figwidth())
        notes = [line for note in notes for line in textwrap.wrap(note, letters)]
        figure.set_figheight(figure.get_figheight() + 0.13 * len(notes))
        figure.supxlabel(label("\n".join(notes)), x=0.01, ha="left", size=7, color=GREY)
        return plotting.image_of(figure, form)


def _labeller(form: str) -> _Label:
    """Only an SVG's viewer has other fonts. Elsewhere a missing letter would be an empty box."""
    if form == "svg":
        return literal
    known = {ord("\n"), *get_font(findfont(_FONT)).get_charmap()}
    return lambda text: literal("".join(c if ord(c) in known else f"U+{ord(c):04X}" for c in text))


def _panels(
    figure: Any, series: Sequence[MetricSeries], across: int, height_in: float, label: _Label
) -> list[Any]:
    rows = math.ceil(len(series) / across)
    columns = math.ceil(len(series) / rows)
    figure.set_size_inches(_WIDTH_IN if columns > 1 else _WIDTH_IN / 2, rows * height_in + 0.1)
    grid = figure.add_gridspec(rows, columns)
    panels = [figure.add_subplot(grid[i]) for i in range(len(series))]
    for axes, each in zip(panels, series, strict=True):
        title, bracket, about = each.title.partition(" (")
        axes.set_title(label("\n".join([title, *textwrap.wrap(bracket.strip() + about, 30)])))
    return panels


def _draw_points(
    figure: Any,
    series: Sequence[MetricSeries],
    by: Sequence[str],
    keys: list[GroupKey],
    marks: Marks,
    label: _Label,
) -> None:
    if len(keys) > _MOST_ROWS:
        raise NavmetricsError(
            f"a figure holds {_MOST_ROWS} groups, not {len(keys):,}; pick some with --where"
        )
    names = [label(n) for n in plotting.told_apart(list(map(key_text, keys)), _LONGEST_NAME)]
    row_in = 0.26 if marks else 0.19
    across = 3 if max(map(len, names)) <= 18 else 2
    panels = _panels(figure, series, across, 0.65 + row_in * len(keys), label)
    if len(panels) == 1:
        figure.set_figwidth(max(figure.get_figwidth(), 2.2 + 0.08 * max(map(len, names))))
    for axes, each in zip(panels, series, strict=True):
        for y, key in enumerate(keys):
            if reading := each.readings.get(key):
                _draw_point(axes, y, reading, marks.get((key, each.metric.name), ""), label)
        first = axes.get_subplotspec().is_first_col()
        axes.set_yticks(range(len(keys)), names if first else [""] * len(keys))
        if first and by:  # it stands upright, so the rows decide how long a line of it can be
            title = textwrap.fill(
                ", ".join(by), round(8 + 14 * row_in * len(keys)), max_lines=3, placeholder="…"
            )
            axes.set_ylabel(label(title))
        axes.set_ylim(len(keys) - 0.5, -0.7)
        axes.tick_params(axis="y", length=0)
        axes.set_xlim(_within(each.metric, *axes.get_xlim()))
        plotting.metric_numbers(axes.xaxis, each.metric, 4)
        if all(reading.value is None for reading in each.readings.values()):
            axes.set_xticks([])


def _draw_point(axes: Any, y: int, reading: Reading, mark: str, label: _Label) -> None:
    if reading.value is None:
        place = axes.get_yaxis_transform()
        axes.text(0.03, y, "unknown", transform=place, va="center", size=7, color=GREY)
        return
    colour = _COLOURS.get(mark, BLUE)
    if reading.low is not None:
        axes.plot([reading.low, reading.high], [y, y], color=colour, linewidth=1.2)
    axes.plot([reading.value], [y], "o", color=colour, markersize=4, clip_on=False)
    if text := f"{'*' * reading.incomplete} {mark}".strip():
        _annotate(axes, label(text), (reading.value, y), colour)


def _annotate(axes: Any, text: str, at: tuple[float, float], colour: str) -> None:
    offset, size = ((4.5, -0.5), 9) if text == "*" else ((0, 3.5), 6.5)
    axes.annotate(
        text, at, offset, textcoords="offset points", ha="center", size=size, color=colour
    )


def _draw_lines(
    figure: Any,
    series: Sequence[MetricSeries],
    keys: list[GroupKey],
    period: int,
    unit: str,
    label: _Label,
) -> None:
    """`period` is the place in a key of the day, week or month. The rest of a key names a line."""
    lines: dict[GroupKey, dict[int, GroupKey]] = {}
    for key in keys:
        if key[period] != UNKNOWN_DATE:
            rest = key[:period] + key[period + 1 :]
            lines.setdefault(rest, {})[_period_number(unit, key[period])] = key
    if len(lines) > len(MARKERS):
        raise NavmetricsError(
            f"a figure holds {len(MARKERS)} lines, not {len(lines):,}; pick some with --where"
        )
    lines = {rest: lines[rest] for rest in in_order(lines)}
    periods = {x: key[period] for line in lines.values() for x, key in line.items()}
    first, last = min(periods), max(periods)
    ticks = range(first, last + 1, max(1, math.ceil((last - first) / 2.99)))
    panels = _panels(figure, series, 2, 1.75, label)
    for axes, each in zip(panels, series, strict=True):
        drawn = [
            _draw_line(axes, each, line, i, 0.4 * ((i + 0.5) / len(lines) - 0.5))
            for i, line in enumerate(lines.values())
        ]
        axes.set_xticks(ticks, [_period_name(unit, x) for x in ticks])
        axes.set_xlabel(unit)
        axes.set_xlim(first - 0.5 - 0.02 * (last - first), last + 0.5 + 0.02 * (last - first))
        axes.set_ylim(_within(each.metric, *axes.get_ylim()))
        plotting.metric_numbers(axes.yaxis, each.metric, 4)
    if list(lines) != [()]:
        names = plotting.told_apart(list(map(key_text, lines)), _LONGEST_NAME)
        _add_key(figure, drawn, [label(name) for name in names])


def _draw_line(
    axes: Any, series: MetricSeries, keys: dict[int, GroupKey], index: int, shift: float
) -> Any:
    """A period with no runs is a gap in it."""
    xs = sorted({*keys, *(x + 1 for x in keys)})
    readings = [series.readings.get(keys.get(x, ()), Reading(None)) for x in xs]
    value, low, high = np.array([reading[:3] for reading in readings], dtype=float).T
    at, colour, dense = np.array(xs) + shift, f"C{index}", len(keys) > 60
    axes.vlines(at, low, high, color=colour, linewidth=0.5 if dense else 1, alpha=0.5)
    for x, reading in zip(at, readings, strict=True):
        if reading.incomplete and reading.value is not None:
            _annotate(axes, "*", (x, reading.value), colour)
    size = 1.5 if dense else 3
    return axes.plot(at, value, color=colour, lw=1, marker=MARKERS[index], markersize=size)[0]


def _add_key(figure: Any, lines: Sequence[Any], names: Sequence[str]) -> None:
    """Above the panels, where an empty title keeps its room free."""
    columns = max(1, int(figure.get_figwidth() / (0.6 + 0.075 * max(map(len, names)))))
    rows = math.ceil(len(names) / columns)
    figure.set_figheight(figure.get_figheight() + 0.17 * rows)
    figure.suptitle("\n".join(" " * rows), size=10)
    # A leading space, since a legend leaves out names that start with an underscore.
    spaced = [f" {name}" for name in names]
    figure.legend(lines, spaced, loc="upper center", ncol=columns, borderpad=0, handletextpad=0.2)


def _are_periods(unit: str, values: Sequence[str]) -> bool:
    """A file with no dates may have a column `day` of its own, which holds anything."""
    names = set(values) - {UNKNOWN_DATE} if unit in CALENDAR else set()
    try:
        return bool(names) and all(_period_name(unit, _period_number(unit, n)) == n for n in names)
    except ValueError:
        return False


def _period_number(unit: str, name: str) -> int:
    """Periods that follow each other have numbers that do."""
    if unit == "day":
        return date.fromisoformat(name).toordinal()
    year, part = int(name[:4]), int(name[-2:])
    if unit == "week":
        return date.fromisocalendar(year, part, 1).toordinal() // 7
    return 12 * year + part - 1


def _period_name(unit: str, number: int) -> str:
    if unit == "month":
        return CALENDAR[unit](date(number // 12, number % 12 + 1, 1))
    return CALENDAR[unit](date.fromordinal(number if unit == "day" else 7 * number + 1))


def _within(metric: Metric, low: float, high: float) -> tuple[float, float]:
    """An axis shows no value that the metric cannot have, beyond a margin for the points."""
    low, high = max(low, metric.limits[0]), min(high, metric.limits[1])
    margin = 0.04 * (high - low)
    return low - margin, high + margin
