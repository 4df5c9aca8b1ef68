"""Which runs may share a picture: those in one frame, on one map."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from navmetrics_ros.core.run import Outcome, Point, Run
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import History, ListedRun

MOST_PATHS = 80
_MOST_NAMES = 5
_OTHER_FRAME = "they are not in the map's frame"


class _Outline(NamedTuple):
    """What is remembered of a map while runs are sorted: there may be thousands."""

    id: str
    key: Hashable
    low: Point
    high: Point

    def holds(self, point: Point) -> bool:
        return all(self.low[axis] <= point[axis] <= self.high[axis] for axis in (0, 1))


class EvenSample:
    """From MOST_PATHS to twice as many ids, evenly spread over however many were added."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self._seen, self._step = 0, 1

    def add(self, run_id: str) -> None:
        if self._seen % self._step == 0:
            self.ids.append(run_id)
        self._seen += 1
        if len(self.ids) == 2 * MOST_PATHS:
            self.ids, self._step = self.ids[::2], self._step * 2


@dataclass
class Trouble:
    """The x and y of each collision, and of the end of each other failure."""

    hits: "array[float]" = field(default_factory=lambda: array("d"))
    stops: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, run: Run) -> None:
        self.hits.extend(x for hit in run.impacts for x in hit.position or ())
        if _stopped_short(run):
            self.stops.extend(run.end or (run.track[-1] if run.track else ()))


@dataclass
class Place:
    """The runs of one picture. `off_map` says why they are drawn without a map that is at hand."""

    frame: str | None
    outline: _Outline | None
    off_map: str
    runs: int = 0
    # A run names this map, so the frame is surely the map's.
    named: bool = False
    robots: dict[str, None] = field(default_factory=dict)
    labels: dict[str, None] = field(default_factory=dict)
    trouble: Trouble = field(default_factory=Trouble)
    with_paths: EvenSample = field(default_factory=EvenSample)
    without_paths: EvenSample = field(default_factory=EvenSample)


def landmarks(run: Run) -> list[Point]:
    """Where the robot is known to have been: at its ends and at its hits."""
    points = (run.start, run.end, *run.track[:1], *run.track[-1:])
    return [point for point in (*points, *(hit.position for hit in run.impacts)) if point]


def _stopped_short(run: Run) -> bool:
    return run.scored and run.outcome not in (Outcome.ARRIVED, Outcome.COLLISION)


class Places:
    """Sorts runs by place. A run goes on the map that its source kept, else on the `given` one."""

    def __init__(self, history: History, given: OccupancyMap | None) -> None:
        self._history, self._given = history, given
        self._places: dict[Hashable, Place] = {}
        self._outline = cache(self._read_outline)

    def _map(self, key: Hashable) -> OccupancyMap | None:
        return (self._history.map_for(key) if key else None) or self._given

    def _read_outline(self, key: Hashable) -> _Outline | None:
        if (grid := self._map(key)) is None:
            return None
        (x, y), (rows, columns), size_m = grid.origin, grid.cells.shape, grid.resolution_m
        return _Outline(grid.id, key, (x, y), (x + columns * size_m, y + rows * size_m))

    def add(self, listed: ListedRun) -> Place | None:
        """The run's place. None if it has no positions."""
        run, has_plots = listed
        if has_plots and run.end is None and _stopped_short(run):  # its track tells where
            (run,) = self._history.drawn([listed])
        if not (known := landmarks(run)) and not has_plots:
            return None
        outline, why = self._outline(self._history.map_key(run)), ""
        if outline and outline.id != run.map_id and "odom" in (run.frame or "").lower():
            outline, why = None, _OTHER_FRAME
        elif outline and known and not any(map(outline.holds, known)):
            outline, why = None, "they lie outside the map"
        # With no map to go by, two robots or labels may be at two sites.
        site = outline.id if outline else (run.robot, run.label, run.simulated, why)
        place = self._places.get((run.frame, site)) or Place(run.frame, outline, why)
        self._places[run.frame, site] = place
        place.runs += 1
        place.named |= outline is not None and outline.id == run.map_id
        place.trouble.add(run)
        (place.with_paths if has_plots else place.without_paths).add(run.id)
        for names, name in ((place.robots, run.robot), (place.labels, run.label)):
            if name and len(names) < _MOST_NAMES:
                names[name] = None
        return place

    def busiest_first(self) -> list[Place]:
        """Call it after the last `add`."""
        frames: dict[str, Counter[str | None]] = defaultdict(Counter)
        for place in self._places.values():
            if place.outline and not place.named:
                frames[place.outline.id][place.frame] += place.runs
        for place in self._places.values():
            if (
                place.outline
                and not place.named
                and place.frame not in _map_frames(frames[place.outline.id])
            ):
                place.outline, place.off_map = None, _OTHER_FRAME
        return sorted(self._places.values(), key=lambda place: -place.runs)

    def grid(self, place: Place) -> OccupancyMap | None:
        return self._map(place.outline.key) if place.outline else None


def _map_frames(counts: Counter[str | None]) -> set[str | None]:
    """A map does not name its frame: it is `map`, else the commonest."""
    named = [frame for frame, _ in counts.most_common() if frame]
    return {None, *([frame for frame in named if frame.rpartition("/")[2] == "map"] or named[:1])}
