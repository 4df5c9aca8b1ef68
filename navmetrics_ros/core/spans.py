"""Sets of time, each a list of spans that are in order and apart."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import fsum, inf
from operator import itemgetter

# A start and an end, in seconds since 1970.
Span = tuple[float, float]
_START, _END = itemgetter(0), itemgetter(1)


def merged(spans: Iterable[Span]) -> list[Span]:
    """The time in any of these spans, which may overlap and come in any order."""
    found: list[Span] = []
    for start_s, end_s in sorted(spans):
        if found and start_s <= found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end_s)
        elif start_s < end_s:
            found.append((start_s, end_s))
    return found


def overlap(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    few, many = sorted((first, second), key=len)
    found: list[Span] = []
    for start_s, end_s in few:
        low, high = bisect_right(many, start_s, key=_END), bisect_left(many, end_s, key=_START)
        if start_s < end_s and (inside := list(many[low:high])):
            inside[0] = max(start_s, inside[0][0]), inside[0][1]
            inside[-1] = inside[-1][0], min(end_s, inside[-1][1])
            found += inside
    return found


def without(spans: Sequence[Span], removed: Sequence[Span]) -> list[Span]:
    if not removed:
        return list(spans)
    edges = pairwise([(-inf, -inf), *removed, (inf, inf)])
    return overlap(spans, [(a[1], b[0]) for a, b in edges if a[1] < b[0]])


def length_s(spans: Iterable[Span]) -> float:
    return fsum(end_s - start_s for start_s, end_s in spans)
