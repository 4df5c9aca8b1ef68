"""The periods that the site offers: days, weeks and months, within its `--since` and `--until`."""

import re
from datetime import date, datetime, timedelta

from navmetrics_ros.core.groups import CALENDAR
from navmetrics_ros.core.periods import Period, calendar_period
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.site.choice import AddressError
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.store.history import RunFilter

# How many periods a history lists, and how many of them may lie after the chosen one.
HISTORY, _LATER = 7, 3
_FIRST_S = 40 * 86400.0  # no month may begin before 1970
_DAY = r"(\d{4}-\d\d-\d\d)"
_FORMS = "write 2026-10, 2026-W41, 2026-10-05 or 2026-10-01..2026-10-15"


class Calendar:
    """As it stands at `now_s`. A period's name is as `sla --period` takes it."""

    def __init__(self, where: RunFilter, now_s: float) -> None:
        self._where, self._zone, self._now_s = where, where.zone, now_s

    def name_at(self, kind: str, moment_s: float) -> str:
        """Of the day, week or month that holds this moment, or of the nearest that is shown."""
        since_s, until_s = Period(self._where.since, self._where.until).seconds
        moment_s = min(max(moment_s, since_s), min(until_s, self._now_s) - 0.001)
        return CALENDAR[kind](datetime.fromtimestamp(moment_s, self._zone).date())

    def whole(self, name: str) -> Period:
        try:
            if found := calendar_period(name, self._zone):
                return found
            if days := re.fullmatch(rf"{_DAY}(?:\.\.{_DAY})?", name):
                first = date.fromisoformat(days[1])
                end = date.fromisoformat(days[2]) if days[2] else first + timedelta(days=1)
                if first < end:
                    return Period.of_days(first, end, self._zone)
        except (ValueError, OverflowError):
            pass
        raise AddressError(f"there is no period {name[:100]!r}; {_FORMS}")

    def period(self, name: str) -> JudgedPeriod:
        """Cut to the site's own range, and then titled by its true ends."""
        whole, where = self.whole(name), self._where
        since = max(filter(None, (whole.since, where.since)))
        until = min(filter(None, (whole.until, where.until)))
        if since >= until:
            raise AddressError(f"the period {name!r} lies outside the dates that this site shows")
        try:
            return JudgedPeriod.of(name, Period(since, until), self._zone, self._now_s)
        except NavmetricsError as error:
            raise AddressError(str(error)) from error

    def is_cut(self, period: JudgedPeriod) -> bool:
        return self.whole(period.name).seconds != (period.since_s, period.until.timestamp())

    def kind_of(self, period: JudgedPeriod) -> str | None:
        """None for a range of days."""
        holding = {self.whole(self.name_at(kind, period.since_s)): kind for kind in CALENDAR}
        return holding.get(self.whole(period.name))

    def around(self, chosen: JudgedPeriod, first_s: float) -> list[JudgedPeriod]:
        """It and its neighbours, newest first, but none that ended before `first_s`."""
        if (kind := self.kind_of(chosen)) is None:
            return [chosen]
        since_s, until_s = Period(self._where.since, self._where.until).seconds
        first_s, last_s = max(first_s, since_s, _FIRST_S), min(until_s, self._now_s)
        found = [chosen]
        while len(found) < HISTORY and (end_s := found[0].until.timestamp()) < last_s:
            found.insert(0, self.period(self.name_at(kind, end_s)))
        if len(found) == HISTORY:  # the newest are listed for as long as an earlier one fits too
            found = found[-1 - _LATER :]
        while len(found) < HISTORY and found[-1].since_s > first_s:
            found.append(self.period(self.name_at(kind, found[-1].since_s - 1)))
        return found
