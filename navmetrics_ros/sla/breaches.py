"""Every breach of an objective that a source's runs have had, found by replaying them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from navmetrics_ros.errors import StoreError
from navmetrics_ros.sla.monitor import check_dates
from navmetrics_ros.sla.objectives import exact_iso
from navmetrics_ros.sla.reader import Owner, Reader
from navmetrics_ros.sla.readings import BudgetReadings
from navmetrics_ros.sla.rules import Objective, Rules, Scope, bound_of
from navmetrics_ros.sla.status import iso
from navmetrics_ros.sla.window_runs import WindowRuns
from navmetrics_ros.sla.windows import Series
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.watched import WatchedSource

_ALL = 1 << 40
_RUNS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Breach:
    """A time for which one objective of a robot, or with None of the fleet, was `breached`."""

    robot: str | None
    objective: Objective
    began_s: float
    # None while it is open.
    ended_s: float | None
    worst: float
    # The worst of the runs that counted against it while it missed its target, and their number.
    caused_by: tuple[str, ...]
    caused_by_count: int

    def to_dict(self) -> dict[str, Any]:
        objective = self.objective
        return {
            "robot": self.robot,
            "metric": objective.metric.name,
            "bound": bound_of(objective.metric),
            "target": objective.target,
            "window": str(objective.window),
            "began": exact_iso(self.began_s),
            "ended": exact_iso(self.ended_s),
            "open": self.ended_s is None,
            "worst": self.worst,
            "caused_by": self.caused_by,
            "caused_by_count": self.caused_by_count,
        }


@dataclass(frozen=True)
class BreachHistory:
    """The breaches that lasted past `since_s`, as known at `now_s`, oldest first."""

    since_s: float | None
    now_s: float
    breaches: tuple[Breach, ...]

    @property
    def open(self) -> int:
        return sum(breach.ended_s is None for breach in self.breaches)

    def to_dict(self) -> dict[str, Any]:
        return {
            "time": iso(self.now_s),
            "since": iso(self.since_s),
            "breaches": [breach.to_dict() for breach in self.breaches],
        }


def breach_history(watched: WatchedSource, rules: Rules) -> BreachHistory:
    """The filter's times choose breaches and not runs, so the windows are full at its start."""
    where, reader = watched.where, Reader()
    breaches: list[Breach] = []
    fleet: list[WindowRuns] = []
    with replace(watched, where=replace(where, since=None, until=None)).open() as recent:
        infos = [info for info in recent.robots() if not info.outside]
        check_dates(rules, infos)
        if where.by_time and (undated := sum(info.undated for info in infos)):
            raise StoreError(f"cannot filter by time: {undated} runs have no started_at")
        until_s = where.until.timestamp() if where.until else inf
        now_s = min(until_s, recent.now_s())
        size = max(1, _RUNS_AT_ONCE // max([1, *(info.runs for info in infos)]))
        for page in pages((info.robot for info in infos), size):
            runs = {
                name: own[: own.ended_s.searchsorted(until_s, "right")]
                for name, (own, _) in reader.newest(recent, page, _ALL, -inf).items()
            }
            fleet += runs.values() if rules.fleet.objectives else ()
            if names := [name for name in runs if name not in rules.retired]:
                series = Series([runs[name] for name in names], reader.numbering)
                breaches += _breaches(series, names, rules.robot, now_s)
    joined = WindowRuns.joined(fleet)
    fleet.clear()
    joined = joined[joined.order()]
    breaches += _breaches(Series([joined], reader.numbering), [None], rules.fleet, now_s)
    since_s = where.since.timestamp() if where.since else None
    if since_s is not None:
        breaches = [each for each in breaches if each.ended_s is None or each.ended_s > since_s]
    breaches.sort(key=lambda each: (each.began_s, each.robot is None, each.robot))
    return BreachHistory(since_s, now_s, tuple(breaches))


def _breaches(
    series: Series, owners: Sequence[Owner], scope: Scope, now_s: float
) -> Iterator[Breach]:
    windows = {objective.window for objective in scope.objectives}
    steps = {each: series.known_steps(each, now_s, [True] * len(owners)) for each in windows}
    for objective in scope.objectives:
        readings = BudgetReadings(series, objective, steps[objective.window], now_s)
        for part, began_s, ended_s, first, last in readings.spells():
            misses = readings.misses(first, last)
            yield Breach(
                owners[part],
                objective,
                began_s,
                None if ended_s == inf else ended_s,
                round(readings.worst(misses), 12),
                *readings.causes(misses),
            )
