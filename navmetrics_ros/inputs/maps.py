"""The map that a feed scores against: a file, or else the latest message."""

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.fields import MapMessage
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.source import Terrain, read_map_setting


class LatestMap:
    """Holds one map. An earlier one lives on only while a run that lies on it can be revised."""

    def __init__(self, settings: Settings) -> None:
        grid = read_map_setting(settings.reference.map_file, settings)
        self.current = obs.Map("", lambda: grid, is_file=True) if grid else None
        self._message: MapMessage | None = None
        self._keepout = read_map_setting(settings.reference.keepout_file, settings)

    def feed(self, message: MapMessage) -> obs.Map:
        self._message, self.current = message, obs.Map(message.frame, message.grid)
        return self.current

    @property
    def problem(self) -> str | None:
        """Why there is no map, as far as is known without decoding one."""
        if self.current is None:
            return "no map; see topics.map and reference.map_file"
        return self._message.problem if self._message else None

    def grid(self) -> OccupancyMap | None:
        """The same object until the map changes. None, with `problem`, where there is none."""
        return self.current.grid() if self.current else None

    def terrain(self, masks: tuple[obs.FilterMask, ...]) -> Terrain | None:
        """The map with these masks, and that of the settings."""
        if (grid := self.grid()) is None:
            return None
        return Terrain(grid, tuple(filter(None, [self._keepout, *(m.grid() for m in masks)])))
