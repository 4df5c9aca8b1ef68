"""A bag's messages a few thousand at a time, with the odometry among them read as a block."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.bags.storage import Message
from navmetrics_ros.core.pose.block import PoseBlock
from navmetrics_ros.inputs.odometry_block import read_odometry_block

MIN_STREAK = 4  # fewer poses are quicker one by one
_MIN_POSES = 64
_BATCH_BYTES = 2 << 20
_OVERHEAD_BYTES = 200  # of a message in memory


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


def batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    batch: list[Message] = []
    size = 0
    for message in messages:
        batch.append(message)
        size += len(message[2]) + _OVERHEAD_BYTES
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def odometry_in(batch: list[Message], topic: str, span_ns: range) -> Odometry | None:
    """None if a block would not pay, or unless all the times are in order and in `span_ns`."""
    is_pose = [message[1] == topic for message in batch]
    flags = np.frombuffer(bytes([False, *is_pose, False]), np.bool_)
    begins, ends = np.flatnonzero(flags[1:] != flags[:-1]).reshape(-1, 2).T
    counts = ends - begins
    long = counts >= MIN_STREAK
    if counts[long].sum() < max(_MIN_POSES, counts.sum() / 4):
        return None
    times_ns = [message[0] for message in batch]
    if not (span_ns.start <= times_ns[0] <= times_ns[-1] < span_ns.stop):
        return None
    if times_ns != sorted(times_ns):
        return None
    block = read_odometry_block([message[2] for message in compress(batch, is_pose)])
    if block is None:
        return None
    streaks = np.column_stack((begins, ends, ends - counts.cumsum()))[long].tolist()
    return Odometry(block, np.array(times_ns)[flags[1:-1]], list(map(Streak._make, streaks)))
