"""A robot that is no disc of 0.22 m, with nothing set but Nav2's own parameters."""

import json
import sqlite3

import pytest
from pytest import approx

from navmetrics_ros import Planner, load_map, score_bag
from support.gap import FOOTPRINT
from support.graph import call
from support.needs import need_bags
from support.real_nav2 import room, settled

COSTMAPS = ("global_costmap/global_costmap", "local_costmap/local_costmap")
GAPPED = (*room.WALLS, (1.4, -1.0, 1.6, -0.3), (1.4, 0.3, 1.6, 1.0))
GOAL = (3.0, 0.0, 0.0)


def shortest_m(map_file, run, radius_m, keepout=None):
    planner = Planner(load_map(map_file), radius_m=radius_m, keepout=keepout and load_map(keepout))
    return planner.route([run["start"], run["goal"]]).length_m


def values(run):
    assert {entry["source"] for entry in run["robot_setup"].values()} == {"nav2"}
    return {name: entry["value"] for name, entry in run["robot_setup"].items()}


@pytest.mark.parametrize("namespace", ["", "robot1"])
def test_a_wide_robot_with_a_wide_tolerance(beside_nav2, ros2, tmp_path, namespace):
    gapped = room.write_map(tmp_path / "gapped", GAPPED)
    overrides = {name: {"footprint": str(FOOTPRINT)} for name in COSTMAPS}
    overrides["map_server"] = {"yaml_filename": str(gapped)}
    overrides["controller_server"] = {
        "goal_checker.xy_goal_tolerance": 0.8,
        "goal_checker.yaw_goal_tolerance": 3.2,
        "FollowPath.desired_linear_vel": 0.4,
        "FollowPath.use_rotate_to_heading": False,  # it would, with its carrot inside the tolerance
    }
    (tmp_path / "own.yaml").write_text(f"record.folder: {tmp_path / 'bags'}")
    nav2, listener = beside_nav2(namespace, "params_file:=own.yaml", overrides=overrides)
    listener.diagnostic("robot", "0.35 (nav2)")
    goal = nav2.sender.to_pose(GOAL)
    assert goal.wait().status == "SUCCEEDED"
    run = settled(listener, goal)
    print(run["lengths_m"], run["spl"], run["goal_distance_m"], run["warnings"])
    assert values(run) == {
        "radius_m": 0.35,
        "footprint": FOOTPRINT,
        "goal_tolerance_m": 0.8,
        "top_speed_m_s": 0.4,
    }
    assert shortest_m(gapped, run, 0.22) == approx(3.0, abs=0.06)  # through the gap
    assert run["lengths_m"]["map"] == approx(shortest_m(gapped, run, 0.35), abs=0.001)
    assert run["lengths_m"]["nav2"] == approx(run["lengths_m"]["map"], abs=0.12)
    assert (run["outcome"], run["optimal_source"]) == ("arrived", "nav2")
    assert run["goal_distance_m"] > 0.5

    doctor = ros2("run", "navmetrics_ros", "navmetrics", "doctor", "--json", env=nav2.environment)
    assert doctor.wait() == 0
    assert json.loads(doctor.output)["robot_setup"] == run["robot_setup"]
    need_bags()
    (bag,) = (tmp_path / "bags").iterdir()
    assert score_bag(bag)[0].robot_setup == run["robot_setup"]
    # A bag that was recorded with no evaluator has only the published footprints.
    (seen,) = score_bag(without(bag, "nav2_parameters", tmp_path / "bare.db3"))
    assert seen.robot_setup["footprint"] == {"value": FOOTPRINT, "source": "published_footprint"}


def without(bag, topic, copy):
    with sqlite3.connect(copy) as db:
        sqlite3.connect(next(bag.glob("*.db3"))).backup(db)
        db.execute(
            "DELETE FROM messages WHERE topic_id IN (SELECT id FROM topics WHERE name LIKE ?)",
            [f"%{topic}"],
        )
    db.close()
    return copy


def test_both_sources_keep_out_of_nav2s_zones_and_follow_a_new_radius(beside_nav2, tmp_path):
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter

    # With no inflation after the filter, NavFn would graze the zone and the controller give up.
    inflated = {"filters": ["keepout_filter", "margin"], "margin.inflation_radius": 0.7}
    inflated |= {
        "margin.plugin": "nav2_costmap_2d::InflationLayer",
        "margin.cost_scaling_factor": 3.0,
    }
    nav2, listener = beside_nav2(keepout=[(-0.9, 1.0, 0.0, 1.2)], overrides={COSTMAPS[0]: inflated})
    listener.diagnostic("robot", "/keepout_filter_mask (nav2)")
    files = (tmp_path / "room.yaml", tmp_path / "keepout.yaml")
    for target, radius_m in ((room.NORTH_WEST, room.ROBOT_RADIUS), (room.START, 0.33)):
        client = nav2.sender.node.create_client(SetParameters, f"{COSTMAPS[0]}/set_parameters")
        call(client, parameters=[Parameter("robot_radius", value=radius_m).to_parameter_msg()])
        goal = nav2.sender.to_pose(target)
        assert goal.wait().status == "SUCCEEDED"
        run = settled(listener, goal)
        print(run["lengths_m"], run["path_length_m"], run["spl"], run["warnings"])
        assert (
            values(run)["radius_m"] == radius_m
            and run["lengths_m"]["straight"] < run["optimal_length_m"]
        )
        length_m = shortest_m(files[0], run, radius_m, files[1])
        assert run["lengths_m"]["map"] == approx(length_m, abs=0.001)
        assert run["lengths_m"]["nav2"] == approx(length_m, abs=0.12)
