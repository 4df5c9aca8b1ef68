"""What cost no time but might have cost the robot: near misses, hits and losing its place."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core import walls
from navmetrics_ros.core.causes.account import Account, Jump, Trace
from navmetrics_ros.core.filters import Signal, joined, stretches
from navmetrics_ros.core.run import Event, EventKind, Kind
from navmetrics_ros.core.tracking.open_run import SET_OFF_M
from navmetrics_ros.core.tracking.shifts import JUMP_M
from navmetrics_ros.core.warnings import Warn

_SCAN_GAP_S = 1.5
_SPACING_M, _MOST_PLACES = 0.08, 20_000
_NO_WALL_M = 1e3
_MAP_ERROR_M = 0.15  # a wall that seems less than this nearer than the lidar found it may not be
_CLEAR_AGAIN_M = 0.05
_SAME_PASS_M = 0.3
_WITH_A_HIT_S = 1.0
_JUMP_RAD = 0.5
_LOST_S, _FOUND_S = 1.5, 3.0
_AS_POOR = 0.1
_NOT_ON_THE_MAP = (Warn.LOCALISER_JUMPED, Warn.MAP_REPLACED, Warn.END_UNSURE, Warn.POSE_COARSE)


class Clearance(NamedTuple):
    """From the robot's edge, against time. It is infinite where nothing was in range."""

    times_s: Signal
    metres: Signal
    by_lidar: Signal

    def least(self) -> tuple[float, str] | None:
        at = int(self.metres.argmin())
        source = "lidar" if self.by_lidar[at] else "map"
        return (float(self.metres[at]), source) if self.metres[at] < math.inf else None


def _by_lidar(account: Account) -> Clearance:
    times_s, metres = account.ranges.T
    return Clearance(times_s, metres, np.ones(len(times_s), bool))


def clearance_of(account: Account, *, mislocalised: bool) -> Clearance | None:
    """By the lidar, and by the map where and when that is blind. None if some time has neither."""
    times_s, metres = account.ranges.T
    gaps_s = np.diff(np.concatenate(([0.0], times_s, [account.duration_s])))
    scanned = _by_lidar(account) if len(times_s) and gaps_s.max() <= _SCAN_GAP_S else None
    trace, record = account.trace, account.record
    doubted = mislocalised or any(kind.is_on(record) for kind in _NOT_ON_THE_MAP)
    if not (trace and trace.placed and account.grid) or doubted or record.path_length_m is None:
        return scanned
    if account.scans_wait or (scanned and not account.lidar_misses):
        return scanned
    footprint, yaws = account.setup.footprint, trace.yaw + trace.map_yaw
    turned_rad = np.append(0.0, np.cumsum(np.abs(np.diff(trace.yaw))))
    swept_m = trace.driven_m + turned_rad * (footprint.outer_radius_m if footprint.corners else 0.0)
    spacing_m = max(_SPACING_M, swept_m[-1] / _MOST_PLACES)
    moved = np.diff(np.floor(swept_m / spacing_m), prepend=-1) > 0
    moved[-1] = True
    unscanned = (gaps_s[np.searchsorted(times_s, trace.edges_s)] > _SCAN_GAP_S) | (not len(times_s))
    at = np.flatnonzero(moved & (unscanned | bool(account.lidar_misses)))
    edge_m, ways = walls.clearances(account.grid, trace.place[at], yaws[at], footprint)
    used = unscanned[at]
    if account.lidar_misses and len(times_s):
        missed = account.lidar_misses(np.nan_to_num(ways, nan=_NO_WALL_M))
        used |= missed & (edge_m < _least_near(account, trace, at) - _MAP_ERROR_M)
    all_s = np.append(times_s, trace.edges_s[at[used]])
    order = np.argsort(all_s)
    return Clearance(all_s[order], np.append(metres, edge_m[used])[order], order < len(times_s))


def _least_near(account: Account, trace: Trace, at: Signal) -> Signal:
    """The lidar's least clearance within a metre or two of driving from these edges."""
    times_s, metres = account.ranges.T
    least_m = np.full(int(trace.driven_m[-1]) + 3, math.inf)
    np.minimum.at(
        least_m, 1 + np.interp(times_s, trace.edges_s, trace.driven_m).astype(int), metres
    )
    metre = trace.driven_m[at].astype(int)
    return np.asarray(np.minimum.reduce([least_m[metre + shift] for shift in range(3)]))


