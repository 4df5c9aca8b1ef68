"""ROS messages to observations, by field name, so live and recorded messages both fit."""
