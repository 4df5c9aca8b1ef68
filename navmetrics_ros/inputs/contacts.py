"""Bumper, force sensor and simulator messages to contacts."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from navmetrics_ros.core.observations import Contact, Sensor
from navmetrics_ros.core.settings.sections import ContactSettings
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs.fields import stamp_s

Vector = tuple[float, float, float]
BOOL = "std_msgs/msg/Bool"
WRENCH = "geometry_msgs/msg/WrenchStamped"
GZ = "ros_gz_interfaces/msg/Contacts"
GAZEBO_CLASSIC = "gazebo_msgs/msg/ContactsState"
TURTLEBOT3 = "turtlebot3_msgs/msg/SensorState"

# A type's fields that mean contact, and for one that reports a switch a message, its number.
SWITCHES: dict[str, tuple[tuple[str, ...], str]] = {
    BOOL: (("data",), ""),
    "irobot_create_msgs/msg/HazardDetectionVector": (("detections.type==1",), ""),  # BUMP only
    "kobuki_ros_interfaces/msg/BumperEvent": (("state==1",), "bumper"),
    "kobuki_msgs/msg/BumperEvent": (("state==1",), "bumper"),
    "create_msgs/msg/Bumper": (("is_left_pressed", "is_right_pressed"), ""),
    "neato2_interfaces/msg/Bump": (("left_front", "left_side", "right_front", "right_side"), ""),
    TURTLEBOT3: (("bumper",), ""),
}
CONTACT_TYPES = (*SWITCHES, WRENCH, GZ, GAZEBO_CLASSIC)

_GROUND_NORMAL_Z = 0.7
_GROUND_WORDS = frozenset(("ground", "floor"))
_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "&": lambda value, mask: int(value) & int(mask),
}
_CONDITION = re.compile(rf"([A-Za-z][\w.]*)\s*(?:({'|'.join(_TESTS)})\s*(-?\d+(?:\.\d+)?))?")


class Touch(NamedTuple):
    """Two simulated bodies in contact, with a normal and a force for each point."""

    first: str
    second: str
    normals: Sequence[Vector]
    forces: Sequence[Vector]


def _vector(v: Any) -> Vector:
    return v.x, v.y, v.z


def _stamp(message: Any) -> float:
    return stamp_s(message.header.stamp) if hasattr(message, "header") else 0.0


def _values(item: Any, path: Sequence[str]) -> Iterator[Any]:
    """Every value at a dotted path, through any arrays on the way."""
    if hasattr(item, "__len__") and not isinstance(item, str | bytes):
        for element in item:
            yield from _values(element, path)
    elif path:
        yield from _values(getattr(item, path[0]), path[1:])
    else:
        yield item[0] if isinstance(item, bytes) else item  # rclpy gives a `byte` as bytes


def condition(text: str) -> Callable[[Any], bool]:
    """A test on a message, from `left`, `bits&3` or `hazards.type==1`."""
    match = _CONDITION.fullmatch(text.strip())
    if match is None:
        raise SettingsError(f"contact.fields: {text!r} is not like left, bits&3 or hazard.type==1")
    path, test, operand = match[1].split("."), _TESTS[match[2] or "!="], float(match[3] or 0)
    return lambda message: any(v == v and test(v, operand) for v in _values(message, path))


@lru_cache(maxsize=1024)
def words_in(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name))


class ContactReader:
    """One topic's messages as contacts. A type with no reader needs `contact.fields`."""

    def __init__(self, topic: str, type_name: str, settings: ContactSettings) -> None:
        self._topic, self._type, self._settings = topic, type_name, settings
        fields, self._zone = SWITCHES.get(type_name, (settings.fields, settings.zone_field))
        self._conditions = [condition(text) for text in fields]
        self._force = "" if type_name in SWITCHES else settings.force_field
        if type_name == WRENCH:
            self._conditions, self._force = [], "wrench.force"
        self._ignored = frozenset(word.lower() for word in settings.ignore)

    def __call__(self, message: Any) -> Contact:
        if self._type == GZ:
            return self.of_touches(_stamp(message), gz_touches(message))
        if self._type == GAZEBO_CLASSIC:
            return self._classic(message)
        touching = any(test(message) for test in self._conditions)
        if self._force:
            force_n = sum(map(self._newtons, _values(message, self._force.split("."))))
            touching |= not self._conditions and self._settings.min_force_n < force_n < 1e9
            return Contact(self._topic, touching, _stamp(message), Sensor.FORCE, (force_n,))
        # Numbered from 1, because zone 0 stands for a whole sensor.
        zone = int(next(_values(message, self._zone.split(".")))) + 1 if self._zone else 0
        return Contact(self._topic, touching, _stamp(message), zone=zone)

    def _newtons(self, force: Any) -> float:
        if hasattr(force, "x"):
            return math.hypot(*(getattr(force, axis) for axis in self._settings.force_axes))
        return abs(float(force))

    def _counts(self, touch: Touch) -> bool:
        """Wheels, the ground and the robot's own parts are no collision."""
        (model, _, part), (other, _, other_part) = (n.partition("::") for n in touch[:2])
        if (part and model == other) or self._ignored & words_in(f"{part or model} {other_part}"):
            return False
        if touch.normals:
            return any(abs(normal[2]) < _GROUND_NORMAL_Z for normal in touch.normals)
        return not _GROUND_WORDS & words_in(f"{touch.first} {touch.second}")

    def of_touches(self, time_s: float, touches: Iterable[Touch]) -> Contact:
        """One physics step of Gazebo: Σ |force · normal| over the points that count."""
        hits = [touch for touch in touches if self._counts(touch)]
        along = [
            abs(force[0] * normal[0] + force[1] * normal[1] + force[2] * normal[2])
            for touch in hits
            for force, normal in zip(touch.forces, touch.normals, strict=False)
            if abs(normal[2]) < _GROUND_NORMAL_Z
        ]
        return self._simulated(time_s, hits, (sum(along),) if along else ())

    def _classic(self, message: Any) -> Contact:
        """Gazebo Classic batches physics steps: a state for each step and pair of bodies."""
        hits, pairs = [], defaultdict(list)
        for state in message.states:
            normals = [_vector(normal) for normal in state.contact_normals]
            touch = Touch(state.collision1_name, state.collision2_name, normals, ())
            if self._counts(touch):
                hits.append(touch)
                force_n = math.hypot(*_vector(state.total_wrench.force))
                pairs[frozenset(touch[:2])].append(force_n)
        steps = max(map(len, pairs.values()), default=0)
        forces = tuple(sum(f[i] for f in pairs.values() if i < len(f)) for i in range(steps))
        return self._simulated(_stamp(message), hits, forces)

    def _simulated(self, time_s: float, hits: list[Touch], forces: tuple[float, ...]) -> Contact:
        # Either body may be the robot, so both are named.
        other = f"{hits[0].first} | {hits[0].second}"[:200] if hits else None
        return Contact(self._topic, bool(hits), time_s, Sensor.PHYSICS, forces, other=other)


def gz_touches(message: Any) -> list[Touch]:
    return [
        Touch(
            contact.collision1.name,
            contact.collision2.name,
            [_vector(normal) for normal in contact.normals],
            [_vector(wrench.body_1_wrench.force) for wrench in contact.wrenches],
        )
        for contact in message.contacts
    ]
