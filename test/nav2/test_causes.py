"""Causes, live on real Nav2 with AMCL and drifting wheels, against the simulator's truth.

The robot drives two tours, an ordinary one and one with a trouble on each leg. The tests read them.
"""

import contextlib
import json
import math
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from support import real_nav2
from support.graph import Graph, Process, qos, until
from support.needs import need_bags
from support.real_nav2 import parameters, room, settled, truth

TIME_S, CLEARANCE_M, PLACE_M, HEADING = 0.3, 0.04, 0.3, 0.1
CRUISE_M_S = 0.5
TICK_S = 0.065  # motion is judged each 0.05 s, and an event's times are rounded
TOLD_WITHIN_S = 2.0  # of an event's end; the node looks for them once a second
WEST, SOUTH = math.pi, -math.pi / 2
ORDINARY = {
    "straight": room.NORTH_WEST,
    "along the crate": room.NORTH_EAST,
    "down the passage": (4.3, -0.2, SOUTH),
    "under the crate": (2.3, -0.2, WEST),
    "round the partition": (0.0, 0.0, SOUTH),
    "turning round": (0.5, 1.2, 1.0),
    "back round the partition": room.BEHIND_WALL,
    "across the room": (-0.2, 2.2, WEST),
}
DOOR = (1.4, 1.4, 1.6, 2.9)  # above the partition
PALLET = (1.6, 0.9, 2.8, 1.2)  # between the partition and the crate
BEYOND_THE_PALLET = (2.2, -0.3, WEST)
LIMIT_M_S, KIDNAP = 0.2, (-0.8, 0.0)


@dataclass
class Tour:
    """What the evaluator said of some goals, by their names."""

    folder: Path
    runs: dict = field(default_factory=dict)
    told: list = field(default_factory=list)  # each of navmetrics/events, and when it was `heard`
    clearances: list = field(default_factory=list)  # when, and what
    doctor: dict = field(default_factory=dict)

    def truth(self, name):
        return truth.Truth(self.folder, self.runs[name])

    def events(self, name, kind):
        return [event for event in self.runs[name]["events"] if event["kind"] == kind]

    def troubles(self, name):
        """The kinds of its events. Turns and weaves are not planted, and have their own tests."""
        kinds = [event["kind"] for event in self.runs[name]["events"]]
        return [kind for kind in kinds if kind not in ("turn", "weave")]

    @property
    def bag(self):
        (bag,) = (self.folder / "navmetrics" / "bags").iterdir()
        return bag


@contextlib.contextmanager
def touring(setup_script, folder):
    """Gives the tour, its mishaps, and a context manager that drives one leg."""
    if not real_nav2.available(lidar=True):
        pytest.skip("needs nav2_amcl and nav2_collision_monitor")
    from std_msgs.msg import Float64, String

    from support.real_nav2.mishaps import Mishaps

    tour = Tour(folder)
    with contextlib.ExitStack() as stack:
        nav2 = stack.enter_context(real_nav2.Nav2Stack(folder, lidar=True))
        mishaps, graph = Mishaps(nav2), stack.enter_context(Graph(folder, nav2.domain_id))
        environment = {**nav2.environment, "XDG_DATA_HOME": str(folder)}
        command = ["bash", "-c", 'source "$0" && exec ros2 "$@"', setup_script, "launch"]
        command += ["navmetrics_ros", "evaluator.launch.py", "record:=true"]
        launch = Process(command, folder / "launch.log", environment)
        stack.callback(launch.end)
        listener = graph.listen()
        graph.node.create_subscription(
            String,
            "navmetrics/events",
            lambda message: tour.told.append(json.loads(message.data) | {"heard": time.time()}),
            qos(100),
        )
        graph.node.create_subscription(
            Float64,
            "navmetrics/current/clearance",
            lambda message: tour.clearances.append((time.time(), message.data)),
            qos(100),
        )
        for part in ("odom", "scan"):
            listener.diagnostic(part, "Hz")
        nav2.wait_until_active("navmetrics_reference/lifecycle_manager")
        listener.diagnostic("reference", "comes from nav2")

        @contextlib.contextmanager
        def leg(name, target, after_m=0.0):
            goal = nav2.sender.to_pose(target)
            goal.wait_until_driven(after_m)
            yield goal
            assert goal.wait().status == "SUCCEEDED", f"{name}\n{nav2.logs()}"
            tour.runs[name] = settled(listener, goal)

        yield tour, mishaps, leg
        command = [sys.executable, "-m", "navmetrics_ros", "doctor", "--json"]
        doctor = Process(command, folder / "doctor.log", environment)
        stack.callback(doctor.end)
        assert doctor.wait() == 0, doctor.output
        tour.doctor = json.loads(doctor.output)
        latest = {run["id"]: run for run in listener.runs}
        tour.runs = {name: latest[run["id"]] for name, run in tour.runs.items()}
    (folder / "tour.json").write_text(json.dumps(vars(tour), default=str))  # to study a failure
    assert "Traceback" not in launch.output, launch.output


