"""`explain` and `summary` on a large store whose runs have splits and events.

    python benchmarks/explain.py [FOLDER]

It needs about 3 GB in FOLDER, by default the temporary one.
"""

import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from _process import verdict
from history import RUNS, command, fleet, multiply

from navmetrics_ros.core.run import Event
from navmetrics_ros.core.scoring import score
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.sqlite import Store

KINDS = ("stop", "recovery", "detour", "slow", "turn", "near_miss")


def explained(runs):
    """An event a run on average: half at twenty bad places, half anywhere on 200 m by 100 m."""
    chance = random.Random(1)

    def anywhere():
        return chance.choice(KINDS), chance.uniform(0, 200), chance.uniform(0, 100)

    bad = [anywhere() for _ in range(20)]

    def event():
        kind, x, y = chance.choice(bad) if chance.random() < 0.5 else anywhere()
        position = round(chance.gauss(x, 0.2), 3), round(chance.gauss(y, 0.2), 3)
        lost_s = round(chance.uniform(1, 5), 2) * (kind != "near_miss")
        return Event(kind, 5.0, lost_s, position, lost_s, "the planner found no way through")

    for run in runs:
        events = tuple(event() for _ in range(chance.choice([0, 0, 1, 3])))
        split = {"recovery": 0.0, "stopped": 0.1, "turning": 0.0}
        for part, kind in zip(split, ("recovery", "stop", "turn"), strict=True):
            split[part] += sum(event.lost_s for event in events if event.kind == kind)
        names = ("min_clearance_m", "heading_change_rad", "jerk_m_s3", "localisation_jump_m")
        figures = {name: round(chance.random(), 3) for name in (*names, "scan_fit")}
        figures |= {"time_split_s": split, "cruise_speed_m_s": 3.0, "remaining_m": 0.2}
        yield score(replace(run, events=events, **figures))


def main(folder):
    times_s = {}
    for name, dress in (("without", iter), ("with", explained)):
        path = folder / f"{name}.db"
        with Store(path, create=True) as store:
            store.expect_many()
            for page in pages(dress(fleet(RUNS, track=(), optimal_path=())), 5000):
                store.save(page)
        times_s[name], _ = command(f"summary of 100,000 {name} these figures", "summary", path)
    verdict("with over without", times_s["with"] / times_s["without"], most=2)
    _, few_mb = command("explain of 100,000", "explain", path)
    multiply(path)
    command("summary of a million", "summary", path)
    command("explain of one run in a million", "explain", path, page[-1].id)
    _, many_mb = command("explain of a million", "explain", path)
    verdict("its memory over that of 100,000", many_mb / few_mb, most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as made:
        main(Path(made))
