"""What a node must know of its store before it measures."""

import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.sqlite.file import LockedError
from navmetrics_ros.store.threaded import LOCK_WAIT_S

T = TypeVar("T")
_FULL_BYTES = 1 << 20


class Past(NamedTuple):
    """A robot's name, the start of its last run, and the ids of its last runs."""

    robot: str
    last_started_s: float = 0.0
    ids: tuple[str, ...] = ()


def check_store(path: Path) -> None:
    """Create the store if need be. Raises only what waiting cannot cure."""
    try:
        Store(path, create=True, upgrade=False, wait_s=LOCK_WAIT_S).close()
    except LockedError:
        pass
    except StoreError:
        if not _is_disk_at_fault(path):
            raise


def glance(path: Path, read: Callable[[Store], T]) -> T | None:
    """Read a store even through a lock. What that gives may be wrong, and is None if it fails."""
    try:
        with Store(path, wait_s=LOCK_WAIT_S) as store:
            return read(store)
    except LockedError:
        pass
    except StoreError:
        return None
    try:
        with Store(path, ignore_locks=True) as store:
            return read(store)
    except (StoreError, ValueError, TypeError):
        return None


def past_of(path: Path, name: str) -> Past:
    """`name` is the robot's, where the settings or the namespace give one."""

    def read(store: Store) -> Past:
        robot = name or store.meta("host") or socket.gethostname()
        left_open = store.left_open(robot)
        starts_s = [run.started_at.timestamp() for run in left_open if run.started_at]
        ids = (*store.last_ids(robot), *(run.id for run in left_open))
        return Past(robot, max([store.last_started_s(robot), *starts_s]), ids)

    return glance(path, read) or Past(name or socket.gethostname())


def is_blank(path: Path) -> bool:
    return not path.exists() or path.stat().st_size == 0


def _is_disk_at_fault(path: Path) -> bool:
    """A full or read-only disk passes. A wrong path or a foreign file does not."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    disk = os.statvfs(folder)
    full = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _FULL_BYTES
    return is_blank(path) and folder.is_dir() and (full or bool(disk.f_flag & os.ST_RDONLY))
