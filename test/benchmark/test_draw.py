import itertools
import math

import numpy as np
import pytest
from PIL import Image

from navmetrics_ros.benchmark.scenarios import read_scenarios
from navmetrics_ros.config import shipped

ROOM = shipped("gazebo", "room.yaml")


@pytest.fixture
def draw(cli, tmp_path):
    def draw(*args, map_file=ROOM):
        cli("scenarios", map_file, "-o", tmp_path / "out.yaml", "--force", *args)
        return read_scenarios(tmp_path / "out.yaml")

    return draw


@pytest.fixture
def two_rooms(tmp_path):
    """Rooms from x 0 to 2 and 2.2 to 6, with a 0.3 m door, and unexplored grey beyond them."""
    pixels = np.full((30, 160), 205, np.uint8)
    pixels[:, :60] = 254
    pixels[:, 20:22] = 0
    pixels[14:17, 20:22] = 254
    Image.fromarray(pixels).save(tmp_path / "rooms.png")
    path = tmp_path / "rooms.yaml"
    path.write_text(
        "image: rooms.png\nresolution: 0.1\norigin: [0, 0, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.25\n"
    )
    return path


def ends(scenarios):
    return [pose for scenario in scenarios for pose in (scenario.start, scenario.goal)]


def test_a_seed_gives_one_list_of_which_fewer_are_the_first_few(draw):
    ten, other = draw("-n", 10, "--seed", 3), draw("-n", 10, "--seed", 4)
    assert len(ten) == 10
    assert draw("-n", 4, "--seed", 3) == ten[:4]
    assert not {s.id for s in ten} & {s.id for s in other}


def test_they_chain_unless_told_not_to(draw):
    assert all(a.goal == b.start for a, b in itertools.pairwise(draw("-n", 8)))
    assert all(a.goal != b.start for a, b in itertools.pairwise(draw("-n", 8, "--no-chain")))


@pytest.mark.parametrize(("least", "most"), [(1, 1), (1.2, 1.6), (2, 99)])
def test_the_limits_hold(cli, draw, least, most):
    limits = ("--min-length", 2, "--max-length", 5, "--min-detour", least, "--max-detour", most)
    scenarios = draw("-n", 8, *limits)
    assert len({(s.start[:2], s.goal[:2]) for s in scenarios}) == 8
    for s in scenarios:
        (length,) = cli.json("shortest", ROOM, "--from", *s.start[:2], "--to", *s.goal[:2])[
            "lengths_m"
        ]
        assert 2 <= length <= 5
        assert least - 1e-5 <= length / math.dist(s.start[:2], s.goal[:2]) <= most + 1e-5


def test_ends_keep_to_the_largest_explored_room_and_clear_of_its_walls(draw, two_rooms):
    for x, y, _ in ends(draw("-n", 30, "--no-chain", map_file=two_rooms)):
        assert 2.2 + 0.35 <= x <= 6 - 0.42  # a little less in front of the door
        assert 0.42 <= y <= 3 - 0.42


def test_a_start_picks_the_room(draw, two_rooms):
    scenarios = draw("--start", 1, 1, -1.5, map_file=two_rooms)
    assert scenarios[0].start == (1, 1, -1.5)
    assert all(pose.x < 2 for pose in ends(scenarios))


def test_a_small_robot_goes_through_the_door(draw, two_rooms):
    poses = ends(draw("--radius", 0.1, map_file=two_rooms))
    assert {pose.x < 2 for pose in poses} == {True, False}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("-n", 0), "-n must be from 1 to 2000"),
        (("--min-length", 20), "found 0 of 20"),
        (("--min-length", 5, "--max-length", 4), "--min-length"),
        (("--min-detour", 0.9), "--min-detour"),
        (("--radius", 5), "nowhere on the map"),
        (("--start", 2, 1.5), "in an obstacle"),
        (("--start", 2), "--start must be"),
    ],
)
def test_what_cannot_be_drawn_is_refused(cli, args, cause):
    assert cause in cli.error("scenarios", ROOM, *args)


def test_an_edited_file_is_not_overwritten(cli, tmp_path):
    path = tmp_path / "mine.yaml"
    for _ in range(2):
        cli("scenarios", ROOM, "-n", 2, "-o", path)
    path.write_text(edited := path.read_text() + "  - goal: [1, 0]\n")
    assert "--force" in cli.error("scenarios", ROOM, "-n", 2, "-o", path)
    assert path.read_text() == edited
