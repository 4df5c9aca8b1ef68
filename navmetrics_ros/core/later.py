"""Sets aside what a later release put in a record, and puts it back, so that nothing is lost."""

from collections.abc import Collection, Mapping
from typing import Any

from navmetrics_ros.core.run import Bill, Event, Impact, Kind
from navmetrics_ros.core.settings import SPECS

_KINDS = (None, *(kind.value for kind in Kind))


def split_later(
    record: Mapping[str, Any], fields: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record with only the `fields`, kinds and settings that are known here, and the rest."""
    known, later = dict(record), _unknown(record, fields)
    if isinstance(kind := record.get("kind"), str) and kind not in _KINDS:
        later["kind"] = known.pop("kind")
    if isinstance(settings := record.get("settings"), dict) and settings:
        known["settings"] = {key: value for key, value in settings.items() if _is_known(key, value)}
        if rest := _unknown(settings, known["settings"]):
            later["settings"] = rest
    if rest := _unknown(record.get("cost"), Bill.__slots__):
        later["cost"] = rest
    for name, slots in (("impacts", Impact.__slots__), ("events", Event.__slots__)):
        if isinstance(items := record.get(name), list):
            rests = [_unknown(item, slots) for item in items]
            later |= {name: rests} if any(rests) else {}
    return known, later


def _unknown(value: Any, known: Collection[str]) -> dict[str, Any]:
    return {key: value[key] for key in value if key not in known} if isinstance(value, dict) else {}


def _is_known(key: str, value: Any) -> bool:
    spec = SPECS.get(key.strip().lower())
    if spec is None or not spec.scoring:
        return False
    words = value if isinstance(value, list) else str(value).split(",")
    return not spec.choices or all(str(word).strip().lower() in spec.choices for word in words)


def with_later(ours: Any, later: Any) -> Any:
    """A JSON value with what was set aside from it. Where both have a value, ours stands."""
    if isinstance(ours, dict) and isinstance(later, dict):
        return ours | {key: with_later(ours.get(key), value) for key, value in later.items()}
    if isinstance(ours, list) and isinstance(later, list) and len(ours) == len(later):
        return list(map(with_later, ours, later))
    return later if ours is None else ours
