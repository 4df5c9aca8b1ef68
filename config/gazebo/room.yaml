# The map of room.sdf. The map frame is Gazebo's world frame.
image: room.png
mode: trinary
resolution: 0.05
origin: [-4.1, -3.1, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
