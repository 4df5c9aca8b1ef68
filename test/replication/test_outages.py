"""Twenty robots write while the database and their sync processes are killed."""

import random
import subprocess
import threading
from dataclasses import replace

from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.scoring import score
from navmetrics_ros.store.sources import load
from support.fleet import NAVMETRICS, eventually, fill, history

ROBOTS = [f"amr{number:02}" for number in range(20)]


def test_every_run_arrives_exactly_once(cli, postgres, url, tmp_path, rules):
    chance, written, stop = random.Random(4), {}, threading.Event()
    stores = {robot: fill(tmp_path / f"{robot}.db") for robot in ROBOTS}

    def write():
        own = random.Random(5)
        while not stop.wait(0.02):
            robot = own.choice(ROBOTS)
            runs = history(own.choices("AAXC", k=own.randint(1, 4)), robot)
            if earlier := [run for run in written.values() if run.robot == robot]:
                old = own.choice(earlier)
                runs.append(score(replace(old, ending=Outcome.ABORTED, duration_s=own.random())))
            fill(stores[robot], runs)
            written.update((run.id, run) for run in runs)

    def sync(robot):
        command = [*NAVMETRICS, "sync", stores[robot], url, "--interval", "0.25"]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def arrived():
        if not postgres.sql(url, "SELECT to_regclass('navmetrics.runs')")[0][0]:
            return 0
        return postgres.sql(url, "SELECT count(*) FROM navmetrics.runs")[0][0]

    def caught_mid_transaction(limit=200):
        busy = "SELECT FROM pg_stat_activity WHERE backend_xid IS NOT NULL"
        return any(postgres.sql(url, f"SELECT EXISTS ({busy})")[0][0] for _ in range(limit))

    processes = {robot: sync(robot) for robot in ROBOTS}
    writer = threading.Thread(target=write)
    writer.start()
    try:
        for turn in range(12):
            goal = arrived() + chance.randint(5, 60)
            eventually(lambda goal=goal: arrived() >= goal)
            eventually(caught_mid_transaction)
            victims = chance.sample(ROBOTS, 3)
            for robot in victims:
                processes[robot].kill()
            if turn % 3 == 1:
                postgres.kill()
                postgres.start()
            for robot in victims:
                assert processes[robot].wait() < 0
                processes[robot] = sync(robot)
        stop.set()
        writer.join()
        eventually(lambda: {run.id: run for run in load([url])} == written)
        assert all(process.poll() is None for process in processes.values())
    finally:
        stop.set()
        for process in processes.values():
            process.kill()
            process.wait()
    status = cli.json("sla", url, "--rules", rules("silent_after: 1h"))
    assert sum(robot["runs_received"] for robot in status["robots"]) == arrived() == len(written)
    assert len(status["robots"]) == 20
    assert not any(robot["runs_refused"] for robot in status["robots"])