@pytest.fixture(scope="module")
def ordinary(setup_script, tmp_path_factory):
    with touring(setup_script, tmp_path_factory.mktemp("ordinary")) as (tour, _, leg):
        for name, target in ORDINARY.items():
            with leg(name, target):
                pass
    return tour


@pytest.fixture(scope="module")
def troubled(setup_script, tmp_path_factory):
    with touring(setup_script, tmp_path_factory.mktemp("troubled")) as (tour, mishaps, leg):

        def stand(seconds):
            until(lambda: mishaps.now().speed == 0, "the robot to stop")
            since_s = mishaps.now().time
            until(lambda: mishaps.now().time > since_s + seconds)

        def post(ahead_m, left_m):
            """10 cm square, with its middle this far from the robot's."""
            now = mishaps.now()
            x = now.x + ahead_m * math.cos(now.yaw) - left_m * math.sin(now.yaw)
            y = now.y + ahead_m * math.sin(now.yaw) + left_m * math.cos(now.yaw)
            return mishaps.obstacle((x - 0.05, y - 0.05, x + 0.05, y + 0.05))

        east, west = (4.2, 2.25, 0.0), (-0.2, 2.25, WEST)
        with leg("held", (0.0, 2.25, 0.0), after_m=1.2), mishaps.held():
            stand(4.0)
        with leg("safety stop", east, after_m=1.0), mishaps.zone("StopZone"), post(0.1, 0.5):
            stand(4.0)
        with leg("slowdown", west, after_m=0.8) as goal, mishaps.zone("SlowZone"):
            goal.wait_until_driven(2.0)
        with leg("speed limit", east, after_m=0.8) as goal, mishaps.speed_limit(LIMIT_M_S):
            goal.wait_until_driven(2.0)
        with leg("near miss", west, after_m=2.0) as goal, post(0.1, 0.37):
            goal.wait_until_driven(2.6)
        with leg("kidnap", east, after_m=1.2) as goal:
            mishaps.kidnap(*KIDNAP)
            goal.wait_until_driven(2.7)
            mishaps.relocalise()
        with leg("to the pallet", (2.2, 2.25, SOUTH)):
            pass
        with mishaps.obstacle(PALLET), leg("detour", BEYOND_THE_PALLET):
            pass
        with leg("blocked", (0.0, 2.25, WEST), after_m=1.0), mishaps.obstacle(DOOR):
            until(lambda: "wait" in [name for name, *_ in truth.behaviours(tour.folder)])
    return tour


@pytest.fixture(params=["ordinary", "troubled"])
def tour(request):
    return request.getfixturevalue(request.param)


def end_of(event):
    return event["start_s"] + event["duration_s"]


def number(pattern, event):
    return float(re.search(pattern.replace("#", r"(\d+\.?\d*)"), event["detail"])[1])


def assert_near(what, found, true, within):
    """It prints the error, for `pytest -rP` to show."""
    error = math.dist(np.atleast_1d(found), np.atleast_1d(true))
    print(f"{what}: {np.round(found, 3)} for {np.round(true, 3)}, off by {error:.3f}")
    assert error <= within, what


def assert_when_and_where(event, true, start_s, end_s):
    assert_near(f"{event['kind']} start", event["start_s"], start_s, TIME_S)
    assert_near(f"{event['kind']} end", end_of(event), end_s, TIME_S)
    assert_near(f"{event['kind']} place", event["position"], true.place(start_s), PLACE_M)


