"""Lengths known in closed form, the rules for ends, and maps that change."""

import csv
import math

import numpy as np
import pytest

from navmetrics_ros.reference import arcs, roadmap, search
from navmetrics_ros.reference.grid import MapError, OccupancyMap
from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.reference.planner import Planner

LEFT, RIGHT = (1.0, 1.0), (4.0, 1.0)


def room(*boxes, value=100, resolution_m=0.05, origin=(0.0, 0.0)):
    """A 5 m square with boxes (x0, y0, x1, y1), measured from its own corner."""
    cells = np.zeros((round(5 / resolution_m),) * 2, dtype=np.int8)
    for box in boxes:
        x0, y0, x1, y1 = (round(side / resolution_m) for side in box)
        cells[y0:y1, x0:x1] = value
    return OccupancyMap(cells, resolution_m, origin)


def over_the_wall(radius_m):
    """From LEFT to RIGHT over WALL: a tangent and an arc on each side, and the wall's top."""
    reach = math.hypot(1, 2)
    turn = math.atan2(2, 1) + math.asin(radius_m / reach)
    return 2 * (math.sqrt(reach**2 - radius_m**2) + radius_m * turn) + 1


WALL = (2, 0, 3, 3)


@pytest.fixture(params=["exact", "roadmap"])
def either_method(request, monkeypatch):
    if request.param == "roadmap":
        monkeypatch.setattr(roadmap, "EXACT_PAIRS", 0)
        monkeypatch.setattr(search, "_LOCAL_TRIES", 0)


@pytest.mark.parametrize("radius_m", [0, 0.01, 0.22, 0.9])
def test_around_a_wall(radius_m, either_method):
    route = Planner(room(WALL), radius_m=radius_m).route([LEFT, RIGHT])
    assert route.length_m == pytest.approx(over_the_wall(radius_m), abs=1e-4)
    assert (route.points[0], route.points[-1]) == (LEFT, RIGHT)
    assert (route.reason, route.snapped_m) == (None, 0)


def test_in_plain_sight_and_through_vias():
    planner = Planner(room(), radius_m=0.22)
    assert planner.route([LEFT, LEFT]).length_m == 0
    route = planner.route([LEFT, RIGHT, (4, 4)])
    assert route.length_m == pytest.approx(6)
    assert route.points == (LEFT, RIGHT, (4, 4))


@pytest.mark.parametrize(("radius_m", "passes"), [(0.22, True), (0.225, True), (0.226, False)])
def test_a_door_admits_a_robot_no_wider_than_itself(radius_m, passes, either_method):
    grid = room((2, 0, 3, 3), (2, 3.45, 3, 5), resolution_m=float(np.float32(0.05)))
    route = Planner(grid, radius_m=radius_m).route([LEFT, RIGHT])
    if passes:
        assert route.length_m == pytest.approx(over_the_wall(radius_m), abs=1e-4)
    else:
        assert (route.length_m, route.points) == (None, ())
        assert "no path" in route.reason


@pytest.mark.parametrize(("radius_m", "passes"), [(0.249, True), (0.25, True), (0.251, False)])
def test_a_slanted_gap_between_two_corners(radius_m, passes, either_method):
    grid = room((0, 0, 2.2, 2.3), (2.5, 2.7, 5, 5))  # the corners are 0.5 m apart
    route = Planner(grid, radius_m=radius_m).route([(0.5, 2.7), (4.5, 2.3)])
    assert (route.length_m is not None) == passes


def test_a_point_cannot_slip_between_cells_that_touch_at_a_corner(either_method):
    grid = OccupancyMap(np.eye(20, dtype=np.int8) * 100, 1.0, (0.0, 0.0))
    assert Planner(grid, radius_m=0).route([(5, 15), (15, 5)]).length_m is None


def test_a_point_may_start_on_a_wall():
    route = Planner(room(WALL), radius_m=0).route([(2, 1), (3, 1)])
    assert route.length_m == pytest.approx(5, abs=1e-3)


def test_unknown_blocks_unless_allowed():
    grid = room(WALL, value=-1)
    assert Planner(grid, radius_m=0.2).route([LEFT, RIGHT]).length_m > 5
    assert "unknown space" in Planner(grid, radius_m=0.2).route([LEFT, (2.5, 1)]).reason
    allowed = Planner(grid, radius_m=0.2, allow_unknown=True)
    assert allowed.route([LEFT, RIGHT]).length_m == pytest.approx(3)


@pytest.mark.parametrize("resolution_m", [0.01, 0.05, 0.5])
def test_a_keepout_mask_has_its_own_origin_and_resolution(resolution_m):
    mask = room((1, 1, 2, 5), resolution_m=resolution_m, origin=(1.0, -2.0))
    planner = Planner(room(), radius_m=0.2, keepout=mask)
    assert planner.route([LEFT, RIGHT]).length_m == pytest.approx(over_the_wall(0.2))
    assert "keep-out" in planner.route([LEFT, (2.5, 1)]).reason


