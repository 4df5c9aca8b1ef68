"""A map as bytes, to be kept and forwarded under its id."""

import struct
import zlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it loads numpy, which only those who draw need
    from navmetrics_ros.reference.grid import OccupancyMap


# What one ROS message or one row may hold. A map of a building takes about a fiftieth of it.
MAX_FORWARDED_BYTES = 4 << 20
_HEAD = struct.Struct("<I3d")  # width, resolution, origin; then zlib over one int8 a cell


def packed_map(grid: "OccupancyMap") -> bytes:
    head = _HEAD.pack(grid.cells.shape[1], grid.resolution_m, *grid.origin)
    return head + zlib.compress(grid.cells.tobytes(), 1)


def unpacked_map(map_id: str, packed: bytes) -> "OccupancyMap | None":
    """None unless the bytes hold the map with this id."""
    if len(packed) < _HEAD.size:
        return None
    width, resolution_m, x, y = _HEAD.unpack_from(packed)
    grid = map_from_columns(width, resolution_m, x, y, packed[_HEAD.size :])
    return grid if grid and grid.id == map_id else None


def map_from_columns(
    width: int, resolution_m: float, x: float, y: float, zipped: bytes
) -> "OccupancyMap | None":
    """None if it is damaged: its runs are then drawn without it."""
    from navmetrics_ros.reference.grid import MAX_CELLS, MapError, map_from_grid

    try:
        cells = zlib.decompressobj().decompress(zipped, MAX_CELLS + 1)
        return map_from_grid(
            cells,
            width=width,
            height=len(cells) // max(1, width),
            resolution_m=resolution_m,
            origin_x=x,
            origin_y=y,
            origin_yaw=0.0,
        )
    except (zlib.error, MapError):
        return None
