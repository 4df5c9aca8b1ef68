"""The map that a feed scores against: a file, or else the latest message."""

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.fields import MapMessage
from navmetrics_ros.reference.grid import MapError, OccupancyMap
from navmetrics_ros.reference.source import read_map_setting


class LatestMap:
    def __init__(self, settings: Settings) -> None:
        self.problem = "no map; see topics.map and reference.map_file"
        self._grid = read_map_setting(settings.reference.map_file, settings)
        self._message: MapMessage | None = None
        read_map_setting(settings.reference.keepout_file, settings)  # a bad file shows at once

    def feed(self, message: MapMessage) -> None:
        self._message = message

    @property
    def is_there(self) -> bool:
        return bool(self._grid or self._message)

    def grid(self) -> OccupancyMap | None:
        """The same object until the map changes. None, with `problem`, where there is none."""
        message, self._message = self._message, None
        if message:
            try:
                self._grid = message.grid()
            except MapError as error:
                self._grid, self.problem = None, str(error)
        return self._grid
