"""What only a goal's sender knows about the next run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from navmetrics_ros.core import values as check
from navmetrics_ros.core.pose.geodesy import WGS84
from navmetrics_ros.core.record import Checks, checked, json_from_text
from navmetrics_ros.core.run import Point
from navmetrics_ros.core.settings import SPECS
from navmetrics_ros.core.settings.tags import checked_tags
from navmetrics_ros.core.warnings import RunWarning, Warn
from navmetrics_ros.errors import RecordError, SettingsError

MAX_CONTEXT_BYTES = 1 << 16
MAX_POINTS = 200
_SETTINGS = {"fee": "cost.fee", "deadline_s": "run.deadline_s", "timeout_s": "run.timeout_s"}


@dataclass(frozen=True)
class Context:
    """A message on navmetrics/context. All is optional, and any one of `goals` counts."""

    goals: tuple[Point, ...] = ()
    via: tuple[Point, ...] = ()
    frame: str = ""
    optimal_length_m: float | None = None
    scenario: str | None = None
    label: str | None = None
    job: str | None = None
    score: bool = True
    tags: Mapping[str, str] = field(default_factory=dict)
    extra: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    problems: tuple[RunWarning, ...] = ()
    due_wall_s: float = float("inf")  # when a latched one, which may come late, should have come


def _points(value: Any) -> tuple[Point, ...]:
    """One point or a list of them."""
    several = isinstance(value, list) and all(isinstance(item, list | dict) for item in value)
    if several and len(value) > MAX_POINTS:
        raise ValueError(f"must hold at most {MAX_POINTS} points")
    return check.listed(_point)(value if several else [value])


def _point(value: Any) -> Point:
    if not _is_in_degrees(value):
        return check.point(value)
    return check.point(
        [value.get("longitude", value.get("lon")), value.get("latitude", value.get("lat"))]
    )


def _is_in_degrees(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_in_degrees, value))
    return isinstance(value, dict) and ("latitude" in value or "lat" in value)


_CHECKS: Checks = {
    **dict.fromkeys(("goal", "goals", "via"), _points),
    **dict.fromkeys(("frame", "scenario", "label", "job"), check.text),
    **dict.fromkeys(("optimal_length_m", *_SETTINGS), check.amount),
    "score": check.flag,
    "tags": lambda value: checked_tags(check.mapping(value)),
    "extra": check.plain,
}


def context_from_json(text: str) -> Context:
    """Never raises: what cannot be used is named in `problems`, and the rest still applies."""
    try:
        data = check.mapping(json_from_text(text, MAX_CONTEXT_BYTES))
    except (RecordError, ValueError) as error:
        return Context(problems=(Warn.CONTEXT_IGNORED(error),))
    fields: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    problems = []
    for key, value in data.items():
        try:
            if key not in _CHECKS:
                nearest = check.nearest(key, _CHECKS)
                raise RecordError(f"unknown key {key[:60]!r}; the nearest is {nearest}")
            entry = checked({key: value}, _CHECKS)
            if key in _SETTINGS and entry:
                settings[_SETTINGS[key]] = SPECS[_SETTINGS[key]].parse(key, value)
            else:
                fields |= entry
        except (RecordError, SettingsError) as error:
            problems.append(Warn.CONTEXT_KEY_IGNORED(error))
    if "run.deadline_s" in settings:
        settings["run.deadline_s_per_m"] = 0.0  # the sender's deadline is the whole deadline
    if any(_is_in_degrees(data[key]) for key in ("goal", "goals", "via") if key in fields):
        fields["frame"] = WGS84
    fields["goals"] = fields.pop("goal", ()) + fields.get("goals", ())
    return Context(**fields, settings=settings, problems=tuple(problems[:5]))
