"""What other tools call the fields of a run. All names are as `field_name` spells them."""

from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import Any


def _with_units(stems: str, units: str) -> list[str]:
    return [f"{stem}_{unit}".strip("_") for stem in stems.split() for unit in units.split(" ")]


_SECONDS, _METRES = "s sec secs seconds", " m meters metres"  # a length needs no unit
_TIMES = (
    "duration time elapsed elapsed_time time_elapsed nav_time navigation_time travel_time "
    "total_time completion_time time_taken"
)
_DRIVEN = (
    "path_length trajectory_length traj_length actual_path_length traveled_distance "
    "travelled_distance distance_traveled distance_travelled"
)
_SHORTEST = (
    "optimal_length optimal_path_length optimal_distance shortest_path_length shortest_length "
    "shortest_distance geodesic_distance"
)
_NAMES = {
    "outcome": ["outcome", "result", "status"],
    "success": ["success", "succeeded", "successful", "is_success", "goal_reached", "reached_goal"],
    "collided": ["collided", "collision", "crashed"],
    "timed_out": ["timed_out", "timeout"],
    "reason": ["reason", "result_reason", "failure_reason", "termination_reason"],
    "duration_s": _with_units(_TIMES, _SECONDS),
    "path_length_m": _with_units(_DRIVEN, _METRES),
    "optimal_length_m": _with_units(_SHORTEST, _METRES),
    "goal_distance_m": _with_units("distance_to_goal final_distance_to_goal", _METRES),
    "soft_spl": ["softspl"],
    "collisions": ["collisions_count", "collision_count", "num_collisions", "contact_count"],
    "recoveries": ["number_of_recoveries", "num_recoveries", "recovery_count"],
    "impulse_n_s": ["total_impulse", "total_impulse_n_s"],
    "spoiled": ["food_spoiled"],
    "pedestrian_cost": ["injury_cost"],
    "scenario": ["episode_id", "world_idx"],
}
_USUAL = {name: field for field, names in _NAMES.items() for name in names}
# Elsewhere these may be a clock's time, milliseconds, or the distance to the goal.
_DOUBTFUL = dict.fromkeys(_with_units(_TIMES, " ms"), "duration_s") | dict.fromkeys(
    _with_units("distance total_distance length", _METRES), "path_length_m"
)
_COSTNAV_CSV = {"time": "duration_s", "distance": "path_length_m", "mech_power": "mean_power_w"}
FACTORS = {"mech_power": 1000.0}  # CostNav's is in kW


def usual_fields(names: Collection[str]) -> dict[str, str]:
    """The field of each of a table's columns that can mean only one."""
    known = dict(_USUAL)
    if "global_mission" in names:
        known |= _COSTNAV_CSV
    if "mission_number" in names:  # the answers of CostNav's get_mission_result
        known["elapsed_time"] = "duration_s"
    fields = {name: known[name] for name in names if name in known}
    # Only a failure has an SPL of 0. But a table of methods has means, which tell of no one run.
    episodes = "spl" in names and any(name in names for name in ("episode", "episode_id"))
    if episodes and {"outcome", "success"}.isdisjoint(fields.values()):
        fields["spl"] = "success"
    return fields


def implied_fields(row: Mapping[str, Any], guessed: Mapping[str, str]) -> dict[str, Any]:
    """What goes with the usual names. `guessed` has the column of each field that they gave."""
    fields = {}
    if "mean_power_w" in guessed:  # CostNav's
        fields["energy_source"] = "mechanical"
    if "scenario" in guessed and None not in (row.get("scenario"), row.get("scene_id")):
        # Habitat numbers the episodes of each scene from 0, and names a scene by its file.
        fields["scenario"] = f"{PurePath(str(row['scene_id'])).name}/{row['scenario']}"
    return fields


def likely_field(name: str) -> str | None:
    """The field that a column may hold, to suggest."""
    return _USUAL.get(name) or _DOUBTFUL.get(name)
