"""Keeps a node subscribed to the right topics while the graph changes."""

import time
from typing import Any

from rclpy.exceptions import InvalidTopicNameException

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs import contacts
from navmetrics_ros.inputs.decoder import MessageError
from navmetrics_ros.inputs.selection import (
    BATTERY,
    ODOMETRY,
    Input,
    Role,
    Selection,
    resolve,
    select_inputs,
)
from navmetrics_ros.ros.inlets import Inlet

_RECHECK_S = 10.0
_FOUND_BY_TYPE = frozenset((ODOMETRY, BATTERY, *contacts.CONTACT_TYPES))
_SINGLE = (Role.ODOM, Role.BATTERY, Role.VOLTAGE, Role.CURRENT)


class Graph:
    def __init__(self, node: Any, settings: Settings) -> None:
        self.namespace: str = node.get_namespace().rstrip("/")
        self.inlets: dict[Input, Inlet] = {}
        self.problems: dict[Role, str] = {}
        self.unusable: list[Input] = []
        self.topics: dict[str, str] = {}
        self.has_clock = False
        self.awaited = True  # odometry, or a topic that a setting names, is not there yet
        self._node, self._settings = node, settings
        self._shape: object = None
        self._checked_s = 0.0
        names = settings.topics
        # Subscribed before anyone publishes them, so that not even their first message is lost.
        self._expected = [
            Input(role, resolve(name, self.namespace), type_name)
            for role, name, type_name in (
                (Role.ODOM, "" if names.odom else "odom", ODOMETRY),
                (Role.BATTERY, "" if names.battery or names.current else "battery_state", BATTERY),
            )
            if name
        ]
        named = (names.odom, names.battery, names.voltage, names.current, *names.contact)
        self._named = {resolve(n, self.namespace) for n in named if n.lower() not in ("", "none")}
        fixed = [item.topic for item in select_inputs({}, settings, self.namespace).inputs]
        wanted = [*fixed, *(item.topic for item in self._expected), *filter(None, named)]
        try:
            # A remapping rule moves a name, so the graph is read through the same rules.
            self._real = {
                resolve(name, self.namespace): node.resolve_topic_name(name)
                for name in (
                    *wanted,
                    "/tf",
                    "/tf_static",
                    resolve(names.map or "map", ""),
                    "/clock",
                )
            }
        except (InvalidTopicNameException, RuntimeError, ValueError) as error:
            raise SettingsError(f"a topics.* setting is no valid topic name: {error}") from error
        self._watched = frozenset(self._real.values())

    def of(self, role: Role) -> list[Inlet]:
        return [inlet for source, inlet in self.inlets.items() if source.role is role]

    def refresh(self) -> bool:
        """Look at the graph. True if it had changed."""
        node = self._node
        shape = {
            name: (types, node.count_publishers(name))
            for name, types in node.get_topic_names_and_types()
            if name in self._watched
            or not _FOUND_BY_TYPE.isdisjoint(types)
            or name.endswith(("/tf", "/navigate_to_pose/_action/status"))
        }
        if shape == self._shape and time.monotonic() - self._checked_s < _RECHECK_S:
            return False
        self._shape, self._checked_s = shape, time.monotonic()
        offers = {
            n: node.get_publishers_info_by_topic(n) for n, (_, count) in shape.items() if count
        }
        offers |= {name: offers.get(real, []) for name, real in self._real.items()}
        self.topics = {name: infos[0].topic_type for name, infos in offers.items() if infos}
        self.has_clock = "/clock" in self.topics
        selection = select_inputs(self.topics, self._settings, self.namespace)
        self.problems = selection.problems
        self.awaited = not selection.of(Role.ODOM) or not self._named <= self.topics.keys()
        self._subscribe(self._keep_choices(selection))
        for source, inlet in self.inlets.items():
            infos = offers.get(source.topic, [])
            inlet.match([info.qos_profile for info in infos if info.topic_type == source.type])
        return True

    def _keep_choices(self, selection: Selection) -> list[Input]:
        """A topic in use stays in use while its publisher is away, or once a rival appears."""
        wanted = selection.inputs
        for role in _SINGLE:
            current = [inlet.input for inlet in self.of(role) if inlet.decoder.count]
            chosen = selection.of(role)
            if current and not set(chosen) & set(self._expected) and chosen != current:
                # Another robot's odometry must not take over because ours dropped out.
                retyped = any(item.topic == current[0].topic for item in chosen)
                wanted = wanted if retyped else [i for i in wanted if i.role is not role] + current
                if current[0].topic in self.topics:
                    self.problems.pop(role, None)
            elif not chosen:
                wanted += [
                    i for i in self._expected if i.role is role and i.topic not in self.topics
                ]
        for role in (Role.TF, Role.TF_STATIC, Role.MAP):  # the root's must not replace our own
            for inlet in self.of(role):
                if inlet.decoder.count and inlet.input.topic.startswith(f"{self.namespace}/"):
                    wanted = [i for i in wanted if i.role is not role] + [inlet.input]
        topics = {item.topic for item in wanted}
        return wanted + [i.input for i in self.of(Role.CONTACT) if i.input.topic not in topics]

    def _subscribe(self, wanted: list[Input]) -> None:
        for source in [source for source in self.inlets if source not in wanted]:
            self.inlets.pop(source).close()
        self.unusable = []
        for source in wanted:
            if source not in self.inlets:
                try:
                    self.inlets[source] = Inlet(self._node, source, self._settings)
                except MessageError as error:
                    self.unusable.append(source)
                    self.problems[source.role] = f"{source.topic} is not used: {error}"
