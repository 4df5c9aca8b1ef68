"""A run as a later release might store it."""

import json

from navmetrics_ros.core.record import run_from_dict, run_to_dict
from navmetrics_ros.store.sqlite import Store

_PLOTS = ("track", "optimal_path", "timeline", "costmap")


def later_record(run):
    """With a new kind, new settings, and new fields at the top, inside others and in its plots."""
    record = run_to_dict(run) | {
        "kind": "dock_robot",
        "settings": {"cost.fee": 3.49, "cost.toll_per_km": 2e4, "reference.sources": ["lidar"]},
        "time_split_s": {"ideal": 20.0, "stopped": 8.0, "in_a_lift": 2.0},
        "floors": [1, 2],
        "track": [[0.0, 0.0], [1.0, 1.0]],
        "costmap": [[0.0, 0.3], [1.0, 0.4]],
        "mood": None,
    }
    cost = record["cost"]
    cost |= {"toll": 0.5, "total": cost["total"] + 0.5}
    cost["profit"] = cost["revenue"] - cost["total"]
    for impact in record["impacts"]:
        impact["zone"] = "left"
    return record


def plant(path, record):
    with Store(path, create=True) as store:
        store.save([run_from_dict(record)])
        texts = [
            {k: v for k, v in record.items() if (k in _PLOTS) is part} for part in (False, True)
        ]
        change = "UPDATE runs SET record = ?, plots = ? WHERE id = ?"
        store.query(change, *map(json.dumps, texts), record["id"])
