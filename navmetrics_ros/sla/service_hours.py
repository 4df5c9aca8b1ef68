"""The hours of the week in which robots must be available."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from itertools import groupby

from navmetrics_ros.core.spans import Span, merged, overlap
from navmetrics_ros.errors import SettingsError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
_TO = r"\s*(?:[-–—]|\bto\b)\s*"
_CLOCK = r"(\d\d?)(?:[:.](\d\d))?\s*(am|pm)?"
_HOURS = re.compile(_CLOCK + _TO + _CLOCK, re.ASCII)
_HOW = "write it like Mon-Fri 06:00-22:00"


@dataclass(frozen=True)
class ServiceHours:
    """By the clock on the site's wall. With no shifts, it is all the time."""

    # A day of the week from Monday's 0, and the minutes after its midnight of a start and an end.
    shifts: tuple[tuple[int, int, int], ...] = ()

    def spans(self, since_s: float, until_s: float, zone: tzinfo) -> list[Span]:
        if not self.shifts:
            return merged([(since_s, until_s)])
        first, last = (datetime.fromtimestamp(s, zone).date() for s in (since_s, until_s))
        found = []
        for number in range(-1, (last - first).days + 1):  # a night shift began the day before
            midnight = datetime.combine(first + timedelta(days=number), time(), zone)
            for weekday, *minutes in self.shifts:
                if weekday == midnight.weekday():
                    start_s, end_s = (_reached_s(midnight + timedelta(minutes=m)) for m in minutes)
                    found.append((start_s, end_s))
        return overlap(merged(found), [(since_s, until_s)])

    def __str__(self) -> str:
        parts = []
        for hours, same in groupby(range(7), self._hours_of):
            first, *others = (_DAYS[day][:3].title() for day in same)
            if hours:
                parts.append(f"{'–'.join([first, *others[-1:]])} {hours}")
        return "; ".join(parts) or "all hours"

    def _hours_of(self, weekday: int) -> str:
        def clock(minutes: int) -> str:
            hour, minute = divmod(minutes - _DAY_MINUTES * (minutes > _DAY_MINUTES), 60)
            return f"{hour:02d}:{minute:02d}"

        return ", ".join(f"{clock(a)}–{clock(b)}" for day, a, b in self.shifts if day == weekday)


ALL_HOURS = ServiceHours()


def _reached_s(wall: datetime) -> float:
    """When the clock first shows this time, or jumps past it."""
    while wall.replace(fold=1).timestamp() < wall.timestamp():
        wall += timedelta(minutes=1)
    return wall.timestamp()


def service_hours_from(lines: Iterable[str]) -> ServiceHours:
    """From texts such as `Mon-Fri 06:00-22:00`, `Sat, Sun 8-12, 13-16` and `22:00-06:00`."""
    texts = [part.strip() for line in lines for part in line.lower().split(";") if part.strip()]
    if texts in (["24/7"], ["always"], ["all hours"]):
        return ALL_HOURS
    shifts = set()
    for text in texts:
        days = re.split(r"\d", text, maxsplit=1)[0]
        hours = [_HOURS.fullmatch(part.strip()) for part in text[len(days) :].split(",")]
        # Among several, hours with no days may be meant for the days before them.
        if not all(hours) or (len(texts) > 1 and not days):
            raise SettingsError(f"service_hours: {text[:60]!r} needs days and hours; {_HOW}")
        for found in filter(None, hours):
            start, end = _minutes(*found.groups()[:3]), _minutes(*found.groups()[3:])
            if start == _DAY_MINUTES or (end < start and not _is_24_hour(found)):
                raise SettingsError(f"service_hours: {found[0]!r} is ambiguous; {_HOW}")
            end += _DAY_MINUTES * (end <= start)
            shifts |= {(day, start, end) for day in _weekdays(days.strip(" :,"))}
    if not shifts:
        raise SettingsError(f"service_hours is empty; {_HOW}")
    return ServiceHours(tuple(sorted(shifts)))


def _is_24_hour(hours: re.Match[str]) -> bool:
    """9-5 and 9:00-5:00 are hardly meant as twenty hours."""
    return bool(hours[6] or hours[4].startswith("0") or int(hours[1]) > 12)


def _minutes(hour: str, minute: str | None, half: str | None) -> int:
    hours = int(hour) % 12 + 12 * (half == "pm") if half and int(hour) <= 12 else int(hour)
    minutes = 60 * hours + int(minute or 0)
    if minutes > _DAY_MINUTES or int(minute or 0) > 59:
        raise SettingsError(f"service_hours: {hour}:{minute or '00'} is no time of day")
    return minutes


def _weekdays(text: str) -> Iterable[int]:
    if text in ("", "daily", "every day"):
        yield from range(7)
        return
    for part in text.split(","):
        first, *rest = (_weekday(name) for name in re.split(_TO, part.strip(), maxsplit=1))
        yield from ((first + i) % 7 for i in range((rest[0] - first) % 7 + 1 if rest else 1))


def _weekday(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) > 1 and day.startswith(name):
            return number
    raise SettingsError(f"service_hours: {name[:60]!r} is no day of the week; {_HOW}")
