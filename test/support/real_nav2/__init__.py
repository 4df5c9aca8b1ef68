"""Run an installed Nav2 against a kinematic robot in a small room. Written for Jazzy.

Importing this package needs no ROS, so a test can ask ``available()`` and skip::

    with Nav2Stack(tmp_path, namespace="robot1") as nav2:
        outcome = nav2.sender.to_pose(room.BEHIND_WALL).wait()
        assert outcome.status == "SUCCEEDED"
"""

from support.graph import until

from . import room
from .stack import Nav2Stack, available

__all__ = ["Nav2Stack", "available", "room", "settled"]


def settled(listener, goal):
    """The goal's record, once every source has answered."""

    def record():
        run = next((run for run in listener.runs if run["id"] == goal.id.hex()), None)
        return run and "length_pending" not in run["warning_codes"] and run

    return until(record, lambda: f"goal {goal.id.hex()} in {listener.runs}")
