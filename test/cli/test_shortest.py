"""`navmetrics shortest`."""

import numpy as np
import pytest
from PIL import Image

ACROSS = ("--from", "-2", "-2", "--to", "2", "-2")


def save_map(folder, name, grey):
    """A 6 m square around the origin, with a wall 2 m thick up to y = 2."""
    pixels = np.full((60, 60), 254, dtype=np.uint8)
    pixels[10:, 20:40] = grey
    Image.fromarray(pixels).save(folder / f"{name}.pgm")
    path = folder / f"{name}.yaml"
    path.write_text(
        f"image: {name}.pgm\nresolution: 0.1\norigin: [-3, -3, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.25\n"
    )
    return path


@pytest.fixture
def walled(tmp_path):
    return save_map(tmp_path, "walled", 0)


def test_one_pair(cli, walled):
    assert cli("shortest", walled, "--radius", "0", *ACROSS) == "10.246 m\n"  # 2 + 2 sqrt(17)
    assert cli("shortest", walled, "--set", "robot.radius_m=0", *ACROSS) == "10.246 m\n"
    assert "no path" in cli("shortest", walled, "--radius", "0.6", *ACROSS)


def test_a_table_of_pairs_and_a_plot(cli, walled, tmp_path):
    pairs, plot = tmp_path / "pairs.csv", tmp_path / "paths.png"
    pairs.write_text("start_x,start_y,goal_x,goal_y\n-2,-2,-2,1\n-2,-2,0,0\n-2,-2,1e30,0\n")
    result = cli.json("shortest", walled, "--pairs", pairs, "--plot", plot)
    assert result["lengths_m"] == [pytest.approx(3), None, None]
    assert "obstacle" in result["reasons"][1]
    with Image.open(plot) as picture:
        assert (0, 114, 178) in [colour for _, colour in picture.getcolors(1 << 16)]


def test_unknown_and_keepout_options(cli, walled, tmp_path):
    def length_m(*options):
        grey = save_map(tmp_path, "grey", 205)
        return cli.json("shortest", grey, *ACROSS, *options)["lengths_m"][0]

    assert length_m() == pytest.approx(4)
    assert "reference.keep_unknown" in cli.err
    assert length_m("--keep-unknown") > 10
    assert length_m("--keep-unknown", "--allow-unknown") == pytest.approx(4)
    assert length_m("--keepout", walled) > 10


def test_bad_input_is_one_line(cli, walled, tmp_path):
    pairs = tmp_path / "pairs.csv"
    pairs.write_text("start_x,start_y,goal_x,goal_y\n1,2,,4\n")
    assert "row 2, column goal_x" in cli.error("shortest", walled, "--pairs", pairs)
    assert "either" in cli.error("shortest", walled, "--from", "0", "0")
    assert "radius" in cli.error("shortest", walled, *ACROSS, "--radius", "-1")
    assert "gone.yaml" in cli.error("shortest", tmp_path / "gone.yaml", *ACROSS)
    assert "plot" in cli.error("shortest", walled, *ACROSS, "--plot", tmp_path / "no" / "a.png")
