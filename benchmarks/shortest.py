"""Speed and memory of the shortest-path planner, beside scikit-fmm's fast marching.

    python benchmarks/shortest.py [MAP.yaml] [--radius R] [--only NAME ...] [--accuracy]

Each case runs in its own process, so that peak memory is its own. Times are CPU times.
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from navmetrics_ros.reference import roadmap
from navmetrics_ros.reference.grid import OccupancyMap, blocked_cells
from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.reference.planner import Planner

RESOLUTION_M = 0.05
MIN_SPEEDUP, MAX_FIRST_S, MAX_PEAK_MB = 5, 30, 1000

Mask = NDArray[np.bool_]


def rooms(size: int, rng: np.random.Generator) -> Mask:
    """Rooms 10 m square with a 1.2 m door in every wall, and some furniture."""
    blocked = np.zeros((size, size), dtype=bool)
    for view in (blocked, blocked.T):
        for wall in range(200, size, 200):
            view[wall : wall + 3] = True
            for room in range(0, size, 200):
                door = room + rng.integers(20, 160)
                view[wall : wall + 3, door : door + 24] = False
    for row, column in rng.integers(0, size, (size * size // 10_000, 2)):
        blocked[row : row + rng.integers(4, 24), column : column + rng.integers(4, 24)] = True
    return blocked


def slam(size: int, rng: np.random.Generator) -> Mask:
    """The same rooms as SLAM leaves them: askew, with ragged walls and stray returns."""
    blocked: Mask = ndimage.rotate(rooms(size, rng), 7, reshape=False, order=0)
    blocked |= ndimage.binary_dilation(blocked, iterations=2) & speckle(size, rng, 0.25)
    return blocked | speckle(size, rng, 0.0005)


def speckle(size: int, rng: np.random.Generator, share: float) -> Mask:
    """Single blocked cells everywhere."""
    return rng.random((size, size), dtype=np.float32) < share


def maze(size: int, rng: np.random.Generator) -> Mask:
    """A maze of 1 m lanes with exactly one way between any two places."""
    blocked = np.zeros((size, size), dtype=bool)
    blocked[::20] = blocked[:, ::20] = True
    for row, column in np.ndindex(size // 20, size // 20):
        if row and (not column or rng.random() < 0.5):
            blocked[row * 20, column * 20 + 1 : column * 20 + 20] = False
        elif column:
            blocked[row * 20 + 1 : row * 20 + 20, column * 20] = False
    return blocked


CASES: dict[str, tuple[Callable[[np.random.Generator], Mask], float]] = {
    "rooms-1200": (lambda rng: rooms(1200, rng), 0.22),
    "slam-600": (lambda rng: slam(600, rng), 0.22),
    "slam-2000": (lambda rng: slam(2000, rng), 0.22),
    "rooms-4000": (lambda rng: rooms(4000, rng), 0.22),
    "maze-4000": (lambda rng: maze(4000, rng), 0.22),
    "slam-4000": (lambda rng: slam(4000, rng), 0.22),
    "slam-4000-point": (lambda rng: slam(4000, rng), 0.0),
    "speckle-4000": (lambda rng: speckle(4000, rng, 0.005), 0.22),
}


def timed(call: Callable[..., Any], *args: Any) -> tuple[float, Any]:
    """The CPU seconds that a call took, and its result."""
    began = time.process_time()
    result = call(*args)
    return time.process_time() - began, result


def roomy_point(grid: OccupancyMap, radius_m: float, rng: np.random.Generator, band: int) -> Any:
    """A point where the robot fits, in the lowest (0) or highest (3) quarter of the free rows."""
    margin = int(radius_m / grid.resolution_m) + 2
    rows = np.array_split(np.flatnonzero((grid.cells == 0).any(axis=1)), 4)[band]
    while True:
        row, column = rng.choice(rows), rng.integers(grid.cells.shape[1])
        around = grid.cells[row - margin : row + margin, column - margin : column + margin]
        if around.size == 4 * margin * margin and not around.any():
            return tuple(np.array([column, row]) * grid.resolution_m + grid.origin)


def fast_marching_s(grid: OccupancyMap, radius_m: float, goals: list[Any]) -> float:
    """The median time of scikit-fmm for one goal, with the inflated map made beforehand."""
    import skfmm

    free = ~blocked_cells(grid, allow_unknown=False, keepout=None)
    mask = ndimage.distance_transform_edt(free) * grid.resolution_m <= radius_m
    times = []
    for goal in goals:
        column, row = ((np.array(goal) - grid.origin) / grid.resolution_m).astype(int)
        front = np.ma.MaskedArray(np.ones(mask.shape), mask)
        front[row, column] = -1
        times.append(timed(skfmm.distance, front)[0])
    return statistics.median(times)


def measure(name: str, radius_m: float) -> dict[str, float]:
    """Measure one built-in case, or a map file."""
    rng = np.random.default_rng(0)
    if name in CASES:
        make, radius_m = CASES[name]
        grid = OccupancyMap(make(rng).astype(np.int8) * 100, RESOLUTION_M, (0.0, 0.0))
    else:
        grid = load_map(name)
    large = grid.cells.size > 5_000_000
    pairs = [
        [roomy_point(grid, radius_m, rng, band) for band in (0, 3)]
        for _ in range(4 if large else 21)
    ]
    planner = Planner(grid, radius_m=radius_m)
    answers = [timed(planner.route, pair) for pair in pairs]
    times = [seconds for seconds, _ in answers]

    # The robot drives the first tenth of a path, a few centimetres off it.
    path = np.array(next(route.points for _, route in reversed(answers) if route.points))
    driven = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    steps = np.linspace(0, driven[-1] / 10, 30)
    starts = np.column_stack([np.interp(steps, driven, axis) for axis in path.T])
    starts += rng.normal(0, 0.03, starts.shape)
    moving = [timed(planner.route, [start, path[-1]])[0] for start in starts]

    # A SLAM update that the earlier answer cannot survive: a cell on the path is closed.
    column, row = (
        (path[len(path) // 2 - 1] + path[len(path) // 2]) / 2 - grid.origin
    ) / grid.resolution_m
    cells = grid.cells.copy()
    cells[int(row), int(column)] = 100
    planner.update(OccupancyMap(cells, grid.resolution_m, grid.origin))
    update_s, _ = timed(planner.route, [path[0], path[-1]])

    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    del planner
    return {
        "first_s": max(times),  # a pair in plain sight prepares nothing, so it may not be times[0]
        "query_s": statistics.median(times[1:]),
        "moving_s": statistics.median(moving),
        "update_s": update_s,
        "peak_mb": peak_mb,
        "fmm_s": fast_marching_s(grid, radius_m, [goal for _, goal in pairs[: 1 if large else 3]]),
    }


def roadmap_error(name: str, radius_m: float) -> str:
    """How much longer the large-map method's paths are than the exact graph's, on 40 pairs."""
    rng = np.random.default_rng(0)
    grid = OccupancyMap(CASES[name][0](rng).astype(np.int8) * 100, RESOLUTION_M, (0.0, 0.0))
    pairs = [[roomy_point(grid, radius_m, rng, band) for band in (0, 3)] for _ in range(40)]
    lengths = []
    for exact_pairs in (10**12, 0):
        roadmap.EXACT_PAIRS = exact_pairs
        planner = Planner(grid, radius_m=radius_m)
        lengths.append(np.array([planner.route(pair).length_m for pair in pairs], dtype=float))
    excess = lengths[1] / lengths[0] - 1
    missed = np.count_nonzero(np.isnan(lengths[0]) != np.isnan(lengths[1]))
    return f"median {np.nanmedian(excess):.4%}, worst {np.nanmax(excess):.4%}, {missed} missed"


def main() -> int:
    """Print one line a case; fail if one is over a limit, or a given map is not fast enough."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", nargs="?", help="measure this map instead of the built-in ones")
    parser.add_argument("--radius", type=float, default=0.22, help="for that map, in metres")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--accuracy", action="store_true", help="check the large-map method")
    args = parser.parse_args()
    if args.accuracy:
        for name, radius_m in (("slam-600", 0.0), ("slam-2000", 0.22), ("rooms-4000", 0.22)):
            print(f"{name}, radius {radius_m} m: {roadmap_error(name, radius_m)}", flush=True)
        return 0

    print("first answer  peak memory   new goal  same goal  changed map  scikit-fmm  speed-up  map")
    passed = True
    for name in [args.map] if args.map else args.only:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply(measure, (name, args.radius))
        speedup = result["fmm_s"] / result["query_s"]
        print(
            f"{result['first_s']:10.2f} s {result['peak_mb']:9.0f} MB "
            f"{result['query_s'] * 1e3:7.1f} ms {result['moving_s'] * 1e3:7.1f} ms "
            f"{result['update_s']:10.2f} s {result['fmm_s'] * 1e3:8.0f} ms {speedup:8.1f}x  {name}",
            flush=True,
        )
        passed &= result["first_s"] <= MAX_FIRST_S and result["peak_mb"] <= MAX_PEAK_MB
        passed &= speedup >= MIN_SPEEDUP or name not in (args.map, "rooms-1200")
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
