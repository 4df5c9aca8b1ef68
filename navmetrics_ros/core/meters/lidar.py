"""Clearance from the robot's edge, and the scan's fit to the map."""

import cmath
import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from navmetrics_ros.core import walls
from navmetrics_ros.core.causes.account import Account
from navmetrics_ros.core.filters import Signal
from navmetrics_ros.core.geometry import compose
from navmetrics_ros.core.meters.beams import NOTHING_M, Beams, Body, Nearest
from navmetrics_ros.core.meters.meter import LoggedSpan, MeasuredRun, Meter, Span
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.meters.past_pose import MOST_LAG_S, pose_at
from navmetrics_ros.core.meters.scan_fit import MOST_RANGE_M, ScanFitter
from navmetrics_ros.core.meters.series import TimeSeries, least_of_each
from navmetrics_ros.core.observations import Pose, Scan
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.pose.rigid import Rigid
from navmetrics_ros.core.robot.footprint import Footprint
from navmetrics_ros.core.robot.setup import RobotSetup
from navmetrics_ros.core.settings import Settings

_FRESH_S = 1.0
_FIT_EVERY_S = 0.23
_MOST_WAITING = 300


class LidarMeter(Meter):
    """Takes the scans of one planar lidar, mounted anywhere and any way up.

    `unplaced` is the frame of scans that no transform links to the base.
    """

    def __init__(self, settings: Settings, motion: Motion, locator: Locator) -> None:
        super().__init__(settings, motion, locator)
        self.unplaced: str | None = None
        self._ranges = TimeSeries(2, motion.claims, least_of_each)
        self._fits, self._unmapped = TimeSeries(3, motion.claims), TimeSeries(3, motion.claims)
        self._body, self._fitter = Body(), ScanFitter()
        self._layout: object = None
        self._beams: Beams | None = None
        self._beyond_m: Signal = np.empty(0)
        self._waiting: deque[tuple[float, Scan, Beams]] = deque(maxlen=_MOST_WAITING)
        self._nearest, self._noted_s, self._heard_s = Nearest(), -math.inf, -math.inf
        self._latest: tuple[float, float | None] = (-math.inf, None)
        self._fit_due_s = -math.inf
        self._lost = False
        self._footprint = Footprint(settings.robot.radius_m)
        self._resized: deque[tuple[float, Footprint]] = deque(maxlen=20)

    def use_setup(self, setup: RobotSetup) -> None:
        if setup.footprint != self._footprint:
            if not setup.footprint.resembles(self._footprint):
                self._resized.append((self._noted_s, setup.footprint))
            self._footprint, self._layout = setup.footprint, None

    def takes(self) -> dict[type, Any]:
        return {Scan: self._on_scan}

    def open(self, run: MeasuredRun) -> Span:
        return LoggedSpan(self.motion, run, self._describe)

    def live(self) -> Mapping[str, float | None]:
        heard_s, clearance_m = self._latest
        if self.motion.node_s - heard_s < _FRESH_S:
            return {"clearance_m": clearance_m}
        locator = self.locator
        grid, pose = self._grid(), locator.pose
        if not (grid and pose and (by := locator.correction())) or self._lost:
            return {"clearance_m": None}
        x, y, yaw = compose(by, pose[1:4])
        places, yaws = np.array([complex(x, y)]), np.array([yaw])
        edge_m = walls.clearances(grid, places, yaws, self._footprint)[0].item()
        return {"clearance_m": edge_m if edge_m < math.inf else None}

    def _grid(self) -> Any:
        found = self.locator.map_in(self.locator.map_frame)
        return found.grid() if found else None

    def _on_scan(self, scan: Scan) -> None:
        motion, pose = self.motion, self.locator.pose
        if pose is None or motion.overdue_s or len(scan.ranges) < 3:
            return
        self._heard_s = motion.now_s
        layout = (scan[1:6], len(scan.ranges), pose.child_frame, self.locator.tree.shape)
        changed = layout != self._layout
        if changed:
            mount = self._mount(scan.frame, pose)
            self._layout = layout
            self.unplaced = None if mount else scan.frame or "a frame with no name"
            self._beams = mount and Beams(scan, mount, self._footprint)
        if (beams := self._beams) is None:
            return
        lag_s = pose.stamp_s - scan.stamp_s
        now_s = self._heard_s - (lag_s if 0 < lag_s < MOST_LAG_S else 0.0)
        with np.errstate(invalid="ignore"):  # ranges may be NaN
            if self._body.look(scan, beams, motion.odometer.summed_m, pose.yaw) or changed:
                self._beyond_m = self._beyond(beams)
                self._catch_up()
            ends = beams.ends(scan.ranges, self._beyond_m)
        if self._body.unsure:
            if motion.moving or not self._waiting or now_s - self._waiting[-1][0] > _FRESH_S / 2:
                self._waiting.append((now_s, scan, beams))
            self._latest = (motion.node_s, None)
        else:
            self._latest = (motion.node_s, self._note_clearance(now_s, ends))
        if motion.node_s >= self._fit_due_s:
            self._fit_due_s = motion.node_s + _FIT_EVERY_S
            self._note_fit(scan, pose, beams.origin, ends)

    def _mount(self, frame: str, pose: Pose) -> Rigid | None:
        bases = (self.settings.frames.base, pose.child_frame, "base_link", "base_footprint")
        found = (self.locator.tree.lookup(base, frame) for base in bases if base)
        return next(filter(None, found), None)

    def _beyond(self, beams: Beams) -> Signal:
        beyond_m: Signal = np.maximum(beams.nearest_m, self._body.ranges_m[beams.sectors])
        return beyond_m

    def _catch_up(self) -> None:
        """Scans wait until it is known which near things are the robot's own."""
        while self._waiting and not self._body.unsure:
            time_s, scan, beams = self._waiting.popleft()
            beams = beams.around(self._footprint)
            self._note_clearance(time_s, beams.ends(scan.ranges, self._beyond(beams)))

    def _note_clearance(self, time_s: float, ends: Signal) -> float | None:
        nearest_m = self._nearest.clearance_m(ends, self._footprint)
        seen = nearest_m < NOTHING_M / 2
        clearance_m = max(0.0, nearest_m) if seen else math.inf
        self._noted_s = max(self._noted_s, time_s)
        self._ranges.add((self._noted_s, clearance_m))
        return clearance_m if seen else None

    def _note_fit(self, scan: Scan, pose: Pose, lidar: complex, ends: Signal) -> None:
        if not ((grid := self._grid()) and (by := self.locator.correction())):
            return
        if (then := pose_at(self.motion, pose, scan.stamp_s)) is None:
            return
        place, turn, now_s = complex(*then[:2]), cmath.rect(1, then[2]), self.motion.now_s
        ends = place + turn * ends[np.abs(ends) < MOST_RANGE_M]
        if fit := self._fitter.fit(grid, by, place + turn * lidar, ends, now_s):
            self._lost = fit.mislocalised
            self._fits.add((now_s, fit.share, fit.mislocalised))
            for point in fit.unmapped.tolist():
                self._unmapped.add((now_s, point.real, point.imag))

    def _describe(self, account: Account) -> None:
        account.ranges, account.fits, account.unmapped = (
            series.since(account.begin_s, account.end_s)
            for series in (self._ranges, self._fits, self._unmapped)
        )
        # Scans from before the run's footprint was known were held against another one.
        known = [s for s, to in self._resized if to.resembles(account.setup.footprint)]
        known_s = max((s for s in known if s < account.end_s), default=-math.inf)
        account.ranges = account.ranges[account.ranges[:, 0] > known_s - account.begin_s]
        if self._heard_s > account.begin_s:
            account.unplaced_lidar = self.unplaced
        if waiting := self._waiting:
            account.scans_wait = waiting[0][0] < account.end_s and account.begin_s < waiting[-1][0]
        if self._beams:
            account.lidar_misses = self._body.blind_spots(self._beams)
