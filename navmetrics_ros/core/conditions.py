"""What `--where` asks of a run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timezone, tzinfo
from numbers import Real

from navmetrics_ros.core.groups import (
    CALENDAR,
    FIELDS,
    UNKNOWN_DATE,
    name_from,
    own_text,
    value_of,
)
from navmetrics_ros.core.record import outcome_named
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.errors import NavmetricsError


@dataclass(frozen=True)
class Condition:
    """A run's value for `name` is one of `values`, or if `negated`, none of them."""

    name: str
    values: tuple[str, ...]
    negated: bool = False

    def holds(self, run: Run, zone: tzinfo = timezone.utc) -> bool:
        return self.admits(value_of(run, self.name, zone))

    def admits(self, value: str) -> bool:
        return (value in self.values) != self.negated

    def __str__(self) -> str:
        texts = (f"{self.name}{'!' * self.negated}={value}" for value in self.values)
        return (" and " if self.negated else " or ").join(texts)


# All of them must hold.
Conditions = tuple[Condition, ...]


def conditions(texts: Iterable[str]) -> Conditions:
    """From NAME=VALUE and NAME!=VALUE. Several values of one name are alternatives."""
    found: dict[tuple[str, bool], list[object]] = defaultdict(list)
    for text in texts:
        typed, equals, value = text.partition("=")
        name = name_from(typed.removesuffix("!"))
        if not (equals and name) or typed.endswith(("<", ">", "~")) or value.startswith("="):
            raise NavmetricsError(f"a condition is NAME=VALUE or NAME!=VALUE, not {text[:100]!r}")
        found[name, typed.endswith("!")].append(value.strip() if typed.endswith(" ") else value)
    return tuple(_condition(name, values, negated) for (name, negated), values in found.items())


def conditions_from(where: Mapping[str, object] | None) -> Conditions:
    """From {name: value}, or {name: [value, ...]} for any of several. None is having no value."""
    if not isinstance(where, Mapping | None):
        raise NavmetricsError("`where` maps names to values, as in {'site': 'north'}")
    return tuple(
        _condition(
            name_from(str(name)),
            given if isinstance(given, Iterable) and not isinstance(given, str) else [given],
        )
        for name, given in (where or {}).items()
    )


def _condition(name: str, values: Iterable[object], negated: bool = False) -> Condition:
    return Condition(name, tuple(dict.fromkeys(_text(name, value) for value in values)), negated)


def _text(name: str, value: object) -> str:
    """The value as `value_of` would give it."""
    if isinstance(value, date) and name in CALENDAR:
        return CALENDAR[name](date(value.year, value.month, value.day))
    # numpy's booleans are no numbers, but have `item`.
    if not (isinstance(value, str | Real | date | None) or hasattr(value, "item")):
        raise NavmetricsError(f"a value of {name} must be text or a number, not {value!r:.100}")
    text = "" if value is None else str(value)
    if name == "outcome":
        if outcome := outcome_named(text):
            return str(outcome.value)
        raise NavmetricsError(f"{text[:100]!r} is no outcome; there are {', '.join(Outcome)}")
    if name in FIELDS or re.fullmatch(r"-?\d+,\d+", text):  # 2,0 may be meant as 2 or 0
        return text
    if name == "week" and text[:4].isdigit():
        text = text.replace("-w", "-W")
    return own_text(name, text) or UNKNOWN_DATE * (name in CALENDAR)
