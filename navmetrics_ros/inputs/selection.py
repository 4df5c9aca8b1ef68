"""Which topics to use, of those that a graph or a bag has."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from navmetrics_ros.core.robot.keepout import same_topic
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import RunWarning, Warn
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs import contacts
from navmetrics_ros.inputs.declaration import Find, Input, InputSpec
from navmetrics_ros.inputs.specs import CONTACT, INPUTS, ODOM

# A pose is as likely that of something else, so its name must say that it is the robot's.
_ROBOT_POSE = re.compile(
    r"/pose$|amcl|slam|loca[lt]|robot|odom|ekf|ndt|current_pose|tracked_pose|truth|mocap|vicon"
    r"|vrpn|fix|gps|gnss|navsat|global_position"
)
_OTHER_POSE = re.compile(r"goal|target|initial|start|dock|staging|waypoint|setpoint|home|datum")
_ROBOT_TOPIC = re.compile(
    r"(.*)/(?:navigate_to_pose/_action/status|move_base/status|navmetrics/start|tf)"
)
_LAYER = re.compile(r"_costmap/(?!.*filter_info)|/navmetrics_reference/")
# A Bool is as likely an emergency stop, so only its name can make it a bumper.
_BUMPER_WORD = re.compile(r"bump(ed|ers?)?|contacts?|collisions?")
_OTHER_WORD = re.compile(r"(en|dis)abled?|ok|ready|connected|override|monitor|avoidance|ahead|free")
# A TurtleBot 4 keeps its Create 3 base here, and republishes some of its topics one level up.
_HIDDEN_BASE = "/_do_not_use/"
_NOT_REPUBLISHED = "hazard_detection"


@dataclass
class Selection:
    """The topics to use, with fixed names that nobody publishes yet.

    By role: `faults` of topics that are there or were asked for, and what is simply `absent`.
    `unseen` topics are worth recording: a plain recording would have left them out.
    """

    inputs: list[Input] = field(default_factory=list)
    faults: dict[str, RunWarning] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)

    def of(self, spec: InputSpec) -> list[Input]:
        return [item for item in self.inputs if item.spec is spec]

    def take_pose_from_tf(self) -> None:
        """tf gives the robot's pose, so it needs no topic for that."""
        self.absent.pop(ODOM.role, None)

    @property
    def problems(self) -> dict[str, str]:
        """Both, in the order of the specs. Each names its remedy."""
        texts = self.absent | {role: fault.text for role, fault in self.faults.items()}
        return {spec.role: texts[spec.role] for spec in INPUTS if spec.role in texts}


def public_name(topic: str) -> str:
    """The name under which a TurtleBot 4 would republish a topic of its base; else the same."""
    return topic.replace(_HIDDEN_BASE, "/")


def robot_namespaces(topics: Collection[str]) -> list[str]:
    """The namespaces that hold a robot. The root, as "", counts only where it holds goals."""
    names = set(map(public_name, topics)) - {"/tf"}
    found = {match[1] for name in names if (match := _ROBOT_TOPIC.fullmatch(name))}
    return sorted(found)


def pick_namespace(topics: Collection[str], settings: Settings, where: str) -> str:
    """The namespace of the robot that is meant, for a feed that runs in none of its own."""
    if chosen := settings.topics.namespace:
        return f"/{chosen.strip('/')}".rstrip("/")
    found = robot_namespaces(topics)
    if not found and "/odom" not in topics:  # a plain recording has no status to go by
        planned = {
            name.rpartition("/")[0] for name in topics if name.endswith(("/goal_pose", "/plan"))
        }
        found = sorted(namespace for namespace in planned if f"{namespace}/odom" in topics)
    if (odom := settings.topics.odom).startswith("/"):
        found = [namespace for namespace in found if odom.startswith(f"{namespace}/")][-1:]
    if len(found) > 1:
        names = ", ".join(namespace or "/" for namespace in found)
        raise SettingsError(f"{where} has several robots ({names}); pick one with topics.namespace")
    return found[0] if found else ""


def resolve(name: str, namespace: str) -> str:
    return name if name.startswith("/") else f"{namespace}/{name}"


