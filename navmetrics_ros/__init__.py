"""SPL and cost per run for ROS 2 robots."""
