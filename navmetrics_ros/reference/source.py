"""The `map` source: the engine's route queries, answered on the latest map."""

from typing import TYPE_CHECKING

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.core.warnings import RunWarning, Warn
from navmetrics_ros.reference.grid import OccupancyMap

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


class MapSource:
    """Answers route queries with the built-in planner."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keepout = read_map_setting(settings.reference.keepout_file, settings)
        self._grid: OccupancyMap | None = None
        self._planner: Planner | None = None
        self._warnings: tuple[RunWarning, ...] = ()

    def answer(self, query: RouteQuery, changed: OccupancyMap | None, map_frame: str) -> Answer:
        """`changed` is the map, if it is not the one of the last query."""
        if changed is not None:
            self._use(changed)
        if self._planner is None or self._grid is None:
            return Answer(query.token, reason="no map")
        warnings = self._warnings
        if query.frame != map_frame:
            if not self._settings.reference.map_file:
                reason = f"no transform from {query.frame} to {map_frame}; see frames.map"
                return Answer(query.token, reason=reason)
            warnings += (Warn.MAP_FRAME_ASSUMED(query.frame),)
        routes = [self._planner.route(route) for route in query.routes]
        best = min(routes, key=lambda route: (route.length_m is None, route.length_m or 0.0))
        if best.snapped_m > _SNAP_NOTE_M:
            warnings += (Warn.NEAR_WALL(),)
        clearance_m = self._grid.clearance_m(query.routes[0][-1], _CLEARANCE_M)
        return Answer(
            query.token, best.length_m, best.points, best.reason, warnings, None, clearance_m
        )

    def _use(self, grid: OccupancyMap) -> None:
        from navmetrics_ros.reference.planner import Planner  # scipy, only once there is a map

        self._grid = grid
        self._warnings = tuple(map(Warn.MAP_DOUBTFUL, grid.warnings))
        if self._planner:
            self._planner.update(grid)
            return
        self._planner = Planner(
            grid,
            radius_m=self._settings.robot.radius_m,
            allow_unknown=self._settings.reference.allow_unknown,
            keepout=self._keepout,
            snap_m=self._settings.reference.snap_m,
        )
