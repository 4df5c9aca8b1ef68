"""The evaluator beside a stand-in for Nav2."""

import math

import pytest
from pytest import approx

from support.fake_nav2 import Navigator, Planner, Robot, heard, pose_stamped
from support.graph import STRAIGHT, need_ros, qos, until

REFERENCE = "navmetrics_reference/compute_path_to_pose"


@pytest.fixture(autouse=True)
def _nav2_msgs():
    need_ros(nav2_msgs=True)


def transform(parent, child, x):
    from geometry_msgs.msg import TransformStamped
    from tf2_msgs.msg import TFMessage

    link = TransformStamped(child_frame_id=child)
    link.header.frame_id, link.transform.translation.x = parent, float(x)
    return TFMessage(transforms=[link])


def succeed(navigator, robot, *waypoints):
    goal = navigator.accept(robot.position, *waypoints)
    robot.drive(*waypoints)
    robot.wait(0.2)
    navigator.set(goal, "SUCCEEDED")


def test_every_status_sequence_and_no_request_to_the_robots_own_planner(graph):
    from geometry_msgs.msg import PoseStamped
    from nav2_msgs.action import NavigateToPose

    own, reference = Planner(graph, "compute_path_to_pose"), Planner(graph, REFERENCE)
    graph.evaluator()
    listener = graph.listen()
    navigator = Navigator(graph).ready()
    through = Navigator(graph, action="NavigateThroughPoses").ready()
    robot = Robot(graph)
    goal_pose = robot.publisher(PoseStamped, "goal_pose")
    heard(goal_pose)
    listener.diagnostic("reference", "comes from nav2")
    robot.ready(listener)

    succeed(navigator, robot, (0, 1), (2, 1), (2, 0))
    goal = navigator.accept((2, 0), (5, 0))
    robot.drive((3, 0))
    navigator.set(goal, "CANCELING")
    navigator.set(goal, "CANCELED")
    robot.wait(2)
    goal = navigator.accept()  # deep in an obstacle
    navigator.feedback(goal, (3, 0), recoveries=15)
    robot.wait(1)
    navigator.set(goal, "ABORTED", error_code=208)
    robot.wait(2)
    old = navigator.accept((3, 0), (9, 0))
    robot.drive((4, 0))
    through.set(through.accept(), "ABORTED")
    goal = navigator.accept()
    navigator.set(old, "ABORTED")
    navigator.plan((4, 0), (9, 0))
    navigator.plan((4, 0), (4, 1))
    robot.drive((4, 1))
    navigator.set(goal, "SUCCEEDED")
    robot.wait(2)
    goal_pose.publish(pose_stamped((4, 2.7)))  # which the planner moves
    robot.wait(0.1)
    succeed(navigator, robot, (4, 2))
    robot.wait(2)
    succeed(through, robot, (5, 2), (5, 3), (4, 3))

    listener.run(7)
    listener.run(0, lambda run: run["optimal_source"] == "nav2")
    code = 208 if hasattr(NavigateToPose.Result, "error_code") else None  # Humble's has none
    listener.run(2, lambda run: run["error_code"] == code)
    runs = sorted(listener.runs, key=lambda run: run["started_at"])
    assert [(run["outcome"], round(run["path_length_m"], 1)) for run in runs] == [
        ("arrived", 4),
        ("canceled", 1),
        ("aborted", 0),
        ("preempted", 1),
        ("aborted", 0),
        ("arrived", 1),
        ("missed", 1),
        ("arrived", 3),
    ]
    assert runs[0]["lengths_m"] == approx({"nav2": 2 * math.sqrt(2), "plan": 4, "straight": 2})
    assert runs[0]["spl"] == approx(math.sqrt(2) / 2, rel=0.01)
    assert (runs[2]["recoveries"], runs[5]["goal"], runs[7]["optimal_source"]) == (
        15,
        [4, 1],
        "plan",
    )
    assert own.requests == []
    assert all(request.use_start for request in reference.requests)


def test_a_planner_that_is_slow_fails_dies_and_comes_back_blocks_nothing(graph):
    planner = Planner(graph, REFERENCE)
    graph.evaluator({"reference.timeout_s": 30})
    listener = graph.listen()
    navigator = Navigator(graph).ready()
    listener.diagnostic("reference", "comes from nav2")
    robot = Robot(graph).ready(listener)
    planner.may_answer.clear()
    succeed(navigator, robot, (1, 0))
    assert listener.run(0)["optimal_source"] == "plan"
    planner.may_answer.set()
    listener.run(0, lambda run: run["optimal_source"] == "nav2" and run["efficiency"])

    planner.error_code = 208
    succeed(navigator, robot, (2, 0))
    assert (
        listener.run(1, lambda run: "no path" in str(run["warnings"]))["optimal_source"] == "plan"
    )
    planner.die()
    listener.diagnostic("reference", "no reference planner")
    robot.wait(0.2)
    succeed(navigator, robot, (3, 0))
    listener.run(2, lambda run: "no reference planner" in str(run["warnings"]))
    Planner(graph, REFERENCE)
    listener.diagnostic("reference", "comes from nav2")
    robot.wait(0.2)
    succeed(navigator, robot, (4, 0))
    listener.run(3, lambda run: run["optimal_source"] == "nav2")
    until(lambda: listener.summaries[-1]["runs"] == 4, "each run to be counted once")


