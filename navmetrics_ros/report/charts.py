"""Charts, each an SVG image in a data URL, so that nothing in one can act on the page."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np
from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from navmetrics_ros.report import words
from navmetrics_ros.report.breakdown import Trend

P = ParamSpec("P")
BLUE, ORANGE, GREEN, RED, GREY = "#1f6fb5", "#d9822b", "#1a7f5a", "#c5372c", "#66717e"
_STYLE: Any = {
    **{key: value for key, value in rcParamsDefault.items() if key.startswith(("text", "axes"))},
    "svg.fonttype": "none",
    "svg.hashsalt": "navmetrics",
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c3cad2",
    "axes.labelcolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
}
_MOST_BARS = 12
_MOST_NAMED = 12


def _chart(height_in: float) -> Callable[[Callable[Concatenate[Any, P], None]], Callable[P, str]]:
    """Turn a function that draws on axes into one that returns the image."""

    def decorate(draw: Callable[Concatenate[Any, P], None]) -> Callable[P, str]:
        @wraps(draw)
        def image(*args: P.args, **kwargs: P.kwargs) -> str:
            with rc_context(_STYLE), warnings.catch_warnings():
                # The browser sets the text, in fonts that have every letter.
                warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
                figure = Figure(figsize=(4.8, height_in), layout="constrained")
                draw(figure.subplots(), *args, **kwargs)
                svg = io.BytesIO()
                figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
            return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

        return image

    return decorate


def _text(name: str, longest: int = 18) -> str:
    """Matplotlib would read what stands between two dollar signs as a formula."""
    return words.name(name, longest).replace("$", r"\$")


def _plain_numbers(axis: Any, most: int = 5) -> None:
    def short(value: float, _: int) -> str:
        size, unit = (1e6, "M") if abs(value) >= 1e6 else (1, "")
        return words.number(round(value / size, 12) + 0.0, ",g") + unit

    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(short))


@_chart(2.3)
def trend(axes: Any, data: Trend, key: str) -> None:
    for (side, points), colour in zip(data.series.items(), (BLUE, ORANGE), strict=False):
        xs = [point.x for point in points]
        value, low, high = np.array([p.figures[key] for p in points], dtype=float).reshape(-1, 3).T
        axes.fill_between(xs, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.plot(xs, value, "o-", color=colour, markersize=3.5, label=side, clip_on=False)
    axes.set_xticks(list(data.ticks), list(data.ticks.values()))
    axes.set_ylim(0, 1 if key in ("spl", "success_rate") else None)
    if key.endswith("rate"):
        axes.set_ylim(0, min(1, axes.get_ylim()[1]))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        _plain_numbers(axes.yaxis)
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
    _plain_numbers(axes.xaxis)
    _plain_numbers(axes.yaxis)


@_chart(2.9)
def shock(axes: Any, models: Mapping[str, tuple[float, float]], currency: str) -> None:
    """`models` holds each one's profit and maintenance, which goes with the coefficient."""
    zero_at = max(1 + profit / wear for profit, wear in models.values())
    times = np.array([0, 1.2 * zero_at if 2 < zero_at < 20 else 2.5])
    for (model, (profit, wear)), colour in zip(models.items(), (BLUE, ORANGE), strict=False):
        axes.plot(times, profit + wear * (1 - times), color=colour, linewidth=2, label=model)
        axes.plot([1], [profit], "o", color=colour)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.set(xlim=times, ylabel=f"Profit per run, {_text(currency)}")
    axes.set_xlabel("Shock coefficient, as a multiple of the one in use")
    _plain_numbers(axes.xaxis)
    _plain_numbers(axes.yaxis)
    axes.legend()


@_chart(3.4)
def differences(axes: Any, changes: Sequence[tuple[str, float]], better: int, title: str) -> None:
    """A bar for each scenario, by name where they are few."""
    names, values = zip(*sorted(changes, key=lambda change: change[1]), strict=True)
    if len(values) <= _MOST_BARS:
        colours = [GREEN if value * better > 0 else RED for value in values]
        axes.barh(range(len(values)), values, color=colours, height=0.6)
        axes.set_yticks(range(len(values)), [_text(name) for name in names])
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set_xlabel(f"{_text(title, 40)}: B − A")
        _plain_numbers(axes.xaxis)
        return
    edges = np.unique(np.linspace(0, len(values), 501).astype(int))
    shown = np.array(values)[(edges[:-1] + edges[1:]) // 2]
    for sign, colour in ((better, GREEN), (-better, RED)):
        axes.stairs(np.where(shown * sign > 0, shown, 0), edges, fill=True, color=colour)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.set(xlabel="Scenarios, in order of their difference", ylabel=f"{_text(title, 40)}: B − A")
    _plain_numbers(axes.xaxis)
    _plain_numbers(axes.yaxis)


@_chart(3.4)
def scatter(axes: Any, points: Mapping[str, tuple[float, float]], title: str) -> None:
    """B against A, for a score from 0 to 1."""
    a, b = np.unique(np.round(list(points.values()), 2), axis=0).T
    few = len(points) <= _MOST_NAMED
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    if few:
        a, b = np.array(list(points.values())).T
    axes.plot(a, b, "o", color=BLUE, markersize=7 if few else 4, alpha=0.9 if few else 0.5)
    free = 2.0  # names are set from the top down, each below the last, so that none overlap
    for name, (x, y) in sorted(points.items(), key=lambda item: -item[1][1]) if few else ():
        free = min(y, free - 0.055)
        axes.annotate(
            _text(name),
            (x, y),
            (x + (0.06 if x < 0.3 else -0.06), free),
            ha="left" if x < 0.3 else "right",
            va="center",
            fontsize=9,
            arrowprops={"arrowstyle": "-", "color": "#c3cad2"},
        )
    axes.set(xlim=(-0.03, 1.03), ylim=(min(0, free) - 0.03, 1.03))
    axes.set(xlabel=f"{title} on A", ylabel=f"{title} on B")
