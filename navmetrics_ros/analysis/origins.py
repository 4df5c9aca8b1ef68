"""Where a difference in time comes from: which parts of the time split, and which places."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from navmetrics_ros.analysis.circumstances import address_names
from navmetrics_ros.analysis.explain.clusters import ClusterFinder
from navmetrics_ros.analysis.explain.places import PLACE_RADIUS_M
from navmetrics_ros.analysis.run_table import Floats, RunTable, Sides, keys_of
from navmetrics_ros.core.metrics import TIME_PARTS
from navmetrics_ros.core.run import Point
from navmetrics_ros.core.time_split import UNEXPLAINED

_MOST_PLACES = 3
_LEAST_SHARE = 0.1  # of the difference, for a place to be named
_LEAST_ERRORS = 2.0


@dataclass(frozen=True)
class PlaceChange:
    """Seconds a run that events lose at one place, on each side. `kind` changed most."""

    position: Point
    map_id: str | None
    group: Mapping[str, str]
    kind: str
    a: float
    b: float
    difference: float
    runs_a: int
    runs_b: int


@dataclass(frozen=True)
class Origins:
    """B − A in the mean duration of the runs with a time split. Its parts add up to it."""

    duration_s: float
    time_split_s: Mapping[str, float | None]
    places: Sequence[PlaceChange]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def origins_of(sides: Sides, weights: Sequence[Floats]) -> Origins | None:
    """`weights` are the runs' in their side's mean. None unless both sides have time splits."""
    rest = TIME_PARTS[UNEXPLAINED].name
    known = [w * ~np.isnan(side.values[rest]) for side, w in zip(sides, weights, strict=True)]
    if not all(w.any() for w in known):
        return None
    known = [w / w.sum() for w in known]
    split: dict[str, float | None] = {}
    whole_s = 0.0
    for part, metric in TIME_PARTS.items():
        a, b = (side.values[metric.name] for side in sides)
        change_s = float(np.nansum(b * known[1]) - np.nansum(a * known[0]))
        whole_s += change_s
        split[part] = None if np.isnan(a).all() or np.isnan(b).all() else round(change_s, 6)
    # What one side cannot tell lies in its unexplained time, and so must the other side's.
    told_s = sum(seconds or 0.0 for part, seconds in split.items() if part != UNEXPLAINED)
    split[UNEXPLAINED] = round(whole_s - told_s, 6) + 0.0
    return Origins(round(whole_s, 6), split, _places(sides, known, whole_s))


class _Area(NamedTuple):
    """Runs whose positions can be compared. Without a map or a site, those of one robot."""

    map_id: str
    group: tuple[tuple[str, str], ...]
    frame: str | None


def _areas(side: RunTable, names: Sequence[str]) -> list[_Area]:
    found = []
    for run, map_id, robot, key in zip(
        side.runs, side.column("map"), side.column("robot"), keys_of(side, names), strict=True
    ):
        group = tuple((name, value) for name, value in zip(names, key, strict=True) if value)
        if not map_id and not (group and run.frame == "map"):
            group += (("robot", robot),)
        found.append(_Area(map_id, group, None if map_id else run.frame))
    return found


class _WeighedLoss(NamedTuple):
    side: int
    row: int
    area: _Area
    point: Point
    kind: str
    seconds: float  # times its run's weight


def _losses(sides: Sides, weights: Sequence[Floats]) -> Iterator[_WeighedLoss]:
    """Only where both sides drove and looked for events: elsewhere every loss would look new."""
    names = address_names(sides)
    areas = [_areas(side, names) for side in sides]
    ours, theirs = (
        {own[row] for row in np.flatnonzero(w * ~np.isnan(side.values["events_per_run"]))}
        for own, side, w in zip(areas, sides, weights, strict=True)
    )
    shared = ours & theirs
    for number, (side, own, w) in enumerate(zip(sides, areas, weights, strict=True)):
        rows, kinds, figures = side.losses
        for row, kind, (x, y, lost_s) in zip(rows.tolist(), kinds, figures.tolist(), strict=True):
            if w[row] and own[row] in shared:
                yield _WeighedLoss(number, row, own[row], (x, y), kind, lost_s * float(w[row]))


def _places(sides: Sides, weights: Sequence[Floats], whole_s: float) -> list[PlaceChange]:
    finder, losses = ClusterFinder(PLACE_RADIUS_M), list(_losses(sides, weights))
    for loss in losses:
        finder.add(loss.area, loss.point, loss.seconds)
    clusters, gathered = finder.clusters(), defaultdict(list)
    for loss in losses:
        gathered[clusters.number_of(loss.area, loss.point)].append(loss)
    gathered.pop(None, None)
    places = [
        place
        for place in map(_place, gathered.values(), [weights] * len(gathered))
        if place and place.difference * whole_s >= _LEAST_SHARE * whole_s**2 > 0
    ]
    return sorted(places, key=lambda place: -abs(place.difference))[:_MOST_PLACES]


def _place(losses: Sequence[_WeighedLoss], weights: Sequence[Floats]) -> PlaceChange | None:
    """None where the difference is within chance, as that of one unlucky run is."""
    runs: list[dict[int, float]] = [defaultdict(float), defaultdict(float)]
    kinds: Counter[str] = Counter()
    for loss in losses:
        runs[loss.side][loss.row] += loss.seconds
        kinds[loss.kind] += loss.seconds if loss.side else -loss.seconds  # type: ignore[assignment]
    a, b = (sum(side.values()) for side in runs)
    variance = sum(
        sum(s * s for s in side.values()) - sum(side.values()) ** 2 * float(w @ w)
        for side, w in zip(runs, weights, strict=True)
    )
    if (b - a) ** 2 < _LEAST_ERRORS**2 * variance:
        return None
    points, seconds = [loss.point for loss in losses], [abs(loss.seconds) for loss in losses]
    x, y = np.average(points, axis=0, weights=seconds).round(3).tolist()
    area = losses[0].area
    kind = max(kinds, key=lambda kind: kinds[kind] * (b - a))
    return PlaceChange(
        (x, y), area.map_id or None, dict(area.group), kind, a, b, b - a, *map(len, runs)
    )
