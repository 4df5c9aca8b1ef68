"""The newest of runs in memory: those of a file, or those filtered or scored again."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from navmetrics_ros.core.groups import Grouping, GroupKey, in_order
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.history import History
from navmetrics_ros.store.recent import Entry, Newest, RobotInfo

# Rows with no date keep their order, before any dated one.
UNDATED_S = -1e12


class ListedRecentRuns:
    """What the SLA monitor asks of runs in memory.

    `times`, `infos` and `open_history` are a database's, where the runs came from one.
    """

    def __init__(self, runs: Iterable[Run], times: Mapping[str, float], version: object) -> None:
        self.version = version
        self.infos: Sequence[RobotInfo] = ()
        self.as_of_s = time.time()
        self.open_history: Callable[[], AbstractContextManager[History]] = lambda: nullcontext(
            History()
        )
        self._runs = {run.id: run for run in runs}
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        self._ahead_s: dict[str, float] = {}
        for number, run in enumerate(self._runs.values()):
            ended_s = UNDATED_S + number
            if run.started_at:
                ended_s = run.started_at.timestamp() + (run.duration_s or 0.0)
            self._entries[run.robot].append(
                Entry(times.get(run.id, ended_s), run.id, run.robot, version)
            )
        for entries in self._entries.values():
            entries.sort()

    def pull_back(self, now_s: float) -> None:
        """Move a robot whose runs end in the future back in time, until its last ends now."""
        for robot, entries in self._entries.items():
            if (ahead_s := entries[-1].ended_s - now_s) > SLACK_S:
                self._ahead_s[robot] = ahead_s
                entries[:] = [e._replace(ended_s=e.ended_s - ahead_s) for e in entries]

    def end_at(self, until_s: float) -> None:
        """Forget the runs that were still under way."""
        ended = {r: [e for e in own if e.ended_s <= until_s] for r, own in self._entries.items()}
        self._entries = {robot: entries for robot, entries in ended.items() if entries}

    def only(self, keep: Callable[[Run], bool], members: Collection[str]) -> "ListedRecentRuns":
        """The runs to `keep`, their robots, and the `members` even if none of their runs is."""
        entries = (entry for entries in self._entries.values() for entry in entries)
        return self._part([e for e in entries if keep(self._runs[e.id])], self.robots(), members)

    def split(self, by: Grouping) -> dict[GroupKey, "ListedRecentRuns"]:
        """Each group's runs and their robots, in the natural order of the groups."""
        groups, infos = defaultdict(list), self.robots()
        for entries in self._entries.values():
            for entry in entries:
                groups[by.key(self._runs[entry.id])].append(entry)
            by.check_count(len(groups))
        return {key: self._part(groups[key], infos, ()) for key in in_order(groups)}

    def _part(
        self, entries: Iterable[Entry], infos: Iterable[RobotInfo], members: Collection[str]
    ) -> "ListedRecentRuns":
        """A robot's signs of life stay those of all its runs: one that moved on is not silent."""
        part, own = copy.copy(self), defaultdict(list)
        for entry in entries:
            own[entry.robot].append(entry)
        part._entries = dict(own)
        part.infos = [
            replace(
                info,
                undated=info.undated and sum(e.ended_s < 0 for e in own.get(info.robot, ())),
                outside=info.robot not in own and info.robot not in members,
            )
            for info in infos
        ]
        return part

    def now_s(self) -> float:
        return self.as_of_s

    def robots(self) -> list[RobotInfo]:
        known = {info.robot: info for info in self.infos}
        for robot, entries in self._entries.items():
            dated = [entry for entry in entries if entry.ended_s >= 0]
            arrivals = (e.ended_s for e in reversed(dated) if self._runs[e.id].arrived)
            known[robot] = known.get(robot) or RobotInfo(
                robot,
                runs=len(entries),
                undated=len(entries) - len(dated),
                first_s=dated[0].ended_s if dated else None,
                ended_s=dated[-1].ended_s if dated else None,
                arrived_s=next(arrivals, None),
            )
            if robot in self._ahead_s:
                known[robot] = replace(known[robot], clock_offset_s=self._ahead_s[robot])
        return [replace(info, version=self.version) for info in known.values()]

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> Newest:
        scopes = [self._entries.get(robot, []) for robot in robots or ()]
        if robots is None:
            scopes = [sorted(entry for entries in self._entries.values() for entry in entries)]
        found = []
        for entries in scopes:
            wanted = count
            for entry in reversed(entries):
                if wanted <= 0 and entry.ended_s < since_s:
                    break
                found.append(entry)
                wanted -= self._runs[entry.id].scored
        return Newest(found)

    def history(self) -> AbstractContextManager[History]:
        return self.open_history()

    def latest(self, robot: str, count: int) -> list[Entry]:
        return self._entries.get(robot, [])[: -count - 1 : -1]

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        return ((entry, self._runs[entry.id]) for entry in entries if entry.id in self._runs)
