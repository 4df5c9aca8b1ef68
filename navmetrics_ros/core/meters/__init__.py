"""Meters: each takes some observations, and opens a span for every run."""

from navmetrics_ros.core.meters.collisions import CollisionMeter
from navmetrics_ros.core.meters.energy import EnergyMeter
from navmetrics_ros.core.meters.lidar import LidarMeter
from navmetrics_ros.core.meters.localisation import LocalisationMeter
from navmetrics_ros.core.meters.meter import Meter
from navmetrics_ros.core.meters.movement import MovementMeter
from navmetrics_ros.core.meters.navigator import NavigatorMeter
from navmetrics_ros.core.meters.path import PathMeter

# A span can use the values of the meters before its own.
METERS: tuple[type[Meter], ...] = (
    PathMeter,
    CollisionMeter,
    EnergyMeter,
    MovementMeter,
    LocalisationMeter,
    NavigatorMeter,
    LidarMeter,
)
