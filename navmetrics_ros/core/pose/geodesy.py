"""Latitude and longitude as metres east and north of a first fix."""

import math

from navmetrics_ros.core.pose.rigid import Vector
from navmetrics_ros.core.run import Point

WGS84 = "wgs84"  # the frame of a goal whose x is its longitude and whose y is its latitude
LOCAL_FRAME = "enu"
_NEAR_M = 30e3
_RADIUS_M = 6378137.0
_ECCENTRICITY_SQUARED = 6.69437999014e-3


def is_on_earth(longitude_deg: float, latitude_deg: float) -> bool:
    return abs(latitude_deg) <= 90 and abs(longitude_deg) <= 360


def _earth_centred(longitude_deg: float, latitude_deg: float) -> Vector:
    longitude, latitude = math.radians(longitude_deg), math.radians(latitude_deg)
    normal_m = _RADIUS_M / math.sqrt(1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2)
    ring_m = normal_m * math.cos(latitude)
    height_m = normal_m * (1 - _ECCENTRICITY_SQUARED) * math.sin(latitude)
    return ring_m * math.cos(longitude), ring_m * math.sin(longitude), height_m


class TangentPlane:
    """The plane that touches the WGS 84 ellipsoid at one place."""

    def __init__(self, longitude_deg: float, latitude_deg: float) -> None:
        self._origin = _earth_centred(longitude_deg, latitude_deg)
        self._longitude, self._latitude = math.radians(longitude_deg), math.radians(latitude_deg)

    def is_near(self, longitude_deg: float, latitude_deg: float) -> bool:
        """Whether these are degrees of a place that the robot could drive to."""
        there = _earth_centred(longitude_deg, latitude_deg)
        return is_on_earth(longitude_deg, latitude_deg) and math.dist(self._origin, there) < _NEAR_M

    def place(self, longitude_deg: float, latitude_deg: float) -> Point:
        there = _earth_centred(longitude_deg, latitude_deg)
        x, y, z = (b - a for a, b in zip(self._origin, there, strict=True))
        cos, sin = math.cos(self._longitude), math.sin(self._longitude)
        outward_m = cos * x + sin * y
        north_m = math.cos(self._latitude) * z - math.sin(self._latitude) * outward_m
        return cos * y - sin * x, north_m
