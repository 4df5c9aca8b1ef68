"""The report on runs that are in memory."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from navmetrics_ros.core.run import Run
from navmetrics_ros.present.report.page import TITLE, write_page
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import History

KeptMap = Callable[[Run], OccupancyMap | None]


@dataclass(frozen=True)
class Side:
    """One side of a comparison."""

    name: str
    runs: Sequence[Run]


class _RunsWithMaps(History):
    """Runs in memory, whose maps a function gives."""

    def __init__(self, runs: Sequence[Run], kept_map: KeptMap) -> None:
        super().__init__(runs)
        self._kept_map = kept_map

    def map_key(self, run: Run) -> Hashable:
        return self._kept_map(run)

    def map_for(self, key: Any) -> OccupancyMap | None:
        return key if isinstance(key, OccupancyMap) else None


def write_report(
    runs: Sequence[Run],
    path: str | Path,
    *,
    title: str = TITLE,
    grid: OccupancyMap | None = None,
    kept_map: KeptMap | None = None,
    sources: Sequence[str] = (),
    sides: Sequence[Side] = (),
    pair: bool = True,
    baselines: tuple[str, str] | None = None,
) -> None:
    """Write the HTML report. `grid` is the map of the runs for which `kept_map` gives none."""
    parts = [(side.name, side.runs) for side in sides[:2]] if sides[1:] else [("", runs)]
    compared = {run.id for _, own in parts for run in own}
    if rest := [run for run in runs if run.id not in compared]:
        parts.append(("the runs of neither side", rest))
    write_page(
        [(name, _RunsWithMaps(own, kept_map) if kept_map else History(own)) for name, own in parts],
        Path(path),
        title=title,
        grid=grid,
        sources=sources,
        pair=pair,
        baselines=baselines,
    )
