"""Occupancy maps, and the shortest path on them for a disc-shaped robot."""
