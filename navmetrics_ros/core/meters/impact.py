"""Collisions from any number of contact sensors: one hit is one collision."""

from collections import Counter
from dataclasses import dataclass, field
from math import remainder

from navmetrics_ros.core.meters.force import WINDOW_S, ForceTrace
from navmetrics_ros.core.observations import Contact, Sensor
from navmetrics_ros.core.settings.sections import ContactSettings

_USUAL_STEP_S = {Sensor.PHYSICS: 0.001}
_LONGEST_STEP_S = {Sensor.PHYSICS: 0.1, Sensor.FORCE: 0.25}
_MAX_FORCE_N = 1e9
_STREAM_S, _STREAM_GAP_S = 20.0, 2.0
_CLEAR_M = 0.3
_STREAM_SILENCE_S = 5.0


@dataclass
class _Channel:
    """The state of one contact topic."""

    sensor: Sensor = Sensor.SWITCH
    alive: bool = False
    pressed: set[int] = field(default_factory=set)
    heard_s: float = 0.0
    touched_s: float = float("-inf")
    touched_stamp_s: float = 0.0
    stamp_s: float = 0.0
    streaming_from_s: float = 0.0
    releases: bool = False
    touched_at_m: float = 0.0
    steps: Counter[float] = field(default_factory=Counter)

    def blind_from_s(self) -> float:
        """A sensor that has been streaming and stops is dead; one that reports changes is not."""
        if not self.alive:
            return float("-inf")
        streams = self.heard_s - self.streaming_from_s >= _STREAM_S
        return self.heard_s + _STREAM_SILENCE_S if streams else float("inf")


@dataclass(eq=False)
class Hit:
    """One collision. It goes on gathering forces after its run has taken note of it."""

    time_s: float
    speed_m_s: float | None = None  # just before it
    other: str | None = None
    traces: dict[str, tuple[float, ForceTrace]] = field(default_factory=dict)
    settled: tuple[float | None, float | None] = (None, None)  # once its traces are let go


class ContactSensors:
    """All contact topics together: finds hits, and knows when nothing was watching."""

    def __init__(self, settings: ContactSettings) -> None:
        self._settings = settings
        self._channels: dict[str, _Channel] = {}
        self._hit: Hit | None = None
        self._blind_s = 0.0
        self._counted_s: float | None = None

    def watch(self, name: str, alive: bool, now_s: float) -> None:
        self.blind_s(now_s)
        channel = self._channels.setdefault(name, _Channel())
        channel.alive = alive
        if not alive:
            channel.pressed.clear()

    def watching(self, now_s: float) -> bool:
        return any(channel.blind_from_s() > now_s for channel in self._channels.values())

    def blind_s(self, now_s: float) -> float:
        """For how long in all no sensor could have told of a collision."""
        since_s = now_s if self._counted_s is None else self._counted_s
        blind_from = [channel.blind_from_s() for channel in self._channels.values()]
        self._blind_s += max(0.0, now_s - max([since_s, *blind_from]))
        self._counted_s = max(now_s, since_s)
        return self._blind_s

    def feed(self, contact: Contact, now_s: float, driven_m: float = 0.0) -> Hit | None:
        """Returns the collision that this message begins, if it begins one."""
        channel = self._channels.get(contact.channel) or _Channel()
        if channel.blind_from_s() <= now_s:
            self.blind_s(now_s)
        self._channels[contact.channel] = channel
        channel.releases |= not contact.touching
        # Some send only the presses. Then having driven on is the only sign of a release.
        driven_on = driven_m - channel.touched_at_m > _CLEAR_M and now_s - channel.heard_s > 1.0
        if driven_on and not channel.releases:
            channel.pressed.discard(contact.zone)
        began = contact.touching and not self._in_contact(channel, contact, now_s)
        if began:
            if self._hit:
                self._hit.settled, self._hit.traces = self.impulses(self._hit), {}
            self._hit = Hit(now_s)
        if contact.touching or contact.zone in channel.pressed:
            channel.touched_s, channel.touched_stamp_s = now_s, contact.stamp_s
            channel.touched_at_m = driven_m
        # A force that is sent only during contact, or a list of hazards, can be busy for a while.
        idle = not contact.touching and contact.sensor is not Sensor.PHYSICS and not contact.zone
        if not idle or now_s - channel.heard_s > _STREAM_GAP_S:
            channel.streaming_from_s = now_s
        channel.alive, channel.heard_s, channel.sensor = True, now_s, contact.sensor
        if contact.sensor is Sensor.SWITCH:
            (channel.pressed.add if contact.touching else channel.pressed.discard)(contact.zone)
        else:
            self._note_forces(channel, contact, now_s)
        return self._hit if began else None

    def _in_contact(self, own: _Channel, contact: Contact, now_s: float) -> bool:
        for channel in self._channels.values():
            apart_s = now_s - channel.touched_s
            if channel is own and contact.stamp_s > own.touched_stamp_s > 0:
                apart_s = contact.stamp_s - own.touched_stamp_s
            if channel.pressed or apart_s < self._settings.gap_s:
                return True
        return False

    def _note_forces(self, channel: _Channel, contact: Contact, now_s: float) -> None:
        time_s = contact.stamp_s or now_s
        forces = [force for force in contact.forces_n if 0 <= force < _MAX_FORCE_N]
        step_s = (time_s - channel.stamp_s) / max(1, len(forces))
        channel.stamp_s = time_s
        # A simulator's batch without contact says nothing about its step.
        telling = (forces or contact.sensor is Sensor.FORCE) and channel.steps.total() < 1000
        if telling and 1e-6 < step_s <= _LONGEST_STEP_S[contact.sensor]:
            channel.steps[float(f"{step_s:.3g}")] += 1
        if self._hit is None or not contact.touching:
            return
        self._hit.other = self._hit.other or contact.other
        if forces:
            onset_s, trace = self._hit.traces.setdefault(
                contact.channel, (time_s, ForceTrace(contact.sensor))
            )
            for force in forces:
                trace.add(time_s - onset_s, force)

    def _step_s(self, channel: _Channel) -> float | None:
        """Never the time across a gap in contact, which overestimates a thousandfold."""
        steps = sorted(channel.steps.elements())
        if channel.sensor is Sensor.FORCE:
            return steps[len(steps) // 2] if steps else None
        if self._settings.physics_step_s or len(steps) >= 3:
            return self._settings.physics_step_s or channel.steps.most_common(1)[0][0]
        # Of two or three messages the spacing may be a gap. A true step divides the stamps.
        if steps and (steps[0] <= 0.005 or abs(remainder(channel.stamp_s, steps[0])) < 1e-6):
            return steps[0]
        return None

    def guesses_step(self) -> bool:
        """Whether a simulator's forces have come that do not tell its physics step."""
        simulated = (c for c in self._channels.values() if c.sensor is Sensor.PHYSICS)
        return any(self._step_s(channel) is None for channel in simulated)

    def impulses(self, hit: Hit) -> tuple[float | None, float | None]:
        """The impact and the pushing, in N·s, as far as forces tell them."""
        parts = [
            trace.split(step_s)
            for name, (_, trace) in hit.traces.items()
            if (step_s := self._step_s(self._channels[name]) or _USUAL_STEP_S.get(trace.sensor))
        ]
        if not parts:
            return hit.settled
        impact, push = map(sum, zip(*parts, strict=True))
        return impact or None, push  # a force with no peak has missed the impact

    def is_gathering(self, hit: Hit, now_s: float) -> bool:
        """Whether more of this collision's impact may yet arrive."""
        return hit is self._hit and bool(hit.traces) and now_s - hit.time_s < WINDOW_S
