"""The `map` source: the engine's route queries, answered on the latest map."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.core.warnings import Warn
from navmetrics_ros.reference.grid import OCCUPIED, OccupancyMap, keepout_cells

if TYPE_CHECKING:
    from navmetrics_ros.reference.planner import Planner

_SNAP_NOTE_M = 0.05
_CLEARANCE_M = 1.5


def read_map_setting(path: str, settings: Settings) -> OccupancyMap | None:
    """The map that a setting names, if it names one."""
    if not path:
        return None
    from navmetrics_ros.reference.map_file import load_map

    return load_map(path, keep_unknown=settings.reference.keep_unknown)


class Terrain(NamedTuple):
    """A map, and the keep-out masks that lie over it. Maps are equal only to themselves."""

    grid: OccupancyMap
    keepouts: tuple[OccupancyMap, ...] = ()

    def keepout(self) -> OccupancyMap | None:
        """The masks as one."""
        return self._drawn_on(0) if len(self.keepouts) > 1 else next(iter(self.keepouts), None)

    def walled(self) -> OccupancyMap:
        """The map with the zones drawn as walls."""
        return self._drawn_on(self.grid.cells) if self.keepouts else self.grid

    def _drawn_on(self, cells: Any) -> OccupancyMap:
        grid = self.grid
        zones = np.logical_or.reduce([keepout_cells(grid, mask) for mask in self.keepouts])
        drawn = np.where(zones, np.int8(OCCUPIED), np.asarray(cells, np.int8))
        return OccupancyMap(drawn, grid.resolution_m, grid.origin)


class MapSource:
    """Answers route queries with the built-in planner."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._terrain: Terrain | None = None
        self._planner: Planner | None = None
        self._made_for: tuple[float, str | None] = (0.0, None)  # the radius, and the mask's id

    def answer(self, query: RouteQuery, terrain: Terrain, map_frame: str) -> Answer:
        """`terrain` holds the masks of the query's rules."""
        planner = self._planner_for(terrain, query.rules.radius_m)
        warnings = tuple(map(Warn.MAP_DOUBTFUL, terrain.grid.warnings))
        if query.frame != map_frame:
            if not self._settings.reference.map_file:
                reason = f"no transform from {query.frame} to {map_frame}; see frames.map"
                return Answer(query.token, reason=reason)
            warnings += (Warn.MAP_FRAME_ASSUMED(query.frame),)
        routes = [planner.route(route) for route in query.routes]
        best = min(routes, key=lambda route: (route.length_m is None, route.length_m or 0.0))
        if best.snapped_m > _SNAP_NOTE_M:
            warnings += (Warn.NEAR_WALL(),)
        clearance_m = terrain.grid.clearance_m(query.routes[0][-1], _CLEARANCE_M)
        return Answer(
            query.token, best.length_m, best.points, best.reason, warnings, None, clearance_m
        )

    def _planner_for(self, terrain: Terrain, radius_m: float) -> "Planner":
        from navmetrics_ros.reference.planner import Planner  # scipy, only once there is a map

        if terrain == self._terrain and self._planner and radius_m == self._made_for[0]:
            return self._planner
        keepout = terrain.keepout()
        self._terrain, needs = terrain, (radius_m, keepout.id if keepout else None)
        if self._planner and needs == self._made_for:
            self._planner.update(terrain.grid)
        else:
            rules, self._made_for = self._settings.reference, needs
            self._planner = Planner(
                terrain.grid,
                radius_m=radius_m,
                allow_unknown=rules.allow_unknown,
                keepout=keepout,
                snap_m=rules.snap_m,
            )
        return self._planner
