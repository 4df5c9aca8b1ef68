"""Each robot's messages, from a db3 without definitions and from an MCAP with them."""

import math

import pytest
from pytest import approx

from navmetrics_ros import score_bag
from navmetrics_ros.config import load_settings, profiles
from support.bags import Recording

HAZARDS = "irobot_create_msgs/msg/HazardDetectionVector"
KOBUKI = "kobuki_ros_interfaces/msg/BumperEvent"
TB3 = "turtlebot3_msgs/msg/SensorState"
# A type; what is no collision; the messages of one hit; its release.
BUMPERS = [
    (
        HAZARDS,
        {"detections": [{"type": kind} for kind in (0, 2, 3, 4, 5)]},
        [{"detections": [{"type": 1}]}, {"detections": [{"type": 1}, {"type": 1}]}],
        [{}],
    ),
    (
        KOBUKI,
        {"bumper": 1},
        [{"bumper": 0, "state": 1}, {"bumper": 1, "state": 1}, {"bumper": 0}],
        [{"bumper": 1}],
    ),
    ("create_msgs/msg/Bumper", {"is_light_left": True}, [{"is_right_pressed": True}] * 2, [{}]),
    (TB3, {"cliff": 1.0, "button": 1}, [{"bumper": 2}] * 2, [{}]),
    ("neato2_interfaces/msg/Bump", {}, [{"left_side": 1}, {"left_front": 1}], [{}]),
    ("std_msgs/msg/Bool", {}, [{"data": True}] * 3, [{}]),
]


@pytest.fixture(params=["db3", "mcap"])
def score(request, tmp_path):
    def scored(bag, robot=None, **settings):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.{request.param}"
        settings = {key.replace("__", "."): value for key, value in settings.items()}
        (run,) = score_bag(getattr(bag, request.param)(path), robot=robot, settings=settings)
        return run

    return scored


@pytest.mark.parametrize(("kind", "harmless", "hit", "release"), BUMPERS)
def test_two_hits_on_each_bumper(score, kind, harmless, hit, release):
    bag = Recording().drive(1).add("/bumper", kind, **harmless).drive(1)
    bag.add("/state", "nav2_msgs/msg/CollisionMonitorState", action_type=1)
    for speed in (0.3, 0.2):
        bag.drive(1, speed)
        for values in (*hit, *release):
            bag.add("/bumper", kind, **values).drive(0.5, 0.0)
    run = score(bag, robot__mass_kg=4)
    assert (run.collisions, run.impulse_n_s) == (2, approx(4 * 0.5))


def test_a_turtlebot3_without_bumpers_or_a_current_sensor_reports_neither_as_zero(score):
    def step(bag):
        bag.add("/sensor_state", TB3).battery(voltage=12.0, percentage=2430.0 - bag.x)

    bag = Recording(each_step=step).drive(10)
    run = score(bag, "turtlebot3_burger")
    assert (run.collisions, run.energy_wh) == (None, None)
    assert score(bag, topics__contact="sensor_state").collisions == 0


@pytest.mark.parametrize("topic", ["/estop", "/contactor_closed", "/bumper_enabled"])
def test_not_every_bool_is_a_bumper(score, topic):
    bag = Recording().drive(1).add(topic, "std_msgs/msg/Bool", data=True).drive(1)
    assert score(bag).collisions is None


def test_a_type_of_ones_own(score):
    bag, kind = Recording().drive(1), "acme_msgs/msg/Skirt"
    for values in ({"bits": 4}, {"bits": 6}, {}, {"pressure": [0.1, 0.9]}, {}):
        bag.add("/skirt", kind, **values).drive(1)
    layout = "acme_msgs/msg/Skirt: uint8 bits; float32[] pressure"
    named = {"topics__contact": "skirt", "contact__layouts": layout}
    assert score(bag, **named, contact__fields="bits&3, pressure>0.5").collisions == 2
    assert score(bag, **named).collisions is None
    run = score(bag, **named, contact__fields="bitz")
    assert run.collisions is None
    assert "bitz" in str(run.warnings)


