import os
import random
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from navmetrics_ros import load_runs
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.store.buffered import BufferedStore
from navmetrics_ros.store.sqlite import Store, forwarding
from support.runs import make_run, room

# Each child does nothing but write, so nearly every kill lands inside a transaction.
WRITERS = """
    import os, sys, time, uuid
    sys.path.insert(0, sys.argv[2])
    from navmetrics_ros.core.settings import Settings
    from navmetrics_ros.store.buffered import BufferedStore
    from support.runs import make_run
    for _ in range(100):
        if (pid := os.fork()) == 0:
            keeper = BufferedStore(Settings().updated({"store.path": sys.argv[1]}), "r1")
            os.write(1, b"pid %d\\n" % os.getpid())
            while True:
                run = make_run(id=uuid.uuid4().hex)
                keeper.checkpoint([run])
                keeper.save([run])
                while not (saved := keeper.poll()):
                    time.sleep(0.001)
                for run in saved:
                    os.write(1, run.id.encode() + b"\\n")
        os.waitpid(pid, 0)
"""


def test_100_kills_in_the_middle_of_writing_lose_nothing_that_was_reported_saved(tmp_path):
    path, rng, saved, kills = tmp_path / "runs.db", random.Random(3), set(), 0
    command = [sys.executable, "-c", textwrap.dedent(WRITERS), path, Path(__file__).parents[1]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writers:
        for line in writers.stdout:
            if line.startswith("pid "):
                time.sleep(rng.uniform(0, 0.04))  # the random moment
                os.kill(int(line[4:]), signal.SIGKILL)
                kills += 1
            else:
                saved.add(line.strip())
    assert kills == 100
    assert saved and saved <= {run.id for run in load_runs(path)}
    with Store(path) as store:
        assert store.query("PRAGMA integrity_check") == [("ok",)]
        ((rows,),) = store.query("SELECT count(*) FROM runs")
        assert store.tally("r1", "default").count("success_rate") == rows


def test_the_first_run_of_a_killed_node_keeps_its_map(tmp_path):
    buffered = BufferedStore(Settings().updated({"store.path": str(tmp_path / "runs.db")}), "r1")
    for grid in (room(10), room(20)):
        buffered.checkpoint([make_run("interrupted", map_id=grid.id)], grid)
    buffered.close()
    with Store(buffered.path) as store:
        assert forwarding.map_ids(store) == [room(10).id]
