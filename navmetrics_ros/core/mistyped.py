"""Tells a name or value that no run has from one that merely leaves no runs."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import tzinfo

from navmetrics_ros.core.conditions import Condition
from navmetrics_ros.core.groups import (
    CALENDAR,
    FIELDS,
    MAX_GROUPS,
    OWNERS,
    Grouping,
    in_order,
    is_none,
    own_values,
    value_of,
)
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import NoSuchRunsError

# All the runs of a source, of which only the values of these names need be right. None is all.
Outlines = Callable[[Collection[str] | None], Iterable[Run]]
_MOST_SHOWN = 20
_SEARCHED = 20_000  # runs whose names are listed in a message


def check_names(outlines: Outlines, by: Grouping) -> None:
    """Raises if there are runs, and none of them has one of these names."""
    left, any_runs = list(by.names), False
    for run in () if by.always_works else outlines(by.names):
        left, any_runs = [name for name in left if is_none(name, value_of(run, name))], True
        if not left:
            return
    if any_runs:
        raise _no_such_name(outlines, left[0])


def hidden_names(outlines: Outlines, by: Grouping) -> list[str]:
    """A warning for each tag or column that has the name of a built-in one, going by one run."""
    pairs = [(n, f"{owner}.{n}") for n in by.names if n in (*FIELDS, *CALENDAR) for owner in OWNERS]
    run = next(iter(outlines({name for pair in pairs for name in pair})), None) if pairs else None
    return [
        f"grouped by the built-in {name}; the runs' own {name} is {own}"
        for name, own in pairs
        if run and value_of(run, own) not in ("", value_of(run, name, by.zone))
    ]


def check_conditions(
    outlines: Outlines, conditions: Sequence[Condition], zone: tzinfo
) -> list[str]:
    """Raises if there are runs, and none meets some condition or has its name.

    Returns a warning for each other value that no run has.
    """
    notes = []
    for condition in conditions:
        name, seen = condition.name, set[str]()
        # An outcome's spelling is checked, and it is good news that no run had a collision.
        if name == "outcome":
            continue
        left, named = {value for value in condition.values if not is_none(name, value)}, False
        for run in outlines([name]):
            value = value_of(run, name, zone)
            if len(seen) <= MAX_GROUPS or value in left:
                seen.add(value)
            left.discard(value)
            if (named := named or not is_none(name, value)) and not left:
                break
        if seen and not named and (left or name not in (*FIELDS, *CALENDAR)):
            raise _no_such_name(outlines, name)
        if seen and left:
            missing = [value for value in condition.values if value in left]
            problem = _no_such_value(outlines, name, missing, seen)
            if not condition.negated and len(missing) == len(condition.values):
                raise NoSuchRunsError(problem)
            notes.append(problem)
    return notes


def _names(outlines: Outlines) -> list[str]:
    built_in, own = set[str](), set[str]()
    for _, run in zip(range(_SEARCHED), outlines(None), strict=False):
        for name in {*FIELDS, *CALENDAR} - built_in:
            if not is_none(name, value_of(run, name)):
                built_in.add(name)
        own.update(own_values(run))
    return [name for name in (*FIELDS, *CALENDAR) if name in built_in] + sorted(own)


def _no_such_name(outlines: Outlines, name: str) -> NoSuchRunsError:
    why = " (none has a started_at)" * (name in CALENDAR)
    names = _listed(_names(outlines), 3 * _MOST_SHOWN)
    return NoSuchRunsError(f"no run has {name[:100]!r}{why}; the names are {names}")


def _no_such_value(outlines: Outlines, name: str, missing: list[str], seen: set[str]) -> str:
    values = [value for (value,) in in_order((v,) for v in seen if not is_none(name, v))]
    typed = " or ".join(repr(value[:100]) for value in missing)
    text = f"no run has {name} {typed}; the values are {_listed(values, _MOST_SHOWN)}"
    if name in FIELDS or name in CALENDAR:
        names = _names(outlines)
        for own in (f"{owner}.{name}" for owner in OWNERS):
            text += f". The runs' own {name} is {own}" * (own in names)
    if any("," in value for value in missing):
        text += ". For several values, give the condition once for each"
    return text


def _listed(texts: Sequence[str], most: int) -> str:
    shown = [t if t.isprintable() and len(t) < 80 and "," not in t else repr(t[:80]) for t in texts]
    return ", ".join(shown if len(shown) <= most else [*shown[: most - 3], "...", *shown[-3:]])