def select_inputs(
    topics: Mapping[str, str], settings: Settings, namespace: str, masks: Collection[str] = ()
) -> Selection:
    """Pick from `topics`, name to type, for the robot in `namespace`: "" or like "/robot1".

    `masks` are the topics that Nav2's keep-out filters are known to read, or may.
    """
    picker = _Picker(topics, namespace)
    own_types = settings.contact.fields or settings.contact.force_field
    for spec in (spec for spec in INPUTS if spec.used(settings)):
        names = spec.named(settings)
        if spec.find is Find.BY_NAME:
            picker.fixed(spec, names[0] if names else spec.usual)
        elif spec.find is Find.IF_THERE:
            picker.if_there(spec)
        elif spec is ODOM and names == ("tf",):
            continue
        elif names:
            for name in names:
                picker.named(spec, name, () if spec is CONTACT and own_types else spec.types)
        elif spec is CONTACT:
            picker.find_contacts()
        elif spec.recognises:
            picker.find_all(spec, spec.recognises, masks)
        elif spec.loose:
            picker.find_by_name(spec)
        elif spec.usual:
            picker.find_one(spec)
    return picker.selection


def record_command(
    selection: Selection, namespace: str, simulated: bool, *, ros1: bool = False
) -> str:
    """The command that records all that scoring needs. In ROS 2, goals are on hidden topics."""
    fixed = select_inputs({}, Settings(), namespace).inputs
    if ros1:
        fixed = [source for source in fixed if source.spec.shared]
    specs = [spec for spec in INPUTS if spec.ros1 == ros1 and spec.find is Find.IF_THERE]
    specs += [s for s in INPUTS if s.optional and s.find is Find.ONE and not selection.of(s)]
    fixed += [Input(spec, resolve(spec.usual, namespace), spec.types[0]) for spec in specs]
    topics = [source.topic for source in (*selection.inputs, *fixed)]
    names = dict.fromkeys([*topics, *selection.unseen, *(["/clock"] if simulated else [])])
    if ros1:
        return f"rosbag record {shlex.join(names)}"
    arguments = _record_arguments(names, os.environ.get("ROS_DISTRO", ""))
    return f"ros2 bag record --include-hidden-topics {shlex.join(arguments)}"


def _record_arguments(topics: Collection[str], distro: str) -> list[str]:
    """From Kilted on, rosbag2 ignores an action's topics in --topics. Distros sort by age."""
    plain = [name for name in topics if "/_action/" not in name]
    actions = dict.fromkeys(name.partition("/_action/")[0] for name in topics if name not in plain)
    if not distro:
        # Jazzy refuses --actions. Its --regex adds nothing here, while Kilted's selects actions.
        return ["--topics", *topics, "--regex", f"^({'|'.join(actions)})$"]
    if distro < "jazzy":
        return list(topics)
    if distro == "jazzy":
        return ["--topics", *topics]
    return ["--topics", *plain, "--actions", *actions]


def _is_bumper_name(topic: str) -> bool:
    words = contacts.words_in(topic)
    return any(map(_BUMPER_WORD.fullmatch, words)) and not any(map(_OTHER_WORD.fullmatch, words))


