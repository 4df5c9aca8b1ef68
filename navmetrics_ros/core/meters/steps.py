"""What a block of poses shows by itself, worked out for all of it at once."""

from bisect import bisect_left

import numpy as np

from navmetrics_ros.core.meters.noise import looks_at
from navmetrics_ros.core.observations import MAX_COORDINATE_M
from navmetrics_ros.core.pose.block import Flags, Floats, PoseBlock
from navmetrics_ros.core.run import Point

STRAY_M = 0.015
JUMP_SLACK_M = 0.05
_STEADY_S = 0.4  # under every limit at which poses count as sparse, or their topic as quiet
_LONGEST_M = 0.5  # a longer step may be a driver's restart
_FASTEST_M_S = 100.0


class Steps:
    """The step to each pose of a block from the one before, in lists that a loop reads quickly.

    A step is usual if both of its poses are sound, and it is short in time and in length. Any
    other is left to the meters' `feed`, which defines what happens for all of them.
    """

    def __init__(self, block: PoseBlock, node_s: Floats, max_speed_m_s: float) -> None:
        """`node_s` is when each pose arrived."""
        self.block, self.node_s = block, node_s
        self.stamp_s: list[float] = block.stamp_s.tolist()
        self.speed_m_s: list[float] = block.speed_m_s.tolist()
        with np.errstate(all="ignore"):
            self.places: list[complex] = (block.x + 1j * block.y).tolist()
            seconds, dx, dy = _changes(block.stamp_s), _changes(block.x), _changes(block.y)
            length_m, speed_m_s = np.hypot(dx, dy), (block.speed_m_s + _before(block.speed_m_s)) / 2
            self.seconds: list[float] = seconds.tolist()
            self.length_m: list[float] = length_m.tolist()
            self.mean_speed_m_s: list[float] = speed_m_s.tolist()
            usual = _are_usual(block, seconds, _changes(node_s), length_m)

            # A repeated pose is no step to the odometer, which looks past it to the ones before.
            moves = np.flatnonzero(length_m)
            usual[moves[:3]] = False  # what came before them is not in the block
            self._moves, self._dx, self._dy = moves.tolist(), dx[moves], dy[moves]
            a, b, c = ((_before(self._dx, by), _before(self._dy, by)) for by in (2, 1, 0))

            def spread(of_moves: Floats) -> list[float]:
                values = np.zeros(len(seconds))
                values[moves] = of_moves
                return values.tolist()

            swerve_m = np.hypot(c[0] - b[0], c[1] - b[1])
            swerves = (swerve_m > STRAY_M) & (length_m[moves] >= STRAY_M)
            slower_m_s = np.minimum(block.speed_m_s, _before(block.speed_m_s))
            reach_m = np.maximum(max_speed_m_s, 2 * slower_m_s) * seconds + 0.999 * JUMP_SLACK_M
            # The deadband below which the step may be a stray or a jump.
            self.doubt_m = spread(np.maximum(swerve_m * swerves, (length_m - reach_m)[moves]))
            # The step's length if it goes straight on from the last, or else 0.
            self.onward_m = spread(length_m[moves] * (c[0] * b[0] + c[1] * b[1] > 0))
            self.third_m, self.burst_m = map(spread, looks_at(a, b, c))
        self._unusual: list[int] = [*np.flatnonzero(~usual).tolist(), len(usual)]

    def usual_until(self, begin: int) -> int:
        """The first step from `begin` on that is not usual."""
        return self._unusual[bisect_left(self._unusual, begin)]

    def still_until(self, begin: int) -> int:
        """The first pose from `begin` on that is no repeat of the one before."""
        at = bisect_left(self._moves, begin)
        return self._moves[at] if at < len(self._moves) else len(self.places)

    def repeats(self, begin: int, end: int) -> int:
        """How many of these poses, counting back from the last, repeat the one before."""
        return end - max(begin, self._moves[bisect_left(self._moves, end) - 1] + 1)

    def last_moves(self, end: int) -> tuple[Point, Point] | None:
        """The two last steps before `end` that went anywhere, if the block holds them."""
        at, dx, dy = bisect_left(self._moves, end), self._dx.item, self._dy.item
        return ((dx(at - 2), dy(at - 2)), (dx(at - 1), dy(at - 1))) if at >= 3 else None


def _before(values: Floats, by: int = 1) -> Floats:
    """For each value the one that many places earlier, or NaN."""
    return np.concatenate((np.full(by, np.nan), values))[: len(values)]


def _changes(values: Floats) -> Floats:
    return values - _before(values)


def _are_usual(block: PoseBlock, seconds: Floats, waited_s: Floats, length_m: Floats) -> Flags:
    sound = (np.maximum(abs(block.x), abs(block.y)) < MAX_COORDINATE_M) & (block.stamp_s > 0)
    sound &= np.isfinite(block.yaw) & (block.speed_m_s < _FASTEST_M_S)
    usual: Flags = sound & (seconds > 0) & (seconds < _STEADY_S) & (length_m < _LONGEST_M)
    usual &= (waited_s >= 0) & (waited_s < _STEADY_S)
    usual[1:] &= sound[:-1]
    return usual
