"""Placing runs in time when robots' clocks are wrong."""

import time
from functools import cache
from pathlib import Path

from navmetrics_ros.core.run import Run

# Clocks that differ by less are taken to agree.
SLACK_S = 60.0
# Two readings of one clock can differ by this much, as each takes time to arrive.
JITTER_S = 2.0
# No heartbeat was kept before 2024, so a clock that reads less was never set.
EARLIEST_S = 1704067200.0


@cache
def _boot_id() -> str:
    path = Path("/proc/sys/kernel/random/boot_id")
    return path.read_text(encoding="ascii").strip() if path.exists() else ""


def boot() -> tuple[str, float]:
    """This boot's id, and its start by the wall clock, which moves only when that clock is set."""
    if not _boot_id():
        return "", 0.0
    return _boot_id(), time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def ended_s(run: Run, now_s: float) -> float:
    """When a run ended: never later than now, and now if it has no date."""
    if run.started_at is None:
        return now_s
    return min(now_s, run.started_at.timestamp() + (run.duration_s or 0.0))


def translated(moment_s: float, *, theirs_s: float, ours_s: float) -> float:
    """A moment on another computer's clock, on ours, given what both clocks read now."""
    if moment_s > theirs_s + SLACK_S:  # from before a boot that lost the time, so likely right
        return min(moment_s, ours_s)
    return min(moment_s + ours_s - theirs_s, ours_s)