class _Picker:
    """Builds the selection from one robot's share of the topics."""

    def __init__(self, topics: Mapping[str, str], namespace: str) -> None:
        self.selection = Selection()
        self._topics, self._namespace = topics, namespace
        others = tuple(f"{n}/" for n in robot_namespaces(topics) if n.startswith(f"{namespace}/"))
        own = [n for n in topics if n.startswith(f"{namespace}/") and not n.startswith(others)]
        self._own = [name for name in own if _HIDDEN_BASE not in self._relative(name)]
        self._hidden = [n for n in set(own) - set(self._own) if public_name(n) not in topics]

    def _candidates(self, wanted: Callable[[str], bool]) -> list[str]:
        return sorted(name for name in self._own if wanted(self._topics[name]))

    def _hidden_candidates(self, wanted: Callable[[str], bool]) -> list[str]:
        """A hidden base's topics that are not republished."""
        return sorted(name for name in self._hidden if wanted(self._topics[name]))

    def _relative(self, topic: str) -> str:
        return topic[len(self._namespace) :]

    def _add(self, spec: InputSpec, topic: str, **doubts: bool) -> None:
        self.selection.inputs.append(Input(spec, topic, self._topics[topic], **doubts))

    def fixed(self, spec: InputSpec, name: str) -> None:
        topic, type_name = resolve(name, self._namespace), spec.types[0]
        if spec.shared and topic not in self._topics and resolve(name, "") in self._topics:
            topic = resolve(name, "")
        found = self._topics.get(topic, type_name)
        if found.rpartition("/")[2].lower() != type_name.rpartition("/")[2].lower():  # tfMessage
            fault = Warn.TOPIC_WRONG_TYPE(topic, f"{found}, not a {type_name}", "")
            self.selection.faults[spec.role] = fault
        elif name.lower() not in ("", "none"):
            self.selection.inputs.append(Input(spec, topic, type_name))

    def if_there(self, spec: InputSpec) -> None:
        if self._topics.get(topic := resolve(spec.usual, self._namespace)) in spec.types:
            self._add(spec, topic)

    def named(self, spec: InputSpec, name: str, types: Collection[str]) -> None:
        """No `types`: any will do."""
        if name.lower() == "none":
            return
        topic, faults = resolve(name, self._namespace), self.selection.faults
        if spec is CONTACT:
            topic = next((hidden for hidden in self._hidden if public_name(hidden) == topic), topic)
        if topic not in self._topics:
            if name == _NOT_REPUBLISHED:
                self.selection.unseen += [topic, f"{self._namespace}{_HIDDEN_BASE}{name}"]
            others = self._candidates(lambda found: found in types)
            hint = f"; there is {', '.join(others[:8])}" if others else ""
            faults[spec.role] = Warn.TOPIC_MISSING(topic, spec.setting, hint)
        elif types and self._topics[topic] not in types:
            remedy = "set contact.fields to read it" if spec is CONTACT else f"see {spec.setting}"
            faults[spec.role] = Warn.TOPIC_WRONG_TYPE(topic, self._topics[topic], f"; {remedy}")
        else:
            self._add(spec, topic)

    def find_one(self, spec: InputSpec) -> None:
        """The one with the usual name wins, else the only one of the best type that there is."""
        exact = resolve(spec.usual, self._namespace)
        is_best = spec.types[0].__eq__
        found = self._candidates(is_best) or self._hidden_candidates(is_best)
        others = self._candidates(spec.types[1:].__contains__)
        others = [name for name in others if not _OTHER_POSE.search(self._relative(name))]
        likely = [name for name in others if _ROBOT_POSE.search(self._relative(name))]
        for type_name in () if exact in self._topics else spec.types[1:]:
            found = found or [name for name in likely if self._topics[name] == type_name]
        alike = [topic for topic in found if topic.endswith(f"/{spec.usual}")]
        best = [exact] if exact in found else alike if len(alike) == 1 else found
        if len(best) == 1:
            self._add(spec, best[0], guessed=best[0] in likely)
        elif found:
            self.selection.faults[spec.role] = Warn.TOPIC_AMBIGUOUS(", ".join(found), spec.setting)
        elif exact in self._topics:
            self.named(spec, spec.usual, spec.types)
        elif spec.absent:
            hint = f" (perhaps {', '.join(others[:8])})" if others else ""
            self.selection.absent[spec.role] = spec.absent + hint

    def find_all(
        self, spec: InputSpec, recognises: Callable[[str], object], named: Collection[str]
    ) -> None:
        """The robot's own, else the root's. A costmap publishes its layers as grids too."""
        typed = [name for name, type_name in self._topics.items() if type_name in spec.types]
        typed = [name for name in typed if not _LAYER.search(name)]
        wanted = [n for n in typed if recognises(n) or any(same_topic(n, mask) for mask in named)]
        own = [name for name in wanted if name in self._own or name in named]
        for topic in own or [name for name in wanted if name.count("/") == 1]:
            self._add(spec, topic)

    def find_by_name(self, spec: InputSpec) -> None:
        """The usual name, else the only one that ends so, as a ros2_control controller's does."""
        found = self._candidates(spec.types.__contains__)
        alike = [
            name for name in found if name.endswith((f"/{spec.usual}", f"/{spec.usual}_unstamped"))
        ]
        exact = resolve(spec.usual, self._namespace)
        if exact in alike or len(alike) == 1:
            self._add(spec, exact if exact in alike else alike[0])
        elif alike:
            self.selection.faults[spec.role] = Warn.TOPIC_AMBIGUOUS(", ".join(alike), spec.setting)

    def find_contacts(self) -> None:
        """Every topic whose type or name says that it is a bumper."""
        is_contact = contacts.CONTACT_TYPES.__contains__
        found = self._candidates(is_contact) + self._hidden_candidates(is_contact)
        vague = [n for n in found if self._topics[n] in (contacts.BOOL, contacts.WRENCH)]
        sure = [n for n in found if n not in vague or _is_bumper_name(self._relative(n))]
        wrenches = [name for name in vague if self._topics[name] == contacts.WRENCH]
        for topic in dict.fromkeys(sure + (wrenches if len(wrenches) == 1 else [])):
            self._add(CONTACT, topic, trusted=self._topics[topic] != contacts.TURTLEBOT3)
        chosen = self.selection.of(CONTACT)
        if not any(item.trusted for item in chosen):
            hint = f" (not taken for one: {', '.join(found[:8])})" if found else ""
            self.selection.absent[CONTACT.role] = CONTACT.absent + hint
