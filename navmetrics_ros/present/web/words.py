"""Figures and names as the pages write them."""

from datetime import datetime

import numpy as np

from navmetrics_ros.analysis.summary.intervals import Interval
from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.goals.nav2_errors import NAV2_ERRORS
from navmetrics_ros.core.metrics import Figure
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.present import formats

_LONGEST_NAME = 200
_REASONS = {
    Outcome.TIMEOUT: "Ran out of time",
    Outcome.MISSED: "Declared success away from the goal",
    Outcome.ABORTED: "The navigator gave up",
    Outcome.CANCELED: "Someone cancelled",
    Outcome.PREEMPTED: "Replaced by a newer goal",
    Outcome.INTERRUPTED: "Its end was not seen",
    Outcome.NO_GOAL: "Drove with no goal",
}


def reason(run: Run) -> str:
    """Why a run did not arrive, and what it hit."""
    hit = next((name(i.other) for i in run.impacts if i.other), "something")
    if run.outcome is Outcome.COLLISION:
        return f"Hit {hit}"
    text = _REASONS.get(run.outcome, "")
    if run.outcome is Outcome.ABORTED and run.error_code:
        text = f"Gave up: {NAV2_ERRORS.get(run.error_code) or 'error'} (code {run.error_code})"
    if not run.collided or (run.scored and not run.arrived):
        return text
    return f"Arrived, but hit {hit}" if run.arrived else f"{text}, and hit {hit}"


def name(text: str | None, longest: int = _LONGEST_NAME) -> str:
    """Users' text, cut to fit, without characters that would reorder or hide what follows."""
    if not text:
        return "(none)"
    text = formats.shortened(text, longest)
    return text if text.isprintable() else "".join(c if c.isprintable() else "�" for c in text)


def minus(text: str) -> str:
    return text.replace("-", "−")


def number(value: float | None, form: str = ",.2f") -> str:
    return minus(formats.figure(value, form))


def plain(value: float) -> str:
    """Up to six digits, and no exponent however small."""
    if abs(value) >= 1000:
        return number(value, ",.0f")
    return minus(np.format_float_positional(value + 0.0, 6, fractional=False, trim="-"))


def score(value: float | None) -> str:
    return number(value, ".3f")


def money(value: float | None, missing: object = False) -> str:
    return minus(formats.money(value, missing))


def currency_of(run: Run) -> str:
    return name(settings_with(run.settings).cost.currency, 12)


def amount(value: float | None, currency: str, missing: object = False) -> str:
    return money(value, missing) + f"\N{NO-BREAK SPACE}{currency}" * (value is not None)


def bill(run: Run) -> str:
    """A run's total, with its own currency."""
    return amount(known_total(run.cost), currency_of(run), run.cost.missing)


def outcome(run: Run) -> str:
    return "excluded" if run.excluded else str(run.outcome.value)


def shown(value: float | None, of: Figure, **how: bool) -> str:
    return minus(formats.shown(of, value, **how))


def between(interval: Interval, of: Figure, runs: int = 1) -> str:
    return minus(formats.between(of, interval.low * runs, interval.high * runs))


def moment(value: datetime | None) -> str:
    return "" if value is None else value.isoformat(" ", "seconds")[:19]
