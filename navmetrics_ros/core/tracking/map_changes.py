"""What a new map means for the runs under way: it has grown, or it is another one."""

import math

from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.observations import Map
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.tracking.open_run import SET_OFF_M
from navmetrics_ros.core.tracking.tracker import RunTracker

_SLAM_GAP_S, _SLAM_MAPS = 15.0, 3  # this many in a row, no farther apart, come from SLAM
_WITH_THE_GOAL_S = 2.0  # a large map that was sent before a goal may arrive after it


class MapChanges:
    """Takes every map. It decodes one only to compare it, while a run is open."""

    def __init__(self, motion: Motion, locator: Locator, runs: RunTracker) -> None:
        self._motion, self._locator, self._runs = motion, locator, runs
        self._last: Map | None = None
        self._last_node_s = -math.inf
        self._in_a_row = 0

    def feed(self, new: Map) -> None:
        node_s, old = self._motion.node_s, self._last
        self._in_a_row = self._in_a_row + 1 if node_s - self._last_node_s <= _SLAM_GAP_S else 1
        self._last, self._last_node_s = new, node_s
        self._locator.use_map(new)
        if old is None:
            return
        runs, slam = self._runs.with_goals(), self._in_a_row >= _SLAM_MAPS
        self._runs.new_map_node_s = node_s
        driven_m = self._motion.odometer.length_m()
        for run in runs:
            young = node_s - run.opened_node_s < _WITH_THE_GOAL_S
            starting = young or driven_m - run.begin.path_m < SET_OFF_M
            if slam and not young:
                continue
            before, after = old.grid(), new.grid()
            if not (before and after) or before.id == after.id:
                continue
            if starting:
                run.lengths.use_new_map()
                continue
            run.map_changed = True
            if not after.shows_the_place_of(before):
                run.map_replaced = True
                run.lengths.keep_old_map()
