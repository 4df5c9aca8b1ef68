"""The test room: 6 m by 4 m, with a partition and a crate. Poses are (x, y, yaw) in the map.

::

    y=3 +-----------------------------+
        | NORTH_WEST       NORTH_EAST |
        |                             |
        |          #      [crate]     |
        |          #                  |
        | START    #      BEHIND_WALL |
    y=-1+----------#------------------+
       x=-1                          x=5
"""

from collections.abc import Iterable
from pathlib import Path

Rectangle = tuple[float, float, float, float]  # x_min, y_min, x_max, y_max
Pose = tuple[float, float, float]

RESOLUTION = 0.05
ORIGIN = (-1.0, -1.0)
COLUMNS, ROWS = 120, 80
ROBOT_RADIUS = 0.22

PARTITION: Rectangle = (1.4, -1.0, 1.6, 1.4)
CRATE: Rectangle = (2.8, 0.6, 3.8, 1.6)
WALLS: tuple[Rectangle, ...] = (
    (-1.0, -1.0, 5.0, -0.9),
    (-1.0, 2.9, 5.0, 3.0),
    (-1.0, -1.0, -0.9, 3.0),
    (4.9, -1.0, 5.0, 3.0),
)
OBSTACLES = (*WALLS, PARTITION, CRATE)

START: Pose = (0.0, 0.0, 0.0)
NORTH_WEST: Pose = (0.0, 2.2, 1.57)  # In a clear line from START.
NORTH_EAST: Pose = (4.2, 2.2, 0.0)  # In a clear line from NORTH_WEST.
BEHIND_WALL: Pose = (3.0, -0.2, 0.0)
INSIDE_CRATE: Pose = (3.3, 1.1, 0.0)
OFF_MAP: Pose = (20.0, 20.0, 0.0)


def write_map(stem: Path, occupied: Iterable[Rectangle] = OBSTACLES) -> Path:
    """Draw the rectangles into ``<stem>.pgm`` and return the path of its YAML description."""
    rectangles = list(occupied)
    pixels = bytearray()
    for row in reversed(range(ROWS)):  # An image starts with its top row.
        y = ORIGIN[1] + (row + 0.5) * RESOLUTION
        for column in range(COLUMNS):
            x = ORIGIN[0] + (column + 0.5) * RESOLUTION
            inside = any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in rectangles)
            pixels.append(0 if inside else 254)
    image, description = stem.with_suffix(".pgm"), stem.with_suffix(".yaml")
    image.write_bytes(f"P5\n{COLUMNS} {ROWS}\n255\n".encode() + pixels)
    description.write_text(
        f"image: {image.name}\n"
        f"resolution: {RESOLUTION}\n"
        f"origin: [{ORIGIN[0]}, {ORIGIN[1]}, 0.0]\n"
        "mode: trinary\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return description
