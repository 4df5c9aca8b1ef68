"""The live feed: waiting messages go to the engine in order of arrival."""

import time
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.utilities import get_rmw_implementation_identifier

from navmetrics_ros.bags.recorder import Recorder
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import Context
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.pose.sources import TF
from navmetrics_ros.core.run import Kind
from navmetrics_ros.inputs.fields import MapMessage, stamp_s
from navmetrics_ros.inputs.latch import first_statuses, may_be_latched
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.inputs.specs import CONTACT, CONTEXT, ODOM
from navmetrics_ros.ros.graph import Graph
from navmetrics_ros.ros.rclpy_private import park_clock, set_ros_time, take_all
from navmetrics_ros.ros.stalls import StallWatch
from navmetrics_ros.ros.subscription import Subscription

_EAGER_S = 10.0  # discovery runs at every tick for this long, then at its usual pace
_DISCOVER_EVERY_S = 1.0


class _Waiting(NamedTuple):
    """A message that was taken. `stalled_s` is the length of the stall that held it up."""

    at_ns: int
    sent_ns: int
    sub: Subscription
    raw: bytes
    latched_only: bool
    due_ns: int | None  # of a context that had to be fetched
    stalled_s: float = 0.0


class NodeClock:
    """Seconds since the node started, simulated or not. It never runs back."""

    def __init__(self, node: Any) -> None:
        self.now_s = 0.0
        self.simulated = bool(node.get_parameter("use_sim_time").value)
        self._reading_s = None if self.simulated else time.monotonic()
        self._node = node
        self._subscriptions = park_clock(node)  # only the latest message is needed, once a tick

    @property
    def started(self) -> bool:
        return self._reading_s is not None

    def tick(self) -> None:
        reading_s = self._reading_s if self.simulated else time.monotonic()
        for subscription in self._subscriptions if self.simulated else ():
            for message, _ in take_all(subscription, raw=False)[-1:]:
                reading_s = stamp_s(message.clock)
                set_ros_time(self._node, reading_s)
        if reading_s is not None and self._reading_s is not None:
            self.now_s += max(0.0, reading_s - self._reading_s)
        self._reading_s = reading_s


