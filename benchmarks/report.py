"""The report and the comparison on 100,000 runs, in CPU time beside one summary of them.

python benchmarks/report.py
"""

import random
import sys
import tempfile
import time
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path

from navmetrics_ros.analysis.compare.comparison import compare
from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.run import Impact, Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.report import write_report

RUNS = 100_000
MAX_MB, MAX_SUMMARIES = 10, 20


def fleet() -> list[Run]:
    chance, first = random.Random(0), datetime(2026, 1, 1, tzinfo=timezone.utc)
    tracks = [
        tuple((x / 4, row / 5 + chance.gauss(0, 0.1)) for x in range(200)) for row in range(200)
    ]
    runs = []
    for number in range(RUNS):
        track = chance.choice(tracks)
        ending = Outcome.ARRIVED if chance.random() < 0.9 else Outcome.ABORTED
        hits = (Impact(1, chance.choice(track), 0.4, 9, "force"),) * (chance.random() < 0.05)
        run = Run(
            id=uuid.UUID(int=chance.getrandbits(128)).hex,
            robot=f"robot-{number % 20}",
            scenario=f"s{number // 2}",
            outcome=ending,
            ending=ending,
            started_at=first + timedelta(minutes=number),
            duration_s=chance.uniform(60, 120),
            frame="map",
            path_length_m=chance.uniform(50, 65),
            lengths_m={"map": 50.0},
            collisions=len(hits),
            impacts=hits,
            energy_wh=chance.uniform(1, 2),
            track=track,
            optimal_path=(track[0], track[-1]),
        )
        runs.append(score(run))
    return runs


def cpu_s(function, *args) -> float:
    start = time.process_time()
    function(*args)
    return time.process_time() - start


def main() -> int:
    runs = fleet()
    unit_s = cpu_s(summarise, runs)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        times_s = {"report": cpu_s(write_report, runs, page)}
        size_mb = page.stat().st_size / 1e6
    times_s["compare"] = cpu_s(compare, runs[::2], runs[1::2])
    print(f"{RUNS:,} runs: summary {unit_s:.1f} s, page {size_mb:.1f} MB")
    for name, seconds in times_s.items():
        print(f"{name}: {seconds:.1f} s, {seconds / unit_s:.1f} times the summary")
    return int(size_mb >= MAX_MB or max(times_s.values()) > MAX_SUMMARIES * unit_s)


if __name__ == "__main__":
    sys.exit(main())
