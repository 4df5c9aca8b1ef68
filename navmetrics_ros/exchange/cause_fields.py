"""The fields that explain a run. Users' tables had columns of these names before a run did."""

from collections.abc import Container
from typing import Any

from navmetrics_ros.core.record import RUN_CHECKS, checked
from navmetrics_ros.core.time_split import PARTS, UNEXPLAINED
from navmetrics_ros.errors import RecordError

# In the order of their CSV columns.
CAUSE_FIELDS = (
    *("time_efficiency", "time_split_s", "cruise_speed_m_s", "recovery_length_m"),
    *("min_clearance_m", "clearance_source", "heading_change_rad", "jerk_m_s3"),
    *("localisation_jump_m", "scan_fit", "events", "timeline"),
)


def has_cause_fields(row: Container[str]) -> bool:
    """Whether an export was written with these fields, so that a bad value is a mistake."""
    return all(name in row for name in ("schema", "time_split_s", "recovery_length_m"))


def holds_field(name: str, value: Any) -> bool:
    """Whether a value under one of these names is that field, and not something of a user's."""
    try:
        checked({name: value}, RUN_CHECKS)
    except RecordError:
        return False
    if name == "time_split_s" and value:
        return not {*PARTS, UNEXPLAINED}.isdisjoint(value)
    return "time_s" in value if name == "timeline" and value else True
