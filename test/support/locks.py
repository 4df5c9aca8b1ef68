"""Real SQLite locks on a store, held by another process."""

import subprocess
import sys
from contextlib import contextmanager

LOCKS = {
    "read": "BEGIN; SELECT count(*) FROM sqlite_master",
    "write": "BEGIN IMMEDIATE",
    "exclusive": "BEGIN EXCLUSIVE",
}
_HOLD = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=30, isolation_level=None)
db.executescript(sys.argv[2])
print("held", flush=True)
sys.stdin.read()
"""


@contextmanager
def locked(path, kind):
    """One of LOCKS, or with None no lock."""
    command = [sys.executable, "-c", _HOLD, path, LOCKS[kind] if kind else ""]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        yield
