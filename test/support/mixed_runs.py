"""Seeded runs of every kind, with every measurement sometimes unknown."""

import random

from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Impact
from support.runs import make_run

ENDINGS = ["arrived"] * 8 + ["aborted", "canceled", "preempted", "interrupted", "no_goal"]


def mixed_runs(count, seed=1, **settings):
    rng = random.Random(seed)

    def sometimes(value):
        return None if rng.random() < 0.15 else value

    def hit():
        name = rng.choice(["person_1::link::collision", "bollard::link", "wall"])
        return Impact(1.0, (1.0, 2.0), 0.5, rng.uniform(1, 300), "force", other=name)

    def one(number):
        impacts = tuple(hit() for _ in range(rng.choice([0, 0, 0, 1, 2])))
        length = rng.uniform(1, 20)
        return make_run(
            rng.choice(ENDINGS),
            label=rng.choice(["a", "b"]),
            job=f"job{number // 3}" if number % 9 < 3 else None,
            duration_s=rng.uniform(5, 100),
            path_length_m=length * rng.uniform(1, 2),
            lengths_m=sometimes({"map": length, "straight": length * 0.8}) or {},
            recoveries=sometimes(number % 4),
            impacts=impacts,
            collisions=len(impacts) or sometimes(0),
            energy_wh=sometimes(rng.uniform(0.1, 2)),
            track=((0.0, 0.0), (length, 0.0)),
            extra={"spoiled": rng.random() < 0.1},
            settings={"robot.mass_kg": 50, "cost.fee": rng.choice([2, 5]), **settings},
        )

    return settle_jobs(one(number) for number in range(count))
