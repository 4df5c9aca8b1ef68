"""`navmetrics score` beside `evo_traj bag2` on one bag of odometry, each as a whole process."""

import json
import math
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _process import verdict
from rosbags.rosbag2 import StoragePlugin, Writer

from support.bags import EPOCH_NS, TYPES, message

MESSAGES = 500_000
ODOMETRY, IMAGE = "nav_msgs/msg/Odometry", "sensor_msgs/msg/Image"
BIN = Path(sys.executable).parent


def write(path, count, storage, *, camera=False):
    """50 Hz, at 0.5 m/s round a circle. The camera's bytes are no image: decoding would fail."""
    frames = {"header": {"frame_id": "odom"}, "child_frame_id": "base_link"}
    pose = {"pose": {"pose": {"position": {"x": 1234.5}, "orientation": {"w": 1.0}}}}
    raw = bytearray(TYPES.serialize_cdr(message(ODOMETRY, frames | pose), ODOMETRY))
    at = raw.index(struct.pack("<d", 1234.5))
    with Writer(path, version=9, storage_plugin=storage) as writer:
        odom = writer.add_connection("/odom", ODOMETRY, typestore=TYPES)
        images = writer.add_connection("/camera", IMAGE, typestore=TYPES) if camera else None
        for index in range(count):
            time_ns = EPOCH_NS + index * 20_000_000
            struct.pack_into("<iI", raw, 4, *divmod(time_ns, 10**9))
            struct.pack_into("<2d", raw, at, 5 * math.cos(index / 500), 5 * math.sin(index / 500))
            writer.write(odom, time_ns, bytes(raw))
            if images and index % 250 == 0:
                writer.write(images, time_ns, b"\xff" * 300_000)
    return path


def timed(folder, *command):
    """Wall seconds, peak MB and the output of a command."""
    began_s = time.monotonic()
    env = {**os.environ, "HOME": folder, "MPLBACKEND": "agg"}  # evo writes settings there
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.monotonic() - began_s, usage.ru_maxrss / 1000, output


def score(folder, bag):
    seconds, size_mb, output = timed(folder, BIN / "navmetrics", "score", bag, "--json")
    (run,) = json.loads(output)["runs"]
    if abs(run["path_length_m"] / (run["odom_samples"] * 0.01) - 1) > 0.001:
        sys.exit(f"wrong length: {run['path_length_m']}")
    return seconds, size_mb


def main():
    for storage in (StoragePlugin.SQLITE3, StoragePlugin.MCAP):
        with tempfile.TemporaryDirectory() as folder:
            bag = write(Path(folder) / "bag", MESSAGES, storage)
            ours_s, ours_mb = score(folder, bag)
            evo_s, evo_mb, _ = timed(folder, BIN / "evo_traj", "bag2", bag, "/odom")
            print(f"{MESSAGES} poses in {storage.name}")
            print(f"  score {ours_s:.1f} s, {ours_mb:.0f} MB; evo {evo_s:.1f} s, {evo_mb:.0f} MB")
            verdict("times as fast", evo_s / ours_s, least=2)
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = score(folder, write(Path(folder) / "camera", MESSAGES, storage, camera=True))
        verdict("time with 600 MB of images over without", seconds / ours_s, most=1.5)
    with tempfile.TemporaryDirectory() as folder:
        _, size_mb = score(folder, write(Path(folder) / "long", 10 * MESSAGES, storage))
        verdict("memory at ten times the length", size_mb / ours_mb, most=1.1)


if __name__ == "__main__":
    main()
