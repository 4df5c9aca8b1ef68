"""Recordings of a scripted robot, written with the libraries that others write theirs with."""

import dataclasses
import sqlite3

import numpy as np
import pytest

pytest.importorskip("rosbags")
pytest.importorskip("mcap")

from mcap.writer import CompressionType, Writer
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH_NS = 1_800_000_000 * 10**9
TYPES = get_typestore(Stores.ROS2_JAZZY)
_HEADER = "std_msgs/Header header\n"
_TIME = "builtin_interfaces/Time timestamp\n"
_CHANGE = _TIME + "string node_name\n{}string previous_status\nstring current_status"
_LIGHTS = ("left", "front_left", "center_left", "center_right", "front_right", "right")
# As the vendors define them, field for field.
for _name, _text in {
    "irobot_create_msgs/msg/HazardDetection": _HEADER + "uint8 type",
    "irobot_create_msgs/msg/HazardDetectionVector": _HEADER + "HazardDetection[] detections",
    "kobuki_ros_interfaces/msg/BumperEvent": "uint8 bumper\nuint8 state",
    "neato2_interfaces/msg/Bump": "uint8 left_front\nuint8 left_side\nuint8 right_front\n"
    "uint8 right_side",
    "create_msgs/msg/Bumper": _HEADER
    + "bool is_left_pressed\nbool is_right_pressed\n"
    + "".join(f"bool is_light_{x}\n" for x in _LIGHTS)
    + "".join(f"uint16 light_signal_{x}\n" for x in _LIGHTS),
    "turtlebot3_msgs/msg/SensorState": _HEADER + "uint8 bumper\nfloat32 cliff\nfloat32 sonar\n"
    "float32 illumination\nuint8 led\nuint8 button\nbool torque\nint32 left_encoder\n"
    "int32 right_encoder\nfloat32 battery",
    "nav2_msgs/msg/CollisionMonitorState": "uint8 action_type\nstring polygon_name",
    "nav2_msgs/msg/CostmapFilterInfo": _HEADER
    + "uint8 type\nstring filter_mask_topic\nfloat32 base\nfloat32 multiplier",
    "nav2_msgs/msg/SpeedLimit": _HEADER + "bool percentage\nfloat64 speed_limit",
    "nav2_msgs/msg/BehaviorTreeStatusChange": _CHANGE.format("uint16 uid\n"),
    "nav2_msgs/msg/BehaviorTreeLog": _TIME + "BehaviorTreeStatusChange[] event_log",
    "humble_msgs/msg/BehaviorTreeStatusChange": _CHANGE.format(""),
    "humble_msgs/msg/BehaviorTreeLog": _TIME + "BehaviorTreeStatusChange[] event_log",
    "p2os_msgs/msg/BatteryState": _HEADER + "float32 voltage",
    "acme_msgs/msg/Skirt": "uint8 bits\nfloat32[] pressure",
    "gazebo_msgs/msg/ContactState": "string info\nstring collision1_name\nstring collision2_name\n"
    "geometry_msgs/Wrench[] wrenches\ngeometry_msgs/Wrench total_wrench\n"
    "geometry_msgs/Vector3[] contact_positions\ngeometry_msgs/Vector3[] contact_normals\n"
    "float64[] depths",
    "gazebo_msgs/msg/ContactsState": _HEADER + "ContactState[] states",
    "ros_gz_interfaces/msg/Entity": "uint64 id\nstring name\nuint8 type",
    "ros_gz_interfaces/msg/JointWrench": _HEADER + "std_msgs/String body_1_name\n"
    "std_msgs/UInt32 body_1_id\nstd_msgs/String body_2_name\nstd_msgs/UInt32 body_2_id\n"
    "geometry_msgs/Wrench body_1_wrench\ngeometry_msgs/Wrench body_2_wrench",
    "ros_gz_interfaces/msg/Contact": "Entity collision1\nEntity collision2\n"
    "geometry_msgs/Vector3[] positions\ngeometry_msgs/Vector3[] normals\nfloat64[] depths\n"
    "JointWrench[] wrenches",
    "ros_gz_interfaces/msg/Contacts": _HEADER + "Contact[] contacts",
    "nav2_msgs/msg/Progress": "geometry_msgs/PoseStamped current_pose\n"
    "builtin_interfaces/Duration navigation_time\n"
    "builtin_interfaces/Duration estimated_time_remaining\nint16 number_of_recoveries\n"
    "float32 distance_remaining",
    "nav2_msgs/msg/ProgressMessage": "unique_identifier_msgs/UUID goal_id\nProgress feedback",
}.items():
    TYPES.register(get_types_from_msg(_text, _name))


