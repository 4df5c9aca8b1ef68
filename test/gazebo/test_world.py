"""The map matches the world, and the launch file brings it all up."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from gazebo.policy import Policy
from gazebo.simulator import BRIDGE, GOALS, MAP, WORLD, Simulator

from navmetrics_ros.benchmark.draw import Floor
from navmetrics_ros.benchmark.scenarios import read_scenarios
from navmetrics_ros.config import load_settings
from navmetrics_ros.reference.map_file import load_map
from support.benchmarking import Benchmark, launch, verdicts
from support.graph import until
from support.needs import need

SDF = ElementTree.parse(WORLD)
GRID = load_map(MAP)
X, Y = np.meshgrid(
    GRID.origin[0] + (np.arange(GRID.cells.shape[1]) + 0.5) * GRID.resolution_m,
    GRID.origin[1] + (np.arange(GRID.cells.shape[0]) + 0.5) * GRID.resolution_m,
)


def numbers(element, path):
    return [float(word) for word in element.findtext(path).split()]


def floor_plan(model):
    solid = np.zeros_like(X, dtype=bool)
    for part in SDF.iterfind(f"world/model[@name='{model}']/link/collision"):
        x, y, *_ = numbers(part, "pose")
        if part.find("geometry/box") is None:
            solid |= np.hypot(X - x, Y - y) < numbers(part, "geometry/cylinder/radius")[0]
        else:
            width, depth, _ = numbers(part, "geometry/box/size")
            solid |= (abs(X - x) < width / 2) & (abs(Y - y) < depth / 2)
    return solid


def test_the_map_is_the_worlds_floor_plan_without_the_shut_door():
    assert np.array_equal(GRID.cells, np.where(floor_plan("room"), 100, 0))
    assert set(GRID.cells[floor_plan("shut_door")]) == {0}


def test_no_start_or_goal_touches_the_shut_door():
    shipped_poses = [p[:2] for s in read_scenarios(GOALS) for p in (s.start, s.goal)]
    places = np.vstack([Floor(GRID, radius_m=0.2, clearance_m=0.2).places, shipped_poses])
    door = floor_plan("shut_door")
    gaps_m = np.hypot(places[:, :1] - X[door], places[:, 1:] - Y[door])
    assert gaps_m.min() > 0.2 + GRID.resolution_m / 2


def test_the_profile_is_the_worlds_robot():
    robot, profile = SDF.find("world/model[@name='robot']"), load_settings(robot="gazebo").robot
    assert sum(float(mass.text) for mass in robot.iter("mass")) == profile.mass_kg
    assert numbers(robot, "link/collision[@name='body']//radius") == [profile.radius_m]


def test_the_laser_sees_the_map(tmp_path):
    if not any(Path("/usr/share/glvnd/egl_vendor.d").glob("*.json")):
        need(False, "the laser needs an EGL driver, such as Debian's libegl-mesa0")
    with Simulator(tmp_path) as sim:
        from sensor_msgs.msg import LaserScan

        scans = []
        sim.node.create_subscription(LaserScan, "scan", scans.append, 1)
        sim.run(real_time_factor=1, laser_hz=10)
        scan = until(lambda: scans, "a scan", 120)[-1]
    assert (scan.header.frame_id, len(scan.ranges)) == ("laser", 360)
    walls = (GRID.cells == 100) | floor_plan("shut_door")
    for index, reach in enumerate(scan.ranges):
        angle = scan.angle_min + index * scan.angle_increment
        gaps = np.hypot(X[walls] - reach * math.cos(angle), Y[walls] - reach * math.sin(angle))
        assert gaps.min() < 0.06


def test_the_launch_file(tmp_path):
    with Simulator(tmp_path) as sim:
        Policy(sim)
        programs = {
            "ros_gz_bridge/parameter_bridge": BRIDGE,
            "tf2_ros/static_transform_publisher": "true",
        }
        world = sim.world(real_time_factor=2, step_s=0.005)
        started = launch(sim, "gazebo.launch.py", programs, gui=False, world=world, store=sim.store)
        sim.wait_until_running(started)
        scenario = {"id": "east", "start": [1, 0], "goal": [2.5, 0]}
        benchmark = Benchmark(sim, [scenario], "--driver", "topic", "--teleport", "gazebo")
        runs = benchmark.start().finish()["runs"]
    assert verdicts(runs) == [("east", "arrived")]
    assert runs[0]["optimal_length_m"] == pytest.approx(1.5, abs=0.02)
    assert "ground_truth" in runs[0]["pose_source"]
