"""gazebo.launch.py nav2:=true: real Nav2 and AMCL drive the shipped robot in Gazebo."""

import itertools
import math
import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from gazebo.simulator import BRIDGE, GOALS, Simulator
from pytest import approx

from navmetrics_ros.benchmark.scenarios import read_scenarios
from navmetrics_ros.config import shipped
from support import real_nav2
from support.benchmarking import ROOT, Benchmark, script, verdicts
from support.graph import until

DOOR = (-1.55, 2.25)  # room.sdf
UNMOVED = {"id": "unmoved", "start": [-2.8, 1.6, 0.8], "goal": [-2.8, 2.4]}
# As nav2_bringup declares them, before ours; and a launch file after ours that shows what it got.
PARENT = """
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, LogInfo, OpaqueFunction
from launch_ros.actions import SetParameter

def generate_launch_description():
    nav2 = {{"params_file": "{params}", "use_sim_time": "false", "namespace": "robot1"}}
    seen = []
    look = lambda context: seen.append(repr(context.launch_configurations))
    ours = get_package_share_directory("navmetrics_ros") + "/launch/gazebo.launch.py"
    return LaunchDescription([
        *(DeclareLaunchArgument(name, default_value=value) for name, value in nav2.items()),
        SetParameter("use_sim_time", False),
        OpaqueFunction(function=look),
        IncludeLaunchDescription(ours),
        OpaqueFunction(function=look),
        OpaqueFunction(function=lambda _: [LogInfo(msg=f"leaked: {{seen[0] != seen[1]}}")]),
    ])
"""


@pytest.fixture
def sim(setup_script, tmp_path, monkeypatch):
    if not (real_nav2.available(lidar=True) and find_spec("nav2_simple_commander")):
        pytest.skip("needs nav2_amcl and nav2_simple_commander")
    if not any(Path("/usr/share/glvnd/egl_vendor.d").glob("*.json")):
        pytest.skip("the laser needs an EGL driver, such as Debian's libegl-mesa0")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # for the benchmark
    with Simulator(tmp_path, with_nav2=True) as sim:
        yield sim


@pytest.fixture
def launch(ros2, sim):
    """`ros2 launch`, with the tests' bridge installed as ros_gz_bridge."""
    prefix, env = sim.folder / "prefix", sim.environment()
    script(prefix / "lib/ros_gz_bridge/parameter_bridge", BRIDGE)
    index = prefix / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "ros_gz_bridge").touch()
    env["AMENT_PREFIX_PATH"] = f"{prefix}:{env['AMENT_PREFIX_PATH']}"
    world = sim.world(real_time_factor=1, step_s=0.005, laser_hz=5)
    common = ("nav2:=true", "gui:=false", f"world:={world}", f"store:={sim.store}")
    started = []

    def start(*arguments):
        started.append(ros2("launch", *arguments, *common, env=env))
        return started[-1]

    yield start
    for process in started:
        process.end()


def true_runs(sim):
    """The true poses between one teleport and the next."""
    poses = [pose[:2] for _, pose in sim.truth]
    jumps = [n for n in range(1, len(poses)) if math.dist(*poses[n - 1 : n + 1]) > 0.5]
    return [poses[a:b] for a, b in itertools.pairwise([0, *jumps, len(poses)])]


def length_m(poses):
    return sum(itertools.starmap(math.dist, itertools.pairwise(poses)))


def test_the_shipped_scenarios_with_teleports(launch, sim, cli):
    started = launch("navmetrics_ros", "gazebo.launch.py")
    sim.wait_until_running(started)
    benchmark = Benchmark(sim, GOALS.read_text(), "--teleport", "gazebo", "--wait", 90)
    runs, scenarios = benchmark.start().finish()["runs"], read_scenarios(GOALS)
    worst = cli.json("explain", benchmark.store)["places"][0]

    assert verdicts(runs) == [(scenario.id, "arrived") for scenario in scenarios]
    for run, scenario, truth in zip(runs, scenarios, true_runs(sim), strict=True):
        print(scenario.id, run["path_length_m"], length_m(truth), run["spl"], run["duration_s"])
        assert run["start"] == approx(scenario.start[:2], abs=0.05)
        assert run["path_length_m"] == approx(length_m(truth), rel=0.01, abs=0.1)
        assert run["goal_distance_m"] == approx(math.dist(truth[-1], scenario.goal[:2]), abs=0.1)
        assert run["optimal_source"] == "nav2"
    assert [run["recoveries"] for run in runs[:3]] == [0, 0, 0]  # no costmap was stale
    assert worst["kind"] == "detour" and math.dist(worst["position"], DOOR) < 0.3
    assert started.output.count("clear entirely the global_costmap") >= len(runs)


