"""Where tf puts the robot, and whether every reader of tf has that yet."""

import math
from collections.abc import Iterable

from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.core.observations import Transform
from navmetrics_ros.core.pose.tree import FrameTree, base_frames

_NEAR_M = _NEAR_RAD = 0.15
_SCAN_S = 0.5  # a costmap holds on to its last scan, placed as tf was then


class TfEstimate:
    """The localiser's estimate of a robot that is known to be at `truth` in `frame`."""

    def __init__(self, truth: ScenarioPose, frame: str, namespace: str = "") -> None:
        self._truth, self._frame = truth, frame
        self._bases = base_frames(namespace)
        self._tree = FrameTree()
        self._links: dict[str, Transform] = {}
        self._stamps_s: dict[str, float] = {}  # of the links that move
        self._agrees_from_s: float | None = None

    def add(self, links: Iterable[Transform], *, static: bool) -> None:
        for link in links:
            self._tree.add(link, static=static)
            self._links[link.child] = link
            if not static:
                self._stamps_s[link.child] = link.stamp_s
        error = self.error
        if error is None or error[0] > _NEAR_M or error[1] > _NEAR_RAD:
            self._agrees_from_s = None
        elif self._agrees_from_s is None:
            self._agrees_from_s = max(self._chain_stamps_s(), default=-math.inf)

    @property
    def error(self) -> tuple[float, float] | None:
        """In metres and radians. None while nothing links the frame to the robot."""
        base = self._base()
        if not (base and (found := self._tree.lookup(self._frame, base))):
            return None
        (x, y, yaw), truth = found.from_above(), self._truth
        return math.dist((x, y), truth[:2]), abs(math.remainder(yaw - truth.yaw, math.tau))

    @property
    def agrees(self) -> bool:
        return self._agrees_from_s is not None

    @property
    def in_force(self) -> bool:
        """AMCL dates its transform a second ahead. Until then, Nav2 looks up the old one."""
        return self._agrees_from_s is not None and self.now_s >= self._agrees_from_s + _SCAN_S

    @property
    def now_s(self) -> float:
        """The latest time that the robot can be looked up at."""
        return min(self._chain_stamps_s(), default=math.inf)

    def _base(self) -> str | None:
        named = [base for base in self._bases if base in self._tree]
        on_odom = [child for child, link in self._links.items() if link.parent.endswith("odom")]
        return named[0] if named else on_odom[0] if len(on_odom) == 1 else None

    def _chain_stamps_s(self) -> list[float]:
        base, tree = self._base() or "", self._tree
        return [
            stamp_s
            for child, stamp_s in self._stamps_s.items()
            if (child == base or tree.is_below(base, child))
            and child != self._frame
            and not tree.is_below(self._frame, child)
        ]
