"""A run as JSON, and back. Everything that is read is checked."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from typing import Any

from navmetrics_ros.core import values as check
from navmetrics_ros.core.cost.lines import LINES
from navmetrics_ros.core.later import split_later, with_later
from navmetrics_ros.core.run import SCHEMA, Bill, Event, Impact, Kind, Outcome, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.warnings import as_fields, paired
from navmetrics_ros.errors import RecordError, SettingsError

MAX_RECORD_BYTES = 1 << 20
MAX_STORED_BYTES = 1 << 30  # what is too large to forward is still read where it lies
_LINES = ("track", "optimal_path")
PLOT_FIELDS = (*_LINES, "timeline")
RUN_FIELDS = tuple(item.name for item in dataclasses.fields(Run) if item.name != "later")
Checks = Mapping[str, Callable[[Any], Any]]

# Keyed by the letters alone, so Time-out, TIMEOUT and "no goal" all fit.
_OUTCOMES = {re.sub("[^a-z]", "", outcome.value): outcome for outcome in Outcome} | {
    "arrive": Outcome.ARRIVED,
    "success": Outcome.ARRIVED,
    "succeeded": Outcome.ARRIVED,
    "collided": Outcome.COLLISION,
    "timedout": Outcome.TIMEOUT,
    "cancelled": Outcome.CANCELED,
}


def outcome_named(word: str) -> Outcome | None:
    """An outcome in this project's words or those of CostNav's paper, in any letter case."""
    return _OUTCOMES.get(word) or _OUTCOMES.get(re.sub("[^a-z]", "", word.lower()))


def outcome_from(value: Any) -> Outcome:
    if (outcome := outcome_named(check.text(value))) is None:
        raise ValueError(f"must be one of {', '.join(Outcome)}")
    return outcome


def _moment(value: Any) -> datetime:
    if isinstance(value, datetime):
        moment = value
    elif isinstance(value, str):
        moment = datetime.fromisoformat(value.replace("Z", "+00:00"))
    else:
        moment = datetime.fromtimestamp(check.amount(value), timezone.utc)
    return moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def _scoring_settings(value: Any) -> dict[str, Any]:
    return settings_with(check.mapping(value)).scoring() if value else {}


def checked(data: Mapping[str, Any], checks: Checks) -> dict[str, Any]:
    """The known, non-null entries of `data`, each passed through its check."""
    result = {}
    for key, value in data.items():
        if value is not None and key in checks:
            try:
                result[key] = checks[key](value)
            except (ValueError, TypeError, OverflowError, OSError, SettingsError) as error:
                raise RecordError(f"{key} {str(value)[:60]!r}: {error}") from error
            except RecordError as error:  # of a field inside this one
                raise RecordError(f"{key}.{error}") from error
    return result


def _each(names: str, function: Callable[[Any], Any]) -> dict[str, Callable[[Any], Any]]:
    return dict.fromkeys(names.split(), function)


_BILL = (
    dict.fromkeys((*LINES, "total", "revenue"), check.amount)
    | _each("profit", check.number)
    | _each("missing", check.listed(check.text))
)
_IMPACT = (
    _each("time_s speed_m_s impulse_n_s push_n_s", check.amount)
    | _each("position", check.point)
    | _each("source other", check.text)
)
_EVENT = (
    _each("kind detail", check.text)
    | _each("start_s duration_s lost_s", check.amount)
    | _each("position obstacle", check.point)
)


def _event(value: Any) -> Event:
    fields = checked(check.mapping(value), _EVENT)
    if not {"kind", "start_s"} <= fields.keys():
        raise ValueError("each needs a kind and a start_s")
    return Event(**fields)


def _time_split(value: Any) -> dict[str, float | None]:
    parts = check.mapping(value).items()
    return {check.text(name): None if s is None else check.amount(s) for name, s in parts}


def _timeline(value: Any) -> dict[str, tuple[float | None, ...]]:
    columns = {check.text(name): check.series(v) for name, v in check.mapping(value).items()}
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError("its columns must have one length")
    return columns


def _robot_setup(value: Any) -> dict[str, dict[str, Any]]:
    entries = check.plain(value)
    for entry in entries.values():
        check.text(check.mapping(entry).get("source"))
    return entries


RUN_CHECKS: Checks = (
    _each("id robot label scenario job nav_status frame map_id excluded", check.text)
    | _each("optimal_source impulse_source energy_source pose_source", check.text)
    | _each("clearance_source", check.text)
    | _each("cruise_speed_m_s recovery_length_m min_clearance_m", check.amount)
    | _each("heading_change_rad jerk_m_s3 localisation_jump_m", check.amount)
    | _each("schema error_code recoveries collisions odom_samples odom_dropped", check.count)
    | _each("duration_s deadline_s goal_distance_m remaining_m path_length_m", check.amount)
    | _each("optimal_length_m impulse_n_s push_n_s energy_wh mean_power_w", check.amount)
    | _each("spl soft_spl efficiency time_efficiency scan_fit", check.share)
    | _each("scored on_time simulated", check.flag)
    | _each("outcome ending", outcome_from)
    | _each("warnings warning_codes", check.listed(check.text))
    | _each("start goal end", check.point)
    | _each("via track optimal_path", check.points)
    | {
        "kind": Kind,
        "started_at": _moment,
        "lengths_m": lambda v: {
            check.text(k): check.amount(m) for k, m in check.mapping(v).items() if m is not None
        },
        "cost": lambda v: Bill(**checked(check.mapping(v), _BILL)),
        "extra": check.plain,
        "tags": lambda v: {check.text(k): check.text(tag) for k, tag in check.mapping(v).items()},
        "settings": _scoring_settings,
        "impacts": check.listed(lambda v: Impact(**checked(check.mapping(v), _IMPACT))),
        "events": check.listed(_event),
        "time_split_s": _time_split,
        "timeline": _timeline,
        "robot_setup": _robot_setup,
    }
)


def unknown_fields(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        return check.plain(fields)
    except ValueError as error:
        raise RecordError(f"its unknown fields {error}") from error


def run_from_dict(data: object) -> Run:
    """A run from its JSON fields, of which `id` and `outcome` are required."""
    if not isinstance(data, dict):
        raise RecordError("a run must be a JSON object")
    schema = checked({"schema": data.get("schema")}, RUN_CHECKS).get("schema", SCHEMA)
    if schema > SCHEMA:
        raise RecordError(f"schema {schema} is newer than this version reads; upgrade navmetrics")
    # Other tools' rows have no schema, and what is unknown in them is a mistake.
    known, later = split_later(data, RUN_CHECKS) if "schema" in data else (data, {})
    fields = checked(known, RUN_CHECKS)
    fields["later"] = unknown_fields(later)
    for required in ("id", "outcome"):
        if not fields.get(required):
            raise RecordError(f"a run needs an {required}")
    warnings = paired(fields.get("warnings", ()), fields.get("warning_codes", ()))
    return Run(**fields | as_fields(warnings))


def json_from_text(text: str | bytes, limit: int = MAX_RECORD_BYTES) -> Any:
    if len(text) > limit:
        raise RecordError(f"larger than {limit} bytes")
    try:
        return check.decoded(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except ValueError as error:
        raise RecordError(f"not JSON: {error}") from error


def run_from_json(text: str | bytes) -> Run:
    return run_from_dict(json_from_text(text))


def _to_json(value: Any) -> Any:
    if value is None or type(value) in (float, int, bool, str):
        return value
    if isinstance(value, tuple):
        return [_to_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _to_json(item) for key, item in value.items()}
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    if isinstance(value, Bill | Impact | Event):
        return {name: _to_json(getattr(value, name)) for name in value.__slots__}
    return str(value) if isinstance(value, str) else value


def run_to_dict(run: Run) -> dict[str, Any]:
    """The run's JSON fields."""
    record = {name: _to_json(getattr(run, name)) for name in RUN_FIELDS if name not in PLOT_FIELDS}
    record |= {name: list(map(list, getattr(run, name))) for name in _LINES}
    record["timeline"] = {name: list(column) for name, column in run.timeline.items()}
    return with_later(record, run.later) if run.later else record


def to_json(document: object) -> str:
    """Compact JSON. NaN is an error here, so that it never reaches a reader."""
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def run_to_json(run: Run) -> str:
    return to_json(run_to_dict(run))


def with_plots(run: Run, plots: str | bytes) -> Run:
    """The run with the fields that were stored apart from its record."""
    fields = json_from_text(plots, MAX_STORED_BYTES)
    if not isinstance(fields, dict):
        raise RecordError("its plots must be a JSON object")
    later = unknown_fields({key: value for key, value in fields.items() if key not in RUN_CHECKS})
    drawn = checked(fields, {name: RUN_CHECKS[name] for name in PLOT_FIELDS})
    return dataclasses.replace(run, **drawn, later={**run.later, **later})
