"""Time lost under way: crawling and weaving."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from navmetrics_ros.core.causes.account import Account, overlaps
from navmetrics_ros.core.causes.budget import Budget
from navmetrics_ros.core.filters import (
    Signal,
    joined,
    smoothed,
    stretches,
    turning_points,
    unwrapped,
)
from navmetrics_ros.core.run import Event, EventKind

_SLOW_SHARE, _FAST_SHARE = 0.72, 0.85  # of the cruise speed
_SLOW_S, _LOST_S, _STEADY_LOST_S = 2.0, 1.5, 1.0
_LONG_LOST_S = 5.0  # no robot needs more to speed up, or to close in on its goal
_GAP_S = 0.5
_APPROACH_M, _APPROACH_S = 1.0, 2.0
_SWING_RAD, _SWING_S, _SWINGS = 0.3, 3.0, 3
_SWING_M, _EDGE_ROWS = 2.0, 3
_MANY_SWINGS, _LONG_SWING_S = 6, 4.5  # no plan bends so often, so these may be of any length
_S_BEND_S = 5.0  # three swings that take longer are a bend in the plan
_Swing = tuple[int, int]  # where it begins and ends


def slowness(account: Account, budget: Budget) -> Iterator[Event]:
    trace, cruise_m_s = budget.trace, account.cruise_m_s
    if not cruise_m_s:
        return
    speed = smoothed(trace.speed_m_s, 2)
    slow = stretches(budget.driving & (speed < _SLOW_SHARE * cruise_m_s))
    found = joined(slow, lambda end, first: trace.edges_s[first] - trace.edges_s[end] < _GAP_S)
    ordinary = None
    for first, end in found:
        start_s, end_s = trace.edges_s[first], trace.edges_s[end]
        if end_s - start_s < _SLOW_S or (lost_s := budget.slow_s[first:end].sum()) < _LOST_S:
            continue
        ordinary = _closing_in(account, budget, cruise_m_s) if ordinary is None else ordinary
        steady = ~_ramps(speed[first:end], cruise_m_s)
        if speed[end:].max(initial=0.0) < _FAST_SHARE * cruise_m_s:
            steady &= ~ordinary[first:end]
        if lost_s >= _LONG_LOST_S or budget.slow_s[first:end][steady].sum() >= _STEADY_LOST_S:
            mean_m_s = (trace.driven_m[end] - trace.driven_m[first]) / (end_s - start_s)
            detail = f"drove at {mean_m_s:.2f} m/s, against {cruise_m_s:.2f}"
            detail += _why_slow(account, start_s, end_s, mean_m_s)
            lost_s = budget.take(budget.slow_s, start_s, end_s)
            yield account.event(EventKind.SLOW, start_s, end_s, lost_s, detail)


def _closing_in(account: Account, budget: Budget, cruise_m_s: float) -> Signal:
    """The steps in which a controller slows for its goal."""
    trace, record = budget.trace, account.record
    within_m = max(_APPROACH_M, _APPROACH_S * cruise_m_s)
    if record.goal and trace.placed:
        near: Signal = np.abs(trace.place[1:] - complex(*record.goal)) < within_m
        return near
    last: Signal = trace.driven_m[1:] > trace.driven_m[-1] - within_m
    return last


def _ramps(speed: Signal, cruise_m_s: float) -> Signal:
    """The steps of speeding up and of braking, by 5 % of the cruise speed a second or more."""
    change = np.gradient(smoothed(speed, 3)) if len(speed) > 1 else speed * 0
    ramps = np.abs(change) > 0.005 * cruise_m_s
    # Only at its ends: a speed that hunts up and down is slow all along.
    inner: Signal = np.logical_or.accumulate(~ramps) & np.logical_or.accumulate(~ramps[::-1])[::-1]
    return ~inner


def _why_slow(account: Account, start_s: float, end_s: float, speed_m_s: float) -> str:
    limits = [(spell.overlap_s(start_s, end_s), spell.name) for spell in account.limits]
    if sum(seconds for seconds, _ in limits) >= (end_s - start_s) / 2:
        return f", under {max(limits)[1]}"
    if account.commands is None:
        return ""
    times_s, told_m_s, _ = account.commands.T
    if not len(told_m_s := told_m_s[(times_s >= start_s) & (times_s <= end_s)]):
        return ""
    if told_m_s.mean() > 1.3 * speed_m_s + 0.02:
        return f", though {told_m_s.mean():.2f} was commanded"
    return ", as commanded"


def weaves(account: Account, budget: Budget, detours: Sequence[Event]) -> Iterator[Event]:
    """Quick swings from side to side. A holonomic robot's show in its course, not its yaw."""
    trace, done = budget.trace, np.zeros(len(budget.driving), bool)
    for by_yaw in (True, False):
        heading = trace.yaw if by_yaw else trace.course
        usable = budget.driving & ~done & ~np.isnan(heading[1:])
        for first, end in stretches(usable):
            if end - first < 10:
                continue
            angles = heading[first + 1 : end + 1]
            angles = angles if by_yaw else smoothed(unwrapped(2 * angles) / 2, 2)  # it may reverse
            for points in _swings(angles, trace.edges_s[first + 1 :], trace.driven_m[first + 1 :]):
                edges = [first + 1 + point for point in points]
                if event := _weave(account, budget, edges, angles[points], detours):
                    done[max(0, edges[0] - 1) : edges[-1]] = True
                    yield event