def message(type_name, values=None, fill=None, types=TYPES):
    """A message with nested `values`. The rest is zero, or what `fill(base_type)` gives."""

    def build(node, value):
        kind, detail = node
        if kind == Nodetype.NAME:
            return message(detail, value, fill, types)
        if kind == Nodetype.BASE:
            blank = fill(detail[0]) if fill else "" if detail[0] == "string" else 0
            return blank if value is None else value
        inner, size = detail
        if value is None:
            value = [None] * (size if kind == Nodetype.ARRAY else fill("length") if fill else 0)
        items = [build(inner, item) for item in value]
        numeric = inner[0] == Nodetype.BASE and inner[1][0] != "string"
        return np.array(items, dtype=inner[1][0]) if numeric else items

    fields = types.fielddefs[type_name][1]
    assert set(values or {}) <= {name for name, _ in fields}
    return types.types[type_name](*(build(node, (values or {}).get(name)) for name, node in fields))


@dataclasses.dataclass
class Recording:
    """20 Hz odometry along x in the map frame. `each_step` may add other messages."""

    odom: str = "/odom"
    x: float = 0.0
    time_ns: int = EPOCH_NS
    each_step: object = None
    topics: dict = dataclasses.field(default_factory=dict)
    messages: list = dataclasses.field(default_factory=list)

    def header(self, frame="map"):
        sec, nanosec = divmod(self.time_ns, 10**9)
        return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}

    def add(self, topic, type_name, **values):
        self.topics[topic] = type_name
        raw = TYPES.serialize_cdr(message(type_name, values), type_name)
        self.messages.append((self.time_ns, topic, bytes(raw)))
        return self

    def battery(self, topic="/battery_state", **values):
        return self.add(topic, "sensor_msgs/msg/BatteryState", header=self.header(), **values)

    def drive(self, seconds, speed=0.5):
        for _ in range(round(seconds * 20)):
            self.time_ns += 50_000_000
            self.x += speed / 20
            self.add(
                self.odom,
                "nav_msgs/msg/Odometry",
                header=self.header(),
                pose={"pose": {"position": {"x": self.x}}},
                twist={"twist": {"linear": {"x": speed}}},
            )
            if self.each_step:
                self.each_step(self)
        return self

    def start(self, x, namespace=""):
        topic, goal = f"{namespace}/navmetrics/start", {"position": {"x": x}}
        return self.add(topic, "geometry_msgs/msg/PoseStamped", header=self.header(), pose=goal)

    def stop(self, namespace=""):
        return self.add(f"{namespace}/navmetrics/stop", "std_msgs/msg/Empty")

    def mcap(self, path, compression="NONE", messages=None, schemas=(), **options):
        """`schemas` gives some topics an encoding and a definition of their own."""
        with path.open("wb") as file:
            writer = Writer(file, compression=CompressionType[compression], **options)
            writer.start("ros2")
            channels = {}
            for topic, type_name in self.topics.items():
                if topic in schemas:
                    encoding, text = schemas[topic]
                else:
                    encoding, text = "ros2msg", TYPES.generate_msgdef(type_name, ros_version=2)[0]
                schema = writer.register_schema(type_name, encoding, text.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            for time_ns, topic, raw in self.messages if messages is None else messages:
                writer.add_message(channels[topic], time_ns, raw, time_ns)
            writer.finish()
        return path

    def db3(self, path):
        """As Humble writes it: with no definitions."""
        db, ids = sqlite3.connect(path), {topic: n for n, topic in enumerate(self.topics)}
        db.executescript(
            "CREATE TABLE topics (id INTEGER PRIMARY KEY, name, type, serialization_format);"
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, topic_id, timestamp, data);"
            "CREATE INDEX timestamp_idx ON messages (timestamp);"
        )
        with db:
            topics = [(ids[topic], topic, kind) for topic, kind in self.topics.items()]
            db.executemany("INSERT INTO topics VALUES (?, ?, ?, 'cdr')", topics)
            rows = [(ids[topic], time_ns, raw) for time_ns, topic, raw in self.messages]
            db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
        db.close()
        return path
