"""Bags whose poses and goals come from elsewhere than Odometry and Nav2's status."""

import pytest
from pytest import approx

pytest.importorskip("rosbags")
pytest.importorskip("mcap")

from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from navmetrics_ros import score_bag
from support.bags import EPOCH_NS, Recording, message

STRAIGHT = {"reference.sources": "straight"}


def add_tf(bag):
    link = {"header": bag.header(), "child_frame_id": "base_link"}
    link["transform"] = {"translation": {"x": bag.x}, "rotation": {"w": 1.0}}
    bag.add("/tf", "tf2_msgs/msg/TFMessage", transforms=[link])


def add_pose(bag, topic="/amcl_pose"):
    kind, pose = "geometry_msgs/msg/PoseWithCovarianceStamped", {"position": {"x": bag.x}}
    bag.add(topic, kind, header=bag.header(), pose={"pose": pose})


def add_fix(bag, status=0):
    place = {"latitude": 45 + bag.x / 111_131.7, "longitude": 9.0, "status": {"status": status}}
    bag.add("/gps/fix", "sensor_msgs/msg/NavSatFix", header=bag.header(), **place)


def without_odometry(bag, path):
    del bag.topics[bag.odom]
    return bag.mcap(path / "a.mcap", messages=[m for m in bag.messages if m[1] != bag.odom])


@pytest.mark.parametrize(
    ("adders", "source"),
    [((add_tf,), "/tf"), ((add_pose,), "/amcl_pose"), ((add_pose, add_tf), "/tf")],
)
def test_a_pose_from_elsewhere_needs_no_setting(tmp_path, cli, adders, source):
    bag = Recording(each_step=lambda bag: [add(bag) for add in adders]).drive(1, 0)
    path = without_odometry(bag.start(3).drive(6).stop(), tmp_path)
    (run,) = score_bag(path, settings=STRAIGHT)
    assert (run.pose_source, run.path_length_m, run.spl) == (source, approx(3), approx(1))
    found = cli.json("doctor", path)
    assert found["pose_source"] == source
    assert not [problem for problem in found["problems"] if problem.startswith("odom")]


def test_the_pose_of_something_else_is_not_the_robots(tmp_path, cli):
    bag = Recording(each_step=lambda bag: add_pose(bag, "/person_pose")).drive(2)
    assert "perhaps /person_pose" in cli.error("score", without_odometry(bag, tmp_path))


def test_fixes_with_a_goal_in_degrees_on_the_command_line(tmp_path, cli):
    bag = Recording(x=500.0)
    add_fix(bag, status=-1)
    bag.x, bag.each_step = 0.0, add_fix
    path = without_odometry(bag.drive(1, 0).drive(20), tmp_path)
    goal = ("--goal", 45 + 10 / 111_131.7, 9.0, "--set", "reference.sources=straight")
    (run,) = cli.json("score", path, *goal)["runs"]
    assert (run["path_length_m"], run["optimal_length_m"]) == approx((10, 10), abs=0.01)


def test_the_doctor_names_a_frozen_pose(tmp_path, cli):
    bag = Recording()
    for _ in range(100):
        bag.time_ns += 50_000_000
        twist = {"twist": {"linear": {"x": 0.5}}}
        bag.add("/odom", "nav_msgs/msg/Odometry", header=bag.header(), twist=twist)
    assert "odom: path length unknown: the pose stood" in cli(
        "doctor", bag.mcap(tmp_path / "a.mcap")
    )


def test_goal_poses_alone_give_inferred_runs(tmp_path):
    bag = Recording().drive(1, 0)
    for goal_x, seconds in ((2, 4), (5, 6), (9, 1)):
        pose = {"position": {"x": goal_x}}
        bag.add("/goal_pose", "geometry_msgs/msg/PoseStamped", header=bag.header(), pose=pose)
        bag.drive(seconds).drive(1, 0)
    runs = score_bag(bag.mcap(tmp_path / "a.mcap"), settings=STRAIGHT)
    assert [run.outcome for run in runs] == ["arrived", "arrived", "interrupted"]
    assert [run.path_length_m for run in runs] == approx([2, 3, 0.5])
    assert {run.kind for run in runs} == {"inferred"}


def test_a_plain_recording_of_a_namespaced_robot_needs_no_setting(tmp_path):
    bag, pose = Recording().drive(1, 0), {"position": {"x": 2}}
    bag.add("/goal_pose", "geometry_msgs/msg/PoseStamped", header=bag.header(), pose=pose)
    bag.drive(4).drive(1, 0)
    bag.topics = {f"/r1{topic}": kind for topic, kind in bag.topics.items()}
    moved = [(time_ns, f"/r1{topic}", raw) for time_ns, topic, raw in bag.messages]
    (run,) = score_bag(bag.mcap(tmp_path / "a.mcap", messages=moved), settings=STRAIGHT)
    assert (run.outcome, run.path_length_m) == ("arrived", approx(2))


def test_move_base(tmp_path, cli):
    types, path = get_typestore(Stores.ROS1_NOETIC), tmp_path / "a.bag"
    action = "move_base_msgs/msg/MoveBaseActionGoal"
    for name, text in {
        "move_base_msgs/msg/MoveBaseGoal": "geometry_msgs/PoseStamped target_pose",
        action: "Header header\nactionlib_msgs/GoalID goal_id\nMoveBaseGoal goal",
    }.items():
        types.register(get_types_from_msg(text, name))
    with Writer(path) as writer:
        links, goals = {}, {}

        def add(step, topic, kind, **values):
            links[topic] = links.get(topic) or writer.add_connection(topic, kind, typestore=types)
            raw = types.serialize_ros1(message(kind, values, types=types), kind)
            writer.write(links[topic], EPOCH_NS + step * 10**8, raw)

        replaced = "This goal was canceled because another goal was received by the simple server"
        events = {
            20: ("a", 9.0, {}),
            40: ("b", 8.0, {"a": (2, replaced)}),
            80: (None, 0, {"b": (3, "Goal reached.")}),
            90: ("c", 20.0, {}),
            100: (None, 0, {"c": (2, "")}),
        }
        for step in range(110):
            header, pose = {"frame_id": "map"}, {"pose": {"position": {"x": step / 10}}}
            add(step, "/odom", "nav_msgs/msg/Odometry", header=header, pose=pose)
            name, x, ends = events.get(step, (None, 0, {}))
            if name:
                target = {"header": header, "pose": {"position": {"x": x}}}
                add(step, "/move_base/goal", action, goal={"target_pose": target})
            goals |= ends | ({name: (1, "")} if name else {})
            listed = [{"goal_id": {"id": n}, "status": s, "text": t} for n, (s, t) in goals.items()]
            add(step, "/move_base/status", "actionlib_msgs/msg/GoalStatusArray", status_list=listed)
    runs = score_bag(path, settings=STRAIGHT)
    assert [run.outcome for run in runs] == ["preempted", "arrived", "canceled"]
    assert [run.optimal_length_m for run in runs] == approx([7, 4, 11])
    assert cli.json("doctor", path)["record_command"].startswith("rosbag record /odom")
