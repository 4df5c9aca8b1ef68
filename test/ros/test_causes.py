"""The inputs that tell causes, over DDS, and what the node publishes of them."""

import json
import math

import numpy as np
import pytest
from pytest import approx

from support.fake_nav2 import Navigator, Robot, heard
from support.graph import STRAIGHT, need_ros, qos, until
from support.needs import need_bags
from support.sim_robot import HALL, ranges_to

POST = (2.9, 0.3, 3.1, 0.5)
LIDAR_X_M, BEAMS = 0.1, 360


class Nav2Robot(Robot):
    """With a lidar ahead of its centre, and Nav2's topics about what it is doing."""

    def __init__(self, graph, *, stamped):
        from action_msgs.msg import GoalStatusArray
        from geometry_msgs.msg import TransformStamped, Twist, TwistStamped
        from nav2_msgs.msg import BehaviorTreeLog, CollisionMonitorState, SpeedLimit
        from sensor_msgs.msg import LaserScan
        from tf2_msgs.msg import TFMessage

        super().__init__(graph, "/r1", speed_up=3)
        self.told_m_s, self._command = None, TwistStamped() if stamped else Twist()
        self.cmd_vel = self.publisher(type(self._command), "cmd_vel")
        self.scan = self.publisher(LaserScan, "scan", qos(reliable=False))
        self.tree = self.publisher(BehaviorTreeLog, "behavior_tree_log")
        self.waits = self.publisher(GoalStatusArray, "wait/_action/status", qos(latched=True))
        self.safety = self.publisher(CollisionMonitorState, "collision_monitor_state")
        self.limit = self.publisher(SpeedLimit, "speed_limit")
        mount = TransformStamped(child_frame_id="laser")
        mount.header.frame_id, mount.transform.translation.x = "base_link", LIDAR_X_M
        static = self.publisher(TFMessage, "tf_static", qos(latched=True))
        static.publish(TFMessage(transforms=[mount]))
        heard(self.cmd_vel, self.scan, self.tree, self.waits, self.safety, self.limit, static)

    def step(self, speed=0.0):
        from sensor_msgs.msg import LaserScan

        super().step(speed)
        if told_m_s := self.told_m_s or speed:
            getattr(self._command, "twist", self._command).linear.x = told_m_s
            self.cmd_vel.publish(self._command)
        if self.sent % 2:
            scan = LaserScan(angle_increment=math.tau / BEAMS, range_min=0.05, range_max=20.0)
            scan.header.stamp, scan.header.frame_id = self.stamp(), "laser"
            directions = np.exp(1j * math.tau / BEAMS * np.arange(BEAMS))
            origin = complex(*self.position) + LIDAR_X_M
            scan.ranges = ranges_to((*HALL, POST), origin, directions).tolist()
            self.scan.publish(scan)

    def log(self, node, before, status):
        from nav2_msgs.msg import BehaviorTreeLog, BehaviorTreeStatusChange

        change = BehaviorTreeStatusChange(
            node_name=node, previous_status=before, current_status=status
        )
        self.tree.publish(BehaviorTreeLog(event_log=[change]))

    def recover(self, seconds):
        from action_msgs.msg import GoalStatus, GoalStatusArray

        self.waits.publish(GoalStatusArray(status_list=[GoalStatus(status=2)]))
        self.wait(seconds)
        self.waits.publish(GoalStatusArray(status_list=[GoalStatus(status=4)]))


