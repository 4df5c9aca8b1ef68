"""Find the stand-in interface packages that ``build_interfaces.py`` installs.

They live in a prefix of their own, so a test chooses for each child process whether it sees
``nav2_msgs``, ``tf2_msgs`` and ``ros_gz_interfaces`` or has to do without them.
"""

import importlib.util
import os
import sys
from pathlib import Path

PREFIX = Path(sys.prefix) / "standins"
SITE_PACKAGES = PREFIX / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
STAMP = PREFIX / "fingerprint"  # Written last, so a broken build does not count as built.


def real_nav2_msgs() -> bool:
    """Return whether this process imports ``nav2_msgs`` from somewhere other than the stand-ins."""
    spec = importlib.util.find_spec("nav2_msgs")
    if spec is None or spec.origin is None:  # A bare folder of that name has no origin.
        return False
    return not Path(spec.origin).resolve().is_relative_to(PREFIX.resolve())


def available() -> bool:
    """Return whether a child process given ``environment()`` can import ``nav2_msgs``."""
    return real_nav2_msgs() or STAMP.is_file()


def environment() -> dict[str, str]:
    """Return the variables to lay over ``os.environ`` so that a child imports the stand-ins.

    The result is empty where the real ``nav2_msgs`` is importable: it must not be shadowed.
    """
    if real_nav2_msgs():
        return {}
    return {
        "PYTHONPATH": _prepend(SITE_PACKAGES, os.environ.get("PYTHONPATH")),
        "LD_LIBRARY_PATH": _prepend(PREFIX / "lib", os.environ.get("LD_LIBRARY_PATH")),
        "AMENT_PREFIX_PATH": _prepend(PREFIX, os.environ.get("AMENT_PREFIX_PATH") or sys.prefix),
    }


def _prepend(path: Path, rest: str | None) -> str:
    return f"{path}{os.pathsep}{rest}" if rest else str(path)
