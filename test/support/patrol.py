"""Long recordings of a robot that drives, turns and stops, with noisy poses and uneven stamps."""

import math
import random
import struct
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import pytest

pytest.importorskip("rosbags")
pytest.importorskip("mcap")

from rosbags.rosbag2 import StoragePlugin, Writer

from support.bags import EPOCH_NS, TYPES, message

ODOMETRY, TF = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"
STATUS, FEEDBACK = "/navigate_to_pose/_action/status", "/navigate_to_pose/_action/feedback"
TOPICS = {
    "/odom": ODOMETRY,
    "/tf": TF,
    "/battery_state": "sensor_msgs/msg/BatteryState",
    "/bumper": "kobuki_ros_interfaces/msg/BumperEvent",
    STATUS: "action_msgs/msg/GoalStatusArray",
    FEEDBACK: "nav2_msgs/action/NavigateToPose_FeedbackMessage",
}
_PROGRESS = "nav2_msgs/msg/ProgressMessage"  # the feedback's layout
_MARK = 1234.5
_EXECUTING, _SUCCEEDED = 2, 4


class Sample(NamedTuple):
    """One message of odometry. `leg` counts the stops so far."""

    time_ns: int
    stamp_ns: int
    x: float
    y: float
    yaw: float
    speed_m_s: float
    leg: int


@dataclass(frozen=True)
class Patrol:
    """Each leg is a turn on the spot, a winding drive and a stop."""

    rate_hz: float = 50.0
    noise_m: float = 0.0
    jitter: float = 0.1  # of a period
    top_speed_m_s: float = 0.5
    leg_s: float = 40.0
    seed: int = 0

    def length_m(self, count):
        """About how far it drives in so many samples, if they span many legs."""
        return 0.7 * self.top_speed_m_s * count / self.rate_hz

    def samples(self, count):
        rng, period_s = random.Random(self.seed), 1 / self.rate_hz
        x = y = yaw = speed = now_s = 0.0
        for index in range(1, count + 1):
            before_s, now_s = now_s, (index + rng.uniform(-1, 1) * self.jitter) * period_s
            step_s, (leg, part) = now_s - before_s, divmod(now_s / self.leg_s, 1)
            wanted = self.top_speed_m_s if 0.1 < part < 0.8 else 0.0
            speed += max(-step_s, min(step_s, wanted - speed))
            yaw += step_s * (0.6 if part < 0.1 else speed * math.sin(now_s / 2))
            x, y = x + step_s * speed * math.cos(yaw), y + step_s * speed * math.sin(yaw)
            seen = (rng.gauss(x, self.noise_m), rng.gauss(y, self.noise_m))
            stamp_ns = EPOCH_NS + round(now_s * 1e9)
            time_ns = stamp_ns + rng.randrange(200_000, 900_000)
            yield Sample(time_ns, stamp_ns, *seen, yaw, speed, int(leg))


def _definition(type_name):
    layout = _PROGRESS if type_name == TOPICS[FEEDBACK] else type_name
    return TYPES.generate_msgdef(layout, ros_version=2)[0]


def write(path, messages, storage=StoragePlugin.MCAP, topics=TOPICS):
    with Writer(path, version=9, storage_plugin=storage) as writer:
        links = {}
        for time_ns, topic, raw in messages:
            if topic not in links:
                text, digest = _definition(topics[topic]), "RIHS01_" + "0" * 64
                links[topic] = writer.add_connection(
                    topic, topics[topic], msgdef=text, rihs01=digest
                )
            writer.write(links[topic], time_ns, raw)
    return path


def serialised(type_name, **values):
    return bytes(TYPES.serialize_cdr(message(type_name, values), type_name))


@cache
def _template(type_name, frame, child):
    """A message, where its stamp is, and where its pose is."""
    header, place = {"frame_id": frame}, {"x": _MARK}
    if type_name == ODOMETRY:
        values = {"header": header, "child_frame_id": child, "pose": {"pose": {"position": place}}}
    elif type_name == TF:
        link = {"header": header, "child_frame_id": child, "transform": {"translation": place}}
        values = {"transforms": [link]}
    else:
        values = {"feedback": {"current_pose": {"header": header, "pose": {"position": place}}}}
    raw = serialised(type_name, **values)
    return raw, {ODOMETRY: 4, TF: 8}.get(type_name, 20), raw.index(struct.pack("<d", _MARK))


def _placed(type_name, sample, frame="odom", child="base_link"):
    blank, stamp_at, at = _template(type_name, frame, child)
    raw, half = bytearray(blank), sample.yaw / 2
    struct.pack_into("<iI", raw, stamp_at, *divmod(sample.stamp_ns, 10**9))
    struct.pack_into("<7d", raw, at, sample.x, sample.y, 0, 0, 0, math.sin(half), math.cos(half))
    if type_name == ODOMETRY:
        struct.pack_into("<d", raw, at + 344, sample.speed_m_s)
    return raw


def _goal_id(leg):
    return (leg + 1).to_bytes(16, "big")


def _status(leg, state):
    goal = {"goal_info": {"goal_id": {"uuid": list(_goal_id(leg))}}, "status": state}
    return serialised(TOPICS[STATUS], status_list=[goal])


def messages(samples, *, goals=False, battery=0, localiser=0, tf=0, feedback=0):
    """Odometry, and each of the others after every so many poses. A leg is one goal."""
    leg, battery_raw = None, serialised(TOPICS["/battery_state"], voltage=24.0, current=-2.0)
    for index, sample in enumerate(samples):
        time_ns = sample.time_ns
        yield time_ns, "/odom", bytes(_placed(ODOMETRY, sample))
        if tf and index % tf == 0:
            yield time_ns, "/tf", bytes(_placed(TF, sample))
        if localiser and index % localiser == 0:
            drift = sample._replace(x=2 + math.sin(index / 900) / 5, y=1.0, yaw=0.3)
            yield time_ns, "/tf", bytes(_placed(TF, drift, "map", "odom"))
        if battery and index % battery == 0:
            yield time_ns, "/battery_state", battery_raw
        if goals and sample.leg != leg:
            if leg is not None:
                yield time_ns, STATUS, _status(leg, _SUCCEEDED)
            leg = sample.leg
            yield time_ns, STATUS, _status(leg, _EXECUTING)
        if goals and feedback and index % feedback == 0:
            raw = _placed(_PROGRESS, sample, "map")
            yield time_ns, FEEDBACK, bytes(raw[:4]) + _goal_id(leg) + raw[20:]
