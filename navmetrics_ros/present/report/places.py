"""Which runs may share a picture: those in one frame, on one map."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from navmetrics_ros.core.run import Point, Run
from navmetrics_ros.reference.grid import OccupancyMap

KeptMap = Callable[[Run], OccupancyMap | None]


@dataclass(frozen=True)
class Place:
    """`off_map` says why there is no `grid`, where a map was at hand."""

    frame: str | None
    grid: OccupancyMap | None
    off_map: str
    runs: Sequence[Run]


def landmarks(run: Run) -> list[Point]:
    """Where the robot is known to have been: at its ends and at its hits."""
    points = (run.start, run.end, *run.track[:1], *run.track[-1:])
    return [point for point in (*points, *(hit.position for hit in run.impacts)) if point]


def places(runs: Sequence[Run], given: OccupancyMap | None, kept: KeptMap | None) -> list[Place]:
    """The runs that have positions, by place, the busiest first.

    A run goes on the map that its store `kept`, else on the `given` one.
    """
    placed = [(run, kept(run) if kept else None) for run in runs if landmarks(run)]
    frames: dict[OccupancyMap | None, Counter[str | None]] = defaultdict(Counter)
    for run, grid in placed:
        frames[grid or given][run.frame] += 1
    own_frames = {grid: _map_frames(counts) for grid, counts in frames.items()}
    contents = {grid: _content(grid) for grid in frames if grid}

    found: dict[Hashable, tuple[OccupancyMap | None, str, list[Run]]] = {}
    for run, own in placed:
        grid, why = own or given, ""
        if grid and run.frame not in own_frames[grid]:
            grid, why = None, "they are not in the map's frame"
        elif grid and not any(_inside(point, grid) for point in landmarks(run)):
            grid, why = None, "they lie outside the map"
        # With no map to go by, two robots or labels may be at two sites.
        site = contents[grid] if grid else (run.robot, run.label, run.simulated, why)
        found.setdefault((run.frame, site), (grid, why, []))[2].append(run)
    result = [Place(part[0].frame, grid, why, part) for grid, why, part in found.values()]
    return sorted(result, key=lambda place: -len(place.runs))


def _map_frames(counts: Counter[str | None]) -> set[str | None]:
    """A map does not name its frame: it is `map`, else the commonest that is not odometry's."""
    named = [frame for frame, _ in counts.most_common() if frame]
    usual = [frame for frame in named if frame.rpartition("/")[2] == "map"]
    return {None, *(usual or [frame for frame in named if "odom" not in frame.lower()][:1])}


def _content(grid: OccupancyMap) -> Hashable:
    digest = hashlib.blake2b(grid.cells.tobytes()).digest()
    return digest, grid.cells.shape, round(grid.resolution_m, 6), grid.origin


def _inside(point: Point, grid: OccupancyMap) -> bool:
    rows, columns = grid.cells.shape
    x, y = ((point[axis] - grid.origin[axis]) / grid.resolution_m for axis in (0, 1))
    return bool(0 <= x <= columns and 0 <= y <= rows)
