"""Times and time zones on the command line."""

import argparse
import re
from datetime import datetime, time, timedelta, timezone, tzinfo

from dateutil import parser

from navmetrics_ros.core.periods import Period, calendar_period, zone_from_name
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.exchange.dates import moment_from_text, seconds_from_text

_PERIODS = "write 2026-10, 2026-W41, 2026-10-05, 2026-10-01..2026-10-15 or 7d.."


def moment(text: str, zone: tzinfo = timezone.utc) -> datetime:
    """A date, a time, or an age such as 12h or 7d. One that names no zone is in `zone`."""
    try:
        if (age_s := seconds_from_text(text)) is not None:
            return datetime.now(timezone.utc) - timedelta(seconds=age_s)
        found = moment_from_text(text)
    except (ValueError, OverflowError) as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from error
    return found.replace(tzinfo=zone) if _names_no_zone(text) else found


def moment_text(text: str) -> str:
    """The text, checked. What it means depends on --timezone, which may come after it."""
    moment(text)
    return text


def period(text: str, zone: tzinfo) -> Period:
    """A month, a week, a day, or FROM..TO, of which one may be left out. TO is not part of it."""
    try:
        if found := calendar_period(text, zone):
            return found
        if ".." in text:
            since, until = (
                moment(end, zone) if end.strip() else None for end in text.split("..", 1)
            )
            if not (since and until and since >= until):
                return Period(since, until)
        elif (start := moment(text, zone).astimezone(zone)).time() == time():
            return Period.of_days(start.date(), start.date() + timedelta(days=1), zone)
    except (argparse.ArgumentTypeError, ValueError, OverflowError) as error:
        raise NavmetricsError(f"{text[:100]!r} is no period ({error}); {_PERIODS}") from error
    raise NavmetricsError(f"{text[:100]!r} is no period; {_PERIODS}")


def _names_no_zone(text: str) -> bool:
    def zone(name: str | None, offset_s: int | None) -> tzinfo | None:
        return None if name is None and offset_s is None else timezone.utc

    try:  # isoparse would take some seconds since 1970 for a date
        return parser.isoparse(text.strip()).tzinfo is None and not re.match(r"\s*\d{9}", text)
    except (ValueError, OverflowError):
        pass
    try:
        return parser.parse(text, tzinfos=zone).tzinfo is None
    except (ValueError, OverflowError):  # seconds since 1970
        return False


def zone_named(name: str) -> tzinfo:
    try:
        return zone_from_name(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
