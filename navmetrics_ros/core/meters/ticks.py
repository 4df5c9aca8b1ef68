"""Poses at any rate and with any noise, as ten rows a second of how the robot was moving."""

import math
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.filters import (
    Mask,
    Signal,
    filtered,
    median,
    scatter,
    smoothed,
    steps_to,
    stretches,
    turning_points,
    unwrapped,
)
from navmetrics_ros.core.meters import pose_log
from navmetrics_ros.core.meters.series import Floats, Indices, last_of_each

# A row ends at TIME, at this pose. COURSE is the direction of travel, where the poses show it.
TIME, X, Y, YAW, COURSE = range(5)
# Means since the row before. TURN is |yaw rate|; UNSEEN is motion between poses too far apart.
SPEED, STOPPED, TURNING, TURN, JERK, UNSEEN = range(5, 11)
WIDTH = 11
ROW_S = 0.1
STILL_M_S, STILL_RAD_S = 0.02, 0.05
BLIND_S = 1.2

_TICK_S = ROW_S / 2
_APART_S = 10.0  # a longer silence is one row
_MOST_TICKS = 20  # of smoothing, on each side
_ON_THE_SPOT_M = 0.06  # a base's frame may lie a little off the axis that it turns about
_UNMOVED_M = 0.05
_MOST_JERK_NOISE = 0.05
# The second derivative of a parabola fitted to 1.5 s of speed (Savitzky and Golay).
_SQUARES = (np.arange(-15, 16) * _TICK_S) ** 2
_JERK = 2 * (_SQUARES - _SQUARES.mean()) / ((_SQUARES - _SQUARES.mean()) ** 2).sum()
_JERK_PER_SPEED_NOISE = float(np.linalg.norm(_JERK))
_JERK_PER_POSE_NOISE = float(np.linalg.norm(np.diff(_JERK, prepend=0, append=0))) / _TICK_S


class _Sampled(NamedTuple):
    """A signal at the edges of the ticks, and its noise as if that were white at their rate."""

    values: Signal
    noise: float
    period_s: float


class _Rate(NamedTuple):
    """How fast a signal changes in each tick, smoothed as far as its noise needs."""

    smooth: Signal
    rate: Signal
    noise: float
    still: Mask
    exact: bool


def rows_of(poses: Floats, after_s: float) -> Floats:
    """The rows that end after this time, up to the last pose. Earlier poses steady the filters."""
    blocks: list[Floats] = [np.empty((0, WIDTH))]
    breaks = np.flatnonzero(np.diff(poses[:, pose_log.TIME]) > _APART_S) + 1
    before = None
    for part in np.split(poses, breaks) if len(poses) else ():
        first = part[0]
        place = [pose_log.X, pose_log.Y]
        moved = before is not None and math.dist(before[place], first[place]) > _UNMOVED_M
        blocks.append(np.array([[*first[:4], math.nan, 0.0, not moved, 0.0, 0.0, 0.0, moved]]))
        if part[-1, pose_log.TIME] > max(after_s, first[pose_log.TIME] + ROW_S):
            blocks.append(_rows(part))
        before = part[-1]
    rows = np.concatenate(blocks)
    return rows[np.searchsorted(rows[:, TIME], after_s + 1e-6) :]


def merged(rows: Floats, firsts: Indices) -> Floats:
    """One row for each group, with the same totals."""
    steps_s = np.diff(rows[:, TIME], prepend=rows[0, TIME] - ROW_S)[:, None]
    result = last_of_each(rows, firsts)
    totals = np.add.reduceat(rows[:, SPEED:] * steps_s, firsts)
    result[:, SPEED:] = totals / np.add.reduceat(steps_s, firsts)
    return result


