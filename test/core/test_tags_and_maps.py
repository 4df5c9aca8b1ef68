import gc
import weakref

import numpy as np
import pytest

from navmetrics_ros.config import load_settings
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.run import Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import Answer
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.reference.grid import OccupancyMap
from support.script import Script, context


def test_a_contexts_tags_lie_over_the_settings_for_one_run():
    robot = Script({"tags.site": "depot", "tags.Shift": "night", "tags.wet": True})
    robot.feed(context(tags={"site": "yard", "shift": "", "load": 3}))
    first, second = robot.trip((1, 0)), robot.trip((2, 0))
    assert first.tags == {"site": "yard", "wet": "true", "load": "3"}
    assert second.tags == {"site": "depot", "shift": "night", "wet": "true"}
    assert list(second.settings) == ["reference.sources"]


def test_bad_tags_in_a_context_are_named_and_the_rest_applies():
    robot = Script()
    robot.feed(context(tags={"a b": "c"}, scenario="s"))
    run = robot.trip((1, 0))
    assert (run.tags, run.scenario, run.warning_codes[0]) == ({}, "s", "context_key_ignored")


@pytest.mark.parametrize(
    "text",
    [
        "tags: {version: 1.10, site: no}",
        "/**: {ros__parameters: {tags.version: 1.10, tags.site: no, alien: 1}}\n"
        "amcl: {ros__parameters: {alpha1: 0.2}}",
    ],
)
def test_tags_in_a_file_stay_text(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    assert load_settings(config=tmp_path / "a.yaml").tags == {"version": "1.10", "site": "no"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({f"tags.t{n}": "x" for n in range(33)}, "at most 32 tags"),
        ({"tags.a": "x" * 201}, "at most 200 characters"),
        ({"tags." + "a" * 65: "x"}, "1 to 64 letters"),
        ({"tags.a.b": "x"}, "1 to 64 letters"),
        ({"tags.a": ["x"]}, "one line of text"),
        ({"tags.a": "x\ny"}, "one line of text"),
        ({"tags": "x"}, "the nearest is tags.NAME"),
    ],
)
def test_the_limits_of_tags(values, cause):
    with pytest.raises(SettingsError, match=cause):
        Settings().updated(values)


def send_map(robot, side, frame="map", **more):
    grid = OccupancyMap(np.zeros((side, side), np.int8), 1.0, (0.0, 0.0))
    robot.feed(obs.Map(frame, lambda: grid, **more))
    return grid


def test_a_revision_after_a_map_swap_keeps_the_runs_map():
    robot = Script(sources=[Source.MAP])
    old = send_map(robot, 4)
    robot.trip((1, 0))
    send_map(robot, 5)
    (query,) = robot.engine.runs.queries()
    robot.engine.runs.answer(Answer(query.token, 1.0))
    (run,) = robot.runs
    assert (run.optimal_source, run.map_id) == ("map", old.id)
    assert robot.engine.runs.maps == {old.id: old}


@pytest.mark.parametrize("is_file", [False, True])
def test_a_run_in_another_frame_is_on_no_map_but_a_file(is_file):
    robot = Script(frame="odom")
    grid = send_map(robot, 4, "" if is_file else "map", is_file=is_file)
    assert robot.trip((1, 0)).map_id == (grid.id if is_file else None)


def test_the_maps_of_settled_runs_are_let_go():
    robot, maps = Script(), []
    for side in range(1, 9):
        maps.append(weakref.ref(send_map(robot, side)))
        robot.trip((side, 0))
    gc.collect()
    assert sum(grid() is not None for grid in maps) == 1
