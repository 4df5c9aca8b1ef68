"""A history taken apart into its groups, so that each can be read without reading the others."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.groups import Grouping, GroupKey, in_order
from navmetrics_ros.core.jobs import start_s
from navmetrics_ros.core.run import Run
from navmetrics_ros.store.history import History, ListedRun, pages

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap


def parts_of(history: History, by: Grouping) -> dict[GroupKey, History]:
    """In their natural order. They hold only their runs' ids, and last as long as `history`."""
    history.check_grouping(by)
    ids: dict[GroupKey, list[str]] = defaultdict(list)
    for run, _ in history.listed():
        ids[by.key(run)].append(run.id)
        by.check_count(len(ids))
    return {key: _GroupHistory(history, ids[key]) for key in in_order(ids)}


class _GroupHistory(History):
    """The runs of a history that have these ids."""

    def __init__(self, whole: History, ids: Sequence[str]) -> None:
        super().__init__(where=whole.where)
        self._whole, self._ids = whole, ids

    def _candidates(self, by_start: bool) -> Iterator[ListedRun]:
        if by_start:
            yield from sorted(self._candidates(False), key=lambda listed: start_s(listed.run))
            return
        for page in pages(self._ids):
            found = {listed.run.id: listed for listed in self._whole.find(page)}
            yield from (found[run_id] for run_id in page if run_id in found)

    def drawn(self, runs: Sequence[ListedRun]) -> Iterator[Run]:
        return self._whole.drawn(runs)

    def ends_s(self, ids: Sequence[str]) -> dict[str, float]:
        return self._whole.ends_s(ids)

    def map_key(self, run: Run) -> Hashable:
        return self._whole.map_key(run)

    def map_for(self, key: Any) -> "OccupancyMap | None":
        return self._whole.map_for(key)
