"""Rotations and placements in three dimensions."""

import math
from typing import NamedTuple

from navmetrics_ros.core.geometry import Placement
from navmetrics_ros.core.observations import Pose, Quaternion, Transform

Vector = tuple[float, float, float]
UP: Vector = (0.0, 0.0, 1.0)


def yaw_of(x: float, y: float, z: float, w: float) -> float:
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


class Rigid(NamedTuple):
    """A child frame's position and rotation in its parent."""

    position: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def of(cls, item: Pose | Transform) -> "Rigid":
        position = (item.x, item.y, item.z if abs(item.z) < 1e8 else 0.0)
        if item.tilted and 1e-9 < (norm := math.hypot(*item.tilted)) < 1e9:
            x, y, z, w = item.tilted
            return cls(position, (x / norm, y / norm, z / norm, w / norm))
        return cls(position, (0.0, 0.0, math.sin(item.yaw / 2), math.cos(item.yaw / 2)))

    @classmethod
    def levelling(cls, up: Vector) -> "Rigid":
        """The least rotation that makes `up` the z axis."""
        x, y, z = up
        if z < -0.999999:
            return cls(rotation=(1.0, 0.0, 0.0, 0.0))
        norm = math.hypot(x, y, 1 + z)
        return cls(rotation=(y / norm, -x / norm, 0.0, (1 + z) / norm))

    def turned(self, vector: Vector) -> Vector:
        (x, y, z, w), (a, b, c) = self.rotation, vector
        tx, ty, tz = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
        return (
            a + w * tx + y * tz - z * ty,
            b + w * ty + z * tx - x * tz,
            c + w * tz + x * ty - y * tx,
        )

    def __matmul__(self, inner: "Rigid") -> "Rigid":
        (x, y, z, w), (a, b, c, d) = self.rotation, inner.rotation
        (px, py, pz), (dx, dy, dz) = self.position, self.turned(inner.position)
        rotation = (
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        )
        return Rigid((px + dx, py + dy, pz + dz), rotation)

    def inverse(self) -> "Rigid":
        x, y, z, w = self.rotation
        back = Rigid(rotation=(-x, -y, -z, w))
        a, b, c = back.turned(self.position)
        return Rigid((-a, -b, -c), back.rotation)

    def from_above(self) -> Placement:
        return self.position[0], self.position[1], yaw_of(*self.rotation)
