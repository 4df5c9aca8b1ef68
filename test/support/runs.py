"""Scored runs for tests."""

import itertools
from datetime import datetime, timedelta, timezone

import numpy as np

from navmetrics_ros.core.run import Impact, Kind, Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.reference.grid import OccupancyMap

EPOCH = datetime(2026, 3, 1, tzinfo=timezone.utc)
RUNNING_PRICES = {
    "cost.hardware": 10000,
    "cost.life_hours": 5000,
    "cost.upkeep_per_hour": 3,
    "cost.battery_per_kwh": 0.5,
    "cost.rescue": 8,
}
_numbers = itertools.count()


def make_run(ending="arrived", *, impulse=None, optimal=10.0, **fields):
    """A 30 s run of 10 m and 0.5 Wh, a minute after the last one. `impulse` adds a hit."""
    number = next(_numbers)
    hits = () if impulse is None else (Impact(1.0, (1.0, 0.0), 0.5, impulse, "force"),)
    defaults = {
        "id": f"run-{number}",
        "robot": "r1",
        "label": "default",
        "kind": Kind.TO_POSE,
        "started_at": EPOCH + timedelta(minutes=number),
        "duration_s": 30.0,
        "path_length_m": 10.0,
        "lengths_m": {} if optimal is None else {"map": optimal},
        "collisions": len(hits),
        "impacts": hits,
        "energy_wh": 0.5,
        "energy_source": "battery",
        "simulated": False,
    }
    return score(Run(outcome=Outcome(ending), ending=Outcome(ending), **defaults | fields))


def room(side=100):
    """An empty map."""
    return OccupancyMap(np.zeros((side, side), np.int8), 0.1, (0.0, 0.0))


def priced_run(ending="arrived", **fields):
    """A tenth of an hour and of a kWh: energy 0.02, depreciation 0.2, upkeep 0.3, battery 0.05."""
    defaults = {"duration_s": 360.0, "energy_wh": 100.0, "settings": RUNNING_PRICES}
    return make_run(ending, **defaults | fields)
