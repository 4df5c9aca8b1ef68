"""A period as a contract names it, and its days."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import Any

from navmetrics_ros.core.periods import Period, calendar_period
from navmetrics_ros.errors import NavmetricsError

MAX_DAYS = 1830
_YEARS = range(1970, 9000)


@dataclass(frozen=True)
class JudgedPeriod:
    """From `since` to just before `until`, both in `zone`. What lies after `now_s` is to come."""

    name: str
    since: datetime
    until: datetime
    zone: tzinfo
    now_s: float

    @classmethod
    def of(cls, text: str, period: Period, zone: tzinfo, now_s: float) -> "JudgedPeriod":
        """With no end, it ends now."""
        name = " ".join(text.split())[:100]
        since_s, until_s = period.seconds
        if period.since is None:
            raise NavmetricsError(f"the period {name!r} needs a start")
        if since_s >= now_s:
            raise NavmetricsError(f"the period {name!r} has not begun")
        until_s = until_s if period.until else now_s
        if until_s - since_s > MAX_DAYS * 86400 or period.since.year not in _YEARS:
            raise NavmetricsError(f"a period is at most {MAX_DAYS:,} days long, and after 1970")
        since, until = (datetime.fromtimestamp(s, zone) for s in (since_s, until_s))
        return cls(name, since, until, zone, now_s)

    @cached_property
    def since_s(self) -> float:
        return self.since.timestamp()

    @cached_property
    def end_s(self) -> float:
        """The end of what has passed of it."""
        return min(self.until.timestamp(), self.now_s)

    @property
    def is_over(self) -> bool:
        return self.until.timestamp() <= self.now_s

    @property
    def is_month(self) -> bool:
        month = calendar_period(f"{self.since:%Y-%m}", self.zone)
        return month is not None and month.seconds == (self.since_s, self.until.timestamp())

    @cached_property
    def days(self) -> list[date]:
        first, end = self.since.date(), self.until.date()
        days = (first + timedelta(days=n) for n in range((end - first).days + 1))
        return [day for day in days if self._midnight_s(day) < self.until.timestamp()]

    @cached_property
    def edges_s(self) -> list[float]:
        """Where each day begins, and where the last one ends."""
        return [self.since_s, *map(self._midnight_s, self.days[1:]), self.until.timestamp()]

    def _midnight_s(self, day: date) -> float:
        return datetime.combine(day, time(), self.zone).timestamp()

    def local(self, moment_s: float) -> datetime:
        return datetime.fromtimestamp(moment_s, self.zone)

    def iso(self, moment_s: float) -> str:
        return self.local(moment_s).isoformat(timespec="seconds")

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "since": self.iso(self.since_s),
            "until": self.iso(self.until.timestamp()),
            "timezone": str(self.zone),
            "complete": self.is_over,
        }
