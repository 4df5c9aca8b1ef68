"""The odometry among a batch of messages, read as a block."""

from itertools import compress, repeat
from operator import eq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.bags.storage import MessageBatch
from navmetrics_ros.core.pose.block import PoseBlock
from navmetrics_ros.inputs.odometry_block import read_odometry_block

MIN_STREAK = 4  # fewer poses are quicker one by one
_MIN_POSES = 64


class Streak(NamedTuple):
    """Poses with no other message between them, as a slice of their batch."""

    begin: int
    end: int
    others: int  # other messages before them


class Odometry(NamedTuple):
    """A batch's poses, when each was received, and the streaks that are worth taking at once."""

    block: PoseBlock
    times_ns: NDArray[np.int64]
    streaks: list[Streak]


def odometry_in(batch: MessageBatch, topic: str, last_ns: int) -> Odometry | None:
    """None if a block would not pay, or unless the times rise from 0 to under `last_ns`."""
    is_pose = bytes(map(eq, batch.topics, repeat(topic)))
    flags = np.frombuffer(b"\0" + is_pose + b"\0", np.bool_)
    begins, ends = np.flatnonzero(flags[1:] != flags[:-1]).reshape(-1, 2).T
    counts, times_ns = ends - begins, batch.times_ns
    long = counts >= MIN_STREAK
    if counts[long].sum() < max(_MIN_POSES, counts.sum() / 4):
        return None
    if times_ns[0] < 0 or times_ns[-1] >= last_ns or times_ns != sorted(times_ns):
        return None
    if (block := read_odometry_block(list(compress(batch.raws, is_pose)))) is None:
        return None
    streaks = np.column_stack((begins, ends, ends - counts.cumsum()))[long].tolist()
    received_ns = np.array(times_ns, np.int64)[flags[1:-1]]
    return Odometry(block, received_ns, list(map(Streak._make, streaks)))
