"""Which runs may share a picture: those on one map."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache

from navmetrics_ros.analysis.explain.losses import final_hit
from navmetrics_ros.analysis.explain.places import Venue
from navmetrics_ros.core.groups import map_name
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.present.web.maps import OTHER_FRAME, MapOutline, in_odom, landmarks
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import History, ListedRun

MOST_PATHS = 80
_MOST_NAMES = 5


class EvenSample:
    """From MOST_PATHS to twice as many runs, evenly spread over however many were added."""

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
    unplaced_hits: int = 0

    def add(self, run: Run) -> None:
        hits = [hit.position for hit in run.impacts] or [final_hit(run)]
        placed = [point for point in hits if point]
        self.hits.extend(x for point in placed for x in point)
        self.unplaced_hits += max(0, (run.collisions or bool(run.collided)) - len(placed))
        if _stopped_short(run):
            self.stops.extend(run.end or (run.track[-1] if run.track else ()))


@dataclass(eq=False)
class Place:
    """The runs of one picture. `off_map` says why they are drawn without a map that is at hand.

    The venue has no frame if it is their map's, which each robot may call by a name of its own.
    """

    venue: Venue
    outline: MapOutline | None
    map_key: Hashable
    off_map: str
    runs: int = 0
    of_other_maps: int = 0
    frames: dict[str, None] = field(default_factory=dict)
    robots: dict[str, None] = field(default_factory=dict)
    labels: dict[str, None] = field(default_factory=dict)
    trouble: Trouble = field(default_factory=Trouble)
    with_paths: EvenSample = field(default_factory=EvenSample)
    without_paths: EvenSample = field(default_factory=EvenSample)


def _stopped_short(run: Run) -> bool:
    return run.scored and run.outcome not in (Outcome.ARRIVED, Outcome.COLLISION)


class Places:
    """Sorts runs by place. A run goes on the map that its source kept, else on the `given` one."""

    def __init__(self, history: History, given: OccupancyMap | None) -> None:
        self._history, self._given = history, given
        self._places: dict[Venue, Place] = {}
        self._outline = cache(self._read_outline)

    def _map(self, key: Hashable) -> OccupancyMap | None:
        return (self._history.map_for(key) if key else None) or self._given

    def _read_outline(self, key: Hashable) -> MapOutline | None:
        return MapOutline.of(grid) if (grid := self._map(key)) else None

    def add(self, listed: ListedRun) -> Place | None:
        """The run's place. None if it has no positions."""
        run, has_plots = listed
        if has_plots and run.end is None and _stopped_short(run):  # its track tells where
            (run,) = self._history.drawn([listed])
        if not has_plots and not landmarks(run):
            return None
        key = self._history.map_key(run)
        outline = self._outline(key)
        why = outline.why_not(run) if outline else OTHER_FRAME * in_odom(run)
        outline = None if why else outline
        venue = _venue(run, outline, why)
        place = self._places.get(venue) or Place(venue, outline, key, why)
        self._places[venue] = place
        place.runs += 1
        place.of_other_maps += bool(outline and outline.stands_in_for(run))
        if not run.excluded:
            place.trouble.add(run)
        (place.with_paths if has_plots else place.without_paths).add(run.id)
        known = (place.robots, run.robot), (place.labels, run.label), (place.frames, run.frame)
        for names, name in known:
            if name and len(names) < _MOST_NAMES:
                names[name] = None
        return place

    def busiest_first(self) -> list[Place]:
        """Call it after the last `add`."""
        places = sorted(self._places.values(), key=lambda place: -place.runs)
        by_map = defaultdict(list)
        for place in places:
            if place.outline and place.frames:
                by_map[place.outline.id].append(place)
        for on_map in by_map.values():
            # A map does not name its frame: it is `map`, else the commonest.
            for place in sorted(on_map, key=lambda place: place.venue.frame is not None)[1:]:
                place.outline, place.off_map = None, OTHER_FRAME
        return places

    def grid(self, place: Place) -> OccupancyMap | None:
        return self._map(place.map_key) if place.outline else None

    def sample(self, place: Place) -> Sequence[Run]:
        """Some of its runs, with their paths."""
        ids = place.with_paths.ids or place.without_paths.ids
        return list(self._history.drawn(list(self._history.find(ids))))


def _venue(run: Run, outline: MapOutline | None, why_no_map: str) -> Venue:
    if outline:
        surely = outline.id == run.map_id or (run.frame or "map").rpartition("/")[2] == "map"
        return Venue(outline.id, None if surely else run.frame)
    if (name := map_name(run)) and not in_odom(run):
        return Venue(name + why_no_map)
    # With no map to go by, two robots or labels may be at two sites.
    return Venue(why_no_map or None, run.frame, run.robot, run.label, run.simulated)
