"""Runs to draw, and ways to read the pages that show them."""

import numpy as np

from navmetrics_ros.reference.grid import OccupancyMap
from support.explained import event, explained_run

ROOM = OccupancyMap(np.pad(np.zeros((98, 118), np.int8), 1, constant_values=100), 0.1, (-1, -5))


def held_run(*more_events, **fields):
    """East for 8 m at 0.5 m/s, held there for 4 s, then 4 m north at 0.4 m/s. It takes 30 s."""
    defaults = {
        **{"start": (0.0, 0.0), "goal": (8.0, 4.0), "end": (8.0, 4.0), "map_id": ROOM.id},
        "track": (*((x / 2, 0.0) for x in range(17)), *((8.0, y / 2) for y in range(1, 9))),
        "optimal_path": ((0.0, 0.0), (7.0, 0.5), (8.0, 4.0)),
        "timeline": {
            "time_s": (0.0, 15.9, 16.0, 20.0, 20.1, 30.0),
            "x": (0.0, 7.95, 8.0, 8.0, 8.0, 8.0),
            "y": (0.0, 0.0, 0.0, 0.0, 0.04, 4.0),
            "yaw": (0.0, 0.0, 0.0, 1.57, 1.57, 1.57),
            "speed_m_s": (0.5, 0.5, 0.0, 0.0, 0.38, 0.38),
            "clearance_m": (0.9, 0.9, 0.4, 0.4, 0.4, 0.4),
        },
    }
    stop = event("stop", (8.0, 0.0), 4.0, "held or stuck", start_s=16.0)
    return explained_run(stop, *more_events, **defaults | fields)


def column(page, name):
    """The visible cells of a column of the report's table of runs."""
    return page.locator(f'#run-table td[data-name="{name}"]').all_inner_texts()


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
