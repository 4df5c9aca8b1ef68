"""The evaluator in a real process, on a robot that has no Nav2."""

import json
import math
import signal

import pytest
from pytest import approx

from navmetrics_ros.store.sqlite import Store
from support import standins
from support.fake_nav2 import Robot, heard
from support.graph import STRAIGHT, call, qos, until
from support.needs import need_bags


def last(values):
    return until(lambda: values and values[-1:])[0]


def test_a_scripted_run_matches_its_closed_form_without_tf2_or_nav2_msgs(graph, cli):
    from geometry_msgs.msg import WrenchStamped
    from visualization_msgs.msg import MarkerArray

    settings = {**STRAIGHT, "run.collision_fails": False}
    node, listener = graph.evaluator(settings, nav2_msgs=False), graph.listen()
    live = {name: listener.floats(f"current/{name}") for name in ("spl", "power", "path_length")}
    markers = []
    graph.node.create_subscription(MarkerArray, "navmetrics/markers", markers.append, 10)
    assert math.isnan(last(listener.floats("spl")))
    robot = Robot(graph)
    sensor = robot.publisher(WrenchStamped, "contact", qos(200))
    heard(sensor)
    robot.ready(listener).start((4, 0))
    robot.drive(
        *(
            (2 - 2 * math.cos(a / 40 * math.pi), 2 * math.sin(a / 40 * math.pi))
            for a in range(1, 41)
        )
    )
    for index in range(30):  # a half sine of 200 N over 0.2 s
        wrench = WrenchStamped()
        wrench.header.stamp = robot.stamp(index / 100)
        wrench.wrench.force.x = -max(0.0, 200 * math.sin(math.pi * index / 20))
        sensor.publish(wrench)
    robot.wait(1.5)
    robot.stop()

    run = listener.run(0)
    assert run["path_length_m"] == approx(2 * math.pi, rel=0.01)
    assert run["spl"] == approx(2 / math.pi, rel=0.01)
    assert run["mean_power_w"] == approx(48, rel=0.03)
    assert run["impulse_n_s"] == approx(200 * 0.2 * 2 / math.pi, rel=0.1)
    assert (run["outcome"], run["collisions"], run["simulated"]) == ("arrived", 1, False)
    assert cli.json("summary", graph.store)["spl"] == approx(run["spl"])
    for name, value in (
        ("spl", run["spl"]),
        ("recent/spl", run["spl"]),
        ("cost_per_run", run["cost"]["total"]),
        ("profit_per_run", 3.49 - run["cost"]["total"]),
        ("costnav/cost_per_run", 0.048 * 0.2 + run["cost"]["maintenance"]),
        ("sla_compliance", 1),
    ):
        until(lambda name=name, value=value: last(listener.floats(name)) == approx(value), name)
    assert live["path_length"] == sorted(live["path_length"])
    assert live["spl"][0] > live["spl"][-1] == approx(run["spl"], rel=0.01)
    assert live["power"][-1] == approx(48)
    until(lambda: markers and "arrived" in markers[-1].markers[3].text, "the last markers")
    assert [len(m.points) > 1 for m in markers[-1].markers[:4]] == [True, True, False, False]
    assert node.stop() == 0


def test_it_says_which_message_packages_it_lacks(graph):
    node, listener = graph.evaluator(nav2_msgs=False), graph.listen()
    if standins.real_nav2_msgs():
        assert "not installed" not in listener.diagnostic("tf", "").message
        return
    listener.diagnostic("tf", "tf2_msgs is not installed")
    listener.diagnostic("scores", "cost covers energy and wear only")
    listener.diagnostic("reference", "nav2_msgs is not installed")
    assert "tf2_msgs is not installed" in node.output


def test_late_best_effort_topics_in_a_namespace(graph):
    from std_msgs.msg import Bool, String

    graph.evaluator({**STRAIGHT, "robot.mass_kg": 10}, namespace="/r1")
    listener = graph.listen("/r1")
    listener.diagnostic("odom", "no nav_msgs/msg/Odometry")
    stranger = Robot(graph, "/r2")
    robot = Robot(graph, "/r1", reliable=False, odom="base/wheels")
    bumper = robot.publisher(Bool, "bumper", qos(reliable=False))
    estop = robot.publisher(Bool, "estop")
    context = robot.publisher(String, "navmetrics/context")  # not latched
    heard(bumper, context)
    robot.ready(listener)
    context.publish(String(data=json.dumps({"scenario": "s1"})))
    robot.wait(0.2)
    robot.start((2, 0))
    robot.drive((1, 0))
    for _ in range(3):
        bumper.publish(Bool(data=True))
    robot.stop()
    run = listener.run(0)
    assert (run["robot"], run["pose_source"], run["scenario"]) == ("r1", "/r1/base/wheels", "s1")
    assert (run["outcome"], run["collisions"], run["impulse_n_s"]) == ("collision", 1, approx(5))
    assert (stranger.odom.get_subscription_count(), estop.get_subscription_count()) == (0, 0)
    listener.diagnostic("odom", "/r1/base/wheels is silent")


