"""What an event cost: its lost seconds at the run's price of a second, and a collision's wear."""

from dataclasses import dataclass
from typing import NamedTuple

from navmetrics_ros.core.run import Event, EventKind, Point, Run

# The lines of a run's bill that grow with its duration.
TIME_LINES = ("energy",)


def price_of_a_second(run: Run) -> float | None:
    """What the run paid for each of its seconds. None if no such line of its bill is known."""
    known = [line for name in TIME_LINES if (line := getattr(run.cost, name)) is not None]
    return sum(known) / run.duration_s if known and run.duration_s else None


class Loss(NamedTuple):
    """An event with its price. `cost` includes `wear`, and lacks a part if it is not `whole`."""

    event: Event
    cost: float | None
    whole: bool
    wear: float = 0.0

    @property
    def place(self) -> Point | None:
        """A detour starts wherever the robot happens to be; its cause stays put."""
        obstacle = self.event.obstacle if self.event.kind == EventKind.DETOUR else None
        return obstacle or self.event.position


def losses_of(run: Run) -> list[Loss]:
    """The run's events in order. Where nobody looked for events, its collisions are still known."""
    events = run.events
    if events is None:
        events = tuple(
            Event(EventKind.COLLISION.value, hit.time_s, position=hit.position, lost_s=0.0)
            for hit in run.impacts
        )
    price = price_of_a_second(run)
    ordered = sorted(events, key=lambda event: event.start_s)
    wears = iter(_wears(run, sum(event.kind == EventKind.COLLISION for event in ordered)))
    losses = []
    for event in ordered:
        time = None if price is None or event.lost_s is None else price * event.lost_s
        if event.kind != EventKind.COLLISION:
            losses.append(Loss(event, time, time is not None))
        elif (wear := next(wears)) is None:
            losses.append(Loss(event, time or None, False))
        else:
            losses.append(Loss(event, wear + (time or 0.0), bool(time or not event.lost_s), wear))
    return losses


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
    wear: float = 0.0
    incomplete: bool = False
    _last_run: int = -1

    def add(self, loss: Loss, run_number: int = 0) -> None:
        """The losses of one run come together."""
        self.events += 1
        self.runs += run_number != self._last_run
        self._last_run = run_number
        self.lost_s = plus(self.lost_s, loss.event.lost_s)
        self.cost = plus(self.cost, loss.cost)
        self.wear += loss.wear
        self.incomplete |= not loss.whole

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
