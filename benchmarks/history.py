"""Summaries, groups, reports, exports and long jobs on a large store, beside the first release.

    python benchmarks/history.py [FOLDER]

It needs git's history and about 15 GB in FOLDER, by default the temporary one.
"""

import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from _process import verdict

from navmetrics_ros.core.run import Impact, Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.sqlite import Store
from support.first_release import FirstRelease
from support.runs import room

RUNS, COPIES, MINUTE = 100_000, 10, timedelta(minutes=1)
NAVMETRICS = "from navmetrics_ros.cli.main import main\nassert main() == 0"
CHOICES = (
    *("", "--where robot=robot-1", "--where outcome=aborted", "--where site=n"),
    *("--by outcome", "--by map", "--by robot", "--by site,floor"),
    "--by month --timezone Europe/Berlin",
)
TO_FORMAT_1 = """
DROP TRIGGER run_added; DROP TRIGGER run_edited; DROP TRIGGER run_deleted; DROP TABLE terms;
DROP TABLE shapes; DROP TABLE legs; DROP TABLE maps_by_id; DROP TABLE wanted_maps; DROP TABLE held;
PRAGMA user_version = 1"""


def fleet(count, **fields):
    """A run a minute until now, by twenty robots, each with a track of 100 to 300 points."""
    chance, now, map_id = random.Random(0), datetime.now(timezone.utc), room(800).id
    tracks = [
        tuple((x / 4, round(1 + row / 5 + chance.gauss(0, 0.1), 3)) for x in range(100 + row))
        for row in range(201)
    ]
    for number in range(count):
        track = chance.choice(tracks)
        ending = Outcome.ARRIVED if chance.random() < 0.9 else Outcome.ABORTED
        hits = (Impact(1, chance.choice(track), 0.4, chance.uniform(1, 200), "force"),)
        hits *= chance.random() < 0.05
        usual = {
            "id": uuid.UUID(int=chance.getrandbits(128)).hex,
            "robot": f"robot-{number % 20}",
            "started_at": now - (count - number) * MINUTE,
            "duration_s": chance.uniform(20, 55),
            "path_length_m": chance.uniform(49, 65),
            "lengths_m": {"map": 50.0},
            "recoveries": int(chance.expovariate(2)),
            "energy_wh": chance.uniform(1, 2) if chance.random() < 0.98 else None,
            **{"outcome": ending, "ending": ending, "collisions": len(hits), "impacts": hits},
            **{"frame": "map", "map_id": map_id, "start": track[0], "end": track[-1]},
            **{"track": track, "optimal_path": (track[0], track[-1])},
        }
        yield score(Run(**usual | fields))


def multiply(path):
    """Earlier copies of every run: saving a million one by one would take ten minutes."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("PRAGMA cache_size = -1000000; PRAGMA journal_mode = OFF")
        values = ", ".join(r[1] for r in db.execute("PRAGMA table_info(terms)") if r[1][0] == "v")
        for copy in range(1, COPIES):
            n, back_s = f"n + {copy * RUNS}", copy * 366 * 86400
            year = "substr(json_extract(record, '$.started_at'), 1, 4)"
            earlier = f"({year} - {copy}) || substr(json_extract(record, '$.started_at'), 5)"
            db.execute(
                f"INSERT INTO runs SELECT {n}, id || {copy}, change, revision, robot, label, job, "
                f"started_s - {back_s}, ended_s - {back_s}, scored, json_set(record, '$.id', "
                f"id || {copy}, '$.started_at', {earlier}), plots FROM runs WHERE n <= {RUNS}"
            )
            db.execute(
                f"INSERT OR REPLACE INTO terms SELECT shape, abs(random()) % 1000, {n}, robot, "
                f"label, started_s - {back_s}, map_id, {values} FROM terms WHERE n <= {RUNS}"
            )
    return values


def measured(code, *args, **options):
    """The CPU seconds and peak megabytes of some Python. The kernel's peak would start at ours."""
    peak = "[line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0]"
    script = f"import time\n{code}\nprint('\\n', time.process_time(), {peak})"
    output = subprocess.check_output([sys.executable, "-c", script, *map(str, args)], **options)
    cpu_s, peak_kb = map(float, output.split()[-2:])
    return cpu_s, peak_kb / 1000


