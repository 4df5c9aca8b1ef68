"""What a test does when a server, a browser, a Python package or ROS is missing."""

import os
from importlib.util import find_spec

import pytest


def need(present, reason):
    """Skip with the reason on a user's machine; in our CI, where all is installed, fail.

    The plain `CI` would not do: it is set where others run `colcon test` on their workspace too.
    """
    if present:
        return
    if os.environ.get("NAVMETRICS_STRICT"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def need_bags():
    """The libraries that read bags, and the one that the tests write them with."""
    missing = [name for name in ("rosbags", "zstandard", "lz4", "mcap") if not find_spec(name)]
    need(not missing, f"needs Python packages that rosdep does not install: {', '.join(missing)}")


def need_pandas():
    need(find_spec("pandas"), "needs pandas, which rosdep does not install")
