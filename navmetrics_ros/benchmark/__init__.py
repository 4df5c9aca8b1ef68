"""A repeatable benchmark, without ROS: its scenarios, and how far it has come."""
