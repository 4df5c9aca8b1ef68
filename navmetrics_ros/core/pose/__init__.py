"""Where the robot is: tf, the sources of its pose, and its place on the map."""