def test_a_planner_with_no_map_and_no_nav2_is_not_said_to_give_the_length(graph):
    Planner(graph, REFERENCE)
    graph.evaluator()
    status = graph.listen().diagnostic("reference", "no map and no Nav2")
    assert (status.level, "comes from" in status.message) == (b"\1", False)


def test_a_planner_that_never_answers_is_given_up(graph):
    Planner(graph, REFERENCE).may_answer.clear()
    graph.evaluator({"reference.timeout_s": 0.5})
    listener = graph.listen()
    navigator = Navigator(graph).ready()
    listener.diagnostic("reference", "comes from nav2")
    succeed(navigator, Robot(graph).ready(listener), (1, 0))
    run = listener.run(0, lambda run: "no answer in 0.5 s" in str(run["warnings"]))
    assert run["optimal_source"] == "plan"


def test_another_robots_planner_is_refused_too(graph):
    planner, _ = Planner(graph, "/r2/compute_path_to_pose"), Navigator(graph, "/r2")
    graph.evaluator({"reference.planner_action": "/r2/compute_path_to_pose"}, namespace="/r1")
    listener = graph.listen("/r1")
    navigator = Navigator(graph, "/r1").ready()
    listener.diagnostic("reference", "the robot's own planner")
    succeed(navigator, Robot(graph, "/r1").ready(listener), (1, 0))
    listener.run(0, lambda run: "own planner" in str(run["warnings"]))
    assert planner.requests == []


def test_a_late_start_and_a_restart_count_no_goal_twice(graph, cli):
    navigator, robot, listener = Navigator(graph), Robot(graph), graph.listen()
    navigator.set(navigator.accept(), "SUCCEEDED")
    goal = navigator.accept()
    node = graph.evaluator()
    listener.diagnostic("goals", "age")
    navigator.ready()
    robot.ready(listener).drive((1, 0))
    navigator.set(goal, "SUCCEEDED")
    succeed(navigator, robot, (2, 0))
    listener.run(1)
    goal = navigator.accept((2, 0), (9, 0))
    live = listener.floats("current/path_length")
    until(lambda: robot.step() or len(live) > 3, "the third run")
    graph.restart(node)
    listener.run(2)
    robot.ready(listener)
    navigator.ready().set(goal, "SUCCEEDED")
    succeed(navigator, robot, (3, 0))
    listener.run(3)
    assert cli.json("summary", graph.store)["outcomes"] == {"arrived": 2, "interrupted": 2}


def test_nav2_dying_mid_run_and_coming_back(graph):
    graph.evaluator()
    listener = graph.listen()
    navigator, robot = Navigator(graph).ready(), Robot(graph).ready(listener)
    navigator.accept((0, 0), (5, 0))
    robot.drive((1, 0))
    navigator.die()
    succeed(Navigator(graph).ready(), robot, (2, 0))
    listener.run(1)
    assert [run["outcome"] for run in listener.runs] == ["aborted", "arrived"]


@pytest.mark.parametrize(("tf", "prefix"), [("/r1/tf", ""), ("/tf", "r1/")])
def test_tf_in_a_namespace_or_with_prefixed_frames(graph, tf, prefix):
    from tf2_msgs.msg import TFMessage

    publisher = graph.node.create_publisher(TFMessage, tf, 10)
    static = graph.node.create_publisher(TFMessage, f"{tf}_static", qos(1, latched=True))
    static.publish(transform("map", f"{prefix}world", 7))
    graph.evaluator(STRAIGHT, namespace="/r1")
    listener = graph.listen("/r1")
    robot = Robot(graph, "/r1", frame=f"{prefix}odom")
    robot.on_step = lambda: publisher.publish(transform(f"{prefix}world", f"{prefix}odom", 3))
    heard(publisher, static)
    robot.ready(listener).start((12, 0))
    robot.drive((2, 0))
    robot.stop()
    run = listener.run(0)
    assert (run["outcome"], run["start"], run["spl"]) == ("arrived", [10, 0], approx(1))
