"""Where a difference in time comes from, in words."""

from collections.abc import Mapping

from navmetrics_ros.analysis.origins import Origins, PlaceChange
from navmetrics_ros.present.explain_text import point_text
from navmetrics_ros.present.series import NONE

_LEAST_SHARE = 0.05


def group_text(group: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value or NONE}" for name, value in group.items())


def seconds_text(seconds: float) -> str:
    return f"{seconds:+,.1f} s" if abs(seconds) >= 1 else f"{seconds:+.2f} s"


def origin_lines(origins: Origins | None) -> list[str]:
    """They hold users' text as it is."""
    parts = {part: s for part, s in origins.time_split_s.items() if s} if origins else {}
    if not origins or not parts:
        return []
    largest_s = max(map(abs, parts.values()))
    named = ", ".join(
        f"{part} {seconds_text(parts[part])}"
        for part in sorted(parts, key=lambda part: -abs(parts[part]))
        if abs(parts[part]) >= _LEAST_SHARE * largest_s
    )
    whole = f"Of {seconds_text(origins.duration_s)} a run, failed ones included: {named}."
    return [whole, *map(_place_line, origins.places)]


def _place_line(place: PlaceChange) -> str:
    where = [f"map {place.map_id}"] * bool(place.map_id) + [group_text(place.group)]
    venue = f" ({'; '.join(filter(None, where))})" * any(where)
    return (
        f"{seconds_text(place.difference)} a run at {point_text(place.position)}{venue}, mostly "
        f"{place.kind}: runs that lost time there went from {place.runs_a:,} to {place.runs_b:,}."
    )
