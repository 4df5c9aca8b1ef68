"""What a test does when a server, a browser or ROS is missing."""

import os

import pytest


def need(present, reason):
    """Skip with the reason on a user's machine; in CI, where all is installed, fail."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
