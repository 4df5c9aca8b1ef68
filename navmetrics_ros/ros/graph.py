"""Keeps a node subscribed to the right topics while the graph changes."""

import time
from typing import Any

from rclpy.exceptions import InvalidTopicNameException

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs.declaration import Find, Input, InputSpec
from navmetrics_ros.inputs.decoder import MessageError
from navmetrics_ros.inputs.selection import Selection, public_name, resolve, select_inputs
from navmetrics_ros.inputs.specs import CONTACT, INPUTS, ODOM
from navmetrics_ros.ros.subscription import Subscription

_RECHECK_S = 10.0
_FOUND_BY_TYPE = frozenset(name for spec in INPUTS for name in spec.types_sought)


class Graph:
    """A node's subscriptions to one robot's inputs, and what is wrong with the choice."""

    def __init__(self, node: Any, settings: Settings) -> None:
        self.namespace: str = node.get_namespace().rstrip("/")
        self.subscriptions: dict[Input, Subscription] = {}
        self.selection = Selection()
        self.unusable: list[Input] = []  # their message types are not installed
        self.topics: dict[str, str] = {}
        self.has_clock = False
        self.pose_from_tf = False
        self.masks: list[str] = []  # the topics that Nav2's keep-out filters read
        self.awaited = True  # a pose, or a topic that a setting names, is not there yet
        self._node, self._settings = node, settings
        self._shape: object = None
        self._checked_s = 0.0
        specs = [spec for spec in INPUTS if spec.used(settings)]
        sought = [spec for spec in specs if spec.find is not Find.BY_NAME]
        # Subscribed before anyone publishes them, so that not even their first message is lost.
        self._expected = [
            Input(spec, resolve(spec.usual, self.namespace), spec.types[0])
            for spec in sought
            if spec.usual and not (spec.named(settings) or spec.optional)
        ]
        named = [name for spec in sought for name in spec.named(settings)]
        awaited = [name for spec in sought if not spec.optional for name in spec.named(settings)]
        self._named = {
            resolve(n, self.namespace) for n in awaited if n.lower() not in ("", "none", "tf")
        }
        fixed = [item.topic for item in select_inputs({}, settings, self.namespace).inputs]
        roots = [resolve(n, "") for s in specs if s.shared for n in s.named(settings) or [s.usual]]
        fixed += [spec.usual for spec in specs if spec.optional and spec.usual]
        wanted = [*fixed, *(item.topic for item in self._expected), *named, *roots, "/clock"]
        try:
            # A remapping rule moves a name, so the graph is read through the same rules.
            self._real = {
                resolve(name, self.namespace): node.resolve_topic_name(name) for name in wanted
            }
        except (InvalidTopicNameException, RuntimeError, ValueError) as error:
            raise SettingsError(f"a topics.* setting is no valid topic name: {error}") from error
        self._watched = frozenset(self._real.values())

    def of(self, spec: InputSpec) -> list[Subscription]:
        return [sub for source, sub in self.subscriptions.items() if source.spec is spec]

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
        state = (shape, self.pose_from_tf, self.masks)
        if state == self._shape and time.monotonic() - self._checked_s < _RECHECK_S:
            return False
        self._shape, self._checked_s = state, time.monotonic()
        offers = {
            n: node.get_publishers_info_by_topic(n) for n, (_, count) in shape.items() if count
        }
        offers |= {name: offers.get(real, []) for name, real in self._real.items()}
        self.topics = {name: infos[0].topic_type for name, infos in offers.items() if infos}
        self.has_clock = "/clock" in self.topics
        selection = select_inputs(self.topics, self._settings, self.namespace, self.masks)
        self.selection = selection
        if self.pose_from_tf:
            selection.take_pose_from_tf()
        posed = self.pose_from_tf or selection.of(ODOM)
        there = {*self.topics, *(public_name(item.topic) for item in selection.of(CONTACT))}
        self.awaited = not posed or not self._named <= there
        self._subscribe(self._without_copies(self._keep_choices(selection)))
        for source, sub in self.subscriptions.items():
            sub.match(offers.get(source.topic, []))
        return True

    def _keep_choices(self, selection: Selection) -> list[Input]:
        """A topic in use stays in use while its publisher is away, or once a rival appears."""
        wanted = list(selection.inputs)
        for spec in (spec for spec in INPUTS if spec.find is Find.ONE):
            current = [sub.input for sub in self.of(spec) if sub.decoder.count]
            chosen = selection.of(spec)
            if current and current[0].guessed and chosen and not chosen[0].guessed:
                continue
            if current and not set(chosen) & set(self._expected) and chosen != current:
                # Another robot's odometry must not take over because ours dropped out.
                retyped = any(item.topic == current[0].topic for item in chosen)
                wanted = wanted if retyped else [i for i in wanted if i.spec is not spec] + current
                if current[0].topic in self.topics:
                    selection.faults.pop(spec.role, None)
                    selection.absent.pop(spec.role, None)
            elif not chosen:
                wanted += [
                    i for i in self._expected if i.spec is spec and i.topic not in self.topics
                ]
        for spec in (spec for spec in INPUTS if spec.shared):  # the root's never replaces ours
            for sub in self.of(spec):
                if sub.decoder.count and sub.input.topic.startswith(f"{self.namespace}/"):
                    wanted = [i for i in wanted if i.spec is not spec] + [sub.input]
        # Bumpers and speed limits may come from publishers that come and go.
        kept = [i for i in self.subscriptions if i.spec is CONTACT or i.spec.find is Find.IF_THERE]
        topics = {item.topic for item in wanted}
        return wanted + [source for source in kept if source.topic not in topics]

    def _without_copies(self, wanted: list[Input]) -> list[Input]:
        """Of a bumper and its republished copy, the one that is being heard stays the only one."""
        heard = {sub.input.topic for sub in self.of(CONTACT) if sub.publishers}
        covered = {public_name(topic) for topic in heard if topic in self.topics}
        return [i for i in wanted if i.topic in heard or public_name(i.topic) not in covered]

    def _subscribe(self, wanted: list[Input]) -> None:
        for source in [source for source in self.subscriptions if source not in wanted]:
            self.subscriptions.pop(source).close()
        self.unusable = []
        for source in wanted:
            if source not in self.subscriptions:
                try:
                    self.subscriptions[source] = Subscription(self._node, source, self._settings)
                except MessageError as error:
                    self.unusable.append(source)
                    self.selection.absent[source.spec.role] = f"{source.topic} is not used: {error}"
