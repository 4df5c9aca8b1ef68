"""Spans of time that an operator has left out of every score."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timezone, tzinfo

from navmetrics_ros.core.conditions import Condition, Conditions
from navmetrics_ros.core.groups import CALENDAR
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion


@dataclass(frozen=True)
class Exclusion:
    """Leaves out the runs that start from `since` to just before `until` and meet `conditions`."""

    # Names it in its source.
    number: int
    since: datetime
    until: datetime
    reason: str
    conditions: Conditions = ()
    # Where the days of its conditions begin.
    zone: tzinfo = timezone.utc
    made_at: datetime | None = None

    @property
    def seconds(self) -> tuple[float, float]:
        """Its ends, in seconds since 1970."""
        return self.since.timestamp(), self.until.timestamp()

    def covers(self, run: Run) -> bool:
        inside = run.started_at is not None and self.since <= run.started_at < self.until
        return inside and all(condition.holds(run, self.zone) for condition in self.conditions)

    def values(self, name: str) -> set[str] | None:
        """Those of which a run must have one. None where it may have any but the `spared`."""
        asked = [set(c.values) for c in self.conditions if c.name == name and not c.negated]
        return set.intersection(*asked) - self.spared(name) if asked else None

    def spared(self, name: str) -> set[str]:
        return {
            value for c in self.conditions if c.name == name and c.negated for value in c.values
        }

    @property
    def by_day(self) -> bool:
        """Whether its `zone` matters."""
        return any(condition.name in CALENDAR for condition in self.conditions)

    @property
    def scope(self) -> object:
        """Equal for spans with the same times and conditions, in whatever order they were given."""
        conditions = frozenset((c.name, frozenset(c.values), c.negated) for c in self.conditions)
        # Python takes a time in the hour of a clock change for unequal to any in another zone.
        return self.seconds, conditions, str(self.zone) if self.by_day else None

    def among(self, spans: Iterable["Exclusion"]) -> "Exclusion | None":
        """The one of these that says the same."""
        return next((s for s in spans if (s.reason, s.scope) == (self.reason, self.scope)), None)

    def kept_to(self, own: Collection[str], others: Iterable[str]) -> "Exclusion | None":
        """The span beside the robots of other sources, which it was never meant to cover."""
        named, strangers = self.values("robot"), set(others) - set(own) - self.spared("robot")
        if not strangers or named is not None:
            return self
        only_own = Condition("robot", tuple(sorted(own)))
        return replace(self, conditions=(*self.conditions, only_own)) if own else None


def with_spans(run: Run, spans: Iterable[Exclusion]) -> Run:
    """The run, excluded by the first span that covers it. One that has a reason keeps that."""
    span = None if run.excluded else next((span for span in spans if span.covers(run)), None)
    return with_exclusion(run, span.reason) if span else run
