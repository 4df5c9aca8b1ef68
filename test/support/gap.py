"""A wall with a gap of 0.6 m between (0, 0) and (2.1, 0), and a robot too wide for that gap."""

import math

import numpy as np

FOOTPRINT = [[0.36, 0.35], [0.36, -0.35], [-0.36, -0.35], [-0.36, 0.35]]
GOAL, THROUGH_M = (2.1, 0.0), 2.1
WAY_ROUND = ((0.0, 1.6), (2.1, 1.6), GOAL)
INFO = {"resolution": 0.1, "width": 80, "height": 80, "origin": {"position": {"x": -4, "y": -4}}}


def round_the_wall_m(radius_m):
    """On each side a tangent to the corner (1, 1) and an arc round it, then the wall's top."""
    corner_m = math.sqrt(2)
    arc_m = radius_m * (math.pi / 4 + math.asin(radius_m / corner_m))
    return 2 * (math.sqrt(corner_m**2 - radius_m**2) + arc_m) + 0.1


def cells(*, wall=True, gap=True):
    """The map, or with no `wall` a mask that covers only the gap."""
    grid = np.zeros((80, 80), np.int8)
    grid[:50, 50] = 100 * wall
    grid[37:43, 50] = 0 if wall and gap else 100
    return grid


def published(footprint, place=0j, yaw=0.0, padding_m=0.01):
    """What a costmap publishes for these corners, or for a radius."""
    if isinstance(footprint, float):
        angles = [index * 2 * math.pi / 16 for index in range(16)]
        footprint = [(footprint * math.cos(a), footprint * math.sin(a)) for a in angles]
    padded = np.array(footprint) + np.sign(footprint) * padding_m
    corners = place + np.exp(1j * yaw) * (padded[:, 0] + 1j * padded[:, 1])
    return tuple(corners.astype(np.complex64).tolist())


def write_mask(folder):
    from PIL import Image

    Image.fromarray(np.where(cells(wall=False)[::-1], 0, 254).astype(np.uint8)).save(
        folder / "m.png"
    )
    (folder / "mask.yaml").write_text(
        "image: m.png\nresolution: 0.1\norigin: [-4, -4, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return folder / "mask.yaml"