def assert_obstacle_is(event, rectangle):
    assert event["obstacle"], event
    nearest = np.clip(event["obstacle"], rectangle[:2], rectangle[2:])
    assert_near("obstacle", event["obstacle"], nearest, PLACE_M)


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_run_raises_nothing(ordinary, name):
    run, true = ordinary.runs[name], ordinary.truth(name)
    print(f"scan_fit {run['scan_fit']}")
    assert run["outcome"] == "arrived"
    assert [event for event in run["events"] if event["kind"] != "turn"] == []
    assert run["warning_codes"] == ["no_contact_topic"]  # it has no bumper
    # A return fits within 0.2 m of a wall, and AMCL itself may be nearly that far off.
    assert run["scan_fit"] > (0.95 if true.pose_error.max() < 0.1 else 0.75)
    assert_near("correction", run["localisation_jump_m"], true.steps.correction.max(), 0.03)


def test_amcl_had_drift_to_correct(ordinary):
    assert max(ordinary.truth(name).steps.correction.max() for name in ORDINARY) > 0.03


def test_the_split_adds_up_and_agrees_with_the_truth(tour):
    for name, run in tour.runs.items():
        split, true = run["time_split_s"], tour.truth(name)
        known = {part: seconds for part, seconds in split.items() if seconds is not None}
        assert min(known.values()) >= 0, name
        assert sum(known.values()) == approx(run["duration_s"], abs=1e-4), name
        if name == "kidnap":  # A robot that was carried has no shortest way.
            assert set(split) - set(known) == {"ideal", "detour"}
        else:
            assert (known, split["unexplained"]) == (split, 0), name
        parts = {"recovery": true.recovering, "stopped": true.stopped, "turning": true.turning}
        for part, steps in parts.items():
            assert_near(f"{name}: {part}", split[part], true.seconds(steps), TIME_S)


def test_the_cruise_speed_rises_to_the_controllers(tour):
    """A short first run may not keep it up for a second. The wheels read 3 % high."""
    speeds_m_s = [run["cruise_speed_m_s"] for run in tour.runs.values()]
    assert speeds_m_s == sorted(speeds_m_s)
    assert speeds_m_s[1:] == approx([CRUISE_M_S] * len(speeds_m_s[1:]), rel=0.05)


def test_clearance_and_heading_change_agree_with_the_truth(tour):
    for name, run in tour.runs.items():
        true = tour.truth(name)
        least_m, turned_rad = true.steps.clearance.min(), true.heading_change
        assert run["clearance_source"] == "lidar", name
        assert_near(f"{name}: clearance", run["min_clearance_m"], least_m, CLEARANCE_M)
        assert_near(f"{name}: heading", run["heading_change_rad"], turned_rad, HEADING * turned_rad)


def test_turns_on_the_spot_are_real_and_no_half_turn_is_missed(tour):
    for name in tour.runs:
        true = tour.truth(name)
        spells = true.spells(true.turning)
        for event in tour.events(name, "turn"):
            # The controller may twitch forward in the middle of a turn.
            own = [s for s in spells if s.end > event["start_s"] and s.start < end_of(event)]
            spells = [spell for spell in spells if spell not in own]
            start_s, end_s, turned_rad = own[0].start, own[-1].end, sum(s.turned for s in own)
            assert math.dist(true.place(start_s), true.place(end_s)) < 0.1, name
            assert_when_and_where(event, true, start_s, end_s)
            assert_near("angle", number("# rad", event), turned_rad, HEADING * turned_rad)
        assert all(spell.turned < 2.5 for spell in spells), name


def test_neither_lining_up_nor_a_slow_bend_is_a_weave(troubled):
    """Swerving round the crate and a post does make one, on some tours."""
    for name in troubled.runs:
        true = troubled.truth(name)
        for event in troubled.events(name, "weave"):
            start_s, end_s = event["start_s"], end_of(event)
            assert any(
                drive.start + TIME_S < start_s and end_s < drive.end - TIME_S
                for drive in true.spells(true.driving)
            ), (name, event)
            swings = [swing for swing in true.swings(start_s, end_s) if swing.turned > 0.27]
            assert len(swings) >= 3, (name, event)
            assert len(swings) > 3 or swings[-1].end - swings[0].start < 5 + TIME_S, (name, event)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("held", "held or stuck"), ("safety stop", "collision monitor was on (StopZone)")],
)
def test_a_stop_is_named_with_its_cause(troubled, name, cause):
    assert troubled.troubles(name) == ["stop"]
    (event,), true = troubled.events(name, "stop"), troubled.truth(name)
    spell = true.longest(true.stopped)
    assert cause in event["detail"]
    assert_when_and_where(event, true, spell.start, spell.end)
    assert_near("stop lost", event["lost_s"], spell.seconds, TIME_S)


