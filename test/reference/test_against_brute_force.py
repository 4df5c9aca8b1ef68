"""The planner against a slow oracle that shares no code or method with it."""

import math

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from navmetrics_ros.reference import roadmap, search
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.planner import Planner
from navmetrics_ros.reference.space import FreeSpace

TINY = 1e-3  # stands in for radius 0


def clearance(blocked, starts, ends):
    """The distance from each segment to the nearest blocked square or the map's edge."""
    rows, columns = np.nonzero(blocked)
    low = np.column_stack([columns, rows]).astype(float)
    a, b = np.asarray(starts, float)[:, None], np.asarray(ends, float)[:, None]
    along = b - a
    along[along == 0] = 1e-13
    t0, t1 = (low - a) / along, (low + 1 - a) / along
    enter, leave = np.minimum(t0, t1).max(axis=2), np.maximum(t0, t1).min(axis=2)
    best = np.where(np.maximum(enter, 0) <= np.minimum(leave, 1), 0.0, np.inf)
    for end in (a, b):
        best = np.minimum(best, np.linalg.norm(end - np.clip(end, low, low + 1), axis=2))
    for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
        to = low + corner - a
        t = np.clip((to * along).sum(axis=2) / (along * along).sum(axis=2), 0, 1)
        best = np.minimum(best, np.linalg.norm(to - t[..., None] * along, axis=2))
    both = np.concatenate([a, b], axis=1)
    edge = np.minimum(both, blocked.shape[::-1] - both).min(axis=(1, 2))
    return np.minimum(best.min(axis=1, initial=np.inf), edge)


def oracle(blocked, radius, stops):
    """Lengths of feasible paths between stops, over polygons drawn around every cell corner."""
    sides = 4 if radius <= TINY else 12 if radius < 1 else 20
    angles = (np.arange(sides) + 0.5) * math.tau / sides
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * radius / math.cos(math.pi / sides)
    cells = np.argwhere(blocked)[:, ::-1]
    corners = np.unique(np.concatenate([cells + c for c in np.ndindex(2, 2)]), axis=0)
    nodes = (corners[:, None] + ring).reshape(-1, 2)
    nodes = np.concatenate([stops, nodes[clearance(blocked, nodes, nodes) >= radius - 1e-9]])
    lengths = np.zeros((len(nodes), len(nodes)))
    for i, node in enumerate(nodes[:-1]):
        others = nodes[i + 1 :]
        free = clearance(blocked, np.broadcast_to(node, others.shape), others) >= radius - 1e-9
        lengths[i, i + 1 :] = free * (np.linalg.norm(others - node, axis=1) + 1e-12)
    return dijkstra(lengths, directed=False, indices=range(len(stops)))


def random_map(rng, size):
    """Specks, boxes, and thin walls at any angle."""
    blocked = rng.random((size, size)) < rng.choice([0, 0.01, 0.03])
    for _ in range(rng.integers(1, 4) * size // 24):
        row, column = rng.integers(0, size, 2)
        blocked[row : row + rng.integers(1, 5), column : column + rng.integers(1, 5)] = True
    for _ in range(rng.integers(1, 4) * size // 24):
        line = np.linspace(*rng.integers(0, size, (2, 2)), size).round().astype(int)
        blocked[line[:, 0], line[:, 1]] = True
    return blocked


def free_points(rng, blocked, radius, count):
    points = rng.random((count * 20, 2)) * len(blocked)
    return points[clearance(blocked, points, points) > radius][:count]


def planner_for(blocked, radius, **options):
    grid = OccupancyMap(blocked.astype(np.int8) * 100, 1.0, (0, 0))
    return Planner(grid, radius_m=radius, **options)


def assert_drivable(blocked, radius, route):
    points = np.array(route.points)
    assert clearance(blocked, points[:-1], points[1:]).min() > radius * 0.994  # chords cut arcs
    drawn = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    assert drawn - 1e-5 <= route.length_m <= drawn * 1.002


@pytest.mark.parametrize("seed", range(7))
def test_paths_are_drivable_and_none_is_shorter(seed):
    rng = np.random.default_rng(seed)
    radius = [0, 0.3, 0.5, 0.75, 1, 1.45, 2.2][seed % 7]
    blocked = random_map(rng, 24)
    stops = free_points(rng, blocked, radius, 7)
    known = oracle(blocked, max(radius, TINY), stops)
    planner = planner_for(blocked, radius)
    for goal, start in np.ndindex(len(stops), len(stops)):
        route = planner.route([stops[start], stops[goal]])
        if route.length_m is None:
            assert math.isinf(known[start, goal])
        elif start != goal:
            assert route.length_m <= known[start, goal] + 1e-6
            assert_drivable(blocked, radius, route)


@pytest.mark.parametrize("radius", [TINY, 0.4, 1.0, 3.7])
def test_segment_tests_agree(radius):
    rng = np.random.default_rng(1)
    blocked = np.pad(rng.random((60, 90)) < 0.004, 1, constant_values=True)
    starts = rng.random((2000, 2)) * (92, 62)
    ends = starts + rng.normal(size=(2000, 2)) * rng.choice([0, 1, 20], (2000, 2))
    passes = FreeSpace(blocked, radius).passes(*starts.T, *ends.T)
    assert np.array_equal(passes, clearance(blocked, starts, ends) >= radius)


@pytest.mark.parametrize("seed", range(4))
def test_a_snapped_end_moves_to_the_nearest_place_that_fits(seed):
    rng = np.random.default_rng(seed)
    blocked, radius = random_map(rng, 24), 1.3
    planner = planner_for(blocked, radius, snap_m=3)
    lattice = np.mgrid[0:24:0.2, 0:24:0.2].reshape(2, -1).T
    lattice = lattice[clearance(blocked, lattice, lattice) >= radius]
    for start in free_points(rng, blocked, 0, 25):
        near = lattice[np.linalg.norm(lattice - start, axis=1) < 3]
        near = near[clearance(blocked, np.broadcast_to(start, near.shape), near) > TINY]
        if len(near):
            goal = near[np.argmin(np.linalg.norm(near - start, axis=1))]
            route = planner.route([start, goal])
            assert route.length_m is None or route.snapped_m <= math.dist(start, goal) + 0.1
            assert "no room" not in (route.reason or "")


@pytest.mark.parametrize("seed", range(6))
def test_the_roadmap_for_large_maps_agrees_with_the_exact_graph(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    radius = [0, 0.5, 1.45][seed % 3]
    blocked = random_map(rng, 96)
    pairs = free_points(rng, blocked, radius, 12).reshape(-1, 2, 2)
    exact = planner_for(blocked, radius)
    lengths = [exact.route(pair).length_m for pair in pairs]
    monkeypatch.setattr(roadmap, "EXACT_PAIRS", 0)
    monkeypatch.setattr(search, "_LOCAL_TRIES", 0)
    planner = planner_for(blocked, radius)
    for pair, length in zip(pairs, lengths, strict=True):
        route = planner.route(pair)
        assert (route.length_m is None) == (length is None)
        if length is not None:
            assert route.length_m == pytest.approx(length, rel=0.003)
            assert_drivable(blocked, radius, route)
