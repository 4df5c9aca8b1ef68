"""Observations in, runs and scores out. No ROS and no I/O."""
