"""The fast readers, fuzzed against the library's decoder."""

import math
import random
import struct

import pytest

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.declaration import Input
from navmetrics_ros.inputs.decoder import Decoder, MessageError
from navmetrics_ros.inputs.specs import BATTERY, INPUTS
from support.bags import TYPES, message

FAST = {
    "odom": "nav_msgs/msg/Odometry",
    "battery": "sensor_msgs/msg/BatteryState",
    "tf": "tf2_msgs/msg/TFMessage",
    "plan": "nav_msgs/msg/Path",
    "feedback": "nav2_msgs/msg/ProgressMessage",
    "contact": "ros_gz_interfaces/msg/Contacts",
    "cmd_vel": "geometry_msgs/msg/Twist",
    "cmd_vel stamped": "geometry_msgs/msg/TwistStamped",
    "scan": "sensor_msgs/msg/LaserScan",
    "behavior_tree_log": "nav2_msgs/msg/BehaviorTreeLog",
    "behavior_tree_log on Humble": "humble_msgs/msg/BehaviorTreeLog",
}
LIMITS = {"length": 4, "uint8": 256, "int16": 999, "uint16": 2**16}
STATUSES = ["IDLE", "RUNNING", "SUCCESS", "FAILURE", "SKIPPED"]


def samples(kind, count=300):
    rng = random.Random(kind)

    def fill(base):
        if base == "string":
            return "".join(rng.choices("/abé", k=rng.randrange(10)))
        if base.startswith("float"):
            return rng.choice([rng.uniform(-1, 1)] * 20 + [math.nan, math.inf, 0.0])
        return rng.randrange(LIMITS.get(base, 2 * 10**9))

    for _ in range(count):
        sample = message(kind, fill=fill)
        for change in getattr(sample, "event_log", ()):
            change.previous_status, change.current_status = rng.choices(STATUSES, k=2)
        yield sample


def decoder(role, *, fast):
    def deserialize(raw):
        try:
            return TYPES.deserialize_cdr(raw, FAST[role])
        except Exception as error:
            raise MessageError(str(error)) from error

    spec = next(spec for spec in INPUTS if spec.role == role.split()[0])
    return Decoder(Input(spec, "/topic", FAST[role]), Settings(), deserialize, is_cdr=fast)


@pytest.mark.parametrize("role", FAST)
def test_fast_readers_agree_with_the_library(role):
    fast, slow = decoder(role, fast=True), decoder(role, fast=False)
    for index, sample in enumerate(samples(FAST[role])):
        raw = bytes(TYPES.serialize_cdr(sample, FAST[role], little_endian=index % 10 > 0))
        assert repr(fast(raw)) == repr(slow(raw))
    assert fast.unreadable == slow.unreadable
    assert fast.unreadable < (100 if role == "scan" else 1)  # some have angles that are NaN


@pytest.mark.parametrize("role", FAST)
def test_damaged_bytes_are_counted_or_read_as_the_library_reads_them(role):
    fast, slow, rng = decoder(role, fast=True), decoder(role, fast=False), random.Random(0)
    for sample in samples(FAST[role]):
        raw = bytearray(TYPES.serialize_cdr(sample, FAST[role]))
        raw[rng.randrange(4, len(raw))] = rng.randrange(256)
        raw = bytes(raw[: rng.choice([len(raw), rng.randrange(len(raw))])])
        # Either may refuse: rosbags 0.10 reads a count over 2³¹ as an empty list.
        refused = slow.unreadable + fast.unreadable
        ours, theirs = fast(raw), slow(raw)
        assert slow.unreadable + fast.unreadable > refused or repr(ours) == repr(theirs)
    assert fast.unreadable > 50


def test_a_battery_without_temperatures_is_read_by_its_definition():
    header = b"\0\1\0\0" + struct.pack("<iII4x", 7, 0, 1)
    raw = header + struct.pack("<6f4xII4xIx", 24.0, -2.0, 5.0, 0, 0, 0, 0, 1, 1)
    built = message(FAST["battery"], {"voltage": 24.0, "current": -2.0})
    reader = Decoder(Input(BATTERY, "/topic", FAST["battery"]), Settings(), lambda _: built)
    assert (reader(raw).current_a, reader.unreadable) == (-2.0, 0)


def test_an_oversized_message_is_refused_unread():
    reader = decoder("plan", fast=True)
    assert reader(b"\0\1" + bytes(4 << 20)) is None
    assert "larger than 4 MB" in reader.problem.text
