"""Maps are read as Nav2's map server reads them."""

import array
import math

import numpy as np
import pytest
from PIL import Image

from navmetrics_ros.reference.grid import MapError, map_from_grid
from navmetrics_ros.reference.map_file import load_map

DEFAULTS = {
    "image": "map.png",
    "resolution": 0.05,
    "origin": "[-1, 2.5, 0]",
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}
GREYS = [[0, 128, 205, 254]]


@pytest.fixture
def write(tmp_path):
    def write(pixels=GREYS, dtype=np.uint8, **changes):
        fields = {**DEFAULTS, **changes}
        if pixels is not None:
            Image.fromarray(np.array(pixels, dtype=dtype)).save(tmp_path / fields["image"])
        path = tmp_path / "map.yaml"
        path.write_text("".join(f"{k}: {v}\n" for k, v in fields.items() if v is not None))
        return path

    return write


@pytest.mark.parametrize(
    ("changes", "cells"),
    [
        ({}, [100, -1, -1, 0]),
        ({"image": "map.pgm"}, [100, -1, -1, 0]),
        ({"negate": 1}, [0, -1, 100, 100]),
        ({"negate": "true"}, [0, -1, 100, 100]),
        ({"mode": "Scale"}, [100, 67, 0, 0]),
        ({"mode": "raw", "pixels": [[0, 50, 100, 101]]}, [0, 50, 100, -1]),
        ({"pixels": [[[0, 0, 0], [205, 205, 205], [255, 255, 255]]]}, [100, -1, 0]),
        ({"pixels": [[[255, 255, 255, 255], [255, 255, 255, 0], [0, 0, 0, 9]]]}, [0, -1, -1]),
        ({"pixels": [[0, 205 * 257, 65535]], "dtype": np.uint16}, [100, -1, 0]),
    ],
)
def test_modes_and_formats(write, changes, cells):
    assert load_map(write(**changes)).cells.tolist() == [cells]


def test_the_top_of_the_image_is_the_highest_y(write):
    grid = load_map(write([[0], [254]], resolution="5e-2"))
    assert grid.cells.tolist() == [[0], [100]]
    assert (grid.origin, grid.resolution_m, grid.warnings) == ((-1, 2.5), 0.05, ())


def test_unknown_grey_read_as_free_is_reported_and_can_be_kept(write):
    path = write(free_thresh=0.25)
    as_nav2, kept = load_map(path), load_map(path, keep_unknown=True)
    assert (as_nav2.cells[0, 2], kept.cells[0, 2]) == (0, -1)
    assert "reference.keep_unknown" in as_nav2.warnings[0]
    assert kept.warnings == ()


@pytest.mark.parametrize("yaw", ["1.0", "-nan", ".nan"])
def test_a_yaw_is_ignored_with_a_warning(write, yaw):
    grid = load_map(write(origin=f"[-1, 2.5, {yaw}]"))
    assert grid.origin == (-1, 2.5)
    assert "yaw" in grid.warnings[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pixels": None}, "map.png does not exist"),
        ({"resolution": None}, "needs resolution"),
        ({"resolution": "0,05"}, "resolution must be a number"),
        ({"resolution": 0}, "resolution must be a positive"),
        ({"origin": "[0, 0]"}, "three numbers"),
        ({"origin": "[-nan, 0, 0]"}, "not a position"),
        ({"origin": "[0, 0, 0"}, "not valid YAML"),
        ({"mode": "fancy"}, "mode must be"),
        ({"negate": "maybe"}, "negate must be"),
        ({"occupied_thresh": 65}, "from 0 to 1"),
    ],
)
def test_errors_name_the_file_and_the_cause(write, changes, message):
    with pytest.raises(MapError, match=f"map.yaml:? .*{message}"):
        load_map(write(**changes))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"P5 6000 6000 255 ", "over the limit"),  # refused on its header alone
        (b"P5 90000 90000 255 ", "over the limit"),
        (b"P5 10 10 255 cut", "cannot be read"),
        (b"hello", "cannot be read"),
    ],
)
def test_bad_images(write, tmp_path, content, message):
    (tmp_path / "map.pgm").write_bytes(content)
    with pytest.raises(MapError, match=message):
        load_map(write(None, image="map.pgm"))


def test_the_image_given_in_place_of_the_yaml(write):
    with pytest.raises(MapError, match=r"\.yaml file"):
        load_map(write().with_suffix(".png"))


def from_message(data, **changes):
    info = {"width": 2, "height": 2, "resolution_m": 1, "origin_x": 0, "origin_y": 0}
    return map_from_grid(data, **{**info, "origin_yaw": 0, **changes})


@pytest.mark.parametrize(
    "data", [[0, 100, -1, 0], array.array("b", [0, 100, -1, 0]), bytes([0, 100, 255, 0])]
)
def test_a_message_in_any_container(data):
    assert from_message(data).cells.tolist() == [[0, 100], [-1, 0]]


def test_a_message_is_checked():
    assert "yaw" in from_message([0] * 4, origin_yaw=math.nan).warnings[0]
    assert "only 100 blocks" in from_message([0, 0, 0, 90]).warnings[0]
    with pytest.raises(MapError, match="3 cells"):
        from_message([0] * 3)
    with pytest.raises(MapError, match="empty"):
        from_message([], width=0)


def test_public_maps(public_data):
    maps = public_data / "maps"
    for name in ("testmap", "testmap2", "100by100_10", "aws_warehouse/map"):
        assert {0, 100} <= set(np.unique(load_map(maps / f"{name}.yaml").cells))
    with pytest.raises(MapError, match=r"empty\.pgm does not exist"):
        load_map(maps / "empty_room.yaml")


@pytest.mark.parametrize(
    "named", ["/home/robot/maps/map.png", "~/map.png", "../maps/map.png", r"C:\maps\map.png"]
)
def test_an_image_that_is_not_where_it_is_named_is_taken_from_beside_the_file(write, named):
    write()
    grid = load_map(write(None, image=named))
    assert grid.cells.tolist() == [[100, -1, -1, 0]]
    assert grid.warnings == (
        f"map.yaml: its image {named} is not there, so map.png beside it is used",
    )


def test_an_image_that_is_where_it_is_named_outranks_the_one_beside_the_file(write, tmp_path):
    write()
    (tmp_path / "maps").mkdir()
    grid = load_map(write([[0]], image=str(tmp_path / "maps" / "map.png")))
    assert (grid.cells.tolist(), grid.warnings) == ([[100]], ())


def test_commands_say_that_they_took_the_image_beside_the_file(write, tmp_path, cli):
    write([[254] * 60] * 60)
    path, table = write(None, image="/home/robot/map.png"), tmp_path / "a.csv"
    table.write_text("outcome\narrived\n")
    mask = f"--set=reference.keepout_file={path}"
    for command, count in (
        (["report", table, "--map", path, "-o", tmp_path / "a.html"], 1),
        (["scenarios", path, "-n", 1, "--radius", 0.1, mask, "-o", tmp_path / "a.yaml"], 2),
    ):
        cli(*command)
        assert cli.err.count("beside it is used") == count