@pytest.mark.parametrize(
    ("name", "speed_m_s", "cause"),
    [
        ("slowdown", parameters.SLOWDOWN_RATIO * CRUISE_M_S, "monitor's slowdown (SlowZone)"),
        ("speed limit", LIMIT_M_S, "a speed limit of 0.2 m/s"),
    ],
)
def test_slow_driving_is_named_with_its_cause(troubled, name, speed_m_s, cause):
    assert troubled.troubles(name) == ["slow"]
    (event,), true = troubled.events(name, "slow"), troubled.truth(name)
    spell = true.longest(true.driving & (true.steps.speed < (speed_m_s + CRUISE_M_S) / 2))
    assert cause in event["detail"]
    assert_when_and_where(event, true, spell.start, spell.end)
    assert_near("speed", number("at # m/s", event), speed_m_s, 0.02)
    assert_near("slow lost", event["lost_s"], spell.seconds * (1 - speed_m_s / CRUISE_M_S), TIME_S)


def test_a_near_miss_is_named_at_its_closest(troubled):
    assert troubled.troubles("near miss") == ["near_miss"]
    (event,), true = troubled.events("near miss", "near_miss"), troubled.truth("near miss")
    closest = true.steps[true.steps.clearance.argmin()]
    assert_when_and_where(event, true, closest.time, closest.time)
    assert_near("near miss clearance", number("# m", event), closest.clearance, CLEARANCE_M)


def test_a_kidnapped_robot_is_mislocalised_until_its_place_jumps(troubled):
    assert troubled.troubles("kidnap") == ["mislocalised", "localisation_jump"]
    (lost,), true = troubled.events("kidnap", "mislocalised"), troubled.truth("kidnap")
    spell = true.longest(true.pose_error > math.hypot(*KIDNAP) / 2)
    assert_near("mislocalised start", lost["start_s"], spell.start, TIME_S)
    assert_near("mislocalised end", end_of(lost), spell.end, TIME_S)
    assert_near("mislocalised place", lost["position"], true.place(spell.start - 0.05), PLACE_M)

    (jump,), at = troubled.events("kidnap", "localisation_jump"), true.steps.correction.argmax()
    before, step = true.steps[at - 1], true.steps[at]
    assert_near("jump start", jump["start_s"], step.time, TIME_S)
    assert_near("jump place", jump["position"], (before.believed_x, before.believed_y), PLACE_M)
    assert_near("jump", troubled.runs["kidnap"]["localisation_jump_m"], step.correction, 0.05)


def test_a_detour_is_named_with_what_stood_in_the_way(troubled):
    assert troubled.troubles("detour") == ["detour"]
    (event,), true = troubled.events("detour", "detour"), troubled.truth("detour")
    assert_obstacle_is(event, PALLET)
    # The shortest way is the straight line. The robot has left it by the time it is 0.1 m off.
    places, goal = true.steps.x + 1j * true.steps.y, complex(*BEYOND_THE_PALLET[:2])
    off_m = np.abs(((places - goal) / np.exp(1j * np.angle(places[0] - goal))).imag)
    away = true.longest(off_m > 0.1)
    sets_off = [spell for spell in true.spells(true.driving) if spell.start <= away.start][-1]
    # A turn on the spot towards the other way is part of it, but not one at the goal.
    starts_s = [turn.start for turn in true.spells(true.turning) if turn.start < sets_off.start]
    starts_s.append(np.clip(event["start_s"], sets_off.start, away.start))
    left_s = min(starts_s, key=lambda start_s: abs(start_s - event["start_s"]))
    assert_when_and_where(event, true, left_s, min(away.end, true.spells(true.driving)[-1].end))
    extra_m = true.length - (abs(places[0] - goal) - abs(places[-1] - goal))
    assert_near("detour length", number("# m longer", event), extra_m, 0.1 * extra_m)


