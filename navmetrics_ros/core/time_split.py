"""Where a run's time went. The first three parts are measured; the rest follow from its lengths."""

from typing import Any

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings

MEASURED = ("recovery", "stopped", "turning")
PARTS = (*MEASURED, "ideal", "detour", "slow")
UNEXPLAINED = "unexplained"  # the duration less the parts that are known
_NOWHERE_M = 0.02


def progress_m(run: Run, optimal_m: float | None) -> float | None:
    """The optimal length less the shortest length left."""
    if optimal_m is None or run.remaining_m is None:
        return None
    return max(0.0, optimal_m - run.remaining_m)


def time_figures(
    run: Run, optimal_m: float | None, arrived: bool | None, rules: Settings
) -> dict[str, Any]:
    """The fields of a run that rest on its cruise speed. `arrived` is None where it is unscored."""
    speed_m_s = rules.robot.cruise_speed_m_s or run.cruise_speed_m_s
    if run.duration_s is None or not (run.time_split_s or speed_m_s):
        return {}
    gained_m = progress_m(run, optimal_m)
    if run.ending is None and run.arrived and gained_m is None:  # another tool tells no more
        gained_m = optimal_m
    ideal_s = gained_m / speed_m_s if speed_m_s and gained_m is not None else None
    efficiency = None if arrived is None or arrived else 0.0
    if arrived and ideal_s and (gained_m or 0.0) > _NOWHERE_M:  # else it began at its goal
        efficiency = ideal_s / max(run.duration_s, ideal_s)
    split = _split(run, run.duration_s, gained_m, speed_m_s) if run.time_split_s else None
    return {"cruise_speed_m_s": speed_m_s, "time_efficiency": efficiency, "time_split_s": split}


def _split(
    run: Run, duration_s: float, gained_m: float | None, speed_m_s: float | None
) -> dict[str, float | None]:
    """Each part takes what it can of the time that those before it have left."""
    measured = run.time_split_s or {}
    wanted = {name: measured.get(name) for name in PARTS} | dict.fromkeys(PARTS[3:])
    needed_s = None  # for the way that was driven
    if run.path_length_m is not None:
        driven_m = max(0.0, run.path_length_m - (run.recovery_length_m or 0.0))
        if driven_m < _NOWHERE_M and (gained_m is None or not speed_m_s):
            needed_s, wanted["ideal"], wanted["detour"] = 0.0, 0.0, 0.0
        elif speed_m_s:
            needed_s = driven_m / speed_m_s
            if gained_m is not None:
                ideal_s = min(needed_s, gained_m / speed_m_s)
                wanted |= {"ideal": ideal_s, "detour": needed_s - ideal_s}
    if needed_s is not None and wanted["stopped"] is not None:
        wanted["slow"] = max(0.0, duration_s - needed_s - sum(wanted[n] or 0.0 for n in MEASURED))
    split: dict[str, float | None] = {}
    left_s = duration_s
    for name, seconds in wanted.items():
        split[name] = None if seconds is None else round(min(seconds, left_s), 6)
        left_s = max(0.0, left_s - (split[name] or 0.0))
    return split | {UNEXPLAINED: round(left_s, 6) if left_s > 1e-5 else 0.0}
