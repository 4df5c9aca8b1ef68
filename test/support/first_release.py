"""The first release, taken from git's history, to write stores and to talk to."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support.needs import need

COMMIT = "2c1c39d"
ROOT = Path(__file__).resolve().parents[2]
# Runs of every kind, a map, an exclusion and a run that a dead node left open. No contact is
# light, because that release counted light contacts toward the itemised model's assistance.
_FILL = """
import sys, numpy
from dataclasses import replace
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.housekeeping import exclude_in_store
from navmetrics_ros.store.maps import save_map
from navmetrics_ros.store.sqlite import Store
from support.mixed_runs import mixed_runs
from support.runs import make_run

with Store(sys.argv[1], create=True) as store:
    runs = [
        replace(run, id=f"old-{run.id}", frame="map", start=(1.0, 1.0))
        for run in mixed_runs(int(sys.argv[2]), **{"cost.min_impulse_n_s": 0})
    ]
    store.save(runs)
    exclude_in_store(store, [runs[4].id], "pushed by hand")
    save_map(store, "r1", "a", OccupancyMap(numpy.zeros((50, 60), "int8"), 0.5, (-1.0, -1.0)))
    store.checkpoint("r1", [make_run("interrupted", id="left open")])
"""


class FirstRelease:
    def __init__(self, folder):
        self.folder = folder
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
        need(archive.returncode == 0, f"needs git's history, for the first release ({COMMIT})")
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
        paths = [folder, folder / "test", *filter(None, [os.environ.get("PYTHONPATH")])]
        self._path = os.pathsep.join(map(str, paths))

    def options(self):
        """For a process that is to import that release."""
        return {"cwd": self.folder, "env": os.environ | {"PYTHONPATH": self._path}}

    def python(self, *args, code=0):
        command = [sys.executable, *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, **self.options())
        assert done.returncode == code, done.stderr
        return done.stdout or done.stderr

    def __call__(self, *args, code=0):
        return self.python("-m", "navmetrics_ros", *args, code=code)

    def json(self, *args, code=0):
        return json.loads(self(*args, "--json", code=code))

    def fill(self, path, count=60):
        self.python("-c", _FILL, path, count)
        return path


def holds(new, old):
    """Whether a JSON document has all that another has, with numbers equal but for rounding."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    if isinstance(old, float):
        return new is not None and abs(new - old) <= 1e-9 * max(1, abs(old))
    return new == old
