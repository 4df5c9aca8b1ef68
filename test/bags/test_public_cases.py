"""Recordings of robots' quirks, and of Nav2 at its edges, against their right values."""

import json

import pytest
from pytest import approx

pytest.importorskip("rosbags")

from navmetrics_ros import score_bag

# Each run's outcome, path length and optimal length.
CASES = {
    "twist_only_odometry.mcap": [("arrived", 12, 6)],
    "held_poses.mcap": [("arrived", 12, 6)],
    "tf_only_pose.mcap": [("arrived", 6, 6)],
    "relative_topic_names.mcap": [("arrived", 6, 6)],
    "tilted_lidar_odometry.mcap": [("arrived", 6, 6)],
    "upside_down_lidar.mcap": [("arrived", 6.708, 6.708)],
    "bursty_mocap_noise.mcap": [("no_goal", 1.7, None)],
    "gps_only.mcap": [("arrived", 200, None)],
    "gps_ekf.mcap": [("arrived", 200, 200)],
    "goal_pose_no_status.mcap": [("arrived", 6, 6), ("arrived", 4, 4)],
    "move_base_goals.bag": [("arrived", 3, 3), ("aborted", 1, 4)],
    "follow_path_only.mcap": [("arrived", 6, 6)],
    "route_no_map.mcap": [("arrived", 11.65, 11.65)],
    "route_aborted.mcap": [("aborted", 9.414, 10.05)],
    "elevator_in_goal.mcap": [("arrived", 11, None)],
}
ORDINARY = {
    "radius_assumed",
    "battery_sparse",
    "goal_unknown",
    "via_unknown",
    "length_from_plan",
    "no_contact_topic",
}


@pytest.mark.parametrize("name", CASES)
def test_quirks(public_data, name):
    runs = score_bag(public_data / "cases" / name)
    for run, (outcome, path_m, optimal_m) in zip(runs, CASES[name], strict=True):
        assert (run.outcome, run.path_length_m) == (outcome, approx(path_m, rel=0.015))
        assert run.optimal_length_m == (optimal_m and approx(optimal_m, abs=0.005))


def test_milliamps(public_data):
    path = public_data / "cases" / "milliamps.mcap"
    assert score_bag(path)[0].energy_wh is None
    assert score_bag(path, settings={"energy.current_scale": 0.001})[0].mean_power_w == approx(18)


def by_id(public_data, name):
    return {run.id[:4]: run for run in score_bag(public_data / "bags" / name)}


def test_swapped_maps_a_skipped_loop_and_a_killed_navigator(public_data):
    runs = by_id(public_data, "nav2_map_swap")
    truth = json.loads((public_data / "bags" / "nav2_map_swap" / "truth.json").read_text())
    for goal in truth[:6]:
        run = runs[goal["id"][:4]]
        assert run.optimal_length_m == approx(goal["true_optimal_m"], abs=0.01)
        assert set(run.warning_codes) <= ORDINARY
    assert [runs[name].outcome for name in ("8de5", "9eb5")] == ["missed", "missed"]
    assert (runs["963f"].outcome, runs["963f"].duration_s) == ("aborted", approx(3.2, abs=0.5))


def test_jumps_and_a_goal_sent_again(public_data):
    runs = by_id(public_data, "nav2_jumps_resends")
    assert runs["6860"].spl == approx(4.691 / 5.527, abs=0.005)
    assert [runs[name].spl for name in ("3a45", "21a9", "7950")] == [None] * 3
    first, last = runs["499e"].started_at, runs["b27d"].started_at
    resent = [run for run in runs.values() if first <= run.started_at <= last]
    assert [run.outcome for run in resent if run.scored] == ["arrived"]


@pytest.mark.parametrize(
    ("name", "planted"),
    [
        ("five_successes", {}),
        ("mixed_outcomes", {}),
        ("through_poses", {}),
        ("waypoints", {}),
        ("edge_cases", {"9f0f": {"goal_maybe_moved"}}),
        ("causes", {"84c1": {"localiser_jumped"}}),
    ],
)
def test_only_a_planted_fault_raises_a_doubt(public_data, name, planted):
    runs = by_id(public_data, f"nav2_{name}")
    doubts = {key: set(run.warning_codes) - ORDINARY for key, run in runs.items()}
    assert {key: codes for key, codes in doubts.items() if codes} == planted