def _rows(poses: Floats) -> Floats:
    times_s, x, y, yaw, twist, jumped = poses.T
    first, last = math.floor(times_s[0] / ROW_S + 0.5), math.floor(times_s[-1] / ROW_S + 0.5)
    edges_s = np.arange(2 * first, 2 * max(last, first + 1) + 1) * _TICK_S
    yaw, place = unwrapped(yaw), x + 1j * y
    # Without the jumps, and from zero so that sums of UTM coordinates keep their millimetres.
    shift = place[0] + np.cumsum(steps_to(place) * jumped)
    yaw_shift = np.cumsum(steps_to(yaw) * jumped)
    place, yaw = place - shift, yaw - yaw_shift
    distinct = np.diff(times_s, append=math.inf) > 1e-4
    distinct[0] = times_s[-1] > times_s[0]
    distinct[1:] &= times_s[1:] > times_s[0]
    fresh = distinct & ~_held(times_s, place, yaw, twist)
    fresh[:1] = True
    fresh[-1] |= fresh.sum() < 2

    heading = _sampled(*_with_rests(times_s[fresh], yaw[fresh]), edges_s)
    position = _sampled(*_with_rests(times_s[fresh], place[fresh]), edges_s)
    motion, rotation = _rate(position, STILL_M_S), _rate(heading, STILL_RAD_S)
    told = _sampled(times_s[distinct], twist[distinct], edges_s) if twist.any() else None
    if told and not _bears_out(np.abs(motion.rate) * ~motion.still, told.values):
        told = None
    speed, still, jerk, faithful = _drive(position, motion, told)
    yaw_rate = np.abs(rotation.rate)
    pivots = (yaw_rate > 4 * STILL_RAD_S) & (speed < _ON_THE_SPOT_M * yaw_rate)
    turning = (still & ~rotation.still) | pivots
    level, turn = _heading(heading)
    heard = distinct if told else fresh
    unseen = _unseen(times_s[heard], place[heard], edges_s)

    means = np.column_stack((speed * ~still, still & ~turning, turning, turn, jerk, unseen))
    at = np.maximum(0, np.searchsorted(times_s, edges_s[2::2], side="right") - 1)
    places, velocity = motion.smooth[2::2] + shift[at], motion.rate[1::2]
    shows_course = (np.abs(velocity) > 0.05 + 8 * motion.noise) & faithful
    course = np.where(shows_course, np.angle(velocity), math.nan)
    ends = (edges_s[2::2], places.real, places.imag, level[2::2] + yaw_shift[at], course)
    return np.column_stack((*ends, (means[::2] + means[1::2]) / 2))


def _held(times_s: Signal, place: Signal, yaw: Signal, twist: Signal) -> Mask:
    """The poses that only repeat a fix while the robot drives on."""
    changed = np.append(True, (place[1:] != place[:-1]) | (yaw[1:] != yaw[:-1]))
    if changed.all():
        return ~changed
    fixes = np.flatnonzero(changed)
    period_s = median(np.diff(times_s[fixes])) if len(fixes) > 3 else 0.0
    if period_s > _APART_S / 2:
        period_s = 0.0
    own = np.cumsum(changed) - 1
    starts, ends = fixes, np.append(fixes[1:], len(times_s) - 1)
    told_m = np.cumsum(twist * steps_to(times_s))
    told_m = told_m[np.maximum(starts, ends - 1)] - told_m[starts]
    waited_s = times_s[ends] - times_s[starts]
    caught_up = (told_m > 0.02) & (np.abs(place[ends] - place[starts]) > 0.3 * told_m)
    # After a real stop, the robot set off within the last period.
    setting_off = (times_s > times_s[ends][own] - period_s + 1e-3) & (own < len(fixes) - 1)
    driving = caught_up[own] & (twist > STILL_M_S)
    held: Mask = ~changed & (driving | (waited_s <= 1.5 * period_s)[own] | setting_off)
    return held


