"""`navmetrics score` beside `evo_traj bag2` on the same bags, each as a whole process."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from _process import verdict
from rosbags.rosbag2 import StoragePlugin

from support import patrol
from support.patrol import Patrol

POSES = 500_000
REPEATS = 2
BIN = Path(sys.executable).parent
EVO = shutil.which("evo_traj", path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
TOPICS = patrol.TOPICS | {"/camera": "sensor_msgs/msg/Image"}


class Case(NamedTuple):
    """A bag, and how many times as fast as evo it should be scored."""

    robot: Patrol
    least: float | None
    others: dict | None = None
    storage: StoragePlugin = StoragePlugin.MCAP
    poses: int = POSES


NOISY = Patrol(rate_hz=50, noise_m=0.002)
GOALS = {"goals": True, "battery": 50}
CASES = {
    "50 Hz, 2 mm of noise": Case(NOISY, 4),
    "the same in db3": Case(NOISY, 4, storage=StoragePlugin.SQLITE3),
    "20 Hz, 1 cm of noise": Case(Patrol(rate_hz=20, noise_m=0.01), 4),
    "200 Hz, 1 cm of noise": Case(Patrol(rate_hz=200, noise_m=0.01), 4),
    "50 Hz, 2 mm, 250 goals and a battery": Case(NOISY, 4, GOALS),
    # evo reads only the odometry, which is under a third of these messages.
    "the same with tf and feedback at each pose": Case(
        NOISY, None, GOALS | {"tf": 1, "localiser": 5, "feedback": 1}, poses=POSES // 5
    ),
}


def with_camera(messages):
    """The camera's bytes are no image: decoding would fail."""
    for index, message in enumerate(messages):
        yield message
        if index % 250 == 0:
            yield message[0], "/camera", b"\xff" * 300_000


def write(folder, case, *, camera=False):
    shutil.rmtree(bag := Path(folder) / "bag", ignore_errors=True)
    messages = patrol.messages(case.robot.samples(case.poses), **case.others or {})
    return patrol.write(bag, with_camera(messages) if camera else messages, case.storage, TOPICS)


def timed(folder, *command):
    """CPU seconds, peak MB and the output of a command."""
    # evo writes settings to HOME. Both keep their bytecode, as any installed package does.
    env = {"HOME": folder, "PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
    env = {**os.environ, **env, "MPLBACKEND": "agg"}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output


def score(folder, bag, case):
    seconds, size_mb, output = timed(folder, BIN / "navmetrics", "score", bag, "--json")
    length_m = sum(run["path_length_m"] for run in json.loads(output)["runs"])
    if abs(length_m / case.robot.length_m(case.poses) - 1) > 0.03:
        sys.exit(f"wrong length: {length_m}")
    return seconds, size_mb


def evo(folder, bag):
    return timed(folder, EVO, "bag2", bag, "/odom")[:2]


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, case in CASES.items():
            bag = write(folder, case)
            pairs = [(score(folder, bag, case), evo(folder, bag)) for _ in range(REPEATS)]
            (ours_s, ours_mb), (evo_s, evo_mb) = map(min, zip(*pairs, strict=True))
            print(f"{case.poses} poses: {name}")
            print(f"  score {ours_s:.1f} s, {ours_mb:.0f} MB; evo {evo_s:.1f} s, {evo_mb:.0f} MB")
            if case.least:
                verdict("times as fast", evo_s / ours_s, least=case.least)
            else:
                print(f"  times as fast: {evo_s / ours_s:.3g}")
        case = Case(NOISY, None)
        bag = write(folder, case)
        plain_s, plain_mb = min(score(folder, bag, case) for _ in range(REPEATS))
        bag = write(folder, case, camera=True)
        seconds, _ = min(score(folder, bag, case) for _ in range(REPEATS))
        verdict("time with 600 MB of images over without", seconds / plain_s, most=1.5)
        case = case._replace(poses=10 * POSES)
        _, size_mb = score(folder, write(folder, case), case)
        verdict("memory at ten times the length", size_mb / plain_mb, most=1.1)


if __name__ == "__main__":
    main()
