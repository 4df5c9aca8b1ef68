import contextlib
import math
import socket
import urllib.request

import pytest
from pytest import approx

from support.fake_nav2 import Robot
from support.graph import until
from support.real_nav2 import room, settled

TWO_CELLS_M = 2 * room.RESOLUTION


def assert_sources_agree(run):
    nav2_m, map_m = run["lengths_m"]["nav2"], run["lengths_m"]["map"]
    print(f"nav2 {nav2_m:.3f} m, map {map_m:.3f} m, plan {run['lengths_m']['plan']:.3f} m")
    assert abs(nav2_m - map_m) <= 0.015 * map_m + TWO_CELLS_M


@pytest.mark.parametrize("namespace", ["", "robot1"])
def test_outcomes_and_lengths_agree_with_the_goal_sender(beside_nav2, namespace):
    nav2, listener = beside_nav2(namespace)
    sender = nav2.sender

    def check(goal, outcome, slack_m=0.02):
        truth, run = goal.wait(), settled(listener, goal)
        print(f"{outcome}: {run['path_length_m']:.3f} m, truth {truth.true_length:.3f} m")
        assert (run["outcome"], run["nav_status"]) == (outcome, truth.status.lower())
        assert abs(run["path_length_m"] - truth.true_length) <= 0.01 * truth.true_length + slack_m
        return run

    run = check(sender.to_pose(room.BEHIND_WALL), "arrived")
    assert_sources_agree(run)
    assert (run["optimal_source"], run["recoveries"], run["error_code"]) == ("nav2", 0, 0)
    assert run["spl"] < 0.95 and run["energy_source"] == "battery"
    assert check(sender.to_pose(room.OFF_MAP), "aborted")["error_code"] == 204

    goal = sender.to_pose(room.NORTH_WEST)
    goal.wait_until_driven(0.5)
    goal.cancel()
    check(goal, "canceled", 0.15)  # the truth comes at 10 Hz, and the robot is moving
    goal = sender.to_pose(room.START)
    goal.wait_until_driven(0.3)
    newer = sender.to_pose(room.NORTH_EAST)
    check(goal, "preempted", 0.15)
    run = check(newer, "arrived", 0.15)
    assert run["goal"] == approx(room.NORTH_EAST[:2], abs=0.06)
    assert_sources_agree(run)

    run = check(sender.through_poses([(2.2, 2.2, 3.14), (1.0, 2.2, 3.14)]), "arrived")
    assert run["optimal_source"] == "plan"
    before = len(listener.runs)
    route = sender.waypoints([room.NORTH_WEST, room.OFF_MAP, (0.0, 1.0, -1.57)]).wait()
    listener.run(before + 2)
    legs = listener.runs[before:]
    assert [leg["outcome"] for leg in legs] == ["arrived", "aborted", "arrived"]
    assert sum(leg["path_length_m"] for leg in legs) == approx(route.true_length, rel=0.02)

    node, own = sender.node, f"{nav2.prefix}/navmetrics_reference"
    for topic, _ in node.get_topic_names_and_types():
        if topic.endswith("/plan") or "costmap" in topic or "footprint" in topic:
            sources = {info.node_namespace for info in node.get_publishers_info_by_topic(topic)}
            assert topic.startswith(own) or not any(s.startswith(own) for s in sources), topic


def test_both_sources_keep_out_of_the_same_mask(beside_nav2, tmp_path):
    mask = room.write_map(tmp_path / "mask", [(-0.9, 1.0, 0.6, 1.2)])
    params = tmp_path / "navmetrics.yaml"
    params.write_text(f"reference:\n  keepout_file: {mask}\n")
    nav2, listener = beside_nav2("", f"params_file:={params}", "label:=1.10")
    goal = nav2.sender.to_pose(room.NORTH_WEST)
    goal.wait()
    run = settled(listener, goal)
    assert run["label"] == "1.10"
    assert run["lengths_m"]["map"] > 2.7
    assert_sources_agree(run)


