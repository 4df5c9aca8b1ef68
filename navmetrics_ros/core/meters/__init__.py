"""Meters: each takes some observations, and opens a span for every run."""

from navmetrics_ros.core.meters.collisions import CollisionMeter
from navmetrics_ros.core.meters.energy import EnergyMeter
from navmetrics_ros.core.meters.meter import Meter
from navmetrics_ros.core.meters.path import PathMeter

# A span can use the values of the meters before its own.
METERS: tuple[type[Meter], ...] = (PathMeter, CollisionMeter, EnergyMeter)
