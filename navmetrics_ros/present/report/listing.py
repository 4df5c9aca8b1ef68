"""Which single runs a report keeps: the worst ones, and the latest."""

import heapq
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from navmetrics_ros.analysis.explain.run_loss import RunLoss
from navmetrics_ros.present.report.places import Place
from navmetrics_ros.store.history import ListedRun

MOST_ROWS = 20_000
_WORST_ROWS = 2000
_PICTURES = 6


class ReportRow(NamedTuple):
    """A run with its number in the report. One that is excluded has no `loss`."""

    number: int
    listed: ListedRun
    place: Place | None
    loss: RunLoss | None

    @classmethod
    def of(cls, number: int, listed: ListedRun, place: Place | None) -> "ReportRow":
        return cls(number, listed, place, None if listed.run.excluded else RunLoss.of(listed.run))


_Ranked = tuple[tuple[float, ...], int, ReportRow]


class Listing:
    """Keeps the worst and the latest runs as they pass. Unless `priced`, money ranks none."""

    def __init__(self, most: int, *, priced: bool) -> None:
        self._priced = priced
        self._latest: deque[ReportRow] = deque(maxlen=most)
        self._worst: list[_Ranked] = []
        self._worst_of_kind: dict[str, _Ranked] = {}

    def add(self, row: ReportRow) -> None:
        self._latest.append(row)
        if row.loss is None or not row.loss.is_any:
            return
        ranked = row.loss.badness(priced=self._priced), -row.number, row
        push = heapq.heappush if len(self._worst) < _WORST_ROWS else heapq.heappushpop
        push(self._worst, ranked)
        if row.loss.failed_or_hit:
            kind = row.listed.run.outcome
            self._worst_of_kind[kind] = max(ranked, self._worst_of_kind.get(kind, ranked))

    def worst(self) -> list[ReportRow]:
        """The worst of each kind of failure, so that one kind does not hide the rest, then more."""
        firsts = sorted(self._worst_of_kind.values(), reverse=True)
        chosen = {
            ranked[1]: ranked for ranked in (*firsts, *heapq.nlargest(_PICTURES, self._worst))
        }
        return [row for *_, row in sorted(list(chosen.values())[:_PICTURES], reverse=True)]

    def rows(self) -> Iterator[ReportRow]:
        """The worst, then the latest. A run may come twice."""
        yield from (row for *_, row in sorted(self._worst, reverse=True))
        yield from reversed(self._latest)
