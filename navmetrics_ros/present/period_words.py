"""A period's numbers and times in words, for the terminal and the statement alike."""

from collections.abc import Iterable
from datetime import time, timedelta
from decimal import Decimal

from navmetrics_ros.core.metrics import Metric, Unit
from navmetrics_ros.present.formats import shown
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.service_figures import ServiceFigure

VERDICTS = {
    SlaState.OK: "met",
    SlaState.NO_DATA: "not enough data",
    SlaState.BREACHED: "breached",
}
_MOST_DIGITS = 10


def hours(seconds: float | None, digits: int = 0) -> str:
    if seconds is None:
        return "unknown"
    if seconds >= 3600:
        return f"{seconds / 3600:,.{1 + digits}f} h"
    return f"{seconds / 60:.{digits}f} min" if seconds >= 120 else f"{seconds:.{digits}f} s"


def _text(metric: Metric, value: float, digits: int) -> str:
    """With so many more digits than usual."""
    if metric.unit is Unit.PERCENT:
        return f"{value:.{1 + digits}%}"
    if isinstance(metric, ServiceFigure):
        if metric.unit is Unit.SECONDS:
            return hours(value, digits)
        return f"{value / 1000:,.{1 + digits}f} km" if value >= 1000 else f"{value:.{digits}f} m"
    if not digits:
        return shown(metric, value, unit=True)
    symbol = "" if metric.unit is Unit.MONEY else metric.unit.symbol
    return f"{value:,.{3 + digits}f} {symbol}".rstrip()


def result_text(metric: Metric, value: float | None, limits: Iterable[float] = ()) -> str:
    """With the digits that it takes to tell the value from each limit, and a share from 0 and 1."""
    if value is None:
        return "unknown"
    near = [*limits, *(metric.limits if metric.unit is Unit.PERCENT else ())]
    apart = [limit for limit in near if abs(limit - value) > 1e-9 * abs(limit)]
    for digits in range(_MOST_DIGITS):
        text = _text(metric, value, digits)
        if all(text != _text(metric, limit, digits) for limit in apart):
            break
    return text


def limit_text(metric: Metric, limit: float) -> str:
    """As the rules give it."""
    if metric.unit is Unit.PERCENT:
        return share_text(limit)
    if isinstance(metric, ServiceFigure) and metric.unit is Unit.SECONDS and not limit % 36:
        return f"{limit / 3600:,.10g} h"
    if metric.unit is Unit.METRES and limit >= 1000:
        return f"{limit / 1000:,.10g} km"
    if metric.unit is Unit.MONEY:
        return f"{limit:,.2f}" if round(limit, 2) == limit else f"{Decimal(f'{limit:.10g}'):,f}"
    return f"{limit:,.10g} {metric.unit.symbol}".rstrip()


def share_text(share: float, digits: int = 9) -> str:
    return f"{100 * share:.{digits}g}%"


def moment_text(period: JudgedPeriod, moment_s: float) -> str:
    """By the site's clock. A time that comes twice has its offset."""
    moment = period.local(moment_s)
    twice = moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset()
    return moment.strftime("%Y-%m-%d %H:%M" + " %z" * twice)


def period_title(period: JudgedPeriod) -> str:
    """Whole days are named by the first and the last of them."""
    since, until = period.since, period.until
    if period.is_month:
        return f"{since:%B %Y}"
    if since.time() != time() or until.time() != time():
        return " to ".join(moment_text(period, end.timestamp()) for end in (since, until))
    last = until.date() - timedelta(days=1)
    return f"{since.date()}" + f" through {last}" * (last > since.date())
