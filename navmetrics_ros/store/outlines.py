"""What a database must tell of a run so that it can be grouped and filtered without being parsed.

SQL only fetches these columns. `value_of` gives them their meaning, as it does for a file's runs.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Any

from navmetrics_ros.core.groups import CALENDAR, FIELDS, OWNERS, local_day
from navmetrics_ros.core.record import RUN_CHECKS, checked
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.terms import Shape
from navmetrics_ros.errors import RecordError
from navmetrics_ros.exchange.cause_fields import CAUSE_FIELDS

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_DAY_S = 86400
_QUARTER_HOUR_S = 900  # every time zone's days begin on one


def can_outline(names: Collection[str]) -> bool:
    """An older record's key with the name of a newer field reaches `extra` only as it is parsed."""
    return not any(name.removeprefix("extra.") in CAUSE_FIELDS for name in names)


class RunOutline:
    """The `columns` that decide a run's values for some names, and a run made of them.

    In SQL, `slot` is the start in whole steps of {0} seconds, and `in_record` gives a JSON array of
    some of a record's fields, or the whole record. With no `zone`, it serves any.
    """

    def __init__(
        self,
        names: Collection[str],
        zone: tzinfo | None,
        slot: str,
        in_record: Callable[[Sequence[str]], str],
    ) -> None:
        self._step_s = _DAY_S if zone == timezone.utc else _QUARTER_HOUR_S
        columns = {name: name for name in ("robot", "label") if name in names}
        fields: list[str] = []
        cases = []  # in which the record has a say
        if any(name in CALENDAR for name in names):
            columns["started_at"] = slot.format(self._step_s)
            fields += OWNERS
            cases.append("started_s IS NULL")
        if "map" in names:
            columns["map_id"] = "map_id"
            fields += [*OWNERS, "ending"]
            cases.append("coalesce(map_id, '') = ''")
        if "scenario" in names:
            fields.append("scenario")
            cases.append("TRUE")
        if own := [name for name in names if name not in FIELDS and name not in CALENDAR]:
            only_tags = all(name.startswith("tags.") for name in own)
            fields += ["tags"] if only_tags else OWNERS
            cases.append("TRUE")
        self._fields = list(dict.fromkeys(fields))
        if cases:  # a record with no terms may not even be JSON
            case = f"({' OR '.join(cases)}) AND shape <> 0"
            columns["record"] = f"CASE WHEN {case} THEN {in_record(self._fields)} END"
        self._columns: Mapping[str, str] = columns
        by_quarter = "started_at" in columns and self._step_s != _DAY_S
        self._zone = zone if by_quarter else None
        self._at = list(columns).index("started_at") if by_quarter else 0
        self._slot_of_day: dict[date, float] = {}
        self._same_day: dict[float, float] = {}

    @property
    def columns(self) -> list[str]:
        return list(self._columns.values())

    def plain(self, cells: tuple[Any, ...]) -> tuple[Any, ...]:
        """The cells with one slot for all of a day, so that far more runs have the same."""
        if self._zone is None or (slot := cells[self._at]) is None:
            return cells
        if slot not in self._same_day:
            day = local_day(self._start(slot), self._zone)
            self._same_day[slot] = self._slot_of_day.setdefault(day, slot)
        return (*cells[: self._at], self._same_day[slot], *cells[self._at + 1 :])

    def _start(self, slot: float) -> datetime:
        return _EPOCH + timedelta(seconds=int(slot) * self._step_s)

    def run(self, outcome: Outcome, cells: Sequence[Any]) -> Run:
        """A run that has the stored one's value for each of the names, and nothing else."""
        given = dict(zip(self._columns, cells, strict=True))
        if (slot := given.get("started_at")) is not None:
            given["started_at"] = self._start(slot)
        if text := given.pop("record", None):
            found = json.loads(text)
            found = dict(zip(self._fields, found, strict=False)) if type(found) is list else found
            with suppress(RecordError, AttributeError):  # only a faulty writer stores such a one
                given |= checked({name: found.get(name) for name in self._fields}, RUN_CHECKS)
        return Run(id="", outcome=outcome, **given)


def outcome_of(shape: Shape) -> Outcome:
    return next((each for each in Outcome if f"outcome:{each}" in shape.names), Outcome.NO_GOAL)
