"""Real Nav2 with one planted trouble a goal, as recorded and with worse odometry."""

import json
import math
import random
from bisect import bisect_left
from itertools import pairwise

import pytest
from pytest import approx

pytest.importorskip("rosbags")
pytest.importorskip("mcap")

from mcap.reader import make_reader
from mcap.writer import Writer

from navmetrics_ros import score_bag
from support.bags import TYPES

ODOMETRY = "nav_msgs/msg/Odometry"
NAMED = {
    "clean": set(),
    "held": {"stop"},
    "turn_in_place": {"turn"},
    "detour": {"detour"},
    "wobble": {"weave"},
    "blocked_then_clear": {"blocked", "recovery"},
    "slow_zone": {"slow"},
    "near_miss": {"near_miss"},
    "blocked_abort": {"blocked", "recovery"},
    "localisation_jump": {"localisation_jump", "mislocalised"},
}
# Rate, and σ of the position, of the yaw and of the twist. None: there is no twist.
ODOMETRIES = {
    "as recorded": None,
    "5 Hz": (5, 0, 0, 0),
    "5 Hz, no twist": (5, 0, 0, None),
    "200 Hz": (200, 0.002, 0.002, 0.01),
    "noisy": (30, 0.01, 0.01, 0.02),
    "noisy, no twist": (30, 0.01, 0.01, None),
    "very noisy poses": (30, 0.02, 0.02, 0),
}


