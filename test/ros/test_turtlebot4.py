"""A live TurtleBot 4. A Bool stands in for its hazards, whose package is not installed here."""

import json

import pytest
from pytest import approx

from support.fake_nav2 import Robot
from support.graph import STRAIGHT, need_ros, qos, until

HIDDEN = "_do_not_use/hazard_detection"
PROFILE = {**STRAIGHT, "robot.profile": "turtlebot4"}


def turtlebot4(graph, namespace):
    """The republished robot, and its base's own odometry, battery and commands."""
    from geometry_msgs.msg import Twist
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import BatteryState

    robot = Robot(graph, namespace)
    kinds = {"odom": Odometry, "battery_state": BatteryState, "cmd_vel": Twist}
    return robot, [robot.publisher(kind, f"_do_not_use/{name}") for name, kind in kinds.items()]


def bumper(robot, name):
    from std_msgs.msg import Bool

    return robot.publisher(Bool, name, qos(reliable=False))


def trip_with_a_hit(robot, goal, *bumpers):
    """Each bumper tells of the hit long enough after the last to make it another."""
    robot.start(goal)
    robot.drive(goal)
    for publisher in bumpers:
        for pressed in (True, False):
            publisher.publish(publisher.msg_type(data=pressed))
        robot.wait(5)
    robot.stop()


@pytest.mark.parametrize("namespace", ["", "/tb4"])
def test_hits_come_from_the_base_and_count_once_when_republished(graph, namespace):
    robot, copies = turtlebot4(graph, namespace)
    hidden, listener = bumper(robot, HIDDEN), graph.listen(namespace)
    graph.evaluator(PROFILE, namespace=namespace)
    robot.ready(listener)
    until(lambda: robot.step() or hidden.get_subscription_count(), "a subscriber to the bumper")
    trip_with_a_hit(robot, (1, 0), hidden)
    run = listener.run(0)
    assert (run["collisions"], run["pose_source"]) == (1, f"{namespace}/odom")
    assert run["path_length_m"] == approx(1, abs=0.03)

    public = bumper(robot, "hazard_detection")
    robot.wait(16)  # 2 s of real time, in which the evaluator looks at the graph again
    trip_with_a_hit(robot, (2, 0), hidden, public)
    assert listener.run(1)["collisions"] == 1

    graph.node.destroy_publisher(hidden)
    until(lambda: robot.step() or public.get_subscription_count(), "a subscriber to the copy")
    trip_with_a_hit(robot, (3, 0), public)
    assert listener.run(2)["collisions"] == 1
    assert [copy.get_subscription_count() for copy in copies] == [0, 0, 0]


@pytest.mark.parametrize(
    ("namespace", "name", "options"),
    [("", HIDDEN, ["--robot", "create3"]), ("/tb4", "_do_not_use/bumper", [])],
)
def test_the_doctor_finds_one_robot_and_records_its_bumper(graph, namespace, name, options):
    need_ros(nav2_msgs=True)
    from tf2_msgs.msg import TFMessage

    robot, _ = turtlebot4(graph, namespace)
    bumper(robot, name)
    for topic in ("tf", "_do_not_use/tf"):
        robot.publisher(TFMessage, topic)
    doctor = graph.navmetrics("doctor", "--json", "--seconds", "1", *options)
    until(lambda: robot.step() or doctor.popen.poll() is not None, "the doctor")
    command = json.loads(doctor.output)["record_command"].split()
    assert [topic for topic in command if "_do_not_use" in topic] == [f"{namespace}/{name}"]
    assert {f"{namespace}/odom", f"{namespace}/battery_state"} <= set(command)
