"""The maps that a store keeps beside its runs, so that a report can draw them."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from navmetrics_ros.reference.grid import OccupancyMap, map_from_grid
from navmetrics_ros.store.sources import is_store
from navmetrics_ros.store.sqlite import Store


def save_map(store: Store, robot: str, label: str, grid: OccupancyMap) -> None:
    store.query(
        "INSERT OR REPLACE INTO maps VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(robot, label, grid.cells.shape[1], grid.resolution_m, *grid.origin),
        zlib.compress(grid.cells.tobytes(), 1),
    )


def stored_map(sources: Iterable[str | Path], robot: str, label: str) -> OccupancyMap | None:
    """The latest map that this robot ran on under this label, if one of the sources kept it."""
    for source in filter(is_store, sources):
        with Store(source) as store:
            rows = store.query(
                "SELECT width, resolution_m, origin_x, origin_y, cells FROM maps "
                "WHERE robot = ? AND label = ?",
                *(robot, label),
            )
        for width, resolution_m, x, y, packed in rows:
            cells = zlib.decompress(packed)
            return map_from_grid(
                cells,
                width=width,
                height=len(cells) // width,
                resolution_m=resolution_m,
                origin_x=x,
                origin_y=y,
                origin_yaw=0.0,
            )
    return None
