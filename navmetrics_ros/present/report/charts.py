"""Charts, each an SVG image in a data URL, so that nothing in one can act on the page."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np

from navmetrics_ros.core.metrics import HIGHER, SHARE, Metric
from navmetrics_ros.present.plotting import (
    BLUE,
    GREEN,
    GREY,
    MARKERS,
    ORANGE,
    PAGE_STYLE,
    RED,
    literal,
    metric_numbers,
    plain_numbers,
    styled_figure,
    svg_url,
    told_apart,
)
from navmetrics_ros.present.report.breakdown import Trend
from navmetrics_ros.present.web import words

P = ParamSpec("P")
_STYLE = {
    **PAGE_STYLE,
    "font.size": 10,
}
_LONGEST_NAME = 18
_MOST_NAMED = 12
_MOST_BARS = 100


def _chart(height_in: float) -> Callable[[Callable[Concatenate[Any, P], None]], Callable[P, str]]:
    """Turn a function that draws on axes into one that returns the image."""

    def decorate(draw: Callable[Concatenate[Any, P], None]) -> Callable[P, str]:
        @wraps(draw)
        def image(*args: P.args, **kwargs: P.kwargs) -> str:
            with styled_figure((4.8, height_in), _STYLE) as figure:
                draw(figure.subplots(), *args, **kwargs)
                return svg_url(figure)

        return image

    return decorate


def _text(name: str, longest: int = _LONGEST_NAME) -> str:
    return literal(words.name(name, longest))


def _names(names: Sequence[str]) -> list[str]:
    return list(map(literal, told_apart(names, _LONGEST_NAME)))


@_chart(2.3)
def trend(axes: Any, data: Trend, metric: Metric) -> None:
    for (side, points), colour in zip(data.series.items(), (BLUE, ORANGE), strict=False):
        xs = [point.x for point in points]
        value, low, high = (
            np.array([p.figures[metric.name] for p in points], dtype=float).reshape(-1, 3).T
        )
        axes.fill_between(xs, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.plot(xs, value, "o-", color=colour, markersize=3.5, label=side, clip_on=False)
    axes.set_xticks(list(data.ticks), list(data.ticks.values()))
    (low, high), (bottom, top) = metric.limits, axes.get_ylim()
    whole = metric.limits == SHARE and metric.better == HIGHER
    top = high if whole else min(high, max(0, top) + 0.05 * abs(top))
    axes.set_ylim(max(low, min(0, bottom)), top)
    metric_numbers(axes.yaxis, metric)
    if len(data.series) > 1:
        axes.legend(ncol=2)


@_chart(2.9)
def break_even(
    axes: Any, outlay: float, profit: float, spread: tuple[float, float] | None, currency: str
) -> None:
    paid_at = outlay / profit if profit > 1e-12 else None
    runs = np.array([0, max(10, 1.6 * paid_at if paid_at else 1000)])
    colour = RED if paid_at is None else GREEN
    if spread:
        low, high = (each * runs - outlay for each in spread)
        axes.fill_between(runs, low, high, color=colour, alpha=0.13, linewidth=0)
    balance = profit * runs - outlay
    axes.plot(runs, balance, color=colour, linewidth=2)
    axes.axhline(0, color=GREY, linewidth=1)
    if paid_at is not None:
        axes.plot([paid_at], [0], "o", color=colour)
        reach = 1.3 * max(outlay, balance[1])
        axes.set_ylim(-reach, reach)
    axes.set(xlim=runs, xlabel="Runs", ylabel=f"Balance, {_text(currency)}")
    plain_numbers(axes.xaxis)
    plain_numbers(axes.yaxis)


@_chart(2.9)
def shock(axes: Any, models: Mapping[str, tuple[float, float]], currency: str) -> None:
    """`models` holds each one's profit and maintenance, which goes with the coefficient."""
    zero_at = min(1 + profit / wear for profit, wear in models.values())
    times = np.array([0, 1.2 * zero_at if 2 < zero_at < 100 else 2.5])
    for (model, (profit, wear)), colour in zip(models.items(), (BLUE, ORANGE), strict=False):
        axes.plot(times, profit + wear * (1 - times), color=colour, linewidth=2, label=model)
        axes.plot([1], [profit], "o", color=colour)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.set(xlim=times, ylabel=f"Profit per run, {_text(currency)}")
    axes.set_xlabel("Shock coefficient, as a multiple of the one in use")
    plain_numbers(axes.xaxis)
    plain_numbers(axes.yaxis)
    axes.legend()


@_chart(3.2)
def differences(axes: Any, changes: Sequence[tuple[str, float]], better: int, title: str) -> None:
    """A bar for each scenario, by name where they are few."""
    names, values = zip(*sorted(changes, key=lambda change: change[1]), strict=True)
    colours = np.where(np.array(values) * better > 0, GREEN, RED)
    if len(values) <= _MOST_NAMED:
        axes.barh(range(len(values)), values, color=colours, height=0.6)
        axes.set_yticks(range(len(values)), _names(names))
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set_xlabel(f"{_text(title, 40)}: B − A")
        plain_numbers(axes.xaxis)
        return
    picks = np.unique(np.linspace(0, len(values) - 1, _MOST_BARS).round().astype(int))
    width = 0.8 * len(values) / len(picks)
    axes.bar(picks + 1, np.array(values)[picks], width, color=colours[picks])
    axes.axhline(0, color=GREY, linewidth=1)
    axes.set(xlabel="Scenarios, in order of their difference", ylabel=f"{_text(title, 40)}: B − A")
    plain_numbers(axes.xaxis)
    plain_numbers(axes.yaxis)


@_chart(3.2)
def scatter(axes: Any, points: Mapping[str, tuple[float, float]], title: str, named: bool) -> None:
    """B against A, for a score from 0 to 1."""
    xy = np.array(list(points.values()))
    pad = 0.03 + 0.08 * np.ptp(xy)
    ends = max(-0.03, xy.min() - pad), min(1.03, xy.max() + pad)
    axes.plot(ends, ends, "--", color=GREY, linewidth=1)
    if named and len(points) <= len(MARKERS):
        marks = [
            axes.plot(x, y, marker, markersize=7, alpha=0.9)[0]
            for (x, y), marker in zip(xy, MARKERS, strict=False)
        ]
        # A leading space, since a legend leaves out names that start with an underscore.
        names = [f" {name}" for name in _names(list(points))]
        axes.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
    else:  # points that would hide each other are drawn once
        distinct = np.unique(np.round(xy / np.ptp(ends) * 70), axis=0) * np.ptp(ends) / 70
        axes.plot(*(xy if len(xy) < 500 else distinct).T, "o", color=BLUE, markersize=5, alpha=0.6)
    axes.set(xlim=ends, ylim=ends, xlabel=f"{title} on A", ylabel=f"{title} on B")