def test_two_odometries_are_listed_and_a_remap_picks_one(graph):
    first, second = Robot(graph, odom="wheel"), Robot(graph, odom="visual")
    node, listener = graph.evaluator(STRAIGHT), graph.listen()
    listener.diagnostic("odom", "(/visual, /wheel); pick one with topics.odom")
    node.stop()
    graph.evaluator(STRAIGHT, remaps=["odom:=visual"])
    second.ready(listener).trip((1, 0))
    assert listener.run(0)["path_length_m"] == approx(1)
    assert first.odom.get_subscription_count() == 0


def test_the_map_source_follows_a_changing_map_and_drops_no_message(graph):
    graph.evaluator({"robot.radius_m": 0.0})
    listener = graph.listen()
    robot = Robot(graph)
    robot.publish_map(wall_top_m=1.0)
    listener.diagnostic("reference", "comes from map")
    robot.ready(listener)
    sent = robot.sent
    robot.trip((0, 2), (2.1, 2), (2.1, 0))
    run = listener.run(0, lambda run: run["efficiency"] and run["optimal_source"] == "map")
    assert run["optimal_length_m"] == approx(2 * math.sqrt(2) + 0.1, rel=0.001)
    assert run["odom_samples"] == approx(robot.sent - sent - 2, abs=1)
    why = "no reference planner" if standins.available() else "nav2_msgs is not installed"
    assert any(why in warning for warning in run["warnings"])
    robot.publish_map(wall_top_m=2.0)
    robot.wait(1)
    robot.trip((2.1, 3), (0, 3), (0, 0))
    run = listener.run(1, lambda run: run["optimal_source"] == "map")
    assert run["optimal_length_m"] == approx(2 * math.sqrt(5) + 0.1, rel=0.001)


def test_a_paused_simulator_stops_the_clock_and_a_running_one_times_out(graph):
    from rosgraph_msgs.msg import Clock

    graph.evaluator({**STRAIGHT, "use_sim_time": True, "run.timeout_s": 3})
    listener = graph.listen()
    listener.diagnostic("clock", "nothing publishes /clock")
    robot = Robot(graph)
    clock = robot.publisher(Clock, "clock")
    robot.on_step = lambda: clock.publish(Clock(clock=robot.stamp()))
    robot.ready(listener).start((1, 0))
    robot.drive((0.5, 0))
    ticks = listener.floats("current/path_length")
    until(lambda: len(ticks) > 20, "four seconds of pause")
    robot.drive((1, 0))
    robot.stop()
    run = listener.run(0)
    assert (run["outcome"], run["simulated"]) == ("arrived", True)
    assert run["duration_s"] == approx(2.4, abs=0.1)
    robot.start((5, 0))
    seen = len(ticks)
    until(lambda: len(ticks) > seen + 2, "the second run")
    robot.time_s += 10  # the simulator runs on, and odometry has died
    until(lambda: robot.on_step() or len(listener.runs) > 1, "the timeout")
    assert listener.run(1)["outcome"] == "timeout"


def test_cancel_gives_up_the_run_and_reset_deletes_nothing(graph, cli):
    cancel, reset = map(graph.trigger_client, ("navmetrics/cancel", "navmetrics/reset"))
    graph.evaluator(STRAIGHT)
    listener = graph.listen()
    robot = Robot(graph).ready(listener)
    assert not call(cancel).success
    robot.start((1, 0))
    assert call(cancel).success
    assert listener.run(0)["outcome"] == "canceled"
    assert call(reset).success
    robot.trip((1, 0))
    until(lambda: listener.summaries[-1]["outcomes"] == {"arrived": 1}, "the new tally")
    assert cli.json("summary", graph.store)["runs"] == 2


