"""A teleporting benchmark beside a stand-in for AMCL, with the real evaluator."""

import shlex
import sys

import pytest

from support.benchmarking import Benchmark, verdicts
from support.graph import Graph, need_ros

AHEAD_S = 1.0  # as AMCL dates its transform
FAR = {"id": "far", "start": [2.8, 0, 0], "goal": [2.8, 0.3]}


class TeleportedRobot:
    """It stands where a file says, and its policy reports arrival at once. Its wheels never turn.

    `localiser` is "follows", "stuck", or None for a listener that publishes no transform.
    """

    def __init__(self, graph):
        from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
        from nav_msgs.msg import Odometry
        from std_msgs.msg import Empty
        from tf2_msgs.msg import TFMessage

        self.file, self.time_s, self._stop_s = graph.folder / "place", 100.0, None
        self.reset(None)
        node = graph.node
        self._truth = node.create_publisher(Odometry, "ground_truth", 10)
        self._tf = node.create_publisher(TFMessage, "tf", 10)
        self._stop = node.create_publisher(Empty, "navmetrics/stop", 1)
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_pose, 1)
        node.create_subscription(PoseStamped, "navmetrics/goal", self._on_goal, 1)
        node.create_subscription(Empty, "navmetrics/goal/cancel", lambda _: None, 1)
        node.create_timer(0.05, self._step)

    def reset(self, localiser):
        self.localiser, self.told, self.goals_s, self._believed_x = localiser, [], [], 0.0
        self.file.write_text("0")

    def teleport(self):
        code = "import os, sys; f = sys.argv[1]; print(sys.argv[2], file=open(f + '~', 'w')); "
        code += "os.replace(f + '~', f)"
        return shlex.join([sys.executable, "-Ic", code, str(self.file), "{x}", "{y}", "{yaw}"])

    def _on_pose(self, message):
        self.told.append((self.time_s, message))
        if self.localiser == "follows":
            self._believed_x = message.pose.pose.position.x

    def _on_goal(self, _):
        self.goals_s.append(self.time_s)
        self._stop_s = self.time_s + 0.5

    def _step(self):
        self.time_s += 0.05
        truth = self._truth.msg_type(child_frame_id="base_link")
        self._stamp(truth.header, "map", self.time_s)
        truth.pose.pose.position.x = float(self.file.read_text() or 0)
        self._truth.publish(truth)
        links = [self._link("odom", "base_link", 0.0, self.time_s)]
        if self.localiser:
            links.append(self._link("map", "odom", self._believed_x, self.time_s + AHEAD_S))
        self._tf.publish(self._tf.msg_type(transforms=links))
        if self._stop_s and self.time_s > self._stop_s:
            self._stop_s = None
            self._stop.publish(self._stop.msg_type())

    def _link(self, parent, child, x, time_s):
        from geometry_msgs.msg import TransformStamped

        link = TransformStamped(child_frame_id=child)
        self._stamp(link.header, parent, time_s)
        link.transform.translation.x = x
        return link

    @staticmethod
    def _stamp(header, frame, time_s):
        header.frame_id = frame
        header.stamp.sec, header.stamp.nanosec = divmod(round(time_s * 1e9), 10**9)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    need_ros(nav2_msgs=True)  # the stand-ins hold tf2_msgs too
    with Graph(tmp_path_factory.mktemp("relocalising")) as graph:
        graph.robot, graph.listener = TeleportedRobot(graph), graph.listen()
        graph.evaluator({"topics.odom": "ground_truth", "reference.sources": "[straight]"})
        yield graph


def benchmark(graph, localiser, *options):
    graph.robot.reset(localiser)
    teleport = ("--teleport", graph.robot.teleport(), "--settle", 0.3)
    return Benchmark(graph, [FAR], "--driver", "topic", *teleport, *options).start()


def test_the_goal_waits_until_the_localisers_new_transform_is_in_force(graph):
    assert verdicts(benchmark(graph, "follows").finish()["runs"]) == [("far", "arrived")]
    told_s, told = graph.robot.told[0]
    assert (told.header.frame_id, told.pose.pose.position.x) == ("map", 2.8)
    assert graph.robot.goals_s[0] > told_s + AHEAD_S + 0.5


def test_a_localiser_that_stays_behind_gives_no_run(graph):
    stuck = benchmark(graph, "stuck", "--wait", 4)
    assert stuck.finish(2)["remaining"] == [{"scenario": "far", "repeat": 1}]
    assert "not driven: 4 s after the teleport the localiser has the robot 2.80 m" in stuck.said
    assert graph.robot.goals_s == []
    assert not any(run["scored"] for run in stuck.seen_by(graph.listener))


def test_a_listener_that_is_no_localiser_is_not_waited_for(graph):
    assert verdicts(benchmark(graph, None).finish()["runs"]) == [("far", "arrived")]
