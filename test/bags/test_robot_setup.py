"""The robot's size and its keep-out zones, from a bag and from Nav2's params file."""

import json

import pytest
from pytest import approx

pytest.importorskip("rosbags")

from navmetrics_ros import load_runs
from navmetrics_ros.bags.replay import replay
from navmetrics_ros.cli.main import main
from navmetrics_ros.config import load_settings
from navmetrics_ros.errors import SettingsError
from support import gap
from support.bags import Recording

GRID, INFO = "nav_msgs/msg/OccupancyGrid", "nav2_msgs/msg/CostmapFilterInfo"
NAV2 = f"""
controller_server:
  ros__parameters:
    use_sim_time: False
    use_sim_time: True  # ROS takes a key twice
    goal_checker_plugins: ["general_goal_checker"]
    general_goal_checker: {{xy_goal_tolerance: 0.8}}
    FollowPath:
      max_vel_x: 0.4
global_costmap:
  global_costmap:
    ros__parameters:
      robot_radius: 0.22
      footprint: "{gap.FOOTPRINT}"
"""


def grid(bag, topic, cells):
    return bag.add(topic, GRID, header=bag.header(), info=gap.INFO, data=cells.ravel())


def recording(footprint=None, namespace="", before=lambda bag: None):
    def each_step(bag):
        if footprint and bag.time_ns % 10**9 == 0:
            points = [{"x": c.real, "y": c.imag} for c in gap.published(footprint, bag.x)]
            topic = f"{namespace}/global_costmap/published_footprint"
            kind = "geometry_msgs/msg/PolygonStamped"
            bag.add(topic, kind, header=bag.header(), polygon={"points": points})

    bag = grid(Recording(f"{namespace}/odom", each_step=each_step), "/map", gap.cells())
    before(bag)
    # The goal comes before the first footprint. The robot's own way does not matter here.
    return bag.drive(0.2, 0).start(gap.GOAL[0], namespace).drive(4.2).stop(namespace)


def scored(bag, folder, kind="mcap", *, config=None, settings=None):
    path = getattr(bag, kind)(folder / f"run.{kind}")
    (run,) = replay(path, load_settings(config=config, overrides=settings)).runs
    return run


@pytest.mark.parametrize("namespace", ["", "/amr1"])
def test_a_wide_robots_optimal_path_does_not_go_through_the_gap(tmp_path, namespace):
    run = scored(recording(gap.FOOTPRINT, namespace), tmp_path)
    assert run.optimal_length_m == approx(gap.round_the_wall_m(0.35), abs=0.005)
    assert run.robot_setup == {
        "radius_m": {"value": 0.35, "source": "published_footprint"},
        "footprint": {"value": gap.FOOTPRINT, "source": "published_footprint"},
    }


def test_an_assumed_radius_is_a_warning_and_a_setting_is_none(tmp_path):
    run = scored(recording(), tmp_path)
    assert (run.optimal_length_m, run.robot_setup["radius_m"]["source"]) == (approx(2.1), "assumed")
    assert "radius_assumed" in run.warning_codes
    run = scored(recording(), tmp_path, settings={"robot.radius_m": 0.22})
    assert not any("radius" in code for code in run.warning_codes)


def zones(mask_topic, kind=0, *, info=True, mask=True):
    def add(bag):
        if info:
            bag.add("/costmap_filter_info", INFO, type=kind, filter_mask_topic=mask_topic)
        if mask:
            grid(bag, f"/{mask_topic.strip('/')}", gap.cells(wall=False))

    return add


@pytest.mark.parametrize("kind", ["mcap", "db3"])
@pytest.mark.parametrize(
    ("before", "settings", "source"),
    [
        (zones("/keepout_filter_mask"), {}, "nav2"),
        (zones("forbidden"), {}, "nav2"),
        (zones("/keepout_filter_mask", info=False), {}, "nav2"),
        (zones("/forbidden", info=False), {"topics.keepout": "forbidden"}, "setting"),
        (zones("/keepout_filter_mask"), {"topics.keepout": "none"}, None),
        (zones("/filter_mask", kind=1), {}, None),  # speed limits
        (zones("/local_costmap/keepout_layer", info=False), {}, None),
    ],
)
def test_only_a_keepout_mask_closes_the_gap(tmp_path, kind, before, settings, source):
    run = scored(recording(0.2, before=before), tmp_path, kind, settings=settings)
    assert run.robot_setup.get("keepout", {}).get("source") == source
    length_m = gap.round_the_wall_m(0.2) if source else gap.THROUGH_M
    assert run.optimal_length_m == approx(length_m, abs=0.005)


def test_a_mask_that_was_not_recorded_is_a_warning(tmp_path):
    run = scored(recording(0.2, before=zones("/zones", mask=False)), tmp_path)
    assert "/zones" in run.warnings[run.warning_codes.index("keepout_unheard")]


def nested(text, *names):
    for name in names:
        text = f"{name}:\n" + "".join(f"  {line}\n" for line in text.splitlines())
    return text


