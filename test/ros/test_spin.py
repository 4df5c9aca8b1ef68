"""Stopping a node's loop."""

import subprocess
import sys

from support.graph import need_ros

# Before each line that the first signal's handler runs, a second signal arrives.
TWO_SIGNALS = """
import signal, sys
from navmetrics_ros.ros.spin import ros_session
def interrupt(*_):
    signal.raise_signal(signal.SIGINT)
    return interrupt
with ros_session() as stop:
    assert not stop.wait(0.01)
    sys.settrace(interrupt)
    signal.raise_signal(signal.SIGINT)
    sys.settrace(None)
    assert stop.wait(60)
"""


def test_a_second_signal_at_any_moment_does_not_hang_it():
    need_ros()
    assert subprocess.run([sys.executable, "-c", TWO_SIGNALS], timeout=30).returncode == 0
