import json

import pytest
from pytest import approx

pytest.importorskip("rosbags")

from navmetrics_ros import score_bag
from navmetrics_ros.bags.replay import replay
from navmetrics_ros.core.settings import Settings


def scored(public_data, name, **options):
    folder = public_data / "bags" / name
    truth = folder / "truth.json"
    return score_bag(folder, **options), json.loads(truth.read_text()) if truth.exists() else None


@pytest.mark.parametrize(
    "name", ["edge_cases", "five_successes", "mixed_outcomes", "through_poses"]
)
def test_real_nav2(public_data, name):
    runs, truth = scored(public_data, f"nav2_{name}")
    assert [(run.id, run.outcome) for run in runs] == [
        (g["uuid"], g["outcome"]) for g in truth["goals"]
    ]
    for run, goal in zip(runs, truth["goals"], strict=True):
        assert run.path_length_m == approx(goal["driven_length_m"], rel=0.01, abs=0.04)
        assert run.energy_wh == approx(goal["energy_j"] / 3600, rel=0.05, abs=0.005)
        assert goal["recoveries"] is None or (run.recoveries or 0) == goal["recoveries"]
        if goal["shortest_length_m"] and goal["plans"]:  # with no plan, no topic holds the goal
            assert run.optimal_length_m == approx(goal["shortest_length_m"], rel=0.01, abs=0.04)


def test_a_waypoint_route_is_a_run_a_leg(public_data):
    runs, truth = scored(public_data, "nav2_waypoints")
    assert [run.outcome for run in runs] == ["arrived", "aborted", "arrived", "arrived"]
    driven_m = sum(run.path_length_m for run in runs)
    assert driven_m == approx(truth["goals"][0]["driven_length_m"], rel=0.01)


@pytest.mark.parametrize("name", ["gz_wall_coast", "gz_wall_push"])
def test_real_gazebo(public_data, name):
    (run,), truth = scored(public_data, name, settings={"topics.odom": "/ground_truth"})
    impulses = [hit["m_dv_Ns"] for hit in truth["hits"]]
    assert [impact.impulse_n_s for impact in run.impacts] == approx(impulses, rel=0.15)
    assert run.energy_wh == approx(truth["true_energy_J"] / 3600, rel=0.01)
    assert (run.path_length_m, run.simulated) == (
        approx(truth["true_path_length_m"], rel=0.01),
        True,
    )


@pytest.mark.parametrize(
    ("name", "length_m", "collisions"),
    [("neato_held_bump", 5.375, 1), ("husky", 358.8, None), ("sim_zero_stamps", 6.917, None)],
)
def test_other_peoples_robots(public_data, name, length_m, collisions):
    (run,), _ = scored(public_data, name)
    assert (run.path_length_m, run.collisions) == (approx(length_m, rel=0.01), collisions)


def test_each_run_names_the_map_that_it_ran_on(public_data):
    folder = public_data / "bags" / "nav2_map_swap"
    found = replay(folder, Settings())
    walls = {
        goal["id"]: len(goal["boxes"]) for goal in json.loads((folder / "truth.json").read_text())
    }
    pairs = {(walls[run.id], run.map_id) for run in found.runs if run.id in walls}
    (_, without), (_, with_wall) = sorted(pairs)
    assert found.maps.keys() == {without, with_wall}
    assert found.maps[with_wall].cells.sum() > found.maps[without].cells.sum()