def test_a_keepout_line_thinner_than_a_cell_still_blocks():
    mask = room((2.5, 0, 2.51, 5), resolution_m=0.01)
    assert Planner(room(), radius_m=0, keepout=mask).route([LEFT, RIGHT]).length_m is None


def test_a_docked_start_is_moved_and_the_distance_added():
    planner = Planner(room(WALL), radius_m=0.22)
    route = planner.route([(1.9, 1), LEFT])
    assert route.snapped_m == pytest.approx(0.12)
    assert route.length_m == pytest.approx(0.9)
    assert np.allclose(route.points, [(1.9, 1), (1.78, 1), LEFT])
    assert planner.route([(1.9, 0.1), LEFT]).snapped_m == pytest.approx(math.hypot(0.12, 0.12))
    assert planner.route([(1.9, 1), (1.9, 1)]).length_m == 0


def test_an_end_is_moved_neither_too_far_nor_through_a_wall():
    near = Planner(room(WALL), radius_m=0.22, snap_m=0.1).route([(1.9, 1), LEFT])
    assert "no room" in near.reason
    slot = room((2, 0, 2.05, 5), (2.25, 0, 2.3, 5))
    assert "no room" in Planner(slot, radius_m=0.22).route([(2.1, 1), LEFT]).reason


@pytest.mark.parametrize(
    ("goal", "reason"),
    [((2.1, 1), "in an obstacle"), ((9, 1), "outside the map"), ((math.nan, 1), "outside the map")],
)
def test_an_impossible_end_is_named(goal, reason):
    route = Planner(room(WALL), radius_m=0.22).route([LEFT, goal])
    assert route.length_m is None
    assert route.reason.startswith("the goal") and reason in route.reason


def test_a_robot_larger_than_the_map_has_no_room():
    assert "no room" in Planner(room(WALL), radius_m=1e6, snap_m=1e9).route([LEFT, RIGHT]).reason


@pytest.mark.parametrize("radius_m", [-0.1, math.nan, math.inf])
def test_a_bad_radius_is_refused(radius_m):
    with pytest.raises(MapError, match="radius"):
        Planner(room(), radius_m=radius_m)


def test_too_many_corners_is_a_reason(monkeypatch):
    monkeypatch.setattr(arcs, "MAX_ARCS", 1)
    assert "over the limit" in Planner(room(WALL), radius_m=0.2).route([LEFT, RIGHT]).reason


def test_an_update_repeats_no_work_unless_it_can_change_the_answer(monkeypatch):
    built = []
    monkeypatch.setattr(search, "exposed_arcs", lambda s: built.append(s) or arcs.exposed_arcs(s))
    speck = (4.8, 4.8, 4.9, 4.9)
    planner = Planner(room(WALL, speck), radius_m=0.2)
    planner.route([LEFT, RIGHT])
    for grid in (room(WALL, speck), room(WALL), room(WALL, (0.2, 4, 0.4, 4.5))):
        planner.update(grid)
        assert planner.route([LEFT, RIGHT]).length_m == pytest.approx(over_the_wall(0.2))
    planner.update(room((2, 0, 3, 5)))
    assert len(built) == 1
    assert planner.route([LEFT, RIGHT]).length_m is None
    planner.update(room((1, 0, 2, 3), origin=(1.0, 0.0)))
    assert planner.route([(1.5, 4), (4, 4)]).length_m == pytest.approx(2.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_changing_map_gives_what_a_new_planner_gives(seed):
    rng = np.random.default_rng(seed)
    cells = (rng.random((80, 80)) < 0.02).astype(np.int8) * 100
    planner = Planner(OccupancyMap(cells, 0.05, (0, 0)), radius_m=0.06)
    start, goal = rng.uniform(1, 3, (2, 2))
    for _ in range(20):
        cells = cells.copy()
        row, column = rng.integers(0, 70, 2)
        cells[row : row + 10, column : column + 10] = (rng.random((10, 10)) < 0.03) * 100
        grid = OccupancyMap(cells, 0.05, (0, 0))
        start = start + rng.normal(0, 0.1, 2)
        planner.update(grid)
        fresh = Planner(grid, radius_m=0.06).route([start, goal])
        assert planner.route([start, goal]).length_m == pytest.approx(fresh.length_m)


@pytest.mark.parametrize("name", ["depot", "tb3_sandbox", "warehouse"])
def test_known_lengths_on_nav2_maps(name, public_data):
    with (public_data / "paths" / f"{name}.csv").open() as file:
        cases = [[float(cell) for cell in row] for row in list(csv.reader(file))[1:]]
    planner = Planner(load_map(public_data / "maps" / f"{name}.yaml"), radius_m=cases[0][4])
    for case in cases:
        assert planner.route([case[0:2], case[2:4]]).length_m == pytest.approx(case[5], rel=0.001)