def _swings(angles: Signal, times_s: Signal, driven_m: Signal) -> Iterator[list[int]]:
    """Each series of quick swings: where its first begins, and where each ends."""
    if np.ptp(angles) < _SWING_RAD:
        return
    points, rate = turning_points(angles, _SWING_RAD / 2), np.diff(smoothed(angles, 2))
    found: list[_Swing] = []
    for before, after in pairwise(points):
        # A straight may lead into it or out of it. The swing is the part where the heading moves.
        piece = rate[before:after] * np.sign(angles[after] - angles[before])
        peak = int(piece.argmax())
        start, end = next(
            (
                (before + a, before + b)
                for a, b in stretches(piece > 0.15 * piece[peak])
                if b > peak
            ),
            (before, before),
        )
        # One that is under way as the robot sets off or stops is only its lining up.
        if start >= _EDGE_ROWS and end < len(angles) - _EDGE_ROWS:
            found.append((start, end))

    def in_series(swings: list[_Swing], most_s: float, most_m: float) -> list[list[_Swing]]:
        series: list[list[_Swing]] = [[]]
        for start, end in swings:
            fits = abs(angles[end] - angles[start]) >= _SWING_RAD / 2
            fits = fits and times_s[end] - times_s[start] <= most_s
            fits = fits and driven_m[end] - driven_m[start] <= most_m
            paused = series[-1] and times_s[start] - times_s[series[-1][-1][1]] > _SWING_S / 3
            if paused or not fits:
                series.append([])
            if fits:
                series[-1].append((start, end))
        return series

    def full(swings: list[_Swing]) -> list[_Swing]:
        return [(a, b) for a, b in swings if abs(angles[b] - angles[a]) >= _SWING_RAD]

    for long in in_series(found, _LONG_SWING_S, math.inf):
        many = len(full(long)) >= _MANY_SWINGS
        for swings in [long] if many else in_series(long, _SWING_S, _SWING_M):
            if len(wide := full(swings)) < _SWINGS:
                continue
            if len(wide) > _SWINGS or times_s[wide[-1][1]] - times_s[wide[0][0]] < _S_BEND_S:
                yield [swings[0][0], *(end for _, end in swings)]


def _weave(
    account: Account, budget: Budget, edges: list[int], angles: Signal, detours: Sequence[Event]
) -> Event | None:
    trace, swings_rad = budget.trace, np.abs(np.diff(angles))
    places = trace.place[edges]
    if _path_winds(account, places, float(swings_rad.sum())):
        return None
    start_s, end_s = trace.edges_s[edges[0]], trace.edges_s[edges[-1]]
    lost_s = budget.take(budget.slow_s, start_s, end_s)
    in_detour = overlaps(detours, start_s, end_s)
    if account.cruise_m_s and not in_detour:
        straight_m = np.abs(np.diff(np.append(places[::2], places[-1]))).sum()
        wound_m = account.driven_m[edges[-1]] - account.driven_m[edges[0]]
        lost_s += max(0.0, wound_m - straight_m) / account.cruise_m_s
    detail = f"{len(swings_rad)} swings from side to side, "
    detail += f"of up to {math.degrees(swings_rad.max()):.0f}°"
    return account.event(EventKind.WEAVE, start_s, end_s, lost_s, detail)


def _path_winds(account: Account, places: Signal, swung_rad: float) -> bool:
    """Whether the optimal path winds there too, as through a slalom."""
    path = np.array([complex(*point) for point in account.record.optimal_path])
    if len(path) < 3:
        return False
    first, last = (int(np.abs(path - place).argmin()) for place in places[[0, -1]])
    legs = np.diff(path[max(0, first - 1) : last + 2])
    legs = legs[np.abs(legs) > 1e-3]
    turns = np.angle(legs[1:] / legs[:-1])
    both_ways_rad = 2 * min(turns[turns > 0].sum(), -turns[turns < 0].sum())
    return bool(account.record.optimal_source != "plan" and both_ways_rad > 0.3 * swung_rad)
