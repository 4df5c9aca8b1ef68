"""The figures of a service that no single run has. Like a metric, each can be an objective."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from navmetrics_ros.core.metrics import AMOUNT, HIGHER, LOWER, METRICS, SHARE, Metric, Unit
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally, Term
from navmetrics_ros.core.terms import DRIVEN_M, DRIVEN_S, RESCUES

# Seconds of service hours, which are added to a tally beside the terms of its runs.
UP, OBSERVED, UNOBSERVED, EXCLUDED, MOVING = (
    f"time:{name}" for name in ("up", "observed", "unobserved", "excluded", "moving")
)


@dataclass(frozen=True, kw_only=True)
class ServiceFigure(Metric):
    """The total of one term, or with `per` its ratio to the total of another."""

    term: str
    per: str | None = None

    def terms(self, run: Run) -> Iterator[Term]:
        return iter(())

    def of(self, tally: Tally) -> float | None:
        total, divisor = self.total(tally), tally.total(self.per) if self.per else 1.0
        return None if total is None or divisor <= 0 else min(total / divisor, self.limits[1])

    def total(self, tally: Tally) -> float | None:
        """A run with no duration or length counts as the mean run, while most have one."""
        known = tally.count(self.term)
        wanted = self.runs(tally) if self.per == RESCUES else known
        return tally.total(self.term) * wanted / known if 2 * known > wanted else None

    def runs(self, tally: Tally) -> int:
        return tally.count(RESCUES)


_figure = partial(ServiceFigure, value=(), minor=True, better=HIGHER, limits=AMOUNT)
# fmt: off
AVAILABILITY = _figure(
    "availability", "Availability", "The share of observed service hours that heartbeats cover.",
    Unit.PERCENT, "availability", aliases=("uptime",), limits=SHARE, term=UP, per=OBSERVED)
UTILISATION = _figure(
    "utilisation", "Utilisation", "The share of the available time spent moving on runs.",
    Unit.PERCENT, "utilisation", aliases=("utilization",), limits=SHARE, term=MOVING, per=UP)
NOT_OBSERVED = _figure(
    "unobserved_s", "Time not observed", "The service hours that have no heartbeat history.",
    Unit.SECONDS, "unobserved", better=LOWER, term=UNOBSERVED)
TIME_BETWEEN_RESCUES = _figure(
    "time_between_rescues_s", "Time between rescues", "The time on runs over the rescues.",
    Unit.SECONDS, "time_between_rescues", term=DRIVEN_S, per=RESCUES)
DISTANCE_BETWEEN_RESCUES = _figure(
    "distance_between_rescues_m", "Distance between rescues",
    "The distance driven over the rescues.",
    Unit.METRES, "distance_between_rescues", term=DRIVEN_M, per=RESCUES)
# fmt: on
SERVICE_FIGURES = {
    figure.name: figure
    for figure in (
        *(AVAILABILITY, UTILISATION, NOT_OBSERVED),
        *(TIME_BETWEEN_RESCUES, DISTANCE_BETWEEN_RESCUES),
    )
}
# These need no run. The utilisation needs every run, which only a period reads.
ON_HEARTBEATS, ON_RESCUES = (
    (AVAILABILITY, NOT_OBSERVED),
    (TIME_BETWEEN_RESCUES, DISTANCE_BETWEEN_RESCUES),
)
# All that an objective can be about, by name.
JUDGED: dict[str, Metric] = {**METRICS, **SERVICE_FIGURES}
