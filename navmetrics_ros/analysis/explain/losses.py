"""What an event cost: its lost seconds at the run's price of a second, and a collision's wear.

A rescue is a loss of its own, where the robot was left. Which event led to it would be a guess.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from navmetrics_ros.core.cost.doubts import running_doubts
from navmetrics_ros.core.cost.lines import TIME_LINES, lines_of
from navmetrics_ros.core.run import Event, EventKind, Outcome, Point, Run
from navmetrics_ros.core.scoring import settings_with

RESCUE = "rescue"
_MOST_UNLISTED_HITS = 1000
_ENDINGS = {Outcome.ABORTED: "it gave up", Outcome.TIMEOUT: "it ran out of time"}


def price_of_a_second(run: Run) -> float | None:
    """What the run paid for each of its seconds. None if no such line of its bill is known."""
    known = [line for name in TIME_LINES if (line := getattr(run.cost, name)) is not None]
    return sum(known) / run.duration_s if known and run.duration_s else None


class Pricing(NamedTuple):
    """A bill's lines, sentences on prices that are not the user's own, and its unknown lines."""

    lines: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    @classmethod
    def of(cls, run: Run) -> "Pricing":
        doubts = tuple(running_doubts(settings_with(run.settings)))
        return cls(lines_of(run.cost), doubts, run.cost.missing)


class Loss(NamedTuple):
    """An event with its price. `cost` lacks a part if it is not `whole`.

    `lump_sum` is the part of it that is no lost time: a collision's wear, or a rescue.
    The event's `start_s` means nothing unless it `has_start`.
    """

    event: Event
    cost: float | None
    whole: bool
    lump_sum: float = 0.0
    pricing: Pricing = Pricing()
    has_start: bool = True

    @property
    def place(self) -> Point | None:
        """A detour starts wherever the robot happens to be; its cause stays put."""
        obstacle = self.event.obstacle if self.event.kind == EventKind.DETOUR else None
        return obstacle or self.event.position


def losses_of(run: Run) -> list[Loss]:
    """The run's events in order. Where nobody looked for events, its collisions are still known."""
    events, unlisted = run.events or (), False
    if all(event.kind != EventKind.COLLISION for event in events):
        events += tuple(
            Event(EventKind.COLLISION.value, hit.time_s, position=hit.position, lost_s=0.0)
            for hit in run.impacts
        )
        unlisted = not run.impacts and was_hit(run)
    if not events and not unlisted and not run.cost.rescue:
        return []
    price, pricing = price_of_a_second(run), Pricing.of(run)
    timed = price is not None and set(run.cost.missing).isdisjoint(TIME_LINES)
    ordered = sorted(events, key=lambda event: event.start_s)
    wears = iter(_wears(run, sum(event.kind == EventKind.COLLISION for event in ordered)))
    losses = []
    for event in ordered:
        time = None if price is None or event.lost_s is None else price * event.lost_s
        if event.kind != EventKind.COLLISION:
            whole = time is not None and (timed or not event.lost_s)
            losses.append(Loss(event, time, whole, 0.0, pricing))
        elif (wear := next(wears)) is None:
            losses.append(Loss(event, time or None, False, 0.0, pricing))
        else:
            whole = bool((time and timed) or not event.lost_s)
            losses.append(Loss(event, wear + (time or 0.0), whole, wear, pricing))
    if unlisted:
        losses += _unlisted_hits(run, pricing)
    if rescue := run.cost.rescue:
        losses.append(Loss(_rescue(run), rescue, True, rescue, pricing))
    return losses


def was_hit(run: Run) -> bool:
    return bool(run.impacts or run.collided or run.cost.maintenance)


def _unlisted_hits(run: Run, pricing: Pricing) -> list[Loss]:
    """Those of a table's row, which tells how many there were, and at most where the last was."""
    hits, wear = min(run.collisions or 1, _MOST_UNLISTED_HITS), run.cost.maintenance
    event, share = Event(EventKind.COLLISION.value, 0.0, lost_s=0.0), wear and wear / hits
    loss = Loss(event, share, share is not None, share or 0.0, pricing, has_start=False)
    return [*[loss] * (hits - 1), loss._replace(event=replace(event, position=final_hit(run)))]


def final_hit(run: Run) -> Point | None:
    """Another tool ends a run at its collision. Ours go on, so their ends do not tell."""
    return run.end if run.ending is None and run.outcome is Outcome.COLLISION else None


def _rescue(run: Run) -> Event:
    """At the last collision of a run that failed by one, else at its end."""
    if run.outcome is Outcome.COLLISION and run.impacts:
        hit = max(run.impacts, key=lambda hit: hit.time_s)
        start_s, position = hit.time_s, hit.position or run.end
    else:
        start_s, position = run.duration_s or 0.0, run.end
    detail = _ENDINGS.get(run.outcome, "it collided")
    return Event(RESCUE, start_s, position=position, lost_s=0.0, detail=detail)


def _wears(run: Run, hits: int) -> list[float | None]:
    """The run's maintenance line, shared among its collisions by their impulses, else evenly."""
    if not hits or (wear := run.cost.maintenance) is None:
        return [None] * hits
    impulses = [hit.impulse_n_s or 0.0 for hit in sorted(run.impacts, key=lambda h: h.time_s)]
    if len(impulses) != hits or not sum(impulses):
        return [wear / max(hits, run.collisions or 0)] * hits
    return [wear * impulse / sum(impulses) for impulse in impulses]


@dataclass(slots=True)
class Total:
    """Losses added up. Seconds and money are None until one is known."""

    events: int = 0
    runs: int = 0
    lost_s: float | None = None
    cost: float | None = None
    lump_sum: float = 0.0
    incomplete: bool = False
    pricings: set[Pricing] = field(default_factory=set)
    _last_run: int = -1

    def add(self, loss: Loss, run_number: int = 0) -> None:
        """The losses of one run come together."""
        self.events += 1
        self.runs += run_number != self._last_run
        self._last_run = run_number
        self.lost_s = plus(self.lost_s, loss.event.lost_s)
        self.cost = plus(self.cost, loss.cost)
        self.lump_sum += loss.lump_sum
        self.incomplete |= not loss.whole
        self.pricings.add(loss.pricing)

    def to_dict(self) -> dict[str, object]:
        return {
            "runs": self.runs,
            "events": self.events,
            "lost_s": self.lost_s and round(self.lost_s, 6),
            "cost": self.cost,
            "cost_incomplete": self.incomplete,
        }


def plus(total: float | None, value: float | None) -> float | None:
    """The sum of what is known."""
    return total if value is None else (total or 0.0) + value