def test_50_goals_just_after_a_costmap_clear_are_neither_aborted_nor_redirected(beside_nav2):
    nav2, listener = beside_nav2()
    targets = [(0.0, 0.0, 0.0), (0.6, 0.0, 0.0)]
    for number in range(1, 51):
        target = targets[number % 2]
        nav2.sender.clear_costmap()
        goal = nav2.sender.to_pose(target)
        assert goal.wait().status == "SUCCEEDED", number
        assert math.dist(nav2.sender.true_position, target[:2]) < 0.3, number
    settled(listener, goal)
    assert [(run["outcome"], run["optimal_source"]) for run in listener.runs] == [
        ("arrived", "nav2")
    ] * 50


def test_a_small_computers_profile_starts_no_planner_and_records(ros2, graph):
    arguments = ["robot:=turtlebot4", "use_sim_time:=True", "record:=true", "namespace:=/tb"]
    launch = ros2(
        "launch", "navmetrics_ros", "evaluator.launch.py", *arguments, env=graph.environment()
    )
    listener = graph.listen("/tb")
    listener.diagnostic("recording", str(graph.folder / "xdg" / "navmetrics" / "bags"))
    listener.diagnostic("clock", "/clock")
    assert "planner_server" not in launch.output


def test_the_argument_outranks_a_profile_that_starts_no_planner(ros2, graph):
    arguments = ["evaluator.launch.py", "robot:=turtlebot4", "reference_planner:=true"]
    ros2("launch", "navmetrics_ros", *arguments, env=graph.environment())
    listener = graph.listen()
    status = listener.diagnostic("reference", "the reference planner has no map")
    assert (status.level, "comes from" in status.message) == (b"\1", False)
    Robot(graph).publish_map(wall_top_m=1)
    listener.diagnostic("reference", "comes from nav2")
    listener.diagnostic("robot", "0.175 (profile)")
    assert not any("Nav2" in name for name in listener.diagnostics)


def test_a_wrong_setting_stops_the_launch_with_its_cause(ros2, graph):
    launch = ros2(
        "launch", "navmetrics_ros", "evaluator.launch.py", "robot:=x", env=graph.environment()
    )
    assert launch.wait() != 0
    assert "no robot profile 'x'" in launch.output


def test_sync_starts_from_the_launch_file_and_a_password_never_reaches_its_log(ros2, graph):
    def launch(user):
        url = f"sync_url:=postgresql://{user}@/fleet?host={graph.folder}"  # no server there
        arguments = ["evaluator.launch.py", "reference_planner:=false", url]
        return ros2("launch", "navmetrics_ros", *arguments, env=graph.environment())

    refused = launch("robot:secret")
    assert refused.wait() != 0
    assert "~/.pgpass" in refused.output and "secret" not in refused.output
    running = launch("robot")
    until(lambda: "[navmetrics-2] " in running.output and "/fleet" in running.output)
    assert "has died" not in running.output


def test_ros2_run(ros2, graph):
    ros2(
        "run",
        "navmetrics_ros",
        "evaluator",
        "--ros-args",
        "-p",
        "label:=x",
        env=graph.environment(),
    )
    listener = graph.listen()
    assert until(lambda: listener.summaries)[0]["label"] == "x"


def test_the_fleet_launch_file_serves_its_page(ros2, graph):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    robot = ["evaluator", "--ros-args", "-r", "__ns:=/amr7"]
    ros2("run", "navmetrics_ros", *robot, env=graph.environment())
    ros2("launch", "navmetrics_ros", "fleet.launch.py", f"port:={port}", env=graph.environment())

    def page():
        with contextlib.suppress(OSError):
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return opener.open(f"http://127.0.0.1:{port}/", timeout=5).read()
        return b""

    assert until(lambda: b"amr7" in page(), "the robot on the status page")


def test_the_demo_launch_file(ros2, graph):
    launch = ros2("launch", "navmetrics_ros", "demo.launch.py", "runs:=1", env=graph.environment())
    assert graph.listen("/navmetrics_demo").run(0)["outcome"] == "arrived"
    assert launch.wait() == 0
