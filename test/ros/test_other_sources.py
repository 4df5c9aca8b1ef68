"""The live node on robots that have no odometry topic, or no navigator."""

import json

from pytest import approx

from navmetrics_ros import load_runs
from support.fake_nav2 import Navigator, Robot, heard
from support.graph import STRAIGHT, need_ros, until
from support.needs import need_bags


def without_odometry(graph, publish):
    robot = Robot(graph, speed_up=4, odom=None)
    robot.on_step = lambda: publish(robot)
    heard(robot.starts, robot.stops)
    return robot


def wait_until_well(robot, listener):
    def well():
        robot.wait(0.2)
        return (status := listener.diagnostics.get("odom")) and status.level == b"\0"

    until(well, lambda: f"a pose: {listener.diagnostics.get('odom')}")
    robot.wait(2)


def test_tf_alone(graph):
    need_ros(nav2_msgs=True)
    from geometry_msgs.msg import TransformStamped
    from tf2_msgs.msg import TFMessage

    graph.evaluator(STRAIGHT)
    listener, tf = graph.listen(), graph.node.create_publisher(TFMessage, "/tf", 100)

    def publish(robot):
        link = TransformStamped(child_frame_id="base_link")
        link.header.stamp, link.header.frame_id = robot.stamp(), "map"
        link.transform.translation.x, link.transform.translation.y = map(float, robot.position)
        tf.publish(TFMessage(transforms=[link]))

    robot = without_odometry(graph, publish)
    wait_until_well(robot, listener)
    robot.trip((3, 0), (3, 4))
    run = listener.run(0)
    assert (run["pose_source"], run["path_length_m"], run["spl"]) == approx(("/tf", 7, 5 / 7))


def test_satellite_fixes_alone(graph):
    from sensor_msgs.msg import NavSatFix

    graph.evaluator(STRAIGHT)
    listener, fixes = graph.listen(), graph.node.create_publisher(NavSatFix, "/gps/fix", 100)
    latitude = lambda north_m: 45 + north_m / 111_131.7  # noqa: E731

    def publish(robot):
        fix = NavSatFix(latitude=latitude(robot.position[1]), longitude=9.0)
        fix.header.stamp = robot.stamp()
        fixes.publish(fix)

    robot = without_odometry(graph, publish)
    heard(fixes)
    wait_until_well(robot, listener)
    robot.start((9.0, latitude(4)), "wgs84")
    robot.drive((0, 4))
    robot.stop()
    run = listener.run(0)
    assert (run["outcome"], run["path_length_m"], run["spl"]) == (
        "arrived",
        approx(4, abs=0.01),
        approx(1, abs=0.01),
    )


def test_a_navigator_that_leaves_the_graph_ends_its_run(graph):
    need_ros(nav2_msgs=True)
    graph.evaluator(STRAIGHT)
    listener, navigator = graph.listen(), Navigator(graph).ready()
    robot = Robot(graph).ready(listener)
    navigator.accept((0, 0), (4, 0))
    robot.wait(0.2)
    robot.drive((1, 0))
    navigator.die()
    until(lambda: robot.wait(0.5) or listener.runs, "the run")
    run = listener.run(0)
    assert (run["outcome"], run["path_length_m"]) == ("aborted", approx(1))
    assert "navigator_gone" in run["warning_codes"]


def test_the_doctor_counts_the_publishers_of_odometry(graph):
    robots = Robot(graph), Robot(graph)
    doctor = graph.navmetrics("doctor", "--seconds", "1", "--json")
    until(lambda: robots[0].step() or doctor.popen.poll() is not None, "the doctor")
    found = json.loads(doctor.output)
    assert found["pose_source"] == "/odom"
    assert any("2 publishers" in problem for problem in found["problems"])


def test_scoring_its_own_recording_into_its_store_adds_no_run(graph, cli, tmp_path):
    need_bags()
    process = graph.evaluator({**STRAIGHT, "record.folder": tmp_path / "bags"})
    listener = graph.listen()
    robot = Robot(graph).ready(listener)
    robot.trip((1, 0))
    robot.trip((1, 1))
    listener.run(1)
    process.stop()
    live = [(run.id, run.robot) for run in load_runs(graph.store)]
    (bag,) = (tmp_path / "bags").iterdir()
    cli("score", bag, "--store", graph.store)
    assert [(run.id, run.robot) for run in load_runs(graph.store)] == live
