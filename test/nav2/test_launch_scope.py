"""Our launch files beside nav2_bringup's, in one launch and in either order."""

import pytest

from support.graph import until
from support.real_nav2 import room

PARENT = """
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, OpaqueFunction
from launch.substitutions import PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

def include(package, name, **arguments):
    path = PathJoinSubstitution([FindPackageShare(package), "launch", name])
    return IncludeLaunchDescription(path, launch_arguments=arguments.items())

def left(context):
    print("left behind:", sorted(context.launch_configurations), flush=True)

def generate_launch_description():
    return LaunchDescription([{}])
"""


def launched(ros2, graph, *actions):
    (parent := graph.folder / "parent.launch.py").write_text(PARENT.format(", ".join(actions)))
    return ros2("launch", parent, env=graph.environment())


@pytest.mark.parametrize("order", [1, -1])
def test_either_order_with_nav2_bringup(ros2, graph, order):
    from ament_index_python import get_packages_with_prefixes

    if "nav2_bringup" not in get_packages_with_prefixes():
        pytest.skip("needs nav2_bringup")
    ours = "include('navmetrics_ros', 'evaluator.launch.py')"
    room_file = room.write_map(graph.folder / "room")
    theirs = f"include('nav2_bringup', 'localization_launch.py', map='{room_file}')"
    launch = launched(ros2, graph, *[ours, theirs][::order])
    listener = graph.listen()
    listener.diagnostic("reference", "comes from nav2")  # so Nav2's map server is up
    # After Nav2's, ours is handed Nav2's params file, and learns the robot from it.
    listener.diagnostic("robot", "0.22 (params_file)" if order < 0 else "0.22 (assumed)")
    assert "has died" not in launch.output


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("evaluator", {}),
        ("reference_planner", {}),
        ("fleet", {"port": "0"}),
        ("demo", {}),
        ("benchmark", {"scenarios": "none.yaml", "yes": "true"}),
    ],
)
def test_no_argument_is_left_behind_and_all_are_listed(ros2, graph, name, arguments):
    file = f"{name}.launch.py"
    ours = f"include('navmetrics_ros', '{file}', **{arguments})"
    launch = launched(ros2, graph, ours, "OpaqueFunction(function=left)")
    until(lambda: "left behind" in launch.output, lambda: launch.output)
    assert f"left behind: {sorted(arguments)}" in launch.output
    listed = ros2("launch", "-s", "navmetrics_ros", file)
    assert listed.wait() == 0
    assert ("'runs'" if name == "demo" else "'namespace'") in listed.output