def _with_rests(times_s: Signal, values: Signal) -> tuple[Signal, Signal]:
    """Between slow poses, add when it set off and stopped, if its acceleration was steady."""
    steps, steps_s = np.abs(np.diff(values)), np.diff(times_s)
    if len(steps) < 3 or median(steps_s) < 1.5 * _TICK_S:
        return times_s, values
    at, added_s, added = [], [], []
    for first, end in stretches(steps > 1e-5):
        for step, inner, rest, moving in (
            (first, first + 1, first, 1),
            (end - 1, end - 2, end, -1),
        ):
            if end - first > 1 and 0 < rest < len(steps) and steps[inner] > 3.3 * steps[step]:
                ratio = steps[inner] / steps[step]
                standing = 1 - (1 + math.sqrt(1 + ratio)) / ratio  # of that step's time
                at.append(step + 1)
                added_s.append(times_s[rest] + moving * standing * steps_s[step])
                added.append(values[rest])
    return (
        (np.insert(times_s, at, added_s), np.insert(values, at, added)) if at else (times_s, values)
    )


def _sampled(times_s: Signal, values: Signal, edges_s: Signal) -> _Sampled:
    period_s = median(np.diff(times_s))
    moving = np.append(True, values[1:] != values[:-1])  # wheels that stand are exact
    noise = scatter(times_s[moving], values[moving]) * math.sqrt(period_s / _TICK_S)
    # The line goes on past the ends, or the robot would seem to stop there.
    ahead = max(0, int(np.searchsorted(times_s, times_s[-1] - 0.2)) - 1)
    rate = (values[-1] - values[ahead]) / max(times_s[-1] - times_s[ahead], 1e-3)
    beyond_s = max(0.0, edges_s[-1] - times_s[-1]) + _TICK_S
    times_s = np.concatenate(([times_s[0] - ROW_S], times_s, [times_s[-1] + beyond_s]))
    values = np.concatenate((values[:1], values, [values[-1] + rate * beyond_s]))
    if period_s > _TICK_S / 2 or not noise:
        return _Sampled(np.interp(edges_s, times_s, values), noise, period_s)
    area = np.append(0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(times_s)))
    bounds_s = np.append(edges_s, edges_s[-1] + _TICK_S) - _TICK_S / 2
    # Whole poses are averaged, and the means placed at their own times.
    at = np.minimum(np.searchsorted(times_s, bounds_s), len(times_s) - 1)
    at = np.concatenate((at[:1], at[steps_to(at) > 0]))  # np.unique takes ten times as long
    means = np.concatenate((values[:1], np.diff(area[at]) / np.diff(times_s[at]), values[-1:]))
    middles_s = np.concatenate(
        (times_s[:1], (times_s[at][1:] + times_s[at][:-1]) / 2, times_s[-1:])
    )
    return _Sampled(np.interp(edges_s, middles_s, means), noise, period_s)


def _rate(signal: _Sampled, limit: float) -> _Rate:
    """It is still while its rate is under `limit`, or within the noise."""
    tick_noise = signal.noise * math.sqrt(2) / _TICK_S
    count = min(_MOST_TICKS, max(1, math.ceil((3 * tick_noise / limit) ** (2 / 3))))
    noise = tick_noise / count**1.5
    smooth = smoothed(signal.values, count)
    rate = np.diff(smooth) / _TICK_S
    still = np.abs(rate) < max(limit, 3 * noise)
    if count > 2:
        _widen(still, smooth, signal, count)
    if count > 1:
        still |= signal.values[1:] == signal.values[:-1]
    return _Rate(smooth, rate, noise, still, count == 1)


def _widen(still: Mask, smooth: Signal, signal: _Sampled, reach: int) -> None:
    """Smoothing eats into a stop from both ends. Give each back what stayed at its place."""
    light, near = smoothed(signal.values, 2), 2 * signal.noise
    for first, end in stretches(still):
        if end - first < 3:
            continue
        inward = min(reach, end - first) // 2
        after = np.abs(light[end : end + 2 * reach + 1] - smooth[end - inward])
        before = np.abs(light[max(0, first - 2 * reach) : first + 1] - smooth[first + inward])
        still[end : end + _stays(after, near, reach)] = True
        still[first - _stays(before[::-1], near, reach) : first] = True


