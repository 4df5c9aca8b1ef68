"""What real Nav2 does at its edges, and what the evaluator makes of it."""

import signal
import time

from pytest import approx

from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.reference.planner import Planner
from support.graph import until
from support.real_nav2 import room, settled


def test_a_goal_at_once_after_load_map_has_the_new_maps_length(beside_nav2, tmp_path):
    nav2, listener = beside_nav2()
    walled = room.write_map(tmp_path / "walled", [*room.WALLS, (-1.0, 1.0, 1.5, 1.2)])
    empty = room.write_map(tmp_path / "empty", room.WALLS)
    for path, target in [(walled, room.NORTH_WEST), (empty, room.START)] * 3:
        nav2.sender.load_map(path)
        goal = nav2.sender.to_pose(target)
        goal.wait()
        run = settled(listener, goal)
        planner = Planner(load_map(path), radius_m=room.ROBOT_RADIUS)
        true_m = planner.route([tuple(run["start"]), target[:2]]).length_m
        print(f"{run['lengths_m']} for {true_m:.3f}: {run['warning_codes']}")
        assert run["optimal_length_m"] == approx(true_m, abs=0.15)


def test_a_loop_a_moved_goal_and_a_path_with_no_navigator(beside_nav2):
    nav2, listener = beside_nav2()
    sender = nav2.sender

    def run_of(goal):
        assert goal.wait().status == "SUCCEEDED"
        return settled(listener, goal)

    loop = run_of(sender.through_poses([room.NORTH_WEST, room.NORTH_EAST, room.START]))
    assert (loop["outcome"], loop["spl"]) == ("missed", 0)
    followed = run_of(sender.follow_path_to(room.NORTH_WEST))
    assert (followed["kind"], followed["outcome"]) == ("follow_path", "arrived")
    assert followed["optimal_length_m"] == approx(2.2, abs=0.1)
    assert "goal_maybe_moved" in run_of(sender.to_pose((3.3, 1.5, 0.0)))["warning_codes"]
    assert len(listener.runs) == 3


def test_a_goal_sent_each_second_arrives_once(beside_nav2):
    nav2, listener = beside_nav2()
    for _ in range(10):
        goal = nav2.sender.to_pose(room.NORTH_WEST)
        time.sleep(1.0)  # the sender's own pace
    goal.wait()
    settled(listener, goal)
    (run,) = [run for run in listener.runs if run["scored"]]
    assert run["outcome"] == "arrived"
    assert run["path_length_m"] == approx(nav2.sender.true_length, abs=0.05)


def test_a_killed_nav2_aborts_the_run_when_it_went(beside_nav2):
    nav2, listener = beside_nav2()
    began_s, goal = time.monotonic(), nav2.sender.to_pose(room.BEHIND_WALL)
    goal.wait_until_driven(1.0)
    for name in ("/bt_navigator", "/controller_server"):
        nav2.processes[name].send_signal(signal.SIGKILL)
    lived_s = time.monotonic() - began_s
    (run,) = until(lambda: listener.runs)
    print(f"{run['duration_s']:.2f} s for {lived_s:.2f} s")
    assert (run["outcome"], run["duration_s"]) == ("aborted", approx(lived_s, abs=1.0))
