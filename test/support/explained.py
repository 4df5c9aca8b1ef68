"""Runs with a time split and events, whose figures are known by arithmetic."""

from navmetrics_ros.analysis.explain.overview import overviews_of
from navmetrics_ros.core.groups import UNGROUPED
from navmetrics_ros.core.run import Event
from support.runs import make_run

# A second of such a run draws 1 Wh, at 0.20 a kWh.
PRICE_OF_A_SECOND = 0.0002


def event(kind, position=(1.0, 2.0), lost_s=0.0, detail="", *, start_s=1.0, **fields):
    return Event(kind, start_s, lost_s or 0.0, position, lost_s, detail, **fields)


def explained_run(*events, ending="arrived", stopped=4.0, recovery=0.0, **fields):
    """12 m for an optimal 10 at 0.5 m/s: 20 s ideal, 4 s of detour, 1 s turning and 1 s slow."""
    duration_s = 26.0 + stopped + (recovery or 0.0)
    defaults = {
        "duration_s": duration_s,
        "energy_wh": duration_s,
        "path_length_m": 12.0,
        "remaining_m": 0.0,
        "cruise_speed_m_s": 0.5,
        "time_split_s": {"recovery": recovery, "stopped": stopped, "turning": 1.0},
        "recovery_length_m": 0.0,
        "min_clearance_m": 0.4,
        "clearance_source": "scan",
        "heading_change_rad": 3.0,
        "jerk_m_s3": 0.5,
        "localisation_jump_m": 0.02,
        "scan_fit": 0.9,
        "frame": "map",
        "map_id": "hall",
        "events": events,
        "timeline": {"time_s": (0.0, 1.0), "x": (0.0, 0.5), "clearance_m": (None, 0.4)},
    }
    return make_run(ending, **defaults | fields)


def overview_of(runs):
    return overviews_of(runs, UNGROUPED)[0]