def command(name, *args, **options):
    cpu_s, peak_mb = measured(NAVMETRICS, *args, **options)
    print(f"{name}: {cpu_s:.2f} s of CPU, {peak_mb:.0f} MB", flush=True)
    return cpu_s, peak_mb


def long_job(path):
    with Store(path, create=True) as store:
        times_s = []
        for run in fleet(1000, robot="r", job="round"):
            began_s = time.process_time()
            store.save([run])
            times_s.append(time.process_time() - began_s)
    early_s, late_s = statistics.median(times_s[1:51]), statistics.median(times_s[-50:])
    print(f"saving a run of a job: {early_s * 1e3:.1f} ms at first, {late_s * 1e3:.1f} ms at 1,000")
    verdict("the last over the first", late_s / early_s, most=1.3)


def tagged_store(path):
    """Two sites of two floors, and no tracks."""
    runs = (
        replace(run, tags={"site": "ns"[n % 2], "floor": str(n % 20 // 2 % 2 + 1)})
        for n, run in enumerate(fleet(RUNS, track=(), optimal_path=()))
    )
    with Store(path, create=True) as store:
        store.expect_many()
        for page in pages(runs, 5000):
            store.save(page)
    return path


def groups(path, size):
    for choice in CHOICES:
        command(f"summary {choice} of {size}", "summary", path, *choice.split())


def main(folder):
    groups(tagged := tagged_store(folder / "tagged.db"), "100,000")
    multiply(tagged)
    groups(tagged, "a million")
    tagged.unlink()
    long_job(folder / "job.db")
    path, old = folder / "runs.db", folder / "format1.db"
    with Store(path, create=True) as store:
        store.expect_many()
        for page in pages(fleet(RUNS), 5000):
            store.save(page, [room(800)])
    with closing(sqlite3.connect(shutil.copy(path, old))) as db:
        db.executescript(TO_FORMAT_1)
    (folder / "release").mkdir()
    first = FirstRelease(folder / "release").options()
    before_s, _ = command("summary of 100,000 by the first release", "summary", old, **first)
    now_s, _ = command("summary of 100,000", "summary", path)
    verdict("times as fast", before_s / now_s, least=10)
    command("summary of 100,000 in format 1", "summary", old)
    command("upgrading them", "prune", old, "--runs-before", "2000-01-01")
    day_s, _ = command("--since 1d of 100,000", "summary", path, "--since", "1d")
    writing = {"report": folder / "r.html", "export": folder / "r.jsonl"}
    peaks = {
        name: command(f"{name} of 100,000", name, path, "-o", out) for name, out in writing.items()
    }

    values = multiply(path)
    read = "import sqlite3, sys\nfor _ in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]): pass"
    bare_s, _ = measured(read, path, f"SELECT shape, block, {values} FROM terms")
    now_s, _ = command("summary of a million", "summary", path)
    verdict(f"over a bare read of the same columns ({bare_s:.2f} s)", now_s / bare_s, most=3)
    now_s, _ = command("--since 1d of a million", "summary", path, "--since", "1d")
    verdict("over the same day of 100,000", now_s / day_s, most=1.3)
    for name, out in writing.items():
        _, peak_mb = command(f"{name} of a million", name, path, "-o", out)
        verdict(f"MB ({peak_mb / peaks[name][1]:.2f} times that of 100,000)", peak_mb, most=400)
    verdict("the page, MB", writing["report"].stat().st_size / 1e6, most=10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as made:
        main(Path(made))