def near_misses(account: Account, clearance: Clearance | None) -> Iterator[Event]:
    """Each at its closest instant. Leaving a tight spot is none, nor is docking, nor a hit."""
    limit_m, record = account.settings.run.near_miss_m, account.record
    if clearance is None:  # what the lidar did see still counts
        clearance = _by_lidar(account)
    times_s, metres, by_lidar = clearance

    def one_pass(end: int, first: int) -> bool:
        """Scans that miss a wall come between the map's readings of it."""
        mapped = not (by_lidar[end - 1] and by_lidar[first])
        return mapped and _driven_m(account, times_s[end - 1], times_s[first]) < _SAME_PASS_M

    for first, end in joined(stretches(metres < limit_m + _CLEAR_AGAIN_M), one_pass):
        at = first + int(metres[first:end].argmin())
        from_the_start = first == 0 or (not by_lidar[first] and times_s[first] == 0)
        began_there = from_the_start and metres[first] - _CLEAR_AGAIN_M < metres[at]
        docking = record.kind is Kind.DOCK and end == len(metres)
        earliest_s, latest_s = times_s[first] - _WITH_A_HIT_S, times_s[end - 1] + _WITH_A_HIT_S
        hit = any(earliest_s < impact.time_s < latest_s for impact in record.impacts)
        if metres[at] >= limit_m or (began_there and metres[first] < limit_m) or docking or hit:
            continue
        time_s = _closest_s(times_s[first:end], metres[first:end])
        source = "the lidar" if by_lidar[at] else "the map"
        detail = f"{metres[at]:.2f} m from the robot's edge, by {source}"
        yield account.event(EventKind.NEAR_MISS, time_s, time_s, 0.0, detail)


def _driven_m(account: Account, start_s: float, end_s: float) -> float:
    if (trace := account.trace) is None:
        return math.inf
    return float(trace.driven_m[trace.index(end_s)] - trace.driven_m[trace.index(start_s)])


def _closest_s(times_s: Signal, metres: Signal) -> float:
    """Noise picks any instant of a flat minimum, so the middle of a brief one is taken."""
    close_s = times_s[metres <= metres.min() + 0.015]
    brief = close_s[-1] - close_s[0] < 2.0
    return float(close_s.mean() if brief else times_s[metres.argmin()])


def collisions(account: Account) -> Iterator[Event]:
    for impact in account.record.impacts:
        detail = f"hit {impact.other[:100] if impact.other else 'something'}"
        detail += "" if impact.speed_m_s is None else f" at {impact.speed_m_s:.2f} m/s"
        event = account.event(EventKind.COLLISION, impact.time_s, impact.time_s, 0.0, detail)
        place = impact.position and (round(impact.position[0], 3), round(impact.position[1], 3))
        yield replace(event, position=place)


def jumps_of(account: Account) -> list[Jump] | None:
    """Not those that place a robot before it sets off."""
    trace, jumps = account.trace, account.jumps
    if trace is None or jumps is None:
        return None
    moving = np.flatnonzero(trace.driven_m > SET_OFF_M)
    set_off_s = trace.edges_s[moving[0]] if len(moving) else math.inf
    return [jump for jump in jumps if jump.time_s > min(set_off_s, _FOUND_S)]


def localisation_jumps(account: Account, jumps: list[Jump]) -> Iterator[Event]:
    """At the place where the robot was thought to be until then."""
    for time_s, size_m, turn_rad in jumps:
        if size_m > JUMP_M or turn_rad > _JUMP_RAD:
            detail = f"its place on the map jumped by {size_m:.2f} m"
            detail += f" and {math.degrees(turn_rad):.0f}°" if turn_rad > _JUMP_RAD / 5 else ""
            event = account.event(EventKind.LOCALISATION_JUMP, time_s, time_s, 0.0, detail)
            yield replace(event, position=account.position(time_s - 0.15))


def mislocalised(account: Account) -> Iterator[Event]:
    times_s, fits, lost = account.fits.T
    found = joined(stretches(lost > 0), lambda a, b: times_s[b] - times_s[a - 1] < _FOUND_S)
    for proven, end in found:
        # The fit falls at once, but beams may pass through a wall only later.
        first, poor = proven, fits[proven] + _AS_POOR
        while first and fits[first - 1] < poor and times_s[proven] - times_s[first - 1] < _FOUND_S:
            first -= 1
        start_s = (times_s[first - 1] + times_s[first]) / 2 if first else 0.0
        end_s = times_s[end] if end < len(times_s) else account.duration_s
        proven_s = times_s[end - 1] - times_s[proven]
        lasts = times_s[end - 1] - times_s[first] >= _LOST_S and proven_s >= _LOST_S / 2
        if lasts and lost[proven:end].mean() > 0.5:
            detail = f"only {100 * fits[first:end].mean():.0f} % of the scan fits the map"
            event = account.event(EventKind.MISLOCALISED, start_s, end_s, 0.0, detail)
            yield replace(event, position=account.position(start_s - 0.25))
