"""Input past a limit is refused in one line, without being read into memory."""

import resource
import struct
import subprocess
import sys

import pytest

from navmetrics_ros.bags.mcap import MAGIC

CAP_BYTES = 700 << 20
HUGE_BYTES = 3 << 30


def sparse(path, head):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(HUGE_BYTES)
    return path


def huge_map(folder):
    sparse(folder / "map.pgm", b"P5\n50000 50000\n255\n")
    (folder / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return ["shortest", folder / "map.yaml", "--radius", 0.2, "--from", 1, 1, "--to", 2, 2]


def chunk(size, unpacked):
    return MAGIC + struct.pack("<BQQQQII4sQ", 6, size, 0, 0, unpacked, 0, 4, b"zstd", 0)


CASES = {
    "map": huge_map,
    "settings": lambda folder: ["summary", "--config", sparse(folder / "a.yaml", b"label: a\n")],
    "csv": lambda folder: ["summary", sparse(folder / "a.csv", b"outcome\narrived\n")],
    "json lines": lambda folder: ["summary", sparse(folder / "a.jsonl", b'{"outcome":')],
    "mcap record": lambda folder: ["score", sparse(folder / "a.mcap", chunk(2 << 30, 9))],
    "mcap chunk": lambda folder: ["score", sparse(folder / "a.mcap", chunk(44, 1 << 40))],
}


@pytest.mark.parametrize("case", CASES)
def test_refused_under_a_memory_cap(tmp_path, case):
    result = subprocess.run(
        [sys.executable, "-m", "navmetrics_ros", *map(str, CASES[case](tmp_path))],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert any(word in line for word in ("limit", "larger", "over")), line