@pytest.mark.parametrize("stamped", [False, True])
def test_each_trouble_is_told_once_as_it_happens_and_again_from_the_recording(graph, cli, stamped):
    need_ros(nav2_msgs=True)
    from nav2_msgs.msg import CollisionMonitorState, SpeedLimit
    from std_msgs.msg import String
    from visualization_msgs.msg import MarkerArray

    settings = {**STRAIGHT, "robot.radius_m": 0.2, "record.folder": graph.folder / "bags"}
    node = graph.evaluator(settings, namespace="/r1")
    listener, told, markers = graph.listen("/r1"), [], []
    clearances = listener.floats("current/clearance")
    graph.node.create_subscription(
        String, "/r1/navmetrics/events", lambda text: told.append(json.loads(text.data)), 100
    )
    graph.node.create_subscription(MarkerArray, "/r1/navmetrics/markers", markers.append, 10)
    navigator = Navigator(graph, "/r1").ready()
    robot = Nav2Robot(graph, stamped=stamped).ready(listener)

    goal = navigator.accept((0, 0), (9, 0))
    robot.log("NavigateRecovery", "IDLE", "RUNNING")
    robot.drive((1, 0))
    robot.told_m_s = 0.5
    robot.wait(3)
    robot.told_m_s = None
    robot.drive((4, 0))
    robot.safety.publish(CollisionMonitorState(action_type=1, polygon_name="Front"))
    robot.wait(3)
    robot.safety.publish(CollisionMonitorState())
    robot.drive((5, 0))
    robot.limit.publish(SpeedLimit(speed_limit=0.2))
    robot.drive((6, 0), speed=0.2)
    robot.limit.publish(SpeedLimit())
    robot.drive((7, 0))
    robot.log("ComputePathToPose", "RUNNING", "FAILURE")
    robot.recover(4)
    robot.drive((9, 0))
    until(lambda: robot.step() or len(told) >= 6, "the events, while the run is open")
    navigator.set(goal, "SUCCEEDED")
    run = listener.run(0)

    events = {e["detail"]: e for e in run["events"] if e["position"][0] < 8.9}
    expected = {
        "held or stuck": ("stop", 1, 3),
        "from the robot's edge, by the lidar": ("near_miss", 3, 0),
        "safety stop of the collision monitor was on (Front)": ("stop", 4, 3),
        "under a speed limit of 0.2 m/s": ("slow", 5, 3),
        "wait, after the planner found no way through": ("recovery", 7, 4),
    }
    for text, (kind, x, lost_s) in expected.items():
        (event,) = (event for detail, event in events.items() if detail.endswith(text))
        assert event["kind"] == kind
        assert event["position"] == approx((x, 0), abs=0.3)
        assert event["lost_s"] == approx(lost_s, abs=0.3)
    kinds = sorted(event["kind"] for event in events.values())
    assert kinds == ["blocked", "near_miss", "recovery", "slow", "stop", "stop"]
    assert sorted(event["kind"] for event in told[:6]) == kinds
    assert {event["run_id"] for event in told} == {run["id"]}
    assert run["min_clearance_m"] == approx(0.1, abs=0.01)
    assert np.nanmin(clearances) == approx(0.1, abs=0.04)
    until(lambda: "arrived" in markers[-1].markers[3].text, "the last markers")
    assert len(told) == len(run["events"])
    assert "near miss" in [marker.text for marker in markers[-1].markers]

    doctor = graph.navmetrics("doctor", "--json", "--seconds", "1", "--set", "topics.namespace=r1")
    until(lambda: robot.step() or doctor.popen.poll() is not None, "the doctor")
    recorded = json.loads(doctor.output)["record_command"].split()
    for name in ("scan", "cmd_vel", "wait/_action/status", "behavior_tree_log", "speed_limit"):
        assert f"/r1/{name}" in recorded

    assert node.stop() == 0
    (bag,) = (graph.folder / "bags").iterdir()
    need_bags()
    (again,) = cli.json("score", bag, "--set", "robot.radius_m=0.2")["runs"]
    for scored, live in zip(again["events"], run["events"], strict=True):
        assert scored["kind"] == live["kind"]
        assert scored["lost_s"] == approx(live["lost_s"], abs=0.3)
    for part in ("recovery", "stopped", "turning"):
        assert again["time_split_s"][part] == approx(run["time_split_s"][part], abs=0.3)
