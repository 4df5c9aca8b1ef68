"""What the report's charts and the figures for a paper share."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from navmetrics_ros.core.metrics import Metric, Unit
from navmetrics_ros.present.web import words

BLUE, ORANGE, GREEN, RED, GREY = "#1f6fb5", "#d9822b", "#1a7f5a", "#c5372c", "#66717e"
MARKERS = "osD^vPX<>*"
_STYLE = {
    # Whatever the user's matplotlibrc says.
    **{key: rcParamsDefault[key] for key in rcParamsDefault if not key.startswith("backend")},
    "svg.fonttype": "none",
    "svg.hashsalt": "navmetrics",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "legend.frameon": False,
}
# Of a chart inside a page.
PAGE_STYLE = {
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.edgecolor": "#c3cad2",
    "axes.labelcolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
}
# Left out, so that the same figures give the same bytes.
_METADATA = {
    "svg": ("Date", "Creator"),
    "pdf": ("CreationDate", "Creator", "Producer"),
    "png": ("Software",),
}


@contextmanager
def styled_figure(
    size_in: tuple[float, float], style: Mapping[str, Any], *, fitted: bool = True
) -> Iterator[Figure]:
    """Draw it, and take its image, inside this block. Fitting its parts takes half of the time."""
    chosen: Any = {**_STYLE, **style}
    with rc_context(chosen), warnings.catch_warnings():
        # The viewer sets an SVG's text, in fonts that have every letter.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield Figure(figsize=size_in, layout="constrained" if fitted else None)


def image_of(figure: Figure, form: str) -> bytes:
    """As `svg`, `pdf` or `png`."""
    image = io.BytesIO()
    figure.savefig(image, format=form, metadata=dict.fromkeys(_METADATA[form]))
    return image.getvalue()


def svg_url(figure: Figure) -> str:
    """A data URL, so that nothing in the image can act on its page."""
    return "data:image/svg+xml;base64," + base64.b64encode(image_of(figure, "svg")).decode()


def literal(text: str) -> str:
    """Matplotlib would read what stands between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def told_apart(names: Sequence[str], longest: int) -> list[str]:
    """Names cut to fit. Each keeps the part in which it differs from the one most like it."""

    def cut(name: str) -> str:
        shared = max((_shared(name, n) for n in names if n != name), default=0)
        if len(name) > longest and shared >= longest - 1:
            head = longest // 3
            tail = longest - head - 1
            name = f"{name[:head]}…{name[min(shared - tail // 2, len(name) - tail) :]}"
        return words.name(name if len(name) <= longest else f"{name[: longest - 1]}…", longest)

    short = list(map(cut, names))
    return [
        f"{name} ({short[: i + 1].count(name)})" if short.count(name) > 1 else name
        for i, name in enumerate(short)
    ]


def _shared(a: str, b: str) -> int:
    """The length of their common start."""
    return next(
        (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )


def plain_numbers(axis: Any, most: int = 5) -> None:
    def short(value: float, _: int) -> str:
        size, unit = (1e6, "M") if abs(value) >= 1e6 else (1, "")
        return words.plain(round(value / size, 12)) + unit

    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(short))


def metric_numbers(axis: Any, metric: Metric, most: int = 5) -> None:
    plain_numbers(axis, most)
    if metric.unit is Unit.PERCENT:
        axis.set_major_formatter(lambda value, _: f"{round(100 * value, 9):g}%")
