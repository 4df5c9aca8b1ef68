"""Learning the robot from nodes that hold Nav2's parameters, over real parameter services."""

import array
import json

import pytest
from pytest import approx

from navmetrics_ros import score_bag
from support import gap
from support.fake_nav2 import Robot
from support.graph import need_ros, qos, until
from support.needs import need_bags


@pytest.fixture
def nav2_node(graph):
    import rclpy

    nodes = []

    def start(name, namespace, values):
        nodes.append(rclpy.create_node(name, namespace=namespace or "/", context=graph.context))
        for key, value in values.items():
            nodes[-1].declare_parameter(key, value)
        graph.spin_also(nodes[-1])
        return nodes[-1]

    return start


def bring_up(nav2_node, namespace=""):
    from rclpy.parameter import Parameter

    costmap = {"robot_radius": 0.1, "footprint": str(gap.FOOTPRINT)}
    controller = {"goal_checker_plugins": ["wide"], "wide.xy_goal_tolerance": 0.8}
    # Declared with no value, it empties any reply that it is part of.
    controller |= {"FollowPath.vx_max": 0.7, "FollowPath.primary_controller": Parameter.Type.STRING}
    nav2_node("controller_server", namespace, controller)
    nav2_node("velocity_smoother", namespace, {"max_velocity": [0.6, 0.0, 2.0]})
    return nav2_node("global_costmap", f"{namespace}/global_costmap", costmap)


def publish_grid(robot, topic, cells):
    from nav_msgs.msg import OccupancyGrid

    grid = OccupancyGrid(data=array.array("b", cells.tobytes()))
    grid.header.frame_id = "map"
    grid.info.resolution, grid.info.width, grid.info.height = 0.1, 80, 80
    grid.info.origin.position.x = grid.info.origin.position.y = -4.0
    robot.publisher(OccupancyGrid, topic, qos(1, latched=True)).publish(grid)


def test_it_follows_a_nav2_that_starts_later_and_its_recording_scores_alike(graph, nav2_node):
    from rclpy.parameter import Parameter

    folder = graph.folder / "bags"
    settings = {"reference.sources": "[map]", "record.folder": folder}
    node, listener = graph.evaluator(settings, namespace="/amr1"), graph.listen("/amr1")
    assert listener.diagnostic("robot", "assumed to be 0.22").level == b"\1"
    robot, costmap = Robot(graph, "/amr1"), bring_up(nav2_node, "/amr1")
    publish_grid(robot, "map", gap.cells())
    for text in ("0.35 (nav2)", "0.8 (nav2)", "0.6 (nav2)"):
        listener.diagnostic("robot", text)
    robot.ready(listener).trip((0, 1.6), (2.1, 1.6), (2.1, 0.7), goal=gap.GOAL)
    wide = listener.run(0, lambda run: run["spl"] is not None)
    assert wide["optimal_length_m"] == approx(gap.round_the_wall_m(0.35), abs=0.005)
    assert (wide["outcome"], wide["cruise_speed_m_s"]) == ("arrived", 0.6)

    robot.drive(gap.GOAL)
    costmap.set_parameters([Parameter("footprint", value="[]")])
    listener.diagnostic("robot", "a radius of 0.1 m")
    robot.trip((0, 0))
    narrow = listener.run(1, lambda run: run["spl"] is not None)
    assert narrow["optimal_length_m"] == approx(gap.THROUGH_M)
    assert node.stop() == 0
    need_bags()
    again = score_bag(next(folder.iterdir()))
    assert [run.robot_setup for run in again] == [wide["robot_setup"], narrow["robot_setup"]]


def test_it_follows_the_keepout_filter_to_a_mask_of_any_name(graph, nav2_node):
    need_ros(nav2_msgs=True)
    from nav2_msgs.msg import CostmapFilterInfo
    from rclpy.parameter import Parameter

    values = {"robot_radius": 0.2, "filters": ["zones"], "zones.filter_info_topic": "/zone_info"}
    values |= {"zones.plugin": "nav2_costmap_2d::KeepoutFilter", "zones.enabled": True}
    costmap, robot = nav2_node("global_costmap", "/global_costmap", values), Robot(graph)
    info = robot.publisher(CostmapFilterInfo, "zone_info", qos(1, latched=True))
    info.publish(CostmapFilterInfo(type=0, filter_mask_topic="/forbidden"))
    publish_grid(robot, "forbidden", gap.cells(wall=False))
    publish_grid(robot, "map", gap.cells())
    graph.evaluator({"reference.sources": "[map]"})
    listener = graph.listen()
    listener.diagnostic("robot", "/forbidden (nav2)")
    robot.ready(listener).trip(*gap.WAY_ROUND)
    run = listener.run(0, lambda run: run["spl"] is not None)
    assert run["optimal_length_m"] == approx(gap.round_the_wall_m(0.2), abs=0.005)
    costmap.set_parameters([Parameter("zones.enabled", value=False)])
    until(lambda: "forbidden" not in str(listener.diagnostics["robot"]), "the zones to go")


def test_the_doctor_reads_them_too(graph, nav2_node):
    bring_up(nav2_node)
    doctor = graph.navmetrics("doctor", "--json", "--seconds", "1")
    assert doctor.wait() == 0
    told = json.loads(doctor.output)
    assert {name: entry["value"] for name, entry in told["robot_setup"].items()} == {
        "radius_m": 0.35,
        "footprint": gap.FOOTPRINT,
        "goal_tolerance_m": 0.8,
        "top_speed_m_s": 0.6,
    }
    assert told["assumed"] == ["there are no keep-out zones"]
