"""Finds where weighted points gather, in two passes over them and in bounded memory.

Only distances decide. The grid in `_Index` just finds the neighbours.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from navmetrics_ros.core.run import Point

MOST_PATCHES = 40_000
_PATCH_SHARE = 0.25  # a patch's radius, as a share of a cluster's


@dataclass(slots=True, eq=False)
class _Patch:
    """The points close to the first one that came here."""

    group: Hashable
    point: Point
    weight: float = 0.0


class _Index:
    """Finds the patches within `reach_m` of a point."""

    def __init__(self, reach_m: float) -> None:
        self._reach_m = reach_m
        self._cells: dict[tuple[Hashable, int, int], list[_Patch]] = defaultdict(list)

    def add(self, patch: _Patch) -> None:
        x, y = (math.floor(axis / (2 * self._reach_m)) for axis in patch.point)
        self._cells[patch.group, x, y].append(patch)

    def near(self, group: Hashable, point: Point) -> Iterator[_Patch]:
        x, y = (math.floor((axis - self._reach_m) / (2 * self._reach_m)) for axis in point)
        for cell in ((group, x, y), (group, x + 1, y), (group, x, y + 1), (group, x + 1, y + 1)):
            for patch in self._cells.get(cell, ()):
                if math.dist(patch.point, point) <= self._reach_m:
                    yield patch


class Clusters:
    """The second pass: tells each point's cluster."""

    def __init__(self, centres: list[_Patch], radius_m: float) -> None:
        self._radius_m = radius_m
        self._numbers = {centre: number for number, centre in enumerate(centres)}
        self._index = _Index(radius_m * (1 + _PATCH_SHARE) + 1e-9)
        for centre in centres:
            self._index.add(centre)

    def number_of(self, group: Hashable, point: Point) -> int | None:
        """The heaviest cluster in reach. None where the first pass had to forget the point."""
        found = [
            (math.dist(centre.point, point) > self._radius_m, self._numbers[centre])
            for centre in self._index.near(group, point)
        ]
        return min(found)[1] if found else None


class ClusterFinder:
    """The first pass. Points of different groups never share a cluster."""

    def __init__(self, radius_m: float, most_patches: int = MOST_PATCHES) -> None:
        self._radius_m, self._most = radius_m, most_patches
        self._patches: list[_Patch] = []
        self._index = _Index(radius_m * _PATCH_SHARE)

    def add(self, group: Hashable, point: Point, weight: float) -> None:
        if (patch := next(self._index.near(group, point), None)) is None:
            if len(self._patches) >= self._most:
                self._forget_lighter_half()
            self._patches.append(patch := _Patch(group, point))
            self._index.add(patch)
        patch.weight += weight

    def _forget_lighter_half(self) -> None:
        """The others pay for staying, so that no early patch keeps out a heavier one that comes
        little by little (Misra and Gries' frequent items)."""
        self._patches.sort(key=lambda patch: -patch.weight)
        toll = self._patches[self._most // 2].weight
        del self._patches[self._most // 2 :]
        self._index = _Index(self._radius_m * _PATCH_SHARE)
        for patch in self._patches:
            patch.weight -= toll
            self._index.add(patch)

    def clusters(self) -> Clusters:
        """The patch with most weight around it is a centre, then the next that is clear of it."""
        index = _Index(self._radius_m)
        for patch in self._patches:
            index.add(patch)

        def density(patch: _Patch) -> float:
            # Nearer weight counts for more, so that the gap between two crowds is no centre.
            return sum(
                other.weight * (1 - math.dist(other.point, patch.point) / self._radius_m)
                for other in index.near(patch.group, patch.point)
            )

        centres, taken = [], _Index(self._radius_m)
        for patch in sorted(self._patches, key=lambda patch: (-density(patch), patch.point)):
            if next(taken.near(patch.group, patch.point), None) is None:
                taken.add(patch)
                centres.append(patch)
        return Clusters(centres, self._radius_m)