def test_a_blockage_is_named_with_its_recoveries(troubled):
    assert set(troubled.troubles("blocked")) == {"blocked", "recovery"}
    (event,), true = troubled.events("blocked", "blocked"), troubled.truth("blocked")
    sets_off = next(s for s in true.spells(true.driving) if s.start > true.behaviours[-1][2])
    assert "the planner found no way through" in event["detail"]
    assert_when_and_where(event, true, true.failures[0], sets_off.start)
    assert_obstacle_is(event, DOOR)

    recoveries = troubled.events("blocked", "recovery")
    for recovery, (name, start_s, end_s) in zip(recoveries, true.behaviours, strict=True):
        assert recovery["detail"].startswith(f"{name}, after the ")
        assert_when_and_where(recovery, true, start_s, end_s)


def test_each_event_is_told_once_and_while_its_run_is_under_way(tour):
    assert {told["run_id"] for told in tour.told} <= {run["id"] for run in tour.runs.values()}
    for name, run in tour.runs.items():
        told = [told for told in tour.told if told["run_id"] == run["id"]]
        told.sort(key=lambda told: (told["kind"], told["start_s"]))
        events = sorted(run["events"], key=lambda event: (event["kind"], event["start_s"]))
        assert [e["kind"] for e in told] == [e["kind"] for e in events], name
        for first, event in zip(told, events, strict=True):
            heard_s = first["heard"] - tour.truth(name).begin
            print(
                f"{name}: {event['kind']} heard {heard_s - event['start_s']:.1f} s after it began"
            )
            assert_near("told start", first["start_s"], event["start_s"], TIME_S)
            if end_of(event) + TOLD_WITHIN_S < run["duration_s"]:
                assert heard_s < end_of(event) + TOLD_WITHIN_S, (name, event)


def test_clearance_is_published_while_a_run_is_under_way(tour):
    times, metres = np.array(tour.clearances).T
    for name, run in tour.runs.items():
        true = tour.truth(name)
        during = (times > true.begin + 1.0) & (times < true.begin + run["duration_s"])
        assert during.sum() >= 3 * (run["duration_s"] - 1.0), name
        errors_m = []
        for heard_s, clearance_m in zip(times[during] - true.begin, metres[during], strict=True):
            lately = (true.steps.time <= heard_s) & (true.steps.time > heard_s - 1.0)
            errors_m.append(np.abs(true.steps.clearance[lately] - clearance_m).min())
        assert_near(f"{name}: live clearance", np.max(errors_m), 0.0, CLEARANCE_M)


def test_the_doctor_finds_the_inputs_and_would_record_them(tour):
    wanted = {"/scan", "/cmd_vel", "/behavior_tree_log", "/collision_monitor_state", "/speed_limit"}
    wanted |= {f"/{name}/_action/status" for name in ("spin", "backup", "wait")}
    found = {topic["topic"]: topic for topic in tour.doctor["topics"]}
    assert wanted <= set(found)
    assert wanted | {"/tf_static"} <= set(tour.doctor["record_command"].split())
    assert found["/scan"]["messages"] > 0
    assert [problem.split(":")[0] for problem in tour.doctor["problems"]] == ["contact", "mass"]


def test_the_nodes_recording_gives_the_same_events_and_split(tour):
    need_bags()
    command = [sys.executable, "-m", "navmetrics_ros", "score", tour.bag, "--json"]
    scored = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["runs"]
    assert [run["id"] for run in scored] == [run["id"] for run in tour.runs.values()]
    for again, (name, live) in zip(scored, tour.runs.items(), strict=True):
        # A bag has no reference planner, so its shortest way is the map's, a few cm from Nav2's.
        shorter_m = (live["optimal_length_m"] or 0.0) - (again["optimal_length_m"] or 0.0)
        assert abs(shorter_m) < 0.1, name
        split = dict(live["time_split_s"])
        if shorter_m:
            split["ideal"] -= shorter_m / live["cruise_speed_m_s"]
            split["detour"] += shorter_m / live["cruise_speed_m_s"]
        assert again["time_split_s"] == approx(split, abs=TICK_S), name

        assert [e["kind"] for e in again["events"]] == [e["kind"] for e in live["events"]], name
        for found, event in zip(again["events"], live["events"], strict=True):
            within = TIME_S if event["kind"] == "detour" else TICK_S  # it rests on that way too
            for key in ("start_s", "duration_s", "lost_s", "position", "obstacle"):
                assert found[key] == approx(event[key], abs=within), (name, event)
            words = [re.sub(r"[-\d.]+", "#", each["detail"]) for each in (found, event)]
            assert words[0] == words[1], name
