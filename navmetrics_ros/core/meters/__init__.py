"""Cumulative meters: a run is the difference of two readings."""
