"""The newest of runs in memory: those of a file, or those filtered or scored again."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.clock import SLACK_S
from navmetrics_ros.store.recent import Entry, RobotInfo

# Rows with no date keep their order, before any dated one.
UNDATED_S = -1e12


class ListedRecentRuns:
    """What the SLA monitor asks of runs in memory.

    `times` and `infos` are a database's, where the runs came from one.
    """

    def __init__(self, runs: Iterable[Run], times: Mapping[str, float], version: object) -> None:
        self.version = version
        self.infos: Sequence[RobotInfo] = ()
        self.as_of_s = time.time()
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

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> list[Entry]:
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
        return found

    def latest(self, robot: str, count: int) -> list[Entry]:
        return self._entries.get(robot, [])[: -count - 1 : -1]

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        return ((entry, self._runs[entry.id]) for entry in entries)