def resampled(recorded, rate_hz, place_m, yaw_rad, twist_m_s):
    rng, times_ns = random.Random(1), [time_ns for time_ns, _ in recorded]

    def numbers(odometry):
        pose, stamp = odometry.pose.pose, odometry.header.stamp
        yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
        speed = odometry.twist.twist.linear.x
        return stamp.sec * 10**9 + stamp.nanosec, pose.position.x, pose.position.y, yaw, speed

    rows = [numbers(TYPES.deserialize_cdr(raw, ODOMETRY)) for _, raw in recorded]
    stamps_ns, out = [row[0] for row in rows], TYPES.deserialize_cdr(recorded[0][1], ODOMETRY)
    for stamp_ns in range(stamps_ns[0] + 1, stamps_ns[-1], 10**9 // rate_hz):
        at = bisect_left(stamps_ns, stamp_ns)
        a, b = rows[at - 1], rows[at]
        share = (stamp_ns - a[0]) / (b[0] - a[0])
        pose, linear = out.pose.pose, out.twist.twist.linear
        pose.position.x = a[1] + share * (b[1] - a[1]) + rng.gauss(0, place_m)
        pose.position.y = a[2] + share * (b[2] - a[2]) + rng.gauss(0, place_m)
        yaw = a[3] + share * math.remainder(b[3] - a[3], math.tau) + rng.gauss(0, yaw_rad)
        pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        speed = a[4] + share * (b[4] - a[4])
        linear.x = 0.0 if twist_m_s is None else speed + rng.gauss(0, twist_m_s)
        out.header.stamp.sec, out.header.stamp.nanosec = divmod(stamp_ns, 10**9)
        yield stamp_ns + times_ns[at] - b[0], bytes(TYPES.serialize_cdr(out, ODOMETRY))


def with_odometry(source, target, odometry):
    with source.open("rb") as original, target.open("wb") as file:
        reader, writer = make_reader(original), Writer(file)
        summary, channels = reader.get_summary(), {}
        writer.start("ros2")
        for channel in summary.channels.values():
            schema = summary.schemas[channel.schema_id]
            schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
            channels[channel.topic] = writer.register_channel(channel.topic, "cdr", schema_id)
        messages = [(m.log_time, channel.topic, m.data) for _, channel, m in reader.iter_messages()]
        recorded = [(time_ns, raw) for time_ns, topic, raw in messages if topic == "/odom"]
        messages = [item for item in messages if item[1] != "/odom"]
        messages += [(time_ns, "/odom", raw) for time_ns, raw in resampled(recorded, *odometry)]
        for time_ns, topic, raw in sorted(messages):
            writer.add_message(channels[topic], time_ns, raw, time_ns)
        writer.finish()
    return target


@pytest.fixture(scope="module", params=ODOMETRIES)
def goals(request, public_data, tmp_path_factory):
    """Each goal's truth and its run."""
    folder = public_data / "bags" / "nav2_causes"
    bag = folder / "causes_0.mcap"
    if odometry := ODOMETRIES[request.param]:
        bag = with_odometry(bag, tmp_path_factory.mktemp("causes") / "worse.mcap", odometry)
    runs = {run.id: run for run in score_bag(bag)}
    return [
        (goal, runs[goal["uuid"]])
        for goal in json.loads((folder / "truth.json").read_text())["goals"]
    ]


def events(run, kind):
    return [event for event in run.events if event.kind == kind]


def is_at(event, start_s, end_s, place):
    timed = (event.start_s, event.start_s + event.duration_s) == approx((start_s, end_s), abs=0.3)
    return timed and math.dist(event.position, place[:2]) < 0.3


def test_every_planted_trouble_is_named_and_nothing_else(goals):
    found = [{event.kind for event in run.events} for _, run in goals]
    assert found == [NAMED[truth["cause"]] for truth, _ in goals]


def test_the_split_adds_up_and_matches_the_simulator(goals, request):
    # Noisy poses alone do not show a halt of 0.4 s between two drives.
    within_s = 0.45 if "noisy, no twist" in request.node.name else 0.3
    for truth, run in goals:
        split = run.time_split_s
        assert sum(filter(None, split.values())) == approx(run.duration_s, abs=1e-4)
        assert sum(event.lost_s for event in run.events) < run.duration_s - (split["ideal"] or 0)
        assert run.cruise_speed_m_s == approx(0.5, abs=0.02)
        behaviours = [item for item in truth["recoveries"] if item["seconds"]]
        assert split["recovery"] == approx(sum(item["seconds"] for item in behaviours), abs=0.3)
        for part, total, intervals in (
            ("stopped", "standing_still_s", "standing_still_intervals"),
            ("turning", "turning_on_spot_s", "turning_on_spot_intervals"),
        ):
            in_recoveries_s = sum(
                max(0, min(a["end_s"], b["end_s"]) - max(a["start_s"], b["start_s"]))
                for a in truth[intervals]
                for b in behaviours
            )
            assert split[part] == approx(truth[total] - in_recoveries_s, abs=within_s), (
                truth["cause"],
                part,
            )


def test_events_have_their_times_and_places(goals, request):
    turn_is_seen = "noisy, no twist" not in request.node.name  # it lasts 0.4 s
    for truth, run in goals:
        behaviours = [item for item in truth["recoveries"] if item["seconds"]]
        spells = {"stop": truth["holds"], "recovery": behaviours, "slow": [truth["slow_zone"]]}
        for kind, planted in spells.items():
            for event, it in zip(events(run, kind), filter(None, planted), strict=True):
                assert is_at(event, it["start_s"], it["end_s"], it["start_pose"]), event
                assert event.detail.startswith(it.get("name", ""))
        for event, it in zip(events(run, "turn"), truth["turning_on_spot_intervals"], strict=False):
            assert is_at(event, it["start_s"], it["end_s"], it["place"]), event
        for event in events(run, "weave"):  # the controller swings back once more after its end
            assert event.start_s == approx(truth["wobble"]["start_s"], abs=0.3)
            assert math.dist(event.position, truth["wobble"]["start_pose"][:2]) < 0.3
        for event in events(run, "near_miss"):
            least = truth["least_clearance"]
            assert is_at(event, least["time_s"], least["time_s"], least["robot_at"]), event
        for event in events(run, "detour"):  # it turned on the spot to follow its new plan
            (turn,) = truth["turning_on_spot_intervals"]
            assert event.start_s == approx(turn["start_s"], abs=0.3 if turn_is_seen else 0.8)
            assert math.dist(event.position, turn["place"]) < 0.3
        for event in events(run, "blocked"):
            assert event.start_s == approx(truth["recoveries"][0]["start_s"], abs=0.3)
        for event in events(run, "blocked") + events(run, "detour"):
            (disc,) = truth["planted_obstacles"]
            assert math.dist(event.obstacle, disc["centre"]) == approx(disc["radius_m"], abs=0.15)
        for jump in truth["localisation_jumps"]:
            (event,), (lost,) = events(run, "localisation_jump"), events(run, "mislocalised")
            assert is_at(event, jump["time_s"], jump["time_s"], jump["true_pose"]), event
            assert is_at(lost, jump["time_s"], truth["duration_s"], jump["true_pose"]), lost


def test_clearance_heading_and_jumps(goals):
    for truth, run in goals:
        assert run.min_clearance_m == approx(truth["least_clearance"]["metres"], abs=0.04)
        assert run.clearance_source == "lidar"
        turned_rad = truth["total_abs_heading_change_rad"]
        assert run.heading_change_rad == approx(turned_rad, rel=0.1, abs=0.12), truth["cause"]
        jumps_m = [jump["size_m"] for jump in truth["localisation_jumps"]]
        assert run.localisation_jump_m == approx(max(jumps_m, default=0), abs=0.02)
        assert (run.scan_fit < 0.5) == bool(jumps_m)
        assert all(a < b for a, b in pairwise(run.timeline["time_s"]))


def test_without_the_lidar_the_map_gives_the_clearance_to_what_it_shows(public_data):
    folder = public_data / "bags" / "nav2_causes"
    runs = score_bag(folder, settings={"topics.scan": "none"})
    truths = json.loads((folder / "truth.json").read_text())["goals"]
    for truth, run in zip(truths[:-1], runs, strict=False):
        assert run.min_clearance_m == approx(truth["least_clearance_to_mapped"]["metres"], abs=0.04)
        assert (run.clearance_source, run.scan_fit) == ("map", None)
    assert runs[-1].min_clearance_m is None  # it was not where the map says


@pytest.mark.parametrize("name", ["five_successes", "through_poses", "waypoints", "edge_cases"])
def test_ordinary_runs_have_no_event_but_turning_round(public_data, name):
    runs = score_bag(public_data / "bags" / f"nav2_{name}")
    assert {event.kind for run in runs for event in run.events} <= {"turn"}


def test_real_robots(public_data):
    (husky,) = score_bag(public_data / "bags" / "husky")
    (neato,) = score_bag(public_data / "bags" / "neato_held_bump")
    assert husky.cruise_speed_m_s == approx(1.0, abs=0.02)  # a Husky's top speed
    assert [event.kind for event in husky.events] == ["stop", "slow"]
    assert len(events(neato, "collision")) == 1
    assert "turned 6.3 rad" in events(neato, "turn")[0].detail
