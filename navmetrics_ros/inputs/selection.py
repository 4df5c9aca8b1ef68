"""Which topics to use, of those that a graph or a bag has."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum

from navmetrics_ros.core.run import Kind
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs import contacts

ODOMETRY = "nav_msgs/msg/Odometry"
POSE = "geometry_msgs/msg/PoseStamped"
BATTERY = "sensor_msgs/msg/BatteryState"
CLOCK = "rosgraph_msgs/msg/Clock"
TF = "tf2_msgs/msg/TFMessage"
_POSES = (ODOMETRY, POSE, "geometry_msgs/msg/PoseWithCovarianceStamped")
_GOAL_NAMES = ("/goal_pose", "/initialpose", "/navmetrics/start")
_FLOATS = ("std_msgs/msg/Float32", "std_msgs/msg/Float64")
ACTIONS = {Kind.TO_POSE: "NavigateToPose", Kind.THROUGH_POSES: "NavigateThroughPoses"}
_ROBOT_TOPIC = re.compile(r"(.*)/(?:navigate_to_pose/_action/status|navmetrics/start|tf)")
# A Bool is as likely an emergency stop, so only its name can make it a bumper.
_BUMPER_WORD = re.compile(r"bump(ed|ers?)?|contacts?|collisions?")
_OTHER_WORD = re.compile(r"(en|dis)abled?|ok|ready|connected|override|monitor|avoidance|ahead|free")


class Role(Enum):
    ODOM = "odom"
    BATTERY = "battery"
    VOLTAGE = "voltage"
    CURRENT = "current"
    CONTACT = "contact"
    TF = "tf"
    TF_STATIC = "tf_static"
    MAP = "map"
    PLAN = "plan"
    GOAL_POSE = "goal_pose"
    STATUS = "status"
    FEEDBACK = "feedback"
    START = "start"
    STOP = "stop"
    CONTEXT = "context"


LATCHED = (Role.TF_STATIC, Role.MAP, Role.STATUS, Role.CONTEXT)


@dataclass(frozen=True)
class Input:
    """`trusted`: its silence means no collision. A TurtleBot3 reads 0 with no bumper fitted."""

    role: Role
    topic: str
    type: str
    kind: Kind | None = None
    trusted: bool = True


@dataclass
class Selection:
    """`inputs` includes fixed names that nobody publishes yet. Each problem names its remedy."""

    inputs: list[Input] = field(default_factory=list)
    problems: dict[Role, str] = field(default_factory=dict)

    def of(self, role: Role) -> list[Input]:
        return [item for item in self.inputs if item.role is role]


def robot_namespaces(topics: Collection[str]) -> list[str]:
    """The namespaces that hold a robot. The root, as "", counts only where it holds goals."""
    found = {
        match[1] for name in topics if name != "/tf" and (match := _ROBOT_TOPIC.fullmatch(name))
    }
    return sorted(found)


def pick_namespace(topics: Collection[str], settings: Settings, where: str) -> str:
    """The namespace of the robot that is meant, for a feed that runs in none of its own."""
    if chosen := settings.topics.namespace:
        return f"/{chosen.strip('/')}".rstrip("/")
    found = robot_namespaces(topics)
    if (odom := settings.topics.odom).startswith("/"):
        found = [namespace for namespace in found if odom.startswith(f"{namespace}/")][-1:]
    if len(found) > 1:
        names = ", ".join(namespace or "/" for namespace in found)
        raise SettingsError(f"{where} has several robots ({names}); pick one with topics.namespace")
    return found[0] if found else ""


def resolve(name: str, namespace: str) -> str:
    return name if name.startswith("/") else f"{namespace}/{name}"


def select_inputs(topics: Mapping[str, str], settings: Settings, namespace: str) -> Selection:
    """Pick from `topics`, name to type, for the robot in `namespace`: "" or like "/robot1"."""
    picker = _Picker(topics, namespace)
    names = settings.topics
    picker.single(Role.ODOM, names.odom, "odom", _POSES)
    if names.voltage or names.current:
        picker.named(Role.VOLTAGE, names.voltage or "none", _FLOATS)
        picker.named(Role.CURRENT, names.current or "none", _FLOATS)
    # A profile's voltage and current stand in for a battery topic, unless one is named as well.
    if names.battery or not names.current:
        picker.single(Role.BATTERY, names.battery, "battery_state", (BATTERY,))
    own_types = bool(settings.contact.fields or settings.contact.force_field)
    for name in names.contact:
        picker.named(Role.CONTACT, name, () if own_types else contacts.CONTACT_TYPES)
    if not names.contact:
        picker.find_contacts()

    picker.fixed(Role.TF, "tf", TF, shared=True)
    picker.fixed(Role.TF_STATIC, "tf_static", TF, shared=True)
    if not settings.reference.map_file:
        picker.fixed(Role.MAP, names.map, "nav_msgs/msg/OccupancyGrid", shared=True)
    picker.fixed(Role.PLAN, names.plan, "nav_msgs/msg/Path")
    picker.fixed(Role.START, "navmetrics/start", POSE)
    picker.fixed(Role.STOP, "navmetrics/stop", "std_msgs/msg/Empty")
    picker.fixed(Role.CONTEXT, "navmetrics/context", "std_msgs/msg/String")
    if settings.run.follow_nav2:
        picker.fixed(Role.GOAL_POSE, names.goal_pose, POSE)
        for kind, action in ACTIONS.items():
            feedback = f"nav2_msgs/action/{action}_FeedbackMessage"
            status = "action_msgs/msg/GoalStatusArray"
            picker.fixed(Role.STATUS, f"{kind}/_action/status", status, kind=kind)
            picker.fixed(Role.FEEDBACK, f"{kind}/_action/feedback", feedback, kind=kind)
    return picker.selection


def record_command(selection: Selection, namespace: str, simulated: bool) -> str:
    """The command that records all that scoring needs. Goals are on hidden topics."""
    fixed = select_inputs({}, Settings(), namespace).inputs
    topics = [source.topic for source in (*selection.inputs, *fixed)]
    names = dict.fromkeys([*topics, *(["/clock"] if simulated else [])])
    flag = "" if os.environ.get("ROS_DISTRO") in ("humble", "iron") else "--topics "
    return f"ros2 bag record --include-hidden-topics {flag}{shlex.join(names)}"


def _is_bumper_name(topic: str) -> bool:
    words = contacts.words_in(topic)
    return any(map(_BUMPER_WORD.fullmatch, words)) and not any(map(_OTHER_WORD.fullmatch, words))


class _Picker:
    def __init__(self, topics: Mapping[str, str], namespace: str) -> None:
        self.selection = Selection()
        self._topics, self._namespace = topics, namespace
        others = tuple(f"{n}/" for n in robot_namespaces(topics) if n.startswith(f"{namespace}/"))
        self._own = [
            n for n in topics if n.startswith(f"{namespace}/") and not n.startswith(others)
        ]

    def _candidates(self, wanted: Callable[[str], bool]) -> list[str]:
        return sorted(name for name in self._own if wanted(self._topics[name]))

    def _add(self, role: Role, topic: str, *, trusted: bool = True) -> None:
        self.selection.inputs.append(Input(role, topic, self._topics[topic], trusted=trusted))

    def fixed(
        self,
        role: Role,
        name: str,
        type_name: str,
        *,
        shared: bool = False,
        kind: Kind | None = None,
    ) -> None:
        """`shared`: robots may have one each, or all use the root's."""
        topic = resolve(name, self._namespace)
        if shared and topic not in self._topics and resolve(name, "") in self._topics:
            topic = resolve(name, "")
        found = self._topics.get(topic, type_name)
        if found.rpartition("/")[2] != type_name.rpartition("/")[2]:
            self.selection.problems[role] = f"{topic} is a {found}, not a {type_name}; skipped"
        elif name.lower() not in ("", "none"):
            self.selection.inputs.append(Input(role, topic, type_name, kind))

    def named(self, role: Role, name: str, types: Collection[str]) -> None:
        """No `types`: any will do."""
        if name.lower() == "none":
            return
        topic, key = resolve(name, self._namespace), f"topics.{role.value}"
        if topic not in self._topics:
            others = self._candidates(lambda found: found in types)
            hint = f"; there is {', '.join(others[:8])}" if others else ""
            self.selection.problems[role] = f"nothing on {topic} ({key}){hint}"
        elif types and self._topics[topic] not in types:
            remedy = "set contact.fields to read it" if role is Role.CONTACT else f"see {key}"
            self.selection.problems[role] = f"{topic} is a {self._topics[topic]}; skipped; {remedy}"
        else:
            self._add(role, topic)

    def single(self, role: Role, name: str, usual: str, types: tuple[str, ...]) -> None:
        """The one with the usual name wins, else the only one of the first type."""
        if name:
            self.named(role, name, types)
            return
        exact = resolve(usual, self._namespace)
        found = self._candidates(lambda type_name: type_name == types[0])
        alike = [topic for topic in found if topic.endswith(f"/{usual}")]
        best = [exact] if exact in found else alike if len(alike) == 1 else found
        if len(best) == 1:
            self._add(role, best[0])
        elif found:
            problem = f"several candidates ({', '.join(found)}); pick one with topics.{role.value}"
            self.selection.problems[role] = problem
        elif exact in self._topics:
            self.named(role, usual, types)
        else:
            others = self._candidates(lambda type_name: type_name in types[1:])
            others = [name for name in others if not name.endswith(_GOAL_NAMES)]
            hint = f" (perhaps {', '.join(others[:8])})" if others else ""
            self.selection.problems[role] = f"no {types[0]} topic; see topics.{role.value}{hint}"

    def find_contacts(self) -> None:
        """Every topic whose type or name says that it is a bumper."""
        found = self._candidates(lambda type_name: type_name in contacts.CONTACT_TYPES)
        vague = [n for n in found if self._topics[n] in (contacts.BOOL, contacts.WRENCH)]
        sure = [n for n in found if n not in vague or _is_bumper_name(n[len(self._namespace) :])]
        wrenches = [name for name in vague if self._topics[name] == contacts.WRENCH]
        for topic in dict.fromkeys(sure + (wrenches if len(wrenches) == 1 else [])):
            self._add(Role.CONTACT, topic, trusted=self._topics[topic] != contacts.TURTLEBOT3)
        chosen = self.selection.of(Role.CONTACT)
        if not any(item.trusted for item in chosen):
            hint = f" (not taken for one: {', '.join(found[:8])})" if found else ""
            self.selection.problems[Role.CONTACT] = f"no bumper found; set topics.contact{hint}"