@pytest.mark.parametrize("option", ["config", "settings"])
@pytest.mark.parametrize(
    "text",
    [
        NAV2,
        NAV2.replace("\n", "\r\n"),
        nested(NAV2, "/**"),
        NAV2 + "/**: {ros__parameters: {a: 1}}\n/**: {ros__parameters: {b: 1}}",
        NAV2 + "global_costmap: {global_costmap: {ros__parameters: {width: 3}}}",
        nested(NAV2, "amr1") + nested(NAV2.replace("0.35", "0.1"), "amr2"),
    ],
)
def test_nav2s_params_file(tmp_path, text, option):
    (path := tmp_path / "nav2.yaml").write_text(text)
    options = {"config": path, "settings": {"robot.nav2_params_file": str(path)}}
    run = scored(recording(namespace="/amr1"), tmp_path, **{option: options[option]})
    assert run.optimal_length_m == approx(gap.round_the_wall_m(0.35), abs=0.005)
    assert (run.cruise_speed_m_s, run.settings["run.success_radius_m"]) == (0.4, 0.9)
    assert {entry["source"] for entry in run.robot_setup.values()} == {"params_file"}


@pytest.mark.parametrize(
    ("enabled", "image", "recorded", "used", "warned"),
    [
        (True, True, False, True, False),
        (False, True, True, False, False),
        (True, False, True, True, False),
        (True, False, False, False, True),
        ("KEEPOUT_ZONE_ENABLED", False, False, False, False),
    ],
)
def test_the_mask_that_a_params_file_names(tmp_path, enabled, image, recorded, used, warned):
    (path := tmp_path / "nav2.yaml").write_text(f"""
        global_costmap/global_costmap:
          ros__parameters:
            robot_radius: 0.2
            filters: [zones]
            zones.plugin: nav2_costmap_2d::KeepoutFilter
            zones.enabled: {enabled}
            zones.filter_info_topic: /info
        info_server: {{ros__parameters: {{filter_info_topic: /info, mask_topic: /mask}}}}
        mask_server:
          ros__parameters: {{topic_name: mask, yaml_filename: {gap.write_mask(tmp_path).name}}}
    """)
    if not image:
        (tmp_path / "m.png").unlink()
    bag = recording(before=zones("/mask", info=recorded, mask=recorded))
    run = scored(bag, tmp_path, config=path)
    length_m = gap.round_the_wall_m(0.2) if used else gap.THROUGH_M
    assert run.optimal_length_m == approx(length_m, abs=0.005)
    assert ("keepout_unheard" in run.warning_codes) == warned


def test_a_file_that_is_not_nav2s(tmp_path):
    (path := tmp_path / "nav2.yaml").write_text("label: x")
    with pytest.raises(SettingsError, match="no Nav2 params file"):
        scored(recording(), tmp_path, settings={"robot.nav2_params_file": str(path)})


def test_a_file_for_other_robots_is_named_and_not_used(tmp_path, caplog):
    (path := tmp_path / "nav2.yaml").write_text(nested(NAV2, "amr1") + nested(NAV2, "amr2"))
    assert "radius_assumed" in scored(recording(), tmp_path, config=path).warning_codes
    assert "several robots (/amr1, /amr2)" in caplog.text


def test_another_robots_mask_is_not_used(tmp_path):
    def before(bag):
        for robot, cells in (("/amr2", gap.cells(wall=False)), ("/amr1", 0 * gap.cells())):
            bag.add(f"{robot}/info", INFO, filter_mask_topic="keepout_filter_mask").stop(robot)
            grid(bag, f"{robot}/keepout_filter_mask", cells).start(0.0, robot).stop(robot)

    path = recording(0.2, "/amr1", before).mcap(tmp_path / "run.mcap")
    run = replay(path, load_settings(overrides={"topics.namespace": "amr1"})).runs[-1]
    assert run.robot_setup["keepout"]["value"] == "/amr1/keepout_filter_mask"
    assert run.optimal_length_m == approx(gap.THROUGH_M)


@pytest.mark.parametrize(("footprint", "radius_m"), [(None, "0.22"), (gap.FOOTPRINT, "0.35")])
def test_the_doctor_tells_found_from_assumed_and_pins_neither(
    tmp_path, capsys, footprint, radius_m
):
    bag, saved = recording(footprint).mcap(tmp_path / "run.mcap"), tmp_path / "robot.yaml"
    assert main(["doctor", str(bag), "--json", "-o", str(saved)]) == 0
    told = json.loads(capsys.readouterr().out)
    assert any(radius_m in line for line in told["found" if footprint else "assumed"])
    assert any("radius is assumed" in line for line in told["problems"]) == (not footprint)
    assert f"    # robot.radius_m: {radius_m}" in saved.read_text()
    assert "/global_costmap/published_footprint" in told["record_command"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "db"])
def test_it_survives_an_export(tmp_path, suffix):
    run, out = scored(recording(gap.FOOTPRINT), tmp_path), tmp_path / f"runs.{suffix}"
    assert main(["score", str(tmp_path / "run.mcap"), "--store", str(tmp_path / "own.db")]) == 0
    assert main(["export", str(tmp_path / "own.db"), "-o", str(out)]) == 0
    assert [stored.robot_setup for stored in load_runs(out)] == [run.robot_setup]
