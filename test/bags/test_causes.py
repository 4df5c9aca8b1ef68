"""The inputs that tell causes, in bags of each kind."""

import math

import pytest
from pytest import approx

from navmetrics_ros import score_bag
from support.bags import Recording

LOG = "nav2_msgs/msg/BehaviorTreeLog"


def troubled(log_type):
    bag = Recording()

    def log(node, before, status):
        change = {"node_name": node, "previous_status": before, "current_status": status}
        bag.add("/behavior_tree_log", log_type, event_log=[change])

    def scan(bag):
        layout = {"angle_increment": math.tau / 90, "range_max": 10.0, "ranges": [2.0] * 90}
        bag.add("/lidar/scan", "sensor_msgs/msg/LaserScan", header=bag.header("laser"), **layout)

    bag.each_step = scan
    bag.drive(1, 0).start(6.0)
    log("NavigateRecovery", "IDLE", "RUNNING")
    bag.drive(4)
    log("FollowPath", "RUNNING", "FAILURE")
    log("Wait", "IDLE", "RUNNING")
    bag.drive(5, 0)
    log("Wait", "RUNNING", "SUCCESS")
    bag.drive(2).add("/speed_limit", "nav2_msgs/msg/SpeedLimit", speed_limit=0.2).drive(5, 0.2)
    bag.add("/speed_limit", "nav2_msgs/msg/SpeedLimit").drive(4).stop().drive(1, 0)
    return bag


@pytest.mark.parametrize("kind", ["Jazzy's MCAP", "Jazzy's db3", "Humble's db3"])
def test_the_trees_log_and_the_speed_limit_need_no_definitions(kind, tmp_path):
    bag = troubled("humble_msgs/msg/BehaviorTreeLog" if "Humble" in kind else LOG)
    bag.topics["/behavior_tree_log"] = LOG
    path = bag.mcap(tmp_path / "a.mcap") if "MCAP" in kind else bag.db3(tmp_path / "a.db3")
    (run,) = score_bag(path)
    found = {event.kind: event for event in run.events}
    assert set(found) == {"blocked", "recovery", "slow"}
    assert found["recovery"].detail == "wait, after the controller could not follow the path"
    assert found["slow"].detail.endswith("under a speed limit of 0.2 m/s")
    assert (found["recovery"].lost_s, found["slow"].lost_s) == approx((5, 3), abs=0.2)


def test_the_doctor_says_when_tf_does_not_place_the_lidar(cli, tmp_path):
    path = troubled(LOG).mcap(tmp_path / "a.mcap")
    found = cli.json("doctor", path)
    assert any("no transform from the robot's base to laser" in line for line in found["problems"])
    assert "/lidar/scan" in found["record_command"]
    (run,) = score_bag(path)
    assert run.min_clearance_m is None
    assert "lidar_unplaced" in run.warning_codes
    assert "tf_static" in cli("explain", path, run.id)