def gz_contact(own, other, normal, force):
    return {
        "collision1": {"name": own},
        "collision2": {"name": other},
        "normals": [normal],
        "wrenches": [{"body_1_wrench": {"force": force}}],
    }


def test_gazebo_leaves_out_the_ground_wheels_and_friction(score):
    bag = Recording().drive(1)
    rolling = [
        gz_contact("bot::base::shell", "tiles::link::c", {"z": 1.0}, {"z": 98.0}),
        gz_contact("bot::left_wheel::c", "kerb::link::c", {"x": 1.0}, {"x": 50.0}),
    ]
    for step in range(600):
        force = {"x": -2500.0 * (step in (400, 401)), "y": 900.0}
        hit = [gz_contact("wheelchair::link::c", "bot::base::shell", {"x": 1.0}, force)]
        bag.time_ns += 10**6
        touching = rolling + hit * (step >= 400)
        bag.add(
            "/contacts", "ros_gz_interfaces/msg/Contacts", header=bag.header(), contacts=touching
        )
    run = score(bag.drive(1, 0.0))
    assert (run.collisions, run.impulse_n_s, run.impulse_source) == (1, approx(5), "force")
    assert run.impacts[0].time_s == approx(1.35, abs=0.4)


def test_gazebo_classic_batches_its_steps(score):
    def state(force, normal="x"):
        names = {"collision1_name": "bot::base::c", "collision2_name": f"{normal}::link::c"}
        return {
            **names,
            "total_wrench": {"force": {"y": force}},
            "contact_normals": [{normal: 1.0}],
        }

    bag = Recording().drive(1)
    for forces in ([], [], [2540.0] + [40.0] * 4, *[[40.0] * 10] * 20, []):
        bag.time_ns += 20 * 10**6  # ten steps of 2 ms
        states = [*map(state, forces), state(98.0, "z")]
        bag.add(
            "/bumper_states", "gazebo_msgs/msg/ContactsState", header=bag.header(), states=states
        )
    run = score(bag.drive(1, 0.0))
    assert (run.collisions, run.impulse_n_s) == (1, approx(5, rel=0.01))


def test_a_jackal_with_its_positive_current(score):
    def step(bag):
        bag.battery("/platform/bms/state", voltage=27.0, current=3.0, power_supply_status=2)

    run = score(Recording("/platform/odom/filtered", each_step=step).drive(10), "jackal")
    assert run.mean_power_w == approx(81)


def test_separate_voltage_and_current(score):
    def step(bag):
        bag.add("/battery/voltage", "std_msgs/msg/Float32", data=14.0)
        bag.add("/battery/current", "std_msgs/msg/Float32", data=-0.5)

    topics = {"topics__voltage": "battery/voltage", "topics__current": "battery/current"}
    assert score(Recording(each_step=step).drive(5), **topics).mean_power_w == approx(7)


def test_a_battery_of_another_package_is_skipped_with_a_warning(score):
    run = score(Recording().add("/battery_state", "p2os_msgs/msg/BatteryState").drive(2))
    assert run.energy_wh is None
    assert "/battery_state is a p2os_msgs/msg/BatteryState; skipped" in str(run.warnings)


def test_motion_capture(score):
    def step(bag):
        place = {"position": {"x": math.cos(bag.x), "y": math.sin(bag.x)}}
        bag.add("/mocap/pose", "geometry_msgs/msg/PoseStamped", header=bag.header(), pose=place)

    run = score(Recording(each_step=step).drive(8.05), topics__odom="/mocap/pose")
    assert (run.pose_source, run.path_length_m) == ("/mocap/pose", approx(4, rel=0.001))


