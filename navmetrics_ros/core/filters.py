"""Small tools for sampled signals. A position is a complex number, x + iy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[Any]
Mask = NDArray[np.bool_]


def stretches(mask: Mask) -> list[tuple[int, int]]:
    """Where the mask is true: each stretch's first index, and the one after its last."""
    padded = np.concatenate(([False], mask, [False]))
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def joined(
    found: list[tuple[int, int]], together: Callable[[int, int], bool]
) -> list[tuple[int, int]]:
    """Stretches, made one wherever `together` holds of one's end and the next one's first index."""
    result: list[tuple[int, int]] = []
    for first, end in found:
        if result and together(result[-1][1], first):
            first = result.pop()[0]
        result.append((first, end))
    return result


def median(values: Signal) -> float:
    """The upper one, or 0 of no values. numpy's own costs several times as much on so few."""
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle]) if len(values) else 0.0


def steps_to(values: Signal) -> Signal:
    """Each value less the one before, and 0 for the first."""
    steps = np.zeros(len(values), values.dtype)
    np.subtract(values[1:], values[:-1], out=steps[1:])
    return steps


def unwrapped(angles: Signal) -> Signal:
    turns = np.cumsum(np.rint(steps_to(angles) / math.tau))
    result: Signal = angles - math.tau * turns
    return result


def filtered(values: Signal, kernel: Signal) -> Signal:
    """Through a kernel of odd length. Beyond its ends the signal goes on as it came."""
    reach = len(kernel) // 2
    if not reach:
        return values
    back = np.minimum(np.arange(1, reach + 1), len(values) - 1)
    before, after = 2 * values[0] - values[back[::-1]], 2 * values[-1] - values[-1 - back]
    return np.convolve(np.concatenate((before, values, after)), kernel, "valid")


def smoothed(values: Signal, count: int) -> Signal:
    """Averaged over `count` samples, twice."""
    return filtered(values, (count - np.abs(np.arange(1 - count, count))) / count**2)


def scatter(times_s: Signal, values: Signal) -> float:
    """The σ of white noise on each axis, from what a smooth curve leaves unexplained."""
    if len(values) < 8:
        return 0.0
    steps_s, steps = np.diff(times_s), np.diff(values)
    share = steps_s[:-1] / (steps_s[:-1] + steps_s[1:])
    off_the_chord = steps[:-1] - share * (steps[:-1] + steps[1:])
    # Its change has a variance of 5 σ². The medians are Rayleigh's and the half-normal's.
    usual = 1.177 if np.iscomplexobj(values) else 0.6745
    return median(np.abs(np.diff(off_the_chord))) / usual / math.sqrt(5)


def turning_points(values: Signal, least: float) -> list[int]:
    """The first index, each peak or trough that stands out by `least`, and the last extreme."""
    moving = np.flatnonzero(np.diff(values))
    rising = np.diff(values)[moving] > 0
    candidates = [*moving[1:][rising[1:] != rising[:-1]].tolist(), len(values) - 1]
    points, sign = [0], 0.0
    low = high = extreme = float(values[0])
    low_at = high_at = 0
    for index, value in zip(candidates, values[candidates].tolist(), strict=True):
        if not sign:
            low, low_at = min((low, low_at), (value, index))
            high, high_at = max((high, high_at), (value, index))
            if high - low >= least:
                sign, extreme = (1.0 if high_at > low_at else -1.0), value
                points = list(dict.fromkeys((0, min(low_at, high_at), index)))
        elif (value - extreme) * sign > 0:
            points[-1], extreme = index, value
        elif (extreme - value) * sign >= least:
            points.append(index)
            sign, extreme = -sign, value
    return points
