"""A TurtleBot 4, whose base is under _do_not_use and is republished only in part."""

import pytest
import yaml
from pytest import approx

from support.bags import Recording

HAZARDS = "irobot_create_msgs/msg/HazardDetectionVector"
BUMP = {"detections": [{"type": 1}]}
NAMESPACES = pytest.mark.parametrize("namespace", ["", "/tb4"])
PROFILES = pytest.mark.parametrize(
    "profile", [(), ("--robot", "turtlebot4"), ("--robot", "create3")]
)


def turtlebot4(namespace, hazards=("_do_not_use/hazard_detection",)):
    """2 m in 4 s and then 4 s at rest, at 36 W, with one hit that each topic tells 1 s later."""
    base = f"{namespace}/_do_not_use"

    def step(bag):
        time_ns, _, odometry = bag.messages[-1]
        bag.topics[f"{base}/odom"] = bag.topics[bag.odom]
        bag.messages.append((time_ns, f"{base}/odom", odometry))
        for prefix in (base, namespace):
            bag.battery(f"{prefix}/battery_state", voltage=14.4, current=-2.5)
            bag.add(f"{prefix}/tf", "tf2_msgs/msg/TFMessage")
        for topic in (f"{base}/cmd_vel", f"{namespace}/cmd_vel_unstamped"):
            bag.add(topic, "geometry_msgs/msg/Twist")

    bag = Recording(f"{namespace}/odom", each_step=step).drive(1, 0)
    bag.topics |= {f"{namespace}/{name}": HAZARDS for name in hazards}
    bag.start(2, namespace).drive(4)
    for topic in (f"{namespace}/{name}" for name in hazards):
        bag.add(topic, HAZARDS, **BUMP).drive(0.1, 0).add(topic, HAZARDS).drive(0.9, 0)
    return bag.drive(4 - len(hazards), 0).stop(namespace).drive(1, 0)


@NAMESPACES
@PROFILES
@pytest.mark.parametrize(
    "hazards",
    [
        ["_do_not_use/hazard_detection"],
        ["_do_not_use/hazard_detection", "hazard_detection"],
        ["hazard_detection"],
    ],
    ids=["as shipped", "republished", "not hidden"],
)
def test_one_robot_and_one_hit(cli, tmp_path, namespace, profile, hazards):
    path = turtlebot4(namespace, hazards).mcap(tmp_path / "a.mcap")
    (run,) = cli.json("score", path, *profile)["runs"]
    assert (run["collisions"], run["pose_source"]) == (1, f"{namespace}/odom")
    assert (run["path_length_m"], run["energy_wh"]) == approx((2, 36 * 8 / 3600), rel=0.02)
    assert not [code for code in run["warning_codes"] if code.startswith("topic_")]


@NAMESPACES
@PROFILES
def test_the_doctor_takes_only_the_bumper_from_the_base(cli, tmp_path, namespace, profile):
    path, params = turtlebot4(namespace).db3(tmp_path / "a.db3"), tmp_path / "params.yaml"
    found = cli.json("doctor", path, *profile, "-o", params)
    for names in ([topic["topic"] for topic in found["topics"]], found["record_command"].split()):
        hidden = [name for name in names if "_do_not_use" in name]
        assert hidden == [f"{namespace}/_do_not_use/hazard_detection"]
    values = yaml.safe_load(params.read_text())["/**/navmetrics"]["ros__parameters"]
    chosen = [values[f"topics.{role}"] for role in ("odom", "battery", "cmd_vel", "contact")]
    assert chosen == [
        "odom",
        "battery_state",
        "cmd_vel_unstamped",
        ["_do_not_use/hazard_detection"],
    ]


@PROFILES
def test_a_copy_that_never_spoke_hides_no_hit(cli, tmp_path, profile):
    bag = turtlebot4("")
    bag.topics["/hazard_detection"] = HAZARDS
    (run,) = cli.json("score", bag.mcap(tmp_path / "a.mcap"), *profile)["runs"]
    assert run["collisions"] == 1


def test_a_battery_that_is_not_republished_is_read_from_the_base(cli, tmp_path):
    bag = turtlebot4("/tb4")
    bag.messages = [item for item in bag.messages if item[1] != "/tb4/battery_state"]
    (run,) = cli.json("score", bag.mcap(tmp_path / "a.mcap"))["runs"]
    assert run["energy_wh"] == approx(36 * 8 / 3600, rel=0.02)


def test_two_of_them_are_two_robots(cli, tmp_path):
    bag, other = turtlebot4("/a"), turtlebot4("/b", hazards=())
    bag.topics |= other.topics
    path = bag.mcap(tmp_path / "a.mcap", messages=sorted(bag.messages + other.messages))
    assert "several robots (/a, /b)" in cli.error("doctor", path)
    for name, collisions in (("a", 1), ("b", None)):
        (run,) = cli.json("score", path, "--set", f"topics.namespace={name}")["runs"]
        assert run["collisions"] == collisions


def test_after_a_recording_without_hidden_topics_the_doctor_asks_for_the_bumper(cli, tmp_path):
    path = Recording().drive(1).mcap(tmp_path / "a.mcap")
    command = cli.json("doctor", path, "--robot", "turtlebot4")["record_command"].split()
    assert {"/hazard_detection", "/_do_not_use/hazard_detection"} <= set(command)