def test_a_restart_carries_the_tally_on_and_brings_back_the_open_run(graph, cli):
    from std_msgs.msg import String

    node, listener = graph.evaluator(STRAIGHT), graph.listen()
    robot = Robot(graph).ready(listener)
    context = robot.publisher(String, "navmetrics/context", qos(1, latched=True))
    robot.trip((1, 0))
    listener.run(0)
    context.publish(String(data=json.dumps({"scenario": "once"})))
    robot.wait(0.4)
    robot.start((9, 0))
    robot.drive((3, 0))
    with Store(graph.store) as store:
        sql = "SELECT 1 FROM open_runs WHERE json_extract(record, '$.path_length_m') > 1.99"
        until(lambda: robot.step() or store.query(sql), "the open run to be saved")

    graph.restart(node, STRAIGHT)
    run = listener.run(1)
    assert (run["outcome"], run["path_length_m"]) == ("interrupted", approx(2))
    until(lambda: listener.summaries[-1]["outcomes"] == {"arrived": 1, "interrupted": 1})
    live = listener.floats("current/path_length")
    # Fast DDS can hold an old publisher's next message for seconds, so a stop could overtake it.
    robot.ready(listener).start((4, 0))
    until(lambda: robot.step() or len(live) > 2, "the third run")
    robot.drive((4, 0))
    robot.stop()
    assert listener.run(2)["scenario"] is None
    assert cli.json("summary", graph.store)["runs"] == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_the_open_run(graph, cli, number):
    node, listener = graph.evaluator(STRAIGHT), graph.listen()
    robot = Robot(graph).ready(listener)
    robot.start((5, 0))
    robot.drive((1, 0))
    node.stop(number)
    assert cli.json("summary", graph.store)["outcomes"] == {"interrupted": 1}


def test_parameters_are_declared_with_descriptions_and_ranges(graph):
    from rcl_interfaces.srv import DescribeParameters

    client = graph.node.create_client(DescribeParameters, "navmetrics/describe_parameters")
    graph.evaluator({"run.timeout_s": 60, "label": 2026})
    listener = graph.listen()
    assert until(lambda: listener.summaries)[0]["label"] == "2026"
    listener.diagnostic("store", "saving")
    for descriptor in call(client, names=["run.timeout_s", "robot.mass_kg"]).descriptors:
        assert descriptor.description
        assert descriptor.floating_point_range[0].from_value > 0


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"run.timeout_s": -5}, "run.timeout_s must be from"),
        ({"run.timeout": 5}, "the nearest is run.timeout_s"),
        ({"reference.planner_action": "compute_path_to_pose"}, "the robot's own planner"),
        ({"reference.planner_action": "/compute_path_to_pose"}, "the robot's own planner"),
        ({"reference.map_file": "/no/map.yaml"}, "/no/map.yaml"),
        ({"topics.odom": "bad name"}, "topic name"),
        ({"store.path": "/dev/null/runs.db"}, "/dev/null/runs.db"),
    ],
)
def test_a_wrong_value_stops_it_with_one_line(graph, parameters, cause):
    node = graph.evaluator(parameters, namespace="/r1", ready=False)
    assert node.wait() == 2
    (line,) = node.output.splitlines()
    assert cause in line


def test_the_recorded_bag_scores_as_the_live_run_did(graph, cli):
    need_bags()
    from rosbags.rosbag2 import Reader
    from std_msgs.msg import Bool

    node = graph.evaluator({**STRAIGHT, "record.folder": graph.folder / "bags"})
    listener = graph.listen()
    robot = Robot(graph)
    robot.publisher(Bool, "bumper")
    listener.diagnostic("contact", "/bumper")
    robot.ready(listener).trip((1, 1), (2, 0))
    live = listener.run(0)
    node.stop()
    (bag,) = (graph.folder / "bags").iterdir()
    with Reader(bag) as reader:
        assert reader.message_count == len(list(reader.messages())) > 100
    (run,) = cli.json("score", bag, "--set", "reference.sources=straight")["runs"]
    for name in ("path_length_m", "spl", "energy_wh", "duration_s", "collisions"):
        assert run[name] == approx(live[name], rel=0.005), name


def test_recording_stops_at_its_cap_and_scoring_goes_on(graph):
    folder = graph.folder / "bags"
    node = graph.evaluator({**STRAIGHT, "record.folder": folder, "record.max_mb": 0.1})
    listener = graph.listen()
    Robot(graph).ready(listener).trip((5, 0))
    listener.diagnostic("recording", "record.max_mb")
    assert listener.run(0)["spl"] == approx(1)
    node.stop()
    assert 0 < sum(file.stat().st_size for file in folder.glob("*/*.db3")) <= 100_000


def test_doctor_on_a_live_graph_gives_a_params_file_that_the_node_takes(graph):
    robot = Robot(graph, "/r1", frame="odom", reliable=False, speed_up=1)
    params = graph.folder / "params.yaml"
    doctor = graph.navmetrics("doctor", "--json", "--seconds", "2", "-o", params)
    until(lambda: robot.step() or doctor.popen.poll() is not None, "the doctor")
    found = json.loads(doctor.output)
    odom = found["topics"][0]
    assert (odom["topic"], odom["qos"]) == ("/r1/odom", "best effort")
    assert 0 < odom["rate_hz"] < 22
    assert {"tf", "map", "mass", "contact"} <= {p.partition(":")[0] for p in found["problems"]}
    assert "/r1/navigate_to_pose/_action/status" in found["record_command"]
    node = graph.navmetrics("node", "--ros-args", "--params-file", params, "-r", "__ns:=/r1")
    until(lambda: "Scoring r1" in node.output, lambda: node.output)
