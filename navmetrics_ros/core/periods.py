"""Spans of time: calendar months, weeks and days in a time zone."""

import re
import zoneinfo
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from math import inf
from typing import NamedTuple

_MONTH = re.compile(r"(\d{4})[-/](\d\d?)")
_WEEK = re.compile(r"(\d{4})-?W(\d\d?)", re.IGNORECASE)


class Period(NamedTuple):
    """From `since` to just before `until`. None is an open end."""

    since: datetime | None
    until: datetime | None

    @classmethod
    def of_days(cls, first: date, end: date, zone: tzinfo) -> "Period":
        """`end` is the day after the last."""
        since, until = (datetime.combine(day, time(), zone) for day in (first, end))
        return cls(since.astimezone(timezone.utc), until.astimezone(timezone.utc))

    @property
    def seconds(self) -> tuple[float, float]:
        """Its ends, in seconds since 1970."""
        since, until = self
        return since.timestamp() if since else -inf, until.timestamp() if until else inf


def calendar_period(text: str, zone: tzinfo) -> Period | None:
    """2026-10 or 2026-W41; None for other text. Raises ValueError for a 13th month or the like."""
    if found := _MONTH.fullmatch(text.strip()):
        first = date(int(found[1]), int(found[2]), 1)
        return Period.of_days(first, (first + timedelta(days=31)).replace(day=1), zone)
    if found := _WEEK.fullmatch(text.strip()):
        first = date.fromisocalendar(int(found[1]), int(found[2]), 1)
        return Period.of_days(first, first + timedelta(days=7), zone)
    return None


def zone_from_name(name: str) -> tzinfo:
    """A zone of the IANA database, in any letter case. Raises ValueError for other text."""
    if name.upper() == "UTC":
        return timezone.utc
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {key.lower(): key for key in sorted(zoneinfo.available_timezones())}
    if name.lower() in known:
        return zoneinfo.ZoneInfo(known[name.lower()])
    if not known:
        raise ValueError("this computer knows no time zones; install tzdata")
    city = (key for lower, key in known.items() if lower.endswith(f"/{name.lower()}"))
    raise ValueError(
        f"{name[:100]!r} is no time zone; name one such as {next(city, 'Europe/Berlin')}"
    )