def test_a_robots_own_params_after_nav2s_arguments(launch, sim):
    from geometry_msgs.msg import PoseStamped

    params = yaml.safe_load(shipped("gazebo", "nav2.yaml").read_text())
    controller = params["controller_server"]["ros__parameters"]
    controller |= {"enable_stamped_cmd_vel": True, "use_sim_time": False}
    controller["FollowPath"]["desired_linear_vel"] = 0.3
    params["amcl"]["ros__parameters"]["initial_pose"] = {"x": 3.0, "y": -2.0}
    file, parent = sim.folder / "robot.yaml", sim.folder / "parent.launch.py"
    file.write_text(yaml.safe_dump({"robot1": params}))
    parent.write_text(PARENT.format(params=file))
    # Made early: Nav2 can miss a message from a publisher that it has only just found.
    listener, goals = sim.listen(), sim.node.create_publisher(PoseStamped, "goal_pose", 1)
    goal = PoseStamped()
    goal.header.frame_id, goal.pose.position.x = "map", 1.5
    started = launch(parent, f"nav2_params_file:={file}", "pose:=odom", "reference_planner:=false")
    sim.wait_until_running(started)
    assert "leaked: False" in started.output and "robot1 is not used" in started.output
    until(lambda: "Managed nodes are active" in started.output, "Nav2", 120)
    listener.diagnostic("odom", "Hz")

    until(lambda: goals.get_subscription_count() == 2, "Nav2 and the evaluator")
    goals.publish(goal)  # as RViz does
    assert listener.run(0)["outcome"] == "arrived" and sim.pose.x == approx(1.3, abs=0.15)

    scenario = {"id": "south", "start": [-0.8, -2.4, 1.57], "goal": [-0.8, -0.6, 1.57]}
    (run,) = Benchmark(sim, [scenario], "--teleport", "gazebo").start().finish()["runs"]
    print(run["start"], run["end"], sim.pose, run["path_length_m"], length_m(true_runs(sim)[-1]))
    assert (run["outcome"], run["pose_source"], run["recoveries"]) == ("arrived", "/odom", 0)
    assert run["start"] == approx(scenario["start"][:2], abs=0.1)
    assert run["end"] == approx(sim.pose[:2], abs=0.15)
    assert 0.2 < run["path_length_m"] / run["duration_s"] <= 0.3

    unmoved = Benchmark(sim, [UNMOVED], "--teleport", "gazebo:room/no_such_robot")
    assert unmoved.start().finish(2)["runs"] == []
    assert "did the teleport move the robot?" in unmoved.said


def test_its_arguments_are_listed_and_a_wrong_one_starts_nothing(launch):
    listed = launch("-s", "navmetrics_ros", "gazebo.launch.py")
    assert listed.wait() == 0
    for name in ("nav2", "nav2_params_file", "rviz", "world", "pose", "store", "params_file"):
        assert f"'{name}':" in listed.output
    refused = launch("navmetrics_ros", "gazebo.launch.py", "nav2_params_file:=nowhere.yaml")
    assert refused.wait() == 1
    assert "there is no file 'nowhere.yaml'" in refused.output
    assert "process started" not in refused.output


def test_a_world_that_gazebo_cannot_load_fails_the_launch(launch, sim):
    (sim.folder / "world.sdf").unlink()
    failed = launch("navmetrics_ros", "gazebo.launch.py")
    assert failed.wait() == 1
    assert f"on the world {sim.folder / 'world.sdf'}" in failed.output
