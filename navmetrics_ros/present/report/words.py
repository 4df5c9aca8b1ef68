"""Figures and names as the page writes them."""

from datetime import datetime

import numpy as np

from navmetrics_ros.analysis.summary.intervals import Interval
from navmetrics_ros.core.goals.nav2_errors import NAV2_ERRORS
from navmetrics_ros.core.metrics import Figure
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.present import formats

_LONGEST_NAME = 80
_REASONS = {
    Outcome.COLLISION: "Hit something",
    Outcome.TIMEOUT: "Ran out of time",
    Outcome.MISSED: "Declared success away from the goal",
    Outcome.ABORTED: "The navigator gave up",
    Outcome.CANCELED: "Someone cancelled",
    Outcome.PREEMPTED: "Replaced by a newer goal",
}


def reason(run: Run) -> str:
    """Why a scored run failed."""
    if run.outcome is Outcome.COLLISION and (
        hit := next((i for i in run.impacts if i.other), None)
    ):
        return f"Hit {name(hit.other)}"
    if run.outcome is Outcome.ABORTED and run.error_code:
        known = NAV2_ERRORS.get(run.error_code)
        return f"Gave up: {known or 'error'} (code {run.error_code})"
    return _REASONS.get(run.outcome, "")


def name(text: str | None, longest: int = _LONGEST_NAME) -> str:
    """Users' text, cut to fit, without characters that would reorder or hide what follows."""
    if not text:
        return "(none)"
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return text if text.isprintable() else "".join(c if c.isprintable() else "�" for c in text)


def number(value: float | None, form: str = ",.2f") -> str:
    return "unknown" if value is None else format(value, form).replace("-", "−")


def plain(value: float) -> str:
    """Up to six digits, and no exponent however small."""
    if abs(value) >= 1000:
        return number(value, ",.0f")
    return np.format_float_positional(value + 0.0, 6, fractional=False, trim="-").replace("-", "−")


def score(value: float | None) -> str:
    return number(value, ".3f")


def money(value: float | None, missing: object = False) -> str:
    return formats.money(value, missing).replace("-", "−")


def shown(value: float | None, of: Figure, **how: bool) -> str:
    return formats.shown(of, value, **how).replace("-", "−")


def between(interval: Interval, of: Figure) -> str:
    return formats.between(of, interval.low, interval.high).replace("-", "−")


def moment(value: datetime | None) -> str:
    return "" if value is None else value.isoformat(" ", "seconds")[:19]
