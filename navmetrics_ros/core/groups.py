"""The names by which runs are grouped (`--by`) and filtered (`--where`), declared once."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timezone, tzinfo
from functools import lru_cache

from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import NavmetricsError

UNKNOWN_DATE = "unknown"
MAX_GROUPS = 1000
# A run's value for each name of a grouping. "" stands for a run that has none.
GroupKey = tuple[str, ...]
OWNERS = ("tags", "extra")
_RELEASES = ("release", "version", "firmware", "software", "build", "commit", "sha", "config")
# 1.10 and 1.1 are two releases, and 1.000 is a thousand in much of Europe.
_WHOLE = re.compile(r"(-?\d+)[.,]00?", re.ASCII)
_DIGITS = re.compile(r"(\d+)", re.ASCII)
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)


def map_name(run: Run) -> str:
    """Another tool's own name for a map is kept in `extra`."""
    named = run.extra.get("map_id") if run.ending is None else None
    return run.map_id or ("" if named is None else str(named)[:200])


FIELDS: Mapping[str, Callable[[Run], str]] = {
    "robot": lambda run: run.robot,
    "label": lambda run: run.label,
    "scenario": lambda run: run.scenario or "",
    "outcome": lambda run: str(run.outcome.value),
    "map": map_name,
}
CALENDAR: Mapping[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04d}-W{:02d}".format(*day.isocalendar()),
    "month": lambda day: day.isoformat()[:7],
}


@lru_cache(maxsize=4096)
def _word(text: str) -> str:
    lower = unicodedata.normalize("NFC", text).lower()
    return re.sub(r"[\W_]+", "_", lower).strip("_") or text.strip()


def name_from(typed: str) -> str:
    """`Site Name` is site_name, and `Tags.Site` is tags.site."""
    owner, dot, rest = typed.strip().partition(".")
    owned = dot and rest.strip() and owner.lower() in OWNERS
    return f"{owner.lower()}.{_word(rest)}" if owned else _word(typed)


def names_a_release(name: str) -> bool:
    return re.split(r"[_.]", name)[-1] in _RELEASES


def own_text(name: str, value: object) -> str:
    """A tag or cell as one text, whether JSON, pandas or a spreadsheet wrote it.

    Floor 2.0 is floor 2, but release 2.0 keeps its name.
    """
    if not isinstance(value, str | int | float):
        return ""
    text = unicodedata.normalize("NFC", str(value)).strip()
    if text in ("NaN", "nan", "N/A", "n/a", "#N/A"):
        return ""
    if text in ("True", "TRUE", "False", "FALSE"):
        return text.lower()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole and not names_a_release(name) else text


def own_values(run: Run) -> dict[str, str]:
    """The user's own names: the run's tags, and the plain values among its `extra`.

    One that a built-in name or a tag hides is given as tags.NAME or extra.NAME.
    """
    found: dict[str, str] = {}
    for owner in OWNERS:
        for key, value in getattr(run, owner).items():
            if (name := _word(key)) and (text := own_text(name, value)):
                hidden = name in FIELDS or name in CALENDAR or name in found
                found.setdefault(f"{owner}.{name}" if hidden else name, text)
    return found


def _own_value(run: Run, name: str) -> str:
    owner, _, word = name.partition(".")
    owners, word = ((owner,), word) if owner in OWNERS and word else (OWNERS, name)
    for owner in owners:
        for key, value in getattr(run, owner).items():
            if _word(key) == word and (text := own_text(word, value)):
                return text
    return ""


def local_day(moment: datetime, zone: tzinfo) -> date:
    try:
        return moment.astimezone(zone).date()
    except OverflowError:  # within a day of the years 1 and 10,000
        return moment.date()


def value_of(run: Run, name: str, zone: tzinfo = timezone.utc) -> str:
    """`name` is as `name_from` gives it, and `zone` is where a day begins.

    A run with no map or no start may have its own `map`, `day`, `week` or `month`, in any form.
    """
    if name in CALENDAR:
        if run.started_at:
            return CALENDAR[name](local_day(run.started_at, zone))
        return _own_value(run, name) or UNKNOWN_DATE
    if name == "map":
        return map_name(run) or _own_value(run, name)
    return FIELDS[name](run) if name in FIELDS else _own_value(run, name)


def is_none(name: str, value: str) -> bool:
    """Whether this value stands for a run that has none."""
    return value == (UNKNOWN_DATE if name in CALENDAR else "")


def in_order(keys: Iterable[GroupKey]) -> list[GroupKey]:
    """Floor 2 before floor 10, and runs that have no value last."""
    keys = list(keys)
    # As decimals 0.25 comes before 0.5; as releases 1.9 comes before 1.10, which no decimal is.
    decimal = [
        all(_NUMBER.fullmatch(value) for value in column if value)
        and not any(re.search(r"\.[1-9]\d*0$", value) for value in column)
        for column in zip(*keys, strict=True)
    ]
    return sorted(keys, key=lambda key: list(map(_rank, key, decimal)))


def _rank(value: str, decimal: bool) -> tuple[bool, float, list[tuple[int, str]], str]:
    parts = [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else (0, part.casefold())
        for index, part in enumerate(_DIGITS.split(value))
    ]
    return value in ("", UNKNOWN_DATE), float(value) if decimal and value else 0.0, parts, value


def json_name(key: GroupKey) -> str:
    """Among several values one with a comma is quoted, so that no two groups share a name."""
    if len(key) == 1:
        return key[0]
    return ", ".join(json.dumps(v, ensure_ascii=False) if {*v} & {*',"'} else v for v in key)


def groups_document(names: Sequence[str], groups: Mapping[GroupKey, object]) -> dict[str, object]:
    """What --by adds to a command's JSON."""
    return {
        "by": list(names),
        "groups": {json_name(key): part for key, part in groups.items()},
        "group_keys": {json_name(key): dict(zip(names, key, strict=True)) for key in groups},
    }


@dataclass(frozen=True)
class Grouping:
    """What `--by` asks for. The names may be given as they were typed."""

    names: tuple[str, ...] = ()
    zone: tzinfo = timezone.utc

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(dict.fromkeys(map(name_from, self.names))))
        if "" in self.names:
            raise NavmetricsError("a name to group by is empty; write NAME or NAME,NAME")

    def __bool__(self) -> bool:
        return bool(self.names)

    def key(self, run: Run) -> GroupKey:
        return tuple(value_of(run, name, self.zone) for name in self.names)

    @property
    def always_works(self) -> bool:
        """By robot, label or day alone, there may be any number of groups, and just a blank one."""
        return self.names in ((), ("robot",), ("label",), ("day",))

    def check_count(self, groups: int) -> None:
        if groups > MAX_GROUPS and not self.always_works:
            raise NavmetricsError(
                f"grouping by {', '.join(self.names)} gives over {MAX_GROUPS:,} groups; "
                "take fewer or coarser names, or filter the runs"
            )


UNGROUPED = Grouping()
