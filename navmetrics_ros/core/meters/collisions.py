"""A run's collisions, with their places and impulses."""

from collections.abc import Iterator
from typing import Any

from navmetrics_ros.core.geometry import Pin
from navmetrics_ros.core.meters.clock import SILENCE_S
from navmetrics_ros.core.meters.impact import ContactSensors, Hit
from navmetrics_ros.core.meters.meter import Measured, MeasuredRun, Meter, Span, Values
from navmetrics_ros.core.meters.motion import Moment, Motion
from navmetrics_ros.core.observations import Contact, ContactWatch
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.run import Impact
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import RunWarning, Warn

MAX_HITS = 2000
_FORCE_OVER_MOMENTUM = (0.05, 3.0)  # beyond a graze and a full rebound


class CollisionMeter(Meter):
    """Tells the open runs of each hit that the contact sensors find."""

    def __init__(self, settings: Settings, motion: Motion, locator: Locator) -> None:
        super().__init__(settings, motion, locator)
        self.sensors = ContactSensors(settings.contact)

    def takes(self) -> dict[type, Any]:
        return {Contact: self._on_contact, ContactWatch: self._on_watch}

    def open(self, run: MeasuredRun) -> Span:
        return _CollisionSpan(self, run)

    def _on_watch(self, watch: ContactWatch) -> None:
        self.sensors.watch(watch.channel, watch.alive, self.motion.now_s)

    def _on_contact(self, contact: Contact) -> Hit | None:
        now_s, odometer = self.motion.now_s, self.motion.odometer
        hit = self.sensors.feed(contact, now_s, odometer.summed_m)
        if hit and not self.motion.overdue_s:
            hit.speed_m_s = odometer.peak_speed_m_s(now_s)
        return hit


class _CollisionSpan(Span):
    """The hits in one run. That there were none counts only if a sensor was watching."""

    def __init__(self, meter: CollisionMeter, run: MeasuredRun) -> None:
        self._meter, self._sensors, self._run = meter, meter.sensors, run
        self._count = 0
        self._overdue_s = 0.0  # a stall that held up a hit, which may have been before the run
        self._hits: dict[Hit, Pin] = {}
        self._before = self._cover(run.begin)
        self._after: tuple[float, bool] | None = None

    def _cover(self, at: Moment) -> tuple[float, bool]:
        return self._sensors.blind_s(at.time_s), self._sensors.watching(at.time_s)

    def take(self, event: Hit) -> None:
        motion = self._meter.motion
        if motion.overdue_s and motion.stalled_s == self._run.begin.stalled_s:
            self._overdue_s = motion.overdue_s
            return
        self._count += 1
        if len(self._hits) < MAX_HITS:
            self._hits[event] = Pin(None) if motion.overdue_s else self._run.pin()

    def close(self, end: Moment) -> None:
        self._after, self._hits = self._cover(end), dict(self._hits)  # it may be a copy

    def resume(self, later: "_CollisionSpan") -> None:
        self._after = None
        self._count += later._count - len(later._hits.keys() & self._hits)
        fresh = [(hit, pin) for hit, pin in later._hits.items() if hit not in self._hits]
        self._hits.update(fresh[: MAX_HITS - len(self._hits)])

    def is_settling(self) -> bool:
        last = next(reversed(self._hits), None)
        return last is not None and self._sensors.is_gathering(last, self._meter.motion.now_s)

    def read(self, end: Moment, known: Values) -> Measured:
        impacts = tuple(self._impacts())
        pushes = [impact.push_n_s for impact in impacts if impact.push_n_s is not None]
        count, warning = self._collisions(end)
        push_n_s = sum(pushes) if pushes else None
        step = Warn.PHYSICS_STEP_ASSUMED() if pushes and self._sensors.guesses_step() else None
        force = _force_warning(impacts, self._meter.settings.robot.mass_kg)
        values = {"collisions": count, "impacts": impacts, "push_n_s": push_n_s}
        return values, [warning, force, step]

    def _impacts(self) -> Iterator[Impact]:
        for hit, pin in self._hits.items():
            impulse, push = self._sensors.impulses(hit)
            time_s = max(0.0, hit.time_s - self._run.begin.time_s)
            source = None if impulse is None else "force"
            yield Impact(time_s, pin.point, hit.speed_m_s, impulse, source, push, hit.other)

    def _collisions(self, end: Moment) -> tuple[int | None, RunWarning | None]:
        blind_before_s, watched_begin = self._before
        blind_s, watched_end = self._after or self._cover(end)
        watched = watched_begin or watched_end
        stalled_s = end.stalled_s - self._run.begin.stalled_s or self._overdue_s
        if watched and stalled_s:
            return self._count or None, Warn.NODE_STALLED(stalled_s)
        if watched and blind_s - blind_before_s <= SILENCE_S:
            return self._count, None
        if self._count:
            return self._count, None if watched_end else Warn.CONTACT_STOPPED()
        return None, Warn.CONTACT_GAP() if watched else Warn.NO_CONTACT_TOPIC()


def _force_warning(impacts: tuple[Impact, ...], mass_kg: float | None) -> RunWarning | None:
    low, high = _FORCE_OVER_MOMENTUM
    for impact in impacts:
        if mass_kg and impact.impulse_n_s and impact.speed_m_s and impact.speed_m_s > 0.05:
            ratio = impact.impulse_n_s / (mass_kg * impact.speed_m_s)
            if not low < ratio < high:
                return Warn.FORCE_IMPLAUSIBLE(ratio)
    return None
