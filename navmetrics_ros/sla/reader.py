"""Reads a source's newest runs into columns: from their stored terms, or else their records."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.run import Run
from navmetrics_ros.sla.window_runs import Numbering, WindowRun, WindowRuns
from navmetrics_ros.store.recent import Entry, RecentRuns

# A robot's name, or None for the fleet.
Owner = str | None
# None stands for a run that is excluded, and a text for why one cannot be read.
_Parsed = dict[Entry, WindowRun | str | None]
_log = logging.getLogger(__name__)


class Found(NamedTuple):
    """Runs in order, and how many among them could not be read."""

    runs: WindowRuns
    unreadable: int


class Reader:
    """It parses a record once, for as long as each read of its robot or the fleet still has it."""

    def __init__(self) -> None:
        self.numbering = Numbering()
        self._parsed: dict[tuple[Owner, bool], _Parsed] = {}

    def newest(
        self,
        recent: RecentRuns,
        owners: Sequence[Owner],
        count: int,
        since_s: float,
        *,
        deep: bool = False,
    ) -> dict[Owner, Found]:
        """Of some robots or of the fleet alone, the last `count` scored runs and those since.

        An owner gets fewer only if it has no more. A `deep` read is remembered beside the usual.
        """
        found: dict[Owner, Found] = {}
        asked = count
        while owners:
            short = []
            for owner, (own, rows) in self._read(recent, owners, asked, since_s, deep).items():
                found[owner] = own
                if np.count_nonzero(own.runs.scored) < count and rows >= asked:
                    short.append(owner)  # only their records told that some are not scored
            owners, asked = short, 2 * asked
        return found

    def _read(
        self, recent: RecentRuns, owners: Sequence[Owner], count: int, since_s: float, deep: bool
    ) -> dict[Owner, tuple[Found, int]]:
        """Each owner's runs, and how many rows the source gave for them."""
        robots = None if None in owners else [name for name in owners if name is not None]
        entries, terms = recent.newest(robots, count, since_s)
        parsed: dict[Owner, _Parsed] = defaultdict(dict)
        for entry, row in self._parse(recent, entries).items():
            parsed[entry.robot if robots else None][entry] = row
        rows = [row for own in parsed.values() for row in own.values() if type(row) is WindowRun]
        parts = [WindowRuns.of(rows, self.numbering)] if rows else []
        parts += [WindowRuns.of_terms(terms, self.numbering)] if terms else []
        runs, found = WindowRuns.joined(parts), {}
        order = runs.order()
        order = order[runs.robots[order].argsort(kind="stable")] if robots else order
        numbers = runs.robots[order]
        for owner in owners:
            mine = order
            if owner is not None:
                number = self.numbering.robot(owner)
                mine = order[numbers.searchsorted(number) : numbers.searchsorted(number, "right")]
            self._parsed[owner, deep] = own = parsed[owner]
            left_out = [row for row in own.values() if type(row) is not WindowRun]
            unreadable = sum(row is not None for row in left_out)
            found[owner] = Found(runs[mine], unreadable), len(mine) + len(left_out)
        return found

    def _parse(self, recent: RecentRuns, entries: Sequence[Entry]) -> _Parsed:
        parsed: _Parsed = {}
        for entry in entries:
            for key in ((entry.robot, False), (None, False), (entry.robot, True), (None, True)):
                if entry in (known := self._parsed.get(key, {})):
                    parsed[entry] = known[entry]
                    break
        for entry, run in recent.read([entry for entry in entries if entry not in parsed]):
            if isinstance(run, Run):
                parsed[entry] = None if run.excluded else WindowRun.of(run, entry.ended_s)
            else:
                parsed[entry] = str(run)
                _log.warning("left out the unreadable run %r: %s", entry.id[:100], run)
        return parsed