def test_a_bag_without_goals_is_one_stretch_and_names_the_record_command(cli, tmp_path):
    path = Recording().drive(4.05).mcap(tmp_path / "a.mcap")
    (run,) = cli.json("score", path)["runs"]
    assert (run["outcome"], run["scored"], run["path_length_m"]) == ("no_goal", False, approx(2))
    assert "ros2 bag record --include-hidden-topics" in run["warnings"][0]
    straight = ("--set", "reference.sources=straight")
    (run,) = cli.json("score", path, "--goal", 2, 0, *straight)["runs"]
    assert (run["outcome"], run["spl"]) == ("arrived", approx(1, abs=0.02))
    assert cli.json("score", path, "--goal", -5, 0)["runs"][0]["outcome"] == "missed"


def test_a_bag_of_several_robots_needs_one_picked(cli, tmp_path):
    bag = Recording("/a/odom").drive(1).start(1, "/a").drive(1).stop("/a")
    bag.odom = "/b/odom"
    path = bag.drive(1).start(3, "/b").drive(3).stop("/b").mcap(tmp_path / "a.mcap")
    assert "(/a, /b); pick one with topics.namespace" in cli.error("score", path)
    (run,) = cli.json("score", path, "--set", "topics.namespace=b")["runs"]
    assert (run["robot"], run["path_length_m"]) == ("b", approx(1.5))


def test_doctor_names_each_fault_and_its_params_file_scores_the_bag(cli, tmp_path):
    bag = Recording("/wheels", each_step=lambda bag: bag.battery(voltage=12.0)).drive(3)
    path, params = bag.mcap(tmp_path / "a.mcap"), tmp_path / "params.yaml"
    found = cli.json("doctor", path, "-o", params)
    assert [(t["topic"], t["rate_hz"]) for t in found["topics"]] == [
        ("/wheels", approx(20)),
        ("/battery_state", approx(20)),
    ]
    for remedy in ("energy.idle_power_w", "robot.mass_kg", "topics.contact", "reference.map_file"):
        assert remedy in str(found["problems"])
    assert cli.json("score", path, "--config", params)["runs"][0]["pose_source"] == "/wheels"
    assert "not overwritten" in cli.error("doctor", path, "-o", params)


def test_the_doctors_prices_bill_a_run_and_are_called_examples(cli, tmp_path):
    bag = Recording("/odom", each_step=lambda bag: bag.battery(voltage=12.0, current=-3.0)).drive(3)
    path, params = bag.mcap(tmp_path / "a.mcap"), tmp_path / "params.yaml"
    cli("doctor", path, "-o", params)
    assert cli.err == f"Wrote {params}\n"
    assert "cost.rescue: 6.0  # example" in params.read_text()
    found = cli.json("score", path, "--config", params)
    assert found["runs"][0]["cost"]["upkeep"] == approx(0.5 * 3 / 3600, rel=0.05)
    assert "the running prices are examples" in cli("score", path, "--config", params)
    assert "cost covers energy only" in cli("score", path)  # no contact topic, so wear is unknown
    own = cli.json("doctor", path, "--set=cost.rescue=20", "--set=cost.currency=€")
    assert own["params_file"].count("cost.rescue") == 1
    assert "3.49 dollars" in str(own["problems"])


@pytest.mark.parametrize("name", profiles())
def test_a_profile_assumes_only_what_it_sets_and_invents_no_price(name):
    settings = load_settings(robot=name)
    assert settings.robot.mass_kg
    assert set(settings.robot.assumed) <= set(settings.given)
    assert not any(key.startswith("cost.") for key in settings.given)
    assert settings.reference.start_planner == ("nav2" in settings.reference.sources)


@pytest.mark.parametrize("robot", [None, "rosbot"])
def test_a_rosbot_xls_battery(score, robot):
    def step(bag):
        bag.battery("/battery", voltage=12.0, current=-3.0, percentage=math.nan)

    run = score(Recording("/odometry/filtered", each_step=step).drive(10.05), robot)
    assert run.energy_wh == approx(36 * 10 / 3600, rel=0.01)