def _stays(away: Signal, near: float, most: int) -> int:
    """For how many ticks a distance stays at zero, though it shows only once it passes `near`."""
    far = np.flatnonzero(away > 4 * near)
    gone = int(far[0]) if len(far) else len(away)
    close = np.flatnonzero(away[:gone] < near)
    left = int(close[-1]) + 1 if len(close) else 0
    if not len(far):
        return min(left, most // 2, len(away) - 1)
    # At a steady acceleration, four times the distance takes twice the time.
    return max(0, min(most, round(left - 0.5 - 0.7 * (gone - left))))


def _drive(
    position: _Sampled, motion: _Rate, twist: _Sampled | None
) -> tuple[Signal, Mask, Signal, bool]:
    """Speed, standstill and jerk from the better witness, and whether the poses follow the robot.

    The twist serves where the poses are noisy, seldom or wander.
    """
    speed, still, faithful = np.abs(motion.rate), motion.still, True
    along = (np.diff(position.values) * motion.rate.conj()).real / np.maximum(speed, 1e-9)
    raw, jerk_noise = along / _TICK_S * ~still, position.noise * _JERK_PER_POSE_NOISE
    if twist:
        told = (twist.values[1:] + twist.values[:-1]) / 2
        driving = told > 0.05
        faithful = median(np.abs(speed - told)[driving]) < 0.02 + 0.05 * median(told[driving])
        noisy = twist.noise > STILL_M_S / 4 and twist.values.min() > 1e-6  # even at rest
        fine = motion.exact or (noisy and twist.noise > 1.5 * STILL_M_S > 3 * motion.noise)
        if not (faithful and fine and position.period_s < max(0.25, 2 * twist.period_s)):
            speed = smoothed(told, 3 if noisy else 1)
            stands = speed < max(STILL_M_S, min(0.1, 3 * twist.noise) * noisy)
            still = stands | (still & (smoothed(still * 1.0, 10) > 0.99))  # or the wheels spin
        if twist.noise * _JERK_PER_SPEED_NOISE <= jerk_noise or not faithful:
            raw, jerk_noise = told * ~still, twist.noise * _JERK_PER_SPEED_NOISE
    jerk = np.abs(filtered(raw, _JERK))
    return speed, still, jerk if jerk_noise < _MOST_JERK_NOISE else jerk * math.nan, faithful


def _bears_out(speed: Signal, told: Signal) -> bool:
    """Whether the poses cover about the distance that the twist gives."""
    poses_m, twist_m = speed.sum() * _TICK_S, told[told > STILL_M_S].sum() * _TICK_S
    return bool(0.6 * poses_m - 0.05 < twist_m < 1.3 * poses_m + 0.3)


def _heading(heading: _Sampled) -> tuple[Signal, Signal]:
    """The yaw, and how fast it changes in swings that stand clear of its noise."""
    count = min(6, max(1, math.ceil((heading.noise / 0.004) ** 2)))
    yaw = smoothed(heading.values, count)
    points = turning_points(yaw, max(1e-3, 6 * heading.noise / math.sqrt(count)))
    signs = np.repeat(np.sign(np.diff(yaw[points])), np.diff(points))
    return yaw, np.diff(yaw) / _TICK_S * np.append(signs, np.zeros(len(yaw) - 1 - len(signs)))


def _unseen(times_s: Signal, place: Signal, edges_s: Signal) -> Mask:
    blind = (np.diff(times_s) > BLIND_S) & (np.abs(np.diff(place)) > _UNMOVED_M)
    at = np.searchsorted(times_s, edges_s[1:] - _TICK_S / 2)
    unseen: Mask = np.concatenate(([False], blind, [False]))[at]
    return unseen
