"""The places where runs have one kind of trouble."""

import heapq
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from navmetrics_ros.analysis.explain.clusters import ClusterFinder
from navmetrics_ros.analysis.explain.losses import Loss, Total
from navmetrics_ros.core.groups import map_name
from navmetrics_ros.core.run import Event, Point, Run
from navmetrics_ros.errors import StoreError

PLACE_RADIUS_M = 1.0
_MOST_RUN_IDS = 3
_PAGE = 2000
_LUMP_SUM_WEIGHT_S = 60.0  # in choosing what to remember, before the price of a second is known


class Venue(NamedTuple):
    """Runs whose positions can be compared: those on one map, or with none, of one robot."""

    map_id: str | None
    frame: str | None = None
    robot: str | None = None
    label: str | None = None
    simulated: bool | None = None

    @classmethod
    def of(cls, run: Run) -> "Venue":
        if map_id := map_name(run):
            return cls(map_id)
        # With no map to go by, two robots or labels may be at two sites.
        return cls(None, run.frame, run.robot, run.label, run.simulated)


@dataclass(slots=True, eq=False)
class TroublePlace:
    """The events of one kind that lie together. `detail` is that of the worst of them."""

    venue: Venue
    kind: str
    total: Total = field(default_factory=Total)
    detail: str = ""
    _sum_m: Point = (0.0, 0.0)
    _worst: list[tuple[tuple[float, float], str, int]] = field(default_factory=list)

    @property
    def position(self) -> Point:
        x, y = (round(axis / self.total.events, 3) + 0.0 for axis in self._sum_m)
        return x, y

    @property
    def run_numbers(self) -> dict[str, int]:
        """By id, which in their order the runs with the worst events here were."""
        return {run_id: number for _, run_id, number in self._worst}

    @property
    def run_ids(self) -> list[str]:
        return list(self.run_numbers)

    def add(self, loss: Loss, point: Point, run_number: int, run_id: str) -> None:
        self.total.add(loss, run_number)
        self._sum_m = self._sum_m[0] + point[0], self._sum_m[1] + point[1]
        badness, worst = (loss.lump_sum, loss.event.lost_s or 0.0), self._worst
        if not worst or badness > worst[0][0]:
            self.detail = loss.event.detail
        if len(worst) < _MOST_RUN_IDS or badness > worst[-1][0]:
            own = max([badness, *(known for known, name, _ in worst if name == run_id)])
            others = [item for item in worst if item[1] != run_id]
            candidates = [*others, (own, run_id, run_number)]
            self._worst = heapq.nlargest(_MOST_RUN_IDS, candidates, lambda item: item[0])

    def to_dict(self) -> dict[str, Any]:
        venue = self.venue
        return {
            "position": list(self.position),
            "map_id": venue.map_id,
            "kind": self.kind,
            **self.total.to_dict(),
            "detail": self.detail,
            "run_ids": self.run_ids,
            **{"frame": venue.frame, "robot": venue.robot, "label": venue.label},
        }


class PlaceFinder:
    """Gathers losses into places. They wait in a temporary file until the places are known, so
    that a place's runs are counted exactly and memory stays flat."""

    def __init__(self) -> None:
        self._finder = ClusterFinder(PLACE_RADIUS_M)
        self._file = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115
        self._page: list[tuple[Any, ...]] = []
        self._pages = 0
        # The losses at patches that were too many to remember.
        self.scattered = Total()
        self._clusters = self._finder.clusters()
        self._found: dict[int, TroublePlace] = {}

    def close(self) -> None:
        self._file.close()

    def add(self, venue: Venue, loss: Loss, point: Point, run_number: int, run_id: str) -> None:
        event = loss.event
        weight = 1.0 + (event.lost_s or 0.0) + _LUMP_SUM_WEIGHT_S * bool(loss.lump_sum)
        self._finder.add((venue, event.kind), point, weight)
        self._page.append(
            (
                venue,
                point,
                run_number,
                run_id,
                str(event.kind),
                event.lost_s,
                event.detail,
                loss[1:],
            )
        )
        if len(self._page) == _PAGE:
            try:
                pickle.dump(self._page, self._file)
            except OSError as error:
                raise StoreError(f"cannot use a temporary file (see TMPDIR): {error}") from error
            self._page, self._pages = [], self._pages + 1

    def _again(self) -> Iterator[tuple[Any, ...]]:
        self._file.seek(0)
        for _ in range(self._pages):
            yield from pickle.load(self._file)
        yield from self._page

    def places(self) -> list[TroublePlace]:
        """Call it once, after the last `add`."""
        self._clusters, found = self._finder.clusters(), self._found
        for venue, point, run_number, run_id, kind, lost_s, detail, price in self._again():
            loss = Loss(Event(kind, 0.0, lost_s=lost_s, detail=detail), *price)
            if (number := self._clusters.number_of((venue, kind), point)) is None:
                self.scattered.add(loss, run_number)
                continue
            if number not in found:
                found[number] = TroublePlace(venue, kind)
            found[number].add(loss, point, run_number, run_id)
        return list(found.values())

    def place_of(self, venue: Venue, loss: Loss) -> TroublePlace | None:
        """Which of `places` a loss was counted in."""
        number = loss.place and self._clusters.number_of((venue, str(loss.event.kind)), loss.place)
        return None if number is None else self._found.get(number)