class LiveFeed:
    """Feeds the engine. A latched context sent before `used_context_s` was for a stored run."""

    def __init__(
        self,
        graph: Graph,
        clock: NodeClock,
        engine: Engine,
        maps: LatestMap,
        used_context_s: float,
        recorder: Recorder | None,
    ) -> None:
        self._graph, self._clock, self._engine, self._maps = graph, clock, engine, maps
        self._recorder = recorder
        self._used_context_ns = round(used_context_s * 1e9)
        self._started_s = self._discovered_s = time.monotonic()
        self._drained_ns = time.time_ns()
        self._held: list[_Waiting] = []
        self._stalls = StallWatch()
        self._serving: set[Kind] = set()  # the actions that have a server
        # Cyclone DDS has no time of receipt: it gives 0, or from Jazzy on the time of taking.
        self._by_sender = "cyclonedds" in get_rmw_implementation_identifier()
        if maps.current:
            engine.feed(maps.current)
        self.discover()

    def discover(self) -> None:
        self._discovered_s = time.monotonic()
        graph, engine = self._graph, self._engine
        graph.pose_from_tf = engine.origin.pose_source == TF
        graph.masks = engine.robot.mask_topics()
        if not graph.refresh():
            return
        engine.origin.simulated = self._clock.simulated or graph.has_clock
        for sub in graph.of(ODOM):
            engine.poses.use_topic(sub.input.topic, guessed=sub.input.guessed)
        for sub in graph.of(CONTACT):
            alive = sub.publishers > 0 and not sub.decoder.unreadable
            if sub.input.trusted or not alive:
                engine.feed(obs.ContactWatch(sub.input.topic, alive))
        for source, sub in graph.subscriptions.items():
            if source.spec.behaviour and sub.publishers:
                engine.feed(obs.Behaviour(source.spec.behaviour))
        if self._recorder:
            published = [source for source, sub in graph.subscriptions.items() if sub.publishers]
            self._recorder.declare(published, simulated=engine.origin.simulated)

    def drain(self) -> None:
        now_s = time.monotonic()
        eager = self._graph.awaited or now_s - self._started_s < _EAGER_S
        if eager or now_s - self._discovered_s >= _DISCOVER_EVERY_S:
            self.discover()
        before_s, before_ns = self._clock.now_s, self._drained_ns
        self._clock.tick()
        after_s = self._clock.now_s
        after_ns = self._drained_ns = time.time_ns()
        self._stalls.tick()
        engine, rate = self._engine, (after_s - before_s) / max(1, after_ns - before_ns)

        def advance(at_ns: int) -> None:
            engine.advance(after_s - (after_ns - at_ns) * rate, at_ns * 1e-9)

        due = self._take(before_ns, after_ns)
        if hole := self._stalls.find(before_ns, (waiting.at_ns for waiting in due), after_ns):
            for waiting in due:
                if waiting.at_ns <= hole.begin_ns:
                    advance(waiting.at_ns)
                    self._feed(waiting)
            due = [waiting for waiting in due if waiting.at_ns > hole.begin_ns]
            advance(hole.begin_ns)
            engine.feed(obs.Stall(hole.seconds))
        for waiting in self._as_sent(due):
            advance(waiting.at_ns)
            self._feed(waiting)
        advance(after_ns)
        self._miss_servers()
        if self._recorder:
            self._recorder.flush()

    def _take(self, before_ns: int, after_ns: int) -> list[_Waiting]:
        # What comes in while the queues are read waits a tick, or it would overtake older messages.
        due, self._held = [w._replace(at_ns=min(w.at_ns, after_ns)) for w in self._held], []
        for sub in self._graph.subscriptions.values():
            for raw, info in sub.take():
                sent_ns, at_ns = info["source_timestamp"], info["received_timestamp"]
                if self._by_sender or not at_ns:
                    at_ns = max(sent_ns, before_ns)  # a sender's clock may be far behind ours
                due_ns = info.get("due_timestamp") if sub.input.spec is CONTEXT else None
                waiting = _Waiting(at_ns, sent_ns, sub, raw, "latched_only" in info, due_ns)
                (self._held if at_ns > after_ns else due).append(waiting)
        return sorted(due, key=itemgetter(0, 1))

    def _as_sent(self, due: list[_Waiting]) -> list[_Waiting]:
        """Put what the last stall held up back where it was sent, as far as that is known."""
        if not (hole := self._stalls.last):
            return due
        for index, waiting in enumerate(due):
            if hole.held_up(waiting.at_ns, waiting.sent_ns):
                at_ns = min(max(waiting.sent_ns, hole.begin_ns), waiting.at_ns)
                due[index] = waiting._replace(at_ns=at_ns, stalled_s=hole.seconds)
        return sorted(due, key=itemgetter(0, 1))

    def _feed(self, waiting: _Waiting) -> None:
        at_ns, sent_ns, sub, raw, latched_only, due_ns, stalled_s = waiting
        if sub.input.spec is CONTEXT and self._was_used(sub, sent_ns, latched_only):
            return
        if self._recorder:
            self._recorder.write(sub.input, due_ns or at_ns, raw)
        decoded = sub.decoder(raw)
        if type(decoded) is MapMessage:
            decoded = self._maps.feed(decoded)
        elif type(decoded) is Context and due_ns:
            decoded = replace(decoded, due_wall_s=due_ns * 1e-9)
        elif type(decoded) is obs.Statuses and sub.decoder.count == 1:
            decoded = first_statuses(
                decoded,
                sent_before=sent_ns < sub.opened_ns,
                waited_s=sub.known_for_s,
                latched_only=latched_only,
            )
        if stalled_s:
            self._engine.feed_overdue(decoded, stalled_s)
        elif decoded is not None:
            self._engine.feed(decoded)

    def _miss_servers(self) -> None:
        """After the messages, since a server's last status list may have been among them."""
        subscriptions = self._graph.subscriptions.items()
        serving = {i.spec.action for i, sub in subscriptions if i.spec.action and sub.publishers}
        for kind in self._serving - serving:
            self._engine.feed(obs.ServerGone(kind))
        self._serving = serving

    def _was_used(self, sub: Subscription, sent_ns: int, latched_only: bool) -> bool:
        old = sent_ns < min(self._used_context_ns, sub.opened_ns)
        return old and may_be_latched(sub.known_for_s, latched_only=latched_only)
