"""What gazebo.launch.py works out. These need neither Gazebo nor ROS."""

from pathlib import Path

import pytest
import yaml

from navmetrics_ros.config import load_settings, shipped
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.launching import simulation
from navmetrics_ros.launching.simulated_nav2 import SimulatedNav2

BRIDGE = simulation.read_bridge(shipped("gazebo", "bridge.yaml"))
BRIDGED = [simulation.ros_topic(entry) for entry in BRIDGE]
ROBOTS_FILE = """
/**:
  ros__parameters: {enable_stamped_cmd_vel: true}
robot1:
  amcl:
    ros__parameters:
      use_sim_time: false
      scan_topic: scan_filtered
      initial_pose: {x: 12.0, y: 3.0}
  controller_server:
    ros__parameters:
      FollowPath: {tolerance: 1e-5, critics: &critics [A, B], name: "1.5"}
      other_critics: *critics
  bt_navigator:
    ros__parameters: {default_server_timeout: 20, wait_for_service_timeout: 30000}
  velocity_smoother:
    ros__parameters: {odom_topic: filtered}
/robot1/local_costmap/local_costmap:
  ros__parameters:
    keepout: {enabled: KEEPOUT_ZONE_ENABLED}
    voxels: {scan: {topic: <robot_namespace>/scan}}
"""


def nav2_of(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text)
    return SimulatedNav2(tmp_path / "robot.yaml")


def parameters(nav2, *, stamped=False):
    document = nav2.document(map_file=Path("/maps/a.yaml"), start=(1.0, 2.0, 0.5), stamped=stamped)
    return {node: section["ros__parameters"] for node, section in document.items()}


@pytest.mark.parametrize(
    ("distro", "unset", "on", "off"),
    [
        ("humble", False, False, False),
        ("jazzy", False, True, False),
        ("kilted", True, True, False),
        ("rolling", True, True, False),
    ],
)
def test_the_type_of_cmd_vel(distro, unset, on, off):
    assert [simulation.is_stamped(distro, c) for c in (None, True, False)] == [unset, on, off]


def test_only_the_bridges_cmd_vel_changes():
    stamped = simulation.with_cmd_vel_type(BRIDGE, stamped=True)
    (changed,) = [entry for entry in stamped if entry not in BRIDGE]
    assert changed["ros_type_name"] == "geometry_msgs/msg/TwistStamped"
    assert (changed["topic_name"], changed["gz_type_name"]) == ("/cmd_vel", "gz.msgs.Twist")
    assert simulation.with_cmd_vel_type(stamped, stamped=False) == BRIDGE


def test_the_shipped_parameters_suit_the_robot_and_every_distro():
    nav2 = SimulatedNav2(shipped("gazebo", "nav2.yaml"))
    assert (nav2.stamped, nav2.notes(BRIDGED)) == (None, [])
    nodes = parameters(nav2)
    radii = {values["robot_radius"] for node, values in nodes.items() if "costmap" in node}
    assert radii == {load_settings(robot="gazebo").robot.radius_m}
    plugins = [v for values in nodes.values() for k, v in values.items() if k.endswith(".plugin")]
    # These have one name in every distro. The planners and the behaviours do not.
    assert {name.partition("::")[0] for name in plugins} == {
        "nav2_costmap_2d",
        "nav2_regulated_pure_pursuit_controller",
    }


def test_a_robots_own_file_is_moved_into_the_simulator(tmp_path):
    nav2 = nav2_of(tmp_path, ROBOTS_FILE)
    assert nav2.stamped is True
    nodes = parameters(nav2, stamped=True)
    assert all(values["use_sim_time"] is True for values in nodes.values())
    assert [nodes["/amcl"][f"initial_pose.{n}"] for n in ("x", "y", "yaw")] == [1.0, 2.0, 0.5]
    assert nodes["/map_server"]["yaml_filename"] == "/maps/a.yaml"
    assert nodes["/behavior_server"]["enable_stamped_cmd_vel"] is True
    navigator = nodes["/bt_navigator"]
    assert navigator["default_server_timeout"] == 2000
    assert navigator["wait_for_service_timeout"] == 30000
    costmap = nodes["/local_costmap/local_costmap"]
    assert (costmap["keepout.enabled"], costmap["voxels.scan.topic"]) == (False, "/scan")
    text = simulation.write_yaml(tmp_path / "out.yaml", nodes).read_text()
    assert "tolerance: 1e-5\n" in text and "name: '1.5'\n" in text
    assert not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text))
    assert nav2.notes(BRIDGED) == [
        "robot.yaml sets up velocity_smoother: not started here",
        "robot.yaml reads /scan_filtered, which the bridge does not publish",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no controller_server"),
        ("image: room.png", "no controller_server"),
        ("amcl: [", "not valid YAML"),
        ("a: &a {b: *a}", "too deep"),
        ("controller_server: {ros__parameters: {enable_stamped_cmd_vel: 1}}", "true or false"),
    ],
)
def test_a_wrong_params_file(tmp_path, text, cause):
    with pytest.raises(SettingsError, match=cause) as refusal:
        _ = nav2_of(tmp_path, text).stamped
    assert "\n" not in str(refusal.value)


def test_the_initial_pose():
    for text in ("1 -2 0.5", "[1, -2, 0.5]"):
        assert simulation.initial_pose(text) == (1.0, -2.0, 0.5)
    for text in ("1 2", "1,5 2", "1 2 nan", "dock"):
        with pytest.raises(SettingsError, match="X Y YAW"):
            simulation.initial_pose(text)


@pytest.mark.parametrize("name", ["DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"])
def test_gazebos_window_needs_a_display(monkeypatch, name):
    monkeypatch.setattr("os.environ", {name: ""})
    assert not simulation.has_display()
    monkeypatch.setenv(name, "0")
    assert simulation.has_display()


def test_a_world_may_be_in_the_home_folder_or_at_a_url(monkeypatch):
    monkeypatch.setenv("HOME", "/home/robot")
    command = simulation.gazebo_command("~/site.sdf", window=False)
    assert command == ["gz", "sim", "-r", "-s", "--headless-rendering", "/home/robot/site.sdf"]
    url = "https://example.com/worlds/site"
    assert simulation.gazebo_command(url, window=True) == ["gz", "sim", "-r", url]


def test_one_message_names_all_that_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    needed = ["tf2_ros", "rviz2", "nav2_amcl", "nav2_planner"]
    with pytest.raises(SettingsError) as refusal:
        simulation.require_installed(needed, {"tf2_ros"}, "jazzy")
    assert str(refusal.value) == (
        "not installed: rviz2, nav2_amcl, nav2_planner, gz. "
        "Fix: sudo apt install ros-jazzy-rviz2 ros-jazzy-navigation2 ros-jazzy-ros-gz"
    )
