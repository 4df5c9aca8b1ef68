"""The fields that explain a run. Users' tables had columns of these names before a run did."""

from collections.abc import Container, Mapping
from typing import Any

from navmetrics_ros.core.record import RUN_CHECKS, checked
from navmetrics_ros.core.time_split import PARTS, UNEXPLAINED
from navmetrics_ros.errors import RecordError

# In the order of their CSV columns.
CAUSE_FIELDS = (
    *("time_efficiency", "time_split_s", "cruise_speed_m_s", "recovery_length_m"),
    *("min_clearance_m", "clearance_source", "heading_change_rad", "jerk_m_s3"),
    *("localisation_jump_m", "scan_fit", "events", "timeline", "robot_setup"),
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


def with_users_keys_in_extra(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """An older record, to which a user may have added a key that has since become a field."""
    if "schema" not in record or has_cause_fields(record):
        return record
    given = {name: record[name] for name in CAUSE_FIELDS if record.get(name) is not None}
    users = {name: value for name, value in given.items() if not holds_field(name, value)}
    if not users or not isinstance(extra := record.get("extra") or {}, dict):
        return record
    return {name: record[name] for name in record if name not in users} | {"extra": extra | users}
