"""The live feed and the nodes: the only package that imports rclpy."""
