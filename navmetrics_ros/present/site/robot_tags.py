"""A robot's tags are those of its last scored run."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf

from navmetrics_ros.core.groups import in_order, own_values
from navmetrics_ros.core.run import Run
from navmetrics_ros.present.site.background import Background, LastResult
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.service import Service
from navmetrics_ros.sla.status import RobotStatus
from navmetrics_ros.store.history import pages
from navmetrics_ros.store.recent import Entry

_MOST_NAMES, _MOST_VALUES = 8, 500
_KEPT_REFRESHES = 6
# A file's other columns count as tags, unless they hold measurements.
_MEASURED = re.compile(r"-?\d*\.\d{3,}(e-?\d+)?")


@dataclass(frozen=True)
class Tags:
    """Each robot's values, by their names."""

    of: Mapping[str, Mapping[str, str]]

    @cached_property
    def offered(self) -> dict[str, list[str]]:
        """The names to filter by, each with its values. Those with the fewest values come first."""
        values = defaultdict(set)
        for own in self.of.values():
            for name, value in own.items():
                values[name].add((value,))
        names = [
            name
            for name in sorted(values, key=lambda name: (max(2, len(values[name])), name))
            if len(values[name]) <= _MOST_VALUES
            if not all(_MEASURED.fullmatch(value) for (value,) in values[name])
        ]
        return {n: [value for (value,) in in_order(values[n])] for n in sorted(names[:_MOST_NAMES])}


class RobotTags:
    """Reads again only the robots whose runs changed."""

    def __init__(self, service: Service) -> None:
        self._watched, self._keep_s = service.watched, _KEPT_REFRESHES * service.period_s
        self._jobs = Background[Tags](rested=True)
        self._known: dict[str, tuple[object, Mapping[str, str]]] = {}

    def at(self, robots: Sequence[RobotStatus], period: JudgedPeriod | None) -> LastResult[Tags]:
        """Now, or at the end of a period."""
        end_s = period and period.end_s
        work = partial(self._then, robots, end_s) if end_s else partial(self._now, robots)
        key = period and period.until
        return self._jobs.ask(key, work, keep_s=self._keep_s, version=len(robots)).answer()

    def _now(self, robots: Sequence[RobotStatus]) -> Tags:
        known = {r.name: self._known.get(r.name, (object(), {})) for r in robots}
        changed = {r.name: r.info.version for r in robots if known[r.name][0] != r.info.version}
        with self._watched.open() as recent:
            for names in pages(changed):
                entries, terms = recent.newest(names, 1, inf)
                rows = zip(terms.ended_s, terms.ids, terms.robots, strict=True) if terms else ()
                entries = sorted([*entries, *(Entry(*row, None) for row in rows)])
                known |= {name: (changed[name], {}) for name in names}
                for _, run in recent.read(list({e.robot: e for e in entries}.values())):
                    if isinstance(run, Run):
                        known[run.robot] = changed[run.robot], own_values(run)
        self._known = known
        return Tags({name: values for name, (_, values) in known.items()})

    def _then(self, robots: Sequence[RobotStatus], end_s: float) -> Tags:
        where = self._watched.where
        with self._watched.history(where) as history:
            last = history.last_runs({robot.name for robot in robots}, end_s)
        return Tags({name: own_values(run) for name, run in last.items() if where.is_met_by(run)})
