"""Dates and durations as people and spreadsheets spell them."""

import re
from datetime import datetime, timezone
from decimal import Decimal

from dateutil import parser

_DEFAULTS = (datetime(2001, 1, 1), datetime(2002, 3, 3))
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z|[+-]\d\d:?\d\d)?)?|\d{8}")
# Seconds since 1970, or their milli-, micro- or nanoseconds.
_EPOCH = re.compile(r"(\d{9,10})((?<=\d{10})(?:\d{3}){1,3})?(?:[.,](\d+))?", re.ASCII)
# Any other number may be a spreadsheet's day or a simulator's clock. 202603141030 is a date.
_NUMBER = re.compile(r"(?!(?:19|20)\d{10}(?:\d\d)?\Z|\d{8}\Z)[+-]?\d+(?:[.,]\d*)?", re.ASCII)
# As numpy saves them. A spreadsheet's 1.77348E+12 has lost the hour.
_EXPONENT = re.compile(r"\d[.,](\d+)[eE]\+?\d\d?", re.ASCII)
_HOW = "write it as 2026-03-01 or 2026-03-01T14:30:00+01:00"
UNITS_S = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile(
    r"(\d{1,9}(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
)


def seconds_from_text(text: str) -> float | None:
    """A duration such as 90s, 15 min or 7d; None if the text is not one."""
    found = _DURATION.fullmatch(text.strip())
    return float(found[1]) * UNITS_S[found[2][0]] if found else None


def moment_from_text(text: str) -> datetime:
    """A time in UTC. Raises ValueError where the text could mean more than one."""
    text = text.strip()
    if short := _EXPONENT.fullmatch(text):
        if len(short[1]) < 9:
            raise ValueError(f"this number has too few digits to tell the second; {_HOW}")
        text = f"{Decimal(text.replace(',', '.')):f}"
    if epoch := _EPOCH.fullmatch(text):
        seconds = float(f"{epoch[1]}.{epoch[2] or ''}{epoch[3] or 0}")
        return datetime.fromtimestamp(seconds, timezone.utc)
    if _NUMBER.fullmatch(text):
        raise ValueError(f"this number is not the seconds or milliseconds since 1970; {_HOW}")
    try:
        moment = parser.isoparse(text) if _ISO.fullmatch(text) else _spelled_out(text)
        if moment is not None:
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"not a date with a known time zone; {_HOW}") from error
    raise ValueError(f"the date is ambiguous or incomplete; {_HOW}")


def _spelled_out(text: str) -> datetime | None:
    """None if the result depends on the order of day and month, or on a part left out."""
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)", "", text)  # dateutil reads UTC+2 as POSIX does: west
    year_first = bool(re.match(r"\d{4}", text))
    dotted = bool(re.match(r"\d\d?\.\d\d?\.\d{4}\b", text))  # nobody writes month.day.year
    one, other = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
        for default, day_first in zip(_DEFAULTS, (dotted, not year_first), strict=True)
    )
    return one if one == other else None


def _zone(name: str | None, offset_s: int | None) -> int:
    if name and offset_s is None:
        raise ValueError(f"{name} names different time zones in different countries")
    return offset_s or 0
