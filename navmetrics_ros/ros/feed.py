"""The live feed: waiting messages go to the engine in order of arrival."""

import time
from operator import itemgetter
from typing import Any

from rclpy.utilities import get_rmw_implementation_identifier

from navmetrics_ros.bags.recorder import Recorder
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.inputs.fields import MapMessage, stamp_s
from navmetrics_ros.inputs.latch import first_statuses, may_be_latched
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.inputs.specs import CONTACT, CONTEXT, ODOM
from navmetrics_ros.ros.graph import Graph
from navmetrics_ros.ros.rclpy_private import park_clock, set_ros_time, take_all
from navmetrics_ros.ros.subscription import Subscription

_EAGER_S = 10.0  # discovery runs at every tick for this long, then at its usual pace
_DISCOVER_EVERY_S = 1.0
_Waiting = tuple[
    int, Subscription, bytes, int, bool
]  # received, from where, what, sent, latched only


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
        # Cyclone DDS has no time of receipt: it gives 0, or from Jazzy on the time of taking.
        self._by_sender = "cyclonedds" in get_rmw_implementation_identifier()
        if maps.current:
            engine.feed(maps.current)
        self.discover()

    def discover(self) -> None:
        self._discovered_s = time.monotonic()
        graph, engine = self._graph, self._engine
        if not graph.refresh():
            return
        engine.origin.simulated = self._clock.simulated or graph.has_clock
        for sub in graph.of(ODOM):
            if sub.input.topic != engine.origin.pose_source:
                engine.use_pose_topic(sub.input.topic)
        for sub in graph.of(CONTACT):
            alive = sub.publishers > 0 and not sub.decoder.unreadable
            if sub.input.trusted or not alive:
                engine.feed(obs.ContactWatch(sub.input.topic, alive))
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
        # What comes in while the queues are read waits a tick, or it would overtake older messages.
        due, self._held = self._held, []
        for sub in self._graph.subscriptions.values():
            for raw, info in sub.take():
                sent_ns, at_ns = info["source_timestamp"], info["received_timestamp"]
                if self._by_sender or not at_ns:
                    at_ns = max(sent_ns, before_ns)  # a sender's clock may be far behind ours
                waiting = (at_ns, sub, raw, sent_ns, "latched_only" in info)
                (self._held if at_ns > after_ns else due).append(waiting)
        due.sort(key=itemgetter(0, 3))

        engine, rate = self._engine, (after_s - before_s) / max(1, after_ns - before_ns)
        for at_ns, sub, raw, sent_ns, latched_only in due:
            if sub.input.spec is CONTEXT and self._was_used(sub, sent_ns, latched_only):
                continue
            at_ns = min(at_ns, after_ns)
            engine.advance(after_s - (after_ns - at_ns) * rate, at_ns * 1e-9)
            if self._recorder:
                self._recorder.write(sub.input, at_ns, raw)
            decoded = sub.decoder(raw)
            if type(decoded) is MapMessage:
                decoded = self._maps.feed(decoded)
            elif type(decoded) is obs.Statuses and sub.decoder.count == 1:
                decoded = first_statuses(
                    decoded,
                    sent_before=sent_ns < sub.opened_ns,
                    waited_s=sub.known_for_s,
                    latched_only=latched_only,
                )
            if decoded is not None:
                engine.feed(decoded)
        engine.advance(after_s, after_ns * 1e-9)
        if self._recorder:
            self._recorder.flush()

    def _was_used(self, sub: Subscription, sent_ns: int, latched_only: bool) -> bool:
        old = sent_ns < min(self._used_context_ns, sub.opened_ns)
        return old and may_be_latched(sub.known_for_s, latched_only=latched_only)
