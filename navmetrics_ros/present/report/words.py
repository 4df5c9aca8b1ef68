"""Figures and names as the page writes them."""

from datetime import datetime

import numpy as np

from navmetrics_ros.core.goals.nav2_errors import NAV2_ERRORS
from navmetrics_ros.core.run import Outcome, Run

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


def percent(value: float | None) -> str:
    """A rare event never reads as 0%, nor a rare failure as 100%."""
    if value is not None and 0 < min(value, 1 - value) < 0.001:
        return number(value, ".3%")
    return number(value, ".1%")


def money(value: float | None) -> str:
    """Energy costs a fraction of a cent a run, so small amounts keep their digits."""
    if value is None or not 1e-12 < abs(value) < 0.1:
        return number(value and round(value, 12) + 0.0)
    if abs(value) < 1e-6:
        return number(value, ".1e")
    return np.format_float_positional(value, 2, fractional=False, trim="-").replace("-", "−")


def counted(count: int, noun: str = "run") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(value: datetime | None) -> str:
    return "" if value is None else value.isoformat(" ", "seconds")[:19]
