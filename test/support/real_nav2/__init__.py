"""Run an installed Nav2 against a kinematic robot in a small room. Written for Jazzy.

Importing this package needs no ROS, so a test can ask ``available()`` and skip::

    with Nav2Stack(tmp_path, namespace="robot1") as nav2:
        outcome = nav2.sender.to_pose(room.BEHIND_WALL).wait()
        assert outcome.status == "SUCCEEDED"
"""

from . import room
from .stack import Nav2Stack, available

__all__ = ["Nav2Stack", "available", "room"]
