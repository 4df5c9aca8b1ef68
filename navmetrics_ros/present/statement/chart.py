"""The daily chart: each day's runs, and under them each figure against its target."""

import math
from collections.abc import Sequence
from typing import Any

from navmetrics_ros.core.metrics import Metric
from navmetrics_ros.present.formats import heading
from navmetrics_ros.present.plotting import (
    BLUE,
    PAGE_STYLE,
    RED,
    literal,
    metric_numbers,
    plain_numbers,
    styled_figure,
    svg_url,
)
from navmetrics_ros.sla.period.days import Day

_STYLE = {
    **PAGE_STYLE,
    "font.size": 8,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titlepad": 4,
    "axes.grid.axis": "y",
}
_PANEL_IN, _MARGIN_IN = 1.0, 0.3
_MOST_TICKS = 11


def daily_chart(
    days: Sequence[Day], targets: Sequence[tuple[Metric, float | None]], currency: str
) -> str:
    """An SVG image in a data URL."""
    height_in = _PANEL_IN * (1 + len(targets)) + _MARGIN_IN
    with styled_figure((7.0, height_in), _STYLE, fitted=False) as figure:
        first, *others = figure.subplots(1 + len(targets), sharex=True, squeeze=False)[:, 0]
        edge = _MARGIN_IN / height_in
        figure.subplots_adjust(0.08, edge, 0.98, 1 - 0.8 * edge, hspace=0.45)
        _runs(first, days)
        for axes, (metric, target) in zip(others, targets, strict=True):
            values = [day.values[metric.name] for day in days]
            axes.plot([math.nan if v is None else v for v in values], ".-", color=BLUE, lw=1.2)
            if target is not None:
                axes.axhline(target, color=RED, lw=1, ls="--")
            axes.set_title(literal(heading(metric, currency)))
            metric_numbers(axes.yaxis, metric, 3)
            _keep_within(axes, metric)
        ticks = range(0, len(days), math.ceil(len(days) / _MOST_TICKS))
        form = "%d %b" if len(days) < 366 else "%b %Y"
        first.set_xticks(ticks, [days[tick].day.strftime(form) for tick in ticks])
        first.set_xlim(-0.6, len(days) - 0.4)
        return svg_url(figure)


def _runs(axes: Any, days: Sequence[Day]) -> None:
    """Told apart by their shade, so that a print in grey keeps them."""
    edges, below = [index - 0.5 for index in range(len(days) + 1)], [0] * len(days)
    for name, colour in (("arrived", "#a3c6e6"), ("failed", "#8f231b"), ("excluded", "#8a949f")):
        top = [low + getattr(day, name) for low, day in zip(below, days, strict=True)]
        if top != below or name == "arrived":
            axes.stairs(top, edges, baseline=below, fill=True, color=colour, label=name)
        below = top
    axes.set_title("Runs")
    axes.set_ylim(0, 1.05 * max(*below, 3))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncol=3, borderpad=0, borderaxespad=0.2)
    plain_numbers(axes.yaxis, 3)


def _keep_within(axes: Any, metric: Metric) -> None:
    """No tick may lie past what the figure can be, such as at 105 %."""
    (low, high), (least, most) = axes.get_ylim(), metric.limits
    room = 0.08 * (high - low)
    axes.set_ylim(max(low, least) - room, min(high, most) + room)
